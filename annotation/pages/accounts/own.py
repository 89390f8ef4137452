"""Signing in, and one's own account."""

from typing import Any

from django.contrib import messages
from django.contrib.auth import authenticate, update_session_auth_hash
from django.contrib.auth.views import LoginView
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from annotation.models import ApiToken
from annotation.pages.accounts.forms import PasswordForm, SignInForm, TokenForm
from annotation.pages.common.helpers import Request, errors_on, go_back
from annotation.platform.accounts.services import set_password
from annotation.platform.accounts.tokens import create_token, revoke_token
from disq.errors import DisqError


class SignIn(LoginView):
    template_name = "accounts/sign_in.html"
    form_class = SignInForm

    def form_invalid(self, form: Any) -> HttpResponse:
        response = super().form_invalid(form)
        if form.throttled:
            response.status_code = 429
        return response


@never_cache
def account(request: Request) -> HttpResponse:
    form = TokenForm(request.POST or None)
    if form.is_valid():
        with errors_on(form):
            name = form.cleaned_data["name"]
            request.session["new token"] = create_token(request.user, request.user, name)
            return redirect("account")
    context = {"form": form, "tokens": request.user.tokens.order_by("pk")}
    context["token"] = request.session.pop("new token", None)
    return render(request, "accounts/account.html", context)


def own_password(request: Request) -> HttpResponse:
    user, form = request.user, PasswordForm(request.POST or None)
    if not user.has_usable_password():
        del form.fields["old"]
    if form.is_valid():
        with errors_on(form):
            old = form.cleaned_data.get("old")
            if old and not authenticate(request, username=user.username, password=old):
                raise DisqError("That is not your password now.")
            set_password(user, user, form.cleaned_data["new"], keep_tokens=True)
            update_session_auth_hash(request, user)
            messages.success(request, "Your password is changed. Other browsers are signed out.")
            if user.tokens.exists():
                messages.warning(request, "Your API tokens still work. You can revoke them below.")
            return redirect("account")
    context = {"title": "Change your password", "form": form, "submit": "Change password"}
    return render(request, "form_page.html", context | {"back": reverse("account")})


@require_POST
def token_revoke(request: Request, pk: int) -> HttpResponse:
    token = get_object_or_404(ApiToken, pk=pk)
    if token.user != request.user and not request.user.is_admin:
        raise PermissionDenied
    revoke_token(request.user, token.user, token.name)
    messages.success(request, f"The token {token.name} is revoked.")
    return go_back(request, "account")
