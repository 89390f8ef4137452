"""disq events, srl, extract, judge, judges, import-verdicts and their exports"""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from disq.backends.base import configured_device
from disq.errors import DisqError
from disq.support.plurals import how_many
from disqsite.cli import asking
from disqsite.cli.output import (
    AsJson,
    OutputFile,
    TableFormat,
    format_of,
    print_exhibit,
    print_json,
    say,
    warn,
    work_with_progress,
    write,
)
from disqsite.startup import start_django

if TYPE_CHECKING:
    from annotation.models import Corpus, Judge

MODEL_HELP = "A hub name, a folder, or an endpoint's model."
Archive = Annotated[
    str,
    typer.Option("--srl", metavar="PATH", help="AllenNLP's SRL archive, in place of our tagger."),
]


def events(text: str, archive: Archive = "", as_json: AsJson = False) -> None:
    """Print the events in one English argument."""
    from disq.events import extract_events
    from disq.languages import looks_english
    from disq.srl import load_tagger

    if not text.strip():
        raise DisqError('The argument is empty. Give its text, as in: disq events "It rained".')
    if not looks_english(text):
        warn(["This does not look English, and the tagger knows no other language."])
    [found] = extract_events([text], load_tagger(archive, configured_device()))
    if as_json:
        print_json([asdict(event) for event in found])
    else:
        print("\n".join(event.text for event in found))


def srl(file: Path, archive: Archive = "") -> None:
    """Add PropBank frames to JSON Lines of {"words": [...]}."""
    from disq.srl import load_tagger
    from disq.srl.lines import read_lines, with_frames

    rows = with_frames(read_lines(file), load_tagger(archive, configured_device()))
    write((json.dumps(row) + "\n" for row in rows), None)


def extract(
    corpus: str,
    archive: Archive = "",
    max_pairs: Annotated[
        int | None, typer.Option(help="The cap on a discourse's pairs.  [default: 36]")
    ] = None,
    beside_imported: Annotated[
        bool, typer.Option("--all", help="Also in the discourses that came with pairs.")
    ] = False,
    kind: Annotated[
        str, typer.Option("--events", help="roles (the English tagger), or whole (any language).")
    ] = "roles",
    as_json: AsJson = False,
) -> None:
    """Find the events and candidate pairs of a corpus. Repeat it to resume."""
    start_django()
    from annotation.events.languages import WHOLE, tagger_warnings
    from annotation.events.selectors import candidates_of
    from annotation.events.services import Extracting, start_extraction
    from annotation.platform.access import corpus_named, operator
    from disq.events import MAX_PAIRS

    row = corpus_named(operator(), corpus)
    extracting = Extracting(
        archive, MAX_PAIRS if max_pairs is None else max_pairs, beside_imported, kind
    )
    work_with_progress(start_extraction(None, row, extracting, foreground=True))
    doubts = [] if kind == WHOLE else tagger_warnings(row)
    found = candidates_of(row)
    if found.with_imported_pairs:
        kept = how_many(found.with_imported_pairs, "discourse keeps its", "discourses keep their")
        say(f"{kept} imported pairs; see --all.")
    warnings = doubts + found.warnings
    warn(warnings)
    if as_json:
        print_json({"corpus": row.name, **asdict(found), "warnings": warnings})
    else:
        print(f"{row}: {found.extracted:,} discourses extracted, {found.pairs:,} candidate pairs")


def judge(
    corpus: str,
    model: Annotated[
        str, typer.Option(help=f"{MODEL_HELP} By default, the built-in judge.", show_default=False)
    ] = "",
    threshold: Annotated[
        float | None,
        typer.Option(help="How sure the built-in judge must be, from 0 to 1.  [default: 0.6]"),
    ] = None,
    mode: Annotated[str, typer.Option(help="direct, or reasoned as in the paper.")] = "direct",
    endpoint: Annotated[str | None, typer.Option(help="The endpoint that has the model.")] = None,
    dtype: Annotated[str, typer.Option(help=asking.DTYPE_HELP)] = "auto",
    examples: Annotated[Path | None, typer.Option(help="Your own worked examples (TOML).")] = None,
    limit: Annotated[int | None, typer.Option(help="Only the first N discourses.")] = None,
    sample: Annotated[
        int | None, typer.Option(help="Only N random discourses, to try a judge out.")
    ] = None,
    protocol: Annotated[
        str, typer.Option(metavar="NAME|FILE", help="By default, one in the corpus's language.")
    ] = "",
    as_json: AsJson = False,
) -> None:
    """Ask a judge which candidate pairs are salient.

    The built-in judge is for English. A language model should have about 13B parameters or more.
    Repeat the command to resume it, and to retry unreadable replies.
    """
    row = _corpus(corpus)
    from annotation.events.languages import tagger_warnings
    from annotation.judges.services import choose_judge, start_judging
    from annotation.platform.endpoints.model_choice import endpoint_named
    from annotation.platform.protocols.selectors import installed_protocol
    from annotation.studies.results import judge_scores as scores
    from disq.judging.examples import read_examples
    from disq.tables.limits import check_file

    own = None
    if examples:
        check_file(examples, str(examples))
        own = read_examples(examples.read_bytes(), str(examples))
    data = installed_protocol(protocol).data if protocol else None
    chosen = choose_judge(model, dtype, endpoint_named(endpoint), mode, threshold, own, data)
    if scores.lacks_candidates(row):
        warn([scores.why_unscored(row)])
    job = start_judging(None, row, replace(chosen, limit=limit, sample=sample), foreground=True)
    work_with_progress(job)
    assert job.judge  # its first chunk found it
    _print_tally(job.judge, [] if model else tagger_warnings(row), as_json)


def import_verdicts(
    corpus: str,
    file: Path,
    name: Annotated[str, typer.Option(help="The judge's name. By default, the file's.")] = "",
    probability_of: Annotated[
        str, typer.Option(help="What its probabilities are of, if DiSQ asks: yes or verdict.")
    ] = "",
    as_json: AsJson = False,
) -> None:
    """Store a file's verdicts as a judge. `disq export verdicts` writes the table to fill in."""
    row = _corpus(corpus)
    from annotation.judges import verdict_files

    done = verdict_files.import_verdicts(None, row, file, str(file), name, probability_of)
    _print_tally(done.judge, done.warnings, as_json)


def export_verdicts(
    corpus: str,
    judge: Annotated[str, typer.Option(help="Its name. By default, verdicts are blank.")] = "",
    output: OutputFile = None,
    file_format: TableFormat = None,
) -> None:
    """Write a corpus's candidate pairs, with a judge's verdicts or to be judged elsewhere."""
    row = _corpus(corpus)
    from annotation.judges.selectors import judge_named
    from annotation.judges.verdict_files import verdict_lines

    chosen = format_of(output, file_format)
    write(verdict_lines(row, judge_named(row, judge) if judge else None, chosen), output)


def export_scored_pairs(
    corpus: str,
    output: OutputFile = None,
    file_format: TableFormat = None,
) -> None:
    """Write the pairs from which `disq judges` computes its scores."""
    row = _corpus(corpus)
    from annotation.studies.results.judge_scores import scored_lines, scores_of, why_unscored

    if not (scores := scores_of(row)):
        raise DisqError(why_unscored(row))
    write(scored_lines(scores, format_of(output, file_format)), output)


def judges(
    corpus: str,
    judge: Annotated[str, typer.Option(help="Only the judge of this name.")] = "",
    as_json: AsJson = False,
) -> None:
    """Score a corpus's judges against people's links, or against the labels of its studies."""
    row = _corpus(corpus)
    from annotation.judges.selectors import judge_named
    from annotation.pages.judges.exhibits import scores_exhibit
    from annotation.studies.results.judge_scores import report, scores_of

    scores = scores_of(row, [judge_named(row, judge)] if judge else None)
    found = report(row, scores)
    warn(found["warnings"])
    if as_json:
        print_json(found)
        return
    for one in scores:
        print_exhibit(scores_exhibit(one.table()))


def _corpus(name: str) -> "Corpus":
    start_django()
    from annotation.platform.access import corpus_named, operator

    return corpus_named(operator(), name)


def _print_tally(judge: "Judge", warnings: list[str], as_json: bool) -> None:
    from annotation.judges.selectors import tallies, warnings_of
    from annotation.studies.results.judge_scores import flags_of

    [tally] = [tally for tally in tallies(judge.corpus) if tally.judge == judge]
    warn(warnings := [*warnings, *warnings_of(tally), *flags_of(judge)])
    counts = {key: getattr(tally, key) for key in ("yes", "no", "unreadable", "unjudged")}
    if as_json:
        about = {"corpus": judge.corpus.name, "judge": judge.name}
        more = {"runners_up": tally.runners_up, "unaccepted": tally.unaccepted}
        print_json(about | counts | more | {"warnings": warnings})
        return
    if tally.runners_up:
        counts = {"yes": tally.yes, "runners-up": tally.runners_up} | counts
        counts["no"] -= tally.runners_up
    print(f"{judge}: " + ", ".join(f"{count:,} {key}" for key, count in counts.items()))
    if tally.unaccepted:
        advice = " A lower --threshold keeps more." if "threshold" in judge.settings else ""
        print(
            f"It accepted none in {tally.unaccepted:,} of {tally.discourses:,} discourses, which "
            f"a bank leaves out.{advice}"
        )
