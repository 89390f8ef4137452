"""The REST API over experiments, runs and answers."""

from typing import Any

from django_filters import BooleanFilter, CharFilter
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.jobs import JobSerializer
from annotation.api.parts import IdFilter, Records, choice, exporter, filters, read, record
from annotation.platform.access import banks_for
from annotation.platform.endpoints.model_choice import endpoint_named
from annotation.platform.protocols.selectors import protocol_named
from disq.backends import DTYPES
from disq.backends.base import REASONING_LEVELS
from disq.banks.selection import Selection
from disq.questioning.generator import FEATURES, LAYOUTS, PARAPHRASES
from evaluation.access import answers_for, runs_for
from evaluation.api.run_files import AskingSerializer, RunsInFiles
from evaluation.models import Answer, Run
from evaluation.runs.estimates import estimate
from evaluation.runs.pilots import start_pilots
from evaluation.runs.plans import MAX_RUNS, USUAL_DIFFERENCE, Plan
from evaluation.runs.selectors import answer_lines, full_report
from evaluation.runs.services import launch_once


class RunSerializer(serializers.ModelSerializer):
    model = serializers.CharField(source="model_name")
    endpoint = serializers.CharField(source="endpoint_name", allow_blank=True)
    protocol = serializers.CharField(source="protocol_name")
    template = serializers.CharField(source="layout")
    questions = serializers.IntegerField(source="question_count")
    state = serializers.CharField(source="job.state")

    class Meta:
        model = Run
        fields = [
            *("id", "experiment", "job", "state", "model", "endpoint", "bank", "protocol"),
            *("template", "paraphrase", "feature", "questions", "leaderboard"),
            *("reasoning", "max_tokens"),
        ]


def _several(values: tuple[str, ...]) -> serializers.ListField:
    sizes = {"min_length": 1, "max_length": len(values)}
    usual = f"By default, {values[0]}."
    return serializers.ListField(child=choice(values), required=False, help_text=usual, **sizes)


class PlanSerializer(AskingSerializer):
    models = serializers.ListField(
        child=serializers.CharField(max_length=500), min_length=1, max_length=MAX_RUNS
    )
    banks = serializers.ListField(
        child=record(banks_for), default=list, min_length=1, max_length=MAX_RUNS
    )
    like = record(
        runs_for, default=None, help_text="In place of banks: a run whose questions to ask."
    )
    endpoint = serializers.SlugField(default=None, help_text="The endpoint that has the models.")
    templates = _several(LAYOUTS)
    paraphrases = _several(PARAPHRASES)
    features = _several(FEATURES)
    reasonings = _several(REASONING_LEVELS)
    difference = serializers.FloatField(
        default=USUAL_DIFFERENCE, help_text="In DiSQ. The estimate says what sample detects it."
    )
    max_cost = serializers.FloatField(
        default=None, allow_null=True, help_text="US dollars, for all the runs together."
    )
    anyway = serializers.BooleanField(
        default=False, help_text="Go on although a condition of a run does not hold."
    )
    dtype = choice(DTYPES, default="auto")
    revision = serializers.CharField(
        default="", allow_blank=True, help_text="A hub model's branch, tag or commit."
    )
    chat = serializers.BooleanField(default=True)
    reuse = serializers.BooleanField(
        default=None, allow_null=True, help_text="null: for local models only."
    )


class LaunchedSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    runs = RunSerializer(many=True)
    warnings = serializers.ListField(child=serializers.CharField())


class ModelSizeSerializer(serializers.Serializer):
    model = serializers.CharField()
    input_tokens = serializers.IntegerField()
    output_tokens = serializers.IntegerField()
    cost = serializers.FloatField(allow_null=True)
    piloted = serializers.BooleanField()


class SizeSerializer(serializers.Serializer):
    runs = serializers.IntegerField()
    questions = serializers.IntegerField()
    input_tokens = serializers.IntegerField()
    output_tokens = serializers.IntegerField()
    cost = serializers.FloatField(allow_null=True, help_text="US dollars; null without prices.")
    models = ModelSizeSerializer(many=True)
    sensitivity = serializers.ListField(child=serializers.DictField(), help_text="For each bank.")
    warnings = serializers.ListField(child=serializers.CharField())


class PilotsSerializer(serializers.Serializer):
    jobs = JobSerializer(many=True)


class Experiments(viewsets.ViewSet):
    @extend_schema(request=PlanSerializer, responses={201: LaunchedSerializer})
    def create(self, request: Request) -> Response:
        """Launch a run for every combination. Poll each run's job, and then read its report.

        If the same launch is under way, it is returned, and nothing new starts.
        """
        experiment, _ = launch_once(request.user, plan := _plan(request.data))
        runs = runs_for(request.user).filter(experiment=experiment)
        launched = {"id": experiment.pk, "runs": runs, "warnings": plan.all_warnings()}
        return Response(LaunchedSerializer(launched).data, 201)

    @extend_schema(request=PlanSerializer, responses=SizeSerializer)
    @action(detail=False, methods=["post"])
    def estimate(self, request: Request) -> Response:
        """Say how large a launch would be, and start nothing."""
        estimated = estimate(_plan(request.data))
        return Response(estimated.as_json() | {"warnings": estimated.warnings()})

    @extend_schema(request=PlanSerializer, responses={201: PilotsSerializer})
    @action(detail=False, methods=["post"])
    def pilot(self, request: Request) -> Response:
        """Ask each endpoint's model a few questions. Once the jobs are done, estimates use them."""
        jobs = start_pilots(request.user, _plan(request.data))
        return Response(PilotsSerializer({"jobs": jobs}).data, 201)


def _plan(data: Any) -> Plan:
    sent = read(PlanSerializer, data)
    if not (sent["banks"] or sent["like"]):
        raise serializers.ValidationError({"banks": ["This field is required."]})
    protocol = sent.pop("protocol")
    return Plan(
        protocol=protocol_named(protocol) if protocol else None,
        layouts=sent.pop("templates", ()),
        selection=Selection(sent.pop("limit"), sent.pop("sample"), sent.pop("seed")),
        endpoint=endpoint_named(sent.pop("endpoint")),
        **sent,
    )


class Runs(RunsInFiles):
    """One model's answers to one bank. Runs with the same `leaderboard` are comparable."""

    visible_to = staticmethod(runs_for)
    serializer_class = RunSerializer
    filterset_class = filters(
        experiment=IdFilter(),
        bank=IdFilter(),
        model=CharFilter("model_name"),
        leaderboard=CharFilter(),
    )
    export = exporter(answer_lines, "{} answers", "Export the answers so far, in bank order.")

    @extend_schema(responses=OpenApiTypes.OBJECT)
    @action(detail=True)
    def report(self, request: Request, pk: int) -> Response:
        """The scores, as in `disq evaluate --json`. Refused until the run has finished."""
        return Response(full_report(self.get_object()))


class AnswerSerializer(serializers.ModelSerializer):
    question = serializers.CharField(source="question_id")
    expected = serializers.BooleanField(source="targeted")
    answer = serializers.BooleanField(source="value", allow_null=True)
    outcome = serializers.CharField()

    class Meta:
        model = Answer
        fields = ["id", "run", "question", "relation", "expected", "answer", "p_true", "p_false"]
        fields += ["outcome", "text", "reasoning", "finish"]
        fields += ["input_tokens", "output_tokens", "reasoning_tokens"]


class Answers(Records):
    """A model's answers. null is an abstention."""

    visible_to = staticmethod(answers_for)
    serializer_class = AnswerSerializer
    filterset_class = filters(
        run=IdFilter(),
        relation=CharFilter(),
        expected=BooleanFilter("targeted"),
        answer=BooleanFilter("value"),
    )
