"""Says how far people's labels, rulings and edits have overtaken a frozen bank."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice

from django.db.models import Q

from annotation.banks.selectors import bank_discourses
from annotation.models import Bank, Corpus, Item, Pair, State
from annotation.platform.storage.database import snapshot
from annotation.studies.results.decisions import Evidence
from disq import records
from disq.scoring.warnings import OUT_OF_DATE
from disq.support.plurals import how_many

# Each fault's words, with the noun that it counts.
_FAULTS = {
    "rejected": ("holds {} that people reject or dispute", "pair"),
    "edited": ("holds {} that reviewers have excluded or replaced", "pair"),
    "lapsed": ("holds {} whose confirmation or acceptance no longer counts", "pair"),
    "details": ("has an old connective or other senses in {}", "discourse"),
    "true": ("asks {} that people find true or dispute", "counterfactual"),
    "lacking": ("lacks {} that people have confirmed", "pair"),
}


def outdated_warnings(bank: Bank) -> list[str]:
    """One warning with the counts, or none if the bank agrees with all that people have decided."""
    counts = _differences(bank, bank.corpus) if bank.corpus else Counter()
    faults = [
        text.format(how_many(counts[fault], noun))
        for fault, (text, noun) in _FAULTS.items()
        if counts[fault]
    ]
    if not faults:
        return []
    listed = ", and ".join(filter(None, [", ".join(faults[:-1]), faults[-1]]))
    later = Bank.objects.filter(name=bank.name, version__gt=bank.version).order_by("version").last()
    remedy = f"There is a later version, {later}." if later else "Freeze a new version."
    return [f"{bank} {OUT_OF_DATE} {listed}. {remedy}"]


@snapshot()
def _differences(bank: Bank, corpus: Corpus) -> Counter[str]:
    evidence, counts, lacking = Evidence(corpus), Counter[str](), set()
    for pair, frozen in _seen_by_people(bank, corpus):
        said = evidence.on(pair)
        if frozen is None:
            if said.holds and pair.state == State.LIVE:
                lacking.add(pair.pk)
        elif said.against:
            counts["rejected"] += 1
        elif pair.state != State.LIVE:
            counts["edited"] += 1
        else:
            basis = frozen.provenance.get("basis")
            unaccepted = basis == records.REVIEWED and pair.edited and not pair.accepted
            counts["lapsed"] += not said.holds and (basis == records.CONFIRMED or unaccepted)
            counts["true"] += len({*said.true_forms} - {*frozen.true_forms})
    # A freeze may leave out unfinished pairs on purpose.
    counts["lacking"] = len(lacking - evidence.unfinished().keys()) if lacking else 0
    counts["details"] = sum(_has_old_details(bank, corpus))
    return counts


def _has_old_details(bank: Bank, corpus: Corpus) -> Iterator[bool]:
    """Compares the connectives and other senses, whose edits retire no pair."""
    edited = corpus.discourses.filter(number__in=corpus.edits.values("discourse_number"))
    # A bank pools the senses of equal arguments, so an edit also reaches their other discourses.
    related = corpus.discourses.current().filter(arg1__in=edited.values("arg1"))
    rows = {row.number: row for row in related.defer("context")}
    senses: dict[tuple[str, str], set[str]] = defaultdict(set)
    for row in rows.values():
        senses[row.arg1, row.arg2] |= {row.sense, *row.other_senses}
    numbers = iter(rows)
    while batch := list(islice(numbers, 500)):
        for old in bank_discourses(bank, batch):
            row = rows[old.number]
            if (old.arg1, old.arg2, old.sense) == (row.arg1, row.arg2, row.sense):
                now = row.connective, senses[row.arg1, row.arg2]
                yield (old.connective, {old.sense, *old.other_senses}) != now


def _seen_by_people(bank: Bank, corpus: Corpus) -> Iterator[tuple[Pair, records.Pair | None]]:
    """The pairs that people may have decided on, each with the bank's copy if it has one."""
    items = Item.objects.filter(study__in=corpus.studies.verifying())
    answered = Q(assignments__isnull=False) | Q(adjudications__isnull=False)
    seen = (
        Q(pk__in=items.filter(answered | Q(right_answer__isnull=False)).values("pair"))
        | Q(discourse__number__in=corpus.edits.values("discourse_number"))
        | Q(provenance__no_labels__gt=0)
        | Q(provenance__ruling=False)
        | Q(provenance__gold_answer=False)
    )
    if records.CONFIRMED in bank.summary.get("bases", ()):  # by a study that may be deleted
        confirmed = bank.discourses.filter(data__icontains=records.CONFIRMED)
        seen |= Q(discourse__number__in=confirmed.values("number"))
    pairs = Pair.objects.filter(seen, discourse__corpus=corpus).order_by("discourse")
    rows = pairs.select_related("discourse", "event1", "event2").iterator(500)
    while batch := list(islice(rows, 500)):
        discourses = bank_discourses(bank, {pair.discourse.number for pair in batch})
        frozen = {(one.number, pair.number): pair for one in discourses for pair in one.pairs}
        yield from ((pair, frozen.get((pair.discourse.number, pair.number))) for pair in batch)
