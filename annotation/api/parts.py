"""The base view set, fields and helpers that the API's modules share."""

from collections.abc import Callable, Iterable
from typing import Any

import django_filters
from django import forms
from django.db.models import QuerySet
from django.http.response import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request

from annotation.models import User
from annotation.pages.common.helpers import download
from annotation.platform.access import operator
from disq.tables import TABLE_FORMATS

LARGEST = 2**31 - 1  # the largest integer that a request may pass to the database


class Records(viewsets.ReadOnlyModelViewSet):
    # Subclasses set `visible_to`. (A docstring here would appear in the OpenAPI schema.)
    lookup_value_converter = "int"
    visible_to: Callable[[User], QuerySet]

    def get_queryset(self) -> QuerySet:
        # The schema is generated without a user, and needs only the model.
        drawing_schema = getattr(self, "swagger_fake_view", False)
        return self.visible_to(operator() if drawing_schema else self.request.user).order_by("pk")


class IdFilter(django_filters.Filter):
    field_class = forms.IntegerField

    def __init__(self, field_name: str | None = None, **options: Any) -> None:
        super().__init__(field_name, **(options | {"min_value": 0, "max_value": LARGEST}))


def filters(**by_name: django_filters.Filter) -> type[django_filters.FilterSet]:
    return type("Filters", (django_filters.FilterSet,), by_name)


def record(visible_to: Callable[[User], QuerySet], **options: Any) -> serializers.Field:
    """A field for a record's id. It accepts whatever an admin may see: only admins send one."""
    rows = visible_to(operator())
    return serializers.PrimaryKeyRelatedField(queryset=rows, pk_field=number(), **options)


def number(least: int = 0, **options: Any) -> serializers.IntegerField:
    return serializers.IntegerField(min_value=least, max_value=LARGEST, **options)


def choice(values: Iterable[str], **options: Any) -> serializers.ChoiceField:
    return serializers.ChoiceField(list(values), **options)


def read(kind: type[serializers.Serializer], data: Any) -> dict[str, Any]:
    serializer = kind(data=data)
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)


def gives_file(formats: Iterable[str], *parameters: Any) -> Callable:
    chosen = OpenApiParameter("format", enum=list(formats), default="jsonl")
    responses = {(200, "*/*"): OpenApiTypes.BINARY}
    if "json" in formats:
        responses = {(200, "application/json"): OpenApiTypes.OBJECT} | responses
    return extend_schema(parameters=[chosen, *parameters], responses=responses)


def file_format(request: Request, formats: Iterable[str]) -> str:
    if (chosen := request.query_params.get("format", "jsonl")) not in formats:
        raise serializers.ValidationError({"format": [f"Choose from {', '.join(formats)}."]})
    return chosen


def exporter(lines_of: Callable[[Any, str], Iterable[str]], name: str, about: str) -> Callable:
    """Makes the route that downloads a record as a table. `name` has `{}` for the record."""

    def export(self: Records, request: Request, pk: int) -> HttpResponseBase:
        found, chosen = self.get_object(), file_format(request, TABLE_FORMATS)
        return download(lines_of(found, chosen), name.format(found), chosen)

    export.__doc__ = about
    return gives_file(TABLE_FORMATS)(action(detail=True)(export))
