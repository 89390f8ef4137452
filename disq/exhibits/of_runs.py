"""The exhibits of one run, and of two runs compared."""

from typing import Any

from disq.exhibits import Cell, Exhibit, Label, cell_text, charts
from disq.exhibits.words import BLIND_RULE, line_words, standing_words
from disq.questioning.protocol import Protocol
from disq.scoring.couples import Couples
from disq.scoring.disq_formula import PARTS, pooled
from disq.scoring.ranking import differences, paired_scores
from disq.scoring.report import FEW_DISCOURSES, LEVEL_KEYS, Report, estimate_of
from disq.scoring.scores import BLIND_LIMIT, blind_answers
from disq.senses import Level
from disq.stats.bootstrap import Estimate

PART_NAMES = ("DiSQ", "Targeted", "Counterfactual", "Consistency")
INTERVALS = "Brackets hold 95% intervals, from resampling argument pairs."
FEW = f"† Fewer than {FEW_DISCOURSES} discourses: the score is unreliable."
CALIBRATION = (
    "A model that nearly always gives one answer to a question scores 0, even if its probabilities "
    "tell true from false. Here each form of question has its own threshold on those "
    "probabilities, fitted on other argument pairs."
)


def too_few(discourses: int) -> str:
    """Give the end of a note whose whole table rests on few discourses, and else nothing."""
    if discourses >= FEW_DISCOURSES:
        return ""
    return f" With fewer than {FEW_DISCOURSES} discourses, the scores and intervals are unreliable."


def marked(name: str, entry: dict[str, Any]) -> Label:
    few = entry["few_discourses"]
    return Label(name, "†" if few else "", {"Few discourses": "yes" if few else "no"})


def blind_line(report: Report) -> dict[str, float]:
    """Give a chart its one line: the best DiSQ that can be had without reading."""
    return {} if report["text_blind"] is None else {"Best without reading": report["text_blind"]}


def summary_table(title: str, report: Report) -> Exhibit:
    """Tabulate the overall scores and those of each relation, for a terminal."""
    rows: list[list[Cell]] = [
        [marked(name, entry), *_parts(entry)]
        for name, entry in ({"Overall": report["overall"]} | report["relations"]).items()
    ]
    rows[1:1] = [[name, *_parts(entry)] for name, entry in _beside_pooled(report).items()]
    note = f"{' '.join(standing_words('It', report))} {INTERVALS}"
    few = any(entry["few_discourses"] for entry in report["relations"].values())
    return Exhibit("summary", title, ["", *PART_NAMES], rows, note + f"\n{FEW}" * few)


def overview(report: Report) -> Exhibit | None:
    """Set a pooled score beside the blind rule's and the balanced one."""
    if not report["pooled"]:
        return None
    entries = {"This run": report["overall"]} | _beside_pooled(report)
    return Exhibit(
        "overview",
        "Beside a rule that never reads",
        ["Score", *PART_NAMES],
        [[name, *_parts(entry)] for name, entry in entries.items()],
        "This protocol asks some relations only as true, so a rule that sees just the relation can "
        f"score well. It gets at most {BLIND_LIMIT} on the balanced score, which weighs false "
        "questions like true ones, and keeps those that are asked both ways: "
        + (" ".join(report["balanced"]["asks"]) or "there are none."),
    )


def calibration(report: Report) -> Exhibit | None:
    if not (calibrated := report["calibrated"]):
        return None
    entries = {"As it answered": report["overall"], "Calibrated": calibrated}
    if report["pooled"]:
        entries |= {"Calibrated and balanced": calibrated["balanced"]}
        entries |= {BLIND_RULE: report["blind_rule"]}
    area = estimate_of(report, "auc")
    return Exhibit(
        "calibrated",
        "Calibrated, for a model that only leans",
        ["Answers", *PART_NAMES],
        [[name, *_parts(entry)] for name, entry in entries.items()],
        f"{CALIBRATION} {INTERVALS}"
        + f" The area under the ROC curve, within forms, is {cell_text(area)}; a coin gets 0.5."
        * bool(area),
    )


def by_relation(report: Report, level: Level) -> Exhibit:
    return _by_group("relations", level, report[LEVEL_KEYS[level]], report)


def by_source_label(report: Report) -> Exhibit | None:
    if "source_labels" not in report:
        return None
    return _by_group("labels", "treebank label", report["source_labels"], report)


def _by_group(slug: str, kind: str, groups: dict[str, Any], report: Report) -> Exhibit:
    entries = dict(sorted(groups.items()))
    labels = [marked(name, entry) for name, entry in entries.items()]
    columns = [kind.capitalize(), "Discourses", *PART_NAMES]
    rows: list[list[Cell]] = [
        [label, entry["discourses"], *_parts(entry)]
        for label, entry in zip(labels, entries.values(), strict=True)
    ]
    series = {"DiSQ": [estimate_of(entry) for entry in entries.values()]}
    note = f"Each {kind} is scored on the questions about it, true and false. {line_words(report)}"
    if report["pooled"]:
        blind = [entry["text_blind"] for entry in entries.values()]
        series[BLIND_RULE] = [None if each is None else Estimate(each) for each in blind]
        rows = [[*row, each] for row, each in zip(rows, blind, strict=True)]
        whole = report["overall"]["discourses"]
        rows.append([f"{BLIND_RULE}, overall", whole, *_parts(report["blind_rule"]), None])
        columns.append(BLIND_RULE)
        note = "The blind rule sees only which relation is asked, and is the best such overall."
    few = any(entry["few_discourses"] for entry in entries.values())
    return Exhibit(
        slug,
        f"Scores by {kind}",
        columns,
        rows,
        f"{note} {INTERVALS}" + f" {FEW}" * few,
        charts.intervals(labels, series, "DiSQ", {} if report["pooled"] else blind_line(report)),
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
    groups = {
        marked(name, {"few_discourses": discourses < FEW_DISCOURSES}): both
        for name, (*both, discourses) in paired_scores(first, second, protocol).items()
    }
    changes = {name: differences(*both) for name, both in groups.items()}
    rows: list[list[Cell]] = [
        [name, *(float(side[0, 0]) if changes[name][0] else None for side in both), *changes[name]]
        for name, both in groups.items()
    ]
    if not protocol.draws:
        blind = float(pooled(blind_answers(first).totals())[0])
        rows.append([f"{BLIND_RULE}, overall", blind, blind, *[None] * len(PARTS)])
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


def _beside_pooled(report: Report) -> dict[str, Any]:
    """Give the rows that a pooled score cannot be read without."""
    if not report["pooled"]:
        return {}
    return {BLIND_RULE: report["blind_rule"], "Balanced": report["balanced"]}


def _parts(entry: dict[str, Any]) -> list[Cell]:
    return [estimate_of(entry, part) for part in PARTS]
