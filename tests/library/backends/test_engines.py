"""Every engine against one plain call of the model for each prompt."""

import random

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from disq.backends import ModelSpec, Reading, load, wrap
from disq.backends.local import attention, packed, weights
from disq.backends.local.families import PACKED_FAMILIES
from disq.backends.local.guessing import write_greedily
from disq.backends.local.packed import PackedEngine
from disq.backends.local.plain import BatchEngine, CacheEngine
from tests.support.tiny_models import tiny_model, tiny_tokenizer, write_tiny_model

TOKENIZER = tiny_tokenizer()
WINDOW = {"sliding_window": 48}  # longer than the self-check's prompts, shorter than ours
MIXED = {**WINDOW, "layer_types": ["sliding_attention", "full_attention"]}
EXPERTS = {"num_experts_per_tok": 2, "moe_intermediate_size": 16}
ROUTED = {**EXPERTS, "n_routed_experts": 4, "n_group": 1, "topk_group": 1}
ROUTED |= {"first_k_dense_replace": 1}
# Keys and values of different widths, made from a smaller vector.
LATENT = {**ROUTED, "kv_lora_rank": 8, "q_lora_rank": 8, "num_key_value_heads": 4}
LATENT |= {"qk_rope_head_dim": 8, "qk_nope_head_dim": 4, "v_head_dim": 16}
YARN = {"rope_type": "yarn", "factor": 256.0, "original_max_position_embeddings": 64}
GEMMA4 = {"vocab_size_per_layer_input": len(TOKENIZER), "hidden_size_per_layer_input": 8}
GEMMA4 |= {"num_hidden_layers": 4, "num_kv_shared_layers": 2, "global_head_dim": 16}
GEMMA4 |= {"enable_moe_block": True, "num_experts": 4, "top_k_experts": 2}
# Every family gets a window, which those without one must go on ignoring.
FAMILIES = dict.fromkeys(sorted(PACKED_FAMILIES - {"gemma3", "gemma4"}), WINDOW) | {
    "cohere2": {**MIXED, "logit_scale": 0.5},
    "deepseek_v2": LATENT,
    "deepseek_v3": LATENT,
    "ernie4_5_moe": {"moe_num_experts": 4, "moe_k": 2, "moe_intermediate_size": 16},
    "exaone4": MIXED,
    "gemma2": {**MIXED, "attn_logit_softcapping": 0.5, "final_logit_softcapping": 2.0},
    "gemma3_text": MIXED,
    "gemma4_text": {**WINDOW, **EXPERTS, **GEMMA4, "layer_types": MIXED["layer_types"] * 2},
    "glm4_moe": ROUTED,
    "glm4_moe_lite": LATENT,
    "gpt2": {"scale_attn_by_inverse_layer_idx": True},
    "gpt_oss": {**MIXED, **EXPERTS, "num_local_experts": 4},
    "granite": {"logits_scaling": 2.0, "attention_multiplier": 0.2, "residual_multiplier": 0.5},
    "hunyuan_v1_moe": {"num_experts": 4, "moe_topk": 2},
    "llama": {},
    "minimax_m2": {**EXPERTS, "num_local_experts": 4},
    "ministral": MIXED,
    "ministral3": {**WINDOW, "rope_parameters": {**YARN, "llama_4_scaling_beta": 0.5}},
    "olmo3": MIXED,
    "olmoe": {**EXPERTS, "num_experts": 4},
    "qwen2": {**MIXED, "use_sliding_window": True},
    "qwen2_moe": {**EXPERTS, "num_experts": 4, "shared_expert_intermediate_size": 16},
    "qwen3": {**MIXED, "use_sliding_window": True},
    "qwen3_moe": {**WINDOW, **EXPERTS, "num_experts": 4, "use_sliding_window": True},
    "smollm3": {**MIXED, "use_sliding_window": True, "no_rope_layers": [1, 0]},
}
FALLBACKS = {
    "lfm2": {"layer_types": ["conv", "full_attention"]},
    "jamba": {"attn_layer_period": 2, "attn_layer_offset": 1, "num_experts": 1},
    "mamba": {},
    "stablelm": {},
    # Only their masks know of these limits, which the self-check's prompts are too short to meet.
    "qwen2_moe": {**FAMILIES["qwen2_moe"], **MIXED, "use_sliding_window": True},
    "phimoe": {**WINDOW, "num_local_experts": 4},
    "llama4_text": {"attention_chunk_size": 48, "intermediate_size_mlp": 16},
    "bloom": {},
    "gpt_neo": {
        "attention_types": [[["global", "local"], 1]],
        "window_size": 48,
        "max_position_embeddings": 256,
    },
}


def branching_prompts(seed=0):
    """An instruction, then texts, then questions, in all more than one pass holds."""
    draw = random.Random(seed)

    def words(least, most):
        return tuple(draw.choices(range(3, 300), k=draw.randint(least, most)))

    instruction = words(40, 40)
    texts = [instruction + words(20, 70) for _ in range(4)]
    return sorted([text + words(1, 40) for text in texts for _ in range(6)] + [texts[0]])


@torch.no_grad()
def plain_logits(model, prompts):
    return torch.stack(
        [model(torch.tensor([p], device=model.device)).logits[0, -1] for p in prompts]
    )


@torch.no_grad()
def assert_equals_plain(engine, prompts):
    half = len(prompts) // 2
    parts = [prompts[:half], prompts[half:], prompts] if half else [prompts]
    for part in parts:
        found = engine.logits([(prompt, ()) for prompt in part])
        torch.testing.assert_close(found, plain_logits(engine.model, part), atol=1e-4, rtol=0)


def gemma_with_vision(family):
    from transformers import AutoConfig, AutoModelForCausalLM

    text = tiny_model(TOKENIZER, f"{family}_text", **FAMILIES[f"{family}_text"]).config.to_dict()
    text["pad_token_id"] = 1
    vision = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "image_size": 32}
    config = AutoConfig.for_model(
        family, text_config=text, vision_config=vision, mm_tokens_per_image=4, initializer_range=0.2
    )
    return AutoModelForCausalLM.from_config(config).eval()


@pytest.mark.parametrize("family", sorted(PACKED_FAMILIES))
def test_packed_equals_plain_also_past_a_sliding_window(family):
    known = family in FAMILIES
    model = (
        tiny_model(TOKENIZER, family, **FAMILIES[family]) if known else gemma_with_vision(family)
    )
    backend = wrap(model, TOKENIZER)
    assert isinstance(backend.engine, PackedEngine) and not backend.info.notes
    assert_equals_plain(backend.engine, branching_prompts())


@pytest.mark.parametrize("family", FALLBACKS)
def test_other_families_fall_back_and_are_right(family):
    backend = wrap(tiny_model(TOKENIZER, family, **FALLBACKS[family]), TOKENIZER)
    assert isinstance(backend.engine, BatchEngine)
    assert f"not known to be exact for {family}" in backend.info.notes[0]
    assert_equals_plain(backend.engine, branching_prompts())


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs torch with oneDNN")
@pytest.mark.parametrize("family", FALLBACKS | FAMILIES)
@torch.no_grad()
def test_onednn_gives_the_untouched_models_logits(family, tmp_path, monkeypatch):
    monkeypatch.setattr(weights, "HAS_AVX512", True)  # oneDNN also runs without it
    monkeypatch.setenv("DISQ_DEVICE", "cpu")
    settings, prompts = (FALLBACKS | FAMILIES)[family], branching_prompts()[:6]
    backend = load(ModelSpec(str(write_tiny_model(tmp_path, family, **settings)), "float32"))
    assert backend.model.get_output_embeddings().forward.func is weights._onednn_linear
    found = backend.engine.logits([(prompt, ()) for prompt in prompts])
    expected = plain_logits(tiny_model(TOKENIZER, family, **settings), prompts)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)


def test_a_fallback_reuses_the_prefix_where_that_is_exact():
    engine = wrap(tiny_model(TOKENIZER, "bloom"), TOKENIZER).engine
    prompts = branching_prompts()
    engine.logits([(prompt, ()) for prompt in prompts])
    assert isinstance(engine, CacheEngine)
    assert engine.tokens_computed < 0.6 * sum(map(len, prompts))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_the_self_check_catches_a_layer_that_ignores_the_mask(dtype):
    model = tiny_model(TOKENIZER, "llama").to(dtype)
    # A layer that mixes each token with the one before it in the input, as a convolution does.
    model.model.layers[0].input_layernorm.register_forward_hook(
        lambda module, inputs, output: output + torch.nn.functional.pad(output, (0, 0, 1, -1))
    )
    backend = wrap(model, TOKENIZER)
    assert type(backend.engine) is BatchEngine
    assert "failed its self-check" in backend.info.notes[0]


def test_prompts_on_both_sides_of_a_long_rope_threshold():
    rope = {"rope_type": "longrope", "short_factor": [1.0] * 4, "long_factor": [4.0] * 4}
    model = tiny_model(
        TOKENIZER, "phi3", rope_parameters=rope, original_max_position_embeddings=100
    )
    prompts = branching_prompts()
    assert min(map(len, prompts)) < 100 < max(map(len, prompts))
    assert_equals_plain(wrap(model, TOKENIZER).engine, prompts)


WINDOWED = tiny_model(TOKENIZER, "mistral", sliding_window=5)
short_prompts = st.lists(st.integers(3, 5), min_size=1, max_size=12).map(tuple)


@settings(max_examples=40)
@given(st.lists(st.lists(short_prompts, min_size=1, max_size=6), min_size=1, max_size=4))
def test_any_calls_in_any_order_equal_plain(calls):
    """With duplicates, prompts inside prompts, eviction, and blocks that cut branches."""
    engine = PackedEngine(WINDOWED)
    with pytest.MonkeyPatch.context() as patch, torch.no_grad():
        patch.setattr(attention, "CPU_BLOCK", 3)
        patch.setattr(packed, "CPU_ROWS", 7)
        for prompts in calls:
            found = engine.logits([(prompt, ()) for prompt in prompts])
            torch.testing.assert_close(found, plain_logits(WINDOWED, prompts), atol=1e-4, rtol=0)


@torch.no_grad()
def test_a_shared_token_is_computed_once_also_across_calls():
    engine, prompts = PackedEngine(tiny_model(TOKENIZER)), branching_prompts()
    for start in range(0, len(prompts), 5):
        engine.logits([(prompt, ()) for prompt in prompts[start : start + 5]])
    prefixes = {prompt[:end] for prompt in prompts for end in range(1, len(prompt) + 1)}
    assert engine.tokens_computed == len(prefixes)


@torch.no_grad()
def test_the_tree_does_not_grow_with_the_bank():
    engine = PackedEngine(tiny_model(TOKENIZER))
    for seed in range(12):
        engine.logits([(prompt, ()) for prompt in branching_prompts(seed)])
    assert len(engine.tree) <= engine.capacity < engine.tokens_computed / 4


@pytest.mark.parametrize("family", ["llama", "gemma2", "gpt2", "bloom", "lfm2"])
def test_generation_equals_greedy_generate(family):
    model = tiny_model(TOKENIZER, family, **(FAMILIES | FALLBACKS)[family])
    prompts = [f"{'Some shared opening. ' * 4}{ending}" for ending in ("b", "a c d e", "b", "f g")]

    def greedy(prompt):
        tokens = TOKENIZER(prompt, return_tensors="pt").input_ids
        output = model.generate(tokens, max_new_tokens=12, do_sample=False, pad_token_id=0)
        return output[0, tokens.shape[1] :].tolist()

    stop = greedy(prompts[1])[4]  # so that one reply ends before the others
    model.generation_config.eos_token_id = [0, stop]
    replies = [[token for token in greedy(prompt) if token != stop] for prompt in prompts]
    expected = [TOKENIZER.decode(reply, skip_special_tokens=True) for reply in replies]
    assert wrap(model, TOKENIZER).generate(prompts, 12, chat=False) == expected


def test_packed_equals_plain_on_this_machines_best_device(tmp_path):
    backend = load(ModelSpec(str(write_tiny_model(tmp_path, "mistral", **WINDOW)), "float32"))
    assert isinstance(backend.engine, PackedEngine)
    assert backend.info.device.startswith("cuda") == torch.cuda.is_available()
    assert_equals_plain(backend.engine, branching_prompts())
    assert len(list(backend.answer(["a b", "a c"], Reading()))) == 2


@pytest.mark.parametrize("limit", [1, 7, 40])
def test_guessed_tokens_save_passes_and_change_no_reply(limit):
    """This model counts from 10 to 49, where it stops. Prompts show the count, or a wrong one."""
    prompts = [(*range(10, 60), 10), (10, 11, 12, 13, 99, 98, 10, 11), (45,), (*range(10, 49),)]
    passes = []

    def predict(queries):
        passes.append(queries)
        last = torch.tensor([(prompt + reply)[-1] for prompt, reply in queries])
        return torch.nn.functional.one_hot(last + 1)

    replies = write_greedily(predict, prompts, limit, {49}, 16)
    assert replies == [tuple(range(prompt[-1] + 1, 49))[:limit] for prompt in prompts]
    assert max(map(len, passes)) <= len(prompts) + 16
    assert sum(asked[0][0] == prompts[0] for asked in passes) <= 2 + limit // 4
