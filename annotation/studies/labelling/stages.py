"""A member's stages in a study: guidelines, any practice, then labelling."""

from enum import StrEnum

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from annotation.models import Assignment, Item, Member, State, Study
from annotation.platform.storage.locks import locked
from annotation.studies.counting import follow_member


class Stage(StrEnum):
    WAITING = "waiting"
    GUIDELINES = "guidelines"
    PRACTICE = "practice"
    FAILED = "failed"
    LABELLING = "labelling"
    CLOSED = "closed"
    REMOVED = "removed"


def stage_of(member: Member) -> Stage:
    if not member.may_label:
        return Stage.REMOVED
    if member.study.state == Study.State.CLOSED:
        return Stage.CLOSED
    if member.study.state == Study.State.DRAFT:
        return Stage.WAITING
    if not member.read_guidelines:
        return Stage.GUIDELINES
    if member.qualified is None:
        known = getattr(member.study, "has_practice", None)  # `locked_member` reads it too
        has_practice = _practice_items(member.study_id).exists() if known is None else known
        return Stage.PRACTICE if has_practice else Stage.LABELLING
    return Stage.LABELLING if member.qualified else Stage.FAILED


def confirm_guidelines(member: Member) -> None:
    member.read_guidelines = True
    member.save(update_fields=["read_guidelines"])


def next_practice(member: Member) -> Assignment | None:
    """The next practice item. After the last, records a pass or a fail and returns None."""
    with transaction.atomic():
        locked(member)
        member.refresh_from_db()
        if stage_of(member) != Stage.PRACTICE:
            return None
        if item := _unanswered(member).order_by("position").first():
            return member.assignments.get_or_create(item=item)[0]
    with transaction.atomic():
        study = locked(member.study)  # a fail frees the slots of any earlier labels
        member.refresh_from_db()
        if member.qualified is None:
            _mark(member, study)
    return None


@transaction.atomic
def mark_again(study: Study) -> list[Member]:
    """Marks everyone's finished practice by today's right answers and pass mark.

    Someone who was admitted anyway stays in. The labels of someone who now fails stop counting.
    Returns those whose result changed.
    """
    study = locked(study)
    return [one for one in study.members.filter(qualified__isnull=False) if _mark(one, study)]


def _mark(member: Member, study: Study) -> bool:
    """Records whether a member passes the practice, and says whether their result changed."""
    if member.admitted and _unanswered(member).exists():  # part of a round is no pass
        return False
    passes, was_left_out = _passes(member, study), member.is_left_out
    result = passes or member.admitted, member.admitted and not passes
    if result == (member.qualified, member.admitted):
        return False
    member.qualified, member.admitted = result
    member.save(update_fields=["qualified", "admitted"])
    if member.is_left_out != was_left_out:
        follow_member(member)
    return True


@transaction.atomic
def answer_practice(assignment: Assignment, yes: bool) -> None:
    """Saves a practice answer. Only the first counts, since the feedback reveals the right one."""
    answer = "yes" if yes else "no"
    unanswered = Assignment.objects.filter(
        pk=assignment.pk, answer="", item__kind=Item.Kind.PRACTICE
    )
    if unanswered.update(answer=answer, answered_at=timezone.now()):
        assignment.labels.create(action=answer)


def practice_score(member: Member) -> tuple[int, int]:
    """(right answers so far, number of practice items in this member's round)."""
    answers = _practice_answers(member).values_list("answer", "item__right_answer")
    right = sum((answer == "yes") == expected for answer, expected in answers)
    if member.qualified is None:
        return right, _practice_items(member.study_id).count()
    return right, len(answers)


def passed_todays_practice(member: Member, study: Study) -> bool:
    """Whether they passed with every item that the round has now, by today's pass mark."""
    passed = bool(member.qualified) and not member.admitted
    return passed and not _unanswered(member).exists() and _passes(member, study)


def _passes(member: Member, study: Study) -> bool:
    right, total = practice_score(member)
    return 100 * right >= study.pass_mark * total


def _practice_items(study: int) -> QuerySet[Item]:
    return Item.objects.filter(study=study, kind=Item.Kind.PRACTICE, pair__state=State.LIVE)


def _practice_answers(member: Member) -> QuerySet[Assignment]:
    return member.assignments.filter(item__in=_practice_items(member.study_id)).exclude(answer="")


def _unanswered(member: Member) -> QuerySet[Item]:
    return _practice_items(member.study_id).exclude(pk__in=_practice_answers(member).values("item"))
