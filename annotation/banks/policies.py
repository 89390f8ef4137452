"""Which pairs a policy puts in a bank, and why each of the others stays out."""

from dataclasses import dataclass

from annotation.models import Bank, Judge, Pair, State, Verdict
from disq.banks.decisions import Decision
from disq.records import CONFIRMED, REVIEWED, UNACCEPTED

DEFAULT = Bank.Policy.CORRECTED.value

# Why a pair enters: its basis. Exported banks hold these words, so they never change.
ACCEPTED = "accepted by the judge"
LISTED = "listed in the file"
CANDIDATE = "a candidate that people have not rejected"
# Why a pair stays out.
EXCLUDED = "excluded in review"
RETIRED = "replaced or removed in review"
REJECTED = "rejected by people"
REJECTED_EARLIER = "rejected by people before an edit"
TIED = "people's labels are tied"
DISPUTED = "a gold answer that people contradict"
UNCONFIRMED = "not confirmed by people"
REFUSED = "refused by the judge"
PASSED_OVER = "passed over by the judge for a likelier pair"
UNREADABLE = "the judge's reply was unreadable"
UNJUDGED = "not judged yet"
UNFINISHED = "unfinished, and left out by choice"

_BY_VERDICT = {Verdict.Value.NO.value: REFUSED, Verdict.Value.UNREADABLE.value: UNREADABLE}


@dataclass(frozen=True)
class Rules:
    """All that is chosen for a freeze."""

    judge: Judge | None = None
    policy: str = DEFAULT
    keep_unaccepted: bool = False  # the paper's rule for a discourse with no accepted pair
    leave_out_unfinished: bool = False

    @property
    def heeds_people(self) -> bool:
        return self.policy != Bank.Policy.JUDGE

    @property
    def judge_is_file(self) -> bool:
        return self.judge is not None and self.judge.mode == Judge.Mode.IMPORTED


@dataclass(frozen=True, slots=True)
class Case:
    """A pair, with what the judge and people said about it."""

    pair: Pair
    verdict: Verdict | None
    decision: Decision


@dataclass(frozen=True, slots=True)
class Outcome:
    enters: bool
    why: str


def outcomes(rules: Rules, cases: list[Case]) -> list[Outcome]:
    """Decides the pairs of one discourse. Pass its excluded and retired pairs too."""
    first = [_by_people(rules, case) or _by_judge(rules, case) for case in cases]
    if not rules.keep_unaccepted or any(outcome.enters for outcome in first):
        return first
    if rules.judge_is_file:
        kept = [case.pair.provenance.get("basis") == UNACCEPTED for case in cases]
    else:
        # A Yes counts even if people overruled it: the judge did refuse the other pairs.
        said = {case.verdict.value for case in cases if case.verdict}
        refused_all = Verdict.Value.NO in said and Verdict.Value.YES not in said
        kept = [refused_all] * len(cases)
    return [
        Outcome(True, UNACCEPTED) if keep and outcome.why in (REFUSED, UNREADABLE) else outcome
        for keep, outcome in zip(kept, first, strict=True)
    ]


def objection(decision: Decision) -> str:
    """Why a pair that people are against stays out."""
    if decision.split:
        return DISPUTED if decision.disputed else TIED
    return REJECTED_EARLIER if decision.inherited else REJECTED


def _by_people(rules: Rules, case: Case) -> Outcome | None:
    """The outcome that reviewers or annotators decide, if they do."""
    if case.pair.state != State.LIVE:
        return Outcome(False, EXCLUDED if case.pair.state == State.EXCLUDED else RETIRED)
    if rules.heeds_people and case.decision.against:
        return Outcome(False, objection(case.decision))
    if rules.heeds_people and case.decision.holds:
        return Outcome(True, CONFIRMED)
    if rules.policy == Bank.Policy.CONFIRMED:
        return Outcome(False, UNCONFIRMED)
    return Outcome(True, REVIEWED) if case.pair.accepted else None


def _by_judge(rules: Rules, case: Case) -> Outcome:
    verdict = case.verdict.value if case.verdict else ""
    only_listed = rules.judge is not None and rules.judge.only_yes
    if rules.judge_is_file and (basis := case.pair.provenance.get("basis")):
        # A pair from an exported bank keeps its basis, for as long as that is true.
        overturned = basis == CONFIRMED and not case.decision.holds
        if not overturned and basis != UNACCEPTED:
            return Outcome(True, basis)
        verdict, only_listed = case.pair.provenance.get("verdict", ""), False
        if overturned and verdict != Verdict.Value.YES and not rules.heeds_people:
            return Outcome(True, LISTED)
        if basis == UNACCEPTED and verdict not in _BY_VERDICT:
            verdict = Verdict.Value.NO
    if verdict == Verdict.Value.YES:
        return Outcome(True, LISTED if only_listed else ACCEPTED)
    if rules.policy == Bank.Policy.ALL:
        return Outcome(True, CANDIDATE)
    if case.verdict and case.verdict.runner_up:
        return Outcome(False, PASSED_OVER)
    return Outcome(False, _BY_VERDICT.get(verdict, UNJUDGED))
