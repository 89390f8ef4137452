"""Drawn counterfactuals, and what a rule that never reads can get from them."""

import json
import random
import re
from collections import Counter
from dataclasses import replace
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import disq
from disq.banks.bank import make_bank
from disq.banks.files import read_bank
from disq.questioning.claims import Claims
from disq.questioning.generator import FEATURES, LAYOUTS, Variant
from disq.questioning.protocol import Form, load_protocol
from disq.readers import ReadOptions, read_corpus
from disq.records import Event, Pair
from disq.senses import SENSES, relation_of
from disq.support.hashing import data_hash
from tests.support import from_text
from tests.support.banks import (
    CONTRAST,
    DEMO,
    REASON,
    RESULT,
    bank_of,
    discourse,
    questions,
    warnings_of,
    write_dataset,
)

STANDARD = load_protocol()
some_senses = st.lists(st.sampled_from(STANDARD.senses), min_size=1, max_size=20)


def prompts(discourses, protocol=STANDARD):
    return {question.id: question.prompt for question in questions(discourses, protocol)}


def false_forms(discourses, number=0):
    asked = questions(discourses, STANDARD)
    return {q.form.key for q in asked if q.discourse == number and not q.targeted}


def whole_arguments(content):
    """A bank whose events are the arguments themselves."""
    paired = [
        replace(d, pairs=(Pair(0, Event(d.arg1), Event(d.arg2)),)) for d in content.discourses
    ]
    return make_bank("bank", paired)


@pytest.fixture(params=["TED", "GUM's links", "GDTB", "mined", "demo"])
def real_bank(request, data_dir):
    corpora = data_dir / "corpora"
    if request.param == "GDTB":
        implicit = ReadOptions(relation_types=["implicit"])
        return whole_arguments(read_corpus([corpora / "gdtb"], implicit))
    if request.param == "mined":
        return whole_arguments(read_corpus([corpora / "gdtb/raw"], ReadOptions(format="text")))
    if request.param == "GUM's links":
        gum = read_corpus([corpora / "disrpt/2025/eng.erst.gum_dev.rels"], ReadOptions())
        return make_bank("bank", gum.discourses)
    return read_bank(DEMO if request.param == "demo" else data_dir / "official/dataset_TED.json")


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_no_rule_on_the_wording_passes_a_quarter_on_a_real_bank(real_bank):
    rows = disq.questions(real_bank)
    claims = from_text.couples_by_claim(rows)
    sizes = [sum(q["expected"] for q, _ in own) for own in claims]
    covered = [size for size, own in zip(sizes, claims, strict=True) if size < len(own)]
    assert sum(covered) >= 0.97 * sum(sizes)

    def affirming(chosen):
        said = {q["id"] for n in chosen for both in claims[n] for q in both}
        return disq.score({row["id"]: row["id"] in said for row in rows}, real_bank).report

    # Of all sets of claims, the best has the weight that is nearest to a half.
    reached = {0: ()}
    for number, size in enumerate(sizes):
        reached |= {total + size: (*chosen, number) for total, chosen in reached.items()}
    best = affirming(reached[min(reached, key=lambda total: abs(2 * total - sum(covered)))])
    assert 0.24 < best["overall"]["disq"] <= 0.25 + 1e-12
    assert best["coverage"] == pytest.approx(sum(covered) / sum(sizes))
    some = affirming(random.Random(0).sample(range(len(claims)), len(claims) // 2))
    for report, level in product((best, some), ("classes", "relations", "senses")):
        assert all((entry["disq"] or 0) <= 0.25 + 1e-12 for entry in report[level].values())


def test_missing_any_group_of_teds_pairs_costs_its_share(data_dir):
    bank = read_bank(data_dir / "official/dataset_TED.json")
    rows = disq.questions(bank)
    pairs = Counter(relation_of(d.sense) for d in bank.discourses for _ in d.pairs)
    for missed in (["Expansion.Conjunction"], ["Expansion.Equivalence", "Contingency.Reason"]):
        answers = [row["expected"] and relation_of(row["sense"]) not in missed for row in rows]
        share = sum(pairs[name] for name in missed) / pairs.total()
        assert disq.score(answers, bank).report["overall"]["disq"] == pytest.approx(1 - share)


@settings(max_examples=40)
@given(some_senses)
def test_a_false_question_is_some_pairs_true_one_and_cannot_hold_of_its_own(senses):
    asked = list(questions(bank_of(*senses).discourses, STANDARD))
    true = {(q.text, q.converse) for q in asked if q.targeted}
    false = [q for q in asked if not q.targeted]
    assert {(q.text, q.converse) for q in false} <= true
    assert not any(
        STANDARD.may_hold_together(q.form, STANDARD.targeted_form(q.sense)) for q in false
    )
    assert max(Counter(q.discourse for q in asked).values()) <= 12
    assert len({q.prompt for q in asked}) == len({q.id for q in asked}) == len(asked)


@settings(max_examples=25)
@given(some_senses, st.randoms(use_true_random=False))
def test_removing_or_renumbering_other_pairs_changes_no_question(senses, chance):
    whole = bank_of(*senses, *senses).discourses
    kept = [chance.choice(twins) for twins in zip(whole, whole[len(senses) :], strict=False)]
    chance.shuffle(kept)
    numbers = tuple(f"D-{each.number}-" for each in kept)
    assert prompts(kept) == {k: v for k, v in prompts(whole).items() if k.startswith(numbers)}
    moved = [replace(each, number=each.number + 100) for each in whole]
    assert list(prompts(moved).values()) == list(prompts(whole).values())


def test_an_id_keeps_its_question_when_a_sense_leaves():
    whole = bank_of(*STANDARD.senses).discourses
    before, after = prompts(whole), prompts(whole[::2])
    assert after.keys() - before.keys()
    assert all(before[key] == after[key] for key in before.keys() & after.keys())


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_sample_is_asked_its_banks_questions():
    bank = read_bank(DEMO)
    whole = disq.questions(bank)
    for part in (disq.questions(bank, limit=1), disq.questions(bank, sample=4, seed=3)):
        numbers = {row["id"].split("-")[1] for row in part}
        assert part == [row for row in whole if row["id"].split("-")[1] in numbers]


@pytest.mark.parametrize(
    ("first", "second", "together"),
    [
        ("reason:1", "reason:2", False),
        ("before:1", "before:2", False),
        ("against:1", "against:2", True),
        ("reason:1", "before:1", True),
        ("before:2", "reason:1", False),
        ("summary:1", "detail:2", True),
        ("summary:2", "detail:2", False),
        ("reason:1", "same situation", True),
        ("same situation", "reason:2", False),
    ],
)
def test_the_marks_of_the_table(first, second, together):
    assert STANDARD.may_hold_together(Form.from_key(first), Form.from_key(second)) is together


def test_common_forms_are_drawn_more_often():
    bank = bank_of(*STANDARD.senses, *["Expansion.Disjunction"] * 400)
    drawn = Counter(q.form.key for q in questions(bank.discourses[-500:], STANDARD))
    assert drawn["reason:2"] > 2.5 * drawn["condition:2"] > 0


def test_what_may_hold_beside_another_sense_is_not_asked():
    others = bank_of(REASON, RESULT, CONTRAST, "Comparison.Similarity").discourses
    assert false_forms(others) == {"reason:1", "contrast", "similar"}
    assert false_forms([replace(others[0], other_senses=(CONTRAST,)), *others[1:]]) == {"reason:1"}


def test_a_users_new_phrase_is_no_counterfactual_until_the_table_knows_it(tmp_path):
    mine = 'extends = "standard"\nsenses."Comparison.Contrast".targeted = "unlike"\n'
    mine += 'phrases.unlike.plain = "Is {a} unlike {b}?"\n'

    def false_of(text):
        (tmp_path / "mine.toml").write_text(text)
        bank = bank_of(CONTRAST, REASON, "Temporal.Synchronous")
        asked = questions(bank.discourses, load_protocol(tmp_path / "mine.toml"))
        return {(q.discourse, q.form.key) for q in asked if not q.targeted}

    assert false_of(mine) == set()
    assert false_of(mine + 'together.unlike = ["same time"]') == {(0, "reason:2"), (1, "unlike")}


def test_a_released_bank_says_what_its_score_leaves_out(tmp_path):
    write_dataset(bank_of(REASON, RESULT, "Expansion.Equivalence"), tmp_path)
    assert re.search("1 of 3 pairs .* false: equivalent", (tmp_path / "README.md").read_text())


def test_a_form_that_people_found_true_leaves_a_gap():
    first, *others = bank_of(*STANDARD.senses).discourses
    found, *rest = sorted(false_forms([first, *others]))
    labelled = replace(first, pairs=(replace(first.pairs[0], true_forms=(found,)),))
    assert false_forms([labelled, *others]) == set(rest) and len(rest) == 4


@pytest.mark.parametrize("protocol", [STANDARD, load_protocol("paper")], ids=lambda one: one.name)
@given(some_senses, st.randoms(use_true_random=False))
def test_what_is_counted_and_warned_of_without_drawing_is_what_is_asked(protocol, senses, chance):
    forms = [STANDARD.targeted_form(sense).key for sense in senses]
    discourses = [
        discourse(
            sense,
            f"A{number} ran",
            number=number,
            other_senses=tuple(chance.sample(senses, chance.randint(0, 1))),
            true_forms=tuple(chance.sample(forms, chance.randint(0, 1))),
        )
        for number, sense in enumerate(senses)
    ]
    asked, claims = list(questions(discourses, protocol)), Claims(protocol, senses)
    sizes = Counter(question.discourse for question in asked)
    assert all(2 * claims.count(one, *one.pairs) == sizes[one.number] for one in discourses)
    if protocol.draws:
        false = {question.form for question in asked if not question.targeted}
        unscored = {q.discourse for q in asked if q.targeted and q.form not in false}
        warned = re.findall(r"(\d+) of \d+ pairs", str(warnings_of(discourses, protocol)))
        assert sum(map(int, warned)) == len(unscored)


def test_the_draw_and_its_ids_never_change():
    """Stored runs keep only their ids, and rebuild their questions from those."""
    senses = {s: rule | {"weight": 1 + len(s) % 4} for s, rule in STANDARD["senses"].items()}
    apart = {phrase: [] for phrase in STANDARD["phrases"]}
    protocol = replace(STANDARD, data=STANDARD.data | {"senses": senses, "together": apart})
    asked = questions(bank_of(*SENSES[:47]).discourses, protocol)
    assert data_hash([[q.id, q.form.key] for q in asked])[:16] == "ea3a159428c33495"


@pytest.mark.parametrize("name", ["standard", "standard-de", "standard-es", "standard-zh"])
def test_a_prompt_names_each_event_once_and_doubles_no_punctuation(name):
    pair = Pair(0, Event("EVENT-A."), Event("“EVENT-B?”"))
    row = discourse(REASON, "It fell.", "Why?", connective="so,", context="All of it!")
    bank = [replace(row, pairs=(pair,)), discourse(RESULT, number=1)]
    for layout, feature in product(LAYOUTS, FEATURES):
        asked = questions(bank, load_protocol(name), Variant(layout, feature=feature))
        for prompt in (q.prompt for q in asked if q.discourse == 0):
            assert prompt.count("EVENT-A") == prompt.count("EVENT-B") == 1
            assert not re.search(r"[.,?!。，？][\"”»“]? ?[.,?!。，？]", prompt)


def test_a_bank_that_cannot_be_scored_says_so_before_it_is_asked():
    with pytest.warns(UserWarning, match="3 of 3 pairs .* There is no score"):
        disq.questions(bank_of(REASON, REASON, "Expansion.Equivalence"))
    with pytest.warns(UserWarning, match="1 of 3 pairs .* The score leaves them out"):
        disq.questions(bank := bank_of(REASON, RESULT, "Expansion.Equivalence"))
    report = disq.score([True, True, *[False] * 8], bank).report
    assert (report["coverage"], report["relations"]["Expansion.Equivalence"]["disq"]) == (
        pytest.approx(2 / 3),
        None,
    )
    json.dumps(report, allow_nan=False)


@pytest.mark.parametrize(
    ("language", "word"), [("de-AT", "Frage"), ("zh", "问题"), ("fr", "Question")]
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_bank_is_asked_in_its_own_language(language, word):
    bank = replace(bank_of(REASON, RESULT), language=language)
    rows = disq.questions(bank)
    assert all(f"\n{word}" in row["prompt"] for row in rows)
    answers = [row | {"answer": row["expected"]} for row in rows]  # with their prompts' hashes
    assert disq.score(answers, bank).report["overall"]["disq"] == 1
