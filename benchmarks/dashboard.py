"""The dashboard of a study with very many labels, through `disq serve` on SQLite.

    python -m benchmarks.dashboard

Every label here comes from a script. Times are also given as multiples of the empty page /healthz.
"""

import argparse
import json
import random
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.support import crowd as scripted
from tests.support.installation import Installation

DEMO_PAIRS = 68


@contextmanager
def fresh_site() -> Iterator[Installation]:
    with tempfile.TemporaryDirectory() as folder:
        site = Installation(Path(folder))
        try:
            site.serve()
            yield site
        finally:
            site.stop()


def seconds_for(client: httpx.Client, address: str) -> float:
    started = time.perf_counter()
    client.get(address).raise_for_status()
    return time.perf_counter() - started


def empty_page(site: Installation) -> float:
    with httpx.Client(base_url=site.url, trust_env=False) as client:
        return statistics.median(seconds_for(client, "/healthz") for _ in range(200))


def fill_study(labels: int) -> None:
    """Runs inside the installation: 50 scripted raters, two for each item. Prints a sign-in."""
    from django.test import Client

    from annotation.models import User
    from annotation.studies.design.services import create_study
    from annotation.studies.results.label_imports import import_file

    corpus = scripted.add_copies(labels // 2 // DEMO_PAIRS + 1)
    study = create_study(None, name="large", corpus=corpus, size=labels // 2, counterfactuals=0)
    chance = random.Random(0)
    with tempfile.NamedTemporaryFile("w") as file:
        print("item,rater,label", file=file)
        for name, verdict in study.items.values_list("name", "verdict"):
            for rater in chance.sample(range(50), 2):
                print(
                    f"{name},script{rater},{(verdict == 'yes') ^ (chance.random() < 0.1)}",
                    file=file,
                )
        file.flush()
        assert import_file(None, study, Path(file.name)).added == labels
    client = Client()
    client.force_login(User.objects.get(username="admin"))
    print(json.dumps({name: cookie.value for name, cookie in client.cookies.items()}))


def dashboard(labels: int) -> None:
    with fresh_site() as site:
        signed_in = site.shell(f"from benchmarks.dashboard import *; fill_study({labels})")
        options = {"cookies": json.loads(signed_in), "timeout": 120, "trust_env": False}
        with httpx.Client(base_url=site.url, **options) as client:
            first, *later = (seconds_for(client, "/studies/1/") for _ in range(6))
        median, floor = statistics.median(later), empty_page(site)
    print(f"Dashboard, {labels:,} labels by 50 raters: median {median:.2f} s")
    print(f"  That is {median / floor:,.0f} times the empty page")
    print(f"  The first after the server starts: {first:.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--labels", type=int, default=100_000)
    dashboard(parser.parse_args().labels)
