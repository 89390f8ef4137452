"""A researcher's pages: the dashboard, the items, adjudication and exports."""

import re
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache

from annotation.models import Bank, Member, Study
from annotation.models.labels import MAX_COMMENT
from annotation.pages.common.helpers import (
    Request,
    admins,
    download,
    of_asked_corpus,
    page_of,
    render_with_exhibits,
    researchers,
)
from annotation.pages.studies.design_forms import AnswerForm
from annotation.pages.studies.results_forms import DashboardForm
from annotation.platform.access import (
    banks_for,
    corpora_for,
    memberships_of,
    studies_for,
    study_or_404,
    verifying_or_404,
)
from annotation.studies.design import browsing
from annotation.studies.display import WITH_TEXT, shown_item
from annotation.studies.results import adjudication, corrections, dashboard, label_files, methods
from annotation.studies.results.statistics import Results
from disq import agreement
from disq.errors import DisqError

_PAIRS_A_PAGE = 12
_RULINGS = {"yes": True, "no": False}


@researchers
def studies(request: Request) -> HttpResponse:
    page = page_of(request, of_asked_corpus(request, studies_for(request.user).order_by("-pk")))
    return render(request, "studies/list.html", {"page": page, "rows": browsing.progress(page)})


@researchers
def study(request: Request, pk: int) -> HttpResponseBase:
    study = study_or_404(request.user, pk)
    if study.is_ceiling:
        return redirect(study)
    results = Results(study)
    form = DashboardForm(request.GET, list(results.ratings.by_relation))
    form.is_valid()
    relation = form.cleaned_data.get("relation", "")
    ratings = results.ratings_of(relation)
    page = page_of(request, agreement.rater_pairs(ratings), _PAIRS_A_PAGE)
    pairs = [agreement.rater_pair(ratings, *names) for names in page]
    wanted = request.GET.get("exhibit")
    makers = {
        "pooled": lambda: agreement.pooled_exhibit(ratings, relation),
        "agreement": lambda: agreement.table3_exhibit(pairs, relation),
        "relations": lambda: dashboard.relations_exhibit(results),
        "counterfactuals": lambda: dashboard.counterfactuals_exhibit(results),
        "people": lambda: dashboard.people_exhibit(results),
    }
    # Each plot is fetched by its own request, so build only the exhibit that was asked for.
    exhibits = [make() for slug, make in makers.items() if wanted in (None, slug)]
    context: dict[str, Any] = {
        "study": study,
        "results": results,
        "form": form,
        "relation": relation,
        "page": page,
        "headlines": {} if wanted else dashboard.headline_statistics(results),
        "statistics": {} if wanted else dashboard.further_statistics(results, relation),
        "gold": results.gold_accuracy(results.labels["gold"]),
        "is_member": memberships_of(request.user).filter(study=study, active=True).exists(),
    }
    return render_with_exhibits(request, "studies/dashboard.html", context, exhibits)


@researchers
def items(request: Request, pk: int) -> HttpResponse:
    study = study_or_404(request.user, pk)
    counts = browsing.item_counts(study)
    kind = request.GET["kind"] if request.GET.get("kind") in counts else "sample"
    page = page_of(request, browsing.items_of(study, kind), 20)
    rows = [(item, shown_item(study, item)) for item in page]
    context = {"study": study, "counts": counts, "kind": kind, "page": page, "rows": rows}
    return render(request, "studies/items.html", context)


@researchers
def queue(request: Request, pk: int) -> HttpResponse:
    """Goes to the next item that waits for a ruling."""
    study = verifying_or_404(request.user, pk)
    waiting, after = adjudication.queue(study), request.GET.get("after", "")
    if not waiting:
        context = {
            "study": study,
            "settled": len(adjudication.standing_rulings(study)),
            "tied": adjudication.awaiting_a_third(study),
            "last": adjudication.last_ruling_by(request.user, study),
        }
        return render(request, "studies/queue_empty.html", context)
    passed = int(after) if after.isascii() and after.isdigit() and len(after) < 19 else 0
    return redirect("study-item", pk, next((one for one in waiting if one > passed), waiting[0]))


@researchers
@never_cache
def item(request: Request, pk: int, item_pk: int) -> HttpResponse:
    study = study_or_404(request.user, pk)
    item = get_object_or_404(study.items.select_related(*WITH_TEXT), pk=item_pk)
    if study.is_ceiling:
        return redirect(study)
    if "withdraw" in request.POST:
        _withdraw_ruling(request, study)
        return redirect(request.path)
    if request.method == "POST":
        if request.POST.get("ruling") not in _RULINGS:
            raise Http404
        holds, comment = _RULINGS[request.POST["ruling"]], request.POST.get("comment", "").strip()
        try:
            adjudication.adjudicate(request.user, item, holds, comment, request.POST.get("seen"))
            return redirect(f"{reverse('study-queue', args=[pk])}?after={item.pk}")
        except DisqError as error:
            messages.warning(request, str(error))
    context = {
        "study": study,
        "record": item,
        "item": shown_item(study, item) | {"sense": item.pair.discourse.sense},
        "labels": adjudication.labels_on(item),
        "verdict": adjudication.verdict_on(item),
        "rulings": adjudication.with_statuses(adjudication.rulings_of(study).filter(item=item)),
        "may_review": corpora_for(request.user).filter(pk=study.corpus_id).exists(),
        "waiting": len(adjudication.queue(study)),
        "last": adjudication.last_ruling_by(request.user, study),
        "max_comment": MAX_COMMENT,
    }
    return render(request, "studies/adjudicate.html", context)


@researchers
def rulings(request: Request, pk: int) -> HttpResponse:
    study = verifying_or_404(request.user, pk)
    if request.method == "POST":
        _withdraw_ruling(request, study)
        return redirect(request.get_full_path())
    page = page_of(request, adjudication.rulings_of(study), 50)
    context = {"study": study, "page": page, "rows": adjudication.with_statuses(page)}
    return render(request, "studies/rulings.html", context)


def _withdraw_ruling(request: Request, study: Study) -> None:
    number = request.POST.get("withdraw", "")
    if not re.fullmatch("[0-9]{1,18}", number):
        raise Http404
    ruling = get_object_or_404(adjudication.rulings_of(study), pk=number)
    adjudication.check_may_withdraw(request.user, ruling)
    adjudication.withdraw_ruling(request.user, ruling)


@admins
def correct(request: Request, pk: int, item_pk: int) -> HttpResponse:
    study = study_or_404(request.user, pk)
    item = get_object_or_404(study.items.exclude(right_answer=None), pk=item_pk)
    ruling = adjudication.standing_rulings(study).get(item.pk)
    right = ruling.holds if ruling else item.right_answer
    initial = {"right_answer": "yes" if right else "no", "explanation": item.explanation}
    form = AnswerForm(request.POST or None, initial=initial)
    if form.is_valid():
        changed = corrections.correct_item(request.user, item, **form.cleaned_data)
        messages.success(request, f"{item} is saved, and everyone is marked by its answer.")
        say_who_was_marked_again(request, changed)
        return redirect(f"{reverse('study-items', args=[pk])}?kind={item.kind}")
    context = {
        "study": study,
        "record": item,
        "item": shown_item(study, item),
        "form": form,
        "corrections": item.corrections.select_related("created_by").order_by("-pk"),
    }
    return render(request, "studies/correct_item.html", context)


def say_who_was_marked_again(request: Request, changed: list[Member]) -> None:
    if passing := ", ".join(one.name for one in changed if one.qualified):
        messages.success(request, f"Now passing the practice: {passing}.")
    if failing := ", ".join(one.name for one in changed if not one.qualified):
        messages.warning(
            request,
            f"Now failing the practice: {failing}. Their labels no longer count, unless you "
            "admit them under Annotators.",
        )


@researchers
def export(request: Request, pk: int) -> HttpResponseBase:
    study = study_or_404(request.user, pk)
    match request.GET.get("file"):
        case None if study.is_ceiling:
            return render(request, "studies/export.html", {"study": study})
        case None:
            results, banks = Results(study), banks_for(request.user).filter(corpus=study.corpus)
            context = {
                "study": study,
                "methods": methods.methods_paragraph(results) if results.labels_given else "",
                "banks": banks.exclude(policy=Bank.Policy.JUDGE)[:5],
            }
            return render(request, "studies/export.html", context)
        case "csv" | "jsonl" as extension:
            return download(label_files.label_lines(study, extension), f"{study} labels", extension)
        case "tex" if not study.is_ceiling:
            return download([methods.latex_report(Results(study))], f"{study} table", "tex")
        case "sheet":
            return download(label_files.sheet_lines(study), f"{study} blank sheet", "csv")
    raise Http404
