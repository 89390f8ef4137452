"""The REST routes that move runs in and out. They are part of `runs/`."""

from django.http.response import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import parsers, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.parts import Records, choice, number, read, record
from annotation.pages.common.helpers import download
from annotation.platform.access import banks_for
from disq.backends.base import REASONING_LEVELS
from disq.questioning.generator import FEATURES, LAYOUTS, PARAPHRASES
from disq.runs.record import MAX_MODEL_NAME
from evaluation.runs.importing.uploads import import_uploaded_answers, import_uploaded_runs
from evaluation.runs.records import run_file_lines

_REPORTS = {"type": "array", "items": {"type": "object"}}


class AskingSerializer(serializers.Serializer):
    protocol = serializers.CharField(
        default="",
        allow_blank=True,
        help_text="A name from /protocols/. By default, that of the bank's language.",
    )
    max_tokens = number(1, default=None, help_text="For one reply with its reasoning.")
    limit = number(1, default=None, help_text="Only the first so many discourses.")
    sample = number(1, default=None, help_text="So many discourses, stratified by relation.")
    seed = number(default=0)


class RunFilesSerializer(serializers.Serializer):
    files = serializers.ListField(child=serializers.FileField(), min_length=1)
    bank = record(banks_for, default=None, help_text="By default, the one with each run's hash.")


class OutsideAnswersSerializer(AskingSerializer):
    file = serializers.FileField()
    model = serializers.CharField(max_length=MAX_MODEL_NAME)
    bank = record(banks_for)
    template = choice(LAYOUTS, default="v1")
    paraphrase = choice(PARAPHRASES, default="plain")
    feature = choice(FEATURES, default="none")
    reasoning = choice(REASONING_LEVELS, default="off")
    columns = serializers.JSONField(default=dict, help_text='Such as {"answer": "prediction"}.')
    filter = serializers.CharField(default="", allow_blank=True, help_text="One of lm-eval's.")
    epoch = number(1, default=None, help_text="One of Inspect's.")

    def validate_columns(self, columns: object) -> dict[str, str]:
        return serializers.DictField(child=serializers.CharField()).run_validation(columns)


class RunsInFiles(Records):
    @extend_schema(responses={(200, "*/*"): OpenApiTypes.BINARY})
    @action(detail=True)
    def file(self, request: Request, pk: int) -> HttpResponseBase:
        """Download a finished run as one file, which another installation can import."""
        run = self.get_object()
        return download(run_file_lines(run), f"{run} {run.short_name}", "jsonl")

    @extend_schema(request=RunFilesSerializer, responses={200: _REPORTS, 201: _REPORTS})
    @action(["post"], detail=False, url_path="import", parser_classes=[parsers.MultiPartParser])
    def import_files(self, request: Request) -> Response:
        """Import run files, and list their reports. `new` is false if a run was here already."""
        stored = import_uploaded_runs(request.user, read(RunFilesSerializer, request.data))
        status = 201 if any(each.is_new for each in stored) else 200
        return Response([each.as_json() for each in stored], status)

    @extend_schema(
        request=OutsideAnswersSerializer, responses=dict.fromkeys((200, 201), OpenApiTypes.OBJECT)
    )
    @action(["post"], detail=False, parser_classes=[parsers.MultiPartParser])
    def score(self, request: Request) -> Response:
        """Store another tool's answers as a run, as `disq score --model` does. Gives its report."""
        sent = read(OutsideAnswersSerializer, request.data)
        stored = import_uploaded_answers(request.user, sent)
        return Response(stored.as_json(), 201 if stored.is_new else 200)
