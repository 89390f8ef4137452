"""Time and peak memory of `disq import` for a table of relations, and for one ten times as long.

python benchmarks/import_speed.py [--relations 50000] [--events]
"""

import argparse
import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from disq.senses import SENSES
from disq.tables import csv_lines


def relations(count: int) -> Iterator[dict[str, str]]:
    """Rows of made-up words, with arguments and context about as long as the PDTB's."""
    chance = random.Random(0)
    words = ["".join(chance.choices("abcdefghé", k=chance.randint(2, 8))) for _ in range(5000)]
    for number in range(count):
        arg1, arg2, rest = (" ".join(chance.choices(words, k=18)) for _ in range(3))
        yield {
            "id": f"r{number}",
            "arg1": arg1,
            "arg2": arg2,
            "sense": chance.choice(SENSES),
            "context": f"{arg1}. {arg2}, {rest}.",
            "event1": arg1[:40],
            "event2": arg2[:40],
        }


def run_disq(home: Path, *arguments: str) -> tuple[str, float, float]:
    """A command's output, seconds and peak megabytes."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "disqsite", *arguments]
    environment = os.environ | {"DISQ_HOME": str(home), "DATABASE_URL": ""}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"disq {arguments[0]} failed.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return output, time.perf_counter() - started, peak / 1e6


def measure(count: int, events: bool) -> float:
    columns = ["id", "arg1", "arg2", "sense", "context", *["event1", "event2"] * events]
    with TemporaryDirectory() as scratch:
        home, table = Path(scratch, "home"), Path(scratch, "relations.csv")
        with table.open("w", encoding="utf-8", newline="") as file:
            file.writelines(csv_lines(columns, relations(count)))
        run_disq(home, "user", "list")  # so that creating the database is not timed
        named = ("--name", "made-up", "--language", "en")
        output, seconds, peak = run_disq(home, "import", str(table), *named, "--json")
        if json.loads(output)["discourses"] != count:
            raise SystemExit(f"Not every relation was imported: {output}")
        size = table.stat().st_size / 1e6
    print(f"{count:>9,} relations ({size:,.0f} MB): {seconds:6.1f} s, peak {peak:,.0f} MB")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--relations", type=int, default=50_000)
    parser.add_argument("--events", action="store_true", help="give each a pair, so making a bank")
    options = parser.parse_args()
    small, large = (measure(options.relations * times, options.events) for times in (1, 10))
    print(f"Ten times as many take {large / small:.1f} times as long.")


if __name__ == "__main__":
    main()
