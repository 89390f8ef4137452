from functools import cached_property
from pathlib import PurePath

from django.db import models
from django.urls import reverse

from annotation.models import Bank, Job, Study
from annotation.models.hiding import Hideable
from annotation.models.people import Made, StoredById
from disq.backends import base
from disq.exhibits.words import variant_words
from disq.questioning.generator import Variant, question_id
from disq.questioning.protocol import Protocol
from disq.scoring.warnings import marked_warnings, thinking_mark

IMPORT_JOB = "import-run"  # the kind of job of a run that came from a file; it has no chunks


class Experiment(Made):
    """The runs that were launched together."""

    # A copy of the protocol and its wording, so that a later release shows the same prompts.
    protocol_data = models.JSONField()
    # By their hashes, the protocols of any banks that are asked in another language than the first.
    other_protocols = models.JSONField(default=dict)
    chat = models.BooleanField()
    reuse = models.BooleanField(null=True)  # None: reuse for local models only
    signature = models.CharField(max_length=64, db_index=True)  # the hash of an imported run

    def __str__(self) -> str:
        return f"Experiment {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("experiment", args=[self.pk])


class Run(Hideable, StoredById):
    """One model, bank and variant. The runs of one model and bank share a job."""

    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="runs")
    job = models.ForeignKey(Job, models.PROTECT, related_name="runs")
    bank = models.ForeignKey(Bank, models.PROTECT, related_name="runs")
    model_name = models.TextField()
    endpoint_name = models.TextField(blank=True)
    reasoning = models.CharField(max_length=10, default="off")
    max_tokens = models.PositiveIntegerField(null=True, blank=True)
    layout = models.CharField(max_length=2)
    paraphrase = models.CharField(max_length=10)
    feature = models.CharField(max_length=10)
    numbers = models.JSONField(null=True, blank=True)  # the discourses asked; None for all
    scope = models.TextField(blank=True)  # how they were chosen, in words
    protocol_name = models.CharField(max_length=40)
    protocol_hash = models.CharField(max_length=64)
    # Only runs with the same bank, protocol, wording and discourses are ranked together.
    leaderboard = models.CharField(max_length=64, db_index=True)
    question_count = models.PositiveIntegerField()
    warnings = models.JSONField(default=list)  # those known at the launch
    provenance = models.JSONField(default=dict)
    report = models.JSONField(null=True, blank=True)  # None until the run has finished
    resampled = models.BinaryField(null=True)  # its scores in each resample, for leaderboards

    def __str__(self) -> str:
        return f"Run {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.pk])

    @property
    def leaderboard_address(self) -> str:
        """The address of the ranking that has this run."""
        query = {"variant": f"{self.paraphrase} {self.feature}"}
        return reverse("leaderboard", args=[self.leaderboard], query=query)

    @cached_property
    def protocol(self) -> Protocol:
        launch = self.experiment
        return Protocol(launch.other_protocols.get(self.protocol_hash, launch.protocol_data))

    @property
    def is_carried(self) -> bool:
        """Whether an audit carried its answers over from an earlier version of its bank."""
        return "carried_from" in self.provenance

    @cached_property
    def origin(self) -> "Run":
        """The earliest stored run that it was carried over from, or else the run itself."""
        earlier = self.is_carried and Run.objects.filter(pk=self.provenance["carried_from"]).first()
        return earlier.origin if earlier else self

    @property
    def variant(self) -> Variant:
        return Variant(self.layout, self.paraphrase, self.feature)

    @property
    def asked_in(self) -> str:
        return variant_words(self.variant)

    @property
    def marked_warnings(self) -> list[str]:
        return marked_warnings(self.report["warnings"] if self.report else [])

    @property
    def conditions(self) -> base.Conditions:
        return base.Conditions(self.reasoning, self.max_tokens)

    @property
    def short_name(self) -> str:
        """Name the model with its conditions, since each gets its own row on a leaderboard."""
        name = PurePath(self.model_name).name
        name = f"{name} at {self.endpoint_name}" if self.endpoint_name else name
        marks = [
            self.provenance.get("revision_name", ""),
            str(self.conditions),
            thinking_mark(self.conditions, self.provenance.get("thought")),
            "outside answers" if self.provenance.get("outside") else "",
        ]
        return f"{name} ({', '.join(filter(None, marks))})" if any(marks) else name


class Answer(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="answers", db_index=False)
    discourse = models.PositiveIntegerField()
    pair = models.PositiveIntegerField()
    converse = models.BooleanField()
    targeted = models.BooleanField()
    index = models.PositiveSmallIntegerField()
    relation = models.CharField(max_length=40, blank=True)
    value = models.BooleanField(null=True)
    p_true = models.FloatField(null=True)
    p_false = models.FloatField(null=True)
    top = models.JSONField(default=list)
    text = models.TextField(blank=True)
    reasoning = models.TextField(blank=True)
    finish = models.CharField(max_length=40, blank=True)
    input_tokens = models.PositiveIntegerField(null=True)  # None if the server gave no counts
    output_tokens = models.PositiveIntegerField(null=True)
    reasoning_tokens = models.PositiveIntegerField(null=True)
    key = models.CharField(max_length=64, db_index=True)  # hash of all the answer's inputs
    reused = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["run", "discourse", "pair", "converse", "targeted", "index"],
                name="one_answer_a_run_and_question",
            )
        ]

    def __str__(self) -> str:
        return self.question_id

    @property
    def question_id(self) -> str:
        return question_id(self.discourse, self.pair, self.targeted, self.index, self.converse)

    def as_record(self) -> base.Answer:
        counts = (self.input_tokens, self.output_tokens, self.reasoning_tokens)
        return base.Answer(
            value=self.value,
            p_true=self.p_true,
            p_false=self.p_false,
            top=tuple(map(tuple, self.top)),
            text=self.text,
            reasoning=self.reasoning,
            finish=self.finish,
            usage=None if self.input_tokens is None else base.Usage(*(n or 0 for n in counts)),
        )

    @property
    def outcome(self) -> str:
        return base.Answer(self.value, finish=self.finish).outcome


class Audit(Made):
    """What a study of a bank's suspects was drawn from. The study holds its items and labels."""

    study = models.OneToOneField(Study, models.CASCADE, related_name="audit")
    bank = models.ForeignKey(Bank, models.SET_NULL, null=True, blank=True, related_name="audits")
    protocol_hash = models.CharField(max_length=64)
    chosen_by = models.JSONField(default=list)  # the models that had a say in the suspects
    # For each claim of the bank: its id, discourse, pair, false form, form and stratum.
    claims = models.JSONField()

    def __str__(self) -> str:
        return self.study.name

    def get_absolute_url(self) -> str:
        return reverse("audit", args=[self.study_id])
