from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.parts import Records, read
from annotation.api.policy import AdminsOnly
from annotation.models import Endpoint, Price
from annotation.pages.endpoints.forms import SETTINGS
from annotation.platform.endpoints import services


class PriceSerializer(serializers.ModelSerializer):
    class Meta:
        model = Price
        fields = ["model", "input", "output", "cached_input"]


class EndpointSettingsSerializer(serializers.ModelSerializer):
    class Meta:
        model = Endpoint
        fields = SETTINGS


class EndpointSerializer(serializers.ModelSerializer):
    prices = PriceSerializer(many=True, read_only=True)

    class Meta:
        model = Endpoint
        fields = ["id", "name", *SETTINGS, "prices"]


class Endpoints(Records):
    """OpenAI-compatible servers, for admins only. A key is never stored, only its variable."""

    permission_classes = [AdminsOnly]
    serializer_class = EndpointSerializer

    @staticmethod
    def visible_to(user: Any) -> Any:
        return Endpoint.objects.prefetch_related("prices")

    def create(self, request: Request) -> Response:
        """Add an endpoint."""
        endpoint = Endpoint(**read(EndpointSerializer, request.data))
        services.save_endpoint(request.user, endpoint)
        return Response(EndpointSerializer(endpoint).data, 201)

    @extend_schema(request=EndpointSettingsSerializer)
    def partial_update(self, request: Request, pk: int) -> Response:
        """Change some settings. A job takes the address, key and concurrency when it is resumed."""
        endpoint = self.get_object()
        sent = EndpointSettingsSerializer(data=request.data, partial=True)
        sent.is_valid(raise_exception=True)
        services.edit_endpoint(request.user, endpoint, sent.validated_data)
        return Response(EndpointSerializer(endpoint).data)

    def destroy(self, request: Request, pk: int) -> Response:
        """Remove the endpoint, and cancel the jobs that ask it. Its runs stay."""
        services.remove_endpoint(request.user, self.get_object())
        return Response(status=204)

    @extend_schema(request=PriceSerializer)
    @action(detail=True, methods=["post"])
    def prices(self, request: Request, pk: int) -> Response:
        """Set a model's prices, in US dollars for a million input and output tokens."""
        services.set_price(request.user, self.get_object(), **read(PriceSerializer, request.data))
        return Response(EndpointSerializer(self.get_object()).data)
