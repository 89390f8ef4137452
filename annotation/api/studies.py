from django.http.response import HttpResponseBase
from django_filters import CharFilter
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.parts import IdFilter, Records, choice, exporter, filters, number, read, record
from annotation.models import Study
from annotation.pages.common.helpers import download
from annotation.platform.access import corpora_for, imports_for, judges_for, studies_for
from annotation.platform.accounts.selectors import user_named
from annotation.studies.design import members
from annotation.studies.design import services as design
from annotation.studies.results import label_files
from annotation.studies.results.label_imports import import_labels
from annotation.studies.results.statistics import Results
from disq.agreement import agreement_json
from disq.agreement.files import given_labels
from disq.agreement.table import LabelRow


class StudySerializer(serializers.ModelSerializer):
    class Meta:
        model = Study
        fields = read_only_fields = [
            *("id", "name", "corpus", "judge", "state", "sampling", "size", "seed", "overlap"),
            *("tiebreak", "counterfactuals", "created_at", "bank"),
        ]


class DesignSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=100)
    corpus = record(corpora_for)
    judge = record(judges_for, required=False, help_text="By default, the latest.")
    sampling = choice(Study.Sampling.values, default=Study.Sampling.PROPORTIONAL.value)
    size = number(1, required=False)
    seed = number(default=0)
    overlap = number(1, default=2, help_text="The labels wanted for each item.")
    tiebreak = serializers.BooleanField(
        default=True, help_text="With an overlap of 2, ask a third person where two differ."
    )
    counterfactuals = number(required=False, help_text="By default, one for every five pairs.")
    protocol = serializers.CharField(
        default="", help_text="Whose statements are shown. By default, in the corpus's language."
    )
    annotators = serializers.ListField(
        child=serializers.CharField(), default=list, max_length=1000, help_text="User names."
    )


class InviteSerializer(serializers.Serializer):
    days = number(1, default=14, write_only=True)
    uses = number(1, default=1, write_only=True)
    url = serializers.CharField(read_only=True)


_AS_SHOWN = "As in the sheet. It keeps a label off another study's item."


class GivenLabelSerializer(serializers.Serializer):
    item = serializers.CharField(help_text="The item's name, or its id in the blank sheet.")
    rater = serializers.CharField()
    label = choice(("yes", "no"))
    statement = serializers.CharField(default="", allow_blank=True, help_text=_AS_SHOWN)
    event1 = serializers.CharField(default="", allow_blank=True, help_text=_AS_SHOWN)
    event2 = serializers.CharField(default="", allow_blank=True, help_text=_AS_SHOWN)


class LabelImportSerializer(serializers.Serializer):
    labels = GivenLabelSerializer(many=True, write_only=True, min_length=1)
    name = serializers.CharField(default="labels", max_length=200, write_only=True)
    replaces = record(
        imports_for,
        required=False,
        write_only=True,
        help_text="An import to withdraw. Admins only.",
    )
    added = serializers.IntegerField(read_only=True)
    import_id = serializers.IntegerField(read_only=True, allow_null=True)
    warnings = serializers.ListField(child=serializers.CharField(), read_only=True)


class Studies(Records):
    """Studies. A ceiling study has a bank in place of a judge."""

    visible_to = staticmethod(studies_for)
    serializer_class = StudySerializer
    filterset_class = filters(corpus=IdFilter(), name=CharFilter())
    export = exporter(label_files.label_lines, "{} labels", "The labels, under pseudonyms.")
    researchers_may = ("labels",)

    @extend_schema(request=DesignSerializer)
    def create(self, request: Request) -> Response:
        """Draw a sample of a judge's verdicts, and open it for labelling."""
        sent = read(DesignSerializer, request.data)
        sent["annotators"] = [user_named(name) for name in sent["annotators"]]
        return Response(StudySerializer(design.create_study(request.user, **sent)).data, 201)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def close(self, request: Request, pk: int) -> Response:
        """Close the study, so that no more items are handed out."""
        return Response(StudySerializer(design.close_study(request.user, self.get_object())).data)

    @extend_schema(request=InviteSerializer, responses={201: InviteSerializer})
    @action(detail=True, methods=["post"])
    def invites(self, request: Request, pk: int) -> Response:
        """Make a link by which annotators join."""
        sent = read(InviteSerializer, request.data)
        invite = members.create_invite(request.user, self.get_object(), **sent)
        return Response({"url": request.build_absolute_uri(invite.get_absolute_url())}, 201)

    @extend_schema(request=LabelImportSerializer, responses=LabelImportSerializer)
    @action(detail=True, methods=["post"])
    def labels(self, request: Request, pk: int) -> Response:
        """Add labels that were made elsewhere, all or none. Sending them again adds nothing."""
        study, sent = self.get_object(), read(LabelImportSerializer, request.data)
        if "replaces" in sent and not request.user.is_admin:
            self.permission_denied(request, "Only an admin can replace an import.")
        rows = [_label_row(number, **one) for number, one in enumerate(sent["labels"], 1)]
        file, name = given_labels(rows, sent["name"]), sent["name"]
        made, added, warnings = import_labels(request.user, study, file, name, sent.get("replaces"))
        return Response({"added": added, "import_id": made and made.pk, "warnings": warnings})

    @extend_schema(responses={(200, "*/*"): OpenApiTypes.BINARY})
    @action(detail=True)
    def sheet(self, request: Request, pk: int) -> HttpResponseBase:
        """The blank CSV sheet, for labelling elsewhere."""
        study = self.get_object()
        return download(label_files.sheet_lines(study), f"{study} blank sheet", "csv")

    @extend_schema(responses=OpenApiTypes.OBJECT)
    @action(detail=True)
    def agreement(self, request: Request, pk: int) -> Response:
        """Agreement in the sample, in the shape of `disq agreement --json`."""
        return Response(agreement_json(Results(self.get_object()).ratings))


def _label_row(
    number: int, item: str, rater: str, label: str, statement: str, event1: str, event2: str
) -> LabelRow:
    return LabelRow(
        item, rater, label == "yes", f"label {number}", "", "", statement, (event1, event2)
    )
