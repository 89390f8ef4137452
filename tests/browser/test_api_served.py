"""The API as its users meet it: on a running server, with its workers."""

import re
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.banks import DEMO
from tests.support.installation import ROOT
from tests.support.mock_endpoint import MODEL, mock_endpoint
from tests.support.model_servers import hub_model
from tests.web.running import varied_tokens

pytestmark = pytest.mark.slow


@pytest.fixture
def token(disq):
    return re.search(r"disq_\S+", disq.run("user", "token", "admin", "test").stdout)[0]


def test_a_script_does_the_whole_job(disq, token):
    hub_model("FacebookAI/roberta-base")
    with mock_endpoint("openai") as server:
        server.tokens = varied_tokens
        disq.run("endpoint", "add", "mock", server.url)
        disq.serve()
        arguments = [disq.url, ROOT / "examples/corpus.csv", MODEL, "--endpoint=mock", "--verify=4"]
        with subprocess.Popen(
            [sys.executable, ROOT / "examples/whole_job.py", *arguments],
            env=disq.environment | {"DISQ_TOKEN": token},
            stdout=subprocess.PIPE,
            text=True,
        ) as script:
            try:
                assert "/join/" in script.stdout.readline()
                api = httpx.Client(
                    base_url=f"{disq.url}/api/v1/", headers={"Authorization": f"Bearer {token}"}
                )
                items = api.get("items/").json()["results"]
                labels = [
                    {"item": i["name"], "rater": r, "label": "yes"} for i in items for r in "ab"
                ]
                api.post("studies/1/labels/", json={"labels": labels}).raise_for_status()
                printed, _ = script.communicate(timeout=300)
            finally:
                script.kill()
    assert script.returncode == 0
    assert "A1 and A2 agree on 1.0" in printed
    assert re.search(r"Overall +0\.\d{3}\nComparison.Concession +0\.\d{3}", printed)


def test_generated_requests_meet_no_server_error_and_no_reply_outside_the_schema(
    disq, token, tmp_path
):
    # Offline, so that the model names that it makes up are never looked for.
    disq.variables = disq.variables | {"HF_HUB_OFFLINE": "1", "DISQ_API_RATE": "1000000"}
    disq.run("import", DEMO, "--name", "demo")
    with mock_endpoint("openai") as server:
        disq.run("endpoint", "add", "mock", server.url)
        disq.run("evaluate", MODEL, "--bank", "demo", "--endpoint", "mock", "--limit", 2)
    disq.serve()
    api = httpx.Client(base_url=f"{disq.url}/api/v1/", headers={"Authorization": f"Bearer {token}"})
    api.post("studies/", json={"name": "s", "corpus": 1, "size": 5}).raise_for_status()
    label = {"item": api.get("items/1/").json()["name"], "rater": "a", "label": "yes"}
    api.post("studies/1/labels/", json={"labels": [label]}).raise_for_status()
    checks = "not_a_server_error,status_code_conformance,"
    checks += "content_type_conformance,response_schema_conformance"
    result = subprocess.run(
        [
            *(Path(sys.executable).with_name("schemathesis"), "run", f"{disq.url}/api/v1/schema/"),
            *("--url", disq.url, "--header", f"Authorization: Bearer {token}", "--checks", checks),
            *("--phases", "coverage,fuzzing", "--max-examples", "10", "--seed", "1", "--no-color"),
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert result.returncode == 0, result.stdout[-8000:]
    assert re.search(r"Tested: [4-9]\d\n", result.stdout), result.stdout[-3000:]
    print(result.stdout[-1500:])


def test_the_browsable_page_needs_no_other_host(disq, sign_in):
    disq.serve()
    page, hosts = sign_in("researcher"), set()
    page.on("request", lambda request: hosts.add(request.url.split("/")[2]))
    page.locator(".menu summary").click()
    page.get_by_role("link", name="API").click()
    page.locator("#operations-banks-banks_list .opblock-summary-control").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table .microlight").first).to_contain_text('"count": 0')
    assert hosts == {disq.url.split("/")[2]}
