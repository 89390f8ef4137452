from collections import Counter
from dataclasses import asdict

from django.db import transaction
from django.db.models import QuerySet

from annotation.models import Bank, Budget, Job, Queue, User
from annotation.platform.jobs.services import new_budget, resume_job, start_jobs
from annotation.platform.storage.locks import lock
from disq.backends.base import Conditions
from disq.errors import DisqError
from disq.support.hashing import data_hash
from evaluation.models import IMPORT_JOB, Experiment, Run
from evaluation.runs.chunks import first_chunks
from evaluation.runs.plans import Plan, identity_of


def launch(user: User | None, plan: Plan, foreground: bool = False) -> Experiment:
    runs = _unsaved_runs(user, plan, foreground)
    with transaction.atomic():
        _lock_banks(plan)
        return _save(plan, runs)


def launch_once(user: User | None, plan: Plan) -> tuple[Experiment, bool]:
    """Launches a plan unless the workers are on the same launch. Also says whether it is new."""
    runs = _unsaved_runs(user, plan, foreground=False)
    with transaction.atomic():
        _lock_banks(plan)
        active = Run.objects.filter(job__state__in=Job.ACTIVE, job__foreground=False)
        if twin := _same_launch(runs, active):
            budget = Budget.objects.filter(jobs__runs__experiment=twin).first()
            if (budget.limit if budget else None) == plan.max_cost:
                return twin, False
        return _save(plan, runs), True


def launch_or_resume(plan: Plan) -> Experiment:
    """Launches a plan in the foreground, or resumes the same launch if it is unfinished."""
    runs = _unsaved_runs(None, plan, foreground=True)
    experiment = _same_launch(runs, Run.objects.all())
    if not experiment:
        _refuse_if_begun_before(runs[0])
    jobs = Job.objects.filter(runs__experiment=experiment)
    unfinished = list(jobs.exclude(state=Job.State.DONE).distinct())
    if not (experiment and unfinished):
        return launch(None, plan, foreground=True)
    with transaction.atomic():
        jobs.update(budget=new_budget(plan.max_cost))  # what they have spent counts against it
        for job in unfinished:
            resume_job(job, foreground=True, anyway=plan.anyway)
    return experiment


def _refuse_if_begun_before(run: Run) -> None:
    """A command that an earlier release began now means other questions, so it cannot resume."""
    same = ("bank", "model_name", "endpoint_name", "protocol_name", "scope")
    begun = Run.objects.filter(report__isnull=True, **{name: getattr(run, name) for name in same})
    for old in begun if run.protocol.draws else ():
        if old.protocol.is_superseded:
            raise DisqError(
                f"{old} of {old.short_name} is unfinished, and has the questions of the "
                f"{old.protocol.title} protocol. Finish it with `disq job resume {old.job_id}`, or "
                "add --no-resume to start afresh with the new questions."
            )


def _same_launch(runs: list[Run], among: QuerySet[Run]) -> Experiment | None:
    """The latest experiment that has just these runs, and one of them `among` some others."""
    first, wanted = runs[0], Counter(map(_asked, runs))
    alike = among.filter(bank=first.bank).exclude(job__kind=IMPORT_JOB)
    alike = alike.filter(model_name=first.model_name, leaderboard=first.leaderboard)
    settings = {"chat": first.experiment.chat, "reuse": first.experiment.reuse}
    experiments = Experiment.objects.filter(pk__in=alike.values("experiment"), **settings)
    for one in experiments.order_by("-pk"):
        own = one.runs.select_related("job").defer("report", "resampled")
        if Counter(map(_asked, own)) == wanted:
            return one
    return None


def _asked(run: Run) -> str:
    """Hashes what a run asks, and of whom. Runs on one leaderboard have the same questions."""
    model = identity_of(run.job.params["model"])
    return data_hash([model, run.bank_id, run.leaderboard, asdict(run.variant)])


def _unsaved_runs(user: User | None, plan: Plan, foreground: bool) -> list[Run]:
    """Checks a plan, and makes its runs with their jobs and experiment. It needs no lock."""
    first, *others = {part.protocol.hash: part.protocol for part in plan.parts}.values()
    experiment = Experiment(
        created_by=user,
        protocol_data=first.data,
        other_protocols={each.hash: each.data for each in others},
        chat=plan.chat,
        reuse=plan.reuse,
    )
    runs = []
    for model, endpoint_name in plan.described_models:
        conditions = str(Conditions(**model["conditions"]))
        asked = f"{model['name']} ({conditions})" if conditions else model["name"]
        for part in plan.parts:
            job = Job(
                created_by=user,
                kind="run",
                title=f"Ask {asked} about {part.bank}",
                queue=Queue.INTERROGATE,
                unit="questions",
                total=part.question_count * len(plan.variants),
                params={"model": model},
                corpus_id=part.bank.corpus_id,
                foreground=foreground,
                anyway=plan.anyway or None,
            )
            runs += [
                Run(
                    experiment=experiment,
                    job=job,
                    bank=part.bank,
                    model_name=model["name"],
                    endpoint_name=endpoint_name,
                    **model["conditions"],
                    **asdict(variant),
                    numbers=part.numbers,
                    scope=plan.scope if part.numbers else "",
                    protocol_name=part.protocol.shown_name,
                    protocol_hash=part.protocol.hash,
                    leaderboard=part.leaderboard,
                    question_count=part.question_count,
                    warnings=plan.warnings(model["name"], part, variant.feature),
                )
                for variant in plan.variants
            ]
    return runs


def _lock_banks(plan: Plan) -> None:
    """Makes launches on a bank, and its deletion, take turns."""
    keys = {bank.pk for bank in plan.banks}
    if len(lock(Bank.objects.filter(pk__in=keys).only("pk"))) < len(keys):
        raise DisqError("A bank of this launch has just been deleted. Choose again.")


def _save(plan: Plan, runs: list[Run]) -> Experiment:
    experiment, budget, variants = runs[0].experiment, new_budget(plan.max_cost), len(plan.variants)
    experiment.save()
    jobs = [run.job for run in runs[::variants]]
    for job in jobs:
        job.budget = budget
    start_jobs([(job, first_chunks()) for job in jobs])
    Run.objects.bulk_create(runs)
    return experiment
