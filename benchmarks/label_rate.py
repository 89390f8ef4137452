"""Labels a second through `disq serve`, on SQLite and on PostgreSQL, beside another checkout.

    git worktree add ../released 4d20232
    python -m benchmarks.label_rate --beside ../released

Scripted annotators send one label a request, without a pause, in one study. They share the
machine with the server, so its CPU time for a label is shown too.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, chdir
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.lab_workers import DurablePostgres
from tests.support.crowd import Annotator, Crowd, write_copies
from tests.support.installation import ROOT, Installation
from tests.support.servers import Postgres
from tests.support.waiting import wait_for

OVERLAP = 5


def cpu_seconds(pids: list[int], with_children: bool = False) -> float:
    processes = [psutil.Process(pid) for pid in pids]
    if with_children:
        processes += [child for process in processes for child in process.children()]
    return sum(sum(process.cpu_times()[:2]) for process in processes)


@dataclass(frozen=True)
class Result:
    rate: float  # labels a second
    web: float  # milliseconds of CPU for a label
    database: float

    def __str__(self) -> str:
        cpu = f"{self.web:.1f}" + (f" + {self.database:.1f}" if self.database else "")
        return f"{self.rate:4.0f} a second, {cpu} ms".ljust(31)


class Site:
    """One checkout, serving one study. Its first member has given many labels already."""

    def __init__(
        self, tree: Path, home: Path, postgres: Postgres | None, options: argparse.Namespace
    ) -> None:
        self.site = Installation(home, postgres, PYTHONPATH=str(tree))
        self.options, self.urls, self.servers, self.saved = options, [], [], options.labels

    def fill(self, corpus: Path) -> None:
        self.site.run("import", corpus, "--name", "copies")
        script = Path(__file__).with_name("label_rate_study.py").read_text()
        call = f"enrol({self.options.annotators + 1}, {OVERLAP}, {self.options.labels})"
        made = self.site.shell(f"{script}\n{call}")
        self.veteran, *self.others = map(json.loads, made.splitlines())
        if self.site.postgres:  # as autovacuum does within a minute
            self.site.query("VACUUM ANALYZE")

    def measure(self, members: list[list[str]], processes: int) -> Result:
        while len(self.urls) < processes:
            self.servers.append(self.site.serve("--queues", "none").pid)
            self.urls.append(self.site.url)
        crowd = Crowd(
            Annotator(self.urls[number % processes], *member, thinking=0)
            for number, member in enumerate(members)
        )
        for annotator in crowd:
            annotator.start()
        wait_for(lambda: all(len(annotator.waits) > 2 for annotator in crowd))
        before = self._readings(crowd)
        time.sleep(self.options.seconds)
        after = self._readings(crowd)
        assert all(one.is_alive() for one in crowd), "The items ran out. Ask for more --copies."
        for annotator in crowd:
            annotator.stopping.set()
        for annotator in crowd:
            annotator.join()
        assert not crowd.errors, crowd.errors
        self.saved += len(crowd.acknowledged)
        seconds, labels, web, database = (b - a for a, b in zip(before, after, strict=True))
        return Result(labels / seconds, 1000 * web / labels, 1000 * database / labels)

    def check(self) -> None:
        assert self.site.query("SELECT COUNT(*) FROM annotation_label") == [(self.saved,)]
        answers = "SELECT COUNT(*) FROM annotation_assignment WHERE answer != '' GROUP BY item_id"
        assert max(self.site.query(answers))[0] <= OVERLAP

    def _readings(self, crowd: Crowd) -> tuple[float, ...]:
        postgres = self.site.postgres
        database = cpu_seconds([postgres.process.pid], with_children=True) if postgres else 0
        return time.monotonic(), len(crowd.acknowledged), cpu_seconds(self.servers), database


def cases(sites: list[Site], options: argparse.Namespace) -> Iterator[tuple[str, list[Result]]]:
    yield "1 annotator, new", [site.measure(site.others[:1], 1) for site in sites]
    name = f"1 annotator, after {options.labels:,} labels"
    yield name, [site.measure([site.veteran], 1) for site in sites]
    name = f"{options.annotators} annotators"
    yield name, [site.measure(site.others, 1) for site in sites]
    if sites[0].site.postgres:
        yield f"{name}, 2 web processes", [site.measure(site.others, 2) for site in sites]


def compare(database: str, corpus: Path, options: argparse.Namespace) -> None:
    trees = [ROOT, *([options.beside] if options.beside else [])]
    with ExitStack() as stack:
        postgres = stack.enter_context(DurablePostgres()) if database == "postgresql" else None
        homes = (corpus.with_name(f"{database}-{number}") for number in range(len(trees)))
        sites = [Site(*one, postgres, options) for one in zip(trees, homes, strict=True)]
        for site in sites:
            stack.callback(site.site.stop)
            site.fill(corpus)
        print(f"{database:35}", *(f"{tree.name:31}" for tree in trees))
        for name, results in cases(sites, options):
            ours, *theirs = results
            ratios = (
                f"{ours.rate / one.rate:.1f} times the rate, "
                f"1/{(one.web + one.database) / (ours.web + ours.database):.1f} of the CPU"
                for one in theirs
            )
            print(f"  {name:33}", *results, *ratios, flush=True)
        for site in sites:
            site.check()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("databases", nargs="*", default=["sqlite", "postgresql"])
    parser.add_argument(
        "--beside", type=lambda path: Path(path).resolve(), help="another checkout, to compare with"
    )
    parser.add_argument("--annotators", type=int, default=16)
    parser.add_argument("--copies", type=int, default=150, help="of the demo's 68 pairs")
    parser.add_argument("--labels", type=int, default=5000, help="that one annotator starts with")
    parser.add_argument("--seconds", type=float, default=6, help="for each case")
    options = parser.parse_args()
    if unknown := set(options.databases) - {"sqlite", "postgresql"}:
        parser.error(f"Choose sqlite or postgresql, not {', '.join(unknown)}.")
    if options.beside and not (options.beside / "disqsite").is_dir():
        parser.error(f"{options.beside} is not a checkout of DiSQ.")
    print("Labels a second, and CPU for a label: the web processes' + PostgreSQL's")
    # Leave the current folder, where the other checkout would find our modules.
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        corpus = write_copies(Path(folder), options.copies)
        for database in options.databases:
            compare(database, corpus, options)
    print("No errors. Each acknowledged label is stored once, and no item exceeds its overlap.")


if __name__ == "__main__":
    main()
