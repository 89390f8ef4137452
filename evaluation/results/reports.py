"""A paper's results: its tables, and what its author should know."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

from django.db.models import Count

from annotation.banks.outdating import outdated_warnings
from annotation.banks.selectors import StoredBank, later_restriction
from annotation.models import Bank
from annotation.platform.access import banks_for
from disq.banks.sharing import restriction
from disq.exhibits import Exhibit, of_leaderboards, of_people, of_reports
from disq.exhibits.latex import printable
from disq.exhibits.words import FEATURE_WORDS
from disq.questioning.generator import FEATURES, PARAPHRASES
from disq.scoring.ceiling import Beside
from disq.scoring.ranking import Standing, comparisons_in, ranking_warning
from disq.scoring.warnings import OUT_OF_DATE, is_routine
from disq.support.grouping import grouped
from evaluation.audits.results import leaderboard_exhibit
from evaluation.models import Run
from evaluation.results.selectors import Leaderboard

_RECORD = "Give it to the corpus, and freeze again."


@dataclass(frozen=True)
class Part:
    """One leaderboard of a report."""

    title: str
    bank: Bank
    board: Leaderboard

    @cached_property
    def standings(self) -> list[Standing]:
        return self.board.standings("plain", ["none"])

    @cached_property
    def runs(self) -> dict[str, Run]:
        """The run that each model is ranked by, best first."""
        return self.board.runs_of({one.model: one.best for one in self.standings})

    @cached_property
    def people(self) -> Beside | None:
        return self.board.beside_people(self.standings)

    @cached_property
    def pairs(self) -> dict[str, int]:
        """Count the pairs that were asked about, by relation."""
        targeted = self.board.run.answers.filter(targeted=True, converse=False).order_by()
        return dict(targeted.values_list("relation").annotate(Count("pk")))

    @cached_property
    def restriction(self) -> str:
        banks = banks_for(self.board.user).filter(hash=self.bank.hash)  # they have the same text
        return max(restriction(StoredBank(b)) or later_restriction(b) for b in {self.bank, *banks})

    def remark(self) -> str:
        """Say what its column of the main table rests on."""
        first = self.standings[0]
        marks = {
            "a subset": self.board.run.scope,
            "pooled score": first.best.report["pooled"],
            "audited with models' help": self.bank.audit_note,
            "mined senses": self.bank.summary.get("mined"),
            "layouts differ": len({one.compared[0].variant for one in self.standings}) > 1,
            f"best of {len(first.compared)} layouts": len(first.compared) > 1,
        }
        facts = [f"{sum(self.pairs.values()):,} pairs", *filter(marks.get, marks)]
        return f"{self.title}: {', '.join(facts)}."

    def conditions(self) -> Iterator[tuple[str, str, Standing, Standing]]:
        """Yield a kind of condition, its name, and a model's standings without and with it."""
        asked = [("features", FEATURE_WORDS[name], "plain", name) for name in FEATURES[1:]]
        asked += [("paraphrases", f"set {name[1:]}", name, "none") for name in PARAPHRASES[1:]]
        for kind, words, paraphrase, feature in asked:
            both = product(self.standings, self.board.standings(paraphrase, [feature]))
            yield from ((kind, words, base, own) for base, own in both if base.model == own.model)
        for base, own in product(self.standings, repeat=2):
            off, on = self.runs[base.model], self.runs[own.model]
            if off.reasoning == "off" != on.reasoning and _weights(off) == _weights(on):
                yield "reasoning", str(on.conditions), base, own

    def warnings(self, models: list[str], restricted_text: bool) -> Iterator[str]:
        yield from outdated_warnings(self.bank)
        yield ranking_warning(self.standings)
        yield from (f"{model} has no score here." for model in models if model not in self.runs)
        for name in sorted({self.title, *self.runs}):
            if "(U+" in printable(name):
                yield f"pdfLaTeX cannot print {name}, so give it another name."
        if not self.bank.credit:
            yield f"No credit is recorded, so its corpus is not cited. {_RECORD}"
        if self.restriction and not restricted_text:
            yield f"{self.restriction} So results.html leaves its questions out."
        elif not self.bank.licence:
            yield f"No licence is recorded. Find it out before you share results.html. {_RECORD}"
        said = [(w, one.model) for one in self.standings for w in one.best.report["warnings"]]
        for warning, own in grouped(said, lambda each: each[0]).items():
            if not is_routine(warning) and OUT_OF_DATE not in warning:
                yield f"{warning} (Runs of {', '.join(model for _, model in own)}.)"


@dataclass(frozen=True)
class PaperReport:
    parts: Sequence[Part]

    @cached_property
    def comparisons(self) -> int:
        return comparisons_in(*(part.standings for part in self.parts))

    @cached_property
    def models(self) -> list[str]:
        return sorted({part.board.label(run) for part in self.parts for run in part.board.runs})

    def scores(self) -> Exhibit:
        people = {part.title: part.people for part in self.parts if part.people}
        by_bank = {part.title: part.standings for part in self.parts}
        return of_reports.models_by_bank(by_bank, people, " ".join(map(Part.remark, self.parts)))

    def exhibits(self) -> Iterator[Exhibit]:
        yield self.scores()
        yield of_reports.parts_by_bank({part.title: part.standings for part in self.parts})
        for number, part in enumerate(self.parts, 1):
            relations = of_leaderboards.models_by_relation(
                part.standings, "relation", "", part.pairs
            )
            own = [
                replace(relations, slug="relations"),
                of_leaderboards.leads(part.standings, self.comparisons),
                of_leaderboards.by_layout(part.standings),
                part.people and of_people.models_beside_people(part.people),
                part.board.if_verified(part.standings),
                leaderboard_exhibit(part.board.user, part.bank, part.standings),
            ]
            for one in filter(None, own):
                title = f"{one.title}: {part.title}"
                yield replace(one, slug=f"{one.slug}-{number}", title=title, draw=None)
        for kind in ("features", "paraphrases", "reasoning"):
            asked = [
                (p.title, *rest) for p in self.parts for of, *rest in p.conditions() if of == kind
            ]
            yield from filter(None, [of_reports.changes(kind, asked)])

    def warnings(self, restricted_text: bool) -> list[str]:
        found = ((p.title, w) for p in self.parts for w in p.warnings(self.models, restricted_text))
        return [f"{title}: {warning}" for title, warning in found if warning]


def _weights(run: Run) -> tuple[str, ...]:
    return run.model_name, run.endpoint_name, run.provenance["revision"], run.provenance["dtype"]
