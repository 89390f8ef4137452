"""The API's authentication, permissions, pagination and content negotiation."""

from typing import Any

from drf_spectacular.authentication import TokenScheme
from rest_framework import authentication, exceptions, negotiation, pagination, permissions
from rest_framework.request import Request

from annotation.models import User
from annotation.platform.accounts.tokens import user_for_token


class BearerToken(authentication.TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, None]:
        if user := user_for_token(key):
            return user, None
        raise exceptions.AuthenticationFailed("This token is unknown or has been revoked.")


class BearerTokenScheme(TokenScheme):
    target_class = "annotation.api.policy.BearerToken"


class ByRole(permissions.BasePermission):
    """Researchers may read, and admins may also write. Annotators have no access."""

    message = "Your role may not do this."

    def has_permission(self, request: Request, view: Any) -> bool:
        open_to_researchers = getattr(view, "researchers_may", ())
        if (
            request.method in permissions.SAFE_METHODS
            or getattr(view, "action", "") in open_to_researchers
        ):
            return getattr(request.user, "is_researcher", False)
        return getattr(request.user, "is_admin", False)


class AdminsOnly(ByRole):
    def has_permission(self, request: Request, view: Any) -> bool:
        return getattr(request.user, "is_admin", False)


class Pages(pagination.PageNumberPagination):
    page_size = 100
    page_size_query_param = "page_size"
    max_page_size = 1000


class AnyAccept(negotiation.DefaultContentNegotiation):
    """Ignores the Accept header: a reply is JSON, or the file that was asked for."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type
