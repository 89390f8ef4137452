import json
import random
import warnings
from collections import Counter
from itertools import combinations

import krippendorff
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycm import ConfusionMatrix
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.inter_rater import cohens_kappa
from statsmodels.stats.proportion import proportion_confint

from disq.agreement import (
    agreement_json,
    alpha,
    corpus_weights,
    judge_quality,
    make_ratings,
    paper_exhibit,
    rater_pair,
    rater_pairs,
    read_ratings,
    table3_exhibit,
)
from disq.errors import DisqError
from disq.exhibits import to_latex
from disq.stats.sampling import Drawn


def ratings_from(judge=None, discourses=None, **raters):
    """Each rater is a string with y, n or a dot for each item."""
    labels = [
        (item, name, mark == "y")
        for name, marks in raters.items()
        for item, mark in enumerate(marks)
        if mark != "."
    ]
    return make_ratings(labels, judge=judge, discourses=discourses)


def pair_from(no_no, no_yes, yes_no, yes_yes, **options):
    a = "n" * (no_no + no_yes) + "y" * (yes_no + yes_yes)
    b = "n" * no_no + "y" * no_yes + "n" * yes_no + "y" * yes_yes
    return rater_pair(ratings_from(a=a, b=b, **options), "a", "b")


def test_the_papers_table_3():
    # The paper's labels are not public. These are made up to have its table's margins.
    counts = {"yyy": 43, "yyn": 5, "yny": 3, "ynn": 2, "nyy": 2, "nyn": 2, "nnn": 4}
    a1, a2, icl = zip(*Counter(counts).elements(), strict=True)
    report = agreement_json(ratings_from(A1=a1, A2=a2, ICL=icl, judge="ICL"))
    found = [
        (*pair["raters"], pair["n"], pair["agreement"], pair["kappa"], pair["success_rate"])
        for pair in report["pairs"]
    ]
    assert found == [
        pytest.approx(("A1", "A2", 61, 0.8525, 0.3852, None), abs=5e-5),
        pytest.approx(("A1", "ICL", 61, 0.8525, 0.4884, 0.9583), abs=5e-5),
        pytest.approx(("A2", "ICL", 61, 0.8361, 0.4495, 0.9375), abs=5e-5),
    ]


@settings(max_examples=60)
@given(st.integers(1, 60), st.integers(0, 30), st.integers(0, 30), st.integers(1, 200))
def test_two_raters_against_statsmodels_and_pycm(no_no, no_yes, yes_no, yes_yes):
    pair = pair_from(no_no, no_yes, yes_no, yes_yes)
    with warnings.catch_warnings(action="ignore"):
        kappa = cohens_kappa([[no_no, no_yes], [yes_no, yes_yes]]).kappa
    matrix = ConfusionMatrix(matrix={0: {0: no_no, 1: no_yes}, 1: {0: yes_no, 1: yes_yes}})
    assert pair.kappa.value == pytest.approx(kappa, abs=1e-12)
    assert pair.ac1.value == pytest.approx(matrix.AC1, abs=1e-12)
    assert list(pair.confusion.values()) == [no_no, no_yes, yes_no, yes_yes]
    wilson = proportion_confint(no_no + yes_yes, pair.n, method="wilson")
    assert pair.agreement.interval == pytest.approx(wilson)
    for figure in (pair.kappa, pair.ac1, pair.agreement, pair.prevalence):
        assert -1 <= figure.estimate.low <= figure.value <= figure.estimate.high <= 1
        assert figure.estimate.low < figure.estimate.high


def test_a_large_samples_kappa_interval_is_the_asymptotic_one():
    expected = cohens_kappa([[300, 120], [90, 1500]])
    interval = pair_from(300, 120, 90, 1500).kappa.interval
    assert interval == pytest.approx([expected.kappa_low, expected.kappa_upp], abs=0.004)


@settings(max_examples=60)
@given(st.lists(st.text("yyn.", min_size=12, max_size=12), min_size=2, max_size=6))
def test_alpha_with_missing_labels_against_the_krippendorff_package(rows):
    rows = [row + "yn" for row in rows]
    table = [[{"y": 1, "n": 0, ".": np.nan}[mark] for mark in row] for row in rows]
    found = alpha(ratings_from(**{f"r{number}": row for number, row in enumerate(rows)}))
    assert found.value == pytest.approx(krippendorff.alpha(table, level_of_measurement="nominal"))


def test_a_perfect_small_sample_keeps_a_width():
    ratings = ratings_from(a="yyyynn", b="yyyynn", j="yyyynn", judge="j")
    pair, quality = rater_pair(ratings, "j", "a"), judge_quality(ratings)
    figures = [pair.agreement, pair.kappa, pair.ac1, pair.success_rate, alpha(ratings)]
    for figure in [*figures, quality.success_rate, quality.recall]:
        assert figure.value == figure.estimate.high == 1
        assert figure.estimate.low < 0.7


def test_copies_of_an_item_in_one_discourse_add_no_certainty():
    alone = pair_from(6, 3, 3, 28)
    copied = pair_from(30, 15, 15, 140, discourses={item: item // 5 for item in range(200)})
    for name in ("agreement", "kappa", "ac1"):
        assert getattr(copied, name).interval == pytest.approx(getattr(alone, name).interval)


def test_undefined_figures_say_why():
    ratings = ratings_from(a="yy..", b="yy..", c="..yn", j="yyyy", judge="j")
    assert rater_pairs(ratings) == [("a", "b"), ("a", "j"), ("b", "j"), ("c", "j")]
    assert "Every label is the same" in rater_pair(ratings, "a", "b").kappa.why_not
    assert "in common" in rater_pair(ratings, "a", "c").agreement.why_not
    assert "all Yes" in rater_pair(ratings, "c", "j").kappa.why_not
    assert "all Yes" in judge_quality(ratings).recall.why_not
    assert "all Yes" in table3_exhibit([rater_pair(ratings, "c", "j")]).note
    assert rater_pair(ratings, "c", "j").success_rate.value == 0.5
    assert "two labels" in alpha(ratings_from(a="y.", b=".n")).why_not


@settings(max_examples=40)
@given(st.lists(st.text("yn.", min_size=3, max_size=3), min_size=3, max_size=3))
def test_any_tiny_study_gives_strict_json(rows):
    report = agreement_json(ratings_from(a=rows[0], b=rows[1], j=rows[2], judge="j"))
    json.dumps(report, allow_nan=False)
    for part in (report, *report["pairs"]):
        missing = {key for key in part if f"{key}_ci" in part and part[key] is None}
        assert missing == set(part["undefined"])


def test_the_judge_is_measured_by_item_and_by_weight():
    ratings = ratings_from(a="yynyn", b="yn.y.", j="yyynn", judge="j")
    raw = judge_quality(ratings)
    assert (raw.items, raw.success_rate.value, raw.recall.value) == (5, 1.5 / 3, 1.5 / 2.5)
    weighted = judge_quality(ratings, {0: 1, 1: 1, 2: 2, 3: 10, 4: 10})
    assert weighted.success_rate.value == pytest.approx(1.5 / 4)
    assert weighted.recall.value == pytest.approx(1.5 / 11.5)


def test_labelled_items_stand_in_for_the_rest_of_their_stratum():
    sample = [Drawn(0, "a", 0.1), Drawn(1, "a", 0.1), Drawn(2, "b", 0.5), Drawn(3, "c", 1)]
    assert corpus_weights(sample, {0, 2}) == ({0: 20, 2: 2}, {"c"})


def test_a_file_as_people_save_it(tmp_path):
    path = tmp_path / "labels.csv"
    rows = ["Item;Rater;Label;Relation", "1;a;Yes;R", "1;b;TRUE;R", "1;b;1;R", "2;a;no;S"]
    path.write_text("\r\n".join([*rows, "2;b;y;S", "3;a;skip;S", "3;b;;S"]), encoding="utf-16")
    report = agreement_json(read_ratings(path))
    assert (report["pairs"][0]["n"], report["pairs"][0]["agreement"]) == (2, 0.5)
    by_relation = {
        name: part["pairs"][0]["agreement"] for name, part in report["relations"].items()
    }
    assert by_relation == {"R": 1, "S": 0}


@pytest.mark.parametrize(
    ("rows", "judge", "message"),
    [
        ("1,a,yes,\n1,b,maybe,", None, "line 3: 'maybe' is neither"),
        ("1,a,yes,\n1,a,no,", None, "line 3: a gave item 1 the opposite label at line 2"),
        ("1,a,yes,\n,b,no,", None, "line 3: the item is empty"),
        ("1,a,yes,d1\n1,b,no,d2", None, "line 3: item 1 has the discourse d2"),
        ("1,a,yes,\n1,b,no,", "c", "no rater 'c'.*a, b"),
        ("1,a,yes,", None, "this file has 1"),
        ("1,a,,", None, "no Yes or No label"),
    ],
)
def test_a_bad_file_is_refused_with_its_place(tmp_path, rows, judge, message):
    path = tmp_path / "labels.csv"
    path.write_text(f"item,rater,label,discourse\n{rows}\n")
    with pytest.raises(DisqError, match=message):
        read_ratings(path, judge)


def test_two_labels_from_one_rater_are_refused():
    with pytest.raises(DisqError, match="a has two labels for item 1"):
        make_ratings([(1, "a", True), (2, "a", True), (1, "a", False)])


def crowd(seed, people=12, items=150):
    """Labels by 1 to 4 people an item, and verdicts on most items, in clusters of up to three."""
    chance = random.Random(seed)
    labels = [
        (item, rater, chance.random() < (0.8 if item % 3 else 0.3))
        for item in range(items)
        for rater in [f"A{n}" for n in chance.sample(range(people), chance.randint(1, 4))]
        + ["judge"] * (item % 10 > 0)
    ]
    options = {
        "discourses": {item: item // chance.randint(1, 3) for item in range(items)},
        "relations": {item: chance.choice("xy") for item in range(items)},
    }
    return labels, make_ratings(labels, judge="judge", **options)


@pytest.mark.parametrize("seed", range(2))
def test_each_pair_of_a_crowd_has_the_statistics_of_its_own_labels(seed):
    labels, ratings = crowd(seed)
    report = agreement_json(ratings)
    for part, summary in [(ratings, report), (ratings.by_relation["x"], report["relations"]["x"])]:
        for found in summary["pairs"]:
            alone = rater_pair(part, *found["raters"])
            for name in ("agreement", "kappa", "ac1", "prevalence", "success_rate"):
                assert found[f"{name}_ci"] == pytest.approx(getattr(alone, name).interval)
    for found in report["pairs"]:
        one, other = ({i: yes for i, by, yes in labels if by == name} for name in found["raters"])
        both = [(one[item], other[item]) for item in one if item in other]
        assert found["n"] == len(both)
        if found["kappa"] is not None:
            assert found["kappa"] == pytest.approx(cohen_kappa_score(*zip(*both, strict=True)))


def test_the_table_of_a_crowd_pools_the_people():
    labels, ratings = crowd(0)
    verdicts = {item: yes for item, rater, yes in labels if rater == "judge"}
    said = [[yes for i, by, yes in labels if i == item and by != "judge"] for item in range(150)]
    agreeing = [np.mean([a == b for a, b in combinations(own, 2)]) for own in said if own[1:]]
    beside = [(yes, verdict) for item, verdict in verdicts.items() for yes in said[item]]
    counts = np.array([[own.count(False), own.count(True)] for own in said])

    exhibit = paper_exhibit(ratings)

    people, judged = exhibit.rows
    assert people[:2] == ["12 people", len(agreeing)]
    assert people[2].value == pytest.approx(np.mean(agreeing))
    assert people[3].value == pytest.approx(krippendorff.alpha(value_counts=counts))
    assert judged[:2] == ["12 people & judge", len(verdicts)]
    assert judged[2].value == pytest.approx(np.mean([a == b for a, b in beside]))
    assert judged[4].value == pytest.approx(cohen_kappa_score(*zip(*beside, strict=True)))
    successes = [np.mean(said[item]) for item, yes in verdicts.items() if yes]
    assert judged[5].value == pytest.approx(np.mean(successes))
    assert to_latex(exhibit).count("\\\\\n") == 3


def test_the_table_of_six_people_and_a_judge_has_every_pair():
    assert len(paper_exhibit(crowd(0, people=6)[1]).rows) == 21
