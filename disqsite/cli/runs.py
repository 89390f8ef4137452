"""disq evaluate and disq export answers"""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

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
    from evaluation.models import Run
    from evaluation.runs.estimates import Estimate

Several = list[str] | None


def evaluate(
    models: Annotated[
        list[str],
        typer.Argument(metavar="MODEL...", help="A hub name, a folder, or an endpoint's model."),
    ],
    banks: Annotated[
        Several, typer.Option("--bank", help=f"{asking.BANK_HELP} Repeatable.")
    ] = None,
    like: Annotated[
        str | None,
        typer.Option(metavar="RUN", help="Ask this run's questions, in place of a --bank."),
    ] = None,
    protocol_name: asking.ProtocolName = "",
    layouts: Annotated[
        Several, typer.Option("--template", help="v1 (default), v2, v3, v4 or all. Repeatable.")
    ] = None,
    paraphrases: Annotated[
        Several, typer.Option("--paraphrase", help="plain (default), p1 or p2. Repeatable.")
    ] = None,
    features: Annotated[
        Several,
        typer.Option(
            "--feature", help="none (default), conn, context, history or no-text. Repeatable."
        ),
    ] = None,
    wording: asking.Wording = None,
    limit: asking.Limit = None,
    sample: asking.Sample = None,
    seed: asking.Seed = 0,
    endpoint: Annotated[str | None, typer.Option(help="The endpoint that has the models.")] = None,
    dtype: Annotated[str, typer.Option(help=asking.DTYPE_HELP)] = "auto",
    revision: Annotated[str, typer.Option(help="A hub model's branch, tag or commit.")] = "",
    chat: Annotated[bool, typer.Option(help="Use the model's chat template.")] = True,
    reasonings: Annotated[
        Several, typer.Option("--reasoning", help="off (default), low, medium or high. Repeatable.")
    ] = None,
    max_tokens: Annotated[
        int | None, typer.Option(min=1, help="The token limit of one reply with its reasoning.")
    ] = None,
    reuse: Annotated[
        bool | None,
        typer.Option(
            "--reuse/--no-reuse",
            help="Reuse stored answers. By default local models do, and endpoints do not.",
        ),
    ] = None,
    max_cost: Annotated[
        float | None,
        typer.Option(metavar="AMOUNT", help="Stop, resumably, at so many US dollars in all."),
    ] = None,
    difference: Annotated[
        float | None,
        typer.Option(help="Say what sample detects this difference in DiSQ. By default, 0.05."),
    ] = None,
    pilot: Annotated[
        bool, typer.Option("--pilot", help="Base the estimate on a few paid questions.")
    ] = False,
    anyway: asking.Anyway = False,
    resume: Annotated[bool, typer.Option(help="Go on with the same unfinished command.")] = True,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say how large it is.")] = False,
    as_json: AsJson = False,
) -> None:
    """Put a bank's questions to a model, and score it. Repeat an interrupted command to resume."""
    if not (banks or like):
        raise typer.BadParameter("Name a bank with --bank, or an earlier run with --like.")
    start_django()
    from annotation.banks.services import written_file
    from annotation.platform.access import operator
    from annotation.platform.endpoints.model_choice import endpoint_named
    from disq.banks.selection import Selection
    from disq.questioning.generator import LAYOUTS
    from evaluation.access import run_numbered
    from evaluation.runs.estimates import estimate
    from evaluation.runs.pilots import start_pilots
    from evaluation.runs.plans import USUAL_DIFFERENCE, Plan
    from evaluation.runs.selectors import full_report
    from evaluation.runs.services import launch, launch_or_resume

    banks, earlier = banks or [], run_numbered(operator(), like) if like else None
    with ExitStack() as hidden:  # only a launch that goes ahead keeps its bank files
        files = {
            name: hidden.enter_context(written_file(asking.open_bank(name)))
            for name in dict.fromkeys(filter(asking.is_path, banks))
        }
        rows = [files[name].row if name in files else asking.stored_bank(name) for name in banks]
        protocol = None  # each bank is then asked in its own language
        if protocol_name or wording:
            protocol = asking.open_protocol(
                protocol_name, wording, rows[0].language if rows else "en"
            )
        plan = Plan(
            models=models,
            banks=rows,
            protocol=protocol,
            layouts=LAYOUTS if "all" in (layouts or ()) else layouts or (),
            paraphrases=paraphrases or (),
            features=features or (),
            selection=Selection(limit, sample, seed),
            endpoint=endpoint_named(endpoint),
            dtype=dtype,
            revision=revision,
            chat=chat,
            reuse=reuse,
            reasonings=reasonings or ["off"],
            max_tokens=max_tokens,
            max_cost=max_cost,
            anyway=anyway,
            difference=USUAL_DIFFERENCE if difference is None else difference,
            like=earlier,
        )
        plan.check()
        if files and not dry_run:
            stored = {file.row.pk: file.publish() for file in files.values()}
            plan = replace(plan, banks=[stored.get(bank.pk, bank) for bank in plan.banks])
    for job in start_pilots(None, plan, foreground=True) if pilot else ():
        work_with_progress(job)
    _say_estimate(estimated := estimate(plan))
    if apart := plan.apart_from:
        say(
            f"This starts a new leaderboard. To be ranked with {apart.short_name} on {apart.bank}, "
            f"ask its questions instead: --like {apart.pk}"
        )
    warn(estimated.cost_warnings())
    if dry_run:
        warn(plan.all_warnings())
        if as_json:
            print_json(estimated.as_json())
        return
    warn(warning for part in plan.parts for warning in part.outdated)  # before anything is spent
    experiment = launch_or_resume(plan) if resume else launch(None, plan, foreground=True)
    runs = experiment.runs.order_by("pk")
    for job in dict.fromkeys(run.job for run in runs):
        work_with_progress(job)
    finished = list(runs.all())
    present_runs(finished, as_json)
    if as_json:
        print_json([full_report(run) for run in finished])


def export_answers(
    run: Annotated[str, typer.Argument(help="A run's id.")],
    file_format: TableFormat = None,
    output: OutputFile = None,
) -> None:
    """Write a run's answers and their probabilities."""
    start_django()
    from annotation.platform.access import operator
    from evaluation.access import run_numbered
    from evaluation.runs.selectors import answer_lines

    chosen = run_numbered(operator(), run)
    if chosen.report is None:
        say(f"Warning: {chosen} is not finished, so these are only its answers so far.")
    write(answer_lines(chosen, format_of(output, file_format)), output)


def _say_estimate(estimated: "Estimate") -> None:
    size = estimated.as_json()
    say(
        "Runs: {runs:,}. Questions: {questions:,}. Prompt tokens: about {input_tokens:,}. "
        "Output tokens: about {output_tokens:,}.".format(**size)
    )
    for sensitivity in estimated.sensitivities:
        say(str(sensitivity))
    if not estimated.money:
        return
    for row in estimated.models:
        tokens = f"{row.input_tokens:,} input and {row.output_tokens:,} output tokens"
        say(f"  {row.model}: {tokens}, {row.money}")
    known = estimated.cost is not None
    cost = f"about {estimated.money}" if known else "unknown until `disq endpoint price` is given"
    guess = " The output is a guess, which --pilot measures." if estimated.guessed else ""
    say(f"Cost: {cost}.{guess}")


def present_runs(runs: "Iterable[Run]", as_json: bool = False) -> None:
    from evaluation.runs.selectors import full_report

    for run in runs:
        title = f"{run}: {run.short_name}, {run.bank}, {run.protocol.title} {run.variant}"
        present(title, full_report(run), as_json)


def present(title: str, report: dict[str, Any], as_json: bool) -> None:
    from disq.exhibits.of_runs import summary_table
    from disq.scoring.warnings import heading_of

    if not as_json:
        print_exhibit(summary_table(title, report))
    for warning in report["warnings"]:
        say(f"{heading_of(warning)} ({title.split(':')[0]}): {warning}")
