from collections.abc import Iterable, Iterator

from django.db.models import QuerySet

import disq.bank
from annotation.corpora.access import corpora_for
from annotation.models import Bank, User
from disq.errors import DisqError
from disq.records import Discourse


def banks_for(user: User) -> QuerySet[Bank]:
    banks = Bank.objects.order_by("name", "-version")
    if user.sees_all:
        return banks.exclude(corpus__ready=False)
    return banks.filter(corpus__in=corpora_for(user))


def bank_named(user: User, reference: str) -> Bank:
    """`name` is the latest version; `name@N` is version N."""
    name, at, version = reference.partition("@")
    for bank in banks_for(user).filter(name=name):
        if not at or version == str(bank.version):
            return bank
    known = ", ".join(map(str, banks_for(user)))
    remedy = f"Choose from: {known}." if known else "Make one with `disq import` or `disq freeze`."
    raise DisqError(f"There is no bank and no file named {reference!r}. {remedy}")


def bank_discourses(bank: Bank, numbers: Iterable[int] | None = None) -> Iterator[Discourse]:
    """In bank order, a few at a time."""
    rows = bank.discourses.order_by("position")
    if numbers is not None:
        rows = rows.filter(number__in=list(numbers))
    return map(disq.bank.discourse_from, rows.values_list("data", flat=True).iterator(500))


def load_bank(bank: Bank) -> disq.bank.Bank:
    discourses, policy = tuple(bank_discourses(bank)), bank.get_policy_display()
    return disq.bank.Bank(str(bank), discourses, bank.licence, bank.credit, policy)
