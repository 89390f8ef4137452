"""What the views of both apps share: roles, paging, downloads and exhibits."""

import re
import threading
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.core import exceptions
from django.core.exceptions import PermissionDenied
from django.core.files.uploadedfile import UploadedFile
from django.core.paginator import Page, Paginator
from django.db import connection
from django.db.models import QuerySet
from django.forms import BaseForm
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.utils.http import content_disposition_header, url_has_allowed_host_and_scheme

from annotation.models import User
from disq.errors import DisqError
from disq.exhibits import Exhibit, to_csv, to_figure, to_latex

View = Callable[..., HttpResponseBase]
# Downloads compute one at a time, so that many of them slow the site no more than one does.
download_turn = threading.Lock()
_CONTENT_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "json": "application/json",
    "jsonl": "application/x-ndjson",
    "pdf": "application/pdf",
    "svg": "image/svg+xml",
    "tex": "application/x-tex; charset=utf-8",
    "toml": "application/toml",
    "zip": "application/zip",
}


class Request(HttpRequest):
    """A request with a signed-in user, for type annotations."""

    user: User


def _only(allowed: Callable[[User], bool]) -> Callable[[View], View]:
    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: Request, *args: Any, **kwargs: Any) -> HttpResponseBase:
            if not allowed(request.user):
                raise PermissionDenied
            return view(request, *args, **kwargs)

        return guarded

    return decorate


admins = _only(lambda user: user.is_admin)
researchers = _only(lambda user: user.is_researcher)


@login_not_required
def healthz(request: HttpRequest) -> HttpResponse:
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
    return HttpResponse("ok", content_type="text/plain")


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Says why Django refused a request before any view saw it."""
    reasons: dict[type, str] = {
        exceptions.DisallowedHost: "DiSQ does not know this host name. An admin sets DISQ_URL to "
        "this address.",
        exceptions.TooManyFilesSent: f"An upload can have {settings.DATA_UPLOAD_MAX_NUMBER_FILES} "
        "files at most. Put them in one zip file.",
        exceptions.TooManyFieldsSent: "The form has too many values. Choose fewer at a time.",
        exceptions.RequestDataTooBig: "The form holds too much text. Upload it as a file.",
    }
    reason = reasons.get(type(exception), "The request was malformed. Go back, and try again.")
    return HttpResponse(render_to_string("refused.html", {"reason": reason}), status=400)


def page_of(request: HttpRequest, rows: Any, size: int = 25) -> Page:
    return Paginator(rows, size).get_page(request.GET.get("page"))


def of_asked_corpus(request: HttpRequest, rows: QuerySet, path: str = "corpus") -> QuerySet:
    """Filters the rows by the request's `?corpus=ID`, if it has one."""
    asked = asked_id(request, "corpus")
    return rows if asked is None else rows.filter(**{f"{path}__pk": asked})


def asked_id(request: HttpRequest, name: str) -> int | None:
    """The id in the request's `?name=ID`, if it has one."""
    asked = request.GET.get(name, "")
    return int(asked) if re.fullmatch("[0-9]{1,9}", asked) else None


def go_back(request: HttpRequest, otherwise: str) -> HttpResponse:
    origin = request.headers.get("Referer", "")
    ours = url_has_allowed_host_and_scheme(origin, {request.get_host()})
    return redirect(origin if ours else otherwise)


@contextmanager
def errors_on(form: BaseForm) -> Iterator[None]:
    """Shows a DisqError above the form, which keeps what the user typed."""
    try:
        yield
    except DisqError as error:
        form.add_error(None, str(error))


@contextmanager
def saved_upload(file: UploadedFile) -> Iterator[Path]:
    """Gives an uploaded file a temporary path, since tables are read from disk."""
    with TemporaryDirectory(prefix="disq-") as folder:
        path = Path(folder, "upload")
        with path.open("wb") as copy:
            copy.writelines(file.chunks())
        yield path


def download(
    content: Iterable[str] | Iterable[bytes], name: str, extension: str
) -> HttpResponseBase:
    blocks = _in_blocks(content) if isinstance(content, list) else _in_turns(_in_blocks(content))
    response = StreamingHttpResponse(blocks, content_type=_CONTENT_TYPES[extension])
    file_name = f"{_file_stem(name)}.{extension}"
    response["Content-Disposition"] = content_disposition_header(True, file_name) or ""
    return response


def render_with_exhibits(
    request: HttpRequest, template: str, context: dict[str, Any], exhibits: Iterable[Exhibit]
) -> HttpResponseBase:
    """Renders the page or, for `?exhibit=SLUG&format=…`, downloads one of its exhibits."""
    by_slug = {exhibit.slug: exhibit for exhibit in exhibits}
    if "exhibit" not in request.GET:
        return render(request, template, context | {"exhibits": by_slug})
    exhibit, extension = by_slug.get(request.GET["exhibit"]), request.GET.get("format", "")
    if exhibit and extension in ("csv", "tex"):
        text = to_csv(exhibit) if extension == "csv" else to_latex(exhibit)
        return download([text], exhibit.file_name, extension)
    if exhibit and exhibit.draw and extension in ("svg", "pdf"):
        dark, narrow = request.GET.get("theme") == "dark", "narrow" in request.GET
        figure = to_figure(exhibit, extension, dark, narrow)
        return download([figure], exhibit.file_name, extension)
    raise Http404


def _file_stem(name: str) -> str:
    """Keep a name's letters, marks and digits, in any script, and join its words with hyphens."""
    text = unicodedata.normalize("NFKC", name.replace("@", "-v")).lower()
    kept = "".join(c for c in text if c in " -_" or unicodedata.category(c)[0] in "LMN")
    stem = re.sub("[ -]+", "-", kept).strip("-_")[:100]
    return stem.encode()[:200].decode(errors="ignore") or "disq"  # file systems count bytes


def _in_turns(blocks: Iterator[bytes]) -> Iterator[bytes]:
    while True:
        with download_turn:
            block = next(blocks, None)
        if block is None:
            return
        yield block


def _in_blocks(pieces: Iterable[str] | Iterable[bytes]) -> Iterator[bytes]:
    """Joins pieces into 64 KB blocks: a write per line makes long exports several times slower."""
    block = bytearray()
    for piece in pieces:
        block += piece.encode() if isinstance(piece, str) else piece
        if len(block) > 65536:
            yield bytes(block)
            block.clear()
    yield bytes(block)
