"""The page behind an invite link."""

from django import forms
from django.contrib.auth import authenticate, login
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from annotation.models import Invite, User
from annotation.pages.common.helpers import errors_on
from annotation.platform.access import memberships_of
from annotation.studies.design import members
from disq.errors import DisqError

# The query parameters for a participant's id: Prolific's, Mechanical Turk's and our own.
_PARTICIPANT_PARAMETERS = ("PROLIFIC_PID", "workerId", "participant")


class JoinForm(forms.Form):
    participant_id = forms.CharField(
        max_length=members.MAX_OUTSIDE_ID,
        required=False,
        help_text="Only if a crowd platform sent you here.",
    )


class SignUpForm(JoinForm):
    field_order = ["username", "password"]
    username = forms.CharField(
        max_length=150, widget=forms.TextInput(attrs={"autocomplete": "username"})
    )
    password = forms.CharField(
        strip=False,
        widget=forms.PasswordInput(attrs={"autocomplete": "new-password"}),
        help_text="At least 8 characters. You need it to come back to your work.",
    )


@login_not_required
@never_cache
def join(request: HttpRequest, token: str) -> HttpResponse:
    invite = members.find_invite(token)
    if invite is None:
        return render(request, "refused.html", {"reason": members.UNKNOWN_INVITE}, status=404)
    user = request.user if isinstance(request.user, User) else None
    if user and memberships_of(user).filter(study=invite.study).exists():
        return redirect("study-label", invite.study_id)
    given = next(filter(None, map(request.GET.get, _PARTICIPANT_PARAMETERS)), "")
    data = request.POST if request.method == "POST" else None
    form = (JoinForm if user else SignUpForm)(data, initial={"participant_id": given})
    if form.is_valid():
        with errors_on(form):
            if user:
                members.join(invite, user, **form.cleaned_data)
            else:
                login(request, _sign_up_or_in(request, invite, **form.cleaned_data))
            return redirect("study-label", invite.study_id)
    if reason := members.why_closed(invite):
        return render(request, "studies/join_closed.html", {"reason": reason}, status=404)
    return render(request, "studies/join.html", {"study": invite.study, "form": form})


def _sign_up_or_in(
    request: HttpRequest, invite: Invite, username: str, password: str, participant_id: str
) -> User:
    """Makes the account, or finds the member with this name and password.

    They are coming back, or have just joined with the first click of a double click.
    """
    try:
        return members.sign_up(invite, username, password, participant_id)
    except DisqError:
        known = User.objects.filter(username=username).exists()
        user = authenticate(request, username=username, password=password) if known else None
        if user is None or not memberships_of(user).filter(study=invite.study).exists():
            raise
        return user
