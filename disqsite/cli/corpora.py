"""disq import, fetch and export corpus"""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from disq.errors import DisqError, check_choice
from disqsite.cli.output import (
    AsJson,
    Encoding,
    OutputFile,
    TableFormat,
    columns_of,
    format_of,
    print_json,
    say,
    warn,
    write,
)
from disqsite.startup import start_django

if TYPE_CHECKING:
    from rich.progress import Progress

    from annotation.models import Corpus
    from disq.readers import CorpusContent
    from disq.readers.fetch import Source

_EXAMPLES = 3  # skipped rows to show for each reason

Types = Annotated[
    list[str] | None,
    typer.Option("--type", help="Only this relation type: implicit, explicit, altlex or altlexc."),
]
Documents = Annotated[
    list[str] | None, typer.Option("--document", help="Only this document; * stands for anything.")
]
Labels = Annotated[
    list[str] | None,
    typer.Option("--label", help="Only this label of an RST corpus; * stands for anything."),
]


def import_files(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files, folders or zips.")],
    name: Annotated[str, typer.Option(help="What to call the corpus.")],
    format: Annotated[
        str,
        typer.Option(help="text mines plain text. Any other format is detected by default."),
    ] = "",
    columns: Annotated[
        list[str] | None,
        typer.Option(
            "--column",
            metavar="FIELD=COLUMN",
            help="Such as arg1=first_sentence. Repeat a field if sheets or files differ.",
        ),
    ] = None,
    header_row: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=0, help="A table's header row, or 0 for none. By default it is found."
        ),
    ] = None,
    skip_sheets: Annotated[
        list[str] | None, typer.Option("--skip-sheet", help="Leave this sheet of a workbook out.")
    ] = None,
    empty_salient: Annotated[
        str, typer.Option(metavar="yes|no", help="What an empty salient cell means.")
    ] = "",
    direction: Annotated[
        str, typer.Option(help="Of dir in an unchecked DISRPT corpus: usual, reversed or pdtb.")
    ] = "",
    encoding: Encoding = "",
    language: Annotated[
        str,
        typer.Option(metavar="CODE", help="Such as de. By default the file's own, or else en."),
    ] = "",
    types: Types = None,
    sections: Annotated[
        list[str] | None, typer.Option("--section", help="Only this section, or a range: 2-21.")
    ] = None,
    documents: Documents = None,
    keep_explicit: Annotated[
        bool, typer.Option("--keep-explicit", help="Leave explicit connectives in their arguments.")
    ] = False,
    labels: Labels = None,
    max_per_sense: Annotated[
        int | None, typer.Option(metavar="N", help="Keep at most N mined discourses of a sense.")
    ] = None,
    licence: Annotated[str, typer.Option(help="The terms of use, which exports carry.")] = "",
    credit: Annotated[str, typer.Option(help="Who made the corpus, which exports carry.")] = "",
    skipped: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write every skipped row here, as CSV.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Import a corpus. One that already has pairs also becomes bank NAME, version 1."""
    start_django()
    from annotation.corpora.importing.services import check_name
    from disq.readers import ReadOptions, preview_corpus
    from disq.readers.collector import NOT_READ
    from disq.readers.content import listed, skipped_lines

    check_name(name)
    names: dict[str, list[str]] = {}
    for text in columns or ():
        [(field, column)] = columns_of([text]).items()
        names.setdefault(field, []).append(column)
    options = ReadOptions(
        format=format.lower(),
        encoding=encoding,
        header_row=header_row,
        columns=names,
        skip_sheets=skip_sheets or (),
        empty_salient=empty_salient.lower(),
        direction=direction.lower(),
        relation_types=listed(*types or []),
        sections=listed(*sections or []),
        documents=listed(*documents or []),
        keep_explicit=keep_explicit,
        labels=listed(*labels or []),
        max_per_sense=max_per_sense,
        language=language,
    )
    if skipped and skipped.resolve() in [path.resolve() for path in paths]:
        raise DisqError(f"{skipped} is being imported. Give --skipped another file.")
    with _progress() as progress:
        bar = progress.add_task("Reading", total=1)
        content = preview_corpus(paths, options, report=lambda n: progress.update(bar, completed=n))
    if content.question:
        raise content.question
    if skipped:
        write(skipped_lines(content.skipped), skipped)
    if content.problem:
        unmapped = (
            content.sample and content.sample.columns and {*content.skipped_counts} <= {NOT_READ}
        )
        raise DisqError(
            content.problem + (" Use --column FIELD=COLUMN or --header-row N." if unmapped else "")
        )
    _store(name, content, as_json, licence=licence, credit=credit)
    if len(content.skipped) > _EXAMPLES and not skipped:
        say(f"To list every skipped row: disq export corpus {shlex.quote(name)} --skipped")


def fetch(
    source_name: Annotated[
        str, typer.Argument(metavar="[NAME]", help="Leave it out for a list.", show_default=False)
    ] = "",
    name: Annotated[str, typer.Option(help="What to call the corpus, if not NAME.")] = "",
    types: Types = None,
    documents: Documents = None,
    labels: Labels = None,
    as_json: AsJson = False,
) -> None:
    """Download and import a known public corpus or bank."""
    from disq.readers import ReadOptions
    from disq.readers.content import listed
    from disq.readers.fetch import fetch_corpus, source_named

    if not source_name:
        _list_sources(as_json)
        return
    source = source_named(source_name)
    start_django()
    from django.conf import settings

    from annotation.corpora.importing.services import check_name

    name = name or source_name.lower()
    check_name(name)
    say(f"{source.summary}\nLicence: {source.licence}\nCredit: {source.credit}")
    options = ReadOptions(
        relation_types=listed(*types or []),
        documents=listed(*documents or []),
        labels=listed(*labels or []),
    )
    with _progress() as progress:
        bar = progress.add_task("Downloading", total=len(source.paths))
        base_url = settings.DISQ_FETCH_URL
        content = fetch_corpus(source, base_url, options, lambda: progress.advance(bar))
    if source.wording_script:
        _fetch_wording(source, settings.DISQ_FETCH_URL, settings.DISQ_PAPER_WORDING)
    _store(name, content, as_json)


def export_corpus(
    name: str,
    format: TableFormat = None,
    output: OutputFile = None,
    skipped: Annotated[
        bool, typer.Option("--skipped", help="Write the rows that its import skipped, as CSV.")
    ] = False,
) -> None:
    """Write a corpus, one row per discourse."""
    start_django()
    from annotation.corpora.importing.reports import skipped_csv
    from annotation.corpora.selectors import corpus_lines
    from annotation.platform.access import corpus_named, operator

    corpus = corpus_named(operator(), name)
    if skipped:
        check_choice("format", format or "csv", ["csv"])
        write([skipped_csv(corpus)], output)
        return
    write(corpus_lines(corpus, format_of(output, format)), output)


def _list_sources(as_json: bool) -> None:
    from disq.readers.fetch import known_sources

    sources = known_sources().items()
    if as_json:
        print_json([{"name": n, "summary": s.summary, "licence": s.licence} for n, s in sources])
        return
    for name, source in sources:
        print(f"{name:<9}{source.summary}\n{'':<9}Licence: {source.licence}")


def _fetch_wording(source: "Source", base_url: str, path: Path) -> None:
    from disq.readers.fetch import fetch_wording, save_wording

    try:
        save_wording(fetch_wording(source, base_url), source, path)
    except DisqError as error:
        say(
            f"Warning: {error} Until their wording is fetched, `paper` runs are marked as reworded."
        )
    else:
        say(f"`paper` runs now use the authors' wording, saved in {path}.")


def _progress() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    return Progress(
        console=console, redirect_stdout=False, transient=True, disable=not console.is_terminal
    )


def _store(name: str, content: "CorpusContent", as_json: bool, **terms: str) -> None:
    """Import and report. `terms` are the licence and the credit that the user gave."""
    from annotation.corpora.importing.services import import_corpus
    from annotation.models import Corpus

    known = Corpus.objects.filter(name=name).first()
    with _progress() as progress:
        bar = progress.add_task("Importing", total=len(content.discourses))
        corpus = import_corpus(
            None, name, content, lambda n: progress.update(bar, completed=n), **terms
        )
    _explain(content)
    if known:
        _explain_repeat(known, corpus, content)
    if as_json:
        print_json(
            {
                "corpus": corpus.name,
                "format": content.format,
                "discourses": len(content.discourses),
                "pairs": content.pair_count,
                "imported_rows": content.imported_rows,
                "skipped": content.skipped_counts,
                "warnings": content.warnings,
            }
        )
        return
    print(
        f"{name} ({content.format}): {len(content.discourses):,} discourses and "
        f"{content.pair_count:,} pairs, from {content.imported_rows:,} rows. "
        f"Rows skipped: {len(content.skipped):,}."
    )
    if bank := corpus.banks.order_by("pk").first():
        print(f"Its salient pairs are bank {bank}.")
    elif not (known or content.pair_count):
        say(f"Next, find its events: disq extract {shlex.quote(name)}")


def _explain(content: "CorpusContent") -> None:
    warn(content.warnings)
    for reason, count in content.skipped_counts.items():
        say(f"Skipped, {reason}: {count:,}")
        for row in [row for row in content.skipped if row.reason == reason][:_EXAMPLES]:
            say(f"  {row.file}, {row.place}: {row.detail}")


def _explain_repeat(before: "Corpus", corpus: "Corpus", content: "CorpusContent") -> None:
    held = f"{corpus.name} holds these discourses already"
    if before.language != corpus.language:
        say(f"{held}. Its language is now {corpus.language}.")
    if (before.licence, before.credit) != (corpus.licence, corpus.credit):
        say(f"{held}, so only its licence or credit was changed. Freeze again for a bank with it.")
    elif before.language == corpus.language:
        say(f"{held}, so nothing was changed.")
        if content.licence not in ("", corpus.licence) or content.credit not in ("", corpus.credit):
            warn(["The source gives another licence or credit. Edit them on the corpus's page."])
