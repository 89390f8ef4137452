"""The pages of an audit: a bank's suspects, their mends, the study's form, and its estimate."""

from dataclasses import replace
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from annotation.banks.selectors import bank_discourses
from annotation.models import Bank, Job
from annotation.pages.common.helpers import (
    Request,
    admins,
    errors_on,
    page_of,
    render_with_exhibits,
    researchers,
)
from annotation.pages.common.waiting import asked_job, waiting_page
from annotation.pages.studies.design_forms import annotators_field
from annotation.platform.access import banks_for, jobs_for, memberships_of, study_or_404
from annotation.platform.jobs.page_jobs import result_of
from annotation.platform.jobs.records import stored
from annotation.studies.design.services import MAX_OVERLAP
from annotation.studies.results.statistics import Results
from disq.support.plurals import how_many
from evaluation.access import audits_for, runs_for
from evaluation.audits import work
from evaluation.audits.mends import Mend, save_mends
from evaluation.audits.results import AuditResults
from evaluation.audits.services import BUDGET, ON_TOP, OVERLAP, Design, NextVersion, labels_needed
from evaluation.audits.suspects import Findings, answers_to, latest_runs
from evaluation.models import Audit

_A_PAGE = 9  # suspects, so that each has a digit as its key


class AuditForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="Annotators see it.")
    budget = forms.IntegerField(
        label="Labels, before tie-breaks",
        min_value=1,
        initial=BUDGET,
        help_text="Up to three in five go to the top suspects, and the rest to a random sample. "
        + ON_TOP,
    )
    overlap = forms.IntegerField(
        label="Labels for each question", min_value=1, max_value=MAX_OVERLAP, initial=OVERLAP
    )
    annotators = annotators_field(
        required=False, help_text="You can add people later, or send them an invite link."
    )


def _job_on(request: Request, kind: str, bank: Bank) -> Job:
    """The job about this bank that the address names, or else a new one."""
    job, params = asked_job(request, kind, bank.corpus), work.OfBank(bank)
    is_its_own = job and job.params == stored(params)
    return job if job and is_its_own else work.start(request.user, kind, bank, params)


@researchers
def suspects(request: Request, pk: int) -> HttpResponse:
    bank = get_object_or_404(banks_for(request.user), pk=pk)
    job = _job_on(request, "suspects", bank)
    if waiting := waiting_page(request, job, bank.get_absolute_url()):
        return waiting
    findings = result_of(job, Findings)
    page = page_of(request, findings.suspects, _A_PAGE)
    runs = runs_for(request.user).filter(pk__in=[run.run for run in findings.runs if run.has_say])
    texts = {one.number: one for one in bank_discourses(bank, {one.discourse for one in page})}
    answers = answers_to(list(page), list(runs))
    context = {
        "bank": bank,
        "findings": findings,
        "likely": sum(one.suspicion > 0.5 for one in findings.suspects),
        "flawed": sum(bool(one.flaws) for one in findings.suspects),
        "page": page,
        "rows": [(one, texts[one.discourse], answers[one.key]) for one in page],
        "audits": audits_for(request.user).filter(bank=bank).defer("claims"),
    }
    return render(request, "audits/suspects.html", context)


@researchers
def mends(request: Request, pk: int) -> HttpResponse:
    bank = get_object_or_404(banks_for(request.user).exclude(corpus=None), pk=pk)
    back = reverse("suspects", args=[pk])
    if request.method == "POST":
        jobs = jobs_for(request.user).filter(kind="mends", params=stored(work.OfBank(bank)))
        offered = {str(job.pk): job for job in jobs.filter(state=Job.State.DONE)}
        if not (job := offered.get(request.POST.get("job", ""))):
            return redirect(request.path)
        ticked = set(request.POST.getlist("only") or request.POST.getlist("event"))
        chosen = [one for one in result_of(job, list[Mend]) if str(one.event) in ticked]
        save_mends(request.user, bank, chosen)
        messages.success(request, f"Mended {how_many(len(chosen), 'event')}, for the next version.")
        return redirect("review-edits", bank.corpus_id)
    job = _job_on(request, "mends", bank)
    if waiting := waiting_page(request, job, back):
        return waiting
    context = {"bank": bank, "job": job, "mends": result_of(job, list[Mend])}
    return render(request, "audits/mends.html", context)


@admins
def new(request: Request, pk: int) -> HttpResponse:
    bank = get_object_or_404(banks_for(request.user), pk=pk)
    job, back = asked_job(request, "audit", bank.corpus), reverse("suspects", args=[pk])
    # The name must not tell annotators that many of the items are suspect.
    initial = {"name": f"{bank.name[:80]} study {Audit.objects.count() + 1}"}
    form = AuditForm(job.params if job else request.POST or None, initial=initial)
    if form.is_valid() and not job:
        chosen = form.cleaned_data
        chosen["annotators"] = [one.pk for one in chosen["annotators"]]
        job = work.start(request.user, "audit", bank, Design(bank, **chosen))
    if job:
        with errors_on(form):
            if waiting := waiting_page(request, job, back):
                return waiting
            audit = result_of(job, Audit)
            messages.success(request, f"The study is open. {labels_needed(audit.study)}")
            return redirect(audit)
    context = {
        "form": form,
        "title": f"Have people check {bank}",
        "lead": "The study mixes the top suspects with a random sample of the other questions. "
        "Annotators see neither which is which, nor what the bank expects.",
        "submit": "Make the study",
        "back": back,
    }
    return render(request, "form_page.html", context)


@researchers
def estimate(request: Request, pk: int) -> HttpResponseBase:
    study = study_or_404(request.user, pk)
    if not (audit := audits_for(request.user).filter(study=study).first()):
        return redirect("study", pk)  # they were given the study, but not its corpus
    results = AuditResults(audit)
    later = results.later_bank
    runs = latest_runs(request.user, later) if later else []
    shares = {"before": results.before, "after": results.after}
    context: dict[str, Any] = {
        "study": study,
        "audit": audit,
        "results": results,
        "labelling": Results(study),
        "shares": {when: [f"{x:.1%}" for x in share or ()] for when, share in shares.items()},
        "later": later,
        "board": runs[-1].leaderboard if runs else "",
        "is_member": memberships_of(request.user).filter(study=study, active=True).exists(),
    }
    scores = results.before and results.scores_exhibit(request.user, later)
    source = {"Bank": str(audit.bank or study.corpus), "Study": study.name}
    exhibits = [replace(one, source=source) for one in (scores, results.strata_exhibit()) if one]
    return render_with_exhibits(request, "audits/estimate.html", context, exhibits)


@admins
def next_version(request: Request, pk: int) -> HttpResponse:
    audit = get_object_or_404(audits_for(request.user), study=pk)
    job = asked_job(request, "next-version", audit.study.corpus)
    if request.method == "POST" and audit.bank:
        job = work.start(request.user, "next-version", audit.bank, work.OfAudit(audit))
    if not job:
        return redirect(audit)
    if waiting := waiting_page(request, job, audit.get_absolute_url()):
        return waiting
    made = result_of(job, NextVersion)
    messages.success(request, str(made))
    for warning in made.warnings:
        messages.warning(request, warning)
    run = runs_for(request.user).filter(pk__in=made.carried).order_by("question_count").last()
    return redirect("leaderboard", run.leaderboard) if run else redirect(audit)
