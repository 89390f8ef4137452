from typing import Any

from django.db.models import QuerySet
from django.http.response import HttpResponseBase
from django_filters import ChoiceFilter
from drf_spectacular.utils import extend_schema
from rest_framework import exceptions, parsers, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.corpora import DiscourseSerializer, EventSerializer, PairSerializer
from annotation.api.jobs import JobSerializer
from annotation.api.judging import VerdictSerializer
from annotation.api.labels import LabelSerializer
from annotation.api.parts import (
    IdFilter,
    Records,
    choice,
    file_format,
    filters,
    gives_file,
    number,
    read,
    record,
)
from annotation.judges.services import continue_judging
from annotation.models import Corpus, Discourse, Edit
from annotation.pages.common.helpers import download
from annotation.pages.review.forms import KEEP_ACCEPTED, read_upload
from annotation.platform.access import corpus_or_404, edits_for, judges_for
from annotation.review import services
from annotation.review.actions import ACTIONS
from annotation.review.display import reviews_of
from annotation.review.evidence import effects_of
from annotation.review.filters import SHOWS, to_review
from annotation.review.sheet_export import sheet_lines
from annotation.review.working_copies import Change
from disq.senses import SENSES
from disq.tables import TABLE_FORMATS


def _text(about: str, **options: Any) -> serializers.CharField:
    return serializers.CharField(required=False, trim_whitespace=False, help_text=about, **options)


class SearchSerializer(serializers.Serializer):
    corpus = number()
    q = serializers.CharField(required=False, max_length=200, help_text="Words, or an id.")
    sense = choice(SENSES, required=False)
    show = choice(SHOWS, required=False)
    discourse = number(required=False, help_text="A discourse's number.")


class StandingRulingSerializer(serializers.Serializer):
    item = serializers.IntegerField(source="item_id")
    holds = serializers.BooleanField()
    comment = serializers.CharField()


class FlaggedLabelSerializer(LabelSerializer):
    class Meta(LabelSerializer.Meta):
        fields = ["id", "item", "rater", "label", "flagged_at", "comment"]


class ReviewedEventSerializer(serializers.Serializer):
    event = EventSerializer(source="row")
    side = serializers.IntegerField(source="row.side")
    oddities = serializers.ListField(child=serializers.CharField())


class ReviewedPairSerializer(serializers.Serializer):
    pair = PairSerializer(source="row")
    is_accepted = serializers.BooleanField(source="outcome.enters", help_text="Under `corrected`.")
    why = serializers.CharField(source="outcome.why")
    exclusion = serializers.CharField(source="row.exclusion")
    verdicts = VerdictSerializer(source="said.verdicts", many=True)
    labels = FlaggedLabelSerializer(source="said.labels", many=True)
    rulings = StandingRulingSerializer(source="said.rulings", many=True)


class ReviewSerializer(serializers.Serializer):
    discourse = DiscourseSerializer()
    version = serializers.IntegerField(help_text="Send it with an edit.")
    exclusion = serializers.CharField(source="discourse.exclusion")
    events = ReviewedEventSerializer(many=True)
    pairs = ReviewedPairSerializer(many=True)


class FateSerializer(serializers.Serializer):
    pair = serializers.SerializerMethodField(help_text="Its number; null for a new pair.")
    event1 = serializers.CharField(source="pair.event1.text")
    event2 = serializers.CharField(source="pair.event2.text")
    accepted = serializers.BooleanField(source="pair.accepted")
    fate = serializers.CharField(help_text="retired, excluded, restored or new.")
    verdicts, labels, rulings = number(), number(), number()
    objection = serializers.CharField(help_text="Why a new pair stays out, whoever accepts it.")

    def get_pair(self, fate: Any) -> int | None:
        return fate.pair.number if fate.pair.pk else None


class EffectSerializer(serializers.Serializer):
    discourse = serializers.IntegerField()
    summary = serializers.CharField()
    warnings = serializers.ListField(child=serializers.CharField())
    pairs = FateSerializer(many=True)


class SheetSerializer(serializers.Serializer):
    corpus = number()
    file = serializers.FileField()
    keep_accepted = serializers.BooleanField(default=False, help_text=f"{KEEP_ACCEPTED}.")
    confirm = serializers.BooleanField(default=False, help_text="Without it, nothing is saved.")


class SheetResultSerializer(serializers.Serializer):
    rows = serializers.IntegerField()
    changes = EffectSerializer(many=True)
    edits = serializers.ListField(child=number(), help_text="The ids of those that were saved.")
    imported_before = serializers.ListField(child=number(), help_text="Discourse numbers.")
    stale = serializers.DictField(child=serializers.CharField(), help_text="These are left out.")
    warnings = serializers.ListField(child=serializers.CharField())


class NewPairsSerializer(serializers.Serializer):
    judge = record(judges_for)


class Reviews(viewsets.GenericViewSet):
    queryset = Discourse.objects.none()  # only for the schema
    serializer_class = ReviewSerializer
    researchers_may = ("import_sheet",)

    @extend_schema(parameters=[SearchSerializer])
    def list(self, request: Request) -> Response:
        """A corpus's discourses, each with its events, pairs, verdicts, labels and rulings."""
        corpus, found = _searched(request)
        numbers = self.paginate_queryset(found.values_list("number", flat=True)) or []
        reviews = ReviewSerializer(reviews_of(corpus, numbers), many=True)
        return self.get_paginated_response(reviews.data)

    @gives_file(TABLE_FORMATS, SearchSerializer)
    @action(detail=False)
    def export(self, request: Request) -> HttpResponseBase:
        """Export the pairs as a sheet to edit."""
        (corpus, found), chosen = _searched(request), file_format(request, TABLE_FORMATS)
        return download(sheet_lines(corpus, found, chosen), f"{corpus} pairs", chosen)

    @extend_schema(request=SheetSerializer, responses=SheetResultSerializer)
    @action(["post"], False, "import", parser_classes=[parsers.MultiPartParser])
    def import_sheet(self, request: Request) -> Response:
        """List an edited sheet's changes and, with `confirm`, save them."""
        sent = read(SheetSerializer, request.data)
        corpus = corpus_or_404(request.user, sent["corpus"])
        reading = read_upload(corpus, sent["file"], sent["keep_accepted"])
        changes = effects_of(corpus, services.preview(corpus, reading.plans))
        plans = reading.plans if sent["confirm"] else []
        edits = [edit.pk for edit in services.save(request.user, corpus, plans, reading.name)]
        result = vars(reading) | {"changes": changes, "edits": edits}
        return Response(SheetResultSerializer(result).data)

    @extend_schema(request=NewPairsSerializer, responses={202: JobSerializer})
    @action(detail=False, methods=["post"])
    def judge(self, request: Request) -> Response:
        """Start a job that asks a judge about only the pairs that edits made."""
        judge = read(NewPairsSerializer, request.data)["judge"]
        return Response(JobSerializer(continue_judging(request.user, judge, True)).data, 202)


class EditSerializer(serializers.ModelSerializer):
    discourse = serializers.IntegerField(source="discourse_number")
    author = serializers.CharField(source="created_by.username", default="")

    class Meta:
        model = Edit
        fields = [
            *("id", "corpus", "discourse", "action", "summary", "reason", "undoes", "sheet"),
            *("author", "created_at"),
        ]


class ChangeSerializer(serializers.Serializer):
    corpus = number()
    discourse = number(help_text="Its number.")
    version = number(help_text="As /reviews/ gave it, or the id of the discourse's last edit.")
    action = choice(ACTIONS)
    event = number(required=False, help_text="An event's id, for reword and remove.")
    pair = number(required=False, help_text="A pair's number. Omit it to exclude a discourse.")
    edit = number(required=False, help_text="An edit's id, for undo.")
    side = number(required=False, help_text="1 or 2, for add.")
    text = _text("For reword and add.")
    sense = _text("For sense, and if you wish for swap.")
    arg1, arg2 = _text("For arguments."), _text("For arguments.")
    connective = _text("For sense and swap. By default, a new sense drops it.", allow_blank=True)
    other_senses = _text("Likewise. Separate them with semicolons.", allow_blank=True)
    context = _text("For arguments. By default, it follows them.", allow_blank=True)
    event1, event2 = _text("For pair."), _text("For pair.")
    reason = _text("For exclude.")
    keep_accepted = serializers.BooleanField(default=False, help_text=f"{KEEP_ACCEPTED}.")


class Edits(Records):
    """The changes that reviewers made. An undo is an edit too."""

    visible_to = staticmethod(edits_for)
    serializer_class = EditSerializer
    filterset_class = filters(
        corpus=IdFilter(),
        discourse=IdFilter("discourse_number"),
        action=ChoiceFilter(choices=Edit.Action.choices),
    )
    researchers_may = ("create", "preview", "undo")

    @extend_schema(request=ChangeSerializer, responses={201: EditSerializer})
    def create(self, request: Request) -> Response:
        """Edit a discourse. If it has changed since `version`, the error's code is `stale`."""
        corpus, plan = _planned(request)
        return Response(EditSerializer(services.save(request.user, corpus, [plan])[0]).data, 201)

    @extend_schema(request=ChangeSerializer, responses=EffectSerializer)
    @action(detail=False, methods=["post"])
    def preview(self, request: Request) -> Response:
        """Say which pairs an edit would retire, with their verdicts and labels. Saves nothing."""
        corpus, plan = _planned(request)
        [effect] = effects_of(corpus, services.preview(corpus, [plan]))
        return Response(EffectSerializer(effect).data)

    @extend_schema(request=None, responses=EditSerializer(many=True))
    @action(detail=True, methods=["post"], pagination_class=None, filter_backends=[])
    def undo(self, request: Request, pk: int) -> Response:
        """Undo this edit and, if it came from a sheet, the others from that sheet."""
        made = services.undo(request.user, services.made_with(self.get_object()))
        return Response(EditSerializer(made, many=True).data)

    def handle_exception(self, exc: Exception) -> Response:
        stale = isinstance(exc, services.Stale)
        return super().handle_exception(exceptions.ParseError(str(exc), "stale") if stale else exc)


def _searched(request: Request) -> tuple[Corpus, QuerySet[Discourse]]:
    sent = read(SearchSerializer, request.query_params)
    corpus, only = corpus_or_404(request.user, sent.pop("corpus")), sent.pop("discourse", None)
    found = to_review(corpus, **sent)
    return corpus, found if only is None else found.filter(number=only)


def _planned(request: Request) -> tuple[Corpus, services.Plan]:
    sent = read(ChangeSerializer, request.data)
    corpus, discourse = corpus_or_404(request.user, sent.pop("corpus")), sent.pop("discourse")
    version, keep_accepted = sent.pop("version"), sent.pop("keep_accepted")
    return corpus, services.Plan(discourse, [Change(**sent)], version, keep_accepted)
