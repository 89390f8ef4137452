"""Measures mined senses against GDTB's annotation, and mining time against the size of the text.

    python benchmarks/mining.py FOLDER [--genres academic,news]

FOLDER holds GDTB's `gold/00` and `raw/00`.
"""

import argparse
import re
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from disq.readers import ReadOptions, preview_corpus
from disq.records import Discourse

TEXT = ReadOptions(format="text")
NEAR = 12  # characters between a connective and its Arg2


def plain(sense: str) -> str:
    """A sense with its direction, but without Belief or SpeechAct."""
    return re.sub(r"\+\w+", "", sense).casefold()


def annotated_senses(gold: Path, text: str, discourse: Discourse) -> set[str]:
    """GDTB's senses for the same occurrence of the connective: the one just before Arg2."""
    senses = set()
    for fields in (line.split("|") for line in gold.read_text("utf-8").splitlines()):
        for start, end in re.findall(r"(\d+)\.\.(\d+)", fields[1]):
            words = text[int(start) : int(end)].casefold().split()
            after = text[int(end) : int(end) + NEAR + 20].casefold()
            if (
                discourse.connective.split()[-1] in words
                and discourse.arg2[:20].casefold() in after
            ):
                senses |= {plain(fields[n]) for n in (8, 9, 11, 12) if fields[n]}
    return senses


def agreement(folder: Path, files: list[Path]) -> None:
    mined, annotated, same, missed = (Counter[str]() for _ in range(4))
    for raw in files:
        genre, text = raw.name.rsplit("_", 1)[0], raw.read_text("utf-8")
        for discourse in preview_corpus(raw, TEXT).discourses:
            senses = annotated_senses(folder / "gold/00" / raw.name, text, discourse)
            for key in (genre, "all"):
                mined[key] += 1
                annotated[key] += bool(senses)
                same[key] += plain(discourse.sense) in senses
            missed[discourse.connective] += bool(senses) and plain(discourse.sense) not in senses
    print(f"{'genre':<20}{'mined':>7}{'annotated':>11}{'same sense':>12}")
    for key in sorted(mined):
        share = same[key] / annotated[key] if annotated[key] else float("nan")
        print(f"{key:<20}{mined[key]:>7}{annotated[key]:>11}{same[key]:>7} {share:>6.1%}")
    print("Disagreements by connective:", dict(+missed))


def speed(files: list[Path]) -> None:
    """Time one line of text and ten times as much, with each copy's sentences made distinct."""
    text = " ".join(" ".join(file.read_text("utf-8").split()) for file in files)[:30_000]
    seconds = []
    with TemporaryDirectory() as scratch:
        for copies in (1, 10):
            path = Path(scratch, f"{copies}.txt")
            path.write_text(" ".join(text.replace(" the ", f" the {n} ") for n in range(copies)))
            times = []
            for _ in range(3):
                start = time.process_time()
                preview_corpus(path, TEXT)
                times.append(time.process_time() - start)
            seconds.append(min(times))
            print(f"{path.stat().st_size:>10,} bytes: {seconds[-1]:.3f} CPU seconds")
    print(f"Ten times the text takes {seconds[1] / seconds[0]:.1f} times as long.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--genres", default="", help="By default, all.")
    args = parser.parse_args()
    files = sorted((args.folder / "raw/00").iterdir())
    if args.genres:
        files = [file for file in files if file.name.split("_")[1] in args.genres.split(",")]
    agreement(args.folder, files)
    speed(files)


if __name__ == "__main__":
    main()
