"""What each lower precision gains in speed, and how many answers it flips, against float32.

Usage: python benchmarks/interrogation/precision.py dataset_TED.json [--model NAME] [--discourses 8]
"""

import argparse
import time

from disq.backends import ModelSpec, Reading, load
from disq.banks.bank import make_bank
from disq.banks.questionnaire import Questionnaire
from disq.banks.selection import Selection
from disq.questioning.generator import Variant
from disq.questioning.protocol import load_protocol
from disq.readers import read_corpus

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("bank")
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
parser.add_argument("--discourses", type=int, default=8)
parser.add_argument("--dtypes", nargs="+", default=["int8", "bfloat16"])
options = parser.parse_args()

protocol = load_protocol("standard")
bank = make_bank("bank", read_corpus(options.bank).discourses)
# In v1 the default model gives one constant answer, which no rounding would flip.
sample = Questionnaire.of(bank, protocol, Variant("v2"), Selection(sample=options.discourses))
prompts = [question.prompt for question in sample.questions()]


def measure(dtype):
    backend = load(ModelSpec(options.model, dtype))
    start = time.perf_counter()
    answers = sorted(backend.answer(prompts, Reading()))
    return time.perf_counter() - start, [answer for _, answer in answers]


exact_seconds, exact = measure("float32")
true = sum(answer.value is True for answer in exact)
print(f"{options.model}: {len(prompts)} questions, {true} answered True in float32")
print(f"float32: {len(prompts) / exact_seconds:.1f} questions/s")
for dtype in options.dtypes:
    seconds, answers = measure(dtype)
    both = list(zip(exact, answers, strict=True))
    flipped = sum(one.value != other.value for one, other in both)
    moved = max(abs(one.p_true - other.p_true) for one, other in both)
    print(
        f"{dtype}: {exact_seconds / seconds:.2f}× as fast, flips {flipped / len(both):.1%} of the "
        f"answers, moves P(True) by up to {moved:.3f}"
    )
