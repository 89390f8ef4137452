from dataclasses import replace
from typing import Any

from django import forms
from django.http import Http404, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, render

from annotation.pages.common.helpers import (
    Request,
    download,
    of_asked_corpus,
    page_of,
    render_with_exhibits,
    researchers,
)
from annotation.platform.jobs.selectors import spend_of
from disq.backends.endpoint.route import probe_in_words
from disq.exhibits import of_runs, words
from disq.scoring.disq_formula import PARTS
from disq.scoring.report import REPORT_VERSION, estimate_of
from disq.scoring.warnings import is_routine
from disq.senses import LEVELS, Level, relation_of
from disq.tables import TABLE_FORMATS
from evaluation.access import listed_runs, runs_for
from evaluation.ceilings.selectors import beside_people
from evaluation.models import Run
from evaluation.runs import browser
from evaluation.runs.examples import example_of
from evaluation.runs.labels import labelled, source_of
from evaluation.runs.selectors import answer_lines, comparable_runs, matching_answers
from evaluation.runs.verification import if_verified


class QuestionFilter(forms.Form):
    relation = forms.ChoiceField(required=False)
    kind = forms.ChoiceField(
        choices={"": "Both", "targeted": "Targeted", "counterfactual": "Counterfactual"},
        required=False,
    )
    only = forms.ChoiceField(
        label="Answers",
        choices={"": "All", "wrong": "Wrong", "inconsistent": "Inconsistent"}
        | {"abstained": "Abstained", "refused": "Refused", "cut_off": "Cut off"},
        required=False,
    )
    unlike = forms.ModelChoiceField(Run.objects.none(), required=False, widget=forms.HiddenInput)

    def __init__(self, data: Any, relations: list[str], comparable: Any) -> None:
        super().__init__(data)
        fields: dict[str, Any] = self.fields
        fields["relation"].choices = {"": "All"} | {name: name for name in relations}
        fields["unlike"].queryset = comparable


@researchers
def run_list(request: Request) -> HttpResponse:
    runs = of_asked_corpus(request, listed_runs(request.user).reverse(), "bank__corpus")
    page = page_of(request, runs, size=50)
    return render(request, "runs/list.html", {"runs": page, "rows": labelled(page)})


@researchers
def run_page(request: Request, pk: int) -> HttpResponseBase:
    if not (run := runs_for(request.user).filter(pk=pk).first()):
        return gone(request, f"Run {pk}")
    messages = run.report["warnings"] if run.report else run.warnings
    context: dict[str, Any] = {
        "run": run,
        "spend": spend_of(run.job),
        "probed": probe_in_words(run.provenance.get("probe")),
        "runs_of_job": Run.objects.filter(job=run.job_id).count,
        "warnings": [message for message in messages if not is_routine(message)],
        "notes": [message for message in messages if is_routine(message)],
    }
    if (report := run.report) is None or report.get("version") != REPORT_VERSION:
        return render_with_exhibits(request, "runs/run.html", context, [])
    scores = [estimate_of(report["overall"], part) for part in PARTS]
    beside = beside_people(request.user, {run.short_name: run})
    people = beside and words.People(
        beside.people.parts[0], beside.models[0].difference, beside.people.questions
    )
    context |= {
        "level": chosen_level(request),
        "opening": words.opening(run.short_name, report, people),
        "beside": beside,
        "outcomes": report["outcomes"],
        "tiles": list(zip(words.DEFINITIONS.items(), scores, strict=True)),
        "example": lambda: example_of(run),  # a download needs none
        "comparable": labelled([run, *comparable_runs(request.user, run).defer("report")])[1:],
    }
    exhibits = [
        of_runs.by_relation(report, chosen_level(request)),
        of_runs.mistakes(report),
        of_runs.consistency_by_phrase(report),
        of_runs.by_source_label(report),
        of_runs.overview(report),
        of_runs.calibration(report),
        if_verified(request.user, {run.short_name: run}),
    ]
    named = [replace(exhibit, source=source_of(run)) for exhibit in exhibits if exhibit]
    return render_with_exhibits(request, "runs/run.html", context, named)


@researchers
def run_questions(request: Request, pk: int) -> HttpResponse:
    if not (run := runs_for(request.user).filter(pk=pk).first()):
        return gone(request, f"Run {pk}")
    relations = sorted({relation_of(sense) for sense in run.bank.summary["senses"]})
    form = QuestionFilter(request.GET, relations, comparable_runs(request.user, run))
    if not form.is_valid():
        raise Http404
    answers = matching_answers(run, **form.cleaned_data)
    page = page_of(request, browser.matching_pairs(answers), size=10)
    other = form.cleaned_data["unlike"]
    context = {
        "run": run,
        "other": other,
        "form": form,
        "filtered": any(form.cleaned_data.values()),
        "page": page,
        "pairs": browser.pair_lines(run, list(page), answers, other),
    }
    return render(request, "runs/questions.html", context)


@researchers
def run_answers(request: Request, pk: int, file_format: str) -> HttpResponseBase:
    run = get_object_or_404(runs_for(request.user), pk=pk)
    if file_format not in TABLE_FORMATS:
        raise Http404
    name = f"{run} answers" if run.report else f"{run} answers so far"
    return download(answer_lines(run, file_format), name, file_format)


def gone(request: Request, what: str) -> HttpResponse:
    """A page may be open, or reload itself, while someone else deletes what it shows."""
    return render(request, "runs/gone.html", {"what": what}, status=404)


def chosen_level(request: Request) -> Level:
    return next((level for level in LEVELS if level == request.GET.get("level")), "relation")
