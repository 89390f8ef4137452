from dataclasses import asdict, replace

from django.contrib import messages
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from annotation.corpora.exhibits import senses_exhibit
from annotation.corpora.importing import reports, uploads
from annotation.models import Job, Upload
from annotation.pages.common.helpers import (
    Request,
    admins,
    download,
    errors_on,
    render_with_exhibits,
    researchers,
)
from annotation.pages.common.waiting import waiting_page
from annotation.pages.corpora.upload_forms import ImportForm, MiningForm, UploadForm
from annotation.platform.access import corpora_for, uploads_for
from disq.errors import DisqError
from disq.readers import ReadOptions
from disq.support.asking import answered


@admins
def new_upload(request: Request) -> HttpResponseBase:
    sent, mines = (request.POST, request.FILES), "pasted" in request.POST
    form = UploadForm(*sent) if request.method == "POST" and not mines else UploadForm()
    mining = MiningForm(*sent) if mines else MiningForm()
    if mining.is_valid():
        with errors_on(mining):
            return redirect(uploads.receive(request.user, mining.files_to_mine, "text"))
    if form.is_valid():
        with errors_on(form):
            return redirect(uploads.receive(request.user, form.cleaned_data["chosen"]))
    return render(request, "corpora/upload.html", {"form": form, "mining": mining})


@admins
def upload_page(request: Request, pk: int) -> HttpResponseBase:
    upload = get_object_or_404(uploads_for(request.user), pk=pk)
    if upload.imported:
        corpus = get_object_or_404(corpora_for(request.user), name=upload.name)
        messages.success(request, f"{upload.title} is imported as {corpus.name}.")
        return redirect(corpus)
    if (job := upload.job) and job.active:
        return waiting_page(request, job, reverse("corpora")) or redirect(upload)
    form = ImportForm(request.POST or None, upload)
    if form.is_valid():
        with errors_on(form):
            _preview_or_confirm(request, upload, form)
            return redirect(upload)
    preview = upload.preview or {"problem": "Its reading was interrupted. Update the preview."}
    context = {
        "upload": upload,
        "preview": preview,
        "form": form,
        "stopped": job if job and job.state != Job.State.DONE else None,
        "problem": job and job.result and job.result.get("problem"),
        "twin": corpora_for(request.user).filter(checksum=preview.get("checksum")).first(),
    }
    exhibits = [senses_exhibit(dict(preview["senses"]))] if preview.get("senses") else []
    return render_with_exhibits(request, "corpora/preview.html", context, exhibits)


@admins
def skipped_rows(request: Request, pk: int) -> HttpResponseBase:
    upload = get_object_or_404(uploads_for(request.user), pk=pk, imported=False)
    return download([uploads.skipped_csv(upload)], "skipped rows", "csv")


@researchers
def corpus_skipped(request: Request, pk: int) -> HttpResponseBase:
    corpus = get_object_or_404(corpora_for(request.user), pk=pk)
    try:
        return download([reports.skipped_csv(corpus)], f"{corpus.name} skipped rows", "csv")
    except DisqError as error:
        messages.warning(request, str(error))
        return redirect(corpus)


@admins
@require_POST
def discard_upload(request: Request, pk: int) -> HttpResponseBase:
    uploads.discard(get_object_or_404(uploads_for(request.user), pk=pk))
    return redirect("corpora")


def _preview_or_confirm(request: Request, upload: Upload, form: ImportForm) -> None:
    data = form.cleaned_data
    uploads.remember(upload, data["name"], data["licence"], data["credit"])
    confirmed = "confirm" in request.POST
    options, previewed, seen = form.options(), uploads.options_of(upload), upload.preview
    if "forget" in request.POST:
        options = replace(options, columns={}, direction="", empty_salient="", skip_sheets=())
    elif reading := request.POST.get("reading"):
        question = (seen or {}).get("question")
        options = ReadOptions(**answered(asdict(options), question, reading))
    if confirmed and options == previewed:
        uploads.confirm(request.user, upload)
        return
    uploads.make_preview(request.user, upload, options)
    if not confirmed:
        return
    only_language = options == replace(previewed, language=options.language)
    if only_language and seen and upload.preview and seen["checksum"] == upload.preview["checksum"]:
        uploads.confirm(request.user, upload)
    else:
        messages.warning(request, "Your changes alter what is read. Check it, and confirm again.")
