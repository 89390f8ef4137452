"""Chooses what is asked of a pair: its own relation, and the false ones."""

import hashlib
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from disq.questioning.protocol import Form, Protocol
from disq.records import Discourse, Pair
from disq.senses import SENSES

MOST_DRAWN = 5


class Claim(NamedTuple):
    """What a question and its converse both say of a pair."""

    targeted: bool
    number: int  # ends the question's id
    phrase: str
    subject: int  # the event that the phrase names first
    form: Form
    weight: int = 1  # in the draw


class Claims:
    """The claims that a protocol makes about the pairs of a bank, which has these senses."""

    def __init__(self, protocol: Protocol, senses: Iterable[str]) -> None:
        self.protocol = protocol
        self._drawable = _drawable(protocol, senses)
        self._candidates: dict[tuple[str, ...], list[Claim]] = {}

    def about(self, discourse: Discourse, pair: Pair) -> list[Claim]:
        """List the targeted claim and then the counterfactuals, or none for an unasked sense."""
        rule = self.protocol.rule(discourse.sense)
        if rule is None:
            return []
        false = self.candidates(discourse.sense, discourse.other_senses)
        if rule.counterfactuals is None:
            false = _draw(
                false, [discourse.arg1, discourse.arg2, pair.event1.text, pair.event2.text]
            )
        if self.protocol.options.drop_true_counterfactuals:
            # After the draw, so that a label removes a question and never brings an unchecked one.
            false = [claim for claim in false if claim.form.key not in pair.true_forms]
        form = self.protocol.form(rule.targeted, rule.subject)
        return [Claim(True, 0, rule.targeted, rule.subject, form), *false]

    def count(self, discourse: Discourse, pair: Pair) -> int:
        """Count what `about` lists. This skips the draw, which is slow, wherever it can."""
        rule = self.protocol.rule(discourse.sense)
        if rule is None or rule.counterfactuals is not None or pair.true_forms:
            return len(self.about(discourse, pair))
        return 1 + min(MOST_DRAWN, len(self.candidates(discourse.sense, discourse.other_senses)))

    def candidates(self, sense: str, other_senses: Sequence[str] = ()) -> list[Claim]:
        """List the claims that may be asked as false of arguments with these senses."""
        key = (sense, *other_senses)
        if key not in self._candidates:
            self._candidates[key] = self._find_candidates(sense, other_senses)
        return self._candidates[key]

    def _find_candidates(self, sense: str, other_senses: Sequence[str]) -> list[Claim]:
        protocol, rule = self.protocol, self.protocol.rule(sense)
        if rule is None:
            return []
        senses = [sense, *other_senses] if protocol.options.drop_true_counterfactuals else [sense]
        true = [form for each in senses if (form := protocol.targeted_form(each))]
        if rule.counterfactuals is None:
            return [
                claim
                for claim in self._drawable
                if not any(protocol.may_hold_together(claim.form, form) for form in true)
            ]
        listed = (
            Claim(False, number, phrase, rule.subject, protocol.form(phrase, rule.subject))
            for number, phrase in enumerate(rule.counterfactuals)
        )
        return [claim for claim in listed if claim.form not in true[1:]]


def _drawable(protocol: Protocol, senses: Iterable[str]) -> list[Claim]:
    """Make a false claim of each form that these senses target, worded as when it is true.

    It is numbered by its sense, so an id means the same question in every version of a bank.
    """
    targeted = {protocol.targeted_form(sense) for sense in senses}
    claims: dict[Form, Claim] = {}
    for number, sense in enumerate(SENSES):
        if sense in protocol.senses and (rule := protocol.rule(sense)):
            form = protocol.form(rule.targeted, rule.subject)
            claim = Claim(False, number, rule.targeted, rule.subject, form, rule.weight)
            claims.setdefault(form, claim)
    return [claim for form, claim in claims.items() if form in targeted]


def _draw(candidates: list[Claim], texts: list[str]) -> list[Claim]:
    """Draw by weight, without replacement. Stored runs depend on this, so it must never change."""
    if len(candidates) <= MOST_DRAWN:
        return candidates
    seed = hashlib.sha256("\n".join(texts).encode()).digest()

    def waiting_time(claim: Claim) -> float:
        bits = int.from_bytes(hashlib.sha256(seed + claim.form.key.encode()).digest()[:6])
        return -math.log((bits + 1) / 2**48) / claim.weight

    return sorted(sorted(candidates, key=waiting_time)[:MOST_DRAWN], key=lambda claim: claim.number)
