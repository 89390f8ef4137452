"""The REST routes of leaderboards and reports."""

from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.banks import SharingSerializer
from annotation.api.parts import number, read
from annotation.api.policy import Pages
from annotation.platform.access import banks_for
from evaluation.pages.reports import report_download
from evaluation.results.choosing import names_in, report_on
from evaluation.results.rankings import rankings_of


class LeaderboardQuerySerializer(serializers.Serializer):
    bank = number(required=False, help_text="Only those of this bank, under any of its names.")
    page = number(1, required=False)
    page_size = number(1, required=False)


def _texts(about: str) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), default=list, help_text=about)


class ReportQuerySerializer(SharingSerializer):
    bank = serializers.ListField(child=number(), min_length=1, max_length=100)
    model = _texts("Only these models.")
    name = _texts("OLD=NEW: what to call a model or bank.")
    leaderboard = _texts("Which to take, where a bank has several.")


class Reports(viewsets.ViewSet):
    @extend_schema(
        parameters=[ReportQuerySerializer], responses={(200, "*/*"): OpenApiTypes.BINARY}
    )
    def list(self, request: Request) -> HttpResponseBase:
        """The folder of `disq report`, as a zip."""
        sent = read(ReportQuerySerializer, request.query_params)
        banks = [get_object_or_404(banks_for(request.user), pk=pk) for pk in sent["bank"]]
        made = report_on(
            request.user, banks, sent["model"], names_in(sent["name"]), sent["leaderboard"]
        )
        return report_download(made, sent["restricted_text"])


class Leaderboards(viewsets.ViewSet):
    @extend_schema(parameters=[LeaderboardQuerySerializer], responses=OpenApiTypes.OBJECT)
    def list(self, request: Request) -> Response:
        """List the leaderboards, newest first, each as in `disq leaderboard --json`."""
        bank = read(LeaderboardQuerySerializer, request.query_params).get("bank")
        chosen = None if bank is None else get_object_or_404(banks_for(request.user), pk=bank).hash
        pages = Pages()
        tables = pages.paginate_queryset(rankings_of(request.user, chosen), request) or []
        return pages.get_paginated_response([table.as_json() for table in tables])
