"""Scores that rest on forms, against an oracle that reads only the text of the questions."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from disq.backends import Answer
from disq.banks.files import read_bank
from disq.questioning.generator import Variant
from disq.questioning.protocol import load_protocol
from disq.scoring.couples import couples_of
from disq.scoring.report import make_report
from disq.scoring.scores import weighted_scores
from tests.support import from_text
from tests.support.banks import LISTED, REASON, RESULT, bank_of, questions

STANDARD, PAPER = load_protocol(), load_protocol("paper")


def both_baselines(bank, protocol):
    asked = list(questions(bank.discourses, protocol, Variant()))
    first = from_text.first_events_of(bank)
    oracle = from_text.text_blind([q.as_row() for q in asked], first)
    report = make_report(couples_of((q, Answer(True)) for q in asked), protocol, [])
    assert report["blind_rule"]["disq"] == report["text_blind"]
    return report["text_blind"], oracle


def test_precedence_and_succession_share_their_forms():
    bank = bank_of("Temporal.Asynchronous.Precedence", "Temporal.Asynchronous.Succession")
    asked = questions(bank.discourses, LISTED)
    report = make_report(couples_of((q, Answer(q.targeted)) for q in asked), LISTED, [])
    assert (report["text_blind"], report["balanced"]["disq"]) == (pytest.approx(0.8), 1)
    assert report["balanced"]["asks"] == [
        "Does Event 1 happen before Event 2?",
        "Does Event 2 happen before Event 1?",
    ]
    assert {"before", "after"} <= set(report["phrases"])


@pytest.mark.parametrize("protocol", [LISTED, PAPER], ids=["listed", "paper"])
@settings(max_examples=25)
@given(st.data())
def test_the_baseline_is_the_best_rule_on_the_wording(protocol, data):
    senses = data.draw(st.lists(st.sampled_from(protocol.senses), min_size=1, max_size=9))
    ours, oracle = both_baselines(bank_of(*senses), protocol)
    assert ours == pytest.approx(oracle)


@pytest.mark.parametrize("protocol", [STANDARD, LISTED], ids=["drawn", "listed"])
@settings(max_examples=20)
@given(st.lists(st.sampled_from(STANDARD.senses), max_size=9), st.integers(0, 99))
def test_the_weighted_score_from_the_wording(protocol, senses, seed):
    chance, bank = random.Random(seed), bank_of(REASON, RESULT, *senses)
    asked = questions(bank.discourses, protocol)
    run = [(q, Answer(chance.choice([True, True, False, None]))) for q in asked]
    rows = [q.as_row() | {"answer": answer.value} for q, answer in run]
    assert weighted_scores(couples_of(run))[0, 0] == pytest.approx(from_text.balanced(rows))


def test_the_baseline_of_the_authors_ted_bank(data_dir):
    found = both_baselines(read_bank(data_dir / "official/dataset_TED.json"), PAPER)
    assert found == pytest.approx((0.586, 0.586), abs=0.0005)
