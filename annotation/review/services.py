"""Previewing and saving edits. Pages, REST and sheets all come through here."""

import uuid
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace

from django.db import transaction
from django.db.models import Model

from annotation.banks.accepting import outcomes_of
from annotation.models import Corpus, Discourse, Edit, Event, Extraction, Pair, User
from annotation.platform.accounts.services import audit
from annotation.platform.storage.locks import locked
from annotation.review import actions
from annotation.review.working_copies import UNNUMBERED, Change, WorkingCopy, load_copies
from disq.errors import DisqError
from disq.support.grouping import grouped
from disq.support.hashing import data_hash

_BATCH = 500


class Stale(DisqError):
    """The discourse was edited after the reviewer last saw it."""


@dataclass(frozen=True)
class Plan:
    """The changes to one discourse, which are saved as one edit."""

    number: int
    changes: Sequence[Change]
    seen: int | None = None  # the version that the reviewer saw; None skips the check
    keep_accepted: bool = False  # accept the successors of the pairs that were accepted
    digest: str = ""  # tells a repeated request; by default, a hash of the rest

    def fingerprint(self) -> str:
        return self.digest or data_hash(astuple(self))


def edit(
    user: User | None,
    corpus: Corpus,
    number: int,
    change: Change,
    *,
    seen: int | None = None,
    keep_accepted: bool = False,
) -> Edit:
    """Makes one change to the discourse with this number."""
    return save(user, corpus, [Plan(number, [change], seen, keep_accepted)])[0]


def undo(user: User | None, edits: Sequence[Edit]) -> list[Edit]:
    """Undoes edits of one corpus, each to another discourse: all of them, or none."""
    sheet = edits[0].sheet if len(edits) > 1 else ""
    return save(user, edits[0].corpus, plans_to_undo(edits), sheet)


def plans_to_undo(edits: Sequence[Edit]) -> list[Plan]:
    return [Plan(one.discourse_number, [Change("undo", edit=one.pk)]) for one in edits]


def made_with(edit: Edit) -> list[Edit]:
    """What to undo to take back all that was saved together with this edit, such as a sheet."""
    together = list(edit.corpus.edits.filter(key=edit.key).order_by("discourse_number"))
    copies = load_copies(edit.corpus, [one.discourse_number for one in together])
    pairs = zip(together, copies, strict=True)
    if standing := [copy.latest_of(one) for one, copy in pairs if not copy.is_undone(one)]:
        return standing
    raise DisqError("Those edits have been undone already.")


def preview(corpus: Corpus, plans: Sequence[Plan], unfinished: bool = False) -> list[WorkingCopy]:
    """The copies that saving these plans would write.

    With `unfinished`, the new text or the reason may be missing: what is lost is the same.
    """
    copies = [replace(copy, unfinished=unfinished) for copy in _copies_for(corpus, plans)]
    return _worked_out(corpus, plans, copies, _carried(corpus, plans))


def save(user: User | None, corpus: Corpus, plans: Sequence[Plan], sheet: str = "") -> list[Edit]:
    """Saves all the plans or none. Sent twice, they are saved once."""
    carried = _carried(corpus, plans)
    with transaction.atomic():
        locked(corpus)
        copies = _copies_for(corpus, plans)
        if all(_is_repeat(plan, copy) for plan, copy in zip(plans, copies, strict=True)):
            return [copy.edits[-1] for copy in copies]
        _worked_out(corpus, plans, copies, carried)
        changes = [copy.changes() for copy in copies]
        _write(copies)
        key = uuid.uuid4()
        edits = Edit.objects.bulk_create(
            Edit(
                created_by=user,
                corpus=corpus,
                discourse_number=plan.number,
                action=plan.changes[0].action if len(plan.changes) == 1 else Edit.Action.SHEET,
                summary=". ".join(copy.summaries),
                reason=_reasons(plan.changes),
                changes=[[row._meta.model_name, row.pk, *rest] for row, *rest in made],
                undoes_id=plan.changes[0].edit if plan.changes[0].action == "undo" else None,
                key=key,
                sheet=sheet,
                digest=plan.fingerprint(),
            )
            for plan, copy, made in zip(plans, copies, changes, strict=True)
        )
        what = f"discourse {plans[0].number}" if len(plans) == 1 else f"{len(plans):,} discourses"
        audit(user, f"Edited {what} of the corpus {corpus}")
    return edits


def _reasons(changes: Sequence[Change]) -> str:
    """An edit's reason, for the list of edits. If it has several, each says what it is for."""
    given = [(one.pair, actions.tidy(one.reason)) for one in changes if one.reason]
    if len({reason for _, reason in given}) < 2:
        return given[0][1] if given else ""
    names = {None: "the discourse", UNNUMBERED: "a new pair"}
    return "; ".join(f"{reason} ({names.get(pair, f'pair {pair}')})" for pair, reason in given)


def _copies_for(corpus: Corpus, plans: Sequence[Plan]) -> list[WorkingCopy]:
    found = {d.discourse.number: d for d in load_copies(corpus, [plan.number for plan in plans])}
    if missing := [plan.number for plan in plans if plan.number not in found]:
        raise DisqError(f"{corpus} has no discourse {missing[0]}.")
    return [found[plan.number] for plan in plans]


def _is_repeat(plan: Plan, copy: WorkingCopy) -> bool:
    moved_on = plan.seen not in (None, copy.version) and bool(copy.edits)
    return moved_on and copy.edits[-1].digest == plan.fingerprint()


def _carried(corpus: Corpus, plans: Sequence[Plan]) -> dict[int, set[int]]:
    """The numbers of the pairs whose successors are to be accepted, by discourse number."""
    carried = defaultdict(set)
    if numbers := [plan.number for plan in plans if plan.keep_accepted]:
        pairs = Pair.objects.live().filter(discourse__corpus=corpus, discourse__number__in=numbers)
        for pair, outcome in outcomes_of(corpus, pairs).items():
            if outcome.enters:
                carried[pair.discourse.number].add(pair.number)
    return carried


def _worked_out(
    corpus: Corpus, plans: Sequence[Plan], copies: list[WorkingCopy], carried: dict[int, set[int]]
) -> list[WorkingCopy]:
    loaded = [copy.discourse for copy in copies]
    for plan, copy in zip(plans, copies, strict=True):
        if plan.seen not in (None, copy.version):
            raise Stale(f"{edited_since(copy)} Nothing was saved.")
        copy.carried = carried[plan.number]
        try:
            for change in plan.changes:
                actions.apply(copy, change)
        except DisqError as error:
            in_bulk = plan.digest or len(plans) > 1
            raise DisqError(f"Discourse {plan.number}: {error}" if in_bulk else error) from None
    _compare_with_other_senses(corpus, loaded, copies)
    return copies


def edited_since(copy: WorkingCopy) -> str:
    """Says who last edited the discourse, and how."""
    if not copy.edits:
        return f"{copy.discourse} has no such version."
    last = copy.edits[-1]
    who = last.created_by.username if last.created_by else "someone"
    return f"{copy.discourse} has been edited in the meantime, by {who} ({last.summary})."


def _compare_with_other_senses(
    corpus: Corpus, loaded: list[Discourse], copies: list[WorkingCopy]
) -> None:
    """Checks new versions against the discourses that give the same arguments another sense.

    A bank pools the senses of equal arguments, so that it asks no true counterfactual.
    """
    replaced = [(old, d) for old, d in zip(loaded, copies, strict=True) if d.discourse is not old]
    now = {copy.discourse.number: copy.discourse for copy in copies}
    related = corpus.discourses.current().filter(source_id__in={o.source_id for o, _ in replaced})
    by_source = grouped(related, lambda row: row.source_id)
    for old, copy in replaced:
        new = copy.discourse
        for stored in by_source.get(old.source_id, []):
            if stored.number == old.number or (stored.arg1, stored.arg2) != (old.arg1, old.arg2):
                continue
            twin = now.get(stored.number, stored)
            if (twin.arg1, twin.arg2) != (new.arg1, new.arg2):
                copy.warnings.append(
                    f"{twin} gives the old arguments another sense. Change them there too, or "
                    "each sense may be asked as a counterfactual of the other."
                )
            elif twin.sense == new.sense and new.pk is None:
                raise DisqError(
                    f"{twin} gives these arguments the sense {new.sense} already. "
                    f"Exclude discourse {new.number} instead."
                )


def _write(copies: list[WorkingCopy]) -> None:
    updates: dict[tuple[bool, type[Model], str, object], list[int]] = defaultdict(list)
    new: dict[type[Model], list] = {Discourse: [], Event: [], Pair: []}
    for copy in copies:
        number = max((pair.number for pair in copy.pairs if pair.pk), default=-1)
        for row, name, _, after in copy.changes():
            if row.pk:
                value = tuple(after) if isinstance(after, list) else after
                updates[after != "retired", type(row), name, value].append(row.pk)
            elif name == "state":
                new[type(row)].append(row)
                if isinstance(row, Pair):
                    row.number = number = number + 1
    # Retire first: two current rows may not share a number or a couple of events.
    for (_, model, name, after), keys in sorted(updates.items(), key=lambda one: one[0][0]):
        model._base_manager.filter(pk__in=keys).update(**{name: after})
    for model, rows in new.items():
        model._base_manager.bulk_create(rows, batch_size=_BATCH)
    _mark_extracted(new[Discourse])


def _mark_extracted(versions: list[Discourse]) -> None:
    """Marks new versions as fully extracted, so that no removed event is found again."""
    done = Extraction.objects.filter(discourse__in=[row.original_id for row in versions])
    by_original = {extraction.discourse_id: extraction for extraction in done}
    Extraction.objects.bulk_create(
        Extraction(discourse=row, extractor=old.extractor, candidates=old.kept, kept=old.kept)
        for row in versions
        if (old := by_original.get(row.original_id or 0))
    )
