from dataclasses import replace

from django.http.response import HttpResponseBase
from django_filters import ChoiceFilter
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.jobs import JobSerializer
from annotation.api.parts import (
    IdFilter,
    Records,
    choice,
    exporter,
    file_format,
    filters,
    gives_file,
    number,
    read,
    record,
)
from annotation.events.languages import EVENTS
from annotation.events.services import Extracting, start_extraction
from annotation.judges import services
from annotation.judges.verdict_files import PROBABILITY_OF, import_verdicts, verdict_lines
from annotation.models import Judge, Screening, Verdict
from annotation.pages.common.helpers import download, saved_upload
from annotation.platform.access import corpora_for, judges_for, screenings_for, verdicts_for
from annotation.platform.endpoints.model_choice import endpoint_named
from annotation.platform.protocols.selectors import protocol_named
from annotation.studies.results.judge_scores import report, scored_lines, scores_of
from disq.backends import DTYPES
from disq.events import MAX_PAIRS
from disq.judging import MODES
from disq.tables import TABLE_FORMATS


class ExtractSerializer(serializers.Serializer):
    corpus = record(corpora_for)
    max_pairs = number(1, default=MAX_PAIRS, help_text="The cap on a discourse's pairs.")
    events = choice(
        EVENTS, default="roles", help_text="whole takes each argument, in any language."
    )
    beside_imported = serializers.BooleanField(
        default=False, help_text="Also in the discourses that came with pairs."
    )


class Extractions(viewsets.ViewSet):
    @extend_schema(request=ExtractSerializer, responses={202: JobSerializer})
    def create(self, request: Request) -> Response:
        """Start a job that finds a corpus's events and candidate pairs."""
        sent = read(ExtractSerializer, request.data)
        extracting = Extracting("", sent["max_pairs"], sent["beside_imported"], sent["events"])
        job = start_extraction(request.user, sent["corpus"], extracting)
        return Response(JobSerializer(job).data, 202)


class JudgeSerializer(serializers.ModelSerializer):
    class Meta:
        model = Judge
        fields = ["id", "corpus", "name", "mode", "model_name", "revision", "prompt_hash"]


class JudgingSerializer(serializers.Serializer):
    corpus = record(corpora_for)
    endpoint = serializers.SlugField(default=None, help_text="The endpoint that has the model.")
    mode = choice(MODES, default="direct")
    dtype = choice(DTYPES, default="auto")
    protocol = serializers.CharField(default="", help_text="By default, in the corpus's language.")
    model = serializers.CharField(
        max_length=500, default="", allow_blank=True, help_text="By default, the built-in judge."
    )
    threshold = serializers.FloatField(default=None, help_text="The built-in judge's, 0 to 1.")
    sample = number(1, default=None, help_text="Only this many discourses, drawn at random.")


class VerdictFileSerializer(serializers.Serializer):
    corpus = record(corpora_for)
    file = serializers.FileField(help_text="With the columns discourse, pair and verdict.")
    name = serializers.CharField(default="", allow_blank=True, help_text="By default, the file's.")
    probability_of = choice(PROBABILITY_OF, default="", help_text="Needed only if DiSQ asks.")


class ImportedJudgeSerializer(JudgeSerializer):
    warnings = serializers.ListField(child=serializers.CharField())

    class Meta(JudgeSerializer.Meta):
        fields = [*JudgeSerializer.Meta.fields, "warnings"]


class Judges(Records):
    """The models and files that gave verdicts on a corpus."""

    visible_to = staticmethod(judges_for)
    serializer_class = JudgeSerializer
    filterset_class = filters(corpus=IdFilter())
    export = exporter(
        lambda judge, format: verdict_lines(judge.corpus, judge, format),
        "{} verdicts",
        "Export its corpus's pairs with its verdicts, in a form that imports again.",
    )

    @extend_schema(request=JudgingSerializer, responses={202: JobSerializer})
    def create(self, request: Request) -> Response:
        """Start a job that asks a judge which of a corpus's pairs are salient."""
        sent = read(JudgingSerializer, request.data)
        corpus, sample = sent.pop("corpus"), sent.pop("sample")
        sent["endpoint"] = endpoint_named(sent["endpoint"])
        sent["protocol"] = protocol_named(sent["protocol"]).data if sent["protocol"] else None
        judging = replace(services.choose_judge(**sent), sample=sample)
        job = services.start_judging(request.user, corpus, judging)
        return Response(JobSerializer(job).data, 202)

    @extend_schema(request=VerdictFileSerializer, responses={201: ImportedJudgeSerializer})
    @action(detail=False, methods=["post"], url_path="import", parser_classes=[MultiPartParser])
    def import_file(self, request: Request) -> Response:
        """Store a file's verdicts as a judge. Sending it again adds nothing."""
        sent = read(VerdictFileSerializer, request.data)
        corpus, file = sent["corpus"], sent["file"]
        with saved_upload(file) as path:
            done = import_verdicts(
                request.user, corpus, path, file.name, sent["name"], sent["probability_of"]
            )
        return Response({**JudgeSerializer(done.judge).data, "warnings": done.warnings}, 201)

    @extend_schema(responses=OpenApiTypes.OBJECT)
    @action(detail=True)
    def scores(self, request: Request, pk: int) -> Response:
        """Its precision, recall and AUC against people's links and labels, beside two rules."""
        judge = self.get_object()
        return Response(report(judge.corpus, scores_of(judge.corpus, [judge])))

    @gives_file(TABLE_FORMATS)
    @action(detail=True, url_path="scored-pairs")
    def scored_pairs(self, request: Request, pk: int) -> HttpResponseBase:
        """Export the pairs from which its scores are computed."""
        judge, chosen = self.get_object(), file_format(request, TABLE_FORMATS)
        lines = scored_lines(scores_of(judge.corpus, [judge]), chosen)
        return download(lines, f"{judge} scored pairs", chosen)


class ScreeningSerializer(serializers.ModelSerializer):
    class Meta:
        model = Screening
        fields = ["id", "pair", "form", "judge_name", "value", "probability", "reasoning"]


class Screenings(Records):
    """What `disq screen` of release 0.2.0 stored: a model's view of each counterfactual."""

    visible_to = staticmethod(screenings_for)
    serializer_class = ScreeningSerializer
    filterset_class = filters(
        corpus=IdFilter("pair__discourse__corpus"),
        pair=IdFilter(),
        value=ChoiceFilter(choices=Verdict.Value.choices),
    )


class VerdictSerializer(serializers.ModelSerializer):
    class Meta:
        model = Verdict
        fields = ["id", "judge", "pair", "value", "runner_up", "probability", "reasoning"]


class Verdicts(Records):
    """Whether a judge found a pair salient."""

    visible_to = staticmethod(verdicts_for)
    serializer_class = VerdictSerializer
    filterset_class = filters(
        judge=IdFilter(), pair=IdFilter(), value=ChoiceFilter(choices=Verdict.Value.choices)
    )
