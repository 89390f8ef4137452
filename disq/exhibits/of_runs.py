"""The exhibits of one run, and of two runs compared."""

from typing import Any

from disq.exhibits import Cell, Exhibit, Label, cell_text, charts
from disq.questions.protocol import Protocol
from disq.scoring.couples import Couples
from disq.scoring.ranking import differences
from disq.scoring.report import FEW_DISCOURSES, LEVEL_KEYS, Report, by_level, estimate_of
from disq.scoring.scores import BALANCED_CEILING, CHANCE, PARTS, balanced_scores, scores
from disq.senses import Level

PART_NAMES = ("DiSQ", "Targeted", "Counterfactual", "Consistency")
INTERVALS = "Brackets hold 95% intervals, from resampling argument pairs."
FEW = f"† Fewer than {FEW_DISCOURSES} discourses: the score and its interval are unreliable."


def too_few(discourses: int) -> str:
    """Give the end of a note whose whole table rests on few discourses, and else nothing."""
    if discourses >= FEW_DISCOURSES:
        return ""
    return f" With fewer than {FEW_DISCOURSES} discourses, the scores and intervals are unreliable."


def marked(name: str, entry: dict[str, Any]) -> Label:
    few = entry["few_discourses"]
    return Label(name, "†" if few else "", {"Few discourses": "yes" if few else "no"})


def summary_table(title: str, report: Report) -> Exhibit:
    """Tabulate the overall scores and those of each relation, for a terminal."""
    entries = {"Overall": report["overall"]} | dict(sorted(report["relations"].items()))
    rows: list[list[Cell]] = [
        [marked(name, entry), *_parts(entry)] for name, entry in entries.items()
    ]
    rows[1:1] = [[name, *_parts(entry)] for name, entry in list(_ways(report).items())[1:]]
    note = f"{_baselines(report)} {INTERVALS}" + (f"\n{FEW}" if _any_few(entries) else "")
    return Exhibit("summary", title, ["", *PART_NAMES], rows, note)


def overview(report: Report) -> Exhibit:
    entries = _ways(report)
    shapes = {
        name: [entry[part] for part in PARTS[1:]]
        for name, entry in entries.items()
        if entry["disq"] is not None and name != "Calibrated and balanced"
    }
    asks = report["balanced"]["asks"]
    covered = (
        f"No such rule gets more than {BALANCED_CEILING} on balanced DiSQ, which gives equal "
        "weight to each question that is true of some pairs in this bank and false of others: "
        + " ".join(asks)
        if asks
        else "No question is true of some pairs and false of others, so there is no balanced DiSQ."
    )
    return Exhibit(
        "overview",
        "The three parts",
        ["Score", *entries],
        [
            [name, *(estimate_of(e, part) for e in entries.values())]
            for name, part in zip(PART_NAMES, PARTS, strict=True)
        ],
        f"{_baselines(report)} {covered}",
        charts.radars(PART_NAMES[1:], {"": shapes | {"Chance": [0.5] * 3}}),
    )


def by_relation(report: Report, level: Level) -> Exhibit:
    return _by_group("relations", level, report[LEVEL_KEYS[level]])


def by_source_label(report: Report) -> Exhibit:
    return _by_group("labels", "treebank label", report["source_labels"])


def _by_group(slug: str, kind: str, groups: dict[str, Any]) -> Exhibit:
    entries = dict(sorted(groups.items()))
    labels = [marked(name, entry) for name, entry in entries.items()]
    return Exhibit(
        slug,
        f"Scores by {kind}",
        [kind.capitalize(), "Discourses", *PART_NAMES],
        [[marked(name, e), e["discourses"], *_parts(e)] for name, e in entries.items()],
        f"{INTERVALS} {FEW}" if _any_few(entries) else INTERVALS,
        charts.intervals(
            labels, {"DiSQ": [estimate_of(e) for e in entries.values()]}, "DiSQ", {"Chance": CHANCE}
        ),
    )


def consistency_by_phrase(report: Report) -> Exhibit:
    entries = sorted(
        report["phrases"].items(), key=lambda e: (e[1]["way"], e[0] != f"all {e[1]['way']}", e[0])
    )
    series = {
        way: [
            estimate_of(entry, "consistency") if entry["way"] == way else None
            for _, entry in entries
        ]
        for way in ("one-way", "two-way")
    }
    return Exhibit(
        "phrases",
        "Consistency by phrase",
        ["Phrase", "Relation", "Couples", "Consistency"],
        [[name, e["way"], e["couples"], estimate_of(e, "consistency")] for name, e in entries],
        "A couple is a question and the same question turned around. For a two-way relation that "
        "only swaps the events; for a one-way relation it also changes the phrase, so matching "
        f"words is not enough. {INTERVALS}",
        charts.intervals([name for name, _ in entries], series, "Consistency", {"Chance": 0.5}),
    )


def mistakes(report: Report) -> Exhibit:
    said = dict(sorted(report["said_true"].items()))
    phrases = sorted({phrase for entry in said.values() for phrase in entry["counterfactual"]})
    shares = [
        [entry["counterfactual"].get(phrase) for phrase in phrases] for entry in said.values()
    ]
    right = [report["relations"][relation]["targeted"] for relation in said]
    values = [[own, *row] for own, row in zip(right, shares, strict=True)]
    columns = ["its own phrase", *phrases]
    return Exhibit(
        "mistakes",
        "Which relations it mistakes for which",
        ["Relation", *columns],
        [[relation, *row] for relation, row in zip(said, values, strict=True)],
        "The share of True answers, for the pairs of each relation and each phrase asked of them. "
        "The first column should be 1 and the others 0; a dash was not asked.",
        charts.heat_map(list(said), columns, values) if said else None,
    )


def comparison(first: Couples, second: Couples, protocol: Protocol, title: str) -> Exhibit:
    """Tabulate the paired differences, first minus second, of two runs on the same questions."""
    groups = {"Overall": (scores(first), scores(second))}
    groups["Balanced"] = (balanced_scores(first), balanced_scores(second))
    theirs = by_level(second, protocol, "relation")
    for name, own in by_level(first, protocol, "relation").items():
        few = own.discourse_count < FEW_DISCOURSES
        groups[marked(name, {"few_discourses": few})] = (scores(own), scores(theirs[name]))
    changes = {name: differences(*both) for name, both in groups.items()}
    rows: list[list[Cell]] = [
        [name, *(float(side[0, 0]) if changes[name][0] else None for side in both), *changes[name]]
        for name, both in groups.items()
    ]
    series = {"Difference": [change[0] for change in changes.values()]}
    return Exhibit(
        "difference",
        title,
        ["Relation", "First", "Second", *(f"{name} difference" for name in PART_NAMES)],
        rows,
        "Differences are paired: both runs are resampled on the same argument pairs. "
        f"The 95% intervals are not corrected for the number of rows. {FEW}",
        charts.intervals(list(groups), series, "Difference in DiSQ", {"No difference": 0}, None),
    )


def _ways(report: Report) -> dict[str, Any]:
    """Name each way in which the whole run is scored."""
    ways = {"All questions": report["overall"], "Balanced": report["balanced"]}
    if calibrated := report["calibrated"]:
        ways |= {"Calibrated": calibrated, "Calibrated and balanced": calibrated["balanced"]}
    return ways


def _parts(entry: dict[str, Any]) -> list[Cell]:
    return [estimate_of(entry, part) for part in PARTS]


def _any_few(entries: dict[str, Any]) -> bool:
    return any(entry["few_discourses"] for entry in entries.values())


def _baselines(report: Report) -> str:
    blind = cell_text(report["text_blind"])
    return f"Chance is {CHANCE}; the best rule that never reads the text gets {blind}."
