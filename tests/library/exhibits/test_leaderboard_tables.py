"""The numbers in a leaderboard's tables and figures."""

from functools import cache

import numpy as np
import pytest
from pytest import approx

from disq.exhibits import of_leaderboards, of_reports
from disq.questioning.generator import Variant
from disq.questioning.protocol import load_protocol
from disq.scoring.couples import couples_of
from disq.scoring.ranking import Result, pack_resamples, standings, unpack_resamples
from disq.scoring.report import make_report
from tests.support import plots
from tests.support.banks import CONTRAST, LISTED, REASON, RESULT
from tests.support.reference_scores import (
    PARTS,
    RELATIONS,
    area,
    balanced_score,
    difference_of,
    estimate_of,
    only,
    score,
    simulated_run,
    valued,
)

NAMES = ["DiSQ", "Targeted", "Counterfactual", "Consistency"]
RUNS = {
    ("weak", "v1", "none"): simulated_run(0.6, seed=1),
    ("weak", "v2", "none"): simulated_run(0.45, seed=2),
    ("strong", "v1", "none"): simulated_run(0.55, seed=3),
    ("strong", "v2", "none"): simulated_run(0.78, seed=5),
    ("strong", "v3", "none"): simulated_run(0.8, seed=4),
    ("weak", "v1", "conn"): simulated_run(0.5, seed=6),
    ("weak", "v2", "conn"): simulated_run(0.7, seed=7),
    ("strong", "v1", "context"): simulated_run(0.65, seed=8),
}
BEST = {"strong": RUNS["strong", "v2", "none"], "weak": RUNS["weak", "v1", "none"]}


@cache
def result(model, layout, feature):
    couples = couples_of(RUNS[model, layout, feature])
    report, resampled = make_report(couples, LISTED, []), pack_resamples(couples, LISTED)
    return Result(model, Variant(layout, feature=feature), report, unpack_resamples(resampled))


def board(*features):
    return standings(result(*key) for key in RUNS if key[2] in features)


def test_a_pooled_ranking_has_the_blind_rule_in_its_place():
    def row(rank, model, layout):
        shared = [RUNS[model, each, "none"] for each in ("v1", "v2")]
        best = estimate_of(*shared, combine=lambda *scores: np.max(scores, axis=0))
        parts = [approx(score(BEST[model], part)) for part in PARTS[1:]]
        return [rank, model, best, *parts, valued(balanced_score(BEST[model])), layout]

    table = of_leaderboards.ranking(board("none"), "A bank")
    # The best blind rule affirms "reason", "result" and "contrast". It gets every targeted
    # question right, and three of each pair's five counterfactuals.
    blind = [None, "Blind rule", 3 / 5, 1, 3 / 5, 1, None, None]
    assert table.rows == [blind, row(1, "strong", "v2"), row(2, "weak", "v1")]
    assert plots.dots(table) == {"DiSQ": {row[1]: row[2] for row in table.rows[1:]}}
    assert plots.reference_lines(table) == approx({"Best without reading": 3 / 5})
    assert "best of the layouts v1, v2, which all were asked in" in table.note


def test_a_drawn_ranking_has_one_score_and_one_line():
    protocol, run = load_protocol(), simulated_run(0.8, 1, load_protocol())
    couples = couples_of(run)
    scored = make_report(couples, protocol, []), unpack_resamples(pack_resamples(couples, protocol))
    table = of_leaderboards.ranking(standings([Result("m", Variant(), *scored)]), "")
    assert table.columns == ["Rank", "Model", *NAMES]
    parts = [approx(balanced_score(run, part)) for part in PARTS[1:]]
    assert table.rows == [[1, "m", valued(balanced_score(run)), *parts]]
    assert plots.reference_lines(table) == {"Best without reading": 0.25}


def test_every_layout_is_listed():
    table = of_leaderboards.by_layout(board("none"))
    assert table.rows[:2] == [
        [model, *(run and estimate_of(run) for run in runs)]
        for model in BEST
        for runs in [[RUNS.get((model, layout, "none")) for layout in ("v1", "v2", "v3")]]
    ]


def test_the_calibrated_table_has_the_area_under_the_curve():
    *rows, blind = of_leaderboards.calibrated_scores(board("none")).rows
    assert [row[-2] for row in rows] == [valued(area(RUNS[r[0], r[-1], "none"])) for r in rows]
    assert blind == approx(["Blind rule", 0.6, 0.25, 0.5, None])


def test_the_heat_map_of_models_and_relations():
    table = of_leaderboards.models_by_relation(board("none"), "relation", published="TED")
    assert table.columns == ["Model", "Overall", *RELATIONS]
    assert table.rows[0] == ["Discourses", 37, 9, 16, 12]
    assert table.rows[1:3] == [
        approx([model, score(run), *(score(only(run, sense)) for sense in RELATIONS.values())])
        for model, run in BEST.items()
    ]
    assert table.rows[3] == approx(["Blind rule", 0.6, 0.6, 0.6, 0.6])
    assert table.rows[-1] == ["GPT-4 (published)", 0.528, 0.688, 0.238, 0.481]
    assert plots.heat_map(table) == (table.columns[1:], table.rows[1:])


def test_the_heat_map_by_class_pools_its_relations():
    table = of_leaderboards.models_by_relation(board("none"), "class", published="TED")
    assert table.columns == ["Model", "Overall", "Comparison †", "Contingency"]
    assert table.rows[3] == approx(["Blind rule", 0.6, 0.6, 0.6])
    assert table.rows[1:3] == [
        approx([model, score(run), score(only(run, CONTRAST)), score(only(run, REASON, RESULT))])
        for model, run in BEST.items()
    ]


def test_the_radars():
    table = of_reports.parts_by_bank({"first": board("none"), "second": board("conn")})
    runs = {
        "strong": {"first": BEST["strong"]},
        "weak": {"first": BEST["weak"], "second": RUNS["weak", "v2", "conn"]},
    }
    assert [row for row in table.rows if row[1] == "Blind rule"] == [
        approx([bank, "Blind rule", 1, 0.6, 1]) for bank in ("first", "second")
    ]
    assert {(row[1], row[0]): row[2:] for row in table.rows if row[1] in runs} == {
        (model, bank): [estimate_of(run, part=part) for part in PARTS[1:]]
        for model, by_bank in runs.items()
        for bank, run in by_bank.items()
    }
    assert plots.radars(table) == {
        model: {
            bank: approx({name: score(run, n) for n, name in enumerate(["T", "CF", "C"], 1)})
            for bank, run in by_bank.items()
        }
        for model, by_bank in runs.items()
    }


def test_a_feature_is_compared_in_the_best_plain_layout_that_was_also_run_with_it():
    effects = of_leaderboards.feature_effects(board("none"), board("conn", "context"))
    changes = []
    for model, feature in (("strong", "context"), ("weak", "conn")):
        before, after = RUNS[model, "v1", "none"], RUNS[model, "v1", feature]
        changes.append([model, feature, "v1", *(difference_of(after, before, p) for p in PARTS)])
    assert effects.rows == changes
    assert plots.dots(effects) == {
        NAMES[part]: {f"{row[0]}, {row[1]}": row[3 + part] for row in effects.rows}
        for part in PARTS
    }


def scored(**by_model):
    """Standings in which each model has the given DiSQ in layouts v1, v2 and so on."""
    return standings(
        Result(model, Variant(f"v{layout}"), {}, np.full((2, 7), value))
        for model, values in by_model.items()
        for layout, value in enumerate(values, start=1)
    )


@pytest.mark.parametrize(
    ("across", "name", "expected"),
    [
        # Tau-b is (concordant - discordant) / sqrt(pairs untied on one side × on the other).
        ("banks", "Kendall's tau", [(4 - 2) / 6, (0 - 2) / 6**0.5, (0 - 2) / 6**0.5]),
        # Rho is Pearson's r of the ranks, and without ties 1 - 6 × sum(d²) / (n³ - n).
        ("paraphrase sets", "Spearman's rho", [1 - 6 * 4 / 60, -(3**0.5) / 2, -(3**0.5) / 2]),
    ],
)
def test_rank_stability(across, name, expected):
    conditions = {
        # Only x has d's second layout, and only y has e, so neither counts in a correlation.
        "x": scored(a=[0.4], b=[0.3], c=[0.2], d=[0.1, 0.9]),
        "y": scored(a=[0.5], b=[0.6], c=[0.1], d=[0.2], e=[0.3]),
        "z": scored(a=[0.2], b=[0.2], c=[0.7]),
    }
    table = of_leaderboards.stability(conditions, across)
    assert table.columns == ["Between", "And", "Models", name]
    assert [row[:3] for row in table.rows] == [["x", "y", 4], ["x", "z", 3], ["y", "z", 3]]
    assert [row[3] for row in table.rows] == approx(expected)
    assert {
        condition: {model: dot[0] for model, dot in dots.items()}
        for condition, dots in plots.dots(table).items()
    } == {
        "x": {"a": 0.4, "b": 0.3, "c": 0.2, "d": 0.1},
        "y": {"a": 0.5, "b": 0.6, "c": 0.1, "d": 0.2, "e": 0.3},
        "z": {"a": 0.2, "b": 0.2, "c": 0.7},
    }
