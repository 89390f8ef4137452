import json

import pytest

from tests.support.banks import DEMO, rows_of
from tests.support.tiny_models import write_tiny_model

pytestmark = pytest.mark.slow


def test_from_a_bank_to_scores_and_back(disq, tmp_path):
    model = write_tiny_model(tmp_path / "model")
    disq.run("import", DEMO, "--name", "demo")
    disq.run("export", "bank", "demo@1", "-o", tmp_path / "bank.csv")
    options = ("--protocol", "paper", "--paraphrase", "p1")
    asked = rows_of(disq.run("questions", "demo", *options).stdout)
    assert len(asked) == 35 * 12
    assert list(asked[0])[:8] == [
        "id",
        "sense",
        "kind",
        "converse",
        "expected",
        "question",
        "prompt",
        "prompt_hash",
    ]

    reports = disq.json(
        "evaluate",
        model,
        "--bank",
        tmp_path / "bank.csv",
        *options,
        "--template",
        "all",
        "--limit",
        3,
    )
    assert [(report["run"], report["template"]) for report in reports] == [
        (n, f"v{n}") for n in (1, 2, 3, 4)
    ]
    disq.run("export", "answers", 1, "-o", tmp_path / "answers.csv")
    scoring = ("score", tmp_path / "answers.csv", "--bank", "demo", "--limit", 3)
    scored = disq.json(*scoring, *options)
    for key in ("questions", "overall", "relations", "balanced", "text_blind", "auc"):
        assert scored[key] == reports[0][key]
    assert "line 2: the prompt_hash" in disq.run(*scoring, fails=True).stderr
    assert json.loads(disq.run("freeze", "demo", "--json").stdout)["version"] == 1


def test_a_sample_of_questions_is_the_one_that_score_takes(disq, tmp_path):
    options = ("--sample", 3, "--seed", 5)
    asked = rows_of(disq.run("questions", DEMO, *options).stdout)
    answers = [row | {"answer": row["expected"]} for row in asked]
    (tmp_path / "answers.jsonl").write_text("\n".join(map(json.dumps, answers)))
    overall = disq.json("score", tmp_path / "answers.jsonl", "--bank", DEMO, *options)["overall"]
    assert (overall["discourses"], overall["disq"]) == (3, 1)


def test_a_command_warns_of_a_bank_files_guessed_encoding(disq, tmp_path):
    path = tmp_path / "bank.csv"
    path.write_text("arg1,arg2,sense,e1,e2\nMecz się skończył,b,result,a,b\n", "cp1250")
    assert f"Warning: {path} is read as cp1250" in disq.run("questions", path).stderr


def test_bad_input_names_the_cause(disq, tmp_path):
    for arguments, cause in [
        (("questions", "nothing"), "no bank and no file named 'nothing'"),
        (("questions", DEMO, "--template", "v9"), "Choose from v1, v2, v3, v4"),
        (("questions", DEMO, "-o", tmp_path / "no" / "file"), "cannot write"),
        (("export", "answers", "x"), "no run 'x'"),
        (("evaluate", "m", "--bank", DEMO, "--endpoint", "lab"), "disq endpoint add"),
    ]:
        result = disq.run(*arguments, fails=True)
        assert cause in result.stderr
        assert not result.stdout
