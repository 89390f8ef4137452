"""disq labels: importing a study's labels, and choosing whose count"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from disq.errors import DisqError
from disqsite.cli.output import Encoding, OutputFile, columns_of, print_exhibit, warn, write
from disqsite.cli.studies import Keep, LabelColumns, LeaveOut
from disqsite.startup import start_django

if TYPE_CHECKING:
    from annotation.models import LabelImport, Study

app = typer.Typer(help="Import a study's labels, and choose whose count.", no_args_is_help=True)

StudyName = Annotated[str, typer.Argument(metavar="STUDY")]
Undo = Annotated[bool, typer.Option("--undo", help="Count the labels again.")]
Reason = Annotated[str, typer.Option(help="Why, for the record.")]


@app.command()
def sheet(name: StudyName, output: OutputFile = None) -> None:
    """Write the blank CSV sheet, for labelling elsewhere."""
    study = _study(name)
    from annotation.studies.results.label_files import sheet_lines

    write(sheet_lines(study), output)


@app.command("import")
def import_labels(
    name: StudyName,
    file: Path,
    rater: Annotated[
        str, typer.Option(help="Whose labels they are, in rows that name nobody.")
    ] = "",
    columns: LabelColumns = None,
    leave_out: LeaveOut = None,
    keep: Keep = None,
    encoding: Encoding = "",
    replace: Annotated[
        int | None, typer.Option(metavar="NUMBER", help="The import that this one replaces.")
    ] = None,
) -> None:
    """Import labels that were made elsewhere, all or none."""
    study = _study(name)
    from annotation.studies.results.label_imports import import_file
    from disq.agreement import LabelOptions

    old = None if replace is None else _import(study, replace)
    options = LabelOptions(
        columns_of(columns), rater.strip(), leave_out or (), keep or (), encoding
    )
    done = import_file(None, study, file, options=options, replaces=old)
    warn(done.warnings)
    number = f" This is import {done.record.pk}." if done.record else ""
    print(f"New labels imported: {done.added:,}.{number}")


@app.command()
def imports(name: StudyName) -> None:
    """List a study's imports, with their numbers."""
    study = _study(name)
    from annotation.studies.results.label_imports import imports_of
    from disq.exhibits import Cell, Exhibit

    listed = imports_of(study).values_list("pk", "name", "size", "raters", "withdrawn")
    rows: list[list[Cell]] = [
        [str(pk), *facts, "withdrawn" if withdrawn else "counts"]
        for pk, *facts, withdrawn in listed
    ]
    columns = ["Number", "File", "Labels", "Raters", "Status"]
    print_exhibit(Exhibit("imports", f"Imports of {study}", columns, rows))


@app.command()
def withdraw(name: StudyName, number: int, undo: Undo = False, reason: Reason = "") -> None:
    """Stop an import's labels from counting. Its items return to the pool."""
    record = _import(_study(name), number)
    from annotation.studies.results.withdrawals import withdraw_import

    withdraw_import(None, record, not undo, reason)
    print(f"{record} is {'restored' if undo else 'withdrawn'}.")


@app.command()
def set_aside(name: StudyName, rater: str, undo: Undo = False, reason: Reason = "") -> None:
    """Stop the labels of one person, given by name or pseudonym, from counting."""
    study = _study(name)
    from annotation.studies.results import withdrawals
    from annotation.studies.results.raters import member_called

    member = member_called(study, rater)
    withdrawals.set_aside(None, member, not undo, reason)
    print(f"The labels of {member.name} ({member}) {'count again' if undo else 'are set aside'}.")


def _study(name: str) -> "Study":
    start_django()
    from annotation.platform.access import operator, study_named

    return study_named(operator(), name)


def _import(study: "Study", number: int) -> "LabelImport":
    if record := study.imports.filter(pk=number).first():
        return record
    raise DisqError(f"{study} has no import {number}. `disq labels imports` lists them.")
