from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.http import Http404, HttpResponse, QueryDict
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render

from annotation.banks.comparing import Versions, start_comparing
from annotation.banks.freezing import Freezing, Outcome, start_freezing
from annotation.banks.outdating import outdated_warnings
from annotation.banks.policies import Rules
from annotation.banks.previews import listed
from annotation.banks.selectors import version_before
from annotation.pages.banks.downloads import PAIR_FORMATS, pairs_download, questions_download
from annotation.pages.banks.forms import FreezeForm, QuestionsForm
from annotation.pages.common.helpers import (
    Request,
    admins,
    download,
    page_of,
    render_with_exhibits,
    researchers,
)
from annotation.pages.common.waiting import asked_job, waiting_page
from annotation.platform.access import banks_for, corpus_or_404
from annotation.platform.jobs.page_jobs import result_of
from annotation.platform.jobs.records import stored
from annotation.platform.protocols.selectors import protocol_for
from disq.banks.changes import Changes, change_lines
from disq.banks.sharing import RestrictedText
from disq.errors import DisqError
from disq.exhibits import Exhibit, charts
from disq.questioning.generator import Variant


@researchers
def bank_list(request: Request) -> HttpResponse:
    return render(request, "banks/list.html", {"banks": page_of(request, banks_for(request.user))})


@researchers
def bank_page(request: Request, pk: int) -> HttpResponseBase:
    bank = get_object_or_404(banks_for(request.user), pk=pk)
    protocol = protocol_for(bank.language)
    senses = dict(sorted(bank.summary["senses"].items()))
    shown = Exhibit(
        "senses",
        "Pairs by sense",
        ["Sense", "Pairs"],
        list(senses.items()),
        draw=charts.bars(senses, "Pairs"),
        source={"Bank": str(bank)},
    )
    context = {
        "bank": bank,
        "has_versions": banks_for(request.user).filter(name=bank.name).count() > 1,
        "warnings": outdated_warnings(bank),
        "formats": PAIR_FORMATS,
        "form": QuestionsForm(initial={"protocol": protocol.name}),
        "page": page_of(request, bank.discourses.order_by("position"), size=10),
    }
    return render_with_exhibits(request, "banks/bank.html", context, [shown])


@researchers
def bank_pairs(request: Request, pk: int, file_format: str) -> HttpResponseBase:
    bank = get_object_or_404(banks_for(request.user), pk=pk)
    if file_format not in PAIR_FORMATS:
        raise Http404
    try:
        return pairs_download(bank, file_format, request.GET.get("restricted_text") == "true")
    except RestrictedText as error:
        return render(request, "banks/restricted.html", {"bank": bank, "reason": error.reason})


@researchers
def bank_questions(request: Request, pk: int) -> HttpResponseBase:
    bank = get_object_or_404(banks_for(request.user), pk=pk)
    form = QuestionsForm(request.GET)
    if not form.is_valid():
        raise Http404
    chosen = form.cleaned_data
    variant = Variant(chosen["layout"], chosen["paraphrase"], chosen["feature"])
    return questions_download(bank, chosen["protocol"], variant, chosen["format"])


@researchers
def bank_changes(request: Request, pk: int) -> HttpResponseBase:
    """Compares a bank with the version in `?from=`, or else with the one before it."""
    bank = get_object_or_404(banks_for(request.user), pk=pk)
    others = banks_for(request.user).filter(name=bank.name).exclude(pk=pk)
    asked = [one for one in others if str(one.pk) == request.GET.get("from")]
    other = asked[0] if asked else version_before(bank) or others.last()
    if other is None or ("from" in request.GET and not asked):
        raise Http404
    old, new = sorted((bank, other), key=lambda one: one.version)
    job = asked_job(request, "compare", new.corpus)
    if not job or job.params != stored(Versions(old, new)):
        job = start_comparing(request.user, old, new)
    if page := waiting_page(request, job, bank.get_absolute_url()):
        return page
    changes, kind = result_of(job, Changes), request.GET.get("show")
    if request.GET.get("format") == "csv":
        return download(change_lines(changes), f"{old} to {new}", "csv")
    shown = [one for one in changes.pairs if not kind or one.kind == kind]
    context = {
        "bank": bank,
        "other": other,
        "others": others,
        "old": old,
        "new": new,
        "compared": (old, new),
        "changes": changes,
        "page": page_of(request, shown),
    }
    return render(request, "banks/changes.html", context)


@admins
def freeze(request: Request, pk: int) -> HttpResponse:
    """Shows what a freeze would store, and on a POST stores it unless that has changed since."""
    corpus = corpus_or_404(request.user, pk)
    job = asked_job(request, "freeze", corpus)
    asked = FreezeForm.defaults(corpus, request.GET.get("judge", "")) | request.GET.dict()
    form = FreezeForm(corpus, job.params["choices"] if job else request.POST or asked)
    context: dict[str, Any] = {"corpus": corpus, "form": form}
    if not form.is_valid():
        return render(request, "banks/freeze.html", context)
    choices = urlencode({field.name: field.value() or "" for field in form})
    if "preview" in request.POST:
        return redirect(f"{request.path}?{choices}")
    wanted = Freezing(
        Rules(**form.cleaned_data), bool(request.POST), request.POST.get("fingerprint", "")
    )
    job = job or start_freezing(request.user, corpus, wanted)
    button = "" if job.params["freezes"] else "Freeze without a preview"
    if page := waiting_page(request, job, corpus.get_absolute_url(), button=button, form=form):
        return page
    try:
        outcome = result_of(job, Outcome)
    except DisqError as error:
        if job.params["freezes"]:
            messages.error(request, str(error))
            return redirect(f"{request.path}?{choices}")
        form.add_error(None, str(error))
        return render(request, "banks/freeze.html", context)
    if bank := outcome.bank:
        said = f"Froze {bank}." if outcome.is_new else f"Nothing has changed since {bank}."
        messages.success(request, said)
        return redirect(bank)
    shown = listed(outcome.preview or {}, request.GET.get("show", ""))
    context |= {
        "preview": outcome.preview,
        "listed": shown,
        "page": page_of(request, shown["rows"]),
    }
    context |= {"job": job, "choices": QueryDict(choices if job.is_small else f"job={job.pk}")}
    return render(request, "banks/freeze.html", context)
