"""Whole runs against real servers, each with SmolLM2-135M-Instruct."""

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import disq
from disq.backends import ModelSpec, Reading, load
from tests.support.banks import DEMO
from tests.support.model_servers import SMOL, llama_server, ollama_server

pytestmark = pytest.mark.slow


def evaluate(model, url, as_text=False, **options):
    endpoint = disq.Endpoint(url, concurrency=1, as_text=as_text)
    return disq.evaluate(model, disq.load_bank(DEMO), endpoint=endpoint, limit=1, **options)


@torch.no_grad()
def test_ollama_gives_the_models_own_probabilities(tmp_path):
    with ollama_server(tmp_path) as url:
        result = evaluate("smol", url)
        backend = load(ModelSpec("smol", endpoint=disq.Endpoint(url)))
        with pytest.raises(disq.DisqError, match="may have dropped part of a prompt"):
            list(backend.answer(["Is it so? " * 200], Reading()))
    assert result.report["outcomes"]["answered"] == result.report["questions"]
    model = AutoModelForCausalLM.from_pretrained(SMOL, dtype=torch.float32)
    tokenizer = AutoTokenizer.from_pretrained(SMOL)
    for row in result.answers[:3]:
        turn = f"<|im_start|>user\n{row['prompt']}<|im_end|>\n<|im_start|>assistant\n"
        first = model(**tokenizer(turn, return_tensors="pt")).logits[0, -1].softmax(-1)
        words = tokenizer.convert_tokens_to_ids(["True", "true", "Yes", "yes", "ĠTrue", "ĠYes"])
        assert row["p_true"] == pytest.approx(first[words].sum().item(), abs=0.01)


def test_llama_server_is_read_as_text_and_a_level_without_effect_is_labelled(tmp_path):
    with llama_server(tmp_path) as url:
        by_token = evaluate(SMOL, url)
        by_text = evaluate(SMOL, url, as_text=True, reasoning="low", max_tokens=24, anyway=True)
    assert any("no reply shows any reasoning" in each for each in by_text.report["warnings"])
    for token, text in zip(by_token.answers, by_text.answers, strict=True):
        assert text["text"] and text["output_tokens"] <= 24 and text["finish"] in ("stop", "length")
        # A reply opens with the likeliest word, whose side can lose once spellings are added up.
        if text["answer"] not in (token["answer"], None):
            assert abs(token["p_true"] - token["p_false"]) < 0.2
    assert by_text.report["outcomes"]["answered"] > len(by_text.answers) / 2
