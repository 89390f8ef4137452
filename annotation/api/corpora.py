from typing import Any

from django.db.models import F, QuerySet
from django.http.response import HttpResponseBase
from django_filters import CharFilter, ChoiceFilter
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import parsers, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.parts import IdFilter, Records, exporter, filters, read
from annotation.corpora.importing.reports import skipped_csv
from annotation.corpora.importing.uploads import import_at_once
from annotation.corpora.selectors import corpora_with_counts, corpus_lines
from annotation.models import Corpus, Discourse, Event, Pair, State
from annotation.pages.common.helpers import download
from annotation.platform.access import discourses_for, pairs_for
from disq.readers import ReadOptions
from disq.readers.content import listed


class CorpusSerializer(serializers.ModelSerializer):
    discourses = serializers.IntegerField(source="discourse_count")
    pairs = serializers.IntegerField(source="pair_count")
    skipped = serializers.DictField(child=serializers.IntegerField())
    warnings = serializers.SerializerMethodField(help_text="What its import guessed or left out.")

    class Meta:
        model = Corpus
        fields = [
            "id",
            "name",
            "language",
            "format",
            "discourses",
            "pairs",
            "skipped",
            "licence",
            "credit",
            "warnings",
        ]

    def get_warnings(self, corpus: Corpus) -> list[str]:
        return getattr(corpus, "import_warnings", None) or []


class ImportSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=100)
    files = serializers.ListField(child=serializers.FileField(), min_length=1)
    licence = serializers.CharField(default="", allow_blank=True, max_length=10_000)
    credit = serializers.CharField(default="", allow_blank=True, max_length=10_000)
    format = serializers.CharField(default="", allow_blank=True, help_text="Detected if empty.")
    language = serializers.CharField(default="", allow_blank=True, help_text="Such as de.")
    header_row = serializers.IntegerField(default=None, min_value=0, help_text="0 for none.")
    encoding = serializers.CharField(default="", allow_blank=True, help_text="Detected if empty.")
    columns = serializers.JSONField(default=dict, help_text='Such as {"arg1": "First clause"}.')
    skip_sheets = serializers.JSONField(default=list, help_text='Such as ["Notes"].')
    empty_salient = serializers.CharField(default="", allow_blank=True, help_text="yes or no.")
    direction = serializers.CharField(
        default="",
        allow_blank=True,
        help_text="Of an unchecked DISRPT corpus, as a refusal offers.",
    )
    keep_explicit = serializers.BooleanField(default=False)
    relation_types = serializers.CharField(default="", allow_blank=True, help_text="A, B, …")
    sections = serializers.CharField(default="", allow_blank=True, help_text="Such as 21-22.")
    documents = serializers.CharField(default="", allow_blank=True, help_text="Such as *news*.")
    labels = serializers.CharField(default="", allow_blank=True, help_text="Such as causal-*.")
    max_per_sense = serializers.IntegerField(default=None, help_text="For the format text.")

    def validate_columns(self, sent: Any) -> dict[str, list[str]]:
        columns = serializers.DictField().run_validation(sent).items()
        return {
            field: _texts([names] if isinstance(names, str) else names) for field, names in columns
        }

    def validate_skip_sheets(self, sent: Any) -> list[str]:
        return _texts(sent)


def _texts(sent: Any) -> list[str]:
    text = serializers.CharField(allow_blank=True, trim_whitespace=False)
    return serializers.ListField(child=text).run_validation(sent)


class Corpora(Records):
    """Corpora, with their licence and credit."""

    visible_to = staticmethod(corpora_with_counts)
    serializer_class = CorpusSerializer
    filterset_fields = ["name"]
    parser_classes = [parsers.MultiPartParser]
    export = exporter(corpus_lines, "{}", "Export the corpus, one row per discourse.")

    def get_queryset(self) -> QuerySet:
        return super().get_queryset().annotate(import_warnings=F("report__warnings"))

    @extend_schema(responses={(200, "text/csv"): OpenApiTypes.BINARY})
    @action(detail=True)
    def skipped(self, request: Request, pk: int) -> HttpResponseBase:
        """Download the rows that the import skipped, as CSV."""
        corpus = self.get_object()
        return download([skipped_csv(corpus)], f"{corpus.name} skipped rows", "csv")

    @extend_schema(request=ImportSerializer, responses={201: CorpusSerializer})
    def create(self, request: Request) -> Response:
        """Import files or a zip, all or nothing. A file with pairs also becomes a bank."""
        sent = read(ImportSerializer, request.data)
        stored = {name: sent.pop(name) for name in ("name", "files", "licence", "credit")}
        for name in ("relation_types", "sections", "documents", "labels"):
            sent[name] = listed(sent[name])
        corpus = import_at_once(request.user, options=ReadOptions(**sent), **stored)
        return Response(CorpusSerializer(self.get_queryset().get(pk=corpus.pk)).data, 201)


_STATE = ChoiceFilter(choices=State.choices, help_text="Live, unless you name another state.")


class _Reviewed(Records):
    def filter_queryset(self, queryset: QuerySet) -> QuerySet:
        if self.action == "list" and not self.request.query_params.get("state"):
            queryset = queryset.filter(state=State.LIVE)
        return super().filter_queryset(queryset)


class DiscourseSerializer(serializers.ModelSerializer):
    class Meta:
        model = Discourse
        fields = [
            *("id", "corpus", "number", "source_id", "arg1", "arg2", "sense", "connective"),
            *("context", "document", "relation_type", "state"),
        ]


class Discourses(_Reviewed):
    """Two arguments and one sense."""

    visible_to = staticmethod(discourses_for)
    serializer_class = DiscourseSerializer
    filterset_class = filters(corpus=IdFilter(), sense=CharFilter(), state=_STATE)


class EventSerializer(serializers.ModelSerializer):
    spans = serializers.ListField(child=serializers.ListField(child=serializers.IntegerField()))

    class Meta:
        model = Event
        fields = ["id", "text", "spans", "predicate", "extractor"]


class PairSerializer(serializers.ModelSerializer):
    event1 = EventSerializer()
    event2 = EventSerializer()

    class Meta:
        model = Pair
        fields = ["id", "discourse", "number", "event1", "event2", "state", "edited", "accepted"]


class Pairs(_Reviewed):
    """An event from each argument of a discourse."""

    visible_to = staticmethod(pairs_for)
    serializer_class = PairSerializer
    filterset_class = filters(
        corpus=IdFilter("discourse__corpus"),
        discourse=IdFilter(),
        sense=CharFilter("discourse__sense"),
        state=_STATE,
    )
