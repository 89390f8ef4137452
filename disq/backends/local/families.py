"""The model families for which the prefix tree is exact. Each is tested against plain calls."""

from typing import Any

# In these, tokens interact only through attention, which is told of its sliding window.
_DENSE_FAMILIES = frozenset(
    {"apertus", "cohere", "cohere2", "ernie4_5", "exaone4", "gemma", "gemma2", "gemma3"}
    | {"gemma3_text", "gemma4", "gemma4_text", "glm", "glm4", "gpt2", "gpt_neox", "granite"}
    | {"hunyuan_v1_dense", "llama", "ministral", "ministral3", "mistral", "olmo", "olmo2", "olmo3"}
    | {"phi", "phi3", "qwen2", "qwen3", "seed_oss", "smollm3", "starcoder2"}
)
# These also choose each token's experts from that token alone, with no limit on an expert's load.
_EXPERT_FAMILIES = frozenset(
    {"deepseek_v2", "deepseek_v3", "ernie4_5_moe", "glm4_moe", "glm4_moe_lite", "gpt_oss"}
    | {"granitemoe", "hunyuan_v1_moe", "minimax_m2", "mixtral", "olmoe", "qwen2_moe", "qwen3_moe"}
)
PACKED_FAMILIES = _DENSE_FAMILIES | _EXPERT_FAMILIES
# Their mask and their attention disagree about a sliding window, so they must have none.
ONLY_WITHOUT_WINDOW = frozenset({"olmoe", "qwen2_moe"})
# Vision models that hand text to their language model unchanged.
PLAIN_WRAPPERS = frozenset({"llava", "mistral3"})


def can_pack(config: Any) -> bool:
    inner = config.get_text_config() if config.model_type in PLAIN_WRAPPERS else config
    if inner.model_type in ONLY_WITHOUT_WINDOW and getattr(inner, "sliding_window", None):
        return False
    return inner.model_type in PACKED_FAMILIES
