"""disq audit"""

from typing import Annotated

import typer

from disq.errors import DisqError
from disq.support.plurals import how_many
from disqsite.cli import asking
from disqsite.cli.output import AsJson, print_exhibit, print_json, say, warn
from disqsite.startup import start_django


def audit(
    bank: asking.BankName,
    study: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Make a study of the top suspects and a random sample."),
    ] = None,
    budget: Annotated[
        int | None,
        typer.Option(
            min=1, help="The study's labels; 400 by default. Tie-breaks can add half again."
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="The sample's seed.")] = 0,
    mend: Annotated[
        bool, typer.Option("--mend", help="Reword each clipped event that our tagger finds whole.")
    ] = False,
    freeze: Annotated[
        bool,
        typer.Option("--freeze", help="After a study, freeze the next version, with its runs."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """List a bank's suspect questions, the most suspect first, from its runs and its events."""
    start_django()
    from annotation.platform.access import operator
    from evaluation.access import audits_for
    from evaluation.audits.mends import find_mends, save_mends
    from evaluation.audits.results import AuditResults
    from evaluation.audits.services import BUDGET, Design, create_audit, freeze_next, labels_needed
    from evaluation.audits.suspects import Hearing

    if budget and study is None:
        raise DisqError("A budget is for a study. Name one with --study.")
    row, more, scores = asking.stored_bank(bank), {}, None
    audits = audits_for(operator()).filter(bank=row).order_by("pk")
    if mend:
        save_mends(None, row, mends := find_mends(row))
        for one in mends:
            say(f"Mended in discourse {one.discourse}: “{one.clipped}” is now “{one.whole}”.")
        say(f"Mended {how_many(len(mends), 'event')}. Review can undo them.")
    if study is not None:
        made = create_audit(None, Design(row, study, budget or BUDGET, seed=seed))
        say(f"The study {made} is open. Add its annotators on its page, or import their labels.")
        say(labels_needed(made.study))
    if freeze:
        if not (latest := audits.last()):
            other = audits_for(operator()).filter(bank__name=row.name).order_by("pk").last()
            remedy = f"Name {other.bank}, which has one." if other else "Make one with --study."
            raise DisqError(f"{row} has no audit. {remedy}")
        version = freeze_next(None, latest)
        say(str(version))
        warn(version.warnings)
        more = {"next_version": version.as_json()}
        scores = AuditResults(latest).scores_exhibit(operator(), version.bank)
    findings = Hearing(operator(), row).findings()
    results = [AuditResults(one) for one in audits]
    if as_json:
        print_json(findings.as_json() | {"audits": [one.as_json() for one in results]} | more)
        return
    if scores:
        print_exhibit(scores)
    elif findings.suspects:
        print_exhibit(findings.exhibit())
    else:
        print(f"{row} has no suspects. {findings.basis}")
    for each in results:
        print(f"{each.audit}: {each.summary} {each.advice}")
