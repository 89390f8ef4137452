"""The exhibits that bring people in: their own scores, and what their checks do to a model's."""

from collections.abc import Mapping
from typing import NamedTuple

from disq.exhibits import Cell, Exhibit, charts
from disq.exhibits.of_runs import INTERVALS, PART_NAMES, too_few
from disq.scoring.ceiling import Beside, Ceiling
from disq.scoring.scores import CHANCE
from disq.stats.bootstrap import Estimate

MAJORITY = "Their majority"


class Verified(NamedTuple):
    as_asked: float
    estimate: Estimate
    checked: int  # the run's pairs that people checked


def people_scores(ceiling: Ceiling, subject: str) -> Exhibit | None:
    answers = {MAJORITY: ceiling.majority, **ceiling.by_person}
    scored = {name: found for name, own in answers.items() if (found := ceiling.score(own))}
    if not scored:
        return None
    return Exhibit(
        "people",
        "People's scores",
        ["Who", *PART_NAMES, "Balanced DiSQ", "Questions"],
        [[name, *own.parts, own.balanced, own.questions] for name, own in scored.items()],
        f"{subject}. Each row is scored on the questions that it answered along with their "
        f"converse. Where people tie, their majority abstains. {INTERVALS}"
        + too_few(max(own.discourses for own in scored.values())),
        charts.intervals(
            list(scored),
            {"DiSQ": [own.parts[0] for own in scored.values()]},
            "Score",
            {"Chance": CHANCE},
        ),
    )


def models_beside_people(beside: Beside) -> Exhibit:
    people = beside.people
    rows: list[list[Cell]] = [["People (their majority)", people.parts[0], None, "v1"]]
    rows += [[own.model, own.disq, own.difference, own.layout] for own in beside.models]
    return Exhibit(
        "ceiling",
        "Models and people on the same questions",
        ["Who", "DiSQ", "Difference from people", "Layout"],
        rows,
        f"{beside.subject}. Every row is scored on the same {people.questions:,} questions, from "
        f"{people.discourses:,} discourses, so the differences are paired. A model is in the "
        f"layout that people saw, if it was asked in it. {INTERVALS}" + too_few(people.discourses),
        charts.intervals(
            [str(row[0]) for row in rows],
            {"DiSQ": [people.parts[0], *(own.disq for own in beside.models)]},
            "Score",
            {"Chance": CHANCE},
        ),
    )


def verified_scores(models: Mapping[str, Verified], study: str) -> Exhibit:
    return Exhibit(
        "verified",
        "If people had checked every pair",
        ["Model", "DiSQ", "Estimate on the pairs that people would confirm", "Pairs checked"],
        [[model, *found] for model, found in models.items()],
        f"From the random sample of the study {study}, weighted by its inclusion probabilities. "
        "Brackets hold 95% intervals for this bank: they allow for which pairs were drawn, and "
        "not for how another bank would differ.",
    )
