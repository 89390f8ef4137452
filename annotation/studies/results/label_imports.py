"""Importing labels that were made elsewhere, all or none."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from annotation.models import Assignment, Label, LabelImport, Member, State, Study, User
from annotation.platform.access import operator
from annotation.platform.accounts.services import audit
from annotation.platform.storage.database import storable
from annotation.platform.storage.locks import locked
from annotation.studies import slots
from annotation.studies.results.raters import Raters, with_own_names
from annotation.studies.results.sheet_ids import items_by_id
from annotation.studies.results.withdrawals import deal_slots_again, mark_import
from disq.agreement import LabelOptions, rater_key
from disq.agreement.files import JUDGE, MAX_RATERS, LabelFile, read_labels
from disq.agreement.table import LabelRow
from disq.errors import DisqError
from disq.support.grouping import grouped
from disq.support.plurals import how_many


class Imported(NamedTuple):
    record: LabelImport | None  # None if the file had nothing new
    added: int
    warnings: list[str]


class _Given(NamedTuple):
    """A label of the file, with the member and item that it is about."""

    member: Member
    item: int
    answer: str
    row: LabelRow


def import_file(
    user: User | None,
    study: Study,
    path: Path,
    name: str = "",
    *,
    options: LabelOptions | None = None,
    replaces: LabelImport | None = None,
) -> Imported:
    name = storable(name or path.name)
    return import_labels(user, study, read_file(study, path, name, options), name, replaces)


def import_labels(
    user: User | None, study: Study, file: LabelFile, name: str, replaces: LabelImport | None
) -> Imported:
    """Imports labels, and withdraws the import that they replace."""
    if file.counts()["rater"] > MAX_RATERS:
        raise DisqError(f"{name} has over {MAX_RATERS:,} raters. Check its rater column.")
    with transaction.atomic():
        study = locked(study)
        if study.state == Study.State.DRAFT:
            raise DisqError(f"Start {study} first: until then its items can change.")
        replaces = replaces and _withdraw_for(user, study, replaces, name)
        importer = _Importer(user or operator(), study, name, file)
        new = importer.new_labels()
        if not new and not replaces:
            return Imported(None, 0, importer.warnings)
        record = study.imports.create(created_by=user, name=name, replaces=replaces)
        importer.save(record, new)
        deal_slots_again(study, [record, replaces] if replaces else [record])
        audit(user, f"Imported {len(new):,} labels into the study {study}")
        if idle := record.labels.filter(assignment__has_slot=False).count():
            importer.warnings.append(
                f"{name}: labels that are kept but do not count, since their rater is set aside "
                f"or failed the practice, or earlier labels fill their item: {idle:,}."
            )
        if old := record.labels.filter(assignment__item__pair__state=State.RETIRED).count():
            importer.warnings.append(
                f"{name}: labels that count in the study but reach no bank, since their pair was "
                f"replaced or removed in review: {old:,}."
            )
    return Imported(record, len(new), importer.warnings)


def imports_of(study: Study) -> QuerySet:
    return with_sizes(study.imports.order_by("-pk"))


def with_sizes(imports: QuerySet[LabelImport]) -> QuerySet[LabelImport]:
    """Adds each import's numbers of labels (`size`) and of `raters`."""
    return imports.select_related("created_by", "replaces").annotate(
        size=Count("labels"), raters=Count("labels__assignment__member", distinct=True)
    )


def read_file(study: Study, path: Path, name: str, options: LabelOptions | None) -> LabelFile:
    words = {word: answer == "yes" for answer, word in study.answer_words.items()}
    return read_labels(path, name, options, words)


def _withdraw_for(user: User | None, study: Study, old: LabelImport, name: str) -> LabelImport:
    standing = study.imports.filter(pk=old.pk, withdrawn=False).first()
    if standing is None:
        raise DisqError(
            f"{old} does not count in {study}, so it cannot be replaced. Import the file as new."
        )
    mark_import(user, standing, True, f"Replaced by {name}.")
    return standing


class _Importer:
    def __init__(self, user: User, study: Study, name: str, file: LabelFile) -> None:
        self.user, self.study, self.name, self.file = user, study, name, file
        self.warnings = list(file.warnings)
        assignments = Assignment.objects.filter(member__study=study).annotate(
            imports=Count("labels", filter=Q(labels__imported_in__withdrawn=False)),
            withdrawn=Count("labels", filter=Q(labels__imported_in__withdrawn=True)),
        )
        columns = ("pk", "member_id", "item_id", "answer", "set_aside", "imports", "withdrawn")
        rows = assignments.values_list(*columns, named=True)
        self.existing = {(one.member_id, one.item_id): one for one in rows}
        # Labels that an earlier import gave too. Both record them, so that either can be withdrawn.
        self.repeated: list[_Given] = []

    def new_labels(self) -> list[_Given]:
        """Checks every label, and returns those that the study does not have."""
        new: dict[tuple[int, int], _Given] = {}
        for label in self._identified():
            key = label.member.pk, label.item
            before = self.existing.get(key)
            # A withdrawn answer can stay on its assignment, which is then set aside.
            gone = before and before.set_aside and before.withdrawn and not before.imports
            if key in new:  # under the item's other id, or the rater's other name
                earlier = new[key].answer
            elif before and before.answer in slots.YES_OR_NO and not gone:
                earlier = before.answer
                self.repeated += [label] if before.imports else []
            else:
                earlier = new.setdefault(key, label).answer
            if earlier != label.answer:
                raise self._error(
                    label.row,
                    f"{label.row.rater} has already labelled {label.row.item} {earlier}. Take the "
                    "row out or, if that label was imported, have an admin replace its import.",
                )
        self._check_room([label for label in new.values() if not label.member.is_left_out])
        return list(new.values())

    def save(self, record: LabelImport, new: Sequence[_Given]) -> None:
        assignments = [
            Assignment(
                member=member,
                item_id=item,
                answer=answer,
                answered_at=timezone.now(),
                set_aside=member.is_left_out,
            )
            for member, item, answer, _ in new
        ]
        Assignment.objects.bulk_create(
            assignments,
            batch_size=2000,
            update_conflicts=True,
            unique_fields=["member", "item"],
            update_fields=["answer", "answered_at", "set_aside", "held_until"],
        )
        answers = {one.pk: one.answer for one in assignments}
        answers |= {self.existing[one.member.pk, one.item].pk: one.answer for one in self.repeated}
        Label.objects.bulk_create(
            (Label(assignment_id=pk, action=a, imported_in=record) for pk, a in answers.items()),
            batch_size=2000,
        )

    def _identified(self) -> list[_Given]:
        """Finds each label's member and item, and leaves out the judge's and the study's own."""
        people = [row for row in self.file.labels if rater_key(row.rater) != JUDGE]
        self._leave_out(
            len(self.file.labels) - len(people),
            f"by the rater {JUDGE}, which is the model's name. If it is a person, rename them",
        )
        self._leave_out(self.file.uncounted, "whose column counted is false")
        items = items_by_id(self.study, people, self.name)
        people = with_own_names(self.user, self.study, people, self.file.columns)
        by_rater = grouped(people, lambda row: row.rater)
        raters, given = Raters(self.study, list(by_rater), self.file.columns), []
        for name, rows in by_rater.items():
            answers = [(items[row.item], "yes" if row.yes else "no") for row in rows]
            masked = raters.behind_pseudonym(name)
            if masked and all(self._answer_of(masked, item) == said for item, said in answers):
                self._leave_out(len(rows), f"that the study has already, by its own {name}")
                continue
            try:
                member = raters.member_for(name)
            except DisqError as error:
                raise self._error(rows[0], str(error)) from error
            if member.user_id:
                self.warnings.append(f"{self.name}: {name} is read as the account {member.name}.")
            given += [_Given(member, *one, row) for one, row in zip(answers, rows, strict=True)]
        return given

    def _answer_of(self, member: Member, item: int) -> str:
        found = self.existing.get((member.pk, item))
        return found.answer if found else ""

    def _check_room(self, new: Sequence[_Given]) -> None:
        """Refuses labels beyond the overlap. An item that someone only holds has room."""
        counted = Assignment.objects.counted().filter(member__study=self.study)
        said, beyond = defaultdict(list), []
        for item, answer in counted.order_by("third").values_list("item", "answer"):
            said[item].append(answer)
        for label in new:
            said[label.item].append(label.answer)
            if len(said[label.item]) > slots.slots_for(self.study, said[label.item]):
                beyond.append(label.row)
        if beyond:
            late = slots.beyond_the_overlap().filter(member__study=self.study)
            for item, answer in late.values_list("item", "answer"):
                said[item].append(answer)
            raise self._error(
                beyond[0],
                f"{beyond[0].item} has all its {self.study.overlap} labels. Labels with no room: "
                f"{len(beyond):,}. Raise the labels for each item to "
                f"{max(len(said[one.item]) for one in new)} in the study's settings, which cannot "
                "be undone. Or take those rows out, or have an admin withdraw other labels.",
            )

    def _leave_out(self, count: int, which: str) -> None:
        if count:
            rows = how_many(count, "row is", "rows are")
            self.warnings.append(f"{self.name}: {rows} left out: those {which}.")

    def _error(self, row: LabelRow, problem: str) -> DisqError:
        return DisqError(f"{self.name}, {row.place}: {problem}")
