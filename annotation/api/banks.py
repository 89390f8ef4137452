from typing import Any

from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django_filters import CharFilter
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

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
from annotation.banks.comparing import compare
from annotation.banks.outdating import outdated_warnings
from annotation.banks.policies import DEFAULT
from annotation.banks.proposals import Proposal, propose_bank
from annotation.banks.selectors import version_before
from annotation.banks.services import freeze_proposal
from annotation.models import Bank
from annotation.pages.banks.downloads import PAIR_FORMATS, pairs_download, questions_download
from annotation.platform.access import banks_for, corpora_for, judges_for
from disq.banks.files import FORMATS
from disq.errors import DisqError
from disq.questioning.generator import FEATURES, LAYOUTS, PARAPHRASES, Variant


class BankSerializer(serializers.ModelSerializer):
    discourses = serializers.IntegerField(source="discourse_count")
    pairs = serializers.IntegerField(source="pair_count")

    class Meta:
        model = Bank
        fields = [
            *("id", "name", "version", "corpus", "hash", "policy", "judge_name", "discourses"),
            *("pairs", "licence", "credit", "language", "created_at"),
        ]


class FreezeSerializer(serializers.Serializer):
    corpus = record(corpora_for)
    judge = record(
        judges_for, required=False, help_text="By default, the latest that has not failed."
    )
    policy = choice(
        Bank.Policy.values,
        default=DEFAULT,
        help_text="judge ignores people's labels and rulings; the others heed them.",
    )
    keep_unaccepted = serializers.BooleanField(
        default=False, help_text="The paper's rule: keep whole a discourse with no accepted pair."
    )
    leave_out_unfinished = serializers.BooleanField(
        default=False, help_text="Pairs that wait for a ruling, or have only some of their labels."
    )
    fingerprint = serializers.CharField(
        default="", help_text="From a preview: freeze only if nothing has changed since."
    )


class FrozenSerializer(BankSerializer):
    warnings = serializers.ListField(child=serializers.CharField())

    class Meta(BankSerializer.Meta):
        fields = [*BankSerializer.Meta.fields, "warnings"]


class ComparingSerializer(serializers.Serializer):
    old = number(required=False, help_text="A bank's id. By default, the version before.")


class AskingSerializer(serializers.Serializer):
    protocol = serializers.CharField(
        default="",
        allow_blank=True,
        help_text="A name from /protocols/. By default, that of the bank's language.",
    )
    template = choice(LAYOUTS, default="v1")
    paraphrase = choice(PARAPHRASES, default="plain")
    feature = choice(FEATURES, default="none")


class SharingSerializer(serializers.Serializer):
    restricted_text = serializers.BooleanField(
        default=False, help_text="Include text whose licence may forbid sharing it."
    )


class Banks(Records):
    """Frozen lists of salient pairs."""

    visible_to = staticmethod(banks_for)
    serializer_class = BankSerializer
    filterset_class = filters(corpus=IdFilter(), name=CharFilter(), version=IdFilter())

    @extend_schema(responses=FrozenSerializer)
    def retrieve(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        """One bank, with a warning if people's later work has outdated it."""
        bank = self.get_object()
        return Response({**BankSerializer(bank).data, "warnings": outdated_warnings(bank)})

    @extend_schema(request=FreezeSerializer, responses={201: FrozenSerializer})
    def create(self, request: Request) -> Response:
        """Freeze a new version. If nothing has changed, the reply is the latest one."""
        proposal, expected = _proposal(request)
        bank = freeze_proposal(request.user, proposal, expected)
        return Response({**BankSerializer(bank).data, "warnings": proposal.warnings}, 201)

    @extend_schema(request=FreezeSerializer, responses=OpenApiTypes.OBJECT)
    @action(detail=False, methods=["post"])
    def preview(self, request: Request) -> Response:
        """What a freeze would take and why, what would change, and what is unfinished."""
        return Response(_proposal(request)[0].as_json())

    @extend_schema(parameters=[ComparingSerializer], responses=OpenApiTypes.OBJECT)
    @action(detail=True)
    def changes(self, request: Request, pk: int) -> Response:
        """The pairs that differ between another bank and this one."""
        bank, asked = self.get_object(), read(ComparingSerializer, request.query_params)
        if "old" in asked:
            old = get_object_or_404(self.get_queryset(), pk=asked["old"])
        elif not (old := version_before(bank)):
            raise DisqError(f"{bank} has no earlier version. Give another bank's id as `old`.")
        return Response(compare(old, bank).as_json())

    @gives_file(PAIR_FORMATS, SharingSerializer)
    @action(detail=True)
    def export(self, request: Request, pk: int) -> HttpResponseBase:
        """Export the pairs with provenance. json is the authors' format; datasets is a zip."""
        chosen = read(SharingSerializer, request.query_params)
        return pairs_download(self.get_object(), file_format(request, PAIR_FORMATS), **chosen)

    @gives_file(FORMATS, AskingSerializer)
    @action(detail=True)
    def questions(self, request: Request, pk: int) -> HttpResponseBase:
        """The questions and their prompts."""
        bank, asked = self.get_object(), read(AskingSerializer, request.query_params)
        variant = Variant(asked["template"], asked["paraphrase"], asked["feature"])
        return questions_download(bank, asked["protocol"], variant, file_format(request, FORMATS))


def _proposal(request: Request) -> tuple[Proposal, str]:
    """The proposal that a request asks for, and the fingerprint that it expects."""
    choices = read(FreezeSerializer, request.data)
    expected = choices.pop("fingerprint")
    return propose_bank(**choices), expected
