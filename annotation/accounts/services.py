import secrets

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction

from annotation.models import AuditEntry, Role, User
from disq.errors import DisqError


def audit(actor: User | None, action: str) -> None:
    """Records a change to a study, a bank or a role. No actor means the command line."""
    AuditEntry.objects.create(created_by=actor, action=action)


def new_password() -> str:
    return "-".join(secrets.token_hex(2) for _ in range(4))


@transaction.atomic
def create_user(actor: User | None, name: str, role: str, password: str) -> User:
    if role not in Role.values:
        raise DisqError(f"There is no role {role!r}. Choose from {', '.join(Role.values)}.")
    admin = role == Role.ADMIN
    user = User(username=name, role=role, is_staff=admin, is_superuser=admin)
    _save_with_password(user, password)
    audit(actor, f"Added the {role} {name}")
    return user


@transaction.atomic
def set_password(actor: User | None, user: User, password: str) -> None:
    _save_with_password(user, password)
    audit(actor, f"Reset the password of {user.username}")


def create_first_admin() -> str | None:
    """The new admin's password, or None if there is an admin already."""
    if User.objects.filter(role=Role.ADMIN).exists() or User.objects.filter(username="admin"):
        return None
    password = new_password()
    create_user(None, "admin", Role.ADMIN, password)
    return password


def _save_with_password(user: User, password: str) -> None:
    try:
        validate_password(password, user)
        user.set_password(password)
        user.full_clean()
    except ValidationError as error:
        raise DisqError(f"{user.username}: {' '.join(error.messages)}") from error
    user.save()
