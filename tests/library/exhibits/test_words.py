"""The sentences that open a run's page, and which messages count as warnings."""

from dataclasses import replace

import pytest

from disq.backends import Answer
from disq.exhibits.words import People, opening
from disq.questioning.generator import Variant
from disq.questioning.protocol import load_protocol
from disq.scoring.couples import couples_of
from disq.scoring.report import make_report
from disq.scoring.warnings import marked_warnings
from disq.stats.bootstrap import Estimate
from tests.support.banks import CONTRAST, LISTED, REASON, RESULT, discourse, questions, warnings_of
from tests.support.reference_scores import BANK, simulated_run

STANDARD = load_protocol()


def report_of(answer, discourses=BANK.discourses):
    asked = questions(discourses, STANDARD, Variant())
    return make_report(couples_of((q, answer(q)) for q in asked), STANDARD, [])


def test_a_model_that_leans_is_told_so():
    report = report_of(lambda q: Answer(True, 0.9 if q.targeted else 0.8, 0.1))
    assert opening("M", report) == [
        "M scores a DiSQ of 0.000 out of 1: no sign of reading, since that is not clearly above "
        "0.25.",
        "It says True to 100.0% of the true questions and 100.0% of the false ones. Once "
        "calibrated, it does show reading, and scores 1.000.",
        "It is weakest at rejecting relations that do not hold (0.000).",
    ]


def test_the_weakest_relation_is_one_with_enough_discourses():
    """It misses all 9 Contrast discourses, and 4 of the 16 of Reason."""
    report = report_of(lambda q: Answer(q.targeted and q.sense != CONTRAST and q.discourse >= 4))
    people = People(Estimate(0.9), Estimate(-0.25, -0.4, -0.1), 60)
    first, *_, beside, last = opening("M", report, people)
    assert f"DiSQ of {24 / 37:.3f} out of 1: clearly above the 0.25 that can be had" in first
    assert (
        "below people on the 60 questions that they answered (0.650 against their 0.900)" in beside
    )
    assert last.endswith("scores lowest on Contingency.Reason (0.750).")


def test_a_score_above_the_line_is_no_sign_of_reading_until_its_interval_is():
    report = make_report(couples_of(simulated_run(0.68, 1, STANDARD)), STANDARD, [])
    assert report["overall"]["ci"][0] < 0.25 < report["overall"]["disq"]
    assert "no sign of reading" in opening("M", report)[0]


def test_a_high_pooled_score_is_no_sign_of_reading():
    asked = questions(BANK.discourses, LISTED)
    affirmed = {"reason", "contrast"}
    couples = couples_of((q, Answer(q.form.relation in affirmed)) for q in asked)
    assert opening("M", make_report(couples, LISTED, []))[0].startswith(
        "M scores a DiSQ of 0.600 out of 1, where a rule that never reads the text gets 0.600. "
        "Its balanced score is 0.000: no sign of reading"
    )


def test_a_small_run_is_not_judged_with_confidence():
    first, last = opening("M", report_of(lambda q: Answer(q.targeted), BANK.discourses[15:17]))
    assert first.endswith("2 discourses are too few to be sure.")
    assert last == "It answers every question correctly."


@pytest.mark.parametrize("protocol", ["paper", "standard-de"])
def test_notes_about_how_a_bank_was_asked_earn_no_mark(protocol):
    mined = replace(discourse(REASON), connective="because")
    bank = [mined, discourse(RESULT), discourse("Contingency.Cause.NegResult")]
    notes = warnings_of(bank, load_protocol(protocol), Variant(feature="conn"))
    (warning,) = report_of(lambda q: Answer(True))["warnings"]
    assert len(notes) == 3
    assert marked_warnings([*notes, warning]) == [warning]
