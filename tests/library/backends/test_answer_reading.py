"""The two reading rules, on lists of tokens and with real tokenizers."""

import math
import random
from functools import cache, partial

import pytest
import torch
from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer

from disq.backends import Reading, wrap
from disq.backends.answer_words import ENGLISH_WORDS, read_tokens
from disq.backends.local.distributions import read_paper, read_standard
from disq.backends.local.vocabulary import Vocabulary
from disq.questioning.protocol import load_protocol
from tests.support.model_servers import SMOL, hub_model
from tests.support.tiny_models import tiny_model, tiny_tokenizer

GPT2, T5 = "openai-community/gpt2", "google/flan-t5-small"


def figures(answer):
    return answer.value, pytest.approx(answer.p_true), pytest.approx(answer.p_false)


@pytest.mark.parametrize(
    ("tokens", "paper", "standard"),
    [
        ({"True": 0.3, "YES": 0.2, "no": 0.4}, (True, 0.5, 0.4), (True, 0.5, 0.4)),
        ({" True": 0.8, "False": 0.1}, (False, 0, 0.1), (True, 0.8, 0.1)),
        ({"Correct": 0.3, "in": 0.1, "IN": 0.1, "In": 0.4}, (True, 0.3, 0.2), (None, 0, 0)),
        ({"True": 0.4, "False": 0.4}, (False, 0.4, 0.4), (None, 0.4, 0.4)),
        ({"tRUE": 0.2, "Truer": 0.3, "Not": 0.5}, (False, 0, 0), (True, 0.2, 0)),
        ({" Fal": 0.5, "F": 0.1, "True": 0.3}, (True, 0.3, 0), (False, 0.3, 0.5)),
        ({"Tru": 0.5, "True": 0.1, "False": 0.3}, (False, 0.1, 0.3), (False, 0.1, 0.3)),
    ],
)
def test_a_list_of_tokens(tokens, paper, standard):
    assert figures(read_tokens(tokens.items(), "paper")) == paper
    assert figures(read_tokens(tokens.items(), "standard")) == standard


def test_paper_reads_only_the_thirty_likeliest():
    for others, value in ((29, True), (30, False)):
        tokens = [("True", 0.01)] + [(f"word{n}", 0.02) for n in range(others)]
        assert read_tokens(tokens, "paper").value is value
        assert read_tokens(tokens, "standard").value is True


def read(rule, tokenizer, chances):
    """Reads a model for which `chances` gives the last token's probability after the others."""

    def predict(queries):
        rows = torch.zeros(len(queries), len(tokenizer), dtype=torch.float64)
        for pieces, chance in chances.items():
            *before, last = tokenizer.convert_tokens_to_ids(pieces.split())
            assert tokenizer.convert_ids_to_tokens([*before, last]) == pieces.split()
            rows[[reply == tuple(before) for _, reply in queries], last] = chance
        return rows

    (answer,) = rule(predict, Vocabulary(tokenizer, "a model"), [(5, 6)])
    return figures(answer)


@pytest.mark.parametrize("name", [SMOL, GPT2])
def test_spaced_tokens_count_only_under_standard(name):
    tokenizer = AutoTokenizer.from_pretrained(hub_model(name))
    chances = {"ĠTrue": 0.4, "Ġyes": 0.1, "True": 0.05, "False": 0.2, "ĠNO": 0.1, "ĠNot": 0.1}
    assert read(read_paper, tokenizer, chances) == (False, 0.05, 0.2)
    assert read(read_standard, tokenizer, chances) == (True, 0.55, 0.3)


def test_smollm2s_capital_false_counts_by_its_whole_probability():
    tokenizer = AutoTokenizer.from_pretrained(hub_model(SMOL))
    chances = {"True": 0.2, "F": 0.8, "F AL": 0.5, "F AL SE": 0.25}
    assert read(read_standard, tokenizer, chances) == (True, 0.2, 0.1)


def test_t5s_false_is_three_tokens_and_counts_by_its_first():
    tokenizer = AutoTokenizer.from_pretrained(hub_model(T5))
    assert tokenizer.tokenize("False") == ["▁Fal", "s", "e"]
    chances = {"▁Fal": 0.5, "▁True": 0.3, "▁": 0.1, "▁F": 0.1}
    assert read(read_paper, tokenizer, chances) == (True, 0.3, 0)
    assert read(read_standard, tokenizer, chances) == (False, 0.3, 0.5)


def test_a_tokenizer_without_the_words_spells_them_out():
    letters = tiny_tokenizer(words="a")
    chances = {"N": 0.5, "N o": 0.4, "Ġ": 0.5, "Ġ y": 0.5, "Ġ y e": 0.5, "Ġ y e s": 0.5}
    assert read(read_standard, letters, chances) == (False, 1 / 16, 0.2)
    assert read(read_standard, letters, {"a": 1.0}) == (None, 0, 0)
    assert read(read_standard, letters, {"n": 1e-9, "n o": 0.5})[0] is False


def test_other_languages_words_are_read_from_their_tokens():
    tokenizer = AutoTokenizer.from_pretrained(hub_model(SMOL))

    def spelt(word, chance):
        """The word's first token has this probability, and the rest are sure to follow."""
        pieces = tokenizer.tokenize(word)
        return {" ".join(pieces[: n + 1]): 1 if n else chance for n in range(len(pieces))}

    def rule(name):
        return partial(read_standard, words=load_protocol(name).reading().words)

    german = spelt("Wahr", 0.25) | spelt(" Falsch", 0.5) | {"True": 0.25}
    assert read(rule("standard-de"), tokenizer, german) == (False, 0.25, 0.5)
    # 错 is an answer word and also begins 错误, which must not count twice.
    chinese = spelt("正确", 0.375) | spelt("错误", 0.25)
    assert read(rule("standard-zh"), tokenizer, chinese) == (True, 0.375, 0.25)


def whole_words(next_token, spelling):
    """Sum each answer's words, following every one to its end."""
    sums = {True: 0.0, False: 0.0}
    words = {(token,): value for token, value in spelling.answer_tokens.items()}
    for word, value in (words | spelling.long_words).items():
        sums[value] += math.prod(float(next_token(word[:n])[word[n]]) for n in range(len(word)))
    return sums


LETTERS = Vocabulary(tiny_tokenizer(words="True False"), "a model")
SPELLING = LETTERS.spelling(ENGLISH_WORDS["standard"])


@pytest.mark.parametrize("tied", [False, True])
def test_words_that_are_not_followed_change_no_answer_and_no_figure(tied):
    """Made-up distributions, in which the words' tokens range from 1e-7 to nearly certain."""
    tokens = sorted({token for word in SPELLING.long_words for token in word})
    asked = []

    @cache
    def next_token(prompt, reply):
        draw, row = random.Random(repr((prompt, reply))), torch.zeros(400, dtype=torch.float64)
        least = -7 if not reply else -2
        row[tokens] = torch.tensor([10 ** draw.uniform(least, least + 4) for _ in tokens]).double()
        if not reply:
            gap = 10 ** draw.uniform(-8, -4) if tied else draw.random()
            for token, value in SPELLING.answer_tokens.items():
                row[token] = 1 + gap * value
        row[0] = 1
        return row / row.sum()

    def predict(queries):
        asked.extend(queries)
        return torch.stack([next_token(*query) for query in queries])

    prompts = [(number,) for number in range(60)]
    for prompt, answer in zip(prompts, read_standard(predict, LETTERS, prompts), strict=True):
        exact = whole_words(partial(next_token, prompt), SPELLING)
        assert answer.value is (exact[True] > exact[False])
        for found, value in ((answer.p_true, True), (answer.p_false, False)):
            assert -1e-12 < exact[value] - found < 1e-4 * sum(exact.values())
    beginnings = {word[:n] for word in SPELLING.long_words for n in range(len(word))}
    assert len(set(asked)) == len(asked) < len(prompts) * len(beginnings) / 2


def tiny_encoder_decoder(family):
    sizes = {"vocab_size": len(LETTERS.tokenizer), "d_model": 16, "decoder_start_token_id": 1}
    sizes |= {
        "t5": {"d_kv": 4, "d_ff": 16, "num_layers": 2, "num_heads": 2},
        "bart": {"encoder_layers": 1, "decoder_layers": 2, "init_std": 0.3},
    }[family]
    torch.manual_seed(0)
    model = AutoModelForSeq2SeqLM.from_config(AutoConfig.for_model(family, **sizes)).eval()
    model.generation_config.forced_bos_token_id = 2 if family == "bart" else None
    return model


@pytest.mark.parametrize("family", ["llama", "bloom", "t5", "bart"])
@torch.no_grad()
def test_long_words_equal_plain_calls_and_no_prompt_is_encoded_twice(family):
    tokenizer, encoded = LETTERS.tokenizer, []
    start = {"t5": (1,), "bart": (1, 2)}.get(family)
    model = tiny_encoder_decoder(family) if start else tiny_model(tokenizer, family)
    backend = wrap(model, tokenizer)
    backend.engine.budget = 64  # so that there are several batches
    prompts = ["Is it?", "Is it so?", "Is this the longest of them?", "Is that so?", "And this?"]
    if start:
        model.get_encoder().register_forward_hook(lambda _, __, out: encoded.append(len(out[0])))
    found = dict(backend.answer(prompts, Reading(chat=False)))
    assert sum(encoded) == (len(prompts) if start else 0)

    @cache
    def next_token(prompt, reply):
        if start:
            inputs = {"input_ids": [prompt], "decoder_input_ids": [start + reply]}
        else:
            inputs = {"input_ids": [prompt + reply]}
        output = model(**{name: torch.tensor(tokens) for name, tokens in inputs.items()})
        return output.logits[0, -1].softmax(-1)

    for index, prompt in enumerate(prompts):
        exact = whole_words(partial(next_token, tuple(tokenizer.encode(prompt))), SPELLING)
        assert (found[index].p_true, found[index].p_false) == pytest.approx(
            (exact[True], exact[False]), abs=1e-4 * sum(exact.values())
        )
