"""What a bank's data card must tell a reader who is about to trust its scores."""

from collections import Counter
from collections.abc import Iterator

from disq.banks.bank import Bank
from disq.banks.decisions import recorded_decision
from disq.questioning.checks import coverage_warnings
from disq.questioning.claims import Claims
from disq.questioning.giveaways import giveaway_warnings, opening_of
from disq.questioning.protocol import Protocol
from disq.records import LINKED, MINED_NOTE, UNACCEPTED
from disq.support.plurals import how_many


def limits_of(bank: Bank, protocol: Protocol) -> Iterator[str]:
    """Yields each limit that this bank has, as a sentence or two."""
    origins = [pair.provenance for discourse in bank.discourses for pair in discourse.pairs]
    decisions = [recorded_decision(origin) for origin in origins]
    if count := sum(decision.against for decision in decisions):
        yield (
            f"People rejected or disputed {count:,} of its pairs, which its questions expect to be "
            "true all the same."
        )
    if count := sum(origin.get("basis") == UNACCEPTED for origin in origins):
        yield (
            f"The judge accepted no pair in some discourses, yet the questions expect "
            f"{how_many(count, 'pair')} of them to be true all the same."
        )
    if any(origin.get("basis") == LINKED for origin in origins):
        yield "A treebank's label, in `source_label`, was mapped to each sense by rule."
    if any(origin.get("mined") for origin in origins):
        yield MINED_NOTE
    if count := sum(
        not (decision.holds or decision.against or origin.get("basis") == LINKED)
        for origin, decision in zip(origins, decisions, strict=True)
    ):
        yield f"It records no label or ruling for {count:,} of its {len(origins):,} pairs."
    asked = [discourse for discourse in bank.discourses if protocol.rule(discourse.sense)]
    if count := len(origins) - sum(len(discourse.pairs) for discourse in asked):
        yield f"No question is asked about {how_many(count, 'pair')}, whose sense has none."
    claims = Claims(protocol, bank.senses)
    about = [claims.about(discourse, pair) for discourse in asked for pair in discourse.pairs]
    targets = Counter(targeted.form for targeted, *_ in about)
    yield from coverage_warnings(bank.name, targets, {c.form for own in about for c in own[1:]})
    yield from giveaway_warnings(map(opening_of, asked))
