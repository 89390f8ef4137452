import hashlib
import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import disq
from disq.questioning.protocol_files import shipped_text
from disq.support.hashing import data_hash
from tests.support.banks import CONTRAST, REASON, RESULT, bank_of, rows_of

BANK = bank_of(REASON, CONTRAST, RESULT)


@pytest.fixture(scope="module")
def result():
    """Right on all but the first targeted question, with every kind of detail."""
    rows = [
        {"id": q["id"], "reply": f"<think>Hm\u2028é</think>{q['expected']}.", "p_true": 1 / 3}
        | {"p_false": 0.1, "input_tokens": 9, "output_tokens": 5, "reasoning_tokens": 3}
        for q in disq.questions(BANK, limit=2, template="v2")
    ]
    rows[0] |= {"reply": "Let me see whether", "finish": "length"}
    options = {"limit": 2, "template": "v2", "reasoning": "high", "max_tokens": 99}
    return disq.score(rows, BANK, model="lab/model", **options)


@pytest.fixture(scope="module")
def text(result, tmp_path_factory):
    result.save(path := tmp_path_factory.mktemp("run") / "run.jsonl")
    return path.read_text()


def loaded(tmp_path, text, bank=BANK, encoding="utf-8"):
    (tmp_path / "run").write_bytes(text.encode(encoding))
    return disq.load_run(tmp_path / "run", bank)


def repeating(records):
    protocol = records[0]["protocol"]
    protocol["frame"]["question"] = "{question}" * 400
    records[0]["protocol_hash"] = data_hash(protocol)


def sealed(text, change):
    """Edit a file's records and give it a checksum as the manual describes it."""
    records = rows_of(text)[:-1]
    change(records)
    joined = "".join(json.dumps(record, sort_keys=True) for record in records)
    records.append({"sha256": hashlib.sha256(joined.encode()).hexdigest()})
    return "\n".join(map(json.dumps, records))


@pytest.mark.parametrize(("ending", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-16")])
def test_a_run_comes_back_whole(tmp_path, result, text, ending, encoding):
    again = loaded(tmp_path, text.replace("\n", ending), encoding=encoding)
    assert again == result
    assert again.report["overall"]["targeted"] == 3 / 4
    outcomes = {"answered": len(again.answers) - 1, "abstained": 0, "refused": 0, "cut_off": 1}
    assert again.report["outcomes"] == outcomes
    assert [again.report[key] for key in ("reasoning", "max_tokens")] == ["high", 99]
    assert again.answers[1]["reasoning_tokens"] == 3


def test_a_run_file_has_no_scores_and_none_of_the_banks_text(text):
    assert "A0 ran" not in text
    assert '"disq": 0' not in text


def test_scores_come_from_the_answers(tmp_path, text):
    mended = sealed(text, lambda records: records[1].update(answer=True))
    assert loaded(tmp_path, mended).report["overall"]["disq"] == 1


@settings(max_examples=25)
@given(share=st.floats(0.01, 0.999))
def test_a_file_that_is_cut_anywhere_is_refused(tmp_path_factory, text, share):
    with pytest.raises(disq.DisqError, match="is cut off"):
        loaded(tmp_path_factory.mktemp("cut"), text[: int(len(text) * share)])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda t: t.replace('"answer": false', '"answer": true', 1), "was edited"),
        (lambda t: t.replace("lab/model", "lab/better"), "was edited"),
        (lambda t: t.replace(t.split("\n")[3] + "\n", ""), "was edited"),
        (lambda t: t.replace('"answer": false', '"answer": nope', 1), "line 3: this is damaged"),
        (lambda t: t.replace('"version": 1', '"version": 2', 1), "version 2.*Upgrade"),
        (lambda t: t + t, "each run in its own file"),
        (lambda t: "id,answer\nD-0-e-0-TQ-0,True", "no run file.*disq score"),
        (lambda t: "", "no run file"),
    ],
)
def test_a_changed_file_is_refused_with_the_cause(tmp_path, text, change, cause):
    with pytest.raises(disq.DisqError, match=cause):
        loaded(tmp_path, change(text))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda r: r.pop(), "does not answer the prompts"),
        (lambda r: r.append(r[-1]), "a question twice"),
        (lambda r: r[0]["variant"].update(layout="v1"), "does not answer the prompts"),
        (lambda r: r[0]["variant"].update(layout="v9"), "line 1: There is no layout"),
        (lambda r: r[0].update(discourses=[0, 2]), "does not answer the prompts"),
        (lambda r: r[0]["protocol"].update(name="mine"), "does not match its protocol_hash"),
        (lambda r: r[0]["provenance"].pop("dtype"), "line 1, provenance.dtype"),
        (lambda r: r[0].update(model="a\0b"), "line 1, model"),
        (lambda r: r[0]["provenance"].update(own={"a": ["\0"]}), "provenance.own.a.0: this holds"),
        (lambda r: r[0]["provenance"].update({"\ud800": 1}), "provenance: this holds a zero byte"),
        (lambda r: r[0]["protocol"]["wording"].update(task="\udfff"), "protocol.wording.task"),
        (lambda r: r[0]["provenance"].update(own=json.loads("[" * 99 + "]" * 99)), "32 levels"),
        (repeating, "protocol.frame.question: A placeholder may stand at most 20 times"),
        (lambda r: r[2].update(p_true=-1), "line 3, p_true"),
    ],
)
def test_a_file_that_another_program_wrote_wrongly_is_refused(tmp_path, text, change, cause):
    with pytest.raises(disq.DisqError, match=cause):
        loaded(tmp_path, sealed(text, change))


@pytest.mark.parametrize("line", ["\n", "{}\n"])
def test_a_file_of_too_many_lines_is_refused(tmp_path, text, line):
    with pytest.raises(disq.DisqError, match="over the limit of 1,000,000 lines"):
        loaded(tmp_path, text + line * 1_000_000)


def test_a_reply_may_hold_anything_that_a_model_says(tmp_path, text):
    run = loaded(tmp_path, sealed(text, lambda rows: rows[2].update(text="No\0")))
    assert run.answers[1]["text"] == "No\0"


def test_another_bank_is_refused_even_if_the_part_asked_is_the_same(tmp_path, text):
    with pytest.raises(disq.DisqError, match="a run of another bank"):
        loaded(tmp_path, text, bank_of(REASON, CONTRAST, REASON))
    assert loaded(tmp_path, text, replace(BANK, name="renamed")).report["bank"] == "renamed"


def test_a_users_protocol_travels_with_the_run(tmp_path):
    (own := tmp_path / "own.toml").write_text(shipped_text("standard").replace("Is {a}", "Was {a}"))
    answers = [q["expected"] for q in disq.questions(BANK, protocol=own)]
    disq.score(answers, BANK, protocol=own).save(tmp_path / "run", model="m")
    own.unlink()
    again = disq.load_run(tmp_path / "run", BANK)
    assert again.report["protocol"] == "standard (edited)"
    assert again.answers[0]["question"].startswith("Was ")


def test_the_addresses_in_an_older_files_warning_are_dropped(tmp_path, text):
    note = "The endpoint moved from http://gpu1/v1 to http://gpu2/v1 during this run. Its scores…"
    run = loaded(tmp_path, sealed(text, lambda rows: rows[0]["provenance"]["notes"].append(note)))
    run.save(tmp_path / "again")
    moved = "The endpoint moved to another address during this run. Its scores…"
    assert moved in run.report["warnings"]
    assert "gpu1" not in (tmp_path / "again").read_text()
