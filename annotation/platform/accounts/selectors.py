from django.db.models import Q, QuerySet
from django.db.models.functions import Lower

from annotation.models import AuditEntry, User
from disq.errors import DisqError


def user_named(name: str) -> User:
    if user := User.objects.filter(username=name).first():
        return user
    raise DisqError(f"There is no account {name!r}. `disq user list` shows those that exist.")


def people_for(user: User, search: str = "") -> QuerySet[User]:
    people = User.objects.all() if user.is_admin else User.objects.filter(pk=user.pk)
    words = _words(search)
    matching = people.filter(Q(username__icontains=words) | Q(role__iexact=words))
    return matching.order_by(Lower("username"), "pk")


def activity_log(user: User, search: str = "") -> QuerySet[AuditEntry]:
    entries = AuditEntry.objects.all() if user.is_admin else AuditEntry.objects.none()
    words = _words(search)
    matching = entries.filter(Q(action__icontains=words) | Q(created_by__username__iexact=words))
    return matching.select_related("created_by").order_by("-pk")


def _words(search: str) -> str:
    return search.replace("\0", "").strip()
