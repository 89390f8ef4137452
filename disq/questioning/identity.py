"""Tells whether two protocols put the same questions to a bank, whatever else differs."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import NamedTuple

from disq.questioning.claims import Claim, Claims
from disq.questioning.protocol import Protocol
from disq.questioning.protocol_checks import PARAPHRASES
from disq.support.hashing import data_hash


class Kind(NamedTuple):
    """All that decides which phrases can be asked of a pair."""

    sense: str
    other_senses: tuple[str, ...] = ()
    true_forms: tuple[str, ...] = ()


def questions_hash(protocol: Protocol, kinds: Iterable[Kind]) -> str:
    """Hash how pairs of these kinds are asked, in every variant, and how answers are read.

    The protocol's name, its statements and its other senses and phrases do not count.
    """
    frame = {key: text for key, text in protocol["frame"].items() if key != "event_name"}
    spoken = [protocol.spoken(answer) for answer in (True, False, None)]
    shared = [protocol["wording"], protocol["layouts"], frame, spoken, asdict(protocol.reading())]
    kinds = sorted(kind for kind in kinds if protocol.rule(kind.sense))
    claims = Claims(protocol, {kind.sense for kind in kinds})
    asked = [[kind, _asked(claims, kind)] for kind in kinds]
    return data_hash([shared, protocol["options"], protocol.draws, asked])


def agree_on_shared_senses(first: Protocol, second: Protocol) -> bool:
    kinds = [Kind(sense) for sense in set(first.senses) & set(second.senses)]
    return questions_hash(first, kinds) == questions_hash(second, kinds)


def _asked(claims: Claims, kind: Kind) -> list[object]:
    protocol = claims.protocol
    rule, form = protocol.rule(kind.sense), protocol.targeted_form(kind.sense)
    assert rule and form
    is_drawn = rule.counterfactuals is None
    false = claims.candidates(kind.sense, kind.other_senses)
    if protocol.options.drop_true_counterfactuals and not is_drawn:
        false = [claim for claim in false if claim.form.key not in kind.true_forms]
    return [is_drawn] + [
        [*claim[:4], claim.weight, name, [protocol["phrases"][name].get(p) for p in PARAPHRASES]]
        for claim in (Claim(True, 0, rule.targeted, rule.subject, form), *false)
        for name in (claim.phrase, protocol.converse(claim.phrase))
    ]
