import secrets
from collections.abc import Collection

from django.contrib.auth import SESSION_KEY
from django.contrib.auth.password_validation import validate_password
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.utils import timezone

from annotation.models import AuditEntry, Corpus, Role, Study, User
from annotation.platform.accounts.throttle import forget_attempts
from annotation.platform.storage.locks import lock
from disq.errors import DisqError, check_choice


def audit(actor: User | None, action: str) -> None:
    """Records a change to a study, a bank or a role. No actor means the command line."""
    AuditEntry.objects.create(created_by=actor if actor and actor.pk else None, action=action)


def new_password() -> str:
    return "-".join(secrets.token_hex(2) for _ in range(4))


def create_user(actor: User | None, name: str, role: str, password: str) -> User:
    user = User(username=name)
    _give_role(user, role)
    _put_password(user, password)
    taken = DisqError(f"The name {name} is taken. Choose another.")
    if User.objects.filter(username__iexact=user.username).exists():
        raise taken
    try:
        with transaction.atomic():  # after hashing, which is slow and would block SQLite's writers
            user.save()
            audit(actor, f"Added the {role} {name}")
    except IntegrityError:
        raise taken from None
    return user


def set_password(
    actor: User | None, user: User, password: str, *, keep_tokens: bool = False
) -> None:
    """Sets a password and revokes the user's API tokens. Django then ends their sessions."""
    _put_password(user, password)
    with transaction.atomic():
        user.save(update_fields=["password"])
        forget_attempts(user.username)
        if not keep_tokens:
            _revoke_tokens(actor, user)
        audit(actor, f"Set a new password for {user.username}")


@transaction.atomic
def change_account(actor: User | None, user: User, *, role: str, active: bool) -> None:
    """Sets the role and the active flag. Switching off ends all sessions and tokens for good."""
    # The lock stops two admins from demoting each other at once.
    admins = lock(User.objects.filter(role=Role.ADMIN, is_active=True))
    if admins == [user] and not (role == Role.ADMIN and active):
        raise DisqError(f"{user.username} is the only admin. Make someone else an admin first.")
    if role != user.role:
        audit(actor, f"Changed the role of {user.username} from {user.role} to {role}")
    if active != user.is_active:
        _end_sessions(user)  # on switching on too, since release 0.1.0 left them
        if not active:
            _revoke_tokens(actor, user)
        audit(actor, f"Switched {'on' if active else 'off'} the account of {user.username}")
    _give_role(user, role)
    user.is_active = active
    user.save(update_fields=["role", "is_staff", "is_superuser", "is_active"])


@transaction.atomic
def limit_user(
    actor: User | None,
    user: User,
    *,
    limited: bool,
    corpora: Collection[Corpus] = (),
    studies: Collection[Study] = (),
) -> None:
    """Limits a researcher to these corpora and studies, or lifts the limit."""
    before = user.limited, {*user.given_corpora.all(), *user.given_studies.all()}
    if (limited, {*corpora, *studies}) == before:
        return
    user.limited = limited
    user.save(update_fields=["limited"])
    user.given_corpora.set(corpora)
    user.given_studies.set(studies)
    names = [f"the {given._meta.verbose_name} {given}" for given in (*corpora, *studies)]
    if limited:
        audit(actor, f"Limited {user} to {', '.join(names) or 'nothing'}")
    elif before[0]:
        audit(actor, f"Lifted the limits on {user}")


def create_first_admin() -> str | None:
    """Creates the first admin and returns their password, or None if there is an admin."""
    if User.objects.filter(role=Role.ADMIN).exists():
        return None
    password = new_password()
    try:
        create_user(None, "admin", Role.ADMIN, password)
    except DisqError:  # the name is taken, perhaps by a server that started at the same moment
        return None
    return password


def _end_sessions(user: User) -> None:
    sessions = Session.objects.filter(expire_date__gt=timezone.now())
    own = [one.pk for one in sessions if one.get_decoded().get(SESSION_KEY) == str(user.pk)]
    Session.objects.filter(pk__in=own).delete()


def _revoke_tokens(actor: User | None, user: User) -> None:
    for token in user.tokens.order_by("name"):
        token.delete()
        audit(actor, f"Revoked the API token {token.name} of {user.username}")


def _give_role(user: User, role: str) -> None:
    check_choice("role", role, Role.values)
    user.role = role
    user.is_staff = user.is_superuser = role == Role.ADMIN


def _put_password(user: User, password: str) -> None:
    try:
        validate_password(password, user)
        user.set_password(password)
        user.full_clean(validate_unique=False)
    except ValidationError as error:
        raise DisqError(f"{user.username}: {' '.join(error.messages)}") from error
