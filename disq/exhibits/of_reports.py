"""The exhibits that set models side by side on several banks."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from disq.exhibits import Cell, Exhibit, Label, charts
from disq.exhibits.exhibit import Best
from disq.exhibits.of_leaderboards import RANKS, in_one_layout, named, placed
from disq.exhibits.of_runs import INTERVALS, PART_NAMES, too_few
from disq.exhibits.words import BLIND_RULE
from disq.scoring.ceiling import Beside
from disq.scoring.disq_formula import PARTS
from disq.scoring.ranking import Standing, comparisons_in, differences
from disq.scoring.report import estimate_of
from disq.stats.bootstrap import Estimate

ByBank = Mapping[str, Sequence[Standing]]
_PEOPLE = "People (majority)"


def models_by_bank(by_bank: ByBank, people: Mapping[str, Beside], remarks: str) -> Exhibit:
    """Build the main table. Its ranks are corrected for the comparisons on all its banks."""
    count = comparisons_in(*by_bank.values())
    runs: dict[str, dict[str, Cell]] = {one.model: {} for own in by_bank.values() for one in own}
    columns: list[tuple[str, dict[str, Cell]]] = []
    series, lines, sizes = {}, dict[str, float](), []
    for bank, standings in by_bank.items():
        report, ranks = standings[0].best.report, dict[str, Cell]()
        scores: dict[str, Cell] = {BLIND_RULE: report["text_blind"]}
        for one, place in zip(standings, placed(standings, count), strict=True):
            ranks[one.model], scores[one.model] = place
            runs[one.model][f"Run on {bank}"] = one.best.run
        if bank in people:
            scores[_PEOPLE] = people[bank].people.parts[0]
            remarks += f" People answered {people[bank].people.questions:,} questions of {bank}."
        heading = Label("Rank")
        heading.name = f"Rank on {bank}"  # in CSV
        columns += [(bank, scores), (heading, ranks)][: 2 if len(standings) > 1 else 1]
        series[bank] = [next((s.score for s in standings if s.model == m), None) for m in runs]
        lines |= {
            f"{BLIND_RULE} on {bank}" if report["pooled"] else BLIND_RULE: report["text_blind"]
        }
        sizes.append(report["overall"]["discourses"])
    labels = [*(Label(m, facts=runs[m]) for m in runs), *[_PEOPLE] * bool(people), BLIND_RULE]
    rows = [[label, *(own.get(label) for _, own in columns)] for label in labels]
    has_best = any(isinstance(cell, Best) for row in rows for cell in row)
    note = remarks + f" {RANKS}" * bool(count) + " Bold beats every other model." * has_best
    note += f" The blind rule is the best that ignores the text. {INTERVALS}{too_few(min(sizes))}"
    headings = [name for name, _ in columns]
    drawing = charts.intervals([*runs], series, "DiSQ", lines)
    return Exhibit("scores", "DiSQ by model and bank", ["Model", *headings], rows, note, drawing)


def parts_by_bank(by_bank: ByBank) -> Exhibit:
    """A radar for each model, with a shape for each bank that it was asked."""
    panels: dict[str, dict[str, list[float]]] = {}
    rows: list[list[Cell]] = []
    for bank, standings in by_bank.items():
        for one in standings:
            overall = one.best.report["overall"]
            panels.setdefault(one.model, {})[bank] = [overall[part] or 0 for part in PARTS[1:]]
            rows.append(
                [bank, named(one.best), *(estimate_of(overall, part) for part in PARTS[1:])]
            )
        if blind := standings[0].best.report["blind_rule"]:
            rows.append([bank, BLIND_RULE, *(blind[part] for part in PARTS[1:])])
    return Exhibit(
        "parts",
        "Targeted (T), counterfactual (CF) and consistency (C) scores",
        ["Bank", "Model", *PART_NAMES[1:]],
        rows,
        f"DiSQ is their product. {INTERVALS}",
        charts.radars(["T", "CF", "C"], panels),
    )


def changes(kind: str, asked: Iterable[Sequence[Any]]) -> Exhibit | None:
    """Tabulate effects, each from a bank, a condition, and standings without and with it."""
    rows: list[list[Cell]] = []
    gains: dict[str, dict[str, Estimate | None]] = {}
    paired = ((bank, name, *both) for bank, name, *sides in asked for both in in_one_layout(*sides))
    for bank, condition, before, after in paired:
        gain = differences(after.resampled, before.resampled)[0]
        both = [result.report["overall"]["disq"] for result in (before, after)]
        model = Label(before.model, facts=named(after, before).facts)
        rows.append([bank, model, condition, *both, gain])
        gains.setdefault(bank, {})[f"{before.model}, {condition}"] = gain
    if not rows:
        return None
    labels = list(dict.fromkeys(label for own in gains.values() for label in own))
    series = {bank: [own.get(label) for label in labels] for bank, own in gains.items()}
    return Exhibit(
        kind,
        f"The effect of {kind}",
        ["Bank", "Model", "Condition", "Base DiSQ", "DiSQ", "Change"],
        rows,
        "Brackets hold 95% intervals of the paired change, not corrected for the number of rows.",
        charts.intervals(labels, series, "Change in DiSQ", {"No change": 0}, None),
    )
