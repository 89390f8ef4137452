"""The REST routes of audits. Invites, labels and closing are those of any study."""

from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.parts import IdFilter, Records, filters, number, read, record
from annotation.platform.access import banks_for
from annotation.platform.accounts.selectors import user_named
from evaluation.access import audits_for
from evaluation.audits.results import AuditResults
from evaluation.audits.services import BUDGET, ON_TOP, OVERLAP, Design, create_audit, freeze_next
from evaluation.audits.suspects import Hearing
from evaluation.models import Audit


class AuditSerializer(serializers.ModelSerializer):
    class Meta:
        model = Audit
        fields = read_only_fields = ["id", "study", "bank", "chosen_by", "created_at"]


class AuditDesignSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=100, help_text="The study's.")
    bank = record(banks_for)
    budget = number(1, default=BUDGET, help_text=f"The labels, before tie-breaks. {ON_TOP}")
    overlap = number(1, default=OVERLAP, help_text="The labels wanted for each question.")
    seed = number(default=0)
    annotators = serializers.ListField(
        child=serializers.CharField(), default=list, max_length=1000, help_text="User names."
    )


class SuspectsQuerySerializer(serializers.Serializer):
    bank = number()


class Audits(Records):
    """Studies of a bank's suspect questions."""

    visible_to = staticmethod(audits_for)
    serializer_class = AuditSerializer
    filterset_class = filters(bank=IdFilter())

    @extend_schema(parameters=[SuspectsQuerySerializer], responses=OpenApiTypes.OBJECT)
    @action(detail=False, filterset_class=None)
    def suspects(self, request: Request) -> Response:
        """A bank's suspect questions, in the shape of `disq audit --json`."""
        asked = read(SuspectsQuerySerializer, request.query_params)["bank"]
        bank = get_object_or_404(banks_for(request.user), pk=asked)
        return Response(Hearing(request.user, bank).findings().as_json())

    @extend_schema(request=AuditDesignSerializer)
    def create(self, request: Request) -> Response:
        """Open a study of a bank's top suspects, and of a random sample of its other questions."""
        sent = read(AuditDesignSerializer, request.data)
        sent["annotators"] = [user_named(name).pk for name in sent["annotators"]]
        return Response(AuditSerializer(create_audit(request.user, Design(**sent))).data, 201)

    @extend_schema(responses=OpenApiTypes.OBJECT)
    @action(detail=True)
    def estimate(self, request: Request, pk: int) -> Response:
        """The share of faulty questions before and after, and whether further labels pay."""
        return Response(AuditResults(self.get_object()).as_json())

    @extend_schema(request=None, responses=OpenApiTypes.OBJECT)
    @action(detail=True, methods=["post"])
    def freeze(self, request: Request, pk: int) -> Response:
        """Freeze the bank's next version, and carry its runs over from their stored answers."""
        return Response(freeze_next(request.user, self.get_object()).as_json())
