import re
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from annotation.corpora.selectors import sense_counts
from annotation.judges.kinds import KINDS
from annotation.judges.selectors import chosen_judge, recent_jobs
from annotation.judges.services import continue_judging
from annotation.models import Corpus
from annotation.pages.common.helpers import (
    Request,
    admins,
    download,
    errors_on,
    go_back,
    page_of,
    researchers,
)
from annotation.pages.review import forms
from annotation.platform.access import corpus_or_404
from annotation.review import services
from annotation.review.actions import MAX_REASON
from annotation.review.display import reviews_of
from annotation.review.evidence import effects_of, totals_of
from annotation.review.filters import to_review, waiting_pairs
from annotation.review.sheet_export import sheet_lines
from annotation.review.undoing import undone_edits
from disq.errors import DisqError
from disq.judging import claim_of
from disq.senses import SENSES
from disq.support.plurals import how_many

_BEFORE, _LISTED = 4, 12  # the list beside a discourse: how many come before it, and in all
_LARGEST = 2**31 - 1


@researchers
def start(request: Request, pk: int) -> HttpResponse:
    """Goes to the first discourse that matches the filters."""
    corpus = corpus_or_404(request.user, pk)
    form = _filters(request, corpus)
    if first := to_review(corpus, **form.cleaned_data).first():
        query = request.GET.urlencode()
        return redirect(first.get_review_url() + (f"?{query}" if query else ""))
    return render(request, "review/discourse.html", {"filters": form} | _about(corpus))


@researchers
@never_cache
def discourse(request: Request, pk: int, number: int) -> HttpResponse:
    corpus = corpus_or_404(request.user, pk)
    if number > _LARGEST or not (reviews := reviews_of(corpus, [number])):
        raise Http404
    form = _filters(request, corpus)
    found = list(to_review(corpus, **form.cleaned_data).values_list("number", flat=True))
    earlier, later = [n for n in found if n < number], [n for n in found if n > number]
    listed = [*earlier[-max(_BEFORE, _LISTED - 1 - len(later)) :], number, *later][:_LISTED]
    claim = claim_of(reviews[0].discourse.sense) or ""
    context = {
        "filters": form,
        "review": reviews[0],
        # On this page, events are numbered through both arguments.
        "claim": re.sub(r"Event (\d)", r"Arg\1's event", claim),
        "found": len(found),
        "position": len(earlier) + 1 if number in found else None,
        "previous": earlier[-1] if earlier else None,
        "next": later[0] if later else None,
        "listed": corpus.discourses.current().filter(number__in=listed).order_by("number"),
        "senses": SENSES,
        "keep_label": forms.KEEP_ACCEPTED,
        "max_reason": MAX_REASON,
    }
    return render(request, "review/discourse.html", context | _about(corpus))


@researchers
@require_POST
def preview(request: Request, pk: int, number: int) -> HttpResponse:
    """Says, in a fragment for the dialog, what a change would do."""
    corpus = corpus_or_404(request.user, pk)
    try:
        plan = forms.ChangeForm(request.POST).plan(number)
        drafts = services.preview(corpus, [plan], unfinished=True)
    except DisqError as error:
        return _refusal(request, error)
    return render(request, "review/effect.html", {"effect": effects_of(corpus, drafts)[0]})


@researchers
@require_POST
def edit(request: Request, pk: int, number: int) -> HttpResponse:
    corpus = corpus_or_404(request.user, pk)
    try:
        [made] = services.save(request.user, corpus, [forms.ChangeForm(request.POST).plan(number)])
    except DisqError as error:
        return _refusal(request, error)
    messages.success(request, f"{made.summary}.")
    return HttpResponse(status=204)


@admins
@require_POST
def ask_judge(request: Request, pk: int) -> HttpResponse:
    corpus = corpus_or_404(request.user, pk)
    if not (judge := chosen_judge(corpus, None)):
        raise DisqError(f"{corpus} has no judge yet. Choose one on its Build page.")
    continue_judging(request.user, judge, only_edited=True)
    return go_back(request, reverse("review", args=[pk]))


@researchers
def export_sheet(request: Request, pk: int) -> HttpResponseBase:
    corpus = corpus_or_404(request.user, pk)
    found = to_review(corpus, **_filters(request, corpus).cleaned_data)
    return download(sheet_lines(corpus, found, "csv"), f"{corpus} pairs", "csv")


@researchers
def sheet(request: Request, pk: int) -> HttpResponse:
    """Takes an edited sheet, and shows its changes for confirmation."""
    corpus = corpus_or_404(request.user, pk)
    context = _about(corpus)
    initial = {"keep_accepted": not context["judge"]}
    form = forms.SheetForm(request.POST or None, request.FILES or None, initial=initial)
    if form.is_valid():
        with errors_on(form):
            reading = forms.read_upload(corpus, **form.cleaned_data)
            seal = forms.sealed(corpus, reading)
            return _changes(request, corpus, reading.plans, reading=reading, seal=seal)
    context |= {"form": form, "filters": _filters(request, corpus)}
    return render(request, "review/sheet.html", context)


@researchers
@require_POST
def confirm_sheet(request: Request, pk: int) -> HttpResponse:
    corpus = corpus_or_404(request.user, pk)
    name, plans = forms.unsealed(corpus, request.POST.get("seal", ""))
    try:
        made = services.save(request.user, corpus, plans, sheet=name)
    except services.Stale as error:
        messages.error(request, f"{error} Import the sheet again, to see what it can still change.")
        return redirect("review-sheet", pk)
    messages.success(request, f"Edited {how_many(len(made), 'discourse')} from {name}.")
    return redirect("review-edits", pk)


@researchers
def edits(request: Request, pk: int) -> HttpResponse:
    corpus = corpus_or_404(request.user, pk)
    history = corpus.edits.select_related("created_by").order_by("-pk")
    page = page_of(request, history.defer("changes"), 50)
    undone = undone_edits(corpus)
    of_sheets = corpus.edits.filter(key__in={one.key for one in page if one.sheet})
    standing = {key for edit, key in of_sheets.values_list("pk", "key") if edit not in undone}
    context = {"page": page, "undone": undone, "standing_sheets": standing}
    return render(request, "review/edits.html", context | _about(corpus))


@researchers
def undo_sheet(request: Request, pk: int, edit_pk: int) -> HttpResponse:
    """Shows what undoing a sheet's edits would do and, once that is confirmed, undoes them."""
    corpus = corpus_or_404(request.user, pk)
    together = services.made_with(get_object_or_404(corpus.edits, pk=edit_pk))
    if request.method == "POST":
        made = services.undo(request.user, together)
        messages.success(request, f"Undid the edits of {how_many(len(made), 'discourse')}.")
        return redirect("review-edits", pk)
    return _changes(request, corpus, services.plans_to_undo(together), undoing=together[0])


def _changes(
    request: Request, corpus: Corpus, plans: list[services.Plan], **context: Any
) -> HttpResponse:
    effects = effects_of(corpus, services.preview(corpus, plans))
    context |= {"corpus": corpus, "effects": effects, "totals": totals_of(effects)}
    return render(request, "review/changes.html", context)


def _filters(request: Request, corpus: Corpus) -> forms.FilterForm:
    form = forms.FilterForm(request.GET, sense_counts(corpus))
    form.is_valid()  # an invalid filter is shown with its error, and ignored
    return form


def _about(corpus: Corpus) -> dict[str, Any]:
    """What every review page says of the new pairs, and of the judge that can be asked."""
    judge = chosen_judge(corpus, None)
    return {
        "corpus": corpus,
        "waiting": waiting_pairs(corpus).count(),
        "judge": judge if judge and KINDS[judge.mode].has_model else None,
        "jobs": [job for job in recent_jobs(corpus)[:1] if job.active or job.error],
    }


def _refusal(request: Request, error: DisqError) -> HttpResponse:
    stale = isinstance(error, services.Stale)
    context = {"problem": str(error), "stale": stale}
    fragment = render(request, "review/effect.html", context, status=409 if stale else 400)
    fragment["X-Refused"] = "1"  # tells the dialog that this is no whole error page
    return fragment
