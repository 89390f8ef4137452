"""disq agreement and disq export labels"""

from pathlib import Path
from typing import Annotated

import typer

from disqsite.cli.output import (
    AsJson,
    Encoding,
    OutputFile,
    TableFormat,
    columns_of,
    format_of,
    print_exhibit,
    print_json,
    write,
)
from disqsite.startup import start_django

LabelColumns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="FIELD=COLUMN", help="Such as rater=WorkerId."),
]
LeaveOut = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME", help="A rater, sheet, survey question or mark that does not count."
    ),
]
Keep = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="One that counts, if DiSQ asks.")
]


def agreement(
    file: Annotated[
        Path, typer.Argument(help="Columns item, rater, label; optionally discourse, relation.")
    ],
    more: Annotated[
        list[Path] | None,
        typer.Argument(help="Further files. One with no rater column is one person's."),
    ] = None,
    judge: Annotated[
        str | None, typer.Option(metavar="RATER", help="The rater whose success rate is wanted.")
    ] = None,
    columns: LabelColumns = None,
    leave_out: LeaveOut = None,
    keep: Keep = None,
    encoding: Encoding = "",
    as_json: AsJson = False,
) -> None:
    """Agreement, kappa and success rate for Yes/No labels made anywhere."""
    from disq.agreement import LabelOptions, agreement_json, exhibits_of, read_ratings

    options = LabelOptions(columns_of(columns), "", leave_out or (), keep or (), encoding)
    ratings = read_ratings(file, judge, options, more or ())
    if as_json:
        print_json(agreement_json(ratings))
        return
    for exhibit in exhibits_of(ratings):
        print_exhibit(exhibit)


def export_labels(
    name: Annotated[str, typer.Argument(help="The study.")],
    file_format: TableFormat = None,
    output: OutputFile = None,
) -> None:
    """Write a study's labels under pseudonyms, with the judge's verdicts."""
    start_django()
    from annotation.platform.access import operator, study_named
    from annotation.studies.results.label_files import label_lines

    chosen = format_of(output, file_format)
    write(label_lines(study_named(operator(), name), chosen), output)
