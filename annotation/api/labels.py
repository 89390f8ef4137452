from django.db.models import Q, QuerySet
from django_filters import BooleanFilter, CharFilter, ChoiceFilter, FilterSet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.parts import IdFilter, Records, filters, read
from annotation.models import Adjudication, Assignment, Item
from annotation.models.labels import MAX_COMMENT
from annotation.platform.access import items_for, labels_for, rulings_for, studies_for
from annotation.studies.results import adjudication, corrections


class ItemSerializer(serializers.ModelSerializer):
    class Meta:
        model = Item
        fields = ["id", "study", "name", "pair", "form", "kind", "relation", "probability"]


class RulingSerializer(serializers.Serializer):
    holds = serializers.BooleanField()
    comment = serializers.CharField(default="", allow_blank=True, max_length=MAX_COMMENT)


class CorrectionSerializer(serializers.Serializer):
    right_answer = serializers.BooleanField(write_only=True)
    explanation = serializers.CharField(
        required=False, allow_blank=True, max_length=MAX_COMMENT, write_only=True
    )
    marked_again = serializers.ListField(
        child=serializers.CharField(), read_only=True, help_text="Whose practice result changed."
    )


class ItemFilter(FilterSet):
    study = IdFilter()
    kind = ChoiceFilter(choices=Item.Kind.choices)
    waiting = BooleanFilter(method="keep_waiting", label="Awaits a ruling.")

    def keep_waiting(self, items: QuerySet, name: str, wanted: bool) -> QuerySet:
        studies = studies_for(self.request.user).filter(pk__in=items.values("study"))
        waiting = Q(pk__in=[item for study in studies for item in adjudication.queue(study)])
        return items.filter(waiting if wanted else ~waiting)


class Items(Records):
    """A pair and a relation that a study asks people about."""

    visible_to = staticmethod(items_for)
    serializer_class = ItemSerializer
    filterset_class = ItemFilter
    researchers_may = ("adjudicate",)

    @extend_schema(request=RulingSerializer, responses=RulingSerializer)
    @action(detail=True, methods=["post"])
    def adjudicate(self, request: Request, pk: int) -> Response:
        """Rule on the item. Annotators' labels do not change."""
        ruling = read(RulingSerializer, request.data)
        adjudication.adjudicate(request.user, self.get_object(), **ruling)
        return Response(ruling)

    @extend_schema(request=CorrectionSerializer, responses=CorrectionSerializer)
    @action(detail=True, methods=["post"])
    def correct(self, request: Request, pk: int) -> Response:
        """Correct a gold or practice item, and mark everyone again."""
        sent = read(CorrectionSerializer, request.data)
        changed = corrections.correct_item(request.user, self.get_object(), **sent)
        return Response({"marked_again": [member.pseudonym for member in changed]})


class RulingRecordSerializer(serializers.ModelSerializer):
    by = serializers.CharField(source="created_by.username", allow_null=True)
    status = serializers.SerializerMethodField(help_text="stands, overruled or withdrawn.")

    class Meta:
        model = Adjudication
        fields = ["id", "item", "holds", "status", "comment", "by", "created_at"]

    def get_status(self, ruling: Adjudication) -> str:
        if "statuses" not in self.context:  # one query for the whole page
            listed = self.parent.instance if self.parent else [ruling]
            self.context["statuses"] = dict(adjudication.with_statuses(listed))
        return str(self.context["statuses"][ruling])


class Rulings(Records):
    """Researchers' rulings on items. Of an item's rulings, the latest that is left stands."""

    visible_to = staticmethod(rulings_for)
    serializer_class = RulingRecordSerializer
    filterset_class = filters(study=IdFilter("item__study"), item=IdFilter())
    researchers_may = ("withdraw",)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def withdraw(self, request: Request, pk: int) -> Response:
        """Withdraw your ruling, or as an admin anyone's."""
        ruling = self.get_object()
        adjudication.check_may_withdraw(request.user, ruling)
        adjudication.withdraw_ruling(request.user, ruling)
        return Response(RulingRecordSerializer(ruling).data)


class LabelSerializer(serializers.ModelSerializer):
    rater = serializers.CharField(source="member.pseudonym")
    label = serializers.CharField(source="answer", help_text="yes, no or skip.")
    status = serializers.CharField(
        help_text="counts, late, set aside, failed practice or withdrawn; empty for a skip."
    )

    class Meta:
        model = Assignment
        fields = [
            "id",
            "item",
            "rater",
            "label",
            "answered_at",
            "milliseconds",
            "comment",
            "status",
        ]


class Labels(Records):
    """Each annotator's latest answer on each item, except practice items."""

    visible_to = staticmethod(labels_for)
    serializer_class = LabelSerializer
    filterset_class = filters(
        study=IdFilter("member__study"), item=IdFilter(), rater=CharFilter("member__pseudonym")
    )
