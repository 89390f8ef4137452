from django import forms
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from annotation.models import Job
from annotation.pages.common.helpers import Request, admins, errors_on
from annotation.pages.common.waiting import asked_job, waiting_page
from annotation.platform.jobs.records import loaded
from annotation.platform.storage.hidden import DELETE_JOB
from disqsite.upkeep.deleting import (
    KINDS,
    Deletion,
    count_peoples_work,
    delete,
    deletion_of,
    losses_of,
)

LISTS = {"corpus": "corpora", "study": "studies", "bank": "banks", "run": "runs"}


class DeleteForm(forms.Form):
    people_work = forms.IntegerField(widget=forms.HiddenInput)
    name = forms.CharField(required=False, label="Type its name to confirm")


@admins
def confirm_delete(request: Request, kind: str, pk: int) -> HttpResponse:
    thing = KINDS[kind]._default_manager.filter(pk=pk, ready=True).first()
    if thing is None:
        if job := asked_job(request, DELETE_JOB) or deletion_of(KINDS[kind], pk):
            return _follow(request, job)
        raise Http404
    people_work = count_peoples_work(thing)
    form = DeleteForm(request.POST or None)
    if form.is_valid():
        agreed = form.cleaned_data["people_work"]
        if agreed and form.cleaned_data["name"].split() != str(thing).split():
            form.add_error("name", f"To delete it, type {thing}")
        else:
            with errors_on(form):
                return _follow(request, delete(request.user, thing, agreed=agreed))
    context = {
        "kind": kind,
        "thing": thing,
        "losses": losses_of(thing),
        "people_work": people_work,
        "form": form,
    }
    return render(request, "upkeep/delete.html", context)


def _follow(request: Request, job: Job) -> HttpResponse:
    deletion = loaded(Deletion, job.params)
    note = "It is gone from every page. Cancel only puts its erasing off until DiSQ next starts."
    if page := waiting_page(request, job, reverse(LISTS[deletion.kind]), note=note):
        return page
    messages.success(request, f"Deleted {deletion.name}.")
    return redirect(LISTS[deletion.kind])
