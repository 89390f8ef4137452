"""The ids in a study's blank sheet, and finding the item that a file's row is about."""

from collections.abc import Sequence

from django.db.models import QuerySet

from annotation.models import Item, Study
from annotation.studies.slots import KINDS_WITH_SLOTS
from disq.agreement.table import LabelRow
from disq.errors import DisqError
from disq.tables.cells import fits_text


def sheet_id(study: Study, position: int) -> str:
    """Names an item by its study and position, since its real name would reveal its answer."""
    return f"i-{position ^ study.sheet_key:014x}"


def items_by_id(study: Study, rows: Sequence[LabelRow], file_name: str) -> dict[str, int]:
    """Maps each name and sheet id to its item. Raises if a row may be about another question.

    Other studies use the same names, and older ones the same sheet ids, so there the text decides.
    """
    fields = ("prompt",) if study.is_ceiling else ("pair__event1__text", "pair__event2__text")
    found: dict[str, int] = {}
    texts: dict[str, list[str]] = {}  # of the ids that are not this study's alone
    positions: dict[str, int] = {}  # of those that are sheet ids
    for pk, name, position, *text in _items(study).values_list("pk", "name", "position", *fields):
        blind = sheet_id(study, position)
        found[name], found[blind], texts[name] = pk, pk, text
        if not study.sheet_key:
            texts[blind], positions[blind] = text, position
    bare = set()
    for row in rows:
        if row.item not in found:
            raise DisqError(
                f"{file_name}, {row.place}: this study has no item {row.item[:80]!r} to label. "
                "Use the ids of its own blank sheet, which fit no other study."
            )
        shown = (row.statement,) if study.is_ceiling else row.events
        if row.item in texts and not all(map(fits_text, shown, texts[row.item])):
            raise DisqError(
                f"{file_name}, {row.place}: {row.item} has another text in this study, so this "
                "looks like another study's file. Import it there. If it is this study's, put "
                "back the text of the blank sheet."
            )
        if row.item in positions and not any(shown):
            bare.add(positions[row.item])
    if bare and _fit_another_study(study, bare):
        raise DisqError(
            f"The ids in {file_name} fit another study too, which asks other questions. Add the "
            "columns of text from the sheet that people filled in, which tell the two apart."
        )
    return found


def _fit_another_study(study: Study, positions: set[int]) -> bool:
    def questions(one: Study) -> dict[int, list[object]]:
        rows = _items(one).values_list("position", "pair", "form", "prompt")
        return {position: rest for position, *rest in rows if position in positions}

    own = questions(study)
    others = map(questions, Study.objects.filter(sheet_key=0).exclude(pk=study.pk))
    return any(theirs.keys() == positions and theirs != own for theirs in others)


def _items(study: Study) -> QuerySet[Item]:
    return study.items.filter(excluded=False, kind__in=KINDS_WITH_SLOTS)
