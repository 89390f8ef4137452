import uuid

from django.db import models

from annotation.models.people import Made
from annotation.models.studies import Item, Member, Study
from disq.errors import DisqError

MAX_COMMENT = 2000  # characters
_COUNTS = models.Q(answer__in=("yes", "no"), set_aside=False) & (
    models.Q(has_slot=True) | models.Q(item__kind=Item.Kind.GOLD)
)


def check_comment(text: str) -> None:
    if len(text) > MAX_COMMENT or "\0" in text:
        raise DisqError(f"A comment must be plain text of up to {MAX_COMMENT:,} characters.")


class Assignments(models.QuerySet["Assignment"]):
    def counted(self) -> "Assignments":
        """The labels that count: each Yes or No that has a slot or is on a gold item.

        A `third` label helps to decide its item, but belongs in no measure of agreement.
        """
        return self.filter(_COUNTS)

    def with_status(self) -> models.QuerySet:
        """Adds each Yes or No's `status`: "counts", "tie-break", or why it does not count."""
        cases = {
            "": ~models.Q(answer__in=("yes", "no")) | models.Q(item__kind=Item.Kind.PRACTICE),
            "tie-break": models.Q(third=True),
            "counts": _COUNTS,
            "set aside": models.Q(member__set_aside=True),
            "failed practice": models.Q(member__qualified=False),
            "withdrawn": models.Q(set_aside=True),
        }
        whens = (models.When(case, then=models.Value(status)) for status, case in cases.items())
        return self.annotate(status=models.Case(*whens, default=models.Value("late")))


class Assignment(models.Model):
    """An item given to a member, with their current answer and flag."""

    item = models.ForeignKey(Item, models.PROTECT, related_name="assignments")
    member = models.ForeignKey(Member, models.PROTECT, related_name="assignments")
    # Browsers see this, not the item's id, whose order would reveal gold and counterfactuals.
    token = models.UUIDField(unique=True, default=uuid.uuid4)
    held_until = models.DateTimeField(null=True, blank=True)  # when an unanswered hold expires
    has_slot = models.BooleanField(default=False)  # false for an answer beyond the overlap
    third = models.BooleanField(default=False, db_default=False)  # its answer breaks a tie
    answer = models.CharField(max_length=4, blank=True)  # yes, no or skip
    answered_at = models.DateTimeField(null=True, blank=True)
    milliseconds = models.PositiveIntegerField(null=True, blank=True)  # to the first answer
    flagged_at = models.DateTimeField(null=True, blank=True)
    comment = models.TextField(blank=True)
    # Its member is left out, or its import withdrawn. It then has no slot.
    set_aside = models.BooleanField(default=False, db_default=False)

    objects = Assignments.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint("member", "item", name="one_assignment_an_item")]
        indexes = [
            models.Index(
                fields=["member", "held_until"],
                condition=models.Q(held_until__isnull=False),
                name="holds_by_member",
            )
        ]


class LabelImport(Made):
    """A file of labels that were made elsewhere."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="imports")
    name = models.TextField()
    withdrawn = models.BooleanField(default=False)
    replaces = models.ForeignKey(
        "self", models.SET_NULL, null=True, blank=True, related_name="replacements"
    )

    def __str__(self) -> str:
        return self.name


class Withdrawal(Made):
    """Records that a member's labels or an import stopped counting, or began to count again."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="withdrawals")
    member = models.ForeignKey(Member, models.PROTECT, null=True, blank=True)
    label_import = models.ForeignKey(LabelImport, models.PROTECT, null=True, blank=True)
    restores = models.BooleanField(default=False)
    reason = models.TextField(blank=True)


class Label(models.Model):
    """One action of a member on an item. Rows are never edited: a revision adds another."""

    class Action(models.TextChoices):
        YES = "yes"
        NO = "no"
        SKIP = "skip"
        UNDO = "undo"
        FLAG = "flag"
        UNFLAG = "unflag"

    FLAGGING = (Action.FLAG, Action.UNFLAG)  # the actions that leave the answer as it is

    assignment = models.ForeignKey(Assignment, models.PROTECT, related_name="labels")
    key = models.UUIDField(unique=True, default=uuid.uuid4)  # so that a resent label is saved once
    action = models.CharField(max_length=6, choices=Action)
    comment = models.TextField(blank=True)
    milliseconds = models.PositiveIntegerField(null=True, blank=True)  # on screen
    applied = models.BooleanField(default=True)  # false if it came too late to change anything
    created_at = models.DateTimeField(auto_now_add=True)
    imported_in = models.ForeignKey(
        LabelImport, models.PROTECT, null=True, blank=True, related_name="labels"
    )

    def __str__(self) -> str:
        return self.action


class Adjudication(Made):
    """A researcher's ruling on an item. Never changed: the latest that is not withdrawn stands."""

    item = models.ForeignKey(Item, models.PROTECT, related_name="adjudications")
    holds = models.BooleanField(null=True, blank=True)  # None for a withdrawal
    # Release 0.1.0 named no ruling here: its withdrawals take back all the earlier ones.
    withdraws = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="+")
    comment = models.TextField(blank=True)


class Correction(Made):
    """Records a change to a gold or practice item, and what the item said before it."""

    item = models.ForeignKey(Item, models.CASCADE, related_name="corrections")
    old_answer = models.BooleanField()
    new_answer = models.BooleanField()
    old_explanation = models.TextField(blank=True)
