"""Summarises what an upload would import, as JSON for the preview page."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from django.utils.text import Truncator

from annotation.corpora.exhibits import format_name
from disq.questioning.protocol import load_protocol, statement
from disq.readers import CorpusContent
from disq.readers.collector import FILTERED_OUT
from disq.readers.sense_names import NO_EVENT_RELATION
from disq.records import Discourse
from disq.support.grouping import grouped

_FIRST_DISCOURSES = 5
_SHOWN = ("arg1", "connective", "arg2", "sense")
_OF_EACH_SENSE = 3
_LONGEST_ARGUMENT = 200
_FIRST_SKIPPED = 100
_SOME_DOCUMENTS = 8
_MEANT = (FILTERED_OUT, NO_EVENT_RELATION)  # rows skipped on purpose, not for a fault


def preview_of(content: CorpusContent) -> dict[str, Any]:
    """Builds the preview. Counts are (key, count) lists, since PostgreSQL reorders JSON keys."""
    first = content.discourses[:_FIRST_DISCOURSES]
    documents = list(dict.fromkeys(d.document for d in content.discourses if d.document))
    faults_first = sorted(content.skipped, key=lambda row: row.reason in _MEANT)
    return {
        "problem": content.problem,
        "question": content.question.for_page() if content.question else None,
        "format": format_name(content.format),
        "encoding": content.encoding,
        "language": content.language,
        "needs_language": bool(content.question and content.discourses),  # other doubts leave none
        "warnings": content.warnings,
        "licence": content.licence,
        "credit": content.credit,
        "checksum": content.checksum(),
        "rows": content.imported_rows + len(content.skipped),
        "discourses": len(content.discourses),
        "pairs": content.pair_count,
        "documents": len(documents),
        "some_documents": documents[:: len(documents) // _SOME_DOCUMENTS + 1],
        "senses": Counter(discourse.sense for discourse in content.discourses).most_common(),
        "first": [{name: getattr(one, name) for name in _SHOWN} for one in first],
        "statements": _statements(content.discourses),
        "skipped": len(content.skipped),
        "reasons": list(content.skipped_counts.items()),
        "first_skipped": [asdict(row) for row in faults_first[:_FIRST_SKIPPED]],
        "sample": asdict(content.sample) if content.sample else None,
    }


def _statements(discourses: Sequence[Discourse]) -> list[tuple[str, list[str]]]:
    """Says what a few discourses of each sense claim, so that a reader sees any reversal."""
    by_sense = grouped(discourses, lambda discourse: discourse.sense)
    protocol, found = load_protocol("standard"), []
    for sense, all_of_it in sorted(by_sense.items()):
        if form := protocol.targeted_form(sense):
            some = all_of_it[:: max(1, len(all_of_it) // _OF_EACH_SENSE)][:_OF_EACH_SENSE]
            found.append((sense, [statement(form, _quoted(d.arg1), _quoted(d.arg2)) for d in some]))
    return found


def _quoted(argument: str) -> str:
    # The isolates keep right-to-left text from changing places with the words around it.
    return f"“\u2068{Truncator(argument).chars(_LONGEST_ARGUMENT)}\u2069”"
