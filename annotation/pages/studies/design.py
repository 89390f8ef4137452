"""An admin's pages: designing a study, and choosing its items and its people."""

from urllib.parse import urlsplit

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from annotation.judges.selectors import finished_judges
from annotation.models import Study
from annotation.pages.common.helpers import Request, admins, errors_on, go_back, page_of
from annotation.pages.common.waiting import asked_job, waiting_page
from annotation.pages.studies import design_forms as forms
from annotation.pages.studies.results import say_who_was_marked_again
from annotation.platform.access import corpora_for, study_or_404, verifying_or_404
from annotation.platform.jobs.page_jobs import result_of
from annotation.studies.design import browsing, curating, members
from annotation.studies.design import services as design
from annotation.studies.design.drawing import TARGETED_FORMS
from annotation.studies.design.members import standing_of
from annotation.studies.display import shown

_THIS_COMPUTER = ("localhost", "127.0.0.1", "::1")


@admins
def new(request: Request) -> HttpResponse:
    corpora = corpora_for(request.user).order_by("name")
    judged = corpora.filter(judges__isnull=False).distinct()
    asked = request.GET.get("corpus")
    chosen = [corpus for corpus in corpora if str(corpus.pk) == asked] if asked else list(judged)
    if len(chosen) != 1:
        return render(request, "studies/choose_corpus.html", {"corpora": judged})
    if not (judges := finished_judges(chosen[0])):
        return render(request, "studies/new.html", {"corpus": chosen[0]})
    job = asked_job(request, "study", chosen[0])
    form = forms.StudyForm(job.params if job else request.POST or None, chosen[0], judges)
    if form.is_valid() and not job:
        form.cleaned_data["annotators"] = [one.pk for one in form.cleaned_data["annotators"]]
        job = design.start_drawing(request.user, chosen[0], design.Design(**form.cleaned_data))
    if job:
        with errors_on(form):
            return waiting_page(request, job, reverse("studies")) or redirect(result_of(job, Study))
    return render(request, "studies/new.html", {"corpus": chosen[0], "form": form})


@admins
def settings(request: Request, pk: int) -> HttpResponse:
    study = study_or_404(request.user, pk)
    initial = {name: getattr(study, name) for name in design.SETTINGS}
    form = forms.SettingsForm(request.POST or None, initial=initial)
    if form.is_valid():
        with errors_on(form):
            failing = study.members.filter(qualified=False)
            before = set(failing)
            design.change_study(request.user, study, **form.cleaned_data)
            messages.success(request, "The settings are saved.")
            changed = study.members.filter(pk__in=[one.pk for one in before ^ set(failing.all())])
            say_who_was_marked_again(request, list(changed.order_by("pk")))
            return redirect(study)
    return render(request, "studies/settings.html", {"study": study, "form": form})


@admins
@require_POST
def change_state(request: Request, pk: int) -> HttpResponse:
    change = {"open": design.open_study, "closed": design.close_study}
    if request.POST.get("state") not in change:
        raise Http404
    return redirect(change[request.POST["state"]](request.user, study_or_404(request.user, pk)))


@admins
@require_POST
def change_item(request: Request, pk: int, item_pk: int) -> HttpResponse:
    item = get_object_or_404(study_or_404(request.user, pk).items, pk=item_pk)
    match request.POST.get("action"):
        case "exclude" | "restore" as action:
            curating.set_excluded(request.user, item, action == "exclude")
            messages.success(request, f"{item} is {action}d.")
        case "remove":
            curating.remove_known_item(request.user, item)
        case _:
            raise Http404
    return go_back(request, reverse("study-items", args=[pk]))


@admins
def spare_pairs(request: Request, pk: int) -> HttpResponse:
    study = verifying_or_404(request.user, pk)
    page = page_of(request, browsing.spare_pairs(study, request.GET.get("search", "")), 10)
    rows = [(pair, shown(study, pair, TARGETED_FORMS[pair.discourse.sense])) for pair in page]
    return render(request, "studies/spare_pairs.html", {"study": study, "page": page, "rows": rows})


@admins
def known_item(request: Request, pk: int, pair_pk: int) -> HttpResponse:
    study = verifying_or_404(request.user, pk)
    pair = get_object_or_404(browsing.spare_pairs(study), pk=pair_pk)
    keys = curating.forms_for_known_item(study, pair)
    statements = {key: study.statement(key) for key in keys}
    form = forms.KnownItemForm(request.POST or None, statements)
    if form.is_valid():
        with errors_on(form):
            item = curating.add_known_item(request.user, study, pair, **form.cleaned_data)
            messages.success(request, f"{item} is now a {item.kind} item.")
            return redirect("study-spare-pairs", pk)
    context = {"study": study, "form": form, "item": shown(study, pair, keys[0])}
    return render(request, "studies/known_item.html", context)


@admins
def people(request: Request, pk: int) -> HttpResponse:
    study = study_or_404(request.user, pk)
    action = request.POST.get("action")
    adding = forms.MembersForm(request.POST if action == "add" else None, study)
    inviting = forms.InviteForm(request.POST if action == "invite" else None)
    if adding.is_valid():
        members.add_members(request.user, study, adding.cleaned_data["annotators"])
        return redirect(request.path)
    if inviting.is_valid():
        with errors_on(inviting):
            members.create_invite(request.user, study, **inviting.cleaned_data)
            return redirect(request.path)
    page = page_of(request, study.members.select_related("user").order_by("pk"), 100)
    invites = [invite for invite in study.invites.order_by("-pk") if invite.usable]
    context = {
        "study": study,
        "adding": adding,
        "inviting": inviting,
        "page": page,
        "members": [(member, standing_of(member)) for member in page],
        "invites": [(one, request.build_absolute_uri(one.get_absolute_url())) for one in invites],
        "only_here": urlsplit(request.build_absolute_uri()).hostname in _THIS_COMPUTER,
    }
    return render(request, "studies/people.html", context)


@admins
@require_POST
def change_member(request: Request, pk: int, member_pk: int) -> HttpResponse:
    member = get_object_or_404(study_or_404(request.user, pk).members, pk=member_pk)
    change = {"remove": members.remove_member, "admit": members.waive_practice}
    if request.POST.get("action") not in change:
        raise Http404
    change[request.POST["action"]](request.user, member)
    return redirect("study-people", pk)


@admins
@require_POST
def withdraw_invite(request: Request, pk: int, invite_pk: int) -> HttpResponse:
    invite = get_object_or_404(study_or_404(request.user, pk).invites, pk=invite_pk)
    members.withdraw_invite(request.user, invite)
    return redirect("study-people", pk)
