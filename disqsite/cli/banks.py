"""disq freeze, disq diff, disq questions and disq export bank"""

from typing import TYPE_CHECKING, Annotated

import typer

from disq.support.plurals import how_many
from disqsite.cli import asking
from disqsite.cli.output import (
    AsJson,
    OutputFile,
    empty_folder,
    format_of,
    print_json,
    say,
    warn,
    write,
    write_folder,
)
from disqsite.startup import start_django

if TYPE_CHECKING:
    from disq.banks.changes import Changes

Format = Annotated[
    str | None, typer.Option("--format", help="jsonl, csv, or json for the authors' format.")
]


def freeze(
    corpus: str,
    policy: Annotated[
        str | None,
        typer.Option(
            help="corrected, the default: the judge's Yes pairs, corrected by people's labels; "
            "confirmed: only the pairs that people confirmed; all: every candidate pair that "
            "people have not rejected or excluded; judge: its Yes pairs, whatever people said."
        ),
    ] = None,
    judge: Annotated[
        str | None, typer.Option(help="Its name. By default, the latest that has not failed.")
    ] = None,
    keep_unaccepted: Annotated[
        bool,
        typer.Option(
            "--keep-unaccepted/--drop-unaccepted",
            help="Where the judge accepts no pair of a discourse, keep them all, flagged. "
            "This is the paper's rule.",
        ),
    ] = False,
    leave_out_unfinished: Annotated[
        bool,
        typer.Option(
            "--leave-out-unfinished",
            help="Leave out pairs that wait for a ruling, or have only some of their labels.",
        ),
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only say what would enter, and what would change.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Freeze a new version of a corpus's bank."""
    start_django()
    from annotation.banks.policies import DEFAULT
    from annotation.banks.proposals import propose_bank
    from annotation.banks.services import freeze_proposal
    from annotation.judges.selectors import judge_named
    from annotation.platform.access import corpus_named, operator

    source = corpus_named(operator(), corpus)
    proposal = propose_bank(
        source,
        judge=judge_named(source, judge) if judge else None,
        policy=policy or DEFAULT,
        keep_unaccepted=keep_unaccepted,
        leave_out_unfinished=leave_out_unfinished,
    )
    facts = proposal.as_json()  # before the freeze, after which this proposal is the latest version
    warn(proposal.warnings)
    if not dry_run:
        facts["version"] = freeze_proposal(None, proposal).version
    if as_json:
        print_json(facts)
        return
    has = "would have" if dry_run and not proposal.same_as else "has"
    sizes = "{pairs:,} pairs from {discourses:,} discourses".format(**facts)
    _print_counts(f"{source}@{facts['version']} {has} {sizes}", proposal.bases)
    _print_counts("Left out", proposal.reasons_left_out)
    _print_counts("Unfinished", proposal.reasons_unfinished)
    if proposal.rules.policy in ("judge", "corrected") and not judge and source.judges.count() > 1:
        print(f"The judge is {proposal.rules.judge}. To choose another, pass --judge.")
    if proposal.same_as:
        print(f"Nothing has changed since {proposal.same_as}, so there is no new version.")
    elif proposal.changes:
        _print_changes(proposal.changes)


def diff(
    old: Annotated[str, typer.Argument(help=asking.BANK_HELP)],
    new: Annotated[str, typer.Argument(help="Another version of it, given in the same ways.")],
    as_json: AsJson = False,
) -> None:
    """List the pairs that differ between two versions of a bank."""
    start_django()
    from annotation.banks.comparing import compare
    from annotation.platform.access import bank_named, operator
    from disq.banks.changes import changes_between

    if asking.is_path(old) or asking.is_path(new):
        changes = changes_between(asking.open_bank(old), asking.open_bank(new))
    else:
        changes = compare(bank_named(operator(), old), bank_named(operator(), new))
    if as_json:
        print_json(changes.as_json())
        return
    for one in changes.pairs:
        detail = f" ({one.detail})" if one.detail else ""
        print(f"{one.kind} D-{one.discourse}-e-{one.pair}: {one.event1} | {one.event2}{detail}")
    _print_changes(changes)


def _print_changes(changes: "Changes") -> None:
    counts = {label.lower(): count for _, label, count in changes.summary}
    title = f"Pairs from {changes.old} to {changes.new}"
    _print_counts(title, counts | {"unchanged": changes.unchanged})
    if changes.same_questions:
        print("Both ask the same questions.")


def _print_counts(title: str, counts: dict[str, int]) -> None:
    if counts:
        print(f"{title}:")
    for name, count in counts.items():
        print(f"  {how_many(count, 'pair')}: {name}")


def questions(
    bank: asking.BankName,
    protocol_name: asking.ProtocolName = "",
    layout: asking.Layout = "v1",
    paraphrase: asking.Paraphrase = "plain",
    feature: asking.Feature = "none",
    wording: asking.Wording = None,
    limit: asking.Limit = None,
    sample: asking.Sample = None,
    seed: asking.Seed = 0,
    file_format: Format = None,
    output: OutputFile = None,
) -> None:
    """Write a bank's questions and their prompts, in bank order."""
    start_django()
    from disq.banks.files import FORMATS, question_lines
    from disq.banks.questionnaire import Questionnaire
    from disq.banks.selection import Selection
    from disq.questioning.generator import ANSWER_SLOT, Variant

    opened = asking.open_bank(bank)
    asked = Questionnaire.of(
        opened,
        asking.open_protocol(protocol_name, wording, opened.language),
        Variant(layout, paraphrase, feature),
        Selection(limit, sample, seed),
    )
    warn([*asking.outdated(bank), *asked.check()])
    if feature == "history":
        say(f"In each converse's prompt, put the model's first answer in place of {ANSWER_SLOT}.")
    write(question_lines(asked, format_of(output, file_format, FORMATS)), output)


def export_bank(
    bank: asking.BankName,
    file_format: Annotated[
        str | None,
        typer.Option("--format", help="jsonl, csv, json (the authors'), or datasets (a folder)."),
    ] = None,
    output: OutputFile = None,
    restricted_text: asking.RestrictedText = False,
) -> None:
    """Write a bank's pairs, each with its provenance."""
    start_django()
    from annotation.banks.selectors import check_later_licence
    from annotation.pages.banks.downloads import PAIR_FORMATS
    from disq.banks.dataset_folder import dataset_files
    from disq.banks.files import bank_lines

    chosen, opened = format_of(output, file_format, PAIR_FORMATS), asking.open_bank(bank)
    warn(warnings := asking.outdated(bank))
    if chosen != "datasets":
        write(bank_lines(opened, chosen), output)
        return
    if not asking.is_path(bank):
        check_later_licence(asking.stored_bank(bank), restricted_text)
    write_folder(dataset_files(opened, warnings, restricted_text), empty_folder(output))
