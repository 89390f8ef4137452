from collections.abc import Callable
from pathlib import Path

import tomlkit
from django.conf import settings

from annotation.models import ProtocolFile
from disq.errors import DisqError, check_choice
from disq.languages import ENGLISH, same_language
from disq.questioning.protocol import Protocol, load_protocol, shipped_in
from disq.questioning.protocol_files import PROTOCOLS, read_text, read_wording, shipped_text


def protocol_names() -> list[str]:
    return [*PROTOCOLS, *ProtocolFile.objects.order_by("name").values_list("name", flat=True)]


def all_protocols() -> list[Protocol]:
    added = ProtocolFile.objects.order_by("name")
    return [*map(protocol_named, PROTOCOLS), *(row.protocol for row in added)]


def protocol_choices(suits: Callable[[Protocol], bool] = lambda protocol: True) -> dict[str, str]:
    """List the suitable protocols for a form, each with its language."""
    return {
        each.name: f"{each.name} ({each.language}{', model-written' * each.model_written})"
        for each in all_protocols()
        if suits(each)
    }


def asking_choices() -> dict[str, str]:
    """List the protocols for a form that asks a bank's questions, with the default first."""
    return {"": "The standard one in the bank's language"} | protocol_choices()


def protocol_named(name: str) -> Protocol:
    """Load a shipped or added protocol. Pages and REST use this, so that they open no file."""
    check_choice("protocol", name, protocol_names())
    return installed_protocol(name)


def protocol_to_ask(name: str, language: str) -> Protocol:
    """Load the protocol that a page or route named, or else that of the bank's language."""
    return protocol_named(name) if name else protocol_for(language)


def installed_protocol(name: str, wording: Path | None = None) -> Protocol:
    """Load a protocol by name or path. `paper` has the authors' wording if it was fetched."""
    if name == "paper" and not wording and settings.DISQ_PAPER_WORDING.exists():
        wording = settings.DISQ_PAPER_WORDING
    if name in PROTOCOLS or Path(name).suffix.lower() == ".toml":
        return load_protocol(name, wording)
    if added := ProtocolFile.objects.filter(name=name).first():
        return Protocol(added.data | ({"wording": read_wording(wording)} if wording else {}))
    if not Path(name).is_file():
        raise DisqError(
            f"There is no protocol {name!r}. Choose from {', '.join(protocol_names())}, "
            "or give the path of a TOML file."
        )
    return load_protocol(name, wording)


def protocol_text(name: str) -> str:
    """Give a protocol's file, or all of it written out if what the file extends has changed."""
    check_choice("protocol", name, protocol_names())
    if name in PROTOCOLS:
        return shipped_text(name)
    added = ProtocolFile.objects.get(name=name)
    try:
        is_current = read_text(added.text, name) | {"name": added.data["name"]} == added.data
    except DisqError:  # it was added under other limits
        is_current = False
    return added.text if is_current else tomlkit.dumps(added.data)


def has_statements(protocol: Protocol) -> bool:
    return bool(protocol.statements["phrases"])


def can_judge(protocol: Protocol) -> bool:
    return bool(protocol.judge) and has_statements(protocol)


def protocol_for(
    language: str, suits: Callable[[Protocol], bool] = lambda protocol: True
) -> Protocol:
    """Choose the default protocol of a run, study or judge of text in this language.

    That is the latest one added in the language, or else the shipped one, or else `standard`.
    English always gets `standard`, so that an experiment with its wording changes no study.
    """
    if not same_language(language, ENGLISH):
        added = [row.protocol for row in ProtocolFile.objects.order_by("-created_at")]
        for protocol in [*added, shipped_in(language)]:
            if protocol and same_language(protocol.language, language) and suits(protocol):
                return protocol
    return load_protocol()
