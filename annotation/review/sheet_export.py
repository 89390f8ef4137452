"""A corpus's pairs as a sheet to edit: one row for each pair."""

from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet

from annotation.judges.selectors import chosen_judge
from annotation.models import Assignment, Corpus, Discourse, Pair, Verdict
from annotation.models.verdicts import SAID
from annotation.review.working_copies import WorkingCopy, load_copies
from annotation.studies.results.decisions import Evidence
from disq.banks.decisions import Decision
from disq.support.grouping import grouped
from disq.support.hashing import data_hash
from disq.tables import table_lines

READ = (
    *("discourse", "pair", "event1", "event2", "accepted", "exclude"),
    *("sense", "arg1", "arg2", "exclude_discourse", "version"),
)
DETAILS = ("connective", "other_senses", "context")  # a sheet may lack these, and they may be empty
_ONLY_SHOWN = ("verdict", "yes_labels", "no_labels", "ruling", "flags", "licence", "credit")


def stamp(corpus: Corpus, number: int, version: int) -> str:
    """The `version` cell. It starts with a letter, so that no spreadsheet takes it for a number."""
    return f"v{version}-{data_hash([corpus.name, corpus.checksum, number, version])[:6]}"


def cells_of(copy: WorkingCopy, pair: Pair | None) -> dict[str, str]:
    """The cells of a row that a reviewer may edit."""
    discourse = copy.discourse
    return {
        "event1": pair.event1.text if pair else "",
        "event2": pair.event2.text if pair else "",
        "accepted": "yes" if pair and pair.accepted else "",
        "exclude": pair.exclusion if pair else "",
        "sense": discourse.sense,
        "arg1": discourse.arg1,
        "arg2": discourse.arg2,
        "exclude_discourse": discourse.exclusion,
        "connective": discourse.connective,
        "other_senses": ";".join(discourse.other_senses),
        "context": discourse.context,
    }


def sheet_lines(corpus: Corpus, discourses: QuerySet[Discourse], format: str) -> Iterator[str]:
    """Exports these discourses' pairs. A discourse that has none gets one row."""
    return table_lines((*READ, *DETAILS, *_ONLY_SHOWN), _rows(corpus, discourses), format)


def _rows(corpus: Corpus, discourses: QuerySet[Discourse]) -> Iterator[dict[str, Any]]:
    evidence = Evidence(corpus)
    judged = Verdict.objects.filter(judge=chosen_judge(corpus, None))
    verdicts = dict(judged.values_list("pair", SAID))
    raised = Assignment.objects.filter(
        item__study__in=corpus.studies.all(), flagged_at__isnull=False
    )
    flags = grouped(raised.order_by("pk").values_list("item__pair", "comment"), lambda one: one[0])
    for copy in load_copies(corpus, list(discourses.values_list("number", flat=True))):
        number = copy.discourse.number
        pairs: list[Pair | None] = [*copy.current_pairs()] or [None]
        for pair in pairs:
            key = pair.pk if pair else 0
            decision = evidence.on(pair) if pair else Decision()
            yield {
                "discourse": number,
                "pair": pair.number if pair else None,
                **cells_of(copy, pair),
                "version": stamp(corpus, number, copy.version),
                "verdict": verdicts.get(key, ""),
                "yes_labels": decision.yes,
                "no_labels": decision.no,
                "ruling": {True: "yes", False: "no", None: ""}[decision.ruling],
                "flags": " | ".join(comment or "flagged" for _, comment in flags.get(key, [])),
                "licence": corpus.licence,
                "credit": corpus.credit,
            }
