import logging
from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.db import Error
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.deprecation import MiddlewareMixin

from annotation.pages.common.helpers import go_back
from annotation.platform.storage.database import explain, is_outage
from disq.errors import DisqError

logger = logging.getLogger(__name__)
Handler = Callable[[HttpRequest], HttpResponse]
SIGN_IN_ENDED = "Your sign-in had ended, so nothing was changed. Sign in and send the form again."
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def content_security_policy(get_response: Handler) -> Handler:
    def add_policy(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.headers.setdefault("Content-Security-Policy", POLICY)
        return response

    return add_policy


class RequireSignIn(LoginRequiredMiddleware):
    """Sends a stranger to sign in, and then to the page that they were on."""

    def handle_no_permission(self, request: HttpRequest, view_func: Any) -> HttpResponseRedirect:
        if request.method != "POST" or request.content_type == "application/json":
            return super().handle_no_permission(request, view_func)
        messages.warning(request, SIGN_IN_ENDED)
        # Not to the form's own address, which may take nothing but POST.
        return redirect_to_login(go_back(request, "home")["Location"], reverse("sign-in"))


class ExplainErrors(MiddlewareMixin):
    """Shows an error page for an uncaught DisqError or a database outage."""

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        """Loads the user early to catch an outage: process_exception sees only views' errors."""
        try:
            bool(request.user.is_authenticated)
        except Error as error:
            return self.process_exception(request, error)
        return None

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return error_page(request, error)


def error_page(request: HttpRequest, error: Exception) -> HttpResponse | None:
    if isinstance(error, DisqError):
        return render(request, "refused.html", {"reason": str(error)}, status=400)
    if is_outage(error):
        logger.error(explain(error))
        # Without the request, the template does not ask the database who is signed in.
        return HttpResponse(render_to_string("503.html"), status=503)
    return None
