from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from django.db import IntegrityError, transaction

from annotation.banks.policies import LISTED
from annotation.banks.proposals import Proposal, propose_bank
from annotation.banks.selectors import next_version, same_as_latest, stored_facts
from annotation.models import Bank, BankDiscourse, Corpus, User
from annotation.platform.accounts.services import audit
from annotation.platform.jobs.reporting import Report
from annotation.platform.storage.batches import insert
from annotation.platform.storage.hidden import hidden_until_ready
from annotation.platform.storage.locks import lock
from disq.banks import bank as frozen
from disq.banks.files import read_bank
from disq.errors import DisqError
from disq.support.hashing import data_hash

OUTDATED = (
    "Nothing was frozen, because the labels, the pairs or the choices have changed since "
    "that preview. Check the new preview, then freeze. If people keep labelling, close "
    "their study first, or freeze without a preview."
)


class Written(NamedTuple):
    """A bank whose rows are all saved, but may still be hidden."""

    row: Bank
    publish: Callable[[], Bank]  # one short transaction; gives the latest version if it is the same


def freeze_bank(user: User | None, corpus: Corpus, **choices: Any) -> Bank:
    """Proposes a bank with the choices that `propose_bank` takes, and freezes it at once."""
    return freeze_proposal(user, propose_bank(corpus, **choices))


def freeze_proposal(
    user: User | None, proposal: Proposal, expected: str = "", report: Report = lambda share: None
) -> Bank:
    """Stores the corpus's next bank version, or returns the latest if nothing has changed.

    `expected` is the fingerprint of the preview that the user saw, if they saw one.
    """
    if expected and expected != proposal.fingerprint:
        raise DisqError(OUTDATED)
    with written(user, proposal.bank, proposal.corpus, proposal.facts, report) as bank:
        report(1)
        return bank.publish()


def store_bank_file(source: Path | frozen.Bank) -> Bank:
    """Stores a bank file for its runs."""
    with written_file(read_bank(source) if isinstance(source, Path) else source) as bank:
        return bank.publish()


def written_file(bank: frozen.Bank) -> AbstractContextManager[Written]:
    """Like `written`, for a bank file. Its name is `file/NAME`: no corpus's name has a slash."""
    name = f"file/{bank.name.replace('@', '-')}"
    copy = replace(bank, name=name)
    facts: dict[str, Any] = stored_facts(copy) | {
        "policy": Bank.Policy.JUDGE,
        "judge_name": bank.name,
    }
    # Release 0.1.0 stored a file without its provenance, and its runs resume only on that bank.
    bare = {
        "bases": {LISTED: bank.pair_count},
        "provenance_hash": data_hash([{}] * bank.pair_count),
    }
    if earlier := same_as_latest(name, facts | {"summary": facts["summary"] | bare}):
        return nullcontext(Written(earlier, lambda: earlier))
    return written(None, copy, None, facts)


@contextmanager
def written(
    user: User | None,
    bank: frozen.Bank,
    corpus: Corpus | None,
    facts: dict[str, Any],
    report: Report = lambda share: None,
) -> Iterator[Written]:
    """Writes a bank as a hidden row, which is erased unless the block publishes it."""
    if unchanged := same_as_latest(bank.name, facts | {"corpus": corpus}):
        yield Written(unchanged, lambda: unchanged)
        return
    row = Bank(created_by=user, corpus=corpus, name=bank.name, version=0, **facts)

    def copies() -> Iterator[BankDiscourse]:
        for position, one in enumerate(bank.discourses):
            report(position / len(bank.discourses))
            data = frozen.discourse_data(one)
            yield BankDiscourse(
                bank_id=row.pk, position=position, number=one.number, sense=one.sense, data=data
            )

    def publish() -> Bank:
        try:
            return _publish(row, facts)
        except IntegrityError:  # a file has no corpus to lock, and another took its version
            return _publish(row, facts)

    with hidden_until_ready(row):
        insert(copies())
        row.name, row.version = bank.name, next_version(bank.name)  # saved only when published
        yield Written(row, publish)


@transaction.atomic
def _publish(row: Bank, facts: dict[str, Any]) -> Bank:
    # The lock keeps two simultaneous freezes from taking the same version.
    if row.corpus_id and not lock(Corpus.objects.filter(pk=row.corpus_id, ready=True)):
        raise DisqError(f"An admin has deleted {row.name} meanwhile.")
    if unchanged := same_as_latest(row.name, facts | {"corpus": row.corpus_id}):
        return unchanged
    row.version, row.ready = next_version(row.name), True
    row.save(update_fields=["name", "version", "ready"])
    audit(row.created_by, f"Froze the bank {row} under the policy {row.policy}")
    return row
