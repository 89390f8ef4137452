import json

import pytest

from tests.support.installation import Installation
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow


def examine(site, fails):
    findings = json.loads(site.run("doctor", "--json", fails=fails).stdout)
    return {finding["check"]: f"{finding['state']}: {finding['detail']}" for finding in findings}


def test_doctor_passes_a_sound_lab(lab):
    lab.variables["DISQ_URL"] = "https://lab.example.org/disq/"
    lab.start("worker")
    wait_for(lambda: lab.query("SELECT name FROM annotation_worker"))
    found = examine(lab, fails=False)
    assert [check for check, said in found.items() if not said.startswith("ok")] in ([], ["device"])
    assert found["banks"] == "ok: 1 checked against their hashes"


def test_doctor_names_each_fix(lab, broker):
    broker.stop()
    lab.query("""UPDATE annotation_bankdiscourse SET data = data || '{"arg1": "Edited"}'""")
    lab.variables |= {
        "CELERY_BROKER_URL": broker.url.replace("//", "//:s3cret@"),
        "DISQ_DEVICE": "cuda:99",
        "DISQ_URL": "https://lab.example.org/",
        "DISQ_SECRET_KEY": "short",
    }
    found = examine(lab, fails=True)
    fixes = {
        "broker": "Start Redis",
        "workers": "disq worker --queues interrogate",
        "banks": "demo@1 no longer matches its hash",
        "device": "Choose one of: auto, cpu",
        "address": "DISQ_SECRET_KEY",
    }
    for check, fix in fixes.items():
        assert found[check].startswith("problem") and fix in found[check]
    assert "s3cret" not in str(found)


def test_a_database_that_is_out_of_reach_or_damaged_is_explained(postgres, tmp_path):
    wrong = postgres.url().replace(postgres.password, "s3cret")
    told = Installation(tmp_path, DATABASE_URL=wrong).run("worker", fails=True).stderr
    assert "DATABASE_URL is right" in told and "s3cret" not in told
    (tmp_path / "disq.sqlite3").write_text("This is not a database. " * 100)
    assert "disq restore" in examine(Installation(tmp_path), fails=True)["database"]
