"""Adding people to a study, by name or by an invite link."""

from collections.abc import Iterable
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from annotation.models import Invite, Member, Role, Study, User
from annotation.platform.accounts.services import audit, create_user
from annotation.platform.storage.locks import locked
from annotation.studies import slots
from annotation.studies.counting import follow_member
from disq.agreement.ratings import rater_key
from disq.errors import DisqError

MAX_INVITE_DAYS = 90
MAX_INVITE_USES = 1000
MAX_OUTSIDE_ID = 100
NO_INVITE = "This invite link has expired, been used up or been withdrawn. Ask for a new one."
UNKNOWN_INVITE = "There is no such invite link. It may be cut short, or its study may be deleted."
REMOVED = "You are no longer in this study. Ask whoever runs it if you think that is a mistake."


@transaction.atomic
def add_members(user: User | None, study: Study, annotators: Iterable[User]) -> None:
    """Adds annotators to a study.

    One who was removed, or whose labels were imported under their name, stays the same member.
    """
    study = locked(study)
    for annotator in annotators:
        known = study.members.filter(user=annotator).first() or _imported_as(study, annotator)
        if known:
            study.members.filter(pk=known.pk).update(user=annotator, active=True)
            if not known.user_id:
                follow_member(known)  # the items of their withdrawn imports are theirs to label
        else:
            new_member(study, annotator)
        audit(user, f"Added {annotator.username} to the study {study}")


@transaction.atomic
def remove_member(user: User | None, member: Member) -> None:
    """Deactivates a member and releases the items that they hold. Their labels stay."""
    study = locked(member.study)
    study.members.filter(pk=member.pk).update(active=False)
    slots.release(member.assignments.filter(held_until__isnull=False))
    audit(user, f"Removed {member.name} from the study {study}")


@transaction.atomic
def waive_practice(user: User | None, member: Member) -> None:
    unqualified = locked(member.study).members.filter(pk=member.pk).exclude(qualified=True)
    if unqualified.update(qualified=True, admitted=True):
        follow_member(member)
        audit(user, f"Let {member.name} into the study {member.study} without passing its practice")


def new_member(
    study: Study, user: User | None, outside_id: str = "", pseudonym: str = ""
) -> Member:
    """Creates a member, by default with the next pseudonym. The study must be locked."""
    if len(outside_id) > MAX_OUTSIDE_ID or not outside_id.isprintable():
        raise DisqError(f"An id must be plain text of up to {MAX_OUTSIDE_ID} characters.")
    numbers = [int(taken[1:]) for taken in study.members.values_list("pseudonym", flat=True)]
    return study.members.create(
        user=user,
        outside_id=outside_id,
        pseudonym=pseudonym or f"A{max(numbers, default=0) + 1}",
        read_guidelines=bool(user and user.is_admin),  # admins write the guidelines
    )


@transaction.atomic
def create_invite(user: User | None, study: Study, *, days: int, uses: int) -> Invite:
    if not (1 <= days <= MAX_INVITE_DAYS and 1 <= uses <= MAX_INVITE_USES):
        raise DisqError(
            f"An invite lasts 1 to {MAX_INVITE_DAYS} days, for 1 to {MAX_INVITE_USES:,} people."
        )
    if study.state == Study.State.CLOSED:
        raise DisqError(f"{study} is closed, so a link would admit nobody. Reopen it first.")
    audit(user, f"Made an invite link to the study {study}")
    ends = timezone.now() + timedelta(days=days)
    return study.invites.create(created_by=user, expires_at=ends, uses_left=uses)


@transaction.atomic
def withdraw_invite(user: User | None, invite: Invite) -> None:
    Invite.objects.filter(pk=invite.pk).update(expires_at=timezone.now())
    audit(user, f"Withdrew an invite link to the study {invite.study}")


def find_invite(token: str) -> Invite | None:
    return Invite.objects.select_related("study").filter(token=token).first()


def why_closed(invite: Invite) -> str | None:
    """Why the link admits nobody new, if it does not."""
    if invite.study.state == Study.State.CLOSED:
        return "This study is closed, and needs no more annotators."
    return None if invite.usable else NO_INVITE


@transaction.atomic
def join(invite: Invite, user: User, participant_id: str = "") -> Member:
    study = locked(invite.study)
    if member := study.members.filter(user=user).first():
        return member
    invite = study.invites.get(pk=invite.pk)
    if reason := why_closed(invite):
        raise DisqError(reason)
    if _imported_as(study, user):
        raise DisqError(
            f"This study has labels by a {user.username} already. If they are yours, ask whoever "
            "runs it to add you. If not, choose another name."
        )
    _check_new(study, user.username, participant_id)
    invite.uses_left -= 1
    invite.save(update_fields=["uses_left"])
    audit(user, f"Joined the study {study} by an invite link")
    return new_member(study, user, participant_id)


def sign_up(invite: Invite, username: str, password: str, participant_id: str = "") -> User:
    """Creates an annotator's account and joins the study. If joining fails, it is deleted."""
    if reason := why_closed(invite):
        raise DisqError(reason)
    # Hashing a password takes long, so the account is made before the study is locked.
    user = create_user(invite.created_by, username, Role.ANNOTATOR, password)
    try:
        join(invite, user, participant_id)
    except DisqError:
        user.delete()
        raise
    return user


def standing_of(member: Member) -> str:
    if member.set_aside:
        return "Set aside"
    if member.user_id is None:
        return "Imported"
    if not member.active:
        return "Removed"
    if member.admitted:
        return "Admitted without passing practice"
    if member.qualified is not None:
        return "Passed practice" if member.qualified else "Failed practice"
    return "Active" if member.read_guidelines else "Not started"


def _check_new(study: Study, *names: str) -> None:
    """Refuses any spelling of a member's name or participant id."""
    rows = study.members.values_list("user__username", "outside_id")
    taken = {rater_key(name) for row in rows for name in row if name}
    for name in names:
        if rater_key(name) in taken:
            raise DisqError(f"{name} has already joined this study. Sign in with that account.")


def _imported_as(study: Study, user: User) -> Member | None:
    """The imported rater with this user's name, if there is one. Nobody may count twice."""
    imported, name = study.members.filter(user=None), rater_key(user.username)
    return next((member for member in imported if rater_key(member.outside_id) == name), None)
