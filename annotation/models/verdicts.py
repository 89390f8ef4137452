from django.db import models

from annotation.models.corpora import Corpus, Discourse, Pair
from annotation.models.people import Made
from disq.agreement.files import RUNNER_UP

# `Verdict.said`, for a query.
SAID = models.Case(models.When(runner_up=True, then=models.Value(RUNNER_UP)), default="value")


class Extraction(models.Model):
    """Records that a discourse's events have been extracted."""

    discourse = models.OneToOneField(Discourse, models.CASCADE, related_name="extraction")
    extractor = models.TextField()
    candidates = models.PositiveIntegerField()  # Arg1's events times Arg2's events
    kept = models.PositiveIntegerField()  # pairs kept after the cap
    # The numbers of those pairs, with the earliest events first. Empty in older extractions.
    pairs = models.JSONField(default=list, blank=True)


class Judge(Made):
    class Mode(models.TextChoices):
        BUILT_IN = "built-in"
        IMPORTED = "imported"  # came with the corpus
        FILE = "file"  # imported later, from a file of verdicts
        DIRECT = "direct"
        REASONED = "reasoned"

    corpus = models.ForeignKey(Corpus, models.CASCADE, related_name="judges")
    name = models.TextField()
    mode = models.CharField(max_length=10, choices=Mode)
    model_name = models.TextField(blank=True)
    revision = models.TextField(blank=True)
    prompt_hash = models.CharField(max_length=64, blank=True)
    settings = models.JSONField(default=dict, blank=True)
    # An imported bank lists no rejected pairs, so its judge has no kappa and no recall.
    only_yes = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.name


class Verdict(models.Model):
    class Value(models.TextChoices):
        YES = "yes"
        NO = "no"
        UNREADABLE = "unreadable"

    judge = models.ForeignKey(Judge, models.CASCADE, related_name="verdicts")
    pair = models.ForeignKey(Pair, models.CASCADE, related_name="verdicts")
    value = models.CharField(max_length=10, choices=Value)
    probability = models.FloatField(null=True, blank=True)  # of Yes
    # A No only because a likelier pair of its discourse has the Yes. It stays out of a bank.
    runner_up = models.BooleanField(default=False, db_default=False)
    answer_mass = models.FloatField(null=True, blank=True)  # total probability of Yes and No
    reasoning = models.TextField(blank=True)
    retries = models.PositiveSmallIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint("judge", "pair", name="one_verdict_a_judge_and_pair")
        ]

    def __str__(self) -> str:
        return self.said

    @property
    def said(self) -> str:
        """The verdict as pages and files give it."""
        return RUNNER_UP if self.runner_up else self.value


class Screening(models.Model):
    """A model's view of a counterfactual, as release 0.2.0 stored it. It is only ever read."""

    pair = models.ForeignKey(Pair, models.CASCADE, related_name="screenings")
    form = models.CharField(max_length=40)  # the key of a form of the `standard` protocol
    judge_name = models.TextField()
    identity = models.CharField(max_length=64)  # of the model and prompts, as a judge has it
    value = models.CharField(max_length=10, choices=Verdict.Value)
    probability = models.FloatField(null=True, blank=True)  # of Yes
    reasoning = models.TextField(blank=True)
    retries = models.PositiveSmallIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint("pair", "form", name="one_screening_a_form")]
