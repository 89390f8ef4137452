"""DiSQ installed away from its checkout. Dependencies are borrowed from this environment."""

import os
import re
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
from django.urls import resolve

from tests.support.crawling import crawl
from tests.support.installation import ROOT, Installation
from tests.support.model_servers import hub_model
from tests.support.tiny_models import write_tiny_model

pytestmark = pytest.mark.slow


def from_wheel(folder):
    # Without --sdist or --wheel, `build` makes the wheel from the sdist.
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", "-o", folder, ROOT], check=True
    )
    (wheel,) = folder.glob("*.whl")
    packed = {name.removeprefix("disqsite/") for name in zipfile.ZipFile(wheel).namelist()}
    shipped = [
        path.relative_to(ROOT).as_posix()
        for name in ("disq", "annotation", "evaluation", "templates", "static", "docs")
        for path in (ROOT / name).rglob("*.*")
        if path.is_file() and path.suffix != ".pyc"
    ]
    assert "disq/srl/head.safetensors" in shipped
    assert set(shipped) <= packed
    return wheel


def from_git(folder):
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    return f"git+{ROOT.as_uri()}"


def kind_of(address):
    """A route with the format of its download. Each file of the manual or of static/ is its own."""
    _, _, path, query, _ = urlsplit(address)
    if path.startswith(("/manual/", "/static/")):
        return path
    return resolve(path).view_name, *parse_qs(query).get("format", ())


def assert_every_kind_of_page_opens(browser):
    def get(address):
        reply = browser.get(address, timeout=120)
        is_page = reply.headers["Content-Type"].startswith("text/html")
        return reply.status_code, reply.text if is_page else ""

    replies = crawl(get, ["/", "/api/v1/docs/", "/admin/"], kind_of)
    assert {address: status for address, (status, _) in replies.items() if status != 200} == {}
    manual = {f"/manual/{path.stem}/" for path in ROOT.glob("docs/*.md")}
    assert {"/manual/", "/manual/images/run.png", *manual} <= replies.keys()
    pages = {"corpus-build", "review", "study", "bank", "run", "leaderboard", "people", "jobs"}
    assert {*((name,) for name in pages), ("run", "pdf")} <= set(map(kind_of, replies))


def installed(source, tmp_path, monkeypatch):
    place = tmp_path / "environment"
    venv.create(place)
    packages = sysconfig.get_path("purelib", vars={"base": place})
    Path(packages, "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python = place / "bin" / "python"
    options = ["--no-deps", "--no-build-isolation", "--ignore-installed"]
    monkeypatch.chdir(tmp_path)
    subprocess.run(
        [python, "-m", "pip", "install", *options, source(tmp_path / "dist")], check=True
    )

    monkeypatch.setattr(sys, "executable", os.fspath(python))
    disq = Installation(tmp_path / "home", PYTHONPATH="", HF_HUB_OFFLINE="1")
    assert disq.shell("import disq; print(disq.__file__)").startswith(packages)
    assert b"evaluate" in subprocess.check_output([place / "bin" / "disq", "--help"])
    return disq


def test_an_install_from_git_has_its_pages(tmp_path, monkeypatch):
    disq = installed(from_git, tmp_path, monkeypatch)
    try:
        disq.serve("--queues", "none")
        for address in ("/sign-in/", "/static/site.css"):
            assert httpx.get(disq.url + address).is_success
    finally:
        disq.stop()


def test_the_main_job_runs_from_a_wheel(tmp_path, monkeypatch):
    hub_model("FacebookAI/roberta-base")
    disq, model = installed(from_wheel, tmp_path, monkeypatch), write_tiny_model(tmp_path / "model")
    try:
        server = disq.serve("--demo", "--queues", "light")
        disq.run("extract", "demo", "--all")
        disq.run("judge", "demo", "--model", model)
        disq.run("freeze", "demo")
        (report,) = disq.json("evaluate", model, "--bank", "demo@2", "--limit", 2)
        with httpx.Client(base_url=disq.url, follow_redirects=True) as browser:
            browser.get("/")
            password = re.search(r"password (\S+)", server.log.read_text())[1]
            form = {"username": "admin", "password": password}
            home = browser.post(
                "/sign-in/", data=form | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]}
            )
            assert "Demo study" in home.text
            page = browser.get(f"/runs/{report['run']}/").text
            assert "Scores by relation" in page
            assert_every_kind_of_page_opens(browser)
    finally:
        disq.stop()
