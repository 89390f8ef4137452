"""The home page: each corpus's way from import to runs."""

from dataclasses import dataclass

from django.db.models import OuterRef, QuerySet, Subquery
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from annotation.corpora.access import corpora_for
from annotation.corpora.selectors import count_for_corpus
from annotation.corpora.uploads import uploads_for
from annotation.jobs.selectors import jobs_for
from annotation.models import Bank, Corpus, Discourse, Job, Judge, Pair, Study
from annotation.pages import Request, page_of, researchers
from evaluation.models import Run


@dataclass(frozen=True)
class Step:
    name: str
    count: int
    unit: str  # singular and plural, as the pluralize filter takes them
    address: str
    action: str = ""  # what an admin does to take this step
    action_address: str = ""


def home(request: Request) -> HttpResponse:
    corpora = with_counts(corpora_for(request.user)).order_by("-pk")
    jobs = jobs_for(request.user).filter(state__in=Job.ACTIVE).order_by("pk")[:5]
    return render(request, "home.html", {"corpora": page_of(request, corpora, 10), "jobs": jobs})


@researchers
def job_page(request: Request, pk: int) -> HttpResponse:
    """Leads to the page that shows a job's progress, and later its result."""
    job = get_object_or_404(jobs_for(request.user), pk=pk)
    if runs := list(job.runs.all()[:2]):
        return redirect(runs[0] if len(runs) == 1 else runs[0].experiment)
    if job.corpus:
        return redirect("corpus-build" if request.user.is_admin else "corpus-judges", job.corpus.pk)
    return redirect(uploads_for(request.user).filter(job=job, imported=False).first() or "corpora")


def with_counts(corpora: QuerySet[Corpus]) -> QuerySet[Corpus]:
    banks = Bank.objects.filter(corpus=OuterRef("pk")).order_by("-version")
    return corpora.annotate(
        counted_discourses=count_for_corpus(Discourse.objects.all(), "corpus"),
        counted_pairs=count_for_corpus(Pair.objects.all(), "discourse__corpus"),
        counted_judges=count_for_corpus(Judge.objects.all(), "corpus"),
        counted_studies=count_for_corpus(Study.objects.all(), "corpus"),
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
