from django.db import transaction
from django.utils import timezone

from annotation.models import ProtocolFile, User
from annotation.platform.accounts.services import audit
from disq.errors import DisqError
from disq.questioning.protocol_files import PROTOCOLS, decoded, read_text


@transaction.atomic
def add_protocol(user: User | None, content: bytes, file_name: str) -> ProtocolFile:
    """Check and store a protocol file, in place of any earlier one with the same name."""
    text = decoded(content, file_name)
    data = read_text(text, file_name)
    if data["name"] in PROTOCOLS:
        raise DisqError(f"{file_name} is the shipped protocol {data['name']}, with no change.")
    facts = {"text": text, "data": data, "created_by": user, "created_at": timezone.now()}
    row, is_new = ProtocolFile.objects.update_or_create(name=data["name"], defaults=facts)
    audit(user, f"{'Added' if is_new else 'Replaced'} the protocol {row}")
    return row


@transaction.atomic
def remove_protocol(user: User | None, name: str) -> None:
    """Remove an added protocol. Its runs, studies and judges stay, since each has a copy."""
    if not ProtocolFile.objects.filter(name=name).delete()[0]:
        raise DisqError(f"No protocol {name!r} was added. The shipped ones cannot be removed.")
    audit(user, f"Removed the protocol {name}")
