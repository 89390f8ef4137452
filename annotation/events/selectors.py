"""Queries on a corpus's events and candidate pairs."""

from dataclasses import dataclass

from django.db.models import F, Max, Q, QuerySet, Sum

from annotation.judges.selectors import has_pairs, pairs_to_judge, with_relation
from annotation.models import Corpus, Discourse, Extraction, State
from disq.support.plurals import how_many


@dataclass(frozen=True)
class Candidates:
    discourses: int
    extracted: int
    with_imported_pairs: int  # and not extracted
    without_relation: int  # discourses whose sense has no question in the `standard` protocol
    pairs: int
    capped: int
    left_out_by_cap: int

    @property
    def warnings(self) -> list[str]:
        found = []
        if self.capped:
            found.append(
                f"The cap left out {how_many(self.left_out_by_cap, 'pair')} in "
                f"{how_many(self.capped, 'discourse')}. "
                "To add them, extract again with a higher cap."
            )
        if self.without_relation:
            found.append(
                f"{how_many(self.without_relation, 'discourse has', 'discourses have')} a sense "
                "with no event relation, and will be neither extracted nor judged."
            )
        return found


def to_extract(corpus: Corpus, cap: int, beside_imported: bool) -> QuerySet[Discourse]:
    """The discourses that are not yet extracted, or where a lower cap left pairs out."""
    unseen = Q(extraction=None) if beside_imported else Q(~has_pairs(), extraction=None)
    capped = Q(extraction__kept__lt=F("extraction__candidates")) & Q(extraction__kept__lt=cap)
    return with_relation(corpus).filter(unseen | capped)


def extractor_of(corpus: Corpus) -> str:
    """The name of what found the corpus's events. It is empty until some have been found."""
    done = Extraction.objects.filter(discourse__corpus=corpus)
    return done.values_list("extractor", flat=True).first() or ""


def most_pairs_kept(corpus: Corpus) -> int:
    """The most pairs that an extraction has given one discourse."""
    done = Extraction.objects.filter(discourse__corpus=corpus)
    return done.aggregate(most=Max("kept"))["most"] or 0


def candidates_of(corpus: Corpus) -> Candidates:
    done = Extraction.objects.filter(discourse__corpus=corpus, discourse__state=State.LIVE)
    capped = done.filter(kept__lt=F("candidates"))
    total = corpus.discourses.live().count()
    return Candidates(
        discourses=total,
        extracted=done.count(),
        with_imported_pairs=with_relation(corpus).filter(has_pairs(), extraction=None).count(),
        without_relation=total - with_relation(corpus).count(),
        pairs=pairs_to_judge(corpus).count(),
        capped=capped.count(),
        left_out_by_cap=capped.aggregate(n=Sum(F("candidates") - F("kept")))["n"] or 0,
    )


def next_pair_number(discourse: Discourse) -> int:
    """A number that no pair has had, in any version of this discourse."""
    versions = Discourse.objects.filter(corpus=discourse.corpus_id, number=discourse.number)
    return versions.aggregate(last=Max("pairs__number", default=-1))["last"] + 1
