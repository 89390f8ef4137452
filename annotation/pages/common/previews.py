"""A page that takes one file, shows what it holds, and stores nothing until the user confirms.

A job does each step, and the page names the job that it shows. So what is stored is what that page
showed, whatever happened in another tab.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from django.contrib import messages
from django.forms import Form
from django.http import HttpResponse
from django.shortcuts import redirect, render

from annotation.models import Corpus, Job, LabelImport, Study, Upload
from annotation.pages.common.helpers import Request, errors_on
from annotation.pages.common.waiting import waiting_page
from annotation.platform.jobs.page_jobs import result_of, start_page_job
from annotation.platform.jobs.records import loaded
from annotation.platform.jobs.sent_files import GONE, Findings, Sent
from annotation.platform.storage.database import storable
from annotation.platform.storage.uploads import BYTES_A_RECORD, keep_files
from disq.errors import DisqError
from disq.support.asking import answered


@dataclass(frozen=True)
class FilePage:
    kind: str  # of its jobs
    form: Callable[..., Form]  # takes the data and the files, and has the field `file`
    first_page: Callable[[Form], HttpResponse]
    confirm: str  # the button's text
    afterwards: Callable[[int | None], str]  # the next address, given what was made
    corpus: Corpus | None = None
    study: Study | None = None
    replaces: LabelImport | None = None

    def respond(self, request: Request) -> HttpResponse:
        number = request.POST.get("state", "") if request.POST else request.GET.get("job", "")
        if not number:
            form = self.form(request.POST or None, request.FILES or None)
            if form.is_valid():
                with errors_on(form):
                    return self._start(request, self._received(request, form))
            return self.first_page(form)
        own = Job.objects.filter(kind=self.kind, created_by=request.user)
        job = own.filter(pk=number).first() if re.fullmatch("[0-9]{1,9}", number) else None
        uploads = Upload.objects.filter(options__page=request.path)
        if not (job and uploads.filter(pk=job.params["upload"]).exists()):
            messages.warning(request, GONE)
            return redirect(request.path)
        sent = loaded(Sent, job.params)
        if not request.POST:
            return self._show(request, job, sent)
        if "change" not in request.POST:
            question = (job.result or {}).get("question")
            chosen = answered(sent.chosen, question, request.POST.get("reading"))
            sent = replace(sent, chosen=chosen, is_confirmed="confirm" in request.POST)
        elif (form := self._settings(request.POST)).is_valid():
            sent = replace(sent, fields=_fields(form), chosen={}, is_confirmed=False)
        else:
            context = {"upload": sent.upload, "form": form, "state": job.pk}
            return render(request, "file_preview.html", context)
        return self._start(request, sent)

    def _received(self, request: Request, form: Form) -> Sent:
        fields = _fields(form)
        file = fields.pop("file")
        upload = Upload(created_by=request.user, title=storable(file.name), size=file.size)
        upload.options = {"page": request.path}
        keep_files(upload, {f"upload{Path(upload.title).suffix[:10]}": file})  # readers go by it
        return Sent(upload, fields, self.study, self.replaces)

    def _settings(self, data: Any) -> Form:
        form = self.form(data)
        del form.fields["file"]
        return form

    def _start(self, request: Request, sent: Sent) -> HttpResponse:
        job = start_page_job(
            request.user,
            self.kind,
            sent,
            title=f"{'Importing' if sent.is_confirmed else 'Reading'} {sent.upload.title}",
            records=sent.upload.size // BYTES_A_RECORD,
            corpus=self.corpus,
        )
        Upload.objects.filter(pk=sent.upload.pk).update(job=job)  # it does not expire meanwhile
        return self._show(request, job, sent)

    def _show(self, request: Request, job: Job, sent: Sent) -> HttpResponse:
        if page := waiting_page(request, job, request.path):
            return page
        context = {"upload": sent.upload, "form": self._settings(sent.fields), "state": job.pk}
        try:
            findings = result_of(job, Findings)
        except DisqError:
            return render(request, "file_preview.html", context | (job.result or {}))
        if not sent.is_confirmed:
            context |= {"preview": findings, "confirm": self.confirm}
            return render(request, "file_preview.html", context)
        messages.success(request, findings.remark)
        for warning in findings.warnings:
            messages.warning(request, warning)
        return redirect(self.afterwards(findings.made))


def _fields(form: Form) -> dict[str, Any]:
    return {name: getattr(value, "pk", value) for name, value in form.cleaned_data.items()}
