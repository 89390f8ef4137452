from django.forms import BaseForm
from django.http import Http404, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from annotation.events.languages import WHOLE, tagger_warnings
from annotation.events.selectors import candidates_of
from annotation.events.services import build_bank, start_extraction
from annotation.judges import selectors, services
from annotation.judges.kinds import KINDS
from annotation.judges.verdict_files import verdict_lines
from annotation.pages.common.helpers import (
    Request,
    admins,
    download,
    errors_on,
    page_of,
    render_with_exhibits,
    researchers,
)
from annotation.pages.common.previews import FilePage
from annotation.pages.common.waiting import asked_job, waiting_page
from annotation.pages.judges import exhibits
from annotation.pages.judges.forms import BuildForm, VerdictFilter, VerdictsForm
from annotation.platform.access import corpus_or_404, judges_for
from annotation.platform.jobs.page_jobs import result_of
from annotation.studies.results import judge_scores as scores
from disq.judging import claim_of
from disq.judging.examples import shipped_text


@admins
def build(request: Request, pk: int) -> HttpResponse:
    corpus = corpus_or_404(request.user, pk)
    candidates, jobs = candidates_of(corpus), selectors.recent_jobs(corpus)
    doubts = tagger_warnings(corpus)
    form = BuildForm(
        request.POST or None,
        request.FILES or None,
        corpus=corpus,
        has_imported_pairs=bool(candidates.with_imported_pairs),
    )
    if form.is_valid():
        with errors_on(form):
            extracting = form.extracting()
            if extracting.events == WHOLE and not form.cleaned_data["model"]:
                start_extraction(request.user, corpus, extracting)
            else:
                build_bank(request.user, corpus, extracting, form.judging())
            return redirect("corpus-build", corpus.pk)
    if (file := request.FILES.get("examples")) and "examples" not in form.errors:
        form.add_error("examples", f"Choose {file.name} again: a browser does not keep it.")
    tallies, working = selectors.tallies(corpus), any(job.active for job in jobs)
    last = selectors.asked_by(jobs[0], tallies) if jobs else None
    latest = last or (tallies[-1] if tallies else None)
    in_use = dict.fromkeys([latest.judge if latest else None, selectors.chosen_judge(corpus, None)])
    context = {
        "corpus": corpus,
        "candidates": candidates,
        "language_doubts": doubts,
        "warnings": [
            *candidates.warnings,
            *(selectors.warnings_of(latest) if latest else []),
            *(flag for one in in_use if one and not working for flag in scores.flags_of(one)),
        ],
        "whole": not tallies and corpus.has_whole_events() and not working,
        "jobs": jobs,
        "ready": last if last and not last.unjudged else None,
        "tried": last,
        "form": form,
    }
    return render(request, "judging/build.html", context)


@researchers
def judges(request: Request, pk: int) -> HttpResponseBase:
    corpus = corpus_or_404(request.user, pk)
    job = asked_job(request, "judge-scores", corpus) or scores.start_scoring(request.user, corpus)
    if page := waiting_page(request, job, corpus.get_absolute_url()):
        return page
    was_kept = "job" in request.GET
    # Each figure has its own request, which must read this result and not wait for another job.
    request.GET = request.GET.copy()  # type: ignore[assignment]
    request.GET["job"] = str(job.pk)  # type: ignore[misc]
    tallies, scored = selectors.tallies(corpus), result_of(job, list[scores.Table])
    own = [tally.judge for tally in tallies]
    against = [exhibits.scores_exhibit(one) for one in scored]
    shown = [*against, exhibits.tallies_exhibit(tallies), exhibits.relations_exhibit(own)]
    if len(own) > 1:
        shown.append(exhibits.agreement_exhibit(own))
    warnings = [warning for tally in tallies for warning in selectors.warnings_of(tally)]
    context = {
        "corpus": corpus,
        "cards": [(t, KINDS[t.judge.mode], KINDS[t.judge.mode].facts(t.judge)) for t in tallies],
        "against": against,
        "kept": job if was_kept else None,
        "why_unscored": "" if scored else scores.why_unscored(corpus),
        "warnings": [flag for table in scored for flag in table.flags] + warnings,
        "jobs": [job for job in selectors.recent_jobs(corpus) if job.active],
    }
    return render_with_exhibits(request, "judging/judges.html", context, shown)


@admins
def import_file(request: Request, pk: int) -> HttpResponse:
    corpus = corpus_or_404(request.user, pk)

    def first_page(form: BaseForm) -> HttpResponse:
        return render(request, "judging/import.html", {"corpus": corpus, "form": form})

    page = FilePage(
        "verdicts",
        VerdictsForm,
        first_page,
        "Import the verdicts",
        lambda _: reverse("corpus-judges", args=[pk]),
        corpus,
    )
    return page.respond(request)


@researchers
def verdicts_file(request: Request, pk: int) -> HttpResponseBase:
    corpus = corpus_or_404(request.user, pk)
    form = VerdictFilter(request.GET, corpus)
    if not form.is_valid():
        raise Http404
    judge = form.cleaned_data["judge"]
    return download(verdict_lines(corpus, judge, "csv"), f"{corpus} {judge or 'pairs'}", "csv")


@researchers
def scored_pairs(request: Request, pk: int) -> HttpResponseBase:
    corpus = corpus_or_404(request.user, pk)
    return download(
        scores.scored_lines(scores.scores_of(corpus), "csv"), f"{corpus} scored pairs", "csv"
    )


@researchers
def verdicts(request: Request, pk: int) -> HttpResponse:
    corpus = corpus_or_404(request.user, pk)
    form = VerdictFilter(request.GET, corpus)
    form.is_valid()  # an invalid filter is shown with its error, and ignored
    page = page_of(request, selectors.pairs_with_verdicts(corpus, **form.cleaned_data))
    rows = [(pair, claim_of(pair.discourse.sense)) for pair in page]
    context = {"corpus": corpus, "form": form, "page": page, "rows": rows}
    return render(request, "judging/verdicts.html", context)


@admins
@require_POST
def go_on(request: Request, pk: int) -> HttpResponse:
    judge = get_object_or_404(judges_for(request.user), pk=pk)
    services.continue_judging(request.user, judge)
    return redirect("corpus-build", judge.corpus_id)


@researchers
def examples(request: Request) -> HttpResponse:
    return HttpResponse(shipped_text(), content_type="text/plain; charset=utf-8")
