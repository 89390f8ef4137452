"""The options that choose a bank's questions, shared by the commands that use them."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from disq.errors import DisqError

if TYPE_CHECKING:
    from annotation import models
    from disq.banks.bank import Bank
    from disq.questioning.protocol import Protocol

BANK_HELP = "A bank's name, name@N, file, datasets folder or zip, or hf://datasets/OWNER/NAME."
DTYPE_HELP = "A local model's precision: auto, float32, bfloat16, float16 or int8."
BankName = Annotated[str, typer.Argument(metavar="BANK", help=BANK_HELP)]
ProtocolName = Annotated[
    str,
    typer.Option(
        "--protocol",
        metavar="NAME|FILE",
        help="standard, paper, another name from `disq protocol list`, a TOML file, or "
        "run:ID for a stored run's. By default, that of the bank's language.",
        show_default=False,
    ),
]
Layout = Annotated[str, typer.Option("--template", help="The layout: v1, v2, v3 or v4.")]
Paraphrase = Annotated[str, typer.Option(help="plain, p1 or p2.")]
Feature = Annotated[str, typer.Option(help="none, conn, context, history or no-text.")]
Wording = Annotated[
    Path | None, typer.Option(help="A TOML file with task, answer_hint and context_hint.")
]
Limit = Annotated[int | None, typer.Option(min=1, help="Take only the first N discourses.")]
Sample = Annotated[
    int | None, typer.Option(min=1, help="Take N discourses at random, stratified by relation.")
]
Seed = Annotated[int, typer.Option(help="The sample's seed.")]
Anyway = Annotated[
    bool, typer.Option("--anyway", help="Go on although a condition of the run does not hold.")
]
RestrictedText = Annotated[
    bool,
    typer.Option("--restricted-text", help="Include text whose licence may forbid sharing it."),
]


def is_path(reference: str) -> bool:
    """Whether BANK means a file, a folder or the hub. A stored name outranks a folder."""
    from annotation.platform.access import banks_for, corpora_for, operator
    from disq.banks.hub import is_on_hub

    if is_on_hub(reference):
        return True
    if not Path(reference).is_dir():
        return Path(reference).is_file()
    name, stored = reference.partition("@")[0], (banks_for(operator()), corpora_for(operator()))
    return bool(reference) and not any(rows.filter(name=name).exists() for rows in stored)


def open_bank(reference: str) -> "Bank":
    from annotation.banks.selectors import load_bank
    from annotation.platform.access import bank_named, operator
    from disq.banks.files import read_bank

    if is_path(reference):
        return read_bank(reference)
    return load_bank(bank_named(operator(), reference))


def open_protocol(name: str, wording: Path | None, language: str) -> "Protocol":
    """Load the protocol that was named, or else that of the bank's language."""
    from annotation.platform.access import operator
    from annotation.platform.protocols.selectors import installed_protocol, protocol_for
    from evaluation.access import run_numbered

    if name.startswith("run:"):
        if wording:
            raise DisqError("A run's protocol has its own wording. Leave out --wording.")
        return run_numbered(operator(), name.removeprefix("run:")).protocol
    return installed_protocol(name or protocol_for(language).name, wording)


def outdated(reference: str) -> list[str]:
    """A warning if BANK is a stored one that people's later work has outdated."""
    from annotation.banks.outdating import outdated_warnings
    from annotation.platform.access import bank_named, operator

    return [] if is_path(reference) else outdated_warnings(bank_named(operator(), reference))


def stored_bank(reference: str, opened: "Bank | None" = None) -> "models.Bank":
    """Find BANK in the database. A file is stored first, so that runs can refer to it.

    `opened` is that file's bank, if it has been read already.
    """
    from annotation.banks.services import store_bank_file
    from annotation.platform.access import bank_named, operator

    if is_path(reference):
        return store_bank_file(opened or open_bank(reference))
    return bank_named(operator(), reference)
