"""Loading, wrapping and failing, on tiny models."""

import copy
import json
import logging
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import psutil
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from disq.backends import ModelSpec, Reading, count_tokens, load, wrap
from disq.backends.answer_words import ENGLISH_WORDS
from disq.backends.local import devices
from disq.backends.local.packed import PackedEngine
from disq.errors import DisqError
from tests.support.tiny_models import tiny_model, tiny_tokenizer, write_tiny_model

PROMPTS = [
    f"Question {n}: is the event the result of it? True or False?\nAnswer: " for n in range(30)
]


def answers(backend, prompts=PROMPTS, reading=Reading()):  # noqa: B008
    found = list(backend.answer(prompts, reading))
    assert sorted(index for index, _ in found) == list(range(len(prompts)))
    return [answer for _, answer in sorted(found, key=lambda each: each[0])]


def p_true(backend, *arguments):
    return [answer.p_true for answer in answers(backend, *arguments)]


@pytest.fixture
def folder(tmp_path):
    return write_tiny_model(tmp_path / "model")


@pytest.fixture
def tokenizer():
    return tiny_tokenizer()


@pytest.fixture
def backend(tokenizer):
    return wrap(tiny_model(tokenizer), tokenizer)


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


# qwen2 has biases, gpt2 has no linear layer but its head, and mamba reads a layer's weights itself.
@pytest.mark.parametrize("family", ["llama", "qwen2", "gpt2", "bloom", "mamba"])
def test_a_loaded_model_with_its_faster_layers_equals_the_plain_one(tmp_path, tokenizer, family):
    loaded = load(ModelSpec(str(write_tiny_model(tmp_path, family))))
    plain = wrap(tiny_model(tokenizer, family), loaded.vocabulary.tokenizer)
    both = (answers(backend, reading=Reading("paper")) for backend in (loaded, plain))
    ours, theirs = ([p for answer in each for _, p in answer.top] for each in both)
    assert ours == pytest.approx(theirs, abs=1e-5)
    assert (loaded.info.dtype, loaded.info.reads) == ("float32", "probabilities")


def test_duplicates_and_order_change_nothing(backend):
    expected = p_true(backend)
    assert p_true(backend, PROMPTS[::-1] + PROMPTS) == expected[::-1] + expected
    assert answers(backend, []) == backend.answer_keys([], Reading()) == []
    assert backend.generate([], 4, chat=True) == []


@pytest.mark.parametrize(
    ("reading", "has_template", "sent"),
    [
        (Reading("paper"), True, "Answer: "),
        (Reading("standard"), True, "<|user|>Answer: <|end|><|assistant|>"),
        (Reading("standard", chat=False), True, "Answer:"),
        (Reading("standard"), False, "Answer:"),
    ],
)
def test_how_a_prompt_ends(reading, has_template, sent):
    tokenizer = tiny_tokenizer(chat=has_template)
    model = tiny_model(tokenizer)
    (answer,) = answers(wrap(model, tokenizer), ["Answer: "], reading)
    logits = model(tokenizer(sent, return_tensors="pt").input_ids).logits[0, -1]
    assert answer.top[0][1] == pytest.approx(logits.softmax(-1).max().item(), abs=1e-6)


def test_a_start_token_is_there_once_and_a_template_gets_no_thinking_and_no_new_date(tokenizer):
    tokenizer.bos_token, tokenizer.add_bos_token = "<|user|>", True
    tokenizer.chat_template = (
        "{{ bos_token }}{{ enable_thinking }} {{ strftime_now('%Y') }} {{ messages[0].content }}"
    )
    vocabulary = wrap(tiny_model(tokenizer), tokenizer).vocabulary
    assert tokenizer.decode(vocabulary.encode(["a"], chat=False)[0]) == "<|user|>a"
    assert tokenizer.decode(vocabulary.encode(["a"], chat=True)[0]) == "<|user|>False 2024 a"


def test_a_special_token_in_a_text_stays_text(backend, tokenizer):
    prompt = "He wrote <|end|> there."
    for chat, ends in ((False, 0), (True, 1)):
        (tokens,) = backend.vocabulary.encode([prompt], chat)
        assert tokens.count(tokenizer.eos_token_id) == ends and prompt in tokenizer.decode(tokens)


@pytest.mark.parametrize(
    ("template", "cause"),
    [("{{ raise_exception('needs a system') }}", "needs a system"), ("Hi", "leaves the question")],
)
def test_a_template_that_fails(tokenizer, template, cause):
    tokenizer.chat_template = template
    backend = wrap(tiny_model(tokenizer), tokenizer)
    assert answers(backend, reading=Reading(chat=False))
    with pytest.raises(DisqError, match=f"{cause}.*--no-chat"):
        answers(backend)


def test_keys_follow_weights_precision_tokens_and_rule(folder, tmp_path):
    def key(path=folder, prompt="a", reading=Reading(chat=False), dtype="auto"):  # noqa: B008
        return load(ModelSpec(str(path), dtype)).answer_keys([prompt], reading)[0]

    assert key() == key(prompt="a ") == key(shutil.copytree(folder, tmp_path / "copy"))
    different = [key(), key(prompt="b"), key(reading=Reading()), key(reading=Reading("paper"))]
    different += [key(dtype="bfloat16"), key(dtype="int8")]
    different += [key(write_tiny_model(tmp_path / "other", seed=1))]
    assert len(set(different)) == len(different)


def test_a_job_keeps_its_model_and_refuses_other_weights(folder):
    spec = ModelSpec(str(folder))
    first = load(spec)
    pinned = replace(spec, revision=first.info.revision)
    assert load(pinned) is load(spec) is first
    write_tiny_model(folder, seed=1)
    with pytest.raises(DisqError, match="changed since this job began"):
        load(pinned)
    assert load(spec).info.revision != pinned.revision


def test_a_wrapped_model_is_left_as_it_was_and_may_change_between_calls(tokenizer):
    model = tiny_model(tokenizer, attention_dropout=0.5).train()
    model.lm_head.eval()

    def state():
        parts = [
            (m.training, len(m._forward_hooks), len(m._forward_pre_hooks)) for m in model.modules()
        ]
        return parts, model.config._attn_implementation, torch.get_rng_state().tolist()

    before, weights = state(), copy.deepcopy(model.state_dict())
    backend = wrap(model, tokenizer)
    assert p_true(backend) == p_true(backend)
    next(backend.answer(PROMPTS, Reading()))
    assert state() == before and torch.is_grad_enabled()
    torch.testing.assert_close(model.state_dict(), weights, atol=0, rtol=0)
    other = tiny_model(tokenizer, seed=1)
    model.load_state_dict(other.state_dict())
    assert p_true(backend) == p_true(wrap(other, tokenizer))


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "int8"])
def test_lower_precision_is_recorded_and_close(folder, dtype):
    exact = p_true(load(ModelSpec(str(folder))))
    backend = load(ModelSpec(str(folder), dtype))
    assert backend.info.dtype == dtype and isinstance(backend.engine, PackedEngine)
    assert exact != p_true(backend) == pytest.approx(exact, rel=0.3)


def test_a_model_spread_over_devices(folder, tmp_path, backend):
    """accelerate's hooks, which also serve several GPUs, here move one layer in from the disk."""
    parts = ("lm_head", "model.embed_tokens", "model.layers.0", "model.norm", "model.rotary_emb")
    places = dict.fromkeys(parts, "cpu") | {"model.layers.1": "disk"}
    model = transformers.AutoModelForCausalLM.from_pretrained(
        folder, device_map=places, offload_folder=tmp_path
    )
    spread = wrap(model, tiny_tokenizer())
    assert spread.info.device == "cpu,disk" and isinstance(spread.engine, PackedEngine)
    assert p_true(spread) == pytest.approx(p_true(backend), abs=1e-6)


def fail_above(backend, tokens):
    def check(module, inputs):
        if inputs[0].numel() > tokens:
            raise torch.OutOfMemoryError("CUDA out of memory")

    backend.model.get_input_embeddings().register_forward_pre_hook(check)


def test_running_out_of_memory_halves_the_batch(backend):
    expected = p_true(backend)
    fail_above(backend, 200)
    assert p_true(backend) == pytest.approx(expected, abs=1e-6)
    assert backend.engine.budget <= 256


def test_a_prompt_that_does_not_fit_alone_fails_after_the_others(backend):
    fail_above(backend, 200)
    given = []
    with pytest.raises(DisqError, match=r"too little memory.*smaller model"):
        given.extend(index for index, _ in backend.answer(["z" * 300, "a", "b"], Reading()))
    assert sorted(given) == [1, 2]


def test_a_cuda_batch_is_sized_to_the_fullest_device(monkeypatch):
    config = SimpleNamespace(num_hidden_layers=32, hidden_size=4096)
    model = SimpleNamespace(
        parameters=lambda: [SimpleNamespace(is_cuda=True, device=number) for number in (0, 1)],
        config=SimpleNamespace(get_text_config=lambda: config),
        dtype=torch.bfloat16,
    )
    sizes = []
    for gigabytes in (0, 3, 6, 70):
        free = {0: 70 * 2**30, 1: gigabytes * 2**30}
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda gpu, free=free: (free[gpu], 0))
        sizes.append(devices.tokens_per_batch(model))
    assert sizes == [256, 1024, 2048, devices.MOST_CUDA_TOKENS]


def test_weights_that_outgrow_main_memory_are_refused_before_loading(folder, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=1000))
    with pytest.raises(DisqError, match=r"too little memory.*it needs"):
        load(ModelSpec(str(folder)))


def test_a_prompt_is_answered_up_to_the_limit_and_never_cut(tokenizer):
    backend = wrap(tiny_model(tokenizer, "gpt2", max_position_embeddings=64), tokenizer)
    longest = "z" * (64 - backend.vocabulary.spelling(ENGLISH_WORDS["standard"]).longest_word)
    assert answers(backend, [longest], Reading(chat=False))[0].p_true > 0
    with pytest.raises(DisqError, match=r"too long.*takes 64"):
        answers(backend, [longest + "z"], Reading(chat=False))
    with pytest.raises(DisqError, match="the reply needs 60"):
        backend.generate(["zzzzz"], 60, chat=False)
    with pytest.raises(DisqError, match="empty"):
        answers(backend, [" "], Reading(chat=False))


@pytest.mark.parametrize("rule", ["paper", "standard"])
def test_nan_is_never_an_answer(backend, rule):
    backend.model.lm_head.weight.data[7] = torch.nan
    with pytest.raises(DisqError, match=r"NaN.*float32"):
        answers(backend, reading=Reading(rule))


def test_a_models_own_code_runs_only_if_allowed(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "code")
    )
    mark = tmp_path / "ran"
    (folder / "own.py").write_text(
        "from transformers import LlamaConfig, LlamaForCausalLM\n"
        f"open({str(mark)!r}, 'w').close()\n"
        "class Config(LlamaConfig): model_type = 'own'\n"
        "class Model(LlamaForCausalLM): config_class = Config\n"
    )
    classes = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    edit_config(folder, model_type="own", auto_map=classes)
    with pytest.raises(DisqError, match="DISQ_TRUST_REMOTE_CODE"):
        load(ModelSpec(str(folder)))
    assert not mark.exists()
    assert len(answers(load(ModelSpec(str(folder), trust_remote_code=True)))) == len(PROMPTS)
    assert mark.exists()


def drop_the_head(folder):
    weights = load_file(folder / "model.safetensors")
    del weights["lm_head.weight"]
    save_file(weights, folder / "model.safetensors")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "config.json").unlink(), "has no config.json"),
        (lambda folder: (folder / "config.json").write_text("{"), "Cannot load"),
        (lambda folder: (folder / "model.safetensors").unlink(), "Cannot load"),
        (lambda folder: os.truncate(folder / "model.safetensors", 5000), "Cannot load"),
        (lambda folder: [path.unlink() for path in folder.glob("tokenizer*")], "tokenizer"),
        (lambda folder: edit_config(folder, model_type="unheard_of"), "Cannot load"),
        (lambda folder: edit_config(folder, model_type="roberta"), "text encoder"),
        (lambda folder: edit_config(folder, intermediate_size=128), "Cannot load"),
        (drop_the_head, "lacks weights such as lm_head"),
    ],
)
def test_a_damaged_folder_is_explained(folder, damage, message):
    damage(folder)
    with pytest.raises(DisqError, match=message):
        load(ModelSpec(str(folder)))


def test_unknown_choices_list_the_known_ones(folder, tmp_path):
    with pytest.raises(DisqError, match="float32, bfloat16"):
        load(ModelSpec(str(folder), dtype="half"))
    with pytest.raises(DisqError, match="auto, cpu"):
        load(ModelSpec(str(folder), device="cuda:99"))
    with pytest.raises(DisqError, match="int8 is only for"):
        load(ModelSpec(str(write_tiny_model(tmp_path / "gpt2", "gpt2")), dtype="int8"))


def test_tokens_are_counted_without_a_model_library(folder, tokenizer):
    code = (
        "import sys; from disq.backends import ModelSpec, count_tokens;"
        f"print(count_tokens(ModelSpec({str(folder)!r}), {PROMPTS!r}),"
        "{'torch', 'transformers', 'openai'} & set(sys.modules))"
    )
    count = sum(map(len, tokenizer(PROMPTS).input_ids))
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == f"{count} set()\n"
    (folder / "tokenizer.json").unlink()
    assert count_tokens(ModelSpec(str(folder)), ["z" * 450]) == 100


def test_transformers_is_silent_and_gets_its_settings_back(tmp_path, capsys, monkeypatch):
    """Unused weights make transformers print a report, and two limits on a reply a warning."""
    folder = write_tiny_model(tmp_path, "bloom")
    weights = load_file(folder / "model.safetensors")
    save_file(weights | {"value_head.weight": torch.ones(1)}, folder / "model.safetensors")
    (folder / "generation_config.json").write_text('{"max_length": 99, "temperature": 0.5}')
    logger = transformers.logging.get_logger()
    monkeypatch.setattr(logger, "handlers", [logging.StreamHandler()])
    capsys.readouterr()
    load(ModelSpec(str(folder))).generate(["a"], 2, chat=False)
    assert capsys.readouterr() == ("", "")
    transformers.AutoModelForCausalLM.from_pretrained(folder)
    said = capsys.readouterr().err
    assert "value_head" in said and "Loading weights" in said
