"""Results go to standard output; progress and warnings go to standard error."""

import json
import sys
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from disq.errors import DisqError, check_choice
from disq.support.files import explaining_write_errors, written_whole

if TYPE_CHECKING:
    from annotation.models import Job
    from disq.exhibits import Exhibit

AsJson = Annotated[bool, typer.Option("--json", help="Print strict, unrounded JSON.")]
Encoding = Annotated[str, typer.Option(help="Such as cp1250. By default it is detected.")]
TableFormat = Annotated[str | None, typer.Option("--format", help="jsonl or csv.")]
OutputFile = Annotated[
    Path | None, typer.Option("--output", "-o", help="Write here, not to standard output.")
]


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say(f"Warning: {warning}")


def print_json(data: object) -> None:
    print(json.dumps(data, allow_nan=False, indent=2))


def print_exhibit(exhibit: "Exhibit") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    from disq.exhibits import cell_text

    table = Table(*exhibit.columns, title=exhibit.title, title_justify="left", box=box.SIMPLE_HEAD)
    for row in exhibit.rows:
        table.add_row(*map(cell_text, row))
    # Use a wide console, so that a narrow terminal never truncates a number.
    console = Console(markup=False, emoji=False, highlight=False, width=240)
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))
    if exhibit.note:
        print(exhibit.note + "\n")


def write(lines: Iterable[str] | Iterable[bytes], path: Path | None) -> None:
    """Writes UTF-8 to standard output, or to a file that appears only once it is whole."""
    encoded = (line.encode() if isinstance(line, str) else line for line in lines)
    if path is None:
        sys.stdout.buffer.writelines(encoded)
        sys.stdout.buffer.flush()
        return
    if path.exists() and not path.is_file():  # a device or a pipe must not be replaced
        with explaining_write_errors(path), path.open("wb") as file:
            file.writelines(encoded)
        return
    with written_whole(path) as unfinished, unfinished.open("wb") as file:
        file.writelines(encoded)


def empty_folder(path: Path | None) -> Path:
    if path is None or (path.exists() and (not path.is_dir() or any(path.iterdir()))):
        raise DisqError(
            "This writes a folder, and replaces nothing. Name a new or empty one with -o."
        )
    return path


def write_folder(files: Mapping[str, Iterable[str] | Iterable[bytes]], folder: Path) -> None:
    for name, content in files.items():
        with explaining_write_errors(folder):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write(content, folder / name)


def format_of(path: Path | None, chosen: str | None, known: Collection[str] = ()) -> str:
    """The export format: the one chosen, or else the file's extension, or else JSON Lines."""
    from disq.tables import TABLE_FORMATS

    known = known or TABLE_FORMATS
    extension = path.suffix.lower().lstrip(".") if path else ""
    chosen = chosen or (extension if extension in known else "jsonl")
    check_choice("format", chosen, known)
    return chosen


def columns_of(options: Iterable[str] | None) -> dict[str, str]:
    """Reads the values of --column, each of which is FIELD=COLUMN."""
    columns = {}
    for text in options or ():
        field, equals, column = text.partition("=")
        if not equals:
            raise DisqError(f"--column {text} lacks its field. Write it as FIELD={text}.")
        columns[field.strip().lower()] = column.strip()
    return columns


def work_with_progress(job: "Job") -> None:
    """Does a job in this process, with a progress bar. Ctrl-C leaves it ready to resume."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress, TextColumn

    from annotation.platform.jobs.foreground import work_here
    from annotation.platform.jobs.selectors import spend_of
    from disq.backends.endpoint.route import probe_in_words
    from disq.backends.spending import dollars

    cost = TextColumn("{task.fields[cost]}")
    columns = (*Progress.get_default_columns(), MofNCompleteColumn(), cost)
    # In a pipe, the line would be cut to 80 columns.
    console = Console(stderr=True, width=None if sys.stderr.isatty() else len(job.title) + 200)
    with Progress(*columns, console=console, redirect_stdout=False) as progress:
        bar = progress.add_task(escape(job.title), total=job.total, completed=job.done, cost="")
        shown = ""
        try:
            for state in work_here(job):
                if (probed := probe_in_words(state.probe)) != shown:
                    progress.console.print(shown := probed, markup=False, soft_wrap=True)
                progress.update(bar, total=state.total, completed=state.done)
                progress.update(bar, cost="" if state.cost is None else dollars(state.cost))
        finally:
            progress.stop()
            if spend := spend_of(job):
                say(f"Spent: {spend}")
