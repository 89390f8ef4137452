"""`hf://datasets/OWNER/NAME` as a BANK, against a hub on loopback."""

import pytest

from tests.support.banks import CONTRAST, REASON, RESULT, bank_of, rows_of, write_dataset
from tests.support.mock_hub import mock_hub

pytestmark = pytest.mark.slow

BANK = "hf://datasets/lab/rain"
NEW, OLD = bank_of(REASON, RESULT, CONTRAST), bank_of(REASON)
PROBLEMS = {
    "hf://lab/rain": "Write hf://datasets/OWNER/NAME",
    "hf://datasets/../rain": "Write hf://datasets/OWNER/NAME",
    "hf://datasets/lab/snow": "was not found",
    "hf://datasets/lab/gated": "Accept its terms",
    "hf://datasets/lab/rain@v9": "a revision that the hub lacks",
    "hf://datasets/lab/other": "has no pairs.jsonl",
}
LOAD = """
import disq
from disq.errors import DisqError
for address in {addresses}:
    try:
        print(disq.load_bank(address).hash)
    except DisqError as error:
        print(error)
"""


@pytest.fixture
def hub(disq, tmp_path):
    rain = {
        "main": write_dataset(NEW, tmp_path / "new"),
        "v1": write_dataset(OLD, tmp_path / "old"),
    }
    repositories = {"lab/rain": rain, "lab/gated": rain, "lab/other": {"main": tmp_path}}
    with mock_hub(tmp_path / "cache", repositories) as server:
        disq.variables |= server.variables
        yield server


def loaded(disq, *addresses):
    return disq.shell(LOAD.format(addresses=addresses)).splitlines()


def test_commands_take_a_bank_from_the_hub_and_fetch_none_of_its_code(disq, hub, tmp_path):
    questions = rows_of(disq.run("questions", BANK).stdout)
    answers = tmp_path / "answers.csv"
    answers.write_text("id,answer\n" + "".join(f"{q['id']},{q['expected']}\n" for q in questions))
    report = disq.json("score", answers, "--bank", BANK, "--model", "oracle")
    assert (report["bank"], report["bank_hash"]) == ("file/rain@1", NEW.hash)
    (board,) = disq.json("leaderboard", BANK)
    assert [(row["model"], row["disq"]) for row in board["rows"]] == [("oracle", 1)]
    assert {path for path in hub.paths if "lab/rain" in path} == {
        "/datasets/lab/rain/resolve/main/pairs.jsonl"
    }
    assert disq.json("evaluate", tmp_path, "--bank", f"{BANK}@v1", "--dry-run")["questions"] == 2


def test_a_revision_is_chosen_and_a_download_serves_offline(disq, hub):
    assert loaded(disq, f"{BANK}/", f"{BANK}@v1") == [NEW.hash, OLD.hash]
    disq.variables["HF_HUB_OFFLINE"] = "1"
    cached, missing = loaded(disq, BANK, "hf://datasets/lab/snow")
    assert cached == NEW.hash
    assert "cannot be downloaded" in missing


def test_each_problem_is_explained(disq, hub):
    for message, advice in zip(loaded(disq, *PROBLEMS), PROBLEMS.values(), strict=True):
        assert advice in message
