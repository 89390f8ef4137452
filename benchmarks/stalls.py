"""How long annotators wait while an admin does the heaviest things that a large lab does.

    git worktree add ../released 4d20232
    python -m benchmarks.stalls --beside ../released

Scripted annotators label throughout, and at last finish their study. The command fails if this
checkout gives an error, misses the overlap, or answers under 99% of labels within a second.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, chdir
from pathlib import Path

from benchmarks.lab_workers import DurablePostgres
from benchmarks.large_lab import OPERATIONS, LargeLab, write_corpus
from tests.support.crowd import Annotator, Crowd, assert_each_label_once, write_copies
from tests.support.installation import ROOT, Installation
from tests.support.mock_endpoint import mock_endpoint
from tests.support.waiting import wait_for

OVERLAP = 3


def enrolled(site: Installation, copies: Path, people: int) -> list[list[str]]:
    """Makes the study that is labelled throughout, and gives each member's sign-in."""
    site.run("import", copies, "--name", "copies")
    script = Path(__file__).with_name("label_rate_study.py").read_text()
    made = site.shell(f"{script}\nenrol({people}, {OVERLAP}, 0)")
    return [json.loads(line) for line in made.splitlines()]


def waits_during(crowd: Crowd, work: Callable[[], str]) -> tuple[str, list[float]]:
    """What the work reports, and the time of every reply that overlapped with it, sorted."""
    assert all(one.is_alive() for one in crowd), "The items ran out. Ask for more --copies."
    before = [len(one.waits) for one in crowd]
    report = work()
    after = [len(one.waits) for one in crowd]
    wait_for(lambda: all(len(one.waits) > n for one, n in zip(crowd, after, strict=True)))
    waits = (wait for one, n in zip(crowd, before, strict=True) for wait in one.waits[n:])
    return report, sorted(waits)


def measure(lab: LargeLab, members: list[list[str]], is_ours: bool) -> bool:
    """Prints a line for each operation, and says whether every target was met."""
    crowd = Crowd(Annotator(lab.site.url, *member, thinking=1) for member in members)
    for annotator in crowd:
        annotator.start()
    wait_for(lambda: all(one.waits for one in crowd))
    print(f"  {'':32}{'labels':>7}{'99%, s':>8}{'worst':>7}{'errors':>7}")
    quick = True
    for name, operation in OPERATIONS.items():
        errors = crowd.errors.total()
        report, waits = waits_during(crowd, lambda run=operation: run(lab))
        most = waits[-1 - len(waits) // 100]
        figures = f"{len(waits):7}{most:8.2f}{waits[-1]:7.2f}{crowd.errors.total() - errors:7}"
        print(f"  {name:32}{figures}  {report}", flush=True)
        quick &= most < 1 and not lab.is_stuck
        if lab.is_stuck:
            lab.restart()
            waits_during(crowd, str)  # until all have reconnected
    for annotator in crowd:
        annotator.thinking = 0
        if not is_ours:
            annotator.stopping.set()
    for annotator in crowd:
        annotator.join()
    return not is_ours or (is_whole(lab.site, crowd) and quick)


def is_whole(site: Installation, crowd: Crowd) -> bool:
    assert_each_label_once(site, crowd)
    counts = site.query(
        "SELECT COUNT(given.id) FROM annotation_item item "
        "JOIN annotation_study study ON study.id = item.study_id "
        "LEFT JOIN annotation_assignment given ON given.item_id = item.id AND given.answer != '' "
        "WHERE study.name NOT LIKE 'large%' GROUP BY item.id"
    )
    print(f"  {len(counts):,} items have {min(counts)[0]} to {max(counts)[0]} labels, each once.")
    return set(counts) == {(OVERLAP,)} and not crowd.errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("databases", nargs="*", default=["sqlite", "postgresql"])
    parser.add_argument("--beside", type=lambda path: Path(path).resolve(), help="another checkout")
    parser.add_argument("--discourses", type=int, default=50_000, help="with three pairs each")
    parser.add_argument("--annotators", type=int, default=20, help="each thinks for a second")
    parser.add_argument("--copies", type=int, default=40, help="of the demo, for them to label")
    options = parser.parse_args()
    trees = [ROOT, *([options.beside] if options.beside else [])]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.enter_context(chdir(folder))  # or the other checkout would find our modules
        endpoint = stack.enter_context(mock_endpoint())
        corpus, copies = (
            write_corpus(folder, options.discourses),
            write_copies(folder, options.copies),
        )
        labs = {}
        for database in options.databases:
            postgres = stack.enter_context(DurablePostgres()) if database != "sqlite" else None
            for tree in trees:
                site = Installation(folder / f"{len(labs)}", postgres, PYTHONPATH=str(tree))
                stack.callback(site.stop)
                labs[database, tree] = LargeLab(site, corpus, endpoint)

        def fill(lab: LargeLab) -> list[list[str]]:
            members = enrolled(lab.site, copies, options.annotators)
            lab.fill()
            return members

        met, started = [], time.monotonic()
        members = list(ThreadPoolExecutor(2).map(fill, labs.values()))
        print(f"Filling the labs took {time.monotonic() - started:.0f} s.")
        for ((database, tree), lab), own in zip(labs.items(), members, strict=True):
            print(f"{tree.name} on {database}", flush=True)
            lab.serve()
            met.append(measure(lab, own, tree == ROOT))
            lab.site.stop()
    raise SystemExit(None if all(met) else "A target was missed.")


if __name__ == "__main__":
    main()
