from functools import partial
from typing import Any

from django import forms
from django.contrib import messages
from django.forms import Form
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from annotation.banks.outdating import outdated_warnings
from annotation.models import Bank, User
from annotation.pages.common.helpers import Request, admins, download, errors_on, researchers
from annotation.pages.common.previews import FilePage
from annotation.pages.corpora.upload_forms import FilesField
from annotation.platform.access import banks_for
from annotation.platform.protocols.selectors import asking_choices
from disq.backends.base import MAX_REPLY_TOKENS, REASONING_LEVELS
from disq.questioning.generator import FEATURES, LAYOUTS, PARAPHRASES
from disq.runs.record import MAX_MODEL_NAME
from evaluation.access import runs_for
from evaluation.runs.importing.services import Stored
from evaluation.runs.importing.uploads import import_uploaded_runs
from evaluation.runs.records import run_file_lines

_MOST_TOLD = 10


class RunFilesForm(forms.Form):
    files = FilesField(  # type: ignore[assignment]
        label="Run files",
        help_text="Download one from a run's page, or write it with “disq export run” or from "
        "Python. Its bank must be here already.",
    )


def _one_of(values: tuple[str, ...], label: str) -> forms.ChoiceField:
    return forms.ChoiceField(label=label, choices=[(value, value) for value in values])


class AnswersForm(forms.Form):
    file = forms.FileField(
        label="Answers",
        help_text="A table with the columns id and answer (or reply), the output of a batch of "
        "OpenAI, Anthropic or Gemini, the samples that lm-eval logged, or Inspect's log.",
    )
    model = forms.CharField(max_length=MAX_MODEL_NAME, help_text="The model that answered.")
    bank = forms.ModelChoiceField(Bank.objects.none())
    protocol = forms.ChoiceField(
        choices=asking_choices,
        required=False,
        help_text="Here and below, choose what made the questions.",
    )
    template = _one_of(LAYOUTS, "Layout")
    paraphrase = _one_of(PARAPHRASES, "Paraphrase set")
    feature = _one_of(FEATURES, "Feature")
    limit = forms.IntegerField(label="Only the first N discourses", min_value=1, required=False)
    sample = forms.IntegerField(label="A sample of N discourses", min_value=1, required=False)
    seed = forms.IntegerField(label="The sample's seed", min_value=0, required=False)
    reasoning = _one_of(REASONING_LEVELS, "The model's reasoning")
    max_tokens = forms.IntegerField(
        label="Its token limit", min_value=1, max_value=MAX_REPLY_TOKENS, required=False
    )
    answer_column = forms.CharField(
        label="A table's column of answers, if it is not found", required=False, max_length=200
    )

    def __init__(self, user: User, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["bank"].queryset = banks_for(user)  # type: ignore[attr-defined]


@researchers
def run_file(request: Request, pk: int) -> HttpResponseBase:
    run = get_object_or_404(runs_for(request.user), pk=pk)
    return download(run_file_lines(run), f"{run} {run.short_name}", "jsonl")


@admins
def import_run_files(request: Request) -> HttpResponse:
    form = RunFilesForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        with errors_on(form):
            return _show(request, import_uploaded_runs(request.user, form.cleaned_data))
    lead = "Each run is checked against its bank and protocol, and scored again from its answers."
    return _form_page(request, form, "Import runs", lead, "Import")


@admins
def score_answers(request: Request) -> HttpResponse:
    def first_page(form: Form) -> HttpResponse:
        lead = (
            "Another tool's answers to a bank's questions become a run, marked as outside answers."
        )
        return _form_page(request, form, "Score outside answers", lead, "Preview")

    page = FilePage(
        "answers",
        partial(AnswersForm, request.user),
        first_page,
        "Score and store",
        lambda run: reverse("run", args=[run]),
    )
    return page.respond(request)


def _form_page(request: Request, form: Form, title: str, lead: str, submit: str) -> HttpResponse:
    context = {"form": form, "title": title, "lead": lead, "submit": submit}
    return render(request, "form_page.html", context | {"back": reverse("runs")})


def _show(request: Request, stored: list[Stored]) -> HttpResponse:
    if len(stored) > _MOST_TOLD:
        new = sum(each.is_new for each in stored)
        messages.success(request, f"New runs: {new:,}. Already here: {len(stored) - new:,}.")
    else:
        for each in stored:
            messages.success(request, str(each))
    if len(stored) == 1 and stored[0].is_new:
        return redirect(stored[0].run)  # its page has its warnings
    for bank in dict.fromkeys(each.run.bank for each in stored):
        for warning in outdated_warnings(bank):
            messages.warning(request, warning)
    return redirect(stored[0].run if len(stored) == 1 else "runs")
