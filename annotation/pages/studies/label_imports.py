"""The pages that decide whose labels count: importing, withdrawing and setting aside."""

from django.contrib import messages
from django.forms import Form
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from annotation.models import Assignment, LabelImport, Study
from annotation.pages.common.helpers import Request, admins, errors_on, page_of, researchers
from annotation.pages.common.previews import FilePage
from annotation.pages.studies.results_forms import LabelsForm, WithdrawalForm
from annotation.platform.access import study_or_404
from annotation.studies.results import label_imports, withdrawals


@researchers
def import_labels(request: Request, pk: int) -> HttpResponse:
    return _upload(request, study_or_404(request.user, pk), None)


@admins
def replace_import(request: Request, pk: int, import_pk: int) -> HttpResponse:
    study = study_or_404(request.user, pk)
    return _upload(request, study, get_object_or_404(study.imports, pk=import_pk))


@admins
def withdraw_import(request: Request, pk: int, import_pk: int) -> HttpResponse:
    study = study_or_404(request.user, pk)
    record = get_object_or_404(label_imports.imports_of(study), pk=import_pk)
    form = WithdrawalForm(request.POST or None)
    if form.is_valid():
        with errors_on(form):
            restore, reason = form.cleaned_data["restore"], form.cleaned_data["reason"]
            withdrawals.withdraw_import(request.user, record, not restore, reason)
            messages.success(request, f"{record} is {'restored' if restore else 'withdrawn'}.")
            return redirect("study-import", pk)
    context = {
        "study": study,
        "record": record,
        "form": form,
        "restoring": record.withdrawn,
        "rivals": withdrawals.rivals_of(record),
        "history": study.withdrawals.filter(label_import=record).order_by("-pk"),
    }
    return render(request, "studies/withdraw_import.html", context)


@admins
def set_aside(request: Request, pk: int, member_pk: int) -> HttpResponse:
    study = study_or_404(request.user, pk)
    member = get_object_or_404(study.members, pk=member_pk)
    form = WithdrawalForm(request.POST or None)
    if form.is_valid():
        restore, reason = form.cleaned_data["restore"], form.cleaned_data["reason"]
        withdrawals.set_aside(request.user, member, not restore, reason)
        now = "count again" if restore else "are set aside"
        messages.success(request, f"The labels of {member.name} {now}.")
        return redirect("study-people", pk)
    own = Assignment.objects.with_status().filter(member=member)
    context = {
        "study": study,
        "member": member,
        "form": form,
        "restoring": member.set_aside,
        "labels": own.filter(status__in=("counts", "tie-break", "set aside")).count(),
        "history": study.withdrawals.filter(member=member).order_by("-pk"),
    }
    return render(request, "studies/set_aside.html", context)


def _upload(request: Request, study: Study, replaces: LabelImport | None) -> HttpResponse:
    def first_page(form: Form) -> HttpResponse:
        page = page_of(request, label_imports.imports_of(study))
        context = {"study": study, "form": form, "replaces": replaces, "page": page}
        return render(request, "studies/import.html", context)

    imports = reverse("study-import", args=[study.pk])
    confirm = f"Replace {replaces.name}" if replaces else "Import the labels"
    page = FilePage(
        "labels", LabelsForm, first_page, confirm, lambda _: imports, study.corpus, study, replaces
    )
    return page.respond(request)
