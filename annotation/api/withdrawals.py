from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.parts import IdFilter, Records, filters, read
from annotation.models import LabelImport, Member
from annotation.models.labels import MAX_COMMENT
from annotation.platform.access import imports_for, members_for
from annotation.studies.results import withdrawals
from annotation.studies.results.label_imports import with_sizes


class ReasonSerializer(serializers.Serializer):
    reason = serializers.CharField(default="", allow_blank=True, max_length=MAX_COMMENT)


class MemberSerializer(serializers.ModelSerializer):
    name = serializers.CharField()

    class Meta:
        model = Member
        fields = ["id", "study", "pseudonym", "name", "active", "qualified", "set_aside"]


class Members(Records):
    """The people who label in a study, and the raters whose labels were imported."""

    visible_to = staticmethod(members_for)
    serializer_class = MemberSerializer
    filterset_class = filters(study=IdFilter())

    @extend_schema(request=ReasonSerializer)
    @action(detail=True, methods=["post"], url_path="set-aside")
    def set_aside(self, request: Request, pk: int) -> Response:
        """Stop this person's labels from counting. Their items return to the pool."""
        return self._change(request, True)

    @extend_schema(request=ReasonSerializer)
    @action(detail=True, methods=["post"])
    def restore(self, request: Request, pk: int) -> Response:
        """Count this person's labels again."""
        return self._change(request, False)

    def _change(self, request: Request, aside: bool) -> Response:
        member = self.get_object()
        withdrawals.set_aside(request.user, member, aside, **read(ReasonSerializer, request.data))
        return Response(MemberSerializer(member).data)


class ImportRecordSerializer(serializers.ModelSerializer):
    labels = serializers.IntegerField(source="size")
    raters = serializers.IntegerField()

    class Meta:
        model = LabelImport
        fields = ["id", "study", "name", "labels", "raters", "withdrawn", "replaces", "created_at"]


class Imports(Records):
    """Files of labels that were imported into a study."""

    visible_to = staticmethod(imports_for)
    serializer_class = ImportRecordSerializer
    filterset_class = filters(study=IdFilter())

    def get_queryset(self) -> QuerySet:
        return with_sizes(super().get_queryset())

    @extend_schema(request=ReasonSerializer)
    @action(detail=True, methods=["post"])
    def withdraw(self, request: Request, pk: int) -> Response:
        """Stop this import's labels from counting. Its items return to the pool."""
        return self._change(request, True)

    @extend_schema(request=ReasonSerializer)
    @action(detail=True, methods=["post"])
    def restore(self, request: Request, pk: int) -> Response:
        """Count this import's labels again, and withdraw any other version of it."""
        return self._change(request, False)

    def _change(self, request: Request, withdrawn: bool) -> Response:
        record, sent = self.get_object(), read(ReasonSerializer, request.data)
        withdrawals.withdraw_import(request.user, record, withdrawn, **sent)
        return Response(ImportRecordSerializer(record).data)
