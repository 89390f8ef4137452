"""Finds the leaderboard that a new run belongs on."""

from django.db.models import Min

from annotation.models import Bank
from disq.questioning.identity import Kind, questions_hash
from disq.questioning.protocol import Protocol
from disq.support.hashing import data_hash
from evaluation.models import Run


def leaderboard_key(
    protocol: Protocol, bank: Bank, numbers: list[int] | None, kinds: frozenset[Kind]
) -> str:
    """Return the key of the leaderboard whose runs were asked these questions, or a new key."""
    groups = Run.objects.filter(bank__hash=bank.hash).values("leaderboard", "protocol_hash")
    firsts = Run.objects.filter(pk__in=groups.annotate(first=Min("pk")).values("first"))
    wanted = questions_hash(protocol, kinds)
    for run in firsts.select_related("experiment").defer("report", "resampled").order_by("pk"):
        if run.numbers == numbers and questions_hash(run.protocol, kinds) == wanted:
            return run.leaderboard
    return data_hash([bank.hash, wanted, numbers])
