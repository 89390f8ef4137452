"""Exports a study's labels under pseudonyms, and the blank sheet for labelling elsewhere."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Q, QuerySet

from annotation.models import Assignment, Item, State, Study
from annotation.studies import slots
from annotation.studies.results.adjudication import standing_rulings
from annotation.studies.results.sheet_ids import sheet_id
from annotation.studies.results.statistics import runners_up_of
from disq.agreement.files import JUDGE, RUNNER_UP
from disq.tables import csv_lines, table_lines

_ITEM = ("discourse", "relation", "kind", "pair_state", "inclusion_probability", "adjudicated")
_TEXT = ("statement", "event1", "event2", "arg1", "arg2")
_LABEL = ("status", "counted", "seconds", "flagged", "comment")
COLUMNS = ("item", "rater", "label", *_LABEL, *_ITEM, *_TEXT)


def label_lines(study: Study, file_format: str) -> Iterator[str]:
    return table_lines(COLUMNS, label_rows(study), file_format)


def sheet_lines(study: Study) -> Iterator[str]:
    """A blank CSV sheet of the items, blinded and shuffled, for labelling elsewhere."""
    live = study.items.filter(excluded=False, pair__state=State.LIVE)
    items = _items(study, live.filter(kind__in=slots.KINDS_WITH_SLOTS))
    rows = ({**facts, "item": sheet_id(study, facts["position"])} for facts in items.values())
    text = ["statement"] if study.is_ceiling else ["arg1", "arg2", "event1", "event2", "statement"]
    return csv_lines(("item", *text, "rater", "label"), rows)


def label_rows(study: Study) -> Iterator[dict[str, Any]]:
    """Yields each member's latest answer on each item, then the judge's verdicts on the sample.

    The dashboard computes agreement from the rows marked `counted`: those of the sample whose
    `status` is "counts".
    """
    said = Assignment.objects.with_status().filter(~Q(answer="") | Q(flagged_at__isnull=False))
    said = said.filter(member__study=study).exclude(item__kind=Item.Kind.PRACTICE)
    fields = ("item", "member__pseudonym", "answer", "status", "milliseconds", "flagged_at")
    answers = list(said.order_by("item", "member").values_list(*fields, "comment"))
    items, rulings = _items(study, study.items.filter(excluded=False)), standing_rulings(study)

    def row(item: int, **label: Any) -> dict[str, Any]:
        ruling = rulings[item].holds if item in rulings else None
        everything = items[item] | {"adjudicated": ruling, "flagged": False, "comment": ""} | label
        return {column: everything.get(column) for column in COLUMNS}

    for item, rater, answer, status, milliseconds, flagged_at, comment in answers:
        yield row(
            item,
            rater=rater,
            label=answer,
            status=status,
            counted=status == "counts" and items[item]["kind"] == Item.Kind.SAMPLE,
            seconds=None if milliseconds is None else milliseconds / 1000,
            flagged=flagged_at is not None,
            comment=comment,
        )
    runners_up = runners_up_of(study)
    for item, facts in sorted(items.items()):
        if facts["kind"] == Item.Kind.SAMPLE and facts["verdict"]:
            verdict = RUNNER_UP if item in runners_up else facts["verdict"]
            yield row(item, rater=JUDGE, label=verdict, counted=verdict in slots.YES_OR_NO)


def _items(study: Study, items: QuerySet[Item]) -> dict[int, dict[str, Any]]:
    columns = {
        "item": "name",
        "position": "position",
        "discourse": "cluster",
        "relation": "relation",
        "kind": "kind",
        "pair_state": "pair__state",
        "verdict": "verdict",
        "inclusion_probability": "probability",
        "event1": "pair__event1__text",
        "event2": "pair__event2__text",
        "arg1": "pair__discourse__arg1",
        "arg2": "pair__discourse__arg2",
    }
    return {
        pk: dict(zip(columns, values, strict=True)) | {"statement": prompt or study.statement(form)}
        for pk, form, prompt, *values in items.order_by("position").values_list(
            "pk", "form", "prompt", *columns.values()
        )
    }
