"""Leaderboards: finished runs that were asked the same questions."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

from django.db.models import Min, Q

from annotation.banks.freezing import records_of
from annotation.banks.outdating import outdated_warnings
from annotation.models import User
from annotation.models.jobs import SMALL
from disq.exhibits import Exhibit, Label
from disq.questioning.generator import Variant
from disq.questioning.identity import agree_on_shared_senses
from disq.scoring.ceiling import Beside
from disq.scoring.ranking import Result, Standing, standings, unpack_resamples
from disq.scoring.warnings import OUT_OF_DATE
from disq.support.grouping import grouped
from evaluation.ceilings.selectors import beside_people
from evaluation.models import Run
from evaluation.runs.labels import identity, labels, subject_of
from evaluation.runs.selectors import whole_runs
from evaluation.runs.verification import if_verified

_BANKS_AT_FIRST = 3  # other banks to compare with, until the user chooses


def leaderboards(user: User) -> list[dict[str, Any]]:
    """Each leaderboard's latest run and counts, newest first."""
    runs = whole_runs(user).select_related(None).select_related("bank").defer("report", "numbers")
    return [
        {"leaderboard": key, "run": own[0], "runs": len(own), "models": len({*map(identity, own)})}
        for key, own in grouped(runs.reverse(), lambda run: run.leaderboard).items()
    ]


class Leaderboard:
    """One leaderboard, and those of other banks under the same protocol and wording."""

    def __init__(
        self, user: User, run: Run, naming: Callable[[list[Run]], dict[int, str]] = labels
    ) -> None:
        """`naming` names runs' models by the runs' ids. A run that it does not name is left out."""
        self.user, self.run, self._naming = user, run, naming

    @property
    def subject(self) -> str:
        score = "" if self.run.protocol.draws else ", pooled score"
        return f"{subject_of(self.run)}, {self.run.protocol.title} protocol{score}"

    @cached_property
    def runs(self) -> list[Run]:
        """The leaderboard's runs: the latest for each model and variant."""
        own = (run for run in self._related if run.leaderboard == self.run.leaderboard)
        return [run for run in own if run.pk in self._labels]

    def outdated(self) -> list[str]:
        """The bank's warning. Reading a large corpus's labels takes seconds, so there it is old."""
        bank = self.run.bank
        if bank.corpus and records_of(bank.corpus) <= SMALL:
            return outdated_warnings(bank)
        return [warning for warning in self.run.warnings if OUT_OF_DATE in warning]

    def standings(self, paraphrase: str, features: Sequence[str]) -> list[Standing]:
        return self._standings(
            r for r in self.runs if r.paraphrase == paraphrase and r.feature in features
        )

    def beside_people(self, standings: Sequence[Standing]) -> Beside | None:
        """Compare each model with people, in the layout that they saw or else in its best."""
        results = {
            one.model: next((r for r in one.results if r.variant == Variant()), one.best)
            for one in standings
        }
        return beside_people(self.user, self.runs_of(results))

    def if_verified(self, standings: Sequence[Standing]) -> Exhibit | None:
        return if_verified(self.user, self.runs_of({one.model: one.best for one in standings}))

    def runs_of(self, results: dict[str, Result]) -> dict[str, Run]:
        """The run behind each model's result. The name brings its id into a downloaded table."""
        runs = {run.pk: run for run in self.runs}
        return {Label(name, facts={"Run": r.run}): runs[r.run or 0] for name, r in results.items()}

    def other_banks(self, paraphrase: str, feature: str) -> dict[str, Run]:
        """Find a run of each other leaderboard that shares a model with this one, largest first."""
        boards = self._boards(paraphrase, feature)
        models = {self.label(run) for run in boards.pop(self.run.leaderboard)}
        shared = [runs[0] for runs in boards.values() if models & set(map(self.label, runs))]
        return {run.leaderboard: run for run in sorted(shared, key=lambda r: -r.question_count)}

    def usual_banks(self, paraphrase: str, feature: str) -> list[str]:
        """Choose the largest leaderboard of each other bank. Failing those, take this bank's."""
        others = self.other_banks(paraphrase, feature)
        by_bank = grouped(others, lambda key: others[key].bank.name)
        own = by_bank.pop(self.run.bank.name, [])
        return ([keys[0] for keys in by_bank.values()] or own)[:_BANKS_AT_FIRST]

    def standings_by_bank(
        self, paraphrase: str, feature: str, others: Sequence[str]
    ) -> dict[str, list[Standing]]:
        """Rank the models on this leaderboard, and then on those with the keys `others`."""
        boards, found = self._boards(paraphrase, feature), {}
        for key in [self.run.leaderboard, *others]:
            run = boards[key][0]
            name = subject_of(run)
            name += f", {run.protocol_name} {run.protocol_hash[:8]}" if name in found else ""
            found[name] = self._standings(boards[key])
        return found

    def label(self, run: Run) -> str:
        return self._labels[run.pk]

    def _boards(self, paraphrase: str, feature: str) -> dict[str, list[Run]]:
        alike = [r for r in self._related if (r.paraphrase, r.feature) == (paraphrase, feature)]
        return grouped(reversed(alike), lambda run: run.leaderboard)

    @cached_property
    def _related(self) -> list[Run]:
        runs = whole_runs(self.user).filter(
            Q(leaderboard=self.run.leaderboard) | Q(protocol_hash__in=self._alike_protocols())
        )
        light = runs.select_related(None).select_related("bank").defer("report", "numbers")
        return list({(run.leaderboard, identity(run), run.variant): run for run in light}.values())

    def _alike_protocols(self) -> list[str]:
        """List the hashes of the stored protocols that differ at most in the senses they cover."""
        firsts = Run.objects.values("protocol_hash").annotate(first=Min("pk")).values("first")
        runs = Run.objects.filter(pk__in=firsts).select_related("experiment")
        return [
            run.protocol_hash
            for run in runs.defer("report", "resampled", "numbers")
            if agree_on_shared_senses(self.run.protocol, run.protocol)
        ]

    @cached_property
    def _labels(self) -> dict[int, str]:
        return self._naming(self._related)

    def _standings(self, runs: Iterable[Run]) -> list[Standing]:
        chosen = {run.pk: run for run in runs}
        stored = Run.objects.filter(pk__in=chosen).values_list("pk", "report", "resampled")
        return standings(
            Result(
                self.label(chosen[pk]),
                chosen[pk].variant,
                report,
                unpack_resamples(bytes(packed)),
                pk,
            )
            for pk, report, packed in stored
            if report and packed
        )
