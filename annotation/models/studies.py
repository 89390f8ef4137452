import secrets
from functools import cached_property
from typing import ClassVar

from django.db import models
from django.urls import reverse
from django.utils import timezone

from annotation.models.banks import Bank
from annotation.models.corpora import Corpus, Pair
from annotation.models.hiding import Hideable, ReadyOnly
from annotation.models.people import Made, User
from annotation.models.verdicts import Judge, Verdict
from disq.questioning import protocol


class Studies(models.QuerySet["Study"]):
    def verifying(self) -> "Studies":
        """The studies of a judge's verdicts. Only their labels decide what enters a bank."""
        return self.filter(bank=None)

    def ceilings(self) -> "Studies":
        return self.exclude(bank=None)


_ReadyStudies = ReadyOnly.from_queryset(Studies)


def new_sheet_key() -> int:
    return secrets.randbits(56)


class Study(Made, Hideable):
    """People verify a judge's verdicts or, in a ceiling study, answer a bank's own questions."""

    class Sampling(models.TextChoices):
        PROPORTIONAL = "proportional", "Stratified, in proportion to the corpus"
        EVEN = "even", "Stratified, evenly"
        UNCERTAIN = "uncertain", "The pairs on which the judge is least sure"
        ALL = "all", "Every pair"
        MENDED = "mended", "Every pair that was mended in review"

    class State(models.TextChoices):
        DRAFT = "draft"
        OPEN = "open"
        CLOSED = "closed"

    name = models.CharField(max_length=100, unique=True)
    corpus = models.ForeignKey(Corpus, models.PROTECT, related_name="studies")
    judge = models.ForeignKey(Judge, models.PROTECT, null=True, blank=True, related_name="studies")
    # A ceiling study has no judge, but a bank and its own copy of the protocol that asks it.
    bank = models.ForeignKey(Bank, models.PROTECT, null=True, blank=True, related_name="ceilings")
    protocol_data = models.JSONField(null=True, blank=True)
    state = models.CharField(max_length=10, choices=State, default=State.DRAFT)
    closed_at = models.DateTimeField(null=True, blank=True)  # while it is closed
    sampling = models.CharField(max_length=12, choices=Sampling)
    size = models.PositiveIntegerField()
    seed = models.PositiveIntegerField()
    counterfactuals = models.PositiveIntegerField(default=0)  # items, on top of `size`
    # How many of those were drawn first, because a model believed them true.
    suspected = models.PositiveIntegerField(default=0, db_default=0)
    population = models.PositiveIntegerField(default=0)  # the pairs that could have been drawn
    strata = models.PositiveIntegerField(default=0)  # the number of strata in the population
    overlap = models.PositiveSmallIntegerField()  # labels wanted for each item
    # Off in studies from releases up to 0.2.0. See `breaks_ties`.
    tiebreak = models.BooleanField(default=True, db_default=False)
    quota = models.PositiveIntegerField(null=True, blank=True)  # the most items for one person
    pass_mark = models.PositiveSmallIntegerField(default=80)  # per cent of the practice round
    guidelines = models.TextField(blank=True)
    # Its own copy of a protocol's statements. Any that it lacks is the shipped English one.
    statements = models.JSONField(null=True, blank=True)
    completion_code = models.CharField(max_length=100, blank=True)
    screen_out_code = models.CharField(max_length=100, blank=True, db_default="", default="")
    # Makes the ids in its sheets its own. It is 0 in studies from releases up to 0.2.0.
    sheet_key = models.BigIntegerField(default=new_sheet_key, db_default=0)
    readers = models.ManyToManyField(User, blank=True, related_name="given_studies")

    objects: ClassVar[_ReadyStudies] = _ReadyStudies()

    class Meta:
        verbose_name_plural = "studies"

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        page = "ceiling" if self.is_ceiling else "audit" if self.is_audit else "study"
        return reverse(page, args=[self.pk])

    @property
    def is_audit(self) -> bool:
        """An audit checks a bank's key, and no judge. Its sampling is `UNCERTAIN`."""
        return self.judge_id is None and self.bank_id is None

    @property
    def is_ceiling(self) -> bool:
        return self.bank_id is not None

    @property
    def breaks_ties(self) -> bool:
        """Whether an item whose two labels differ gets a third slot."""
        return self.tiebreak and self.overlap == 2 and not self.is_ceiling

    def get_sampling_display(self) -> str:  # type: ignore[no-redef]
        audit = "A bank's top suspects, and a random sample of its other questions"
        return audit if self.is_audit else self.Sampling(self.sampling).label

    @cached_property
    def answer_words(self) -> dict[str, str]:
        """What the two answers are called on this study's pages."""
        if not self.protocol_data:
            return {"yes": "Yes", "no": "No"}
        asking = protocol.Protocol(self.protocol_data)
        return {"yes": asking.spoken(True), "no": asking.spoken(False)}

    @property
    def event_names(self) -> list[str]:
        """What this study's statements call the two events."""
        return protocol.event_names(self.statements)

    def statement(self, form: str) -> str:
        """State a form, given by its key, as this study's annotators read it."""
        return protocol.statement(protocol.Form.from_key(form), statements=self.statements)


class Item(models.Model):
    """A pair and a relation, which annotators say holds or not; or else a bank's question."""

    class Kind(models.TextChoices):
        SAMPLE = "sample"
        COUNTERFACTUAL = "counterfactual"
        GOLD = "gold"
        PRACTICE = "practice"

    study = models.ForeignKey(Study, models.CASCADE, related_name="items")
    pair = models.ForeignKey(Pair, models.PROTECT, related_name="items")
    # The key of a form of the `standard` protocol. In a ceiling study, the end of a question's id.
    form = models.CharField(max_length=40)
    prompt = models.TextField(blank=True, db_default="", default="")  # only in a ceiling study
    targeted = models.BooleanField()  # whether that is the form of the discourse's own sense
    name = models.CharField(max_length=80)  # used in files; the same in any copy of the corpus
    kind = models.CharField(max_length=14, choices=Kind)
    excluded = models.BooleanField(default=False)
    position = models.BigIntegerField()  # items are handed out in this order
    free = models.PositiveSmallIntegerField(default=0)  # slots that nobody has filled or holds
    # If the study breaks ties: the initial of each answer that has a slot, such as "yn".
    votes = models.CharField(max_length=3, blank=True, default="", db_default="")
    # Copied when the sample was drawn. Relation and verdict define the stratum.
    relation = models.CharField(max_length=40)
    # The verdict is empty for a mended pair that the judge was not asked about.
    verdict = models.CharField(max_length=10, choices=Verdict.Value, blank=True)
    probability = models.FloatField(null=True, blank=True)  # of inclusion, in a random sample
    cluster = models.PositiveIntegerField()  # number of the first discourse with these arguments
    # Only for gold and practice items.
    right_answer = models.BooleanField(null=True, blank=True)
    explanation = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint("study", "pair", "form", name="one_item_a_form")]
        indexes = [
            # Including `free` lets SQLite count the free items from the index alone.
            models.Index(
                fields=["study", "position", "free"],
                condition=models.Q(free__gt=0),
                name="free_items",
            ),
            models.Index(fields=["study", "kind"], name="items_by_kind"),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def has_slots(self) -> bool:
        """Whether the overlap limits this item. Gold and practice items go to everyone."""
        return self.kind in (self.Kind.SAMPLE, self.Kind.COUNTERFACTUAL)


class Member(models.Model):
    """Someone who labels in a study. A rater whose labels were imported has no account."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="members")
    user = models.ForeignKey(
        User, models.PROTECT, null=True, blank=True, related_name="memberships"
    )
    pseudonym = models.CharField(max_length=12)
    outside_id = models.CharField(max_length=100, blank=True)  # on a crowd platform, or in a file
    active = models.BooleanField(default=True)
    set_aside = models.BooleanField(default=False, db_default=False)  # none of their labels count
    read_guidelines = models.BooleanField(default=False)
    qualified = models.BooleanField(null=True, blank=True)  # unknown until practice is over
    admitted = models.BooleanField(default=False, db_default=False)  # qualified without passing
    # Counters: see `studies/labelling/counters.py`. While `done` is null, none of them holds.
    done = models.PositiveIntegerField(null=True, blank=True)  # items answered or skipped
    given = models.PositiveIntegerField(default=0, db_default=0)  # those with a Yes or No
    late = models.PositiveIntegerField(default=0, db_default=0)  # those beyond the overlap
    ordinary_to_come = models.PositiveIntegerField(default=0, db_default=0)
    gold_to_come = models.PositiveIntegerField(default=0, db_default=0)
    next_position = models.BigIntegerField(default=0, db_default=0)  # where dealing goes on
    stocktake_in = models.PositiveSmallIntegerField(default=0, db_default=0)  # labels

    class Meta:
        constraints = [
            models.UniqueConstraint("study", "user", name="one_member_an_account"),
            models.UniqueConstraint("study", "pseudonym", name="one_member_a_pseudonym"),
            models.UniqueConstraint(
                "study", "outside_id", condition=~models.Q(outside_id=""), name="one_outside_id"
            ),
        ]

    def __str__(self) -> str:
        return self.pseudonym

    @property
    def name(self) -> str:
        return self.user.username if self.user else self.outside_id

    @property
    def may_label(self) -> bool:
        return self.active and not self.set_aside

    @property
    def is_left_out(self) -> bool:
        """Whether none of their labels count."""
        return self.set_aside or self.qualified is False


def new_token() -> str:
    return secrets.token_urlsafe(24)


class Invite(Made):
    study = models.ForeignKey(Study, models.CASCADE, related_name="invites")
    token = models.CharField(max_length=40, unique=True, default=new_token)
    expires_at = models.DateTimeField()
    uses_left = models.PositiveIntegerField()

    def get_absolute_url(self) -> str:
        return reverse("study-join", args=[self.token])

    @property
    def usable(self) -> bool:
        return self.uses_left > 0 and self.expires_at > timezone.now()
