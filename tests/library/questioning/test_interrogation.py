"""Asking a local model in slices, against asking it one prompt at a time."""

import threading

import pytest

from disq.backends import Reading, wrap
from disq.questioning import interrogation
from tests.support.banks import LISTED, discourse, questions
from tests.support.tiny_models import tiny_model, tiny_tokenizer


def test_each_prompt_is_tokenised_once_and_later_slices_beside_the_model(monkeypatch):
    monkeypatch.setattr(interrogation, "SLICE", 5)
    asked = list(questions([discourse("Contingency.Cause.Result")], LISTED))
    tokenizer, reading, tokenised = tiny_tokenizer(), Reading(), []
    backend = wrap(tiny_model(tokenizer), tokenizer)
    alone = {q.id: next(backend.answer([q.prompt], reading))[1].p_true for q in asked}
    keys = {q.id: backend.answer_keys([q.prompt], reading)[0] for q in asked}
    encode = backend.vocabulary.encode

    def watched(prompts, *how):
        tokenised.extend((prompt, threading.get_ident()) for prompt in prompts)
        return encode(prompts, *how)

    monkeypatch.setattr(backend.vocabulary, "encode", watched)
    found = list(interrogation.interrogate(backend, reading, {0: asked}))
    assert sorted(prompt for prompt, _ in tokenised) == sorted(q.prompt for q in asked)
    assert sum(thread == threading.get_ident() for _, thread in tokenised) <= 5 < len(asked)
    assert {each.question.id: each.key for each in found} == keys
    assert {each.question.id: each.answer.p_true for each in found} == pytest.approx(
        alone, rel=1e-3
    )


def test_tokens_are_not_taken_from_another_reading():
    tokenizer = tiny_tokenizer()
    backend = wrap(tiny_model(tokenizer), tokenizer)
    backend.answer_keys(["Is it?"], Reading())
    ((_, answer),) = backend.answer(["Is it?"], Reading(chat=False))
    assert answer.usage.input == len(tokenizer.encode("Is it?"))
