"""disq score, disq export run, disq import-run, disq leaderboard, disq report and disq ceiling"""

from pathlib import Path
from typing import Annotated

import typer

from disqsite.cli import asking
from disqsite.cli.output import (
    AsJson,
    OutputFile,
    columns_of,
    empty_folder,
    print_exhibit,
    print_json,
    say,
    warn,
    write,
    write_folder,
)
from disqsite.cli.runs import Several, present
from disqsite.startup import start_django


def score(
    file: Annotated[
        Path,
        typer.Argument(
            help="A table with id and answer (or reply), the output of a batch, lm-eval's samples "
            "or Inspect's log."
        ),
    ],
    bank: Annotated[str, typer.Option(help=asking.BANK_HELP)],
    model: Annotated[
        str | None, typer.Option(help="Also store the answers, as a run of this model.")
    ] = None,
    protocol_name: asking.ProtocolName = "",
    layout: asking.Layout = "v1",
    paraphrase: asking.Paraphrase = "plain",
    feature: asking.Feature = "none",
    wording: asking.Wording = None,
    limit: asking.Limit = None,
    sample: asking.Sample = None,
    seed: asking.Seed = 0,
    reasoning: Annotated[
        str, typer.Option(help="How the model was run: off, low, medium or high.")
    ] = "off",
    max_tokens: Annotated[int | None, typer.Option(min=1, help="Its token limit.")] = None,
    columns: Annotated[
        list[str] | None,
        typer.Option("--column", metavar="FIELD=COLUMN", help="Such as answer=prediction."),
    ] = None,
    filter: Annotated[str, typer.Option(help="Which of lm-eval's filters to read.")] = "",
    epoch: Annotated[int | None, typer.Option(help="Which of Inspect's epochs to read.")] = None,
    as_json: AsJson = False,
) -> None:
    """Score answers that were made elsewhere."""
    start_django()
    from disq.backends import Conditions
    from disq.banks.questionnaire import Questionnaire
    from disq.banks.selection import Selection
    from disq.questioning.generator import Variant
    from disq.runs.record import outside_run
    from disq.scoring.answer_files import AnswerOptions, read_answers
    from evaluation.runs.importing.services import store_run

    opened = asking.open_bank(bank)
    protocol = asking.open_protocol(protocol_name, wording, opened.language)
    selection, conditions = Selection(limit, sample, seed), Conditions(reasoning, max_tokens)
    asked = Questionnaire.of(opened, protocol, Variant(layout, paraphrase, feature), selection)
    asked.check()
    options = AnswerOptions(columns_of(columns), filter, epoch)
    answers = read_answers(file, asked.questions(), protocol.reading(), options=options)
    run = outside_run(answers, asked, opened.hash, selection, conditions)
    if model is None:
        warn(asking.outdated(bank))
        report = run.report()
    else:
        run = run.named(model)
        stored = store_run(None, run, asking.stored_bank(bank, opened), file.name)
        say(str(stored))
        report = stored.as_json()
    present(f"{file.name}: {opened.name}, {protocol.name}", report, as_json)
    if as_json:
        print_json(report)


def export_run(
    run: Annotated[str, typer.Argument(help="A finished run's id.")], output: OutputFile = None
) -> None:
    """Write a run as one file, which `disq import-run` reads on another machine."""
    start_django()
    from annotation.platform.access import operator
    from evaluation.access import run_numbered
    from evaluation.runs.records import run_file_lines

    write(run_file_lines(run_numbered(operator(), run)), output)


def import_run(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Run files.")],
    bank: Annotated[
        str | None,
        typer.Option(help=f"{asking.BANK_HELP} By default, the stored bank with each run's hash."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Add runs that were made elsewhere, and score them again. A repeat changes nothing."""
    start_django()
    from disq.runs.files import read_run_file
    from disq.scoring.warnings import heading_of
    from evaluation.runs.importing.services import Source, import_runs

    opened = None
    if bank and asking.is_path(bank):  # check first, so that a wrong bank file is not stored
        opened = asking.open_bank(bank)
        read_run_file(files[0]).on(opened, opened.hash)
    sources = [Source(path, str(path)) for path in files]
    stored = import_runs(None, sources, asking.stored_bank(bank, opened) if bank else None)
    reports = [each.as_json() for each in stored]
    for each, report in zip(stored, reports, strict=True):
        if not as_json:
            print(each)
        for warning in report["warnings"]:
            say(f"{heading_of(warning)} ({each.run}): {warning}")
    if as_json:
        print_json(reports)


def leaderboard(bank: asking.BankName, as_json: AsJson = False) -> None:
    """Rank the models that were asked a bank's questions, on each of its leaderboards."""
    start_django()
    from annotation.platform.access import operator
    from disq.exhibits.of_leaderboards import ranking
    from evaluation.results.rankings import rankings_of
    from evaluation.runs.selectors import whole_runs

    opened = asking.open_bank(bank)
    warn(asking.outdated(bank))
    rankings = rankings_of(operator(), opened.hash)
    if not rankings:
        others = ", ".join(
            dict.fromkeys(str(r.bank) for r in whole_runs(operator()).defer("report"))
        )
        say(f"{opened.name} has no finished run. Banks that have one: {others or 'none'}.")
    if as_json:
        print_json([each.as_json() for each in rankings])
        return
    for each in rankings:
        beside = each.board.beside_people(each.standings)
        print_exhibit(ranking(each.standings, each.subject, beside=beside))
        warn(each.warnings)
        say(f"To add a model: disq evaluate MODEL --like {each.standings[0].best.run}")


def report(
    banks: Annotated[list[str], typer.Argument(metavar="BANK...", help=asking.BANK_HELP)],
    output: Annotated[Path, typer.Option("--output", "-o", help="A new or empty folder.")],
    models: Annotated[Several, typer.Option("--model", help="Only this model. Repeatable.")] = None,
    names: Annotated[
        Several,
        typer.Option("--name", metavar="OLD=NEW", help="What to call a model or bank. Repeatable."),
    ] = None,
    keys: Annotated[
        Several,
        typer.Option("--leaderboard", metavar="KEY", help="Which of a bank's to take. Repeatable."),
    ] = None,
    restricted_text: asking.RestrictedText = False,
) -> None:
    """Write a paper's results: results.tex, its figures and CSV files, and results.html."""
    start_django()
    from annotation.platform.access import operator
    from evaluation.results.choosing import names_in, report_on
    from evaluation.results.report_files import report_files

    folder, stored = empty_folder(output), [asking.stored_bank(bank) for bank in banks]
    made = report_on(operator(), stored, models or [], names_in(names or []), keys or [])
    write_folder(report_files(made, restricted_text), folder)
    print_exhibit(made.scores())
    warn(made.warnings(restricted_text))
    say(f"Wrote {folder / 'results.tex'} and {folder / 'results.html'}.")


def ceiling(
    study: Annotated[str, typer.Argument(help="A ceiling study's name.")], as_json: AsJson = False
) -> None:
    """Score the people who answered a bank's questions: each of them, and their majority."""
    start_django()
    from annotation.platform.access import operator, study_named
    from disq.exhibits.of_people import people_scores
    from evaluation.ceilings.selectors import StudyAnswers

    answers = StudyAnswers(study_named(operator(), study))
    if as_json:
        print_json(answers.as_json())
    elif table := people_scores(answers.ceiling, answers.subject):
        print_exhibit(table)
    else:
        say(answers.ceiling.obstacle or "Nobody has answered enough questions for a score yet.")
