"""Runs from two offline data folders and from a notebook end on one leaderboard."""

import pytest

import disq as library
from tests.support.banks import DEMO
from tests.support.installation import Installation
from tests.support.tiny_models import tiny_model, tiny_tokenizer, write_tiny_model

pytestmark = pytest.mark.slow


def test_three_machines_end_on_one_leaderboard(disq, tmp_path):
    bank = tmp_path / "bank.jsonl"
    disq.run("import", DEMO, "--name", "demo")
    disq.run("export", "bank", "demo", "-o", bank)
    reports = {}
    for name in ("north", "south"):
        node = Installation(tmp_path / f"{name}-home", HF_HUB_OFFLINE="1")
        model = write_tiny_model(tmp_path / name, seed=len(reports) + 1)
        (reports[name],) = node.json("evaluate", model, "--bank", bank, "--sample", 12)
        node.run("export", "run", 1, "-o", tmp_path / f"{name}.run")
    tokenizer = tiny_tokenizer()
    model, opened = tiny_model(tokenizer), library.load_bank(bank)
    result = library.evaluate(model, opened, tokenizer=tokenizer, sample=12)
    result.save(tmp_path / "notebook.run", model="notebook")
    reports["notebook"] = result.report

    files = [tmp_path / f"{name}.run" for name in reports]
    imported = disq.json("import-run", *files, files[0])
    assert [(each["run"], each["new"]) for each in imported] == [
        *((1, True), (2, True), (3, True), (1, False))
    ]
    assert len({report["auc"] for report in reports.values()}) == 3
    for ours, theirs in zip(imported, reports.values(), strict=False):
        for key in ("overall", "relations", "auc", "calibrated", "outcomes"):
            assert ours[key] == theirs[key]
    (board,) = disq.json("leaderboard", "demo")
    assert (board["bank"], board["protocol"]) == ("demo@1", "standard")
    assert {row["label"]: row["disq"] for row in board["rows"]} == pytest.approx(
        {name: report["overall"]["disq"] for name, report in reports.items()}
    )
