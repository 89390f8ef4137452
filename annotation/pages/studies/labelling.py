"""An annotator's pages."""

import json
from collections.abc import Callable
from functools import wraps

from django.core.exceptions import ObjectDoesNotExist, PermissionDenied
from django.http import Http404, HttpResponse, JsonResponse, RawPostDataException
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from annotation.models import Member, Study
from annotation.models.labels import MAX_COMMENT
from annotation.pages.common.helpers import Request, View, page_of
from annotation.platform.access import memberships_of
from annotation.studies.design import members
from annotation.studies.design.guidelines import guidelines_html
from annotation.studies.display import shown_item, shown_to_member
from annotation.studies.labelling import own_labels, saving, stages
from annotation.studies.labelling.entries import parse_entries, parse_known
from annotation.studies.labelling.stages import Stage
from disq.errors import DisqError


def _current_members(view: Callable[[Request, Member], HttpResponse]) -> View:
    """Gives a view the user's membership of the study, unless they have been removed."""

    @wraps(view)
    def guarded(request: Request, pk: int) -> HttpResponse:
        member = get_object_or_404(memberships_of(request.user), study=pk)
        if not member.may_label:
            return render(request, "refused.html", {"reason": members.REMOVED}, status=403)
        return view(request, member)

    return guarded


@never_cache
def label(request: Request, pk: int) -> HttpResponse:
    """The labelling page. It opens for removed members too, to send their waiting labels."""
    member = get_object_or_404(memberships_of(request.user), study=pk)
    stage = stages.stage_of(member)
    if stage == Stage.GUIDELINES:
        return redirect("study-guidelines", pk)
    if stage == Stage.PRACTICE:
        return redirect("study-practice", pk)
    revised = own_labels.with_token(own_labels.history_of(member), request.GET.get("revise", ""))
    may_revise = revised and stage == Stage.LABELLING
    setup = {
        "member": saving.browser_key(member),
        "address": reverse("study-labels", args=[pk]),
        "words": member.study.answer_words,
        "revise": shown_to_member(member.study, revised) if revised and may_revise else None,
    }
    context = {
        "study": member.study,
        "setup": setup,
        "guidelines": guidelines_html(member.study.guidelines) if member.may_label else "",
        "max_comment": MAX_COMMENT,
    }
    return render(request, "studies/label.html", context)


@require_POST
def exchange(request: Request, pk: int) -> HttpResponse:
    """Saves the posted labels, and replies with their outcomes and the next items."""
    try:
        sent = json.loads(request.body)
        entries, sender = parse_entries(sent["labels"]), str(sent["member"])
        known = parse_known(sent.get("known", []))
    except DisqError as error:
        return JsonResponse({"error": str(error)}, status=400)
    except (ValueError, LookupError, TypeError, RecursionError, RawPostDataException):
        return JsonResponse({"error": "Send a JSON object with member and labels."}, status=400)
    member = Member(user_id=request.user.pk, study_id=min(pk, 2**62))  # as large as a column holds
    try:
        receipt = saving.exchange(member, entries, sender)
        keys = [one["key"] for one in sent["labels"]]
        return JsonResponse(own_labels.receipt_json(receipt, keys, known))
    except PermissionDenied:
        return JsonResponse({"error": "These labels are someone else's."}, status=403)
    except ObjectDoesNotExist:
        # If the study is still there, someone else has signed in at this browser.
        gone = not Study.objects.filter(pk=pk).exists()
        return JsonResponse({"error": "You are in no such study.", "gone": gone}, status=404)


@_current_members
def guidelines(request: Request, member: Member) -> HttpResponse:
    if request.method == "POST":
        stages.confirm_guidelines(member)
        return redirect("study-label", member.study_id)
    context = {"study": member.study, "guidelines": guidelines_html(member.study.guidelines)}
    return render(request, "studies/guidelines.html", context)


@never_cache
@_current_members
def practice(request: Request, member: Member) -> HttpResponse:
    if request.method == "POST":
        assignment = own_labels.with_token(
            own_labels.practice_of(member), request.POST.get("token", "")
        )
        if assignment is None or request.POST.get("answer") not in ("yes", "no"):
            raise Http404
        stages.answer_practice(assignment, request.POST["answer"] == "yes")
        return redirect(f"{request.path}?feedback={assignment.token}#feedback")
    answered = own_labels.practice_of(member).exclude(answer="")
    assignment = own_labels.with_token(answered, request.GET.get("feedback", ""))
    assignment = assignment or stages.next_practice(member)
    if assignment is None and member.qualified is None:
        return redirect("study-label", member.study_id)
    right, total = stages.practice_score(member)
    context = {"study": member.study, "member": member, "right": right, "total": total}
    if member.qualified is False:
        context["code"] = own_labels.completion_code(member, Stage.FAILED, 0)
    if assignment:
        context["item"] = shown_to_member(member.study, assignment)
        context["number"] = answered.count() + (not assignment.answer)
    if assignment and assignment.answer:
        context["known"] = assignment.item
        context["correct"] = assignment.item.right_answer == (assignment.answer == "yes")
    return render(request, "studies/practice.html", context)


@_current_members
def history(request: Request, member: Member) -> HttpResponse:
    page = page_of(request, own_labels.history_of(member))
    words = member.study.answer_words | {"skip": "Skip"}
    context = {
        "study": member.study,
        "page": page,
        "rows": [(one, shown_item(member.study, one.item), words.get(one.answer)) for one in page],
        "may_revise": stages.stage_of(member) == Stage.LABELLING,
        "failed": member.qualified is False,
    }
    return render(request, "studies/history.html", context)
