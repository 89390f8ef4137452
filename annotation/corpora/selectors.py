import re
from collections.abc import Iterator

from django.db.models import Count, Exists, OuterRef, Prefetch, Q, QuerySet, Subquery
from django.db.models.fields.json import KT
from django.db.models.functions import Coalesce

from annotation.models import Corpus, Discourse, Event, Judge, Pair, User, Verdict
from annotation.models.verdicts import SAID
from annotation.platform.access import corpora_for
from disq.readers.table import EXPORT_COLUMNS
from disq.records import MINED
from disq.tables import table_lines


def count_for_corpus(rows: QuerySet, path: str) -> Coalesce:
    """A subquery that counts each corpus's rows. `path` is the lookup from a row to its corpus."""
    own = rows.filter(**{path: OuterRef("pk")}).order_by().values(path)
    return Coalesce(Subquery(own.annotate(count=Count("pk")).values("count")), 0)


def corpora_with_counts(user: User) -> QuerySet[Corpus]:
    return (
        corpora_for(user)
        .annotate(
            discourse_count=count_for_corpus(Discourse.objects.live(), "corpus"),
            pair_count=count_for_corpus(Pair.objects.live(), "discourse__corpus"),
        )
        .order_by("name")
    )


def sense_counts(corpus: Corpus) -> dict[str, int]:
    """Discourses by sense, the commonest first."""
    counts = corpus.discourses.live().values_list("sense").annotate(count=Count("pk"))
    return dict(counts.order_by("-count", "sense"))


def source_labels(corpus: Corpus) -> list[str]:
    """The labels that an RST corpus gives to its links."""
    if corpus.format != "rst":
        return []
    pairs = Pair.objects.live().filter(discourse__corpus=corpus)
    labels = pairs.annotate(label=KT("provenance__source_label")).values_list("label", flat=True)
    return sorted(filter(None, labels.order_by().distinct()))


def is_mined(corpus: Corpus) -> bool:
    return corpus.discourses.filter(relation_type=MINED).exists()


def search_discourses(
    discourses: QuerySet[Discourse], text: str = "", sense: str = "", label: str = ""
) -> QuerySet[Discourse]:
    found = discourses.order_by("number")
    if sense:
        found = found.filter(sense=sense)
    if label:
        linked = Pair.objects.live().filter(provenance__source_label=label)
        found = found.filter(Exists(linked.filter(discourse=OuterRef("pk"))))
    if text:
        found = found.filter(
            _holds(text, "arg1", "arg2", "connective", "document")
            | Q(source_id=text)
            | Exists(Event.objects.live().filter(_holds(text, "text"), discourse=OuterRef("pk")))
        )
    return found


def with_pairs(discourses: QuerySet[Discourse], judge: Judge | None) -> QuerySet[Discourse]:
    """Prefetches the discourses' pairs, with their events and the judge's `verdict`."""
    verdict = Verdict.objects.filter(judge=judge.pk if judge else None, pair=OuterRef("pk"))
    pairs = Pair.objects.live().select_related("event1", "event2").order_by("number")
    return discourses.prefetch_related(
        Prefetch("pairs", pairs.annotate(verdict=Subquery(verdict.values(word=SAID))))
    )


def corpus_lines(corpus: Corpus, format: str) -> Iterator[str]:
    """Exports one row per discourse, with licence and credit, in a form that imports again."""
    live = corpus.discourses.live().order_by("number")
    more = ("other_senses",) if live.exclude(other_senses=[]).exists() else ()
    own = (*EXPORT_COLUMNS[:-2], *more)
    shared = {"licence": corpus.licence, "credit": corpus.credit, "language": corpus.language}
    rows = (
        dict(zip(own, values, strict=True)) | shared
        for values in live.values_list("source_id", *own[1:]).iterator()
    )
    return table_lines((*own, *shared), rows, format)


def _holds(text: str, *fields: str) -> Q:
    # SQLite's LIKE ignores the case of ASCII letters only.
    lookup, value = ("icontains", text) if text.isascii() else ("iregex", re.escape(text))
    return Q(*((f"{field}__{lookup}", value) for field in fields), _connector=Q.OR)
