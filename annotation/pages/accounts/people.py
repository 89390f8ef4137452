"""Admin pages for accounts and the activity log."""

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache

from annotation.models import User
from annotation.pages.accounts.forms import NewPersonForm, PersonForm
from annotation.pages.common.helpers import Request, admins, errors_on, page_of
from annotation.platform.accounts import services
from annotation.platform.accounts.selectors import activity_log, people_for


@admins
def people(request: Request) -> HttpResponse:
    found = people_for(request.user, request.GET.get("q", ""))
    return render(request, "accounts/people.html", {"people": page_of(request, found, size=50)})


@admins
@never_cache
def person_new(request: Request) -> HttpResponse:
    form = NewPersonForm(request.POST or None)
    if form.is_valid():
        data, password = form.cleaned_data, services.new_password()
        with errors_on(form), transaction.atomic():
            added = services.create_user(request.user, data["name"], data["role"], password)
            services.limit_user(request.user, added, limited=data["limited"])
            return _show_once(request, added, password)
    lead = "DiSQ makes up their password. Annotators can also join by a study's invite link."
    page = {"title": "Add a person", "lead": lead, "form": form, "submit": "Add"}
    return render(request, "form_page.html", page | {"back": reverse("people")})


@admins
@never_cache
def person(request: Request, pk: int) -> HttpResponse:
    shown = get_object_or_404(people_for(request.user), pk=pk)
    now = {
        "role": "admin" if shown.is_admin else shown.role,
        "active": shown.is_active,
        "limited": shown.limited,
        "corpora": shown.given_corpora.all(),
        "studies": shown.given_studies.all(),
    }
    form = PersonForm(request.POST or None, initial=now)
    if form.is_valid():
        data = form.cleaned_data
        with errors_on(form), transaction.atomic():
            services.change_account(request.user, shown, role=data["role"], active=data["active"])
            services.limit_user(
                request.user,
                shown,
                limited=data["limited"],
                corpora=data["corpora"],
                studies=data["studies"],
            )
            messages.success(request, f"Saved the account of {shown.username}.")
            return redirect("home" if shown == request.user and not shown.is_admin else "people")
    context = {"person": shown, "form": form, "tokens": shown.tokens.order_by("pk")}
    return render(request, "accounts/person.html", context)


@admins
@never_cache
def person_password(request: Request, pk: int) -> HttpResponse:
    """On a POST, makes up a new password. Otherwise shows that password, once."""
    shown = get_object_or_404(people_for(request.user), pk=pk)
    if shown == request.user:
        return redirect("own-password")
    if request.method == "POST":
        services.set_password(request.user, shown, password := services.new_password())
        return _show_once(request, shown, password)
    if password := request.session.pop(f"new password {pk}", ""):
        return render(request, "accounts/password.html", {"person": shown, "password": password})
    messages.info(request, "A password is shown only once. If it is lost, make a new one.")
    return redirect("person", pk)


def _show_once(request: Request, person: User, password: str) -> HttpResponse:
    request.session[f"new password {person.pk}"] = password
    return redirect("person-password", person.pk)


@admins
def activity(request: Request) -> HttpResponse:
    entries = activity_log(request.user, request.GET.get("q", ""))
    return render(
        request, "accounts/activity.html", {"entries": page_of(request, entries, size=50)}
    )
