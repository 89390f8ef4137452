"""The `disq` command. Each command imports what it needs when it runs, so that help is instant."""

import signal
import sys
import warnings
from typing import Annotated, Any

import typer

from disq.errors import DisqError, DisqWarning
from disqsite.cli import (
    audits,
    banks,
    corpora,
    endpoints,
    jobs,
    judging,
    labels,
    people,
    protocols,
    results,
    runs,
    serving,
    studies,
    upkeep,
)
from disqsite.cli.output import say

app = typer.Typer(
    name="disq",
    help="Discursive Socratic Questioning: does a language model understand discourse?",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
export = typer.Typer(
    help="Write a corpus, bank, verdicts, labels, answers or a run to a file.", no_args_is_help=True
)

app.command()(serving.serve)
app.command()(serving.worker)
app.command()(corpora.fetch)
app.command("import")(corpora.import_files)
export.command("corpus")(corpora.export_corpus)
app.command()(judging.events)
app.command()(judging.srl)
app.command()(judging.extract)
app.command()(judging.judge)
app.command()(judging.judges)
app.command()(judging.import_verdicts)
export.command("verdicts")(judging.export_verdicts)
export.command("scored-pairs")(judging.export_scored_pairs)
app.command()(upkeep.backup)
app.command()(upkeep.restore)
app.command()(upkeep.doctor)
app.command()(banks.freeze)
app.command()(banks.diff)
app.command()(banks.questions)
app.command()(runs.evaluate)
app.command()(results.score)
app.command("import-run")(results.import_run)
app.command()(results.leaderboard)
app.command()(results.report)
app.command()(results.ceiling)
app.command()(audits.audit)
export.command("bank")(banks.export_bank)
export.command("answers")(runs.export_answers)
export.command("run")(results.export_run)
app.command()(studies.agreement)
export.command("labels")(studies.export_labels)
app.add_typer(export, name="export")
app.add_typer(labels.app, name="labels")
app.add_typer(endpoints.app, name="endpoint")
app.add_typer(jobs.app, name="job")
app.add_typer(protocols.app, name="protocol")
app.add_typer(people.app, name="user")


@app.callback(invoke_without_command=True)
def _options(
    version: Annotated[bool, typer.Option("--version", help="Print the release.")] = False,
) -> None:
    if version:
        from importlib import metadata

        print(f"DiSQ {metadata.version('disq')}")
        raise typer.Exit


def _show_warning(message: Warning | str, category: type[Warning], *source: Any) -> None:
    """Print our own warnings as commands do, without Python's file name and source line."""
    if issubclass(category, DisqWarning):
        say(f"Warning: {message}")
    else:
        say(warnings.formatwarning(message, category, *source[:2]).rstrip())


def main() -> None:
    # Results are UTF-8 in any locale, as exports are. ASCII has no dash, and few people's names.
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    warnings.showwarning = _show_warning  # type: ignore[assignment]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as after Ctrl-C
    try:
        app(prog_name="disq")
    except DisqError as error:
        sys.exit(f"Error: {error}")
    except Exception as error:
        from annotation.platform.storage.database import explain, is_outage

        if not is_outage(error):
            raise
        sys.exit(f"Error: {explain(error)}")
