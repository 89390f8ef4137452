"""Small model-written banks."""

import json
from importlib.resources import files
from pathlib import Path

from disq.banks.bank import Bank, make_bank
from disq.banks.dataset_folder import dataset_files
from disq.banks.questionnaire import Questionnaire
from disq.questioning.generator import Variant
from disq.questioning.protocol import load_protocol
from disq.records import Discourse, Event, Pair

DEMO = files("disqsite.demo") / "corpus.jsonl"
REASON, RESULT = "Contingency.Cause.Reason", "Contingency.Cause.Result"
CONTRAST = "Comparison.Contrast"
# The standard protocol of 0.2.0, in which each sense lists its five counterfactuals.
LISTED_FILE = Path(__file__).parents[1] / "fixtures/standard-0.2.0.toml"
LISTED = load_protocol(LISTED_FILE)


def discourse(sense, first="The Rain fell", second="the match stopped", number=0, **more):
    pair = Pair(0, Event(first), Event(second), true_forms=more.pop("true_forms", ()))
    return Discourse(number, str(number), first, second, sense, pairs=(pair,), **more)


def bank_of(*senses):
    """A discourse for each sense, each with its own arguments."""
    return make_bank(
        "bank", [discourse(sense, f"A{n} ran", f"B{n} hid", n) for n, sense in enumerate(senses)]
    )


def questions(discourses, protocol, variant=None):
    """The questions of a bank that has just these discourses."""
    return Questionnaire(
        Bank("bank", tuple(discourses)), protocol, variant or Variant()
    ).questions()


def warnings_of(discourses, protocol, variant=None):
    bank = Bank("bank", tuple(discourses), language=protocol.language)
    return Questionnaire(bank, protocol, variant or Variant()).check()


def rows_of(text):
    return [json.loads(line) for line in text.splitlines()]


def write_dataset(bank, folder):
    for name, lines in dataset_files(bank, restricted_text=True).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("".join(lines), encoding="utf-8")
    return folder
