"""The page that writes a paper's results."""

from typing import Any

from django.http.response import HttpResponseBase

from annotation.models.jobs import SMALL
from annotation.pages.banks.downloads import zipped
from annotation.pages.common.helpers import (
    Request,
    download,
    download_turn,
    render_with_exhibits,
    researchers,
)
from annotation.platform.access import banks_for
from disq.errors import DisqError
from evaluation.results.choosing import report_on
from evaluation.results.methods import methods_paragraph
from evaluation.results.report_files import report_files
from evaluation.results.reports import PaperReport
from evaluation.results.selectors import leaderboards


@researchers
def report(request: Request) -> HttpResponseBase:
    sent, boards, exhibits = request.GET, leaderboards(request.user), []
    ticked = {
        b["leaderboard"]: b["run"].bank
        for b in boards[::-1]
        if b["leaderboard"] in sent.getlist("board")
    }
    # A later version with the same questions may have gained its licence and credit.
    stored = banks_for(request.user)
    banks = [stored.filter(name=b.name, hash=b.hash).first() or b for b in ticked.values()]
    keys, restricted_text = [*ticked], "restricted_text" in sent
    context: dict[str, Any] = {"boards": boards, "keys": keys}
    try:
        if {*sent.getlist("board")} - ticked.keys():
            raise DisqError("A leaderboard that you chose is no longer here. Choose again.")
        if ticked:
            whole, without = report_on(request.user, banks, (), {}, keys), sent.getlist("without")
            typed = dict(
                zip(sent.getlist("old"), map(str.strip, sent.getlist("new")), strict=False)
            )
            known = [*whole.models, *(part.title for part in whole.parts)]
            context["names"] = [(n, typed.get(n), n in whole.models, n in without) for n in known]
            names = {old: typed[old] for old in known if typed.get(old)}
            made = report_on(request.user, banks, (), names, keys, without)
            if "download" in sent:
                return report_download(made, restricted_text)
            exhibits.append(made.scores())
            if sum(bank.pair_count for bank in banks) <= SMALL:  # these read the whole banks
                context["methods"] = methods_paragraph(made)
                context["warnings"] = made.warnings(restricted_text)
    except DisqError as error:
        context["error"] = error
    return render_with_exhibits(request, "results/report.html", context, exhibits)


def report_download(made: PaperReport, restricted_text: bool) -> HttpResponseBase:
    with download_turn:
        files = report_files(made, restricted_text)
    return download(zipped(files), "disq report", "zip")
