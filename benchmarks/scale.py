"""Results pages over a million answers, a run's memory as its bank grows, and the command's start.

    python -m benchmarks.scale

The answers are random numbers, in a throwaway database. No model is asked.
"""
# ruff: noqa: E402 (Django starts between the imports)

import os
import random
import subprocess
import sys
import tempfile
import time
import tracemalloc
from dataclasses import replace
from statistics import median

os.environ["DISQ_HOME"] = (home := tempfile.TemporaryDirectory()).name
os.environ.pop("DATABASE_URL", None)
os.environ.pop("CELERY_BROKER_URL", None)

from disqsite.startup import start_django

start_django()

from django.db import connection
from django.test import Client

from annotation.corpora.importing.services import import_corpus
from annotation.platform.accounts.services import create_user, new_password
from annotation.platform.jobs.foreground import work_here
from disq import backends
from disq.questioning.generator import LAYOUTS
from disq.questioning.protocol import load_protocol
from disq.readers import read_corpus
from disq.support.hashing import text_hash
from evaluation.models import Answer, Run
from evaluation.runs.plans import Plan
from evaluation.runs.services import launch
from tests.support.banks import DEMO

MODELS = 30  # in four layouts, on a bank of TED's size


class Dice:
    info = backends.ModelInfo("dice", "", "float32", "cpu", "probabilities", False)

    def answer_keys(self, prompts, reading):
        return [text_hash(prompt) for prompt in prompts]

    def answer(self, prompts, reading):
        for index, true in enumerate(random.random() for _ in prompts):
            yield index, backends.Answer(true > 0.5, true, 1 - true, (("True", true),) * 5)


def job_on(copies, layouts):
    content = read_corpus([DEMO])
    discourses = tuple(
        replace(discourse, number=n, arg1=f"{discourse.arg1} {n}")
        for n, discourse in enumerate(content.discourses * copies)
    )
    bank = import_corpus(
        None, f"times {copies}", replace(content, discourses=discourses)
    ).banks.get()
    plan = Plan(["dice"], [bank], load_protocol(), layouts, reuse=False)
    return launch(None, plan, foreground=True).runs.first().job


def copy_runs(runs):
    """As if other models had given the same answers."""
    columns = [f.column for f in Answer._meta.fields if f.column not in ("id", "run_id")]
    names = ", ".join(map(connection.ops.quote_name, columns))
    statement = f"INSERT INTO evaluation_answer (run_id, {names}) "
    statement += f"SELECT %s, {names} FROM evaluation_answer WHERE run_id = %s"
    for model in range(1, MODELS):
        for original in runs:
            run = Run.objects.get(pk=original.pk)
            run.pk, run.model_name = None, f"dice {model}"
            run.save()
            with connection.cursor() as cursor:
                cursor.execute(statement, [run.pk, original.pk])


def seconds(action, repeats=5):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return median(times)


def pages():
    job = job_on(20, LAYOUTS)
    list(work_here(job))
    copy_runs(list(job.runs.all()))
    run, client = job.runs.first(), Client(SERVER_NAME="localhost")
    client.force_login(create_user(None, "reader", "researcher", new_password()))
    board, page = f"/leaderboards/{run.leaderboard}/", f"/runs/{run.pk}/"
    print(f"{Answer.objects.count():,} answers in {Run.objects.count()} runs")
    base = seconds(lambda: client.get("/healthz"))
    for name, address in {
        "leaderboard": board,
        "its first figure": f"{board}?exhibit=ranking&format=svg",
        "results page": page,
        "its first figure ": f"{page}?exhibit=relations&format=svg",
        "inconsistent answers": f"{page}questions/?only=inconsistent",
        "export of a run": f"{page}answers.csv",
    }.items():
        assert client.get(address).status_code == 200
        taken = seconds(lambda address=address: client.get(address).getvalue())
        print(f"  {name:22} {taken:6.3f} s, {taken / base:,.0f} times an empty page")


def memory():
    for copies in (4, 40, 400):
        job, asking = job_on(copies, ["v1"]), 0
        tracemalloc.start()
        for state in work_here(job):
            peak = tracemalloc.get_traced_memory()[1] / 1e6
            asking = peak if state.active else asking
        tracemalloc.stop()
        print(f"{job.total:,} questions: at most {asking:.1f} MB asking, {peak:.1f} MB scoring")


backends.load = lambda spec: Dice()
pages()
memory()
for command in (["-c", "pass"], ["-m", "disqsite", "--help"]):
    taken = seconds(
        lambda command=command: subprocess.run([sys.executable, *command], capture_output=True)
    )
    print(f"python {' '.join(command)}: {taken:.3f} s")
