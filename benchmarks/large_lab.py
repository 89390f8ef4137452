"""A large lab's data, and the heavy things that its admin does through the pages.

Each operation returns a few words on how it went.
"""

import html
import json
import random
import re
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx
import psutil

from benchmarks.import_speed import relations
from tests.support.installation import Installation
from tests.support.mock_endpoint import MODEL, Fault, MockEndpoint
from tests.support.servers import free_port

HIDDEN_FIELD = r'<input type="hidden" name="(\w+)" value="([^"]*)"'
ACTIVE_JOBS = "SELECT id FROM annotation_job WHERE state IN ('queued', 'running')"
SIGN_IN = """
from django.test import Client
from annotation.models import User
client = Client()
client.force_login(User.objects.create(username="boss", role="admin"))
print(client.cookies.output(attrs=[""], header="").strip())
"""


def write_corpus(folder: Path, discourses: int) -> Path:
    """Made-up discourses with three pairs each, nine in ten of them salient."""
    path = folder / "large.jsonl"
    with path.open("w", encoding="utf-8") as file:
        for number, row in enumerate(relations(discourses)):
            for pair in range(3):
                own = {"discourse": number, "pair": pair, "salient": (number + pair) % 10 > 0}
                print(json.dumps(row | own | {"event2": row["arg2"][: 30 + 10 * pair]}), file=file)
    return path


class LargeLab:
    def __init__(self, site: Installation, corpus: Path, endpoint: MockEndpoint) -> None:
        self.site, self.file, self.endpoint = site, corpus, endpoint
        self.port, self.slowest = free_port(), 0.0

    def fill(self) -> None:
        """Adds the corpus, a study with 200 raters, and a second judge that is nearly done."""
        site = self.site
        site.run("import", self.file, "--name", "large")
        site.run("endpoint", "add", "mock", self.endpoint.url)
        self.corpus = self.one("SELECT id FROM annotation_corpus WHERE name = 'large'")
        self.bank = self.one(f"SELECT id FROM annotation_bank WHERE corpus_id = {self.corpus}")
        self.imported = self.one(f"SELECT id FROM annotation_judge WHERE corpus_id = {self.corpus}")
        site.run("judge", "large", "--model", MODEL, "--endpoint", "mock", "--limit", "1")
        self.judge = self.one("SELECT MAX(id) FROM annotation_judge")
        site.query(f"DELETE FROM annotation_verdict WHERE judge_id = {self.judge}")
        site.query(
            "INSERT INTO annotation_verdict (judge_id, pair_id, value, reasoning, retries) "
            f"SELECT {self.judge}, pair_id, value, '', 0 FROM annotation_verdict "
            f"WHERE judge_id = {self.imported} AND pair_id % 150 > 0"
        )
        self.cookie = site.shell(SIGN_IN).strip()
        self.serve()
        self.study = self.make_study("large, labelled")
        site.stop()
        labels = self.file.with_name(f"labels-{self.port}.csv")
        labels.write_text(self._labels())
        site.run("labels", "import", "large, labelled", labels)
        if site.postgres:  # as autovacuum does within a minute
            site.query("VACUUM ANALYZE")

    def _labels(self) -> str:
        """Three of 200 scripted raters for each item. As when dealt, runs of items share them."""
        chance, lines = random.Random(0), ["item,rater,label"]
        items = f"SELECT name, verdict FROM annotation_item WHERE study_id = {self.study}"
        for number, (name, verdict) in enumerate(self.site.query(f"{items} ORDER BY position")):
            if number % 10 == 0:
                raters = chance.sample(range(200), 3)
            for rater in raters:
                lines.append(f"{name},rule{rater},{(verdict == 'yes') ^ (chance.random() < 0.1)}")
        return "\n".join(lines)

    def serve(self) -> None:
        self.server, self.is_stuck = self.site.serve("--port", str(self.port)), False
        cookies = dict([self.cookie.split("=")])
        self.browser = httpx.Client(
            base_url=self.site.url, cookies=cookies, timeout=600, trust_env=False
        )

    def restart(self) -> None:
        """Ends whatever outlasted our patience, so that it does not slow the next operation."""
        for process in [*psutil.Process(self.server.pid).children(), self.server]:
            process.kill()
        if self.site.postgres:
            self.site.query(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
                "WHERE datname = current_database() AND pid != pg_backend_pid()"
            )
        self.server.wait()
        self.cancel_jobs()
        self.serve()

    def one(self, statement: str) -> Any:
        return self.site.query(statement)[0][0]

    def open(self, address: str, **form: Any) -> httpx.Response:
        """Gets a page or posts a form. Like a browser, it follows redirects and waits for jobs."""
        reply = self.browser.request("POST" if form else "GET", address, **form)
        self.slowest = max(self.slowest, reply.elapsed.total_seconds())
        if reply.is_redirect:
            return self.open(reply.headers["location"])
        if "job" in reply.url.params and "data-job=" in reply.text:
            while self.site.query(f"{ACTIVE_JOBS} AND id = {reply.url.params['job']}"):
                time.sleep(0.2)
            return self.open(str(reply.url))
        assert "errorlist" not in reply.text, re.findall("errorlist.*", reply.text)
        return reply.raise_for_status()

    def submit(self, page: str, to: str = "", **fields: Any) -> str:
        """Opens a page, and posts its hidden fields along with these. Returns the next page."""
        hidden = re.findall(HIDDEN_FIELD, self.open(page).text)
        data = {name: html.unescape(value) for name, value in hidden} | fields
        return self.open(to or page, data=data).text

    def make_study(self, name: str) -> int:
        size = min(
            10_000, self.one(f"SELECT pair_count FROM annotation_bank WHERE id = {self.bank}")
        )
        design = {"sampling": "proportional", "counterfactuals": 0, "seed": 0, "overlap": 3}
        page = f"/studies/new/?corpus={self.corpus}"
        self.submit(page, name=name, judge=self.imported, size=size, start="on", **design)
        return self.one("SELECT MAX(id) FROM annotation_study")

    def review(self, **choices: Any) -> str:
        usual = {"protocol": "standard", "layouts": "v1", "paraphrases": "plain", "seed": 0}
        usual |= {"features": "none", "dtype": "auto", "chat": "on", "models": f"{MODEL} at mock"}
        return self.submit("/runs/new/", **usual | {"banks": self.bank} | choices)

    def launch(self, **choices: Any) -> str:
        return self.review(**choices, launch="")

    def cancel_jobs(self) -> None:
        self.site.query(
            f"UPDATE annotation_job SET state = 'cancelled' WHERE id IN ({ACTIVE_JOBS})"
        )

    def timed(
        self, start: Callable[[], Any], until: Callable[[], Any] = lambda: True, patience: int = 60
    ) -> str:
        """Says how long it takes from the start until the condition holds."""
        started, self.slowest, self.browser.timeout = time.monotonic(), 0, patience
        try:
            start()
        except httpx.TimeoutException:
            self.is_stuck = True
        while not self.is_stuck and not until():
            self.is_stuck = time.monotonic() - started > patience
            time.sleep(0.2)
        if self.is_stuck:
            return f"not done in {patience} s"
        return f"{time.monotonic() - started:.1f} s, slowest page {self.slowest:.1f} s"

    def is_idle(self) -> bool:
        failed = self.site.query("SELECT title, error FROM annotation_job WHERE state = 'failed'")
        assert not failed, failed
        return not self.site.query(ACTIVE_JOBS)


def paused_downloads(lab: LargeLab) -> str:
    url = urlsplit(lab.site.url)
    request = f"GET /banks/{lab.bank}/pairs.jsonl HTTP/1.1\r\nHost: {url.netloc}\r\n"
    with ExitStack() as readers:
        for _ in range(8):
            reader = readers.enter_context(socket.create_connection((url.hostname, url.port)))
            reader.sendall(f"{request}Cookie: {lab.cookie}\r\n\r\n".encode())
        time.sleep(20)
    return "paused for 20 s"


def make_study(lab: LargeLab) -> str:
    return lab.timed(lambda: lab.make_study("large, new"))


def agreement(lab: LargeLab) -> str:
    return lab.timed(lambda: lab.open(f"/api/v1/studies/{lab.study}/agreement/"))


def latex_table(lab: LargeLab) -> str:
    lines: list[str] = []
    address = f"/studies/{lab.study}/export/?file=tex"
    report = lab.timed(lambda: lines.extend(lab.open(address).text.splitlines()))
    rows = sum(line.endswith("\\\\") for line in lines) - 1
    return f"{report}, {rows:,} rows" if lines else report


def continue_judge(lab: LargeLab) -> str:
    """Asks it about the last pairs, one in 150."""
    return lab.timed(lambda: lab.submit("/jobs/", f"/judges/{lab.judge}/continue/"), lab.is_idle)


def freeze(lab: LargeLab) -> str:
    choices = {"policy": "corrected", "judge": lab.imported}
    page = f"/corpora/{lab.corpus}/freeze/?policy=corrected&judge={lab.imported}"
    report = lab.timed(lambda: lab.submit(page, **choices), lab.is_idle)
    assert lab.one("SELECT MAX(version) FROM annotation_bank") == 2
    return report


def estimate(lab: LargeLab) -> str:
    return lab.timed(lambda: lab.review(sample=30).index('name="launch"'))


def large_launch(lab: LargeLab) -> str:
    """Lasts until the first answer. The run goes on during the next operation."""
    answered = "SELECT id FROM evaluation_answer LIMIT 1"
    layouts = ["v1", "v2", "v3", "v4"]
    return lab.timed(lambda: lab.launch(layouts=layouts), lambda: lab.site.query(answered))


def small_run(lab: LargeLab) -> str:
    demo = lab.one("SELECT id FROM annotation_bank WHERE name = 'copies'")
    scored = f"SELECT id FROM evaluation_run WHERE bank_id = {demo} AND report IS NOT NULL"
    report = lab.timed(lambda: lab.launch(banks=demo, sample=1), lambda: lab.site.query(scored), 30)
    lab.cancel_jobs()
    return report


def poll_jobs(lab: LargeLab) -> str:
    """Launches 200 runs, and polls them five times as their page does."""
    demo = lab.one("SELECT id FROM annotation_bank WHERE name = 'copies'")
    lab.endpoint.fault_for = lambda prompt: Fault(429, seconds=5)  # so that no job ends
    models = "\n".join(f"model-{number} at mock" for number in range(200))
    page = lab.launch(banks=demo, sample=1, models=models)
    jobs = re.findall(r'data-job="(\d+)"', page)
    addresses = [f"/jobs/progress/?jobs={','.join(jobs)}"]
    report = lab.timed(lambda: [lab.open(address) for address in addresses * 5])
    lab.cancel_jobs()
    lab.endpoint.fault_for = lambda prompt: None
    return f"{report}, for {5 * len(addresses):,} requests"


def broken_import(lab: LargeLab) -> str:
    """Kills an import once it has written a part, and starts a second server."""
    hidden = "SELECT id FROM annotation_corpus WHERE NOT ready"
    written = f"SELECT COUNT(*) FROM annotation_discourse WHERE corpus_id IN ({hidden})"
    importing = lab.site.start("import", lab.file, "--name", "broken")
    while lab.one(written) < 1000:
        assert importing.poll() is None, importing.log.read_text()
        time.sleep(0.2)
    importing.kill()
    importing.wait()
    url = lab.site.url
    report = lab.timed(lambda: lab.site.serve(), lambda: not lab.site.query(hidden), 30)
    lab.site.url = url
    lab.site.processes[-1].terminate()
    return f"swept: {report.partition(',')[0]}"


def delete_corpus(lab: LargeLab) -> str:
    page = f"/corpora/{lab.corpus}/delete/"
    there = f"SELECT id FROM annotation_corpus WHERE id = {lab.corpus}"
    return lab.timed(lambda: lab.submit(page, name="large"), lambda: not lab.site.query(there))


OPERATIONS: dict[str, Callable[[LargeLab], str]] = {
    "Making a study of 10,000": make_study,
    "Agreement among 200 raters": agreement,
    "Their table in LaTeX": latex_table,
    "Continuing a judge": continue_judge,
    "Freezing": freeze,
    "Estimating a sample of 30": estimate,
    "Launching four runs of it all": large_launch,
    "A small run behind them": small_run,
    "Polling 200 jobs": poll_jobs,
    "Eight paused downloads": paused_downloads,
    "A broken import": broken_import,
    "Deleting the corpus": delete_corpus,
}
