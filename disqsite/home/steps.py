"""The steps from a corpus's import to its runs, and how far each corpus has come."""

from dataclasses import dataclass
from typing import Any

from django.db.models import OuterRef, QuerySet, Subquery
from django.template import Context, Library
from django.urls import reverse

from annotation.corpora.selectors import count_for_corpus
from annotation.models import Bank, Corpus, Discourse, Judge, Pair, Study
from evaluation.models import Run

register = Library()


@dataclass(frozen=True)
class Step:
    name: str
    count: int
    unit: str  # singular and plural, as the pluralize filter takes them
    address: str
    action: str = ""  # what an admin does to take this step
    action_address: str = ""


def with_counts(corpora: QuerySet[Corpus]) -> QuerySet[Corpus]:
    banks = Bank.objects.filter(corpus=OuterRef("pk")).order_by("-version")
    return corpora.annotate(
        counted_discourses=count_for_corpus(Discourse.objects.live(), "corpus"),
        counted_pairs=count_for_corpus(Pair.objects.live(), "discourse__corpus"),
        counted_judges=count_for_corpus(Judge.objects.all(), "corpus"),
        counted_studies=count_for_corpus(Study.objects.verifying(), "corpus"),
        counted_banks=count_for_corpus(Bank.objects.all(), "corpus"),
        counted_runs=count_for_corpus(Run.objects.filter(report__isnull=False), "bank__corpus"),
        latest_bank=Subquery(banks.values("pk")[:1]),
    )


def steps_of(corpus: Corpus) -> list[Step]:
    counted = hasattr(corpus, "latest_bank")
    facts = vars(corpus if counted else with_counts(Corpus.objects.all()).get(pk=corpus.pk))
    build, bank = reverse("corpus-build", args=[corpus.pk]), facts["latest_bank"]
    page, mine = corpus.get_absolute_url(), f"?corpus={corpus.pk}"
    return [
        Step("Import", facts["counted_discourses"], "discourse,discourses", page),
        Step("Events", facts["counted_pairs"], "pair,pairs", page, "Build a bank", build),
        Step(
            "Verdicts",
            facts["counted_judges"],
            "judge,judges",
            reverse("corpus-judges", args=[corpus.pk]),
            "Judge the pairs",
            build,
        ),
        Step(
            "Verification",
            facts["counted_studies"],
            "study,studies",
            reverse("studies") + mine,
            "Make a study",
            reverse("study-new") + mine,
        ),
        Step(
            "Bank",
            facts["counted_banks"],
            "version,versions",
            reverse("bank", args=[bank]) if bank else "",
            "Freeze a bank",
            reverse("bank-freeze", args=[corpus.pk]),
        ),
        Step(
            "Runs",
            facts["counted_runs"],
            "run,runs",
            reverse("runs") + mine,
            "Launch a run",
            f"{reverse('launch')}?bank={bank}" if bank else "",
        ),
    ]


@register.inclusion_tag("parts/steps.html", takes_context=True)
def corpus_steps(context: Context, corpus: Corpus) -> dict[str, Any]:
    steps = steps_of(corpus)
    _, events, verdicts, study, bank, runs = steps
    ahead = steps
    if events.count and not verdicts.count and (bank.count or not corpus.is_english):
        ahead = [bank, runs]  # whole arguments need no judge, and a bank shows that none was wanted
    following = next((step for step in ahead if not step.count), runs)
    # Every step can be repeated and verification is optional, so offer all that can be taken now.
    if verdicts.count:
        possible = [events, study, bank, runs]
    else:
        possible = [verdicts, bank, runs] if events.count else []  # the policy `all` needs no judge
    others = [step for step in possible if step.action_address and step is not following]
    return {"steps": steps, "following": following, "others": others, "user": context["user"]}
