"""Imports and freezes in real processes, with something happening in the middle of them."""

import signal
import subprocess
import sys

import pytest

from tests.support.lab import DEMO

pytestmark = pytest.mark.slow

PAUSED_IMPORT = f"""
import signal; signal.signal(signal.SIGHUP, signal.SIG_DFL)  # nohup would have it ignored
from pathlib import Path
from disqsite.startup import start_django; start_django()
from annotation.corpora.importing.services import import_corpus
from disq.readers import read_corpus
import_corpus(None, "harbour", read_corpus(Path({str(DEMO)!r})), lambda written: input("paused\\n"))
"""

# Another connection edits a discourse that the freeze has yet to read, and then cancels the job.
DISTURBED_FREEZE = """
import time
from concurrent.futures import ThreadPoolExecutor
from annotation.banks import proposals, freezing
from annotation.platform.jobs import reporting
from annotation.platform.jobs.services import cancel_job
from annotation.platform.jobs.working import work_until_idle
from annotation.models import Bank, Job, Pair, User
from tests.support.lab import add_corpus

corpus, cases, other = add_corpus(), proposals._cases, ThreadPoolExecutor(1)
reporting.REPORT_SECONDS = 0.02

def freeze(happen):
    def disturbed(*arguments):
        for index, case in enumerate(cases(*arguments)):
            if index == 20:
                other.submit(happen).result(timeout=20)
            yield case

    proposals._cases = disturbed
    asked = freezing.Freezing(freezing.Rules(policy="all"), freezes=True)
    job = freezing.start_freezing(User.objects.first(), corpus, asked)
    work_until_idle()
    job.refresh_from_db()
    print(job.state, [bank.pair_count for bank in Bank._base_manager.order_by("pk")])

def cancel_once_it_shows_progress():
    while not (job := Job.objects.filter(state="running", done__gt=0).first()):
        time.sleep(0.01)
    cancel_job(job)

freeze(cancel_once_it_shows_progress)
evidence = proposals.Evidence
def edited_first(corpus):
    other.submit(lambda: Pair.objects.filter(number=1).update(state="excluded")).result(timeout=20)
    return evidence(corpus)
proposals.Evidence = edited_first
freeze(lambda: None)
"""


def test_a_hidden_corpus_is_swept_once_its_process_is_gone_and_no_sooner(disq):
    command, pipe = [sys.executable, "-c", PAUSED_IMPORT], subprocess.PIPE
    with subprocess.Popen(command, env=disq.environment, stdin=pipe, stdout=pipe) as importing:
        assert importing.stdout.readline() == b"paused\n"
        assert "Removing" not in disq.run("job", "list").stderr
        assert disq.query("SELECT count(*) FROM annotation_pair") == [(68,)]
        importing.send_signal(signal.SIGHUP)  # its terminal has closed
    check = "from disqsite.startup import start_django; start_django(upgrade=False)\n"
    check += "from disqsite.upkeep import doctor; print(doctor._leftovers())"
    named = subprocess.run([*command[:2], check], env=disq.environment, stdout=pipe, text=True)
    assert "the corpus 'harbour'" in named.stdout
    assert "the corpus 'harbour'" in disq.run("job", "list").stderr
    assert disq.query("SELECT count(*) FROM annotation_corpus") == [(0,)]
    assert not list(disq.home.glob("corpus-*"))


def test_a_freeze_shows_progress_stops_on_cancel_and_reads_one_snapshot(disq):
    assert disq.shell(DISTURBED_FREEZE).splitlines() == ["cancelled [35]", "done [35, 68]"]
