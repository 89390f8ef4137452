"""Makes every form act once, however often a double click or a reload sends it.

Django masks the CSRF token anew for each page, so two requests with the same token and the same
values are one submission. The first runs the view. A repeat waits for it, and gets its redirect.
"""

import hashlib
import json
import time
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.db import Error
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.deprecation import MiddlewareMixin
from django.views import csrf

from annotation.models import Submission, User
from annotation.pages.common.helpers import View
from annotation.pages.common.middleware import Handler, error_page

REPEAT_WITHIN = timedelta(minutes=10)
WAIT_SECONDS = 20
STILL_WORKING = "You have sent this form already, and it is not finished. Reload in a moment."


class SubmitOnce(MiddlewareMixin):
    def process_view(self, request: HttpRequest, view: View, *_: Any) -> HttpResponse | None:
        if request.method != "POST" or getattr(view, "csrf_exempt", False):
            return None
        if not isinstance(request.user, User) or "csrfmiddlewaretoken" not in request.POST:
            return None
        try:
            return _claim_or_repeat(request, request.user)
        except Error as error:
            if page := error_page(request, error):
                return page
            raise


def release_repeats(get_response: Handler) -> Handler:
    def respond(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if key := getattr(request, "submission_key", None):
            with suppress(Error):  # the view's work is done, so an outage must not hide its reply
                if isinstance(response, HttpResponseRedirect):
                    Submission.objects.filter(key=key).update(location=response.url)
                else:  # a page, such as a form with errors, is made afresh
                    Submission.objects.filter(key=key).delete()
        return response

    return respond


def expired_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Explains a failed CSRF check, unless the user is already signed in or out as they asked.

    Signing in changes the CSRF token, so the first click's reply can outdate the second.
    """
    page = request.resolver_match.url_name if request.resolver_match else None
    if page == "sign-out" and not request.user.is_authenticated:
        return redirect("sign-in")
    is_signed_in = request.user.get_username() == request.POST.get("username") != ""
    if is_signed_in and page in ("sign-in", "study-join"):
        return redirect(request.get_full_path() if page == "study-join" else "home")
    return csrf.csrf_failure(request, reason)


def _claim_or_repeat(request: HttpRequest, user: User) -> HttpResponse | None:
    key, now = _key_of(request), timezone.now()
    # After another form, the same one is meant again: close a study, reopen it, go back, close it.
    superseded = Q(user=user) & ~Q(key=key) & ~Q(location="")
    Submission.objects.filter(superseded | Q(made_at__lt=now - REPEAT_WITHIN)).delete()
    deadline = time.monotonic() + WAIT_SECONDS
    while time.monotonic() < deadline:
        first, is_new = Submission.objects.get_or_create(key=key, user=user)
        if is_new:
            request.submission_key = key  # type: ignore[attr-defined]
            return None
        if first.location:
            return HttpResponseRedirect(first.location)
        time.sleep(0.1)
    return render(request, "refused.html", {"reason": STILL_WORKING}, status=409)


def _key_of(request: HttpRequest) -> str:
    """A hash of all that was sent."""
    files = []
    for field, uploads in request.FILES.lists():
        for upload in uploads:
            digest = hashlib.sha256()
            for chunk in upload.chunks():
                digest.update(chunk)
            upload.seek(0)
            files.append((field, upload.name, digest.hexdigest()))
    sent = [request.user.pk, request.get_full_path(), list(request.POST.lists()), files]
    return salted_hmac(__name__, json.dumps(sent), algorithm="sha256").hexdigest()
