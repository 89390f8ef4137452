"""The REST routes of ceiling studies. Invites, labels and closing are those of any study."""

from django.db.models import QuerySet
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.parts import IdFilter, Records, filters, number, read, record
from annotation.api.studies import StudySerializer
from annotation.models import Study, User
from annotation.platform.access import banks_for, studies_for
from annotation.platform.accounts.selectors import user_named
from evaluation.ceilings.selectors import StudyAnswers
from evaluation.ceilings.services import MAX_PRACTICE, create_ceiling


class CeilingSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=100)
    bank = record(banks_for)
    protocol = serializers.CharField(
        default="",
        allow_blank=True,
        help_text="A name from /protocols/. By default, that of the bank's language.",
    )
    sample = number(1, help_text="How many discourses to draw.")
    seed = number(default=0)
    overlap = number(1, default=3, help_text="The answers wanted to each question.")
    practice = serializers.IntegerField(min_value=0, max_value=MAX_PRACTICE, default=0)
    annotators = serializers.ListField(
        child=serializers.CharField(), default=list, max_length=1000, help_text="User names."
    )


class Ceilings(Records):
    """Studies in which people answer a bank's own questions."""

    serializer_class = StudySerializer
    filterset_class = filters(bank=IdFilter())

    @staticmethod
    def visible_to(user: User) -> QuerySet[Study]:
        return studies_for(user).ceilings()

    @extend_schema(request=CeilingSerializer)
    def create(self, request: Request) -> Response:
        """Draw a sample of a bank's questions, and open it for people to answer."""
        sent = read(CeilingSerializer, request.data)
        sent["annotators"] = [user_named(name) for name in sent["annotators"]]
        return Response(StudySerializer(create_ceiling(request.user, **sent)).data, 201)

    @extend_schema(responses=OpenApiTypes.OBJECT)
    @action(detail=True)
    def scores(self, request: Request, pk: int) -> Response:
        """Each person's scores and their majority's, in the shape of `disq ceiling --json`."""
        return Response(StudyAnswers(self.get_object()).as_json())
