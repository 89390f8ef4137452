"""Finding corpora whose arguments were imported in the wrong order from DISRPT files."""

from collections.abc import Iterator

from django.db.models import Q

from annotation.models import Corpus, Discourse

# A DISRPT id, which survives an export and a second import: document, tokens, tokens.
_DISRPT_ID = r":[0-9][0-9,-]*:[0-9][0-9,-]*$"
_ARG1_LEADS = Q(sense__contains=".Result") | Q(sense__endswith=".Precedence")


def reversed_corpora() -> Iterator[tuple[Corpus, int]]:
    """Yields each corpus in which Arg2 leads in most Results, or in most Precedences, with a count.

    In the treebanks themselves it hardly ever does.
    """
    for corpus in Corpus.objects.filter(ready=True).order_by("name"):
        rows = corpus.discourses.live().filter(_ARG1_LEADS, source_id__regex=_DISRPT_ID)
        orders: dict[str, list[bool]] = {}
        for row in rows.iterator():
            if (leads := _arg2_leads(row)) is not None:
                orders.setdefault(row.sense.split(".")[0], []).append(leads)
        if count := sum(sum(leads) for leads in orders.values() if sum(leads) > len(leads) / 2):
            yield corpus, count


def doubtful_corpora() -> list[Corpus]:
    """The corpora from GUM's or PCC's `.rels`, read before connectives helped to tell the order."""
    earlier = Corpus.objects.filter(ready=True, format="disrpt", report=None).order_by("name")
    documents = r"^(GUM_|GENTLE_|maz-)"
    return [c for c in earlier if c.discourses.filter(document__regex=documents).exists()]


def _arg2_leads(row: Discourse) -> bool | None:
    """Whether Arg2 stands before Arg1 in the context, or None if that cannot be seen."""
    context, arg1, arg2 = (
        "".join(filter(str.isalnum, text)) for text in (row.context, row.arg1, row.arg2)
    )
    first, second = context.find(arg1[:20]), context.find(arg2[:20])
    return None if min(first, second) < 0 or first == second else second < first
