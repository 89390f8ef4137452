"""The exhibits that set several models side by side, on the same questions."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from itertools import combinations
from typing import Any

from disq.exhibits import Cell, Exhibit, Label, charts
from disq.exhibits.exhibit import Best
from disq.exhibits.of_people import people_label
from disq.exhibits.of_runs import (
    CALIBRATION,
    FEW,
    INTERVALS,
    PART_NAMES,
    blind_line,
    marked,
    too_few,
)
from disq.exhibits.words import BLIND_RULE, line_words
from disq.scoring.ceiling import Beside
from disq.scoring.disq_formula import PARTS
from disq.scoring.ranking import (
    BALANCED,
    CALIBRATED,
    LEAST_MODELS,
    Result,
    Standing,
    comparisons_in,
    differences,
    has_winner,
    lead,
    rank_correlation,
    ranking_warning,
    ranks,
    scores_on_both_sides,
)
from disq.scoring.report import LEVEL_KEYS, estimate_of
from disq.scoring.scores import BLIND_LIMIT
from disq.scoring.warnings import marked_warnings
from disq.senses import Level
from disq.stats.bootstrap import Estimate

PUBLISHED_BANKS = ("TED", "PDTB")
_PUBLISHED = "published, not measured here"
RANKS = "A rank is 1 plus the number of significantly better models (Bonferroni-corrected)."


def ranking(
    standings: Sequence[Standing], subject: str, published: str = "", beside: Beside | None = None
) -> Exhibit:
    """Build the leaderboard. People, and the paper's rows for the bank `published`, get no rank."""
    report = standings[0].best.report
    theirs = sorted(_published(published).items(), key=lambda entry: -entry[1]["Overall"])
    rows = [
        _ranked_row(one, *place) for one, place in zip(standings, placed(standings), strict=True)
    ]
    if report["pooled"]:
        above = sum(standing.disq.value > (report["text_blind"] or 0) for standing in standings)
        blind = {name: report["blind_rule"][p] for name, p in zip(PART_NAMES, PARTS, strict=True)}
        rows.insert(above, {"Model": BLIND_RULE, **blind})
    people = beside.people if beside else None
    if beside and people:
        name = f"People (their majority, on {people.questions:,} of the questions)"
        parts = dict(zip(PART_NAMES, people.parts, strict=True))
        rows.insert(
            0,
            {
                "Model": people_label(name, beside.subject),
                **parts,
                "Balanced DiSQ": people.balanced,
            },
        )
    rows += [{"Model": f"{name} ({_PUBLISHED})", "DiSQ": row["Overall"]} for name, row in theirs]
    series: dict[str, list[Estimate | None]] = {"DiSQ": [standing.score for standing in standings]}
    if theirs:
        series["DiSQ"] += [None] * len(theirs)
        series[_PUBLISHED.capitalize()] = [None] * len(standings)
        series[_PUBLISHED.capitalize()] += [Estimate(row["Overall"]) for _, row in theirs]
    lines = blind_line(report) | ({"People": people.parts[0].value} if people else {})
    note = f"{RANKS} " * (len(standings) > 1) + f"{line_words(report)} {INTERVALS}"
    note += f" {layout_choice(standings)}"
    note = f"{subject}. {note}" if subject else note
    note += f" {beside.subject}." if beside else ""
    note += too_few(report["overall"]["discourses"])
    if any(marked_warnings(standing.best.report["warnings"]) for standing in standings):
        note += " ‡ The run has warnings."
    if doubt := ranking_warning(standings):
        note += f" Warning: {doubt}"
    labels = [standing.model for standing in standings] + [name for name, _ in theirs]
    columns = ["Rank", "Model", *PART_NAMES, *["Balanced DiSQ"] * report["pooled"]]
    columns += ["Layout"] * (len({one.best.variant.layout for one in standings}) > 1)
    return Exhibit(
        "ranking",
        "Leaderboard",
        columns,
        [[row.get(column) for column in columns] for row in rows],
        note + _published_note(published),
        charts.intervals(labels, series, "DiSQ", lines),
    )


def placed(standings: Sequence[Standing], comparisons: int = 0) -> list[tuple[Cell, Cell]]:
    """Give each model's rank and score."""
    scores = [one.score for one in standings]
    if has_winner(standings, comparisons):
        scores[0] = Best(*standings[0].disq)
    return list(zip(ranks(standings, comparisons), scores, strict=True))


def leads(standings: Sequence[Standing], comparisons: int = 0) -> Exhibit | None:
    count = comparisons or comparisons_in(standings)
    rows: list[list[Cell]] = [
        [named(above.best, below.best), below.model, lead(above, below, count)]
        for above, below in combinations([one for one in standings if one.score], 2)
    ]
    note = "Brackets hold 95% intervals of the paired difference"
    note += f", widened for {count:,} comparisons." if count > 1 else "."
    columns = ["Model", "Minus", "DiSQ"]
    return Exhibit("leads", "Differences between models", columns, rows, note) if rows else None


def _ranked_row(standing: Standing, rank: Cell, score: Cell) -> dict[str, Cell]:
    overall = standing.best.report["overall"]
    return {
        "Rank": rank,
        "Model": named(standing.best, warn=True),
        **{name: overall[part] for name, part in zip(PART_NAMES, PARTS, strict=True)},
        "DiSQ": score,
        "Balanced DiSQ": standing.balanced,
        "Layout": standing.best.variant.layout,
    }


def layout_choice(standings: Sequence[Standing]) -> str:
    layouts = {tuple(result.variant.layout for result in one.compared) for one in standings}
    if len(layouts) > 1:
        return "No layout was put to every model, so their prompts differ too."
    first, *others = layouts.pop()
    if not others:
        return f"All were asked in layout {first}."
    return (
        f"Each is ranked in its best of the layouts {', '.join([first, *others])}, which all were "
        "asked in, chosen anew in every resample."
    )


def by_layout(standings: Sequence[Standing]) -> Exhibit | None:
    scores = {
        s.model: {r.variant.layout: r.report["overall"] for r in s.results} for s in standings
    }
    layouts = sorted({layout for own in scores.values() for layout in own})
    if len(layouts) < 2:
        return None
    report = standings[0].best.report
    rows: list[list[Cell]] = [
        [model, *(estimate_of(own[layout]) if layout in own else None for layout in layouts)]
        for model, own in scores.items()
    ]
    if report["pooled"]:
        rows.append([BLIND_RULE, *[report["text_blind"]] * len(layouts)])
    note = f"{line_words(report)} {INTERVALS}"
    return Exhibit("layouts", "DiSQ in each prompt layout", ["Model", *layouts], rows, note)


def calibrated_scores(standings: Sequence[Standing]) -> Exhibit | None:
    found = [standing for standing in standings if standing.calibrated]
    if not found:
        return None
    found.sort(key=lambda standing: -standing.best_calibrated.resampled[0, CALIBRATED])
    report = found[0].best.report
    series = {"Calibrated DiSQ": [standing.calibrated for standing in found]}
    if report["pooled"]:
        series["Calibrated and balanced"] = [standing.calibrated_balanced for standing in found]
    areas = [estimate_of(one.best_calibrated.report, "auc") for one in found]
    rows: list[list[Cell]] = [
        [named(one.best_calibrated), *scores, one.best_calibrated.variant.layout]
        for one, *scores in zip(found, *series.values(), areas, strict=True)
    ]
    if report["pooled"]:
        rows.append([BLIND_RULE, report["text_blind"], BLIND_LIMIT, 0.5, None])
    return Exhibit(
        "calibrated",
        "With each model's leaning removed",
        ["Model", *series, "Area under the ROC curve", "Layout"],
        rows,
        f"{CALIBRATION} A model that gives no probabilities is left out. A coin gets an area of "
        f"0.5. {INTERVALS}",
        charts.intervals([one.model for one in found], series, "Score", blind_line(report)),
    )


def models_by_relation(
    standings: Sequence[Standing],
    level: Level,
    published: str = "",
    pairs: Mapping[str, int] | None = None,
) -> Exhibit:
    """Tabulate DiSQ by `level`, with each group's size: its `pairs`, or else its discourses."""
    groups = dict(sorted(standings[0].best.report[LEVEL_KEYS[level]].items()))
    columns = ["Overall", *(marked(name, entry) for name, entry in groups.items())]
    values: dict[str, list[Any]] = {
        named(s.best): [
            s.score and s.score.value,
            *(s.best.report[LEVEL_KEYS[level]][name]["disq"] for name in groups),
        ]
        for s in standings
    }
    report = standings[0].best.report
    if report["pooled"]:
        values[BLIND_RULE] = [entry["text_blind"] for entry in (report, *groups.values())]
    published = published if level == "relation" else ""
    for name, row in _published(published).items():
        values[f"{name} (published)"] = [row.get(group) for group in ("Overall", *groups)]
    sizes: list[Cell] = [
        "Discourses",
        *(e["discourses"] for e in (report["overall"], *groups.values())),
    ]
    if pairs:
        sizes = ["Pairs", sum(pairs.values()), *(pairs[name] for name in groups)]
    few = f" {FEW}" * any(entry["few_discourses"] for entry in groups.values())
    return Exhibit(
        "heat_map",
        f"DiSQ by model and {level}",
        ["Model", *columns],
        [sizes, *([model, *row] for model, row in values.items())],
        f"{line_words(report)}{few}{_published_note(published)}",
        charts.heat_map(list(values), columns, list(values.values())),
        turns=True,
    )


def feature_effects(plain: Sequence[Standing], featured: Sequence[Standing]) -> Exhibit | None:
    """Compare runs with and without each feature, in the best plain layout that both have."""
    changes: list[list[Any]] = []
    for before, after in _with_and_without(plain, featured):
        names = [named(after, before), after.variant.feature, after.variant.layout]
        changes.append([*names, *differences(after.resampled, before.resampled)[: len(PARTS)]])
    if not changes:
        return None
    series = {name: [row[3 + index] for row in changes] for index, name in enumerate(PART_NAMES)}
    labels = [f"{row[0]}, {row[1]}" for row in changes]
    return Exhibit(
        "effects",
        "What each feature changes",
        ["Model", "Feature", "Layout", *PART_NAMES],
        changes,
        "With the feature minus without it, paired on the same questions and layout. conn adds the "
        "connective, context the surrounding text, and history the model's own earlier answer. "
        + INTERVALS,
        charts.intervals(labels, series, "Difference", {"No effect": 0}, None),
    )


def text_effect(plain: Sequence[Standing], no_text: Sequence[Standing]) -> Exhibit | None:
    """Show how much higher each model scores with the two arguments than without them."""
    added = {"DiSQ": 0, "Balanced DiSQ": BALANCED, "Calibrated DiSQ": CALIBRATED}
    if plain and not plain[0].best.report["pooled"]:
        del added["Balanced DiSQ"]
    rows: list[list[Any]] = []
    for read, unread in _with_and_without(plain, no_text):
        change = differences(read.resampled, unread.resampled)
        both = [result.report["overall"]["disq"] for result in (read, unread)]
        rows.append(
            [named(read, unread), read.variant.layout, *both, *(change[n] for n in added.values())]
        )
    if not rows:
        return None
    if (report := plain[0].best.report)["pooled"]:
        rows.append([BLIND_RULE, None, *[report["text_blind"]] * 2, *[None] * len(added)])
    series = {name: [row[4 + index] for row in rows] for index, name in enumerate(added)}
    return Exhibit(
        "text",
        "What reading the text adds",
        ["Model", "Layout", "With the text", "Without it", *(f"Added to {n}" for n in added)],
        rows,
        "The same questions were asked with and without the two arguments. A model that gains "
        "nothing answers from the two events, or from the question's wording alone. " + INTERVALS,
        charts.intervals([row[0] for row in rows], series, "Added", {"Nothing": 0}, None),
    )


def stability(conditions: Mapping[str, Sequence[Standing]], across: str) -> Exhibit | None:
    """Whether the models keep their order across "banks" (tau) or "paraphrase sets" (rho)."""
    method, name = (
        ("kendall", "Kendall's tau") if across == "banks" else ("spearman", "Spearman's rho")
    )
    found = {
        label: {s.model: s for s in standings}
        for label, standings in conditions.items()
        if standings
    }
    rows: list[list[Cell]] = []
    for first, second in combinations(found, 2):
        if scores := scores_on_both_sides(conditions[first], conditions[second]):
            ours, theirs = zip(*scores, strict=True)
            rows.append([first, second, len(scores), rank_correlation(ours, theirs, method)])
    if not rows:
        return None
    models = list(dict.fromkeys(model for standings in found.values() for model in standings))
    series = {
        label: [standings[model].score if model in standings else None for model in models]
        for label, standings in found.items()
    }
    return Exhibit(
        method,
        f"Rank stability across {across}",
        ["Between", "And", "Models", name],
        rows,
        "The correlation counts only the layouts in which a model was asked on both sides. "
        f"It needs {LEAST_MODELS} models that are not all tied, and with so few it "
        "moves in large steps.",
        charts.intervals(models, series, "DiSQ"),
    )


def _with_and_without(
    plain: Sequence[Standing], featured: Sequence[Standing]
) -> Iterator[tuple[Result, Result]]:
    """Pair a model's plain result with each feature's."""
    for base in plain:
        own = (standing for standing in featured if standing.model == base.model)
        for other in sorted(own, key=lambda standing: standing.best.variant.feature):
            yield from in_one_layout(base, other)


def in_one_layout(base: Standing, other: Standing) -> Iterator[tuple[Result, Result]]:
    """Yield both results in the base's best layout among those that they share, if any."""
    theirs = {result.variant.layout: result for result in other.results}
    if shared := [result for result in base.results if result.variant.layout in theirs]:
        before = max(shared, key=lambda result: result.disq)
        yield before, theirs[before.variant.layout]


def named(result: Result, minus: Result | None = None, warn: bool = False) -> Label:
    """Name a row's model, with its run for downloads and, if asked, a mark for its warnings."""
    run = f"{result.run} minus {minus.run}" if minus and minus.run else result.run
    if not warn:
        return Label(result.model, facts={"Run": run})
    warnings = len(marked_warnings(result.report["warnings"]))
    return Label(result.model, "‡" if warnings else "", {"Run": run, "Warnings": warnings})


def _published(bank: str) -> dict[str, dict[str, float]]:
    table = tomllib.loads((files("disq.exhibits") / "published.toml").read_text("utf-8"))
    rows = table["banks"].get(bank, {})
    return {model: dict(zip(table["columns"], row, strict=True)) for model, row in rows.items()}


def _published_note(bank: str) -> str:
    if bank not in PUBLISHED_BANKS:
        return ""
    return (
        f" Published rows are from Table 5 of Miao et al. (2024) and were not measured here. They "
        f"compare only with runs of the authors' whole {bank} bank, under the paper protocol and "
        "their wording."
    )
