import pytest

from disq.backends import Answer, ModelSpec, load
from disq.errors import DisqError
from disq.judging import Case, Verdict, judge, load_examples
from disq.judging.examples import read_examples
from disq.judging.prompts import prompt_for, prompts_hash, read_reasoning
from disq.questioning.protocol import load_protocol
from tests.support.tiny_models import write_tiny_model

EXAMPLES = load_examples()
RESULT = Case("Contingency.Cause.Result", "It rained\nall day", "We left", "It rained", "We left")
REASON = Case("Contingency.Cause+Belief.Reason+Belief", "He is in", "A lamp is on", "a", "b")
OWN = """
["Contingency.Cause.Result"]
arg1 = "Es regnete"
arg2 = "Wir gingen"
summary = "Zusammenfassung"
""" + "".join(
    f'{verdict}.{key} = "{verdict} {key}"\n'
    for verdict in ("yes", "no")
    for key in ("event1", "event2", "role1", "role2", "if_holds", "if_not", "prediction")
)


class Scripted:
    def __init__(self, *replies):
        self.replies, self.calls = list(replies), []

    def answer(self, prompts, reading):
        return enumerate(self.replies)

    def generate(self, prompts, max_new_tokens, chat):
        self.calls.append((prompts, max_new_tokens))
        return [self.replies.pop(0) for _ in prompts]


def test_every_sense_has_examples_whose_events_come_from_their_arguments():
    assert set(EXAMPLES) == set(load_protocol().senses)
    for example in EXAMPLES.values():
        for side in "12":
            words = set(example[f"arg{side}"].lower().replace(",", "").split())
            for verdict in ("yes", "no"):
                event = example[verdict][f"event{side}"].lower().split()
                assert len(set(event) - words) <= 1
        assert sum(example["yes"][key] != example["no"][key] for key in ("event1", "event2")) == 1


def test_a_prompt_has_one_yes_one_no_and_the_claim_in_its_direction():
    prompt = prompt_for(RESULT, "direct", EXAMPLES)
    assert (prompt.count("Verdict: Yes"), prompt.count("Verdict: No")) == (1, 1)
    assert "Arg1: It rained all day\n" in prompt
    assert prompt.count("Claim: Event 1 is the reason for Event 2.") == 3
    assert "Summary:" not in prompt
    reasoned = prompt_for(REASON, "reasoned", EXAMPLES)
    assert reasoned.count("Claim: Event 2 is the reason for Event 1.") == 3
    assert reasoned.count("\nIf it does not hold: ") == 3


def test_a_sense_without_an_event_relation_is_refused():
    with pytest.raises(DisqError, match="NegResult"):
        prompt_for(Case("Contingency.Cause.NegResult", *"abcd"), "direct", EXAMPLES)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_own_examples_replace_only_their_sense(encoding):
    examples = load_examples(read_examples(OWN.replace("\n", "\r\n").encode(encoding), "a"))
    assert "Es regnete" in prompt_for(RESULT, "direct", examples)
    assert prompt_for(REASON, "direct", examples) == prompt_for(REASON, "direct", EXAMPLES)
    assert prompts_hash("direct", examples) != prompts_hash("direct", EXAMPLES)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Cause.Result", "Cause.Outcome", "is no sense"),
        ('no.role2 = "no role2"', "", "Result, no: there is no text for role2"),
        ('"Es regnete"', "3", "no text for arg1"),
        ("arg2 =", 'note = ""\narg2 =', "'note' is no part"),
        ("arg2 =", "arg2", "line 4"),
    ],
)
def test_a_fault_in_own_examples_is_named(old, new, message):
    with pytest.raises(DisqError, match=f"mine.toml.*{message}"):
        read_examples(OWN.replace(old, new).encode(), "mine.toml")


@pytest.mark.parametrize(
    ("reply", "holds"),
    [
        ("Summary: No rain fell.\nVerdict: Yes", True),
        ("Prediction: yes, perhaps.\r\n**Verdict:** No.\r\n", False),
        ('{"Verdict": "No"}', False),
        ("<think>Verdict: No</think>Verdict: Yes", True),
        ("Verdict: No\n\nExample 3\nDiscourse relation: X\nVerdict: Yes", False),
        ("Discourse relation: X\nArg1: It rained all day\nVerdict: Yes", True),
        ("Discourse relation: X\nArg1: A pipe burst\nVerdict: Yes", None),
        ("Example 1:\nDiscourse relation: X\nArg1: A pipe burst\nVerdict: Yes", None),
        ("Summary: a\n\nExample 3\nVerdict: Yes", None),
        ("Summary: the reply was cut off before its", None),
        ("Verdict: No idea", None),
        ("Verdict: Yes or No", None),
        ('End with the line "Verdict: Yes" or "Verdict: No".', None),
        ("Verdict: Yes\nVerdict: No", None),
        ("<think>Verdict: No", None),
        ("", None),
    ],
)
def test_only_one_clear_verdict_is_read(reply, holds):
    assert read_reasoning(reply, RESULT) is holds


def test_reasoned_verdicts_are_batched_by_sense_and_keep_their_reasoning():
    backend = Scripted("So.\nVerdict: Yes", "Hmm", "Verdict: No")
    verdicts = dict(judge(backend, [RESULT, REASON, RESULT], "reasoned", EXAMPLES))
    assert [verdicts[index].holds for index in range(3)] == [True, False, None]
    assert verdicts[0].reasoning == "So.\nVerdict: Yes"
    assert [len(prompts) for prompts, _ in backend.calls] == [2, 1]


def test_a_retry_asks_differently_and_leaves_more_room():
    backend = Scripted("", "")
    for retry in (0, 1):
        list(judge(backend, [RESULT], "reasoned", EXAMPLES, retry))
    (first, room), (second, more_room) = backend.calls
    assert first != second
    assert more_room == 2 * room


def test_direct_verdicts_have_a_probability_and_an_abstention_is_no_no():
    answers = Answer(True, 0.375, 0.125), Answer(None, 0, 0), Answer(None, text="Verdict: No")
    assert [v for _, v in judge(Scripted(*answers), [RESULT] * 3, "direct", EXAMPLES)] == [
        Verdict(True, 0.75, 0.5),
        Verdict(None, None, 0),
        Verdict(False, reasoning="Verdict: No"),
    ]


def test_a_model_gives_the_same_probability_alone_as_in_a_batch(tmp_path):
    backend = load(ModelSpec(str(write_tiny_model(tmp_path))))
    together = dict(judge(backend, [REASON, RESULT], "direct", EXAMPLES))
    [(_, alone)] = judge(backend, [RESULT], "direct", EXAMPLES)
    assert alone.probability == pytest.approx(together[1].probability, abs=1e-4)
    assert alone.probability != pytest.approx(together[0].probability, abs=1e-4)
