"""Count how the reader fares on the labelled replies in tests/fixtures/replies.

python -m benchmarks.replies
"""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from disq.backends.answer_words import read_text
from disq.questioning.protocol import load_protocol

FOLDER = Path(__file__).parents[1] / "tests/fixtures/replies"


def graded(name: str) -> Iterator[tuple[str, str]]:
    """Yield (grade, reply) for each reply of a set."""
    rows = [json.loads(line) for line in (FOLDER / f"{name}.jsonl").read_text().splitlines()]
    words = {
        language: load_protocol(f"standard-{language}" if language else "standard").reading().words
        for language in {row.get("language") for row in rows}
    }
    for row in rows:
        read, given = read_text(row["reply"], words[row.get("language")]).value, row["answer"]
        if given is None:
            yield "no answer, left unread" if read is None else "guessed", row["reply"]
        else:
            yield {given: "read", not given: "opposite", None: "unread"}[read], row["reply"]


if __name__ == "__main__":
    for path in sorted(FOLDER.glob("*.jsonl")):
        grades = list(graded(path.stem))
        print(path.stem, len(grades), dict(Counter(grade for grade, _ in grades)))
        for grade, reply in grades:
            if grade in ("opposite", "guessed", "unread"):
                print(f"  {grade}: {reply!r}")
