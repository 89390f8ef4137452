"""Models on a CUDA device, against the same weights on the CPU. Run with `pytest -m gpu`."""

import random

import pytest
import torch

from disq.backends import ModelSpec, Reading, load, wrap
from disq.errors import DisqError
from disq.judging.builtin import load_judge
from disq.records import Event
from disq.srl import load_tagger
from tests.library.backends.test_answer_reading import LETTERS, tiny_encoder_decoder
from tests.library.backends.test_engines import FALLBACKS, FAMILIES, TOKENIZER
from tests.library.judging.test_builtin import ARG1, ARG2, MAIN, discourse_of
from tests.support.tiny_models import WORDS, tiny_model, write_tiny_adapter, write_tiny_model

pytestmark = pytest.mark.gpu
SETTINGS = FALLBACKS | FAMILIES


def prompts_of(count, words=20):
    draw = random.Random(0)
    opening = " ".join(draw.choices(WORDS.split(), k=60))
    return [f"{opening} {' '.join(draw.choices(WORDS.split(), k=words))}" for _ in range(count)]


def log_probabilities(backend, prompts):
    answers = dict(backend.answer(prompts, Reading()))
    rows = [(answers[index].p_true, answers[index].p_false) for index in range(len(prompts))]
    return torch.tensor(rows).log()


@pytest.mark.parametrize("family", SETTINGS)
def test_every_family_answers_as_on_the_cpu(family, tmp_path):
    folder, prompts = str(write_tiny_model(tmp_path, family, **SETTINGS[family])), prompts_of(12)
    on_cpu = load(ModelSpec(folder, "float32", "cpu"))
    expected, notes = log_probabilities(on_cpu, prompts), on_cpu.info.notes
    replies = on_cpu.generate(prompts[:3], 8, chat=True)
    on_gpu = load(ModelSpec(folder, "float32"))
    assert (on_gpu.info.device, on_gpu.info.notes) == ("cuda:0", notes)
    torch.testing.assert_close(log_probabilities(on_gpu, prompts), expected, atol=1e-3, rtol=0)
    assert on_gpu.generate(prompts[:3], 8, chat=True) == replies


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
@pytest.mark.parametrize("family", SETTINGS)
def test_half_precision_keeps_its_engine_and_stays_near(family, dtype, tmp_path):
    settings = SETTINGS[family] | {"initializer_range": 0.1}
    folder, prompts = str(write_tiny_model(tmp_path, family, **settings)), prompts_of(12)
    exact = load(ModelSpec(folder, "float32"))
    expected, engine = log_probabilities(exact, prompts), type(exact.engine)
    half = load(ModelSpec(folder, dtype))
    assert (half.info.dtype, type(half.engine)) == (dtype, engine)
    # The median, since rounding can send a token to another expert.
    assert (log_probabilities(half, prompts) - expected).abs().median() < 0.05


@pytest.mark.parametrize("family", ["t5", "bart"])
def test_an_encoder_decoder_answers_as_on_the_cpu(family):
    found = [
        log_probabilities(
            wrap(tiny_encoder_decoder(family).to(device), LETTERS.tokenizer), prompts_of(5)
        )
        for device in ("cpu", "cuda")
    ]
    torch.testing.assert_close(*found, atol=1e-3, rtol=0)


def test_an_adapter_answers_as_on_the_cpu(tmp_path):
    base = write_tiny_model(tmp_path / "base")
    adapted = write_tiny_adapter(tmp_path / "adapter", tiny_model(TOKENIZER), base)
    expected = log_probabilities(wrap(adapted.merge_and_unload(), TOKENIZER), prompts_of(5))
    found = log_probabilities(load(ModelSpec(str(tmp_path / "adapter"))), prompts_of(5))
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=0)


@pytest.fixture
def leave_free():
    """Lets this process take only so many more bytes of the GPU."""

    def limit(size):
        torch.cuda.empty_cache()
        total = torch.cuda.get_device_properties(0).total_memory
        torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + size) / total)

    yield limit
    torch.cuda.set_per_process_memory_fraction(1.0)


WIDE = {"hidden_size": 1024, "intermediate_size": 8192, "initializer_range": 0.02}  # 200 MB


def test_a_batch_that_does_not_fit_is_halved_and_no_answer_changes(tmp_path, leave_free):
    backend, prompts = load(ModelSpec(str(write_tiny_model(tmp_path, **WIDE)))), prompts_of(200, 60)
    failures = torch.cuda.memory_stats()["num_ooms"]
    leave_free(200 << 20)
    found = log_probabilities(backend, prompts)
    assert torch.cuda.memory_stats()["num_ooms"] > failures
    torch.cuda.set_per_process_memory_fraction(1.0)
    expected = log_probabilities(wrap(tiny_model(TOKENIZER, **WIDE).cuda(), TOKENIZER), prompts)
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=0)


def test_weights_that_do_not_fit_are_refused_and_freed(tmp_path, leave_free):
    load(ModelSpec(str(write_tiny_model(tmp_path / "small"))))
    before = torch.cuda.memory_allocated()
    leave_free(50 << 20)
    with pytest.raises(DisqError, match="too little memory"):
        load(ModelSpec(str(write_tiny_model(tmp_path / "large", **WIDE))))
    assert torch.cuda.memory_allocated() <= before


def test_the_tagger_and_the_judge_agree_with_the_cpu_and_leave_when_a_model_loads(tmp_path):
    small = ModelSpec(str(write_tiny_model(tmp_path)))
    load(small)
    before = torch.cuda.memory_allocated()
    sentences = [ARG1.split(), ARG2.split()]
    assert load_tagger(device="cpu").parse(sentences) == load_tagger().parse(sentences)
    discourse = discourse_of([Event(MAIN[0])], [Event(MAIN[1])])
    [expected] = load_judge("cpu").probabilities([discourse])
    assert load_judge().probabilities([discourse]) == [pytest.approx(expected, abs=1e-3)]
    assert torch.cuda.memory_allocated() > before + (300 << 20)
    load(small)
    assert torch.cuda.memory_allocated() < before + (100 << 20)
