"""A bank's leaderboards as plain data, for the command and the REST route."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import Max

from annotation.models import User
from disq.questioning.generator import FEATURES, PARAPHRASES
from disq.scoring.ranking import Standing, ranking_warning, ranks
from disq.scoring.report import score_entry
from evaluation.models import Run
from evaluation.results.selectors import Leaderboard
from evaluation.runs.selectors import whole_runs


@dataclass(frozen=True)
class Ranking:
    """One leaderboard's standings in one paraphrase set and feature."""

    board: Leaderboard
    paraphrase: str
    feature: str

    @cached_property
    def standings(self) -> list[Standing]:
        return self.board.standings(self.paraphrase, [self.feature])

    @property
    def subject(self) -> str:
        marks = [name for name in (self.paraphrase, self.feature) if name not in ("plain", "none")]
        return ", ".join([self.board.subject, *marks])

    @property
    def warnings(self) -> list[str]:
        doubt = ranking_warning(self.standings)
        return list(filter(None, [doubt, self.board.run.bank.audit_note]))

    def as_json(self) -> dict[str, Any]:
        latest = self.board.run
        runs = {(self.board.label(run), run.variant): run for run in self.board.runs}
        return {
            "leaderboard": latest.leaderboard,
            "bank": str(latest.bank),
            "bank_hash": latest.bank.hash,
            "scope": latest.scope,
            "protocol": latest.protocol_name,
            "paraphrase": self.paraphrase,
            "feature": self.feature,
            "rows": [
                {"rank": rank} | self._row(one, runs[one.model, one.best.variant])
                for one, rank in zip(self.standings, ranks(self.standings), strict=True)
            ],
            "warnings": self.warnings,
        }

    def _row(self, standing: Standing, run: Run) -> dict[str, Any]:
        return {
            "model": run.model_name,
            "label": standing.model,
            "run": run.pk,
            "template": run.layout,
            "reasoning": run.reasoning,
            "max_tokens": run.max_tokens,
            "outside": bool(run.provenance.get("outside")),
            **score_entry("disq", standing.score),
            **score_entry("balanced", standing.balanced),
            **score_entry("calibrated", standing.calibrated),
            "warnings": standing.best.report["warnings"],
        }


def rankings_of(user: User, bank_hash: str | None = None) -> list[Ranking]:
    """List the rankings, newest leaderboard first: of one bank under any name, or of all banks."""
    runs = whole_runs(user).filter(bank__hash=bank_hash) if bank_hash else whole_runs(user)
    asked = set(runs.values_list("leaderboard", "paraphrase", "feature"))
    latest = runs.order_by().values("leaderboard").annotate(latest=Max("pk")).values("latest")
    boards = [
        Leaderboard(user, run) for run in runs.filter(pk__in=latest).defer("report").reverse()
    ]
    return [
        Ranking(board, paraphrase, feature)
        for board in boards
        for paraphrase in PARAPHRASES
        for feature in FEATURES
        if (board.run.leaderboard, paraphrase, feature) in asked
    ]
