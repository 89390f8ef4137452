"""The bank that a freeze would store, with all that is shown about it beforehand."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any

from django.db.models import Q

from annotation.banks import policies
from annotation.banks.policies import Case, Outcome, Rules
from annotation.banks.provenance import provenance
from annotation.banks.selectors import load_bank, next_version, same_as_latest, stored_facts
from annotation.judges.selectors import chosen_judge, finished_judge, is_trial
from annotation.models import (
    Adjudication,
    Assignment,
    Bank,
    Corpus,
    Discourse,
    Judge,
    Pair,
    Verdict,
)
from annotation.platform.storage.database import snapshot
from annotation.studies.results import decisions
from annotation.studies.results.decisions import Evidence, OpenItem
from annotation.studies.results.judge_scores import flags_of
from disq import records
from disq.banks import bank as frozen
from disq.banks.changes import Changes, changes_between
from disq.banks.decisions import Decision
from disq.errors import DisqError, check_choice
from disq.support.hashing import data_hash
from disq.support.plurals import how_many

_NOTHING_SAID = Decision()


class EmptyBank(DisqError):
    """The policy takes no pair."""


@dataclass(frozen=True, slots=True)
class Candidate:
    """A pair as a preview lists it."""

    discourse: int
    pair: int
    sense: str
    event1: str
    event2: str
    outcome: Outcome
    open_item: OpenItem | None  # set if people's work on it is unfinished


@dataclass
class Proposal:
    corpus: Corpus
    rules: Rules
    discourses: list[records.Discourse] = field(default_factory=list)  # with the pairs that enter
    candidates: list[Candidate] = field(default_factory=list)  # those that stay out too
    warnings: list[str] = field(default_factory=list)

    @cached_property
    def bank(self) -> frozen.Bank:
        corpus = self.corpus
        return frozen.make_bank(
            corpus.name, self.discourses, corpus.licence, corpus.credit, corpus.language
        )

    @cached_property
    def facts(self) -> dict[str, Any]:
        """The fields of the bank's row."""
        policy, judge = self.rules.policy, self.rules.judge
        facts: dict[str, Any] = stored_facts(self.bank) | {
            "policy": policy,
            "judge_name": judge.name if judge else "",
            "judge_model": judge.model_name if judge else "",
        }
        if judge and judge.only_yes:
            facts["summary"]["from_file"] = True
        return facts

    @property
    def fingerprint(self) -> str:
        """Changes whenever anything that would be stored does."""
        return data_hash(self.facts)[:16]

    @cached_property
    def same_as(self) -> Bank | None:
        """The latest version, if freezing would only repeat it."""
        return same_as_latest(self.corpus.name, self.facts)

    @cached_property
    def version(self) -> int:
        return self.same_as.version if self.same_as else next_version(self.corpus.name)

    @property
    def bases(self) -> dict[str, int]:
        return dict(self.facts["summary"]["bases"].most_common())

    @cached_property
    def reasons_left_out(self) -> dict[str, int]:
        outcomes = (one.outcome for one in self.candidates)
        return dict(Counter(one.why for one in outcomes if not one.enters).most_common())

    @cached_property
    def reasons_unfinished(self) -> dict[str, int]:
        return dict(Counter(one.open_item.reason for one in self.candidates if one.open_item))

    @cached_property
    def unfinished_counts(self) -> dict[str, int]:
        waiting = self.reasons_unfinished.get(decisions.WAITING, 0)
        return {
            "waiting": waiting,
            "partly_labelled": sum(self.reasons_unfinished.values()) - waiting,
            "entering": sum(one.outcome.enters for one in self.candidates if one.open_item),
        }

    @cached_property
    def changes(self) -> Changes | None:
        """How it differs from the latest version, with the reason for each pair that goes."""
        latest = self.corpus.banks.order_by("version").last()
        if latest is None:
            return None
        named = replace(self.bank, name=f"{self.corpus}@{self.version}")
        found = changes_between(load_bank(latest), named)
        why = {(one.discourse, one.pair): one.outcome.why for one in self.candidates}
        return found.with_reasons(why, policies.RETIRED)

    def as_json(self) -> dict[str, Any]:
        return {
            "bank": self.corpus.name,
            "version": self.version,
            "unchanged": self.same_as is not None,
            "policy": self.facts["policy"],
            "judge_name": self.facts["judge_name"],
            "hash": self.bank.hash,
            "fingerprint": self.fingerprint,
            "discourses": len(self.bank.discourses),
            "pairs": self.bank.pair_count,
            "bases": self.bases,
            "left_out": self.reasons_left_out,
            "unfinished": self.unfinished_counts,
            "changes": self.changes.as_json() if self.changes else None,
            "warnings": self.warnings,
        }


@snapshot()
def propose_bank(
    corpus: Corpus,
    *,
    judge: Judge | None = None,
    policy: str = policies.DEFAULT,
    keep_unaccepted: bool = False,
    leave_out_unfinished: bool = False,
    on_discourse: Callable[[int], None] = lambda read: None,
) -> Proposal:
    """Works out the corpus's next bank from one snapshot of the database, and stores nothing."""
    policy = str(policy)  # messages show the value, not the name of an enum member
    check_choice("policy", policy, Bank.Policy.values)
    needs_judge = policy in (Bank.Policy.JUDGE, Bank.Policy.CORRECTED)
    default = chosen_judge(corpus, None)
    used: Judge | None = (
        finished_judge(corpus, judge) if needs_judge else chosen_judge(corpus, judge)
    )
    proposal = Proposal(corpus, Rules(used, policy, keep_unaccepted, leave_out_unfinished))
    ignored = _fill(proposal, on_discourse)
    if not any(discourse.pairs for discourse in proposal.discourses):
        raise EmptyBank(_why_empty(proposal))
    if needs_judge and used and used == default:
        proposal.warnings += [
            f"The later judge {later} {'was only tried' if is_trial(later) else 'failed'}, "
            f"so the verdicts are those of {used}."
            for later in corpus.judges.filter(pk__gt=used.pk).order_by("pk")
        ]
    if needs_judge and used:
        proposal.warnings += flags_of(used)
    proposal.warnings += _warnings(proposal, ignored)
    return proposal


def _audited_by(corpus: Corpus) -> list[str]:
    """The models that chose the suspects of any audit on which people have worked."""
    labelled = Assignment.objects.counted().values("item__study")
    worked_on = Q(pk__in=labelled) | Q(pk__in=Adjudication.objects.values("item__study"))
    chosen = corpus.studies.filter(worked_on, judge=None).values_list("audit__chosen_by", flat=True)
    return sorted({model for models in chosen for model in models or ()})


def _fill(proposal: Proposal, on_discourse: Callable[[int], None]) -> Counter[str]:
    """Decides every pair. Returns counts of what people said and the policy ignores."""
    rules, evidence = proposal.rules, Evidence(proposal.corpus)
    decided, unfinished = evidence.decisions(), evidence.unfinished()
    choosers = _audited_by(proposal.corpus) if rules.heeds_people else []
    ignored: Counter[str] = Counter()
    for discourse, cases in _cases(proposal.corpus, rules.judge, evidence):
        taken = []
        for case, outcome in zip(cases, policies.outcomes(rules, cases), strict=True):
            pair, own = case.pair, decided.get(case.pair.pk, _NOTHING_SAID)
            open_item = unfinished.get(pair.pk)
            if open_item and outcome.enters and rules.leave_out_unfinished:
                outcome = Outcome(False, policies.UNFINISHED)
            if outcome.enters:
                heeded = case.decision if rules.heeds_people else _NOTHING_SAID
                forms = {*pair.true_forms, *heeded.true_forms}
                origin = provenance(rules, case, outcome.why, own, choosers)
                record = pair.as_record()
                taken.append(replace(record, true_forms=tuple(sorted(forms)), provenance=origin))
            if outcome.why != policies.RETIRED:
                texts = discourse.sense, pair.event1.text, pair.event2.text
                proposal.candidates.append(
                    Candidate(discourse.number, pair.number, *texts, outcome, open_item)
                )
            if not rules.heeds_people:
                ignored["pairs"] += pair.pk in decided
                ignored["rejected"] += outcome.enters and case.decision.against
                ignored["confirmed"] += not outcome.enters and own.holds is True
        proposal.discourses.append(discourse.as_record(tuple(taken)))
        on_discourse(len(proposal.discourses))
    return ignored


def _cases(
    corpus: Corpus, judge: Judge | None, evidence: Evidence
) -> Iterator[tuple[Discourse, list[Case]]]:
    # An excluded discourse is read too, since its sense still holds between its two arguments.
    rows = corpus.discourses.current().as_imported().iterator(500)
    while batch := list(islice(rows, 500)):
        judged = Verdict.objects.filter(judge=judge, pair__discourse__in=batch).defer("reasoning")
        verdicts = {verdict.pair_id: verdict for verdict in judged}
        pairs = Pair.objects.filter(discourse__in=batch).select_related("event1", "event2")
        by_key, cases = {discourse.pk: discourse for discourse in batch}, defaultdict(list)
        for pair in pairs.order_by("number"):
            pair.discourse = by_key[pair.discourse_id]
            cases[pair.discourse_id].append(Case(pair, verdicts.get(pair.pk), evidence.on(pair)))
        yield from ((discourse, cases[discourse.pk]) for discourse in batch)


def _why_empty(proposal: Proposal) -> str:
    reasons = proposal.reasons_left_out
    if not reasons:
        return f"{proposal.corpus} has no candidate pairs. Extract its events, then freeze."
    if policies.UNFINISHED in reasons:
        remedy = "Finish or include the unfinished ones"
    elif policies.TIED in reasons:
        remedy = "Rule on the tied ones"
    elif proposal.rules.policy == Bank.Policy.CONFIRMED:
        remedy = "Have people label some in a study"
    else:
        remedy = "Try another judge" if policies.REFUSED in reasons else "Review its pairs"
    counts = "; ".join(f"{reason}: {count:,}" for reason, count in reasons.items())
    return (
        f"The policy '{proposal.rules.policy}' takes no pair of {proposal.corpus} ({counts}). "
        f"{remedy}, then freeze."
    )


def _warnings(proposal: Proposal, ignored: Counter[str]) -> Iterator[str]:
    if ignored["pairs"] or ignored["rejected"]:
        yield (
            "The policy 'judge' ignores what people said about "
            f"{how_many(max(ignored['pairs'], ignored['rejected']), 'pair')}: it takes "
            f"{ignored['rejected']:,} that they reject or dispute, and leaves out "
            f"{ignored['confirmed']:,} that they confirmed. The default policy heeds them."
        )
    if kept := sum(one.outcome.why == records.UNACCEPTED for one in proposal.candidates):
        yield (
            f"{how_many(kept, 'pair enters', 'pairs enter')} from discourses in which "
            f"{proposal.rules.judge} accepted none. Such pairs are expected to be true, and many "
            "of them are not."
        )
    reasons = proposal.reasons_left_out
    if count := reasons.get(policies.UNJUDGED):
        yield (
            f"{how_many(count, 'pair has', 'pairs have')} no verdict from {proposal.rules.judge}, "
            "and will stay out. Have such pairs judged, or accept them in review."
        )
    if count := reasons.get(policies.UNREADABLE):
        yield (
            f"{how_many(count, 'pair stays', 'pairs stay')} out because the replies of "
            f"{proposal.rules.judge} could not be read. Judge again to retry them."
        )
    if count := reasons.get(policies.DISPUTED):
        yield f"{how_many(count, 'gold pair')} that people contradict will stay out until a ruling."
    if count := reasons.get(policies.TIED):
        yield f"{how_many(count, 'pair')} with tied labels will stay out until a ruling or a label."
    if count := proposal.unfinished_counts["entering"]:
        yield (
            f"{how_many(count, 'pair enters', 'pairs enter')} although a ruling or some labels "
            "are still to come. Unfinished pairs can be left out."
        )
