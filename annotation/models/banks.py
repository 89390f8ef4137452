from django.db import models
from django.urls import reverse

from annotation.models.corpora import Corpus
from annotation.models.hiding import Hideable
from annotation.models.people import Made
from disq.banks.decisions import audit_note
from disq.records import CONFIRMED, LINKED, REVIEWED, UNACCEPTED


class Bank(Made, Hideable):
    """A frozen bank. It has its own copy of the text, so later edits cannot change a score."""

    class Policy(models.TextChoices):
        JUDGE = "judge", "The judge's Yes pairs"
        CORRECTED = "corrected", "The judge's Yes pairs, corrected by people's labels"
        CONFIRMED = "confirmed", "Only the pairs that people confirmed"
        ALL = "all", "Every candidate pair that people have not rejected or excluded"

    # A bank that was read from a file for a run has no corpus.
    corpus = models.ForeignKey(Corpus, models.PROTECT, null=True, blank=True, related_name="banks")
    name = models.CharField(max_length=300)
    version = models.PositiveIntegerField()
    hash = models.CharField(max_length=64)
    policy = models.CharField(max_length=10, choices=Policy)
    judge_name = models.TextField(blank=True)
    judge_model = models.TextField(blank=True)
    licence = models.TextField(blank=True)
    credit = models.TextField(blank=True)
    language = models.CharField(max_length=20, default="en")  # a code such as de or pt-BR
    discourse_count = models.PositiveIntegerField()
    pair_count = models.PositiveIntegerField()
    summary = models.JSONField(default=dict)  # pair counts by sense and by basis for inclusion

    class Meta:
        constraints = [models.UniqueConstraint("name", "version", name="one_bank_a_version")]

    def __str__(self) -> str:
        return f"{self.name}@{self.version}"

    def get_absolute_url(self) -> str:
        return reverse("bank", args=[self.pk])

    @property
    def description(self) -> str:
        """Says how the pairs were chosen. An imported file's list is no judge's."""
        policy, bases = self.get_policy_display(), self.summary.get("bases", {})
        if self.policy == self.Policy.CORRECTED and CONFIRMED not in bases:
            policy = self.Policy.JUDGE.label  # people vouch for none of its pairs
        if self.is_linked:
            policy = policy.replace("The judge's Yes pairs", "The pairs that people linked")
        if self.corpus_id is None or self.summary.get("from_file"):
            policy = policy.replace("The judge's Yes pairs", "The pairs that its file lists")
        elif others := bases.get(UNACCEPTED):
            policy += f", and {others:,} that the judge did not accept"
        if mended := self.corpus_id and bases.get(REVIEWED):
            policy += f", with {mended:,} that reviewers mended"
        return f"{policy}, with mined senses" if self.summary.get("mined") else policy

    @property
    def audit_note(self) -> str:
        return audit_note(self.summary.get("audited_by", ()))

    @property
    def is_linked(self) -> bool:
        """Whether its pairs are the links of an RST treebank."""
        return LINKED in self.summary.get("bases", ())


class DeletedBank(models.Model):
    """The name and version of a bank that was deleted, which no other bank may take."""

    name = models.CharField(max_length=300)
    version = models.PositiveIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint("name", "version", name="one_deletion_a_version")]

    def __str__(self) -> str:
        return f"{self.name}@{self.version}"


class BankDiscourse(models.Model):
    bank = models.ForeignKey(Bank, models.CASCADE, related_name="discourses")
    position = models.PositiveIntegerField()
    number = models.PositiveIntegerField()
    sense = models.TextField()
    data = models.JSONField()  # a disq.records.Discourse

    class Meta:
        constraints = [
            models.UniqueConstraint("bank", "position", name="one_bank_discourse_a_position"),
            models.UniqueConstraint("bank", "number", name="one_bank_discourse_a_number"),
        ]
        # A sample is drawn from this index alone, without reading any text.
        indexes = [
            models.Index(fields=["bank", "position", "number", "sense"], name="bank_outline")
        ]
