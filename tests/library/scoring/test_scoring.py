import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from disq.backends import Answer
from disq.banks.files import read_bank
from disq.errors import DisqError
from disq.questioning.generator import Variant
from disq.questioning.protocol import load_protocol
from disq.scoring.answer_files import read_answers
from disq.scoring.couples import couples_of
from disq.scoring.disq_formula import PARTS, weighted
from disq.scoring.ranking import Result, rank_correlation, scores_on_both_sides, standings
from disq.scoring.report import make_report
from disq.scoring.scores import blind_answers, pooled_scores, weighted_scores
from disq.stats import bootstrap
from disq.stats.bootstrap import estimate
from disq.stats.roc import auc_within_forms
from tests.support.banks import CONTRAST, DEMO, LISTED, REASON, RESULT, bank_of, questions

STANDARD, PAPER = load_protocol(), load_protocol("paper")
some_senses = st.lists(st.sampled_from(STANDARD.senses), min_size=1, max_size=9)


def answered(bank, rule, protocol=LISTED):
    def answer(question):
        given = rule(question)
        return given if isinstance(given, Answer) else Answer(given)

    return couples_of((q, answer(q)) for q in questions(bank.discourses, protocol, Variant()))


def report_of(bank, rule, protocol=LISTED):
    return make_report(answered(bank, rule, protocol), protocol, [])


def test_scores_equal_those_of_the_authors_scorer(data_dir):
    official = data_dir / "official"
    asked = questions(read_bank(official / "dataset_TED.json").discourses, PAPER, Variant())
    report = make_report(
        couples_of(
            read_answers(official / "synthetic_answers.csv", asked, PAPER.reading()).answered
        ),
        PAPER,
        [],
    )
    ours = {name: entry["disq"] for name, entry in report["relations"].items()}
    ours |= {
        part.title(): report["overall"][part]
        for part in ("targeted", "counterfactual", "consistency")
    }
    ours["Overall"] = report["overall"]["disq"]
    expected = json.loads((official / "synthetic_scores.json").read_text())
    assert {name: round(value, 3) for name, value in ours.items()} == expected
    assert round(report["text_blind"], 3) == 0.586


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (lambda q: q.targeted, [1, 1, 1, 1]),
        (lambda q: True, [0, 1, 0, 1]),
        (lambda q: False, [0, 0, 1, 1]),
        (lambda q: None, [0, 0, 1, 0]),
        (lambda q: q.converse, [0, 0.5, 0.5, 0]),
        (lambda q: True if q.targeted else None, [1 / 6, 1, 1, 1 / 6]),
    ],
)
def test_scores_of_simple_rules(rule, expected):
    assert pooled_scores(answered(bank_of(REASON, CONTRAST), rule))[0] == pytest.approx(expected)


def test_a_drawn_counterfactual_earns_nothing_unless_it_gets_false():
    report = report_of(bank_of(REASON, CONTRAST), lambda q: q.targeted or None, STANDARD)
    assert [report["overall"][part] for part in PARTS] == [0, 1, 0, 0.5]
    assert report["if_answered"] == [0, 1]
    assert "Each counts as wrong" in report["warnings"][0]


def test_shares_are_pooled_and_not_averaged_over_relations():
    report = report_of(
        bank_of(REASON, REASON, REASON, CONTRAST), lambda q: q.targeted and q.sense == REASON
    )
    assert report["overall"]["targeted"] == 0.75
    assert {name: e["disq"] for name, e in report["classes"].items()} == {
        "Comparison": 0,
        "Contingency": 1,
    }
    assert report["relations"]["Comparison.Contrast"]["ci"] is None
    assert report["relations"]["Contingency.Reason"]["few_discourses"]
    assert report["said_true"]["Contingency.Reason"]["targeted"] == {"reason": 1}
    json.dumps(report, allow_nan=False)


def test_cause_with_belief_counts_in_a_relation_only_under_standard():
    bank = bank_of("Contingency.Cause+Belief.Reason+Belief", CONTRAST)
    paper, standard = (report_of(bank, lambda q: True, protocol) for protocol in (PAPER, STANDARD))
    assert (paper["questions"], list(paper["relations"])) == (24, ["Comparison.Contrast"])
    assert list(standard["senses"]) == [CONTRAST, REASON]


def test_undefined_figures_are_null():
    report = report_of(bank_of(REASON), lambda q: True)
    assert (report["balanced"]["disq"], report["balanced"]["forms"], report["auc"]) == (
        None,
        [],
        None,
    )


@settings(max_examples=40)
@given(some_senses, st.sampled_from([STANDARD, LISTED]), st.randoms(use_true_random=False))
def test_no_rule_on_the_wording_passes_the_line(senses, protocol, random):
    bank, says = bank_of(REASON, RESULT, *senses), {}

    def rule(question):
        claim = question.form, protocol.draws and question.text
        return says.setdefault(claim, random.choice([True, False, None]))

    report = report_of(bank, rule, protocol)
    assert report["balanced"]["disq"] <= 0.25 + 1e-12
    groups = [*report["relations"].values(), *report["classes"].values()] if protocol.draws else []
    for entry in (report["overall"], *groups):
        assert (entry["disq"] or 0) <= entry["text_blind"] + 1e-12


def test_a_forms_false_questions_weigh_as_much_as_its_true_ones():
    """Reason is the target of three pairs in four, and is wrongly affirmed of the fourth."""
    bank = bank_of(REASON, REASON, REASON, RESULT)
    report = report_of(bank, lambda q: q.targeted or q.sense == RESULT, STANDARD)
    assert [report["overall"][part] for part in PARTS] == [0.25, 1, 0.25, 1]
    assert report["balanced"]["ci"] == report["overall"]["ci"]
    by_relation = {n: (e["disq"], e["discourses"]) for n, e in report["relations"].items()}
    assert by_relation == {"Contingency.Reason": (0, 3), "Contingency.Result": (1, 1)}


@pytest.mark.parametrize(("discourses", "runs"), [(30, 1200), (100, 800), (500, 500)])
def test_weighted_intervals_cover_the_truth(data_dir, discourses, runs, monkeypatch):
    """TED's discourses are drawn again and again. Each has its own difficulty, the model leans
    on each form, and a converse mostly gets its question's answer."""
    monkeypatch.setattr(bootstrap, "RESAMPLES", 1000)
    ted = answered(read_bank(data_dir / "official/dataset_TED.json"), bool, STANDARD)
    texts = [np.flatnonzero(ted.rows["arguments"] == n) for n in np.unique(ted.rows["arguments"])]
    random = np.random.default_rng(1)
    leaning = random.uniform(-2, 2, len(ted.forms))

    def simulated(size):
        drawn = [texts[n] for n in random.integers(len(texts), size=size)]
        rows = ted.rows[np.concatenate(drawn)]
        rows["arguments"] = np.repeat(np.arange(size), list(map(len, drawn)))
        skill = random.normal(1.5, 1.2, size)[rows["arguments"]]
        odds = leaning[rows["form"]] + np.where(rows["targeted"], skill, -skill)
        first, second = random.logistic(size=(2, len(rows))) < odds
        rows["true"] = np.column_stack(
            [first, np.where(random.random(len(rows)) < 0.7, first, second)]
        )
        return replace(ted, rows=rows)

    truth = weighted(simulated(100_000).totals())[0]
    value, low, high = np.transpose(
        [estimate(weighted_scores(simulated(discourses))[:, 0]) for _ in range(runs)]
    )
    covered = np.mean((low <= truth) & (truth <= high))
    print(f"{discourses} discourses: coverage {covered:.3f}")
    assert 0.93 <= covered <= 0.97
    assert ((low < value) & (value < high)).all()


def test_a_score_that_hangs_on_one_discourse_has_a_wide_interval():
    """Only the last discourse is asked the others' relation as false."""
    bank = bank_of(*[REASON] * 60, RESULT)
    right = report_of(bank, lambda q: q.targeted, STANDARD)["overall"]
    wrong = report_of(bank, lambda q: q.targeted or q.discourse == 60, STANDARD)["overall"]
    assert right["disq"] == 1 and right["ci"][0] < 0.25
    assert wrong["disq"] < 0.02 and wrong["ci"][1] > 0.75


def test_the_blind_rule_is_one_rule_in_every_relation(data_dir):
    bank = read_bank(data_dir / "official/dataset_TED.json")
    report = report_of(bank, bool, PAPER)
    asked = list(questions(bank.discourses, PAPER))
    said = blind_answers(answered(bank, bool, PAPER))
    affirmed = {said.forms[form] for form in said.rows["form"][said.rows["true"][:, 0]]}
    assert 0 < len(affirmed) < len({q.form for q in asked})
    theirs = report_of(bank, lambda q: q.form in affirmed, PAPER)["relations"]
    assert {n: e["text_blind"] for n, e in report["relations"].items()} == pytest.approx(
        {n: e["disq"] for n, e in theirs.items()}
    )


def test_a_few_right_answers_prove_no_certainty():
    few = report_of(bank_of(REASON, RESULT), lambda q: q.targeted, STANDARD)["overall"]
    many = report_of(read_bank(DEMO), lambda q: q.targeted, STANDARD)["overall"]
    assert few["ci"][0] < 0.4 and 0.8 < many["ci"][0] < many["disq"] == many["ci"][1] == 1


def test_pooled_intervals_cover_the_truth_when_answers_are_correlated_within_a_discourse():
    # A discourse's skill is Beta(3, 2), and each of its answers is right with that probability.
    truth = 0.6 * 0.6 * (1 - 2 * (0.6 - 0.4))  # the first two moments are 0.6 and 0.4
    random, covered = np.random.default_rng(1), []
    couples = answered(bank_of(*[REASON] * 150), lambda q: True)
    rows = couples.rows
    rows["arguments"] = rows["arguments"] * 2 // 3  # half of them have two pairs
    for _ in range(2000):
        right = random.random((len(rows), 2)) < random.beta(3, 2, 100)[rows["arguments"], None]
        rows["true"] = right == rows["targeted"][:, None]
        _, low, high = estimate(pooled_scores(couples)[:, 0])
        covered.append(low <= truth <= high)
    print(f"coverage {np.mean(covered):.3f}")
    assert 0.93 <= np.mean(covered) <= 0.97


def test_two_senses_of_the_same_arguments_are_resampled_together():
    first, second = bank_of(REASON, CONTRAST).discourses
    both = [first, replace(second, arg1=first.arg1, arg2=first.arg2)]
    couples = couples_of((q, Answer(True)) for q in questions(both, STANDARD, Variant()))
    assert estimate(weighted_scores(couples)[:, 0]).low is None


def test_resamples_do_not_depend_on_how_many_are_drawn_at_once(monkeypatch):
    couples = answered(bank_of(*[REASON] * 7), lambda q: q.targeted and q.discourse % 2 == 0)
    expected = pooled_scores(couples)
    monkeypatch.setattr(bootstrap, "_WEIGHTS_AT_ONCE", 25)
    assert np.array_equal(pooled_scores(couples), expected)
    assert len(expected) == 1 + bootstrap.RESAMPLES


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(st.integers(0, 4), st.booleans(), st.sampled_from("ab")), min_size=1, max_size=30
    )
)
def test_the_area_is_the_mean_of_each_forms_area(rows):
    by_form = [[row for row in rows if row[2] == form] for form in "ab"]
    areas = [
        roc_auc_score([r[1] for r in own], [r[0] for r in own])
        for own in by_form
        if len({r[1] for r in own}) == 2
    ]
    area = auc_within_forms(*zip(*rows, strict=True), range(len(rows)))
    assert area.value == pytest.approx(np.mean(areas)) if areas else area is None


def test_a_model_that_only_leans_has_no_disq_and_a_perfect_area():
    report = report_of(
        bank_of(REASON, RESULT), lambda q: Answer(True, 0.9 if q.targeted else 0.6, 0.1)
    )
    assert (report["overall"]["disq"], report["auc"]) == (0, 1)


@pytest.mark.parametrize(
    ("rule", "warnings"),
    [
        (lambda q: Answer(q.targeted, 0.4, 0.4), []),
        (lambda q: Answer(q.targeted, 0.01, 0.01), ["Little probability"]),
        (lambda q: Answer(False, 0, 0), ["Little probability", "No answer word", "Nearly every"]),
        (lambda q: Answer(q.targeted or None), ["10 of 12 answers are neither"]),
    ],
)
def test_warnings(rule, warnings):
    found = report_of(bank_of(REASON), rule, PAPER)["warnings"]
    assert all(text.startswith(start) for text, start in zip(found, warnings, strict=True))


def test_the_best_layout_is_chosen_anew_in_each_resample():
    v1, v2 = (
        np.tile(np.array(column)[:, None], 7) for column in ([0.5, 0.9, 0.1], [0.3, 0.1, 0.9])
    )
    (standing,) = standings(
        [Result("m", Variant("v2"), {}, v2), Result("m", Variant("v1"), {}, v1)]
    )
    assert standing.best.variant.layout == "v1"
    assert standing.disq == standing.balanced == standing.calibrated == (0.5, 0.5, 0.9)
    elsewhere = standings([Result("m", Variant("v2"), {}, v1)])
    assert scores_on_both_sides([standing], elsewhere) == [(0.3, 0.5)]


@pytest.mark.parametrize(
    ("asked", "ranked"),
    [
        ({"a": {1: 0.6}, "b": {1: 0.5, 2: 0.9, 3: 0.8}}, [("a", "v1"), ("b", "v1")]),
        ({"a": {1: 0.6, 2: 0.7}, "b": {1: 0.8, 2: 0.1, 3: 0.9}}, [("b", "v1"), ("a", "v2")]),
        ({"a": {1: 0.6}, "b": {2: 0.5, 3: 0.9, 4: 0.9}}, [("a", "v1"), ("b", "v2")]),
        (
            {"a": {3: 0.6}, "b": {2: 0.9, 3: 0.5}, "c": {1: 0.1}},
            [("a", "v3"), ("b", "v3"), ("c", "v1")],
        ),
    ],
)
def test_more_layouts_gain_no_rank(asked, ranked):
    found = standings(
        Result(model, Variant(f"v{layout}"), {}, np.full((2, 7), value))
        for model, own in asked.items()
        for layout, value in own.items()
    )
    assert [(one.model, one.best.variant.layout) for one in found] == ranked


def test_rank_correlations():
    assert rank_correlation([1, 2, 3], [1, 3, 2], "kendall") == pytest.approx(1 / 3)
    assert rank_correlation([1, 2, 3], [1, 3, 2], "spearman") == pytest.approx(0.5)
    assert rank_correlation([1, 2], [1, 2], "kendall") is None
    assert rank_correlation([1, 2, 3], [0, 0, 0], "spearman") is None


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: rows[:-1], "1 of 12 questions are missing, first D-0-e-0-CCQ-4"),
        (lambda rows: [*rows, rows[0]], "line 14: the id D-0-e-0-TQ-0 is repeated"),
        (lambda rows: [*rows, "D-9-e-0-TQ-0,True,"], "line 14: the id 'D-9-e-0-TQ-0' is unknown"),
        (lambda rows: ["D-0-e-0-TQ-0,True,abc", *rows[1:]], "line 2: the prompt_hash"),
        (lambda rows: ["D-0-e-0-TQ-0,maybe,", *rows[1:]], "line 2: .*maybe"),
    ],
)
def test_a_bad_answer_file_is_refused(tmp_path, change, cause):
    asked = list(questions(bank_of(REASON).discourses, LISTED))
    rows = change([f"{q.id},True,{q.prompt_hash}" for q in asked])
    (tmp_path / "a.csv").write_text("\n".join(["id,answer,prompt_hash", *rows]))
    with pytest.raises(DisqError, match=cause):
        read_answers(tmp_path / "a.csv", asked, STANDARD.reading())
