"""The numbers in the tables and figures of one run, and of two runs compared."""

import numpy as np
import pytest
from pytest import approx
from scipy.stats import binom

from disq.backends import Answer
from disq.exhibits import of_runs
from disq.questioning.generator import Variant
from disq.questioning.protocol import load_protocol
from disq.scoring.couples import couples_of
from disq.scoring.report import make_report
from tests.support import plots
from tests.support.banks import CONTRAST, LISTED, REASON, RESULT, bank_of, questions
from tests.support.reference_scores import (
    CONSISTENCY,
    PARTS,
    RELATIONS,
    about,
    balanced_score,
    difference_of,
    estimate_of,
    only,
    score,
    simulated_run,
    valued,
    with_phrases,
)

NAMES = ["DiSQ", "Targeted", "Counterfactual", "Consistency"]
RUN = simulated_run(0.7, seed=1)


def report_of(run):
    return make_report(couples_of(run), LISTED, [])


def run_by_rule(bank, says_true):
    return [(q, Answer(says_true(q))) for q in questions(bank.discourses, LISTED, Variant())]


def compared(first, second):
    return of_runs.comparison(couples_of(first), couples_of(second), LISTED, "Compared")


def test_a_pooled_score_stands_beside_the_blind_rule_and_the_balanced_score():
    assert of_runs.overview(report_of(RUN)).rows == [
        ["This run", *(estimate_of(RUN, part=part) for part in PARTS)],
        ["Blind rule", *map(valued, [0.6, 1, 0.6, 1])],
        ["Balanced", *(valued(balanced_score(RUN, part)) for part in PARTS)],
    ]


def test_pooled_scores_by_relation():
    table = of_runs.by_relation(report_of(RUN), "relation")
    assert table.columns == ["Relation", "Discourses", *NAMES, "Blind rule"]
    assert table.rows[:3] == [
        [
            name,
            discourses,
            *(estimate_of(only(RUN, sense), part=part) for part in PARTS),
            approx(0.6),
        ]
        for (name, sense), discourses in zip(RELATIONS.items(), [9, 16, 12], strict=True)
    ]
    assert table.rows[3][:3] == ["Blind rule, overall", 37, valued(0.6)]
    assert plots.dots(table)["DiSQ"] == {row[0]: row[2] for row in table.rows[:3]}


def test_a_drawn_relation_is_scored_on_the_questions_about_it():
    run = simulated_run(0.7, 1, load_protocol())
    report = make_report(couples_of(run), load_protocol(), [])
    table = of_runs.by_relation(report, "relation")
    assert table.rows == [
        [name, discourses, *(valued(score(about(run, sense), part)) for part in PARTS)]
        for (name, sense), discourses in zip(RELATIONS.items(), [9, 16, 12], strict=True)
    ]
    assert plots.reference_lines(table) == {"Best without reading": 0.25}
    assert of_runs.overview(report) is None
    assert [row[0] for row in of_runs.summary_table("", report).rows] == ["Overall", *RELATIONS]


def test_consistency_by_phrase():
    def row(name, way, couples, *phrases):
        return [name, way, couples, estimate_of(with_phrases(RUN, *phrases), part=CONSISTENCY)]

    one_way, two_way = ["against", "example", "reason", "result"], ["contrast", "equivalent"]
    table = of_runs.consistency_by_phrase(report_of(RUN))
    assert table.rows == [
        row("all one-way", "one-way", 4 * 37, *one_way),
        *(row(phrase, "one-way", 37, phrase) for phrase in one_way),
        row("all two-way", "two-way", 2 * 37, *two_way),
        *(row(phrase, "two-way", 37, phrase) for phrase in two_way),
    ]
    assert plots.dots(table) == {
        way: {row[0]: row[3] for row in table.rows if row[1] == way}
        for way in ("one-way", "two-way")
    }


def test_which_relations_are_mistaken_for_which():
    said_true = {
        # Four Reason discourses, so each phrase is asked eight times with its converses.
        *("D-0-e-0-TQ-0", "D-0-e-0-CTQ-0", "D-1-e-0-TQ-0", "D-2-e-0-CTQ-0", "D-3-e-0-TQ-0"),
        *("D-0-e-0-CQ-2", "D-1-e-0-CQ-2", "D-1-e-0-CCQ-2"),  # result
        "D-3-e-0-CCQ-0",  # contrast
        # One Result discourse.
        *("D-4-e-0-TQ-0", "D-4-e-0-CTQ-0"),
        "D-4-e-0-CQ-2",  # reason
        # Two Contrast discourses.
        "D-5-e-0-TQ-0",
        *("D-5-e-0-CQ-0", "D-5-e-0-CCQ-0", "D-6-e-0-CQ-0"),  # against
    }
    bank = bank_of(*[REASON] * 4, RESULT, CONTRAST, CONTRAST)
    table = of_runs.mistakes(report_of(run_by_rule(bank, lambda q: q.id in said_true)))
    columns = ["its own phrase", "against", "contrast", "equivalent", "example", "reason", "result"]
    rows = [
        ["Comparison.Contrast", 1 / 4, 3 / 4, None, 0, 0, 0, 0],
        ["Contingency.Reason", 5 / 8, 0, 1 / 8, 0, 0, None, 3 / 8],
        ["Contingency.Result", 1, 0, 0, 0, 0, 1 / 2, None],
    ]
    shown = [[cell[0] if isinstance(cell, tuple) else cell for cell in row] for row in table.rows]
    assert (table.columns[1:], shown) == (columns, rows)
    assert plots.heat_map(table) == (columns, rows)


def test_two_runs_compared():
    def row(name, first, second):
        changes = [difference_of(first, second, part) for part in PARTS]
        return [name, approx(score(first)), approx(score(second)), *changes]

    other = simulated_run(0.6, seed=2)
    balanced = np.array([[balanced_score(run, part) for part in PARTS] for run in (RUN, other)])
    table = compared(RUN, other)
    assert table.columns == ["Relation", "First", "Second", *(f"{n} difference" for n in NAMES)]
    assert table.rows == [
        row("Overall", RUN, other),
        ["Balanced", *map(approx, balanced[:, 0]), *map(valued, balanced[0] - balanced[1])],
        *(row(name, only(RUN, sense), only(other, sense)) for name, sense in RELATIONS.items()),
        approx(["Blind rule, overall", 0.6, 0.6, *[None] * 4]),
    ]
    assert plots.dots(table) == {"Difference": {row[0]: row[3] for row in table.rows[:-1]}}


@pytest.mark.parametrize("shared", [0, 18, 36])
def test_what_both_runs_get_right_adds_no_width_to_their_difference(shared):
    """Each run is perfect on some of 40 discourses and says False to the rest, so its DiSQ is
    their share. The first has four more, and a resample draws those Binomial(40, 0.1) times."""
    bank = bank_of(*[REASON] * 40)
    first = run_by_rule(bank, lambda q: q.targeted and q.discourse < shared + 4)
    second = run_by_rule(bank, lambda q: q.targeted and q.discourse < shared)
    low, high = binom.interval(0.95, 40, 0.1)
    assert compared(first, second).rows[0][3] == approx((4 / 40, low / 40, high / 40))


def test_equal_scores_from_different_discourses_leave_the_difference_uncertain():
    """Where a resample draws k even discourses, the difference is (k - (40 - k)) / 40."""
    bank = bank_of(*[REASON] * 40)
    even = run_by_rule(bank, lambda q: q.targeted and q.discourse % 2 == 0)
    odd = run_by_rule(bank, lambda q: q.targeted and q.discourse % 2 == 1)
    low, high = ((2 * k - 40) / 40 for k in binom.interval(0.95, 40, 0.5))
    assert compared(even, odd).rows[0][1:4] == [0.5, 0.5, approx((0, low, high))]
