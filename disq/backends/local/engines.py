"""Chooses the fastest engine that is right for a model, by trying it."""

import random
from typing import Any

import torch
from torch import Tensor

from disq.backends.local.encoder_decoder import EncoderDecoderEngine
from disq.backends.local.families import can_pack
from disq.backends.local.packed import PackedEngine
from disq.backends.local.plain import BatchEngine, CacheEngine, Engine, one_by_one
from disq.backends.local.vocabulary import Tokens

# Largest allowed difference from the reference logits, relative to their standard deviation. A
# wrong attention mask moves them far more than rounding does.
FULL_PRECISION_TOLERANCE = 1e-4
# In half precision, rounding alone can reach 0.13. A family that is known to be exact gets the
# looser limit; for any other, this check is the only safeguard.
HALF_PRECISION_TOLERANCE = {True: 0.2, False: 0.05}


def choose_engine(model: Any) -> tuple[Engine, tuple[str, ...]]:
    """Return the fastest correct engine, and a note if it is a fallback."""
    if model.config.is_encoder_decoder:
        return EncoderDecoderEngine(model), ()
    if not can_pack(model.config):
        reason = f"The prefix tree is not known to be exact for {model.config.model_type} models"
    elif agrees_with_plain(packed := PackedEngine(model)):
        return packed, ()
    else:
        reason = "The prefix tree failed its self-check on this model"
    engine: Engine = CacheEngine(model)
    if not agrees_with_plain(engine):
        engine = BatchEngine(model)
    return engine, (f"{reason}, so a slower, exact way is used: {engine.description}.",)


def agrees_with_plain(engine: Engine) -> bool:
    """Check an engine's logits against unbatched calls, on a few prompts that share prefixes."""
    queries = [(prompt, ()) for prompt in sample_prompts(engine.model)]
    plain = one_by_one(engine.model, queries)
    try:  # in two calls, so that the second uses what the first cached
        found = [engine.logits(queries[:3]), engine.logits(queries[3:])]
    except Exception:  # a model that does not take these arguments fails the check like any other
        return False
    finally:
        engine.forget()
        engine.tokens_computed = 0
    return within_tolerance(engine.model, torch.cat(found), plain, isinstance(engine, PackedEngine))


def sample_prompts(model: Any) -> list[Tokens]:
    draw = random.Random(0)
    known = min(1000, model.get_input_embeddings().weight.shape[0])
    stem, one, two, three = (tuple(draw.choices(range(known), k=size)) for size in (12, 7, 5, 3))
    return [stem + one + two, stem + one + three, stem + two, stem + three + one]


def within_tolerance(model: Any, found: Tensor, plain: Tensor, known_family: bool) -> bool:
    error = (found.float() - plain.float()).std(-1) / plain.float().std(-1)
    if model.dtype.itemsize < 4:
        return bool(error.max() <= HALF_PRECISION_TOLERANCE[known_family])
    return bool(error.max() <= FULL_PRECISION_TOLERANCE)
