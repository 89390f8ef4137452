"""The job that reads a launch's banks, and then starts its pilots or its runs if asked to."""

from dataclasses import dataclass, replace
from typing import Literal

from annotation.models import Job, User
from annotation.platform.jobs.leases import Claim
from annotation.platform.jobs.page_jobs import page_job, start_page_job
from annotation.platform.jobs.records import loaded, stored
from annotation.platform.jobs.reporting import Report, require_active
from evaluation.models import Experiment
from evaluation.runs.pilots import start_pilots
from evaluation.runs.plans import Plan
from evaluation.runs.scans import Findings
from evaluation.runs.services import launch_once


@dataclass(frozen=True)
class Preparing:
    plan: Plan
    then: Literal["review", "pilot", "launch"]


@dataclass(frozen=True)
class Prepared:
    findings: list[Findings]
    experiment: Experiment | None = None
    is_new: bool = False


def start_preparing(user: User, asked: Preparing) -> Job:
    plan = asked.plan
    title = f"Reading {', '.join(map(str, plan.banks))} for a launch"
    records = 0 if plan.findings else round(sum(scan.effort for scan in plan.scans))
    return start_page_job(user, "launch", asked, title=title, records=records)


@page_job
def handle(claim: Claim, report: Report) -> Prepared:
    if claim.payload:  # a worker did it all, and died before it could say so
        return loaded(Prepared, claim.payload)
    asked, user = loaded(Preparing, claim.job.params), claim.job.created_by
    scans, findings = asked.plan.scans, list(asked.plan.findings)
    for scan in scans[len(findings) :]:
        findings.append(scan.read(lambda share: report((len(findings) + share) / len(scans))))
    plan = replace(asked.plan, findings=findings)
    prepared = Prepared(findings)
    if asked.then == "review":
        return prepared
    plan.check()
    with claim.keep():
        require_active(claim.job)
        if asked.then == "launch":
            prepared = Prepared(findings, *launch_once(user, plan))
        else:
            start_pilots(user, plan)
        claim.held().update(payload=stored(prepared))
    return prepared
