"""How many tokens a run will read, known before any model is loaded."""

import random
from collections.abc import Sequence
from typing import Any

from disq.backends.base import ModelSpec

CHARACTERS_PER_TOKEN = 4.5  # of these prompts, under SmolLM2's tokenizer
MOST_COUNTED = 10_000  # prompts; more are estimated from a sample, since a person is waiting
SAMPLE = 2_000


def count_tokens(spec: ModelSpec, prompts: Sequence[str]) -> tuple[int, bool]:
    """The prompts' tokens, without any chat template, and whether the count is exact."""
    tokenizer = None if spec.endpoint else _tokenizer(spec)
    if tokenizer is None:
        return round(sum(map(len, prompts)) / CHARACTERS_PER_TOKEN), False
    exact = len(prompts) <= MOST_COUNTED
    counted = list(prompts) if exact else random.Random(0).sample(prompts, SAMPLE)
    count = sum(len(encoding) for encoding in tokenizer.encode_batch_fast(counted))
    return (count if exact else round(count * len(prompts) / SAMPLE)), exact


def _tokenizer(spec: ModelSpec) -> Any:
    from tokenizers import Tokenizer

    from disq.backends.sources import tokenizer_file

    try:
        tokenizer = Tokenizer.from_file(str(tokenizer_file(spec)))
    except Exception:  # an estimate must not stop a launch: loading the model says what is wrong
        return None
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer
