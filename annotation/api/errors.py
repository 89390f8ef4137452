"""Turns every API error into {"error": {"code", "message", "fields"}}."""

import logging
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import SuspiciousOperation
from django.http import Http404, HttpRequest, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from rest_framework import exceptions
from rest_framework.response import Response

from annotation.platform.storage.database import explain, is_outage
from disq.errors import DisqError

logger = logging.getLogger(__name__)
_MEANINGS = {
    "400": "The request is invalid, or was refused for the reason given.",
    "401": "No valid token.",
    "403": "Not for this role.",
    "404": "No such record, or not one that this user may see.",
    "415": "The body is not in a type that this route reads.",
    "429": "Over the rate limit. Retry-After has the seconds to wait.",
    "503": "The database is unavailable.",
}


class Unavailable(exceptions.APIException):
    status_code = 503
    default_code = "unavailable"
    default_detail = "The database is unavailable. Try again soon."


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    from rest_framework.views import exception_handler  # that module imports this one

    if isinstance(error, DisqError):
        error = exceptions.ParseError(str(error), code="refused")
    elif isinstance(error, SuspiciousOperation | RecursionError):
        error = exceptions.ParseError("The request is too large, or too deeply nested.")
    elif isinstance(error, Http404):
        error = exceptions.NotFound()
    elif is_outage(error):
        logger.error(explain(error))
        error = Unavailable()
    response = exception_handler(error, context)
    if response is None:
        return None
    if isinstance(error, exceptions.ValidationError):
        fields = _by_field(response.data)
        message = " ".join(f"{name}: {' '.join(said)}" for name, said in fields.items())
        response.data = _body("invalid", message, fields)
    else:
        response.data = _body(response.data["detail"].code, response.data["detail"], {})
    return response


@csrf_exempt
@login_not_required
def unknown_route(request: HttpRequest) -> JsonResponse:
    message = "There is no such route. Every route ends in a slash; docs/ lists them."
    return JsonResponse(_body("not_found", message, {}), status=404)


def add_to_schema(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    text = {"type": "string"}
    fields = {"type": "object", "additionalProperties": {"type": "array", "items": text}}
    result["components"]["schemas"]["Error"] = _object(
        error=_object(code=text, message=text, fields=fields)
    )
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
    for path in result["paths"].values():
        for operation in path.values():
            for status, meaning in _MEANINGS.items():
                operation["responses"][status] = {"description": meaning, "content": content}
    return result


def _object(**properties: object) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _body(code: str, message: str, fields: dict[str, list[str]]) -> dict[str, Any]:
    return {"error": {"code": code, "message": message, "fields": fields}}


def _by_field(detail: Any, path: str = "") -> dict[str, list[str]]:
    """Flattens nested validation errors under dotted names, such as `labels.3.rater`."""
    if isinstance(detail, list) and all(isinstance(each, str) for each in detail):
        return {path or "non_field_errors": detail} if detail else {}
    fields: dict[str, list[str]] = {}
    for name, inner in detail.items() if isinstance(detail, dict) else enumerate(detail):
        fields |= _by_field(inner, f"{path}.{name}" if path else str(name))
    return fields
