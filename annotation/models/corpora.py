from typing import Self

from django.db import models
from django.db.models.functions import Coalesce
from django.urls import reverse

from annotation.models.people import Made, User
from disq import records
from disq.languages import ENGLISH, same_language

WHOLE_EXTRACTOR = "whole arguments"  # in place of a tagger's name


class Corpus(Made):
    name = models.CharField(max_length=100, unique=True)
    format = models.CharField(max_length=40)
    checksum = models.CharField(max_length=64)
    licence = models.TextField(blank=True)
    credit = models.TextField(blank=True)
    language = models.CharField(max_length=20, default="en")  # a code such as de or pt-BR
    skipped = models.JSONField(default=dict, blank=True)  # reason: count
    ready = models.BooleanField(default=False)  # false while it is imported or deleted
    readers = models.ManyToManyField(User, blank=True, related_name="given_corpora")

    class Meta:
        verbose_name_plural = "corpora"

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("corpus", args=[self.pk])

    @property
    def is_english(self) -> bool:
        return same_language(self.language, ENGLISH)

    def has_whole_events(self) -> bool:
        return self.discourses.filter(extraction__extractor=WHOLE_EXTRACTOR).exists()


class State(models.TextChoices):
    """What review has made of a discourse, event or pair. Across a join: `pair__state`."""

    LIVE = "live"  # the only state that is judged, sampled, handed out, counted and frozen
    EXCLUDED = "excluded"  # a reviewer left it out, or left its discourse out
    RETIRED = "retired"  # an edit replaced it; it stays as the text that was labelled


class ReviewedQuerySet(models.QuerySet):
    def live(self) -> Self:
        return self.filter(state=State.LIVE)

    def current(self) -> Self:
        """Live or excluded: what a reviewer sees."""
        return self.exclude(state=State.RETIRED)


class DiscourseQuerySet(ReviewedQuerySet):
    def as_imported(self) -> Self:
        """In the order of the imported file, which edits do not disturb."""
        return self.order_by(Coalesce("original", "pk", output_field=models.BigIntegerField()))


class Discourse(models.Model):
    """What annotators see of it never changes: an edit retires the row, and adds another."""

    corpus = models.ForeignKey(Corpus, models.CASCADE, related_name="discourses")
    number = models.PositiveIntegerField()
    source_id = models.TextField()
    arg1 = models.TextField()
    arg2 = models.TextField()
    sense = models.CharField(max_length=80)
    connective = models.TextField(blank=True)
    context = models.TextField(blank=True)
    document = models.TextField(blank=True)
    relation_type = models.TextField(blank=True)
    other_senses = models.JSONField(default=list, blank=True)  # as listed in an imported bank
    state = models.CharField(max_length=8, choices=State, default=State.LIVE)
    exclusion = models.TextField(blank=True)  # why a reviewer left it out
    # The imported row, if an edit made this one.
    original = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="+")

    objects = DiscourseQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["corpus", "number"],
                condition=~models.Q(state="retired"),
                name="one_current_discourse_a_number",
            )
        ]
        indexes = [models.Index(fields=["corpus", "number"], name="discourses_by_number")]

    def __str__(self) -> str:
        return f"Discourse {self.number}"

    def get_review_url(self) -> str:
        """Its page in review, which stays the same through every edit."""
        return reverse("review-discourse", args=[self.corpus_id, self.number])

    def as_record(self, pairs: tuple[records.Pair, ...] = ()) -> records.Discourse:
        return records.Discourse(
            number=self.number,
            id=self.source_id,
            arg1=self.arg1,
            arg2=self.arg2,
            sense=self.sense,
            connective=self.connective,
            context=self.context,
            document=self.document,
            relation_type=self.relation_type,
            pairs=pairs,
            other_senses=tuple(self.other_senses),
        )


class Event(models.Model):
    discourse = models.ForeignKey(Discourse, models.CASCADE, related_name="events")
    side = models.PositiveSmallIntegerField(choices=[(1, "Arg1"), (2, "Arg2")])
    text = models.TextField()
    spans = models.JSONField(default=list, blank=True)
    predicate = models.TextField(blank=True)
    extractor = models.TextField()  # "imported", "edited", or the tagger that found it
    state = models.CharField(max_length=8, choices=State, default=State.LIVE)

    objects = ReviewedQuerySet.as_manager()

    def __str__(self) -> str:
        return self.text

    @property
    def argument(self) -> str:
        return self.discourse.arg1 if self.side == 1 else self.discourse.arg2

    def as_record(self) -> records.Event:
        return records.Event(self.text, tuple(map(tuple, self.spans)), self.predicate)


class Pair(models.Model):
    discourse = models.ForeignKey(Discourse, models.CASCADE, related_name="pairs")
    number = models.PositiveIntegerField()
    event1 = models.ForeignKey(Event, models.CASCADE, related_name="+")
    event2 = models.ForeignKey(Event, models.CASCADE, related_name="+")
    true_forms = models.JSONField(default=list, blank=True)  # as listed in an imported bank
    state = models.CharField(max_length=8, choices=State, default=State.LIVE)
    exclusion = models.TextField(blank=True)  # why; empty if only its discourse is left out
    edited = models.BooleanField(default=False)  # made by an edit
    accepted = models.BooleanField(default=False)  # by a reviewer, in place of a judge's Yes
    provenance = models.JSONField(default=dict, blank=True)  # as listed in an imported bank

    objects = ReviewedQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint("discourse", "number", name="one_pair_a_number"),
            models.UniqueConstraint(
                fields=["discourse", "event1", "event2"],
                condition=~models.Q(state="retired"),
                name="one_current_pair_of_two_events",
            ),
        ]

    def __str__(self) -> str:
        return f"Pair {self.number}"

    def as_record(self) -> records.Pair:
        event1, event2 = self.event1.as_record(), self.event2.as_record()
        return records.Pair(self.number, event1, event2, true_forms=tuple(self.true_forms))
