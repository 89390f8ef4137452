from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from annotation.banks.policies import LISTED
from annotation.models import Bank, DeletedBank
from disq.banks import bank as frozen
from disq.banks.decisions import audited_by
from disq.banks.selection import Outline
from disq.banks.sharing import RestrictedText, restriction
from disq.errors import DisqError
from disq.records import Discourse
from disq.support.hashing import data_hash


def bank_discourses(bank: Bank, numbers: Iterable[int] | None = None) -> Iterator[Discourse]:
    """Streams a bank's discourses in bank order."""
    rows = bank.discourses.order_by("position")
    if numbers is not None:
        rows = rows.filter(number__in=list(numbers))
    count = 0
    for data in rows.values_list("data", flat=True).iterator(500):
        count += 1
        yield frozen.discourse_from(data)
    if numbers is None and count < bank.discourse_count:  # or an export would be short, unseen
        raise DisqError(f"{bank} was deleted while it was being read.")


def bank_outline(bank: Bank) -> Iterator[Outline]:
    """Streams the numbers and senses of a bank's discourses in bank order, and reads no text."""
    rows = bank.discourses.order_by("position").values_list("number", "sense")
    yield from map(Outline._make, rows.iterator())


def load_bank(bank: Bank) -> frozen.Bank:
    discourses, policy = tuple(bank_discourses(bank)), bank.description
    return frozen.Bank(str(bank), discourses, bank.licence, bank.credit, policy, bank.language)


def stored_facts(bank: frozen.Bank) -> dict[str, Any]:
    """The fields of a bank's row that follow from its content."""
    pairs = [(discourse, pair) for discourse in bank.discourses for pair in discourse.pairs]
    summary = {
        "senses": Counter(discourse.sense for discourse, _ in pairs),
        "bases": Counter(pair.provenance.get("basis", LISTED) for _, pair in pairs),
        "true_counterfactuals": sum(len(pair.true_forms) for _, pair in pairs),
        "provenance_hash": data_hash([pair.provenance for _, pair in pairs]),
    }
    if mined := sum(bool(pair.provenance.get("mined")) for _, pair in pairs):
        summary["mined"] = mined
    if models := audited_by(pair.provenance for _, pair in pairs):
        summary["audited_by"] = models
    sizes = {"discourse_count": len(bank.discourses), "pair_count": len(pairs)}
    source = {"licence": bank.licence, "credit": bank.credit, "language": bank.language}
    return {"hash": bank.hash, "summary": summary} | sizes | source


def same_as_latest(name: str, facts: dict[str, Any]) -> Bank | None:
    """The latest version of this name, if it has these facts."""
    latest = Bank.objects.filter(name=name).order_by("version").last()
    if latest is None:
        return None
    if (latest.policy, facts["policy"]) == (Bank.Policy.JUDGE, Bank.Policy.CORRECTED):
        facts = facts | {"policy": latest.policy}  # with the same pairs, nothing was corrected
    return Bank.objects.filter(pk=latest.pk, **facts).first()


def version_before(bank: Bank) -> Bank | None:
    return Bank.objects.filter(name=bank.name, version__lt=bank.version).order_by("version").last()


def next_version(name: str) -> int:
    """The first version number above all that this name has ever had."""
    kept = Bank.objects.filter(name=name).values_list("version", flat=True)
    deleted = DeletedBank.objects.filter(name=name).values_list("version", flat=True)
    return max([0, *kept, *deleted]) + 1


def later_restriction(bank: Bank) -> str:
    """Why a licence that its corpus got after the freeze forbids sharing its text, if it does."""
    source = StoredBank(bank)
    source.licence = (bank.corpus and bank.corpus.licence) or bank.licence
    return restriction(source) if source.licence != bank.licence else ""


def check_later_licence(bank: Bank, restricted_text: bool) -> None:
    if not restricted_text and (reason := later_restriction(bank)):
        raise RestrictedText(reason)


class StoredBank:
    """Lets a questionnaire read a bank from the database without loading all of it."""

    def __init__(self, row: Bank) -> None:
        self.row, self.name, self.licence, self.credit = row, str(row), row.licence, row.credit
        self.language, self.senses = row.language, frozenset(row.summary["senses"])

    def select(self, numbers: Iterable[int] | None = None) -> Iterator[Discourse]:
        return bank_discourses(self.row, numbers)
