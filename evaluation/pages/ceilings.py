from dataclasses import replace
from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from annotation.banks.outdating import outdated_warnings
from annotation.models import Bank, User
from annotation.pages.common.folding import FoldedForm
from annotation.pages.common.helpers import (
    Request,
    admins,
    download,
    errors_on,
    page_of,
    render_with_exhibits,
    researchers,
)
from annotation.pages.studies.design_forms import annotators_field
from annotation.platform.access import banks_for, corpora_for, memberships_of, studies_for
from annotation.platform.protocols.selectors import asking_choices
from annotation.studies.design.services import MAX_OVERLAP
from annotation.studies.results.dashboard import people_exhibit
from annotation.studies.results.statistics import Results
from disq.exhibits.of_people import people_scores
from evaluation.ceilings.selectors import StudyAnswers
from evaluation.ceilings.services import MAX_PRACTICE, create_ceiling


class CeilingForm(FoldedForm):
    MORE = ("protocol", "seed", "overlap", "practice", "start")

    name = forms.CharField(max_length=100, help_text="Annotators see it.")
    bank = forms.ModelChoiceField(Bank.objects.none(), empty_label=None)
    protocol = forms.ChoiceField(
        choices=asking_choices,
        required=False,
        help_text="People join the leaderboards of the runs that were asked under it.",
    )
    sample = forms.IntegerField(
        label="Discourses",
        min_value=1,
        initial=20,
        help_text="Each of their pairs has about twelve questions. With under ten pairs, people "
        "may remember their earlier answers.",
    )
    seed = forms.IntegerField(
        min_value=0,
        max_value=2**31 - 1,
        initial=0,
        help_text="A run with the same sample and seed is asked just these questions.",
    )
    overlap = forms.IntegerField(
        label="Answers to each question",
        min_value=1,
        max_value=MAX_OVERLAP,
        initial=3,
        help_text="An odd number cannot tie. With just this many people, each answers everything.",
    )
    practice = forms.IntegerField(
        label="Practice questions",
        min_value=0,
        max_value=MAX_PRACTICE,
        initial=0,
        help_text="They come from outside the sample, and are marked by the bank's answers.",
    )
    annotators = annotators_field(
        required=False, help_text="You can add people later, or send them an invite link."
    )
    start = forms.BooleanField(
        label="Start at once",
        required=False,
        initial=True,
        help_text="Untick this to check the practice questions under Items first.",
    )

    def __init__(self, user: User, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["bank"].queryset = banks_for(user).exclude(corpus=None)  # type: ignore[attr-defined]


@admins
def new(request: Request) -> HttpResponse:
    form = CeilingForm(request.user, request.POST or None, initial=request.GET.dict())
    if form.is_valid():
        with errors_on(form):
            study = create_ceiling(request.user, **form.cleaned_data)
            for warning in outdated_warnings(form.cleaned_data["bank"]):
                messages.warning(request, warning)
            return redirect(study)
    context = {
        "form": form,
        "title": "New ceiling study",
        "lead": "People answer a sample of a bank's questions, seeing just what a model sees. "
        "Their score then stands beside the models' on its leaderboards.",
        "submit": "Make the study",
        "back": reverse("studies"),
    }
    return render(request, "form_page.html", context)


@researchers
def scores(request: Request, pk: int) -> HttpResponseBase:
    study = get_object_or_404(studies_for(request.user).ceilings(), pk=pk)
    answers = StudyAnswers(study)
    ceiling = answers.ceiling
    if who := request.GET.get("answers"):
        if not (own := {"majority": ceiling.majority, **ceiling.by_person}.get(who)):
            raise Http404
        return download(answers.answer_lines(own), f"{study} {who}", "csv")
    page = page_of(request, ceiling.missed(study.overlap), 20)
    results = Results(study)
    context = {
        "study": study,
        "results": results,
        "answers": answers,
        "page": page,
        "missed": [
            (q, ceiling.votes[q.id].count(not q.targeted), len(ceiling.votes[q.id])) for q in page
        ],
        "flags": answers.flags(),
        "may_review": corpora_for(request.user).filter(pk=study.corpus_id).exists(),
        "is_member": memberships_of(request.user).filter(study=study, active=True).exists(),
    }
    table = people_scores(ceiling, answers.subject)
    source = {"Bank": str(study.bank), "Protocol": answers.asked.protocol.name}
    exhibits = [replace(table, source=source)] if table else []
    exhibits.append(replace(people_exhibit(results), slug="progress"))
    return render_with_exhibits(request, "ceilings/scores.html", context, exhibits)
