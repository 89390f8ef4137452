"""Reads an audit's labels: the share of faults, and its bank's scores before and after."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from annotation.models import Bank, User
from disq.audits.estimates import PAYING_RATE, Checks
from disq.audits.sample import DECIDED, STRATA
from disq.exhibits import Cell, Exhibit
from disq.questioning.generator import question_id
from disq.scoring import disq_formula
from disq.scoring.ranking import Standing
from disq.scoring.report import estimate_of
from disq.scoring.scores import formula_of
from disq.stats.bootstrap import Estimate, numbered
from disq.support.plurals import how_many
from evaluation.access import audits_for
from evaluation.audits.suspects import Key, decided_claims, latest_runs, model_of
from evaluation.models import Audit, Run
from evaluation.runs.labels import identity, labels

_TIES = " People are tied on {:,} of those, so both figures may fall once the ties are settled."


class Claim(NamedTuple):
    """A row of `Audit.claims`."""

    id: str
    key: Key
    form: str
    stratum: int | None  # None if it could not be put to people


def carried_scope(run: Run) -> str:
    """A sample keeps its discourses in a later version, where its seed would draw others."""
    return f"{run.scope}, as in {run.bank}" if run.scope else ""


class AuditResults:
    def __init__(self, audit: Audit) -> None:
        self.audit, study = audit, audit.study
        self.claims = [Claim(row[0], Key(*row[1:4]), *row[4:]) for row in audit.claims]
        self.covered = [claim for claim in self.claims if claim.stratum is not None]
        own = decided_claims([study])
        earlier = decided_claims(study.corpus.studies.verifying().filter(pk__lt=study.pk))
        # An earlier study's later labels are no random sample of a stratum, so they do not count.
        said = {
            one.key: known[one.key]
            for one in self.covered
            if one.key in (known := earlier if one.stratum == DECIDED else own)
        }
        # As in a freeze, a tie counts against the key.
        faulty = {key for key, holds in said.items() if holds is not (not key.form)}
        self.ties = sum(holds is None for holds in said.values())
        self.labelled, self.items = len(own), study.size + study.counterfactuals
        self.checks = Checks(
            np.array([one.stratum for one in self.covered]),
            np.array([one.key in said for one in self.covered]),
            np.array([one.key in faulty for one in self.covered]),
            np.array([bool({one.key, one.key._replace(form="")} & faulty) for one in self.covered]),
        )
        self.found, self.left_out = len(faulty), len(self.claims) - len(self.covered)
        self.before, self.after = self.checks.before(), self.checks.after()

    @property
    def summary(self) -> str:
        if not (self.before and self.after):
            return f"People have decided {self.labelled:,} of {self.items:,} questions."
        return (
            f"About {self.before.value:.1%} of the bank's questions are faulty. Without the "
            f"{self.found:,} that were found, about {self.after.value:.1%} will be, and probably "
            f"no more than {self.after.high:.1%}."
        ) + (_TIES.format(self.ties) if self.ties else "")

    @property
    def advice(self) -> str:
        """Say whether further labels would pay."""
        if not self.before:
            return "An estimate needs two decided questions of each kind that was drawn."
        checks, best = self.checks, self.checks.likeliest()
        if (pays := checks.labels_pay()) is None:
            return "It is too early to tell whether further labels pay."
        if pays and self.ties:
            return "Settle the ties to learn whether further labels pay."
        if not pays:
            return (
                "Further labels have stopped paying: fewer than 1 in "
                f"{1 / PAYING_RATE:.0f} unchecked questions of any kind seem to be faulty."
            )
        step = "Keep labelling." if self.labelled < self.items else "Audit the next version too."
        return (
            f"Further labels still pay: about {checks.rates[best]:.0%} of the "
            f"{checks.count(~checks.checked)[best]:,} unchecked {STRATA[best].lower()} are faulty. "
            + step
        )

    def strata_exhibit(self) -> Exhibit:
        checks = self.checks
        counts = map(checks.count, (checks.stratum >= 0, checks.checked, checks.faulty))
        rows = zip(STRATA, *(column.tolist() for column in counts), strict=True)
        return Exhibit(
            "strata",
            "Where the faults are",
            ["Questions", "In the bank", "Decided", "Faulty"],
            [row for row in rows if row[1]],
            "A question and its converse count as one. It is faulty if people's ruling or majority "
            "is against the key, or if they tie. Each row's decided questions stand for the rest "
            "of that row.",
        )

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.audit.pk,
            "study": self.audit.study.name,
            "chosen_by": self.audit.chosen_by,
            "items": self.items,
            "decided": self.labelled,
            "faults": self.found,
            "ties": self.ties,
            "left_out": self.left_out,
            "before": self.before and self.before._asdict(),
            "after": self.after and self.after._asdict(),
            "labels_pay": self.before and self.checks.labels_pay(),
            "advice": self.advice,
        }

    @cached_property
    def later_bank(self) -> Bank | None:
        """The latest version, if it was frozen after the audit began."""
        later = self.audit.study.corpus.banks.filter(created_at__gt=self.audit.created_at)
        return later.order_by("version").last()

    def if_verified(self, run: Run) -> Estimate | None:
        """Estimate the DiSQ of a run on the audited bank, had every faulty question been found."""
        said: dict[str, list[int]] = {}
        columns = ("discourse", "pair", "targeted", "index", "value")
        for discourse, pair, targeted, index, value in run.answers.values_list(*columns):
            name = question_id(discourse, pair, targeted, index, converse=False)
            said.setdefault(name, []).append(disq_formula.NEITHER if value is None else value)
        known = {claim.id for claim in self.claims}
        if run.protocol_hash != self.audit.protocol_hash or said.keys() - known:
            return None
        answers = [said.get(one.id, [0, 0]) for one in self.covered]
        counts = disq_formula.counts([not one.key.form for one in self.covered], answers)
        counts[[one.id not in said for one in self.covered]] = 0
        forms = numbered([one.form for one in self.covered])
        return self.checks.disq(counts, forms, formula_of(run.protocol))

    def scores_exhibit(
        self, user: User, later: Bank | None, only: Mapping[int, str] | None = None
    ) -> Exhibit | None:
        """Tabulate each run before and after. `only` names the runs wanted, of either version."""
        if not (old := self.audit.bank):
            return None
        befores, afters = latest_runs(user, old), latest_runs(user, later) if later else []
        successors = {(identity(r), r.variant, r.protocol_hash, r.scope): r for r in afters}
        names, rows = labels(befores), list[list[Cell]]()
        for run in sorted(befores, key=lambda run: -(_disq(run) or (0,))[0]):
            after = successors.get(
                (identity(run), run.variant, run.protocol_hash, carried_scope(run))
            )
            name = ", ".join(filter(None, [names[run.pk], run.asked_in, run.scope]))
            if only is None or (name := only.get(run.pk) or only.get(after.pk if after else 0, "")):
                chose = "yes" if model_of(run) in self.audit.chosen_by else "no"
                both = [_disq(run), after and _disq(after)] if later else [_disq(run)]
                rows.append([name, *both, self.if_verified(run), chose])
        if not rows:
            return None
        versions = [f"Before ({old})", f"After ({later})"] if later else ["DiSQ"]
        return Exhibit(
            "audit",
            "Scores before and after the audit" if later else "If every question were checked",
            ["Model", *versions, "If all were checked", "Chose suspects"],
            rows,
            f"The audit “{self.audit}” removes only the faults that it found, which favours the "
            "models that chose its suspects. “If all were checked” does not: it is DiSQ without "
            "any faulty question, estimated from the random part of the study too. Its 95% "
            "interval is for this bank, and allows only for which questions were drawn."
            + (f" It takes {how_many(self.ties, 'unsettled tie')} as faulty." if self.ties else ""),
        )


def leaderboard_exhibit(user: User, bank: Bank, standings: Iterable[Standing]) -> Exhibit | None:
    """Compare a leaderboard's models across its bank's audit, or the one that led to its bank."""
    names = {one.best.run or -1: one.model for one in standings}
    audits = audits_for(user).filter(bank__name=bank.name).order_by("pk")
    own = audits.filter(bank=bank).last()
    if own and (results := AuditResults(own)).before:
        return results.scores_exhibit(user, results.later_bank, names)
    earlier = audits.filter(bank__version__lt=bank.version, created_at__lt=bank.created_at).last()
    return AuditResults(earlier).scores_exhibit(user, bank, names) if earlier else None


def _disq(run: Run) -> Estimate | None:
    return estimate_of(run.report["overall"]) if run.report else None
