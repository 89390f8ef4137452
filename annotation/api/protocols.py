from drf_spectacular.utils import extend_schema
from rest_framework import parsers, serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.parts import read
from annotation.models import ProtocolFile
from annotation.platform.protocols.selectors import all_protocols
from annotation.platform.protocols.services import add_protocol
from disq.questioning.protocol import Protocol
from disq.questioning.protocol_files import MAX_BYTES


class ProtocolSerializer(serializers.Serializer):
    name = serializers.CharField()
    language = serializers.CharField()
    hash = serializers.CharField()
    model_written = serializers.BooleanField()
    senses = serializers.ListField(child=serializers.CharField())


class ProtocolUploadSerializer(serializers.Serializer):
    files = serializers.ListField(
        child=serializers.FileField(), min_length=1, max_length=1, help_text="One TOML file."
    )


class Protocols(viewsets.GenericViewSet):
    queryset = ProtocolFile.objects.none()  # for the schema; the list has the shipped ones too
    serializer_class = ProtocolSerializer
    parser_classes = [parsers.MultiPartParser]

    def list(self, request: Request) -> Response:
        """The shipped protocols, and those that were added."""
        page = self.paginate_queryset(all_protocols())
        return self.get_paginated_response(ProtocolSerializer(page, many=True).data)

    @extend_schema(request=ProtocolUploadSerializer, responses={201: ProtocolSerializer})
    def create(self, request: Request) -> Response:
        """Add a protocol file, or replace the added one with the same name."""
        [file] = read(ProtocolUploadSerializer, request.data)["files"]
        added = add_protocol(request.user, file.read(MAX_BYTES + 1), file.name)
        return Response(ProtocolSerializer(Protocol(added.data)).data, 201)
