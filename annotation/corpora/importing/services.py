"""Importing a corpus: all of it, or nothing."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any

from django.db import IntegrityError, transaction

from annotation.banks.proposals import EmptyBank, propose_bank
from annotation.banks.provenance import imported_verdict, kept_provenance
from annotation.banks.services import freeze_bank, written
from annotation.corpora.importing.reports import save_report
from annotation.corpora.services import describe_corpus, set_language
from annotation.models import Bank, Corpus, Discourse, Event, Judge, Pair, User, Verdict
from annotation.platform.accounts.services import audit
from annotation.platform.storage.batches import insert
from annotation.platform.storage.hidden import hidden_until_ready, leftovers, sweep
from disq import records
from disq.errors import DisqError
from disq.languages import ENGLISH
from disq.readers import CorpusContent

BATCH = 1000  # discourses between two reports of progress
MAX_NAME = 100
# A file's first bank has just the pairs that the file lists, so that its hash is the same anywhere.
_AS_LISTED: dict[str, Any] = {"policy": Bank.Policy.JUDGE, "keep_unaccepted": True}


def check_name(name: str) -> None:
    if not (name[:1].isalnum() and name.isprintable() and name == name.strip()):
        problem = "must begin with a letter or digit, and not end in a space"
    elif len(name) > MAX_NAME or set(name) & set("@/\\"):
        problem = f"must have at most {MAX_NAME} characters, and no @, / or \\"
    else:
        return
    raise DisqError(f"The name {name[:MAX_NAME]!r} {problem}.")


def imported_before(name: str, checksum: str) -> Corpus | None:
    """The corpus of this name, or None if the name is free. Raises if its content differs."""
    check_name(name)
    corpus = Corpus.objects.filter(name=name).first()
    if corpus and corpus.checksum != checksum:
        raise DisqError(
            f"There is a corpus {name!r} already, with other content. Choose another name."
        )
    others = Bank.objects.filter(name=name).exclude(corpus__ready=False).exclude(corpus__name=name)
    if not corpus and others.exists():
        raise DisqError(f"There is a bank {name!r} already. Choose another name.")
    return corpus


def import_corpus(
    user: User | None,
    name: str,
    content: CorpusContent,
    on_batch: Callable[[int], None] = lambda written: None,
    *,
    licence: str = "",
    credit: str = "",
) -> Corpus:
    """Imports a corpus, and freezes any salient pairs as bank `name`. Safe to repeat.

    A `licence` or `credit` replaces the source's own or, in a repeat, the stored one.
    """
    checksum = content.checksum()
    if corpus := imported_before(name, checksum):
        _check_same_provenance(corpus, content)
        save_report(corpus, content)
        set_language(user, corpus, content.language or corpus.language)
        _replace_lost_bank(user, corpus)
        terms = (licence or corpus.licence, credit or corpus.credit)
        if terms != (corpus.licence, corpus.credit):
            describe_corpus(user, corpus, *terms)
        return corpus
    content = replace(content, licence=licence or content.licence, credit=credit or content.credit)
    return _create(user, name, content, checksum, on_batch)


def _check_same_provenance(corpus: Corpus, content: CorpusContent) -> None:
    """Two versions of a bank can have the same pairs, and so the same checksum."""
    pairs = Pair.objects.filter(discourse__corpus=corpus).exclude(provenance={})
    rows = pairs.values_list("discourse__number", "number", "provenance")
    stored = {(discourse, pair): provenance for discourse, pair, provenance in rows}
    if stored and any(
        stored.get((discourse.number, pair.number), {}) != kept_provenance(pair)
        for discourse in content.discourses
        for pair in discourse.pairs
    ):
        raise DisqError(
            f"There is a corpus {corpus.name!r} already, with the same pairs but other verdicts "
            "or labels. Choose another name."
        )


def _create(
    user: User | None,
    name: str,
    content: CorpusContent,
    checksum: str,
    on_batch: Callable[[int], None],
) -> Corpus:
    for leftover in leftovers():
        if isinstance(leftover, Corpus):
            sweep(leftover)
    corpus = Corpus(
        created_by=user,
        name=name,
        format=content.format,
        checksum=checksum,
        licence=content.licence,
        credit=content.credit,
        language=content.language or ENGLISH,
        skipped=content.skipped_counts,
    )
    try:
        with hidden_until_ready(corpus):
            save_report(corpus, content)
            judge = _imported_judge(user, corpus, name, content)
            for start in range(0, len(content.discourses), BATCH):
                _write(corpus, judge, content.discourses[start : start + BATCH])
                on_batch(min(start + BATCH, len(content.discourses)))
            _publish(user, corpus, name, judge)
    except IntegrityError:
        if winner := imported_before(name, checksum):  # another import was first
            return winner
        raise
    return corpus


def _publish(user: User | None, corpus: Corpus, name: str, judge: Judge | None) -> None:
    """Shows a corpus and its first bank in one transaction, so that neither is seen alone."""
    corpus.name, corpus.ready = name, True
    with ExitStack() as stack:
        bank = None
        if judge:
            with suppress(EmptyBank):
                first = propose_bank(corpus, judge=judge, **_AS_LISTED)
                bank = stack.enter_context(written(user, first.bank, corpus, first.facts))
        with transaction.atomic():
            corpus.save(update_fields=["name", "ready"])
            if bank:
                bank.publish()
            audit(user, f"Imported the corpus {name}")


def _imported_judge(
    user: User | None, corpus: Corpus, name: str, content: CorpusContent
) -> Judge | None:
    if not content.pair_count:
        return None
    return Judge.objects.create(
        created_by=user,
        corpus=corpus,
        name=f"{name} (imported)",
        mode=Judge.Mode.IMPORTED,
        only_yes=all(pair.salient for discourse in content.discourses for pair in discourse.pairs),
    )


def _write(corpus: Corpus, judge: Judge | None, batch: Sequence[records.Discourse]) -> None:
    rows = [_discourse_row(corpus, record) for record in batch]
    insert(rows)
    if judge:
        stored = zip(rows, batch, strict=True)
        _write_pairs(judge, [(row.pk, pair) for row, record in stored for pair in record.pairs])


def _write_pairs(judge: Judge, pairs: list[tuple[int, records.Pair]]) -> None:
    """Saves (discourse key, pair) tuples. Linking by key is much faster than by object."""
    events = {
        (key, side, event.text): Event(
            discourse_id=key, side=side, text=event.text, spans=event.spans, extractor="imported"
        )
        for key, pair in pairs
        for side, event in ((1, pair.event1), (2, pair.event2))
    }
    insert(events.values())
    rows = [
        Pair(
            discourse_id=key,
            number=pair.number,
            event1_id=events[key, 1, pair.event1.text].pk,
            event2_id=events[key, 2, pair.event2.text].pk,
            true_forms=list(pair.true_forms),
            provenance=kept_provenance(pair),
        )
        for key, pair in pairs
    ]
    insert(rows)
    verdicts = [
        Verdict(judge_id=judge.pk, pair_id=row.pk, **imported_verdict(pair))
        for row, (_, pair) in zip(rows, pairs, strict=True)
    ]
    insert(verdicts)


def _discourse_row(corpus: Corpus, record: records.Discourse) -> Discourse:
    return Discourse(
        corpus_id=corpus.pk,
        number=record.number,
        source_id=record.id,
        arg1=record.arg1,
        arg2=record.arg2,
        sense=record.sense,
        connective=record.connective,
        context=record.context,
        document=record.document,
        relation_type=record.relation_type,
        other_senses=list(record.other_senses),
    )


def _replace_lost_bank(user: User | None, corpus: Corpus) -> None:
    judge = corpus.judges.filter(mode=Judge.Mode.IMPORTED).first()
    if judge is None or corpus.banks.exists():
        return
    # The first bank is the file's own. One that replaces a deleted bank heeds later labels.
    choices = {} if corpus.studies.verifying().exists() else _AS_LISTED
    with suppress(EmptyBank):
        freeze_bank(user, corpus, judge=judge, **choices)
