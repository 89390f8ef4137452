import json
import math

import pytest

import disq
from disq.backends import Reading
from disq.scoring.answer_files import read_answers
from tests.support.banks import REASON, RESULT, bank_of

BANK = bank_of(REASON, RESULT)
ASKED = disq.questions(BANK)


def scored(tmp_path, rows, **options):
    (tmp_path / "answers.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return disq.score(tmp_path / "answers.jsonl", BANK, **options)


def batch_line(question, body=None, status=200):
    message = {"role": "assistant", "content": f"**{question['expected']}**"}
    body = body or {"choices": [{"message": message, "finish_reason": "stop"}]}
    response = {"status_code": status, "request_id": "r", "body": body}
    return {"id": "batch_req", "custom_id": question["id"], "response": response, "error": None}


def expired(question):
    error = {"code": "batch_expired", "message": "The window closed."}
    return {"id": "batch_req", "custom_id": question["id"], "response": None, "error": error}


def sample(question, continuations, results, name="none"):
    """A line as lm-eval 0.4 logs it, with its numbers as strings."""
    arguments = {
        f"gen_args_{n}": {"arg_0": question["prompt"], "arg_1": each}
        for n, each in enumerate(continuations)
    }
    logged = {"resps": [[each] for each in results], "filtered_resps": results, "filter": name}
    return {"doc_id": 0, "doc": question, "arguments": arguments, "prompt_hash": "0a", **logged}


@pytest.mark.parametrize("column", ["answer", "reply", "response", "text"])
def test_raw_replies_are_read_as_a_run_reads_them(tmp_path, column):
    replies = {True: "<think>False?</think>\nTrue.", False: "I don't think the statement is true."}
    rows = [{"id": q["id"], column: replies[q["expected"]]} for q in ASKED]
    assert scored(tmp_path, rows).report["overall"]["disq"] == 1
    rows[1][column] = "Perhaps"
    assert scored(tmp_path, rows).report["outcomes"]["abstained"] == 1


def test_replies_are_read_in_the_protocols_language():
    replies = ["Wahr." if q["expected"] else "Falsch" for q in ASKED]
    assert disq.score(replies, BANK, protocol="standard-de").report["overall"]["disq"] == 1


def test_a_batch_is_read_in_any_order_with_its_filtered_and_cut_replies(tmp_path):
    rows = [batch_line(question) for question in ASKED]
    assert scored(tmp_path, rows[::-1]).report["overall"]["disq"] == 1
    rows[1] = batch_line(ASKED[1], {"error": {"code": "content_filter", "message": "No."}}, 400)
    cut = {"message": {"content": "It is true that the first"}, "finish_reason": "length"}
    rows[2] = batch_line(ASKED[2], {"choices": [cut]})
    outcomes = [answer["outcome"] for answer in scored(tmp_path, rows).answers[:4]]
    assert outcomes == ["answered", "refused", "cut_off", "answered"]


def test_a_failed_request_is_no_abstention_and_can_be_sent_again(tmp_path):
    rows = [batch_line(question) for question in ASKED]
    busy = batch_line(ASKED[0], {"error": {"message": "Overloaded"}}, 500)
    for failure, cause in [(expired(ASKED[0]), "The window closed"), (busy, "Overloaded")]:
        with pytest.raises(disq.DisqError, match=f"1 of 8 .* failed .line 1: {cause}"):
            scored(tmp_path, [failure, *rows[1:]])
        assert scored(tmp_path, [failure, *rows, failure]).report["overall"]["disq"] == 1
    with pytest.raises(disq.DisqError, match="error file"):
        scored(tmp_path, rows[1:])
    request = {"custom_id": "a", "method": "POST", "url": "/v1/responses", "body": {}}
    with pytest.raises(disq.DisqError, match="a batch's input"):
        scored(tmp_path, [request] * 2)


def test_a_batch_of_the_responses_api_is_read(tmp_path):
    def body(text, **more):
        thoughts = {"type": "reasoning", "summary": [{"type": "summary_text", "text": "True?"}]}
        message = {"type": "message", "content": [{"type": "output_text", "text": text}]}
        usage = {"input_tokens": 7, "output_tokens": 30}
        usage["output_tokens_details"] = {"reasoning_tokens": 28}
        return {"status": "completed", "output": [thoughts, message], "usage": usage} | more

    rows = [batch_line(q, body(str(q["expected"]))) for q in ASKED]
    stopped = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    rows[0] = batch_line(ASKED[0], body("", **stopped))
    first, *_, second = scored(tmp_path, rows).answers
    assert first["outcome"] == "cut_off"
    assert (second["answer"], second["reasoning"], second["reasoning_tokens"]) == (
        False,
        "True?",
        28,
    )


@pytest.mark.parametrize("order", [1, -1])
def test_lm_evals_choices_give_answers_and_probabilities(tmp_path, order):
    def line(question):
        chances = (0.6, 0.2) if question["expected"] else (0.1, 0.7)
        results = [[str(math.log(chance)), "False"] for chance in chances]
        return sample(question, [" True", " False"][::order], results[::order])

    result = scored(tmp_path, map(line, ASKED))
    assert result.report["overall"]["disq"] == 1
    assert [result.answers[0][key] for key in ("p_true", "p_false")] == pytest.approx([0.6, 0.2])
    with pytest.raises(disq.DisqError, match="line 1: the prompt_hash"):
        scored(tmp_path, map(line, ASKED), template="v2")


def test_lm_evals_replies_are_read_once_whatever_its_filters(tmp_path):
    rows = [
        sample(q, [{"until": ["\n"]}], [f" {q['expected']}, since"], name)
        for name in ("strict", "flexible")
        for q in ASKED
    ]
    assert scored(tmp_path, rows).report["overall"]["disq"] == 1


@pytest.mark.parametrize(
    "line",
    [
        sample({"prompt": "2 + 2?"}, [{}], ["4"]),
        sample(ASKED[0], [" A", " B"], [["-1", "False"], ["-2", "False"]]),
        sample(ASKED[0], [" True"], [["-1", "False"]]),
        sample(ASKED[0], [" True", " False"], [["nan", "False"], ["-2", "False"]]),
    ],
)
def test_samples_of_another_task_are_refused(tmp_path, line):
    with pytest.raises(disq.DisqError, match="line 1: this is no sample of DiSQ's questions"):
        scored(tmp_path, [line, line])


def test_lm_evals_totals_are_told_from_its_samples(tmp_path):
    path = tmp_path / "results.json"
    totals = {"results": {"t": {"disq,none": 0.1}}, "versions": {"t": 2}, "config": {"seed": 0}}
    path.write_text(json.dumps(totals | {"git_hash": "abc"}, indent=2))
    with pytest.raises(disq.DisqError, match=r"lm-eval's totals.*--log_samples"):
        read_answers(path, [], Reading())
