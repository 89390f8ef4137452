"""What an annotator may read of a study: their own progress and labels."""

from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import OuterRef, Q, QuerySet, Subquery

from annotation.models import Assignment, Item, Label, Member, Study, User
from annotation.platform.access import memberships_of
from annotation.studies.display import WITH_ITEM_TEXT, shown_to_member
from annotation.studies.labelling.dealing import progress_of
from annotation.studies.labelling.saving import Receipt
from annotation.studies.labelling.stages import Stage, stage_of
from annotation.studies.labelling.statements import with_text
from annotation.studies.slots import YES_OR_NO


class StudyProgress(NamedTuple):
    study: Study
    stage: Stage
    done: int
    total: int

    @property
    def has_work(self) -> bool:
        return self.done < self.total and self.stage not in (Stage.WAITING, Stage.FAILED)


def progress_by_study(user: User) -> list[StudyProgress]:
    """The user's progress in each of their studies: open ones first, then newest first."""
    rows = []
    for member in memberships_of(user).filter(active=True, set_aside=False).order_by("-study"):
        stage, (done, left) = stage_of(member), progress_of(member)
        total = done if stage == Stage.CLOSED else done + left
        rows.append(StudyProgress(member.study, stage, done, total))
    return sorted(rows, key=lambda one: one.stage == Stage.CLOSED)


def history_of(member: Member) -> QuerySet[Assignment]:
    """The items that the member has dealt with. `refused` is an answer that was not applied."""
    refused = Label.objects.filter(assignment=OuterRef("pk"), applied=False, action__in=YES_OR_NO)
    said = member.assignments.annotate(
        refused=Subquery(refused.order_by("-pk").values("action")[:1])
    ).filter(~Q(answer="") | Q(flagged_at__isnull=False) | Q(refused__isnull=False))
    said = said.exclude(item__kind=Item.Kind.PRACTICE)
    return said.select_related(*WITH_ITEM_TEXT).order_by("-answered_at", "-pk")


def practice_of(member: Member) -> QuerySet[Assignment]:
    return member.assignments.filter(item__kind=Item.Kind.PRACTICE).select_related(*WITH_ITEM_TEXT)


def with_token(assignments: QuerySet[Assignment], token: str) -> Assignment | None:
    try:
        return assignments.filter(token=UUID(token)).first()
    except ValueError:
        return None


def completion_code(member: Member, stage: Stage, left: int) -> str:
    """The code for a crowd platform, once the member has earned one and has nothing left to do.

    A Yes or No earns it. So does practice, for someone who then dealt with no item.
    """
    study = member.study
    if stage == Stage.REMOVED:
        return ""
    if member.qualified is False:
        labelled = _answers_of(member).exclude(item__kind=Item.Kind.PRACTICE).exists()
        return study.completion_code if labelled else study.screen_out_code or study.completion_code
    if not _is_out_of_items(stage, left):
        return ""
    earned = member.given if member.done else _answers_of(member).exists()
    return study.completion_code if earned else ""


def _answers_of(member: Member) -> QuerySet[Assignment]:
    return member.assignments.filter(answer__in=YES_OR_NO)


def _is_out_of_items(stage: Stage, left: int) -> bool:
    return stage == Stage.CLOSED or (stage == Stage.LABELLING and not left)


def receipt_json(receipt: Receipt, keys: list[str], known: set[str]) -> dict[str, Any]:
    """The reply to labels. An item whose token is `known` to the browser comes without its text."""
    member = receipt.member
    tokens = {one.pk: str(one.token) for one in receipt.in_hand}
    return {
        "outcomes": dict(zip(keys, receipt.outcomes, strict=True)),
        "stage": receipt.stage,
        "items": [
            {"token": token} if token in known else shown_to_member(member.study, with_text(pk))
            for pk, token in tokens.items()
        ],
        "done": member.done,
        "left": receipt.left,
        "not_counted": member.late,
        "completion_code": completion_code(member, receipt.stage, receipt.left),
        "only_skipped": bool(member.study.completion_code and member.done and not member.given),
    }
