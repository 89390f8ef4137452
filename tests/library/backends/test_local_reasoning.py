"""Reasoning and token limits on local models, and replies whose first token is no answer."""

import hashlib

import pytest
import torch

from disq.backends import Answer, Conditions, ModelSpec, Reading, load, wrap
from disq.backends.base import Usage
from disq.backends.local import replies
from disq.backends.stopping import Stop, Stopped, obeying
from disq.errors import DisqError
from disq.questioning.interrogation import _answers
from tests.support.tiny_models import tiny_model, tiny_tokenizer, write_scripted_model

QUESTION = "Is it? True or False?\nAnswer:"
USER = "<|user|>{{ messages[0].content }}<|end|>"
THOUGHTS = ["It is true", " at first sight."]
THINK = ["<think>", *THOUGHTS, "</think>", "False", "<|end|>"]
ANALYSIS = "<|channel|>analysis<|message|>"
FINAL = "<|end|><|start|>assistant<|channel|>final<|message|>"
MODELS = {
    "switch": (
        USER + "<|assistant|>{% if enable_thinking is false %}<think></think>{% endif %}",
        ["<|assistant|>", *THINK],
    ),
    "opened": (USER + "<|assistant|><think>", THINK),
    "unprompted": (USER + "<|assistant|>", ["<|assistant|>", *THINK]),
    "harmony": (
        "Reasoning: {{ reasoning_effort or 'medium' }}" + USER + "<|start|>assistant",
        ["<|start|>assistant", ANALYSIS, *THOUGHTS, FINAL, "False", "<|end|>"],
    ),
    "preamble": (USER + "<|assistant|>", ["<|assistant|>", "The answer is ", "False", "<|end|>"]),
    "loop": (USER + "<|assistant|>", ["<|assistant|>", "Well, ", "then, ", "Well, "]),
    "base": (None, [":", " **", "False", "**", "\n", "Question", ":"]),
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scripted")
    for name, (template, script) in MODELS.items():
        write_scripted_model(folder / name, template, script)
    return lambda name, *how: load(ModelSpec(str(folder / name), conditions=Conditions(*how)))


def ask(backend, reading=Reading()):  # noqa: B008
    ((_, answer),) = backend.answer([QUESTION], reading)
    return answer


def test_a_switch_turns_thinking_on_and_off(model):
    off, on = ask(model("switch")), ask(model("switch", "low"))
    assert off.p_false > 0.99 and not off.thought and off.usage.output == 1
    assert (on.value, on.text, on.reasoning) == (False, "False", "".join(THOUGHTS))
    assert (on.finish, on.p_true, on.usage) == ("stop", None, Usage(off.usage.input - 2, 6, 2))
    info = model("switch", "low").info
    assert info.reads == "text" and "no levels of thinking" in info.notes[-1]
    assert model("switch", "low").model is model("switch").model


@pytest.mark.parametrize("name", ["opened", "unprompted", "harmony"])
def test_a_model_that_thinks_regardless_is_read_after_its_thoughts(model, name):
    backend = model(name)
    answer = ask(backend)
    assert (answer.value, answer.text, answer.reasoning) == (False, "False", "".join(THOUGHTS))
    assert answer.thought and answer.p_true is None
    assert backend.info.always_thinks == (name != "unprompted")
    assert backend.generate([QUESTION], 2, chat=True) == ["False"]
    assert ask(backend, Reading("paper")).p_true is not None
    assert backend.info.under(Reading("paper")).reads == "probabilities"


@pytest.mark.parametrize("name", ["opened", "unprompted", "harmony"])
def test_thoughts_that_are_cut_off_are_no_answer(model, name):
    answer = ask(model(name, "off", 2))
    assert (answer.outcome, answer.text, answer.usage.output) == ("cut_off", "", 2)
    assert answer.reasoning.startswith(THOUGHTS[0])


def test_a_level_reaches_the_template_or_the_run_says_that_it_did_not(model):
    backend = model("harmony", "high")
    (tokens,) = backend._encode([QUESTION], Reading("paper"))
    assert backend.vocabulary.decode(tokens).startswith("Reasoning: high")
    assert not any("differ only" in note for note in backend.info.notes)
    assert "no switch" in model("preamble", "high").info.unmet and not backend.info.unmet
    assert not ask(model("preamble", "high")).thought
    assert "no reply can reach" in model("preamble", "off", 20_000).info.notes[-1]
    with pytest.raises(DisqError, match=r"no chat template.*reasoning off"):
        model("base", "low")


def test_a_reply_is_read_where_the_first_token_is_no_answer(model):
    chat, base = ask(model("preamble")), ask(model("base"))
    assert (chat.value, chat.text, chat.top[0][0]) == (
        False,
        "The answer is False",
        "The answer is ",
    )
    assert (base.value, base.text, base.finish) == (False, " **False**\n", "stop")
    assert ask(model("base"), Reading("paper")).text == ""


def test_a_reply_that_never_ends_is_cut_off(model, monkeypatch):
    monkeypatch.setattr(replies, "LONGEST_CONTINUATION", 10)
    for how, tokens in (((), 10), (("off", 30), 30)):
        answer = ask(model("loop", *how))
        assert (answer.outcome, answer.usage.output) == ("cut_off", tokens)


def test_cancel_stops_a_reply_halfway(model):
    backend, stop = model("loop", "high"), Stop()
    stop.request()
    with obeying(stop), pytest.raises(Stopped):
        ask(backend)


def test_keys_are_those_of_the_release_unless_the_answers_differ(model):
    def released_key(backend):
        (tokens,) = backend.vocabulary.encode([QUESTION], chat=True)
        facts = (1, backend.info.revision, "float32", "standard")
        return hashlib.sha256(repr((facts, tokens)).encode()).hexdigest()

    def key(backend):
        return backend.answer_keys([QUESTION], Reading())[0]

    assert key(model("switch")) == released_key(model("switch"))
    conditions = [(), ("low",), ("high",), ("off", 5), ("low", 5)]
    assert len({key(model("switch", *each)) for each in conditions}) == len(conditions)
    assert key(model("opened")) != released_key(model("opened"))


def test_a_released_answer_is_reused_unless_it_was_read_from_a_preamble(model):
    backend, stored = model("preamble"), Answer(True, 0.02, 0.01, (("\n", 0.9),))
    for reading, is_reused in ((Reading("paper"), True), (Reading(), False)):
        found = _answers(backend, reading, [QUESTION], ["key"], lambda keys: {"key": stored})
        assert [reused for _, _, reused in found] == [is_reused]


@pytest.mark.parametrize(
    ("family", "settings", "in_batches"),
    [
        ("llama", {}, True),
        ("gpt_oss", {"num_local_experts": 4, "sliding_window": 8}, True),
        ("gpt2", {"max_position_embeddings": 48}, True),
        ("rwkv", {"attention_hidden_size": 32}, False),
    ],
)
def test_replies_in_a_batch_equal_plain_generation(family, settings, in_batches):
    tokenizer = tiny_tokenizer()
    model = tiny_model(tokenizer, family, **settings)
    backend = wrap(model, tokenizer, Conditions("low", 16))
    prompts = [f"Is it {'the same ' * n}?" for n in (0, 9, 2, 2, 5)]
    found = dict(backend.answer(prompts, Reading()))
    assert backend.writer.takes_padding == in_batches
    for index, prompt in enumerate(prompts):
        tokens = torch.tensor([tokenizer.encode(f"<|user|>{prompt}<|end|><|assistant|>")])
        room = min(16, backend._context - tokens.shape[1])
        ends = tokenizer.encode("<|end|><|user|>")  # a reply also ends where the user's turn begins
        written = model.generate(tokens, max_new_tokens=room, do_sample=False, eos_token_id=ends)
        written = written[0, tokens.shape[1] :]
        assert found[index].text == tokenizer.decode(written, skip_special_tokens=True)
        assert found[index].usage == Usage(tokens.shape[1], len(written), 0)


@torch.no_grad()
def test_replies_that_are_written_in_stages_equal_those_of_one_call(monkeypatch):
    monkeypatch.setattr("disq.backends.local.backend.FIRST_STAGE", 2)
    tokenizer = tiny_tokenizer()
    tiny = tiny_model(tokenizer)
    backend = wrap(tiny, tokenizer, Conditions("low", 25))
    prompts = ["Is it?", "Is the event the same?", "a"]
    answers = dict(backend.answer(prompts, Reading()))
    for index, tokens in enumerate(backend._encode(prompts, Reading())):
        plain = tiny.generate(torch.tensor([tokens]), max_new_tokens=25, do_sample=False)
        written = plain[0, len(tokens) :]
        assert answers[index].text == tokenizer.decode(written, skip_special_tokens=True)
        assert answers[index].usage.output == len(written) > 6


def test_a_model_with_a_wrong_stop_token_ends_with_its_turn(tmp_path):
    script = ["<|assistant|>", "The answer is ", "False", "<|im_end|>", "So ", "so ", "So "]
    write_scripted_model(tmp_path, USER + "<|assistant|>", script)
    answer = ask(load(ModelSpec(str(tmp_path))))
    assert (answer.value, answer.finish, answer.usage.output) == (False, "stop", 3)
