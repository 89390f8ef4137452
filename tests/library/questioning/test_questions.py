import hashlib
import json
from collections import defaultdict
from dataclasses import replace

import pytest

from disq.banks.bank import make_bank
from disq.banks.files import read_bank
from disq.errors import DisqError
from disq.questioning.generator import PARAPHRASES, Variant
from disq.questioning.protocol import Protocol, load_protocol, statement
from disq.senses import SENSES
from tests.support.banks import (
    CONTRAST,
    LISTED,
    REASON,
    RESULT,
    discourse,
    questions,
    rows_of,
    warnings_of,
)

STANDARD, PAPER = load_protocol(), load_protocol("paper")


def ask(discourses, protocol=STANDARD, **variant):
    return list(questions(discourses, protocol, Variant(**variant)))


def released(data_dir, bank, name):
    layout, _, extra = name.partition("_")
    options = {"paraphrase" if extra in PARAPHRASES else "feature": extra} if extra else {}
    protocol = load_protocol("paper", data_dir / "official/wording.toml")
    assert not protocol.reworded
    return ask(bank.discourses, protocol, layout=layout, **options)


def test_paper_prompts_equal_the_release_in_all_sixteen_variants(data_dir):
    bank = read_bank(data_dir / "official/dataset_TED.json")
    digests = json.loads((data_dir / "official/prompt_digests.json").read_text())
    assert len(digests) == 16
    for name, digest in digests.items():
        joined = "\0".join(question.prompt for question in released(data_dir, bank, name))
        assert hashlib.sha256(joined.encode()).hexdigest() == digest, name


def test_paper_prompts_equal_the_release_for_further_senses_and_context(data_dir):
    bank = read_bank(data_dir / "official/extra_bank.json")
    samples = rows_of((data_dir / "official/extra_prompts.jsonl").read_text())
    assert samples
    for sample in samples:
        prompts = {q.id: q.prompt for q in released(data_dir, bank, sample["variant"])}
        assert prompts[sample["id"]] == sample["prompt"]


@pytest.mark.parametrize(("protocol", "conflicts"), [(PAPER, 40), (STANDARD, 0)])
def test_prompts_of_ted_that_are_expected_both_true_and_false(data_dir, protocol, conflicts):
    expected = defaultdict(set)
    for question in ask(read_bank(data_dir / "official/dataset_TED.json").discourses, protocol):
        expected[question.prompt].add(question.targeted)
    assert sum(len(values) == 2 for values in expected.values()) == conflicts


# Sense, Arg1, Arg2, and the true claim. Read each as a sentence: it must be true of its arguments.
WHO_DOES_WHAT = """
Comparison.Concession.Arg1-as-denier | she won | she was ill | she won goes against what she was ill leads one to expect
Comparison.Concession.Arg2-as-denier | she was ill | she won | she won goes against what she was ill leads one to expect
Contingency.Cause.Reason | it is wet | it rained | it rained is the reason for it is wet
Contingency.Cause.Result | it rained | it is wet | it rained is the reason for it is wet
Contingency.Cause+Belief.Result+Belief | lights are on | he is in | lights are on is the reason for he is in
Contingency.Condition.Arg1-as-cond | you pay | you enter | you pay is a condition for you enter
Contingency.Condition.Arg2-as-cond | you enter | you pay | you pay is a condition for you enter
Contingency.Condition+SpeechAct | there is tea | you thirst | you thirst is a condition for there is tea
Contingency.Negative-condition.Arg1-as-negCond | you pay | we sue | you pay would prevent we sue
Contingency.Negative-condition.Arg2-as-negCond | we sue | you pay | you pay would prevent we sue
Contingency.Purpose.Arg1-as-goal | to pass | he studied | to pass is the purpose of he studied
Contingency.Purpose.Arg2-as-goal | he studied | to pass | to pass is the purpose of he studied
Expansion.Exception.Arg1-as-excpt | one stayed | all left | one stayed is an exception to all left
Expansion.Exception.Arg2-as-excpt | all left | one stayed | one stayed is an exception to all left
Expansion.Instantiation.Arg2-as-instance | birds sing | larks sing | larks sing is an example of birds sing
Expansion.Level-of-detail.Arg1-as-detail | it was 40C | it was hot | it was 40C provides more detail about it was hot
Expansion.Level-of-detail.Arg2-as-detail | it was hot | it was 40C | it was 40C provides more detail about it was hot
Expansion.Manner.Arg1-as-manner | he dug | he escaped | he dug is the way in which he escaped happens
Expansion.Manner.Arg2-as-manner | he escaped | by digging | by digging is the way in which he escaped happens
Expansion.Substitution.Arg1-as-subst | we walked | driving | we walked is an alternative that takes the place of driving
Expansion.Substitution.Arg2-as-subst | driving | we walked | we walked is an alternative that takes the place of driving
Contingency.Evidence.Arg1-as-evidence | there are tracks | a fox came | there are tracks is evidence for a fox came
Contingency.Evidence.Arg2-as-evidence | a fox came | there are tracks | there are tracks is evidence for a fox came
Contingency.Solution.Arg1-as-solution | we dug a drain | it floods | we dug a drain is a solution to it floods
Contingency.Solution.Arg2-as-solution | it floods | we dug a drain | we dug a drain is a solution to it floods
Expansion.Background.Arg1-as-background | they have no doctor | a clinic came | they have no doctor gives background for a clinic came
Expansion.Background.Arg2-as-background | a clinic came | they have no doctor | they have no doctor gives background for a clinic came
Expansion.Evaluation.Arg1-as-evaluation | it was rash | he quit | it was rash is an evaluation of he quit
Expansion.Evaluation.Arg2-as-evaluation | he quit | it was rash | it was rash is an evaluation of he quit
Expansion.Summary.Arg1-as-summary | all went wrong | we were late and wet | all went wrong is a summary of we were late and wet
Expansion.Summary.Arg2-as-summary | we were late and wet | all went wrong | all went wrong is a summary of we were late and wet
Temporal.Asynchronous.Precedence | he woke | he rose | he woke happens before he rose
Temporal.Asynchronous.Succession | he rose | he woke | he woke happens before he rose
"""  # noqa: E501


@pytest.mark.parametrize("line", WHO_DOES_WHAT.strip().splitlines())
def test_who_does_what_to_whom(line):
    sense, arg1, arg2, claim = line.split(" | ")
    assert statement(STANDARD.targeted_form(sense), arg1, arg2) == claim
    original, converse = (q for q in ask([discourse(sense, arg1, arg2)]) if q.targeted)
    # Result is the one sense whose original question is the claim's converse.
    stated, inverted = (converse, original) if "Result" in sense else (original, converse)
    for question, as_claimed in ((stated, True), (inverted, False)):
        order = question.text.index("Event 1") < question.text.index("Event 2")
        assert f"\nEvent 1: {arg1}\nEvent 2: {arg2}\n" in question.prompt
        assert (order == claim.startswith(arg1)) == as_claimed


def test_every_directed_sense_is_stated_above():
    directed = {sense for sense in STANDARD.senses if STANDARD.targeted_form(sense).subject}
    assert directed <= {line.split(" | ")[0] for line in WHO_DOES_WHAT.splitlines()}


@pytest.mark.parametrize("protocol", [LISTED, PAPER])
@pytest.mark.parametrize("paraphrase", PARAPHRASES)
def test_a_sense_with_a_list_gets_twelve_different_questions_in_order(protocol, paraphrase):
    assert set(protocol.senses) <= set(SENSES)
    kinds = ["TQ-0", *(f"CQ-{n}" for n in range(5))]
    for sense in protocol.senses:
        asked = ask([discourse(sense, number=7)], protocol, paraphrase=paraphrase)
        assert [q.id for q in asked] == [f"D-7-e-0-{c}{kind}" for c in ("", "C") for kind in kinds]
        assert len({q.prompt for q in asked}) == 12
        assert [q.form for q in asked[:6]] == [q.form for q in asked[6:]]
        assert asked[0].form not in [q.form for q in asked[1:6]]
        assert not any(sense in q.prompt for q in asked)


def test_the_two_protocols_word_a_question_differently():
    paper, standard = (ask([discourse(REASON)], protocol)[0] for protocol in (PAPER, STANDARD))
    assert (
        paper.text == 'Is "the match stopped (event 1)" the reason for "the rain fell (event 2)"?'
    )
    assert standard.text == "Is Event 2 the reason for Event 1?"
    assert paper.prompt.endswith("True or False?\nAnswer: ")
    assert standard.prompt.partition("\n\n")[2] == (
        "Sent1: The Rain fell\nSent2: the match stopped\n"
        "Event 1: The Rain fell\nEvent 2: the match stopped\n"
        "Question: Is Event 2 the reason for Event 1?"
    )
    assert PAPER.reworded


def test_a_counterfactual_that_another_sense_makes_true_leaves_a_gap():
    both = make_bank("b", [discourse(REASON), discourse(CONTRAST, number=1)]).discourses
    assert [q.id for q in ask(both[:1], LISTED) if not q.converse][1:] == [
        f"D-0-e-0-CQ-{n}" for n in (1, 2, 3, 4)
    ]
    assert len(ask(both, LISTED)) == 20
    assert len(ask(both, PAPER)) == 24


def test_only_the_same_direction_makes_a_counterfactual_true():
    detail = "Expansion.Level-of-detail.Arg1-as-detail"  # its subject is event 1
    asked = ask([discourse(detail, other_senses=(RESULT,))], LISTED)
    assert {q.phrase for q in asked if not q.converse} == {
        "detail",
        "contrast",
        "against",
        "result",
        "equivalent",
    }


def test_a_counterfactual_that_people_confirmed_is_dropped_except_under_paper():
    confirmed = [discourse(REASON, true_forms=("reason:1",))]
    assert {q.id for q in ask([discourse(REASON)], LISTED)} - {
        q.id for q in ask(confirmed, LISTED)
    } == {
        "D-0-e-0-CQ-2",
        "D-0-e-0-CCQ-2",
    }
    assert len(ask(confirmed, PAPER)) == 12


def test_a_missing_connective():
    discourses = [discourse(REASON), discourse(RESULT, number=1, connective="so")]
    assert 'Sent2: ", , the match stopped"' in ask(discourses, PAPER, feature="conn")[0].prompt
    standard = ask(discourses, feature="conn")
    assert "Sent2: the match stopped" in standard[0].prompt
    assert "Sent2: so the match stopped" in standard[-1].prompt
    assert warnings_of(discourses, STANDARD, Variant(feature="conn")) == [
        "1 of 2 discourses have no connective; Arg2 is left alone."
    ]


@pytest.mark.parametrize(
    ("connective", "arg2", "shown"),
    [
        ("so", "“So, it ended”", "“So, it ended”"),
        ("so", "some left", "so some left"),
        ("and", "Ann and Bob left", "and Ann and Bob left"),
        ("所以", "所以比赛停了", "所以比赛停了"),
    ],
)
def test_only_older_protocols_repeat_a_connective(connective, arg2, shown):
    discourses = [replace(discourse(RESULT, connective=connective), arg2=arg2)]
    assert f"Sent2: {shown}\n" in ask(discourses, feature="conn")[0].prompt
    for older in (PAPER, LISTED):
        plain, added = (ask(discourses, older, feature=f)[0].prompt for f in ("none", "conn"))
        assert added.count(connective) == plain.count(connective) + 1


@pytest.mark.parametrize("feature", ["conn", "context"])
def test_a_feature_that_the_bank_cannot_support_is_refused(feature):
    with pytest.raises(DisqError, match=f"The {feature} feature needs a con"):
        warnings_of([discourse(REASON)], STANDARD, Variant(feature=feature))


def test_senses_that_a_protocol_leaves_out_are_counted():
    discourses = [discourse(REASON), discourse("Comparison.Similarity", number=1)]
    assert len(ask(discourses, PAPER)) == 12
    assert "Comparison.Similarity (1)" in warnings_of(discourses, PAPER, Variant())[0]
    with pytest.raises(DisqError, match="has no questions"):
        warnings_of(discourses[1:], PAPER, Variant())


def test_history_holds_the_first_answer_whatever_the_text_says():
    asked = ask([discourse(REASON, "{answer} {b} fell")], feature="history")
    first, converse = asked
    assert converse.prompt_after(False) == f"{first.prompt} False\nQuestion: {converse.text}"
    assert "? (none given)\n" in converse.prompt_after(None)
    assert first.prompt_after(True) == first.prompt
    assert "{answer} {b} fell" in converse.prompt_after(True)


def test_the_hash_follows_the_wording_and_survives_json(tmp_path):
    path = tmp_path / "wording.toml"
    path.write_text('\ufefftask = "Say."\r\nanswer_hint = "So."\r\ncontext_hint = "See."\r\n')
    reworded = load_protocol("standard", path)
    assert ask([discourse(REASON)], reworded)[0].prompt.startswith("Say. So.\n\n")
    assert len({reworded.hash, STANDARD.hash, PAPER.hash}) == 3
    assert Protocol(json.loads(json.dumps(STANDARD.data, sort_keys=True))).hash == STANDARD.hash


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('task = "a"', "no text for 'answer_hint'"),
        ('a = "b"', "'a' is no piece"),
        ("task =", "not valid TOML"),
    ],
)
def test_a_bad_wording_file_names_the_cause(tmp_path, text, cause):
    (tmp_path / "w.toml").write_text(text)
    with pytest.raises(DisqError, match=cause):
        load_protocol("paper", tmp_path / "w.toml")
