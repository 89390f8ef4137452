"""Gathers the records behind a report's methods paragraph, whose words are in methods.txt."""

import re
from importlib.metadata import version
from pathlib import PurePath
from typing import Any

from django.template.loader import render_to_string

from annotation.banks.policies import ACCEPTED
from annotation.banks.selectors import bank_discourses
from annotation.models import Assignment
from annotation.platform.access import studies_for
from disq.banks.decisions import recorded_decision
from disq.exhibits.of_leaderboards import in_one_layout
from disq.exhibits.words import coverage_words
from disq.scoring.scores import BLIND_LIMIT
from disq.stats.bootstrap import RESAMPLES
from disq.support.grouping import grouped
from evaluation.models import Run
from evaluation.results.reports import PaperReport, Part


def methods_paragraph(report: PaperReport) -> str:
    named = [(name, run) for part in report.parts for name, run in part.runs.items()]
    runs = [run for _, run in named]
    alike = grouped(named, lambda each: _text("results/asked.txt", {"run": each[1]}))
    served = [run.origin for run in runs if run.endpoint_name]
    are_dated = not any(run.provenance.get("imported_from") for run in served)
    context = {
        "banks": map(_bank, report.parts),
        "protocols": grouped(report.parts, lambda part: part.board.run.protocol_hash).values(),
        "models": [(how, [*dict.fromkeys(_model(*m) for m in own)]) for how, own in alike.items()],
        "days": sorted({run.job.created_at.date() for run in served if are_dated}),
        "unanswered": [
            (name, part.title, run.report["outcomes"])
            for part in report.parts
            for name, run in part.runs.items()
            if run.report and run.report["outcomes"]["answered"] < run.question_count
        ],
        "comparisons": report.comparisons,
        "releases": sorted({run.provenance["packages"].get("disq", "unknown") for run in runs}),
        "version": version("disq"),
        "resamples": RESAMPLES,
        "blind_limit": BLIND_LIMIT,
    }
    return _text("results/methods.txt", context)


def _bank(part: Part) -> dict[str, Any]:
    bank = part.bank
    origins = [pair.provenance for each in bank_discourses(bank) for pair in each.pairs]
    said = list(map(recorded_decision, origins))
    # An imported bank keeps each pair's own judge, while its `judge_name` is its file's.
    judges = {one.get("judge", "") for one in origins if one.get("basis") == ACCEPTED}
    studies = studies_for(part.board.user).filter(corpus=bank.corpus_id)
    labels = Assignment.objects.counted().filter(item__study__in=studies)
    layouts = grouped(part.runs, lambda name: part.runs[name].layout)
    return {
        "part": part,
        "bases": bank.summary["bases"].items(),
        "judges": sorted(judges - {""}),
        "thirds": labels.filter(third=True, answered_at__lte=bank.created_at).count(),
        "carried": [name for name, run in part.runs.items() if run.is_carried],
        "checked": sum(bool(one.holds or one.against) for one in said),
        "against": sum(one.against for one in said),
        "varied": sorted(
            {kind for kind, _, *both in part.conditions() if any(in_one_layout(*both))}
        ),
        "layouts": layouts.items(),
        "coverage": coverage_words(part.standings[0].best.report),
    }


def _model(name: str, run: Run) -> str:
    """Name a model with its source and revision. A folder's path means nothing to a reader."""
    source = PurePath(run.model_name).name if run.model_name.startswith("/") else run.model_name
    revision = "+".join(each[:12] for each in run.provenance["revision"].split("+"))
    served = re.findall(r"The server calls this model (.*)\.", "\n".join(run.provenance["notes"]))
    facts = [source] * (not name.startswith(source)) + [f"revision {revision}"] * bool(revision)
    facts += [f"served as {each}" for each in served]
    return f"{name} [{', '.join(facts)}]" if facts else name


def _text(template: str, context: dict[str, Any]) -> str:
    """Render a template whose line breaks are only there for its readers."""
    return re.sub(r" (?=[,.;](\s|$))", "", " ".join(render_to_string(template, context).split()))
