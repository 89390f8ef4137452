"""Real weights, in this process and behind real servers."""

import json

import pytest
import torch
from transformers import AutoModelForCausalLM

from disq.backends import Endpoint, ModelSpec, Reading, load
from disq.backends.local.engines import agrees_with_plain
from disq.backends.local.plain import CacheEngine
from disq.questioning.generator import Variant
from disq.questioning.protocol import load_protocol
from disq.readers import read_corpus
from tests.support.banks import questions
from tests.support.model_servers import (
    FULL_PRECISION,
    SMOL,
    hub_model,
    llama_server,
    text_only_server,
)

pytestmark = pytest.mark.slow

OPENING = 'Sent1: "It rained all night". Sent2: "the match was called off".\nQuestion: Is '
PROMPTS = [
    f'{OPENING}"the match was called off" {phrase} "it rained"? True or False?\nAnswer: '
    for phrase in ("the result of", "the reason for", "contrasted with", "an example of")
]
READINGS = (Reading(), Reading(chat=False), Reading("paper"))


def answers(backend, prompts, reading):
    return [answer for _, answer in sorted(backend.answer(prompts, reading))]


def smol():
    return load(ModelSpec(hub_model(SMOL), device="cpu"))


def test_smollm2_gives_the_authors_probabilities(data_dir):
    official = data_dir / "official"
    expected = [
        json.loads(line)
        for line in (official / "smollm2_135m_answers.jsonl").read_text().splitlines()
    ]
    discourses = read_corpus(official / "dataset_TED.json").discourses[:3]
    asked = list(
        questions(discourses, load_protocol("paper", official / "wording.toml"), Variant())
    )
    found = answers(smol(), [question.prompt for question in asked], Reading("paper"))
    for question, answer, row in zip(asked, found, expected, strict=True):
        assert (question.id, answer.value) == (row["id"], row["answer"])
        assert (answer.p_true, answer.p_false) == pytest.approx(
            (row["p_true"], row["p_false"]), abs=1e-5
        )


def test_smollm2_generates_and_stops():
    (reply,) = smol().generate(["The capital of France is"], 30, chat=True)
    assert reply == "The capital of France is Paris."


def test_llama_server_is_close_to_the_local_back_end(tmp_path):
    local = smol()
    with llama_server(tmp_path, options=FULL_PRECISION) as url:
        for reading in READINGS:
            served = load(ModelSpec(SMOL, endpoint=Endpoint(url), reading=reading))
            assert (served.info.reads, served.info.unmet) == ("probabilities", "")
            both = (answers(backend, PROMPTS, reading) for backend in (local, served))
            for ours, theirs in zip(*both, strict=True):
                assert [p for _, p in theirs.top] == pytest.approx(
                    [p for _, p in ours.top], abs=1e-4
                )
                if theirs.p_true is None:  # its first token is no answer, so its text was read
                    assert reading.rule == "paper" and theirs.text
                    continue
                # The sums also hold what lies beyond the server's twenty tokens.
                assert theirs.p_true == pytest.approx(ours.p_true, abs=0.01)
                assert theirs.p_false == pytest.approx(ours.p_false, abs=0.01)


def test_a_real_text_only_server_is_read_as_text(tmp_path):
    likeliest = [answer.top[0][0] for answer in answers(smol(), PROMPTS[:2], Reading(chat=False))]
    with text_only_server(tmp_path) as url:
        served = load(ModelSpec(SMOL, endpoint=Endpoint(url), reading=Reading(chat=False)))
        found = answers(served, PROMPTS[:2], Reading(chat=False))
    assert served.info.reads == "text"
    for answer, token in zip(found, likeliest, strict=True):
        assert answer.text.startswith(token) and answer.p_true is None
        assert answer.value is {" True": True, " False": False}[token]


@torch.no_grad()
def test_flan_t5_in_a_batch_equals_generate_and_its_false_is_seen():
    backend = load(ModelSpec(hub_model("google/flan-t5-small"), device="cpu"))
    tokenizer = backend.vocabulary.tokenizer
    false = tokenizer.convert_tokens_to_ids("▁Fal")
    for prompt, answer in zip(PROMPTS, answers(backend, PROMPTS, Reading()), strict=True):
        inputs = tokenizer(prompt.rstrip(), return_tensors="pt")
        output = backend.model.generate(
            **inputs, max_new_tokens=1, output_logits=True, return_dict_in_generate=True
        )
        first = output.logits[0][0].softmax(-1)
        assert answer.top[0][1] == pytest.approx(first.max().item(), abs=1e-5)
        assert answer.p_false >= first[false] - 1e-5 > 0.01
    assert backend.generate(["Translate to German: Thank you."], 8, chat=True) == ["Danke!"]


@torch.no_grad()
def test_in_bfloat16_rounding_passes_the_check_and_a_lost_token_does_not():
    model = AutoModelForCausalLM.from_pretrained(hub_model(), dtype=torch.bfloat16)

    class Forgetful(CacheEngine):
        def logits(self, queries):
            return super().logits([(prompt[:5] + prompt[6:], ()) for prompt, _ in queries])

    assert agrees_with_plain(CacheEngine(model)) and not agrees_with_plain(Forgetful(model))
