"""Checks of the set-up and the data. Each problem comes with its fix."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from celery import current_app
from django.conf import settings
from django.core import checks
from django.db import Error, connection
from django.db.models import F, Q

from annotation.banks.selectors import load_bank
from annotation.corpora.importing.reversals import doubtful_corpora, reversed_corpora
from annotation.models import Bank, Discourse, Job
from annotation.platform.jobs.selectors import live_workers, queue_states
from annotation.platform.storage.database import explain
from annotation.platform.storage.hidden import describe, leftovers
from disq.errors import DisqError
from disq.support.grouping import grouped
from disqsite.upkeep.schema import upgrade

LITTLE_ROOM = 200 * 2**20
_MOST_NAMED = 10


@dataclass(frozen=True)
class Finding:
    check: str
    state: Literal["ok", "note", "problem"]
    detail: str


class Note(str):
    """A check's result that is worth knowing, but is no problem."""


def examine() -> Iterator[Finding]:
    yield _finding("data folder", _folder)
    yield (database := _finding("database", _database))
    yield _finding("broker", _broker)
    if database.state != "problem":
        yield _finding("workers", _workers)
        yield _finding("banks", _banks)
        yield _finding("corpora", _corpora)
        yield _finding("connectives", _connectives)
        yield _finding("leftovers", _leftovers)
    yield _finding("device", _device)
    yield _finding("address", _address)


def _finding(name: str, check: Callable[[], str]) -> Finding:
    try:
        detail = check()
    except DisqError as error:
        return Finding(name, "problem", str(error))
    except Error as error:
        return Finding(name, "problem", explain(error))
    return Finding(name, "note" if isinstance(detail, Note) else "ok", detail)


def _folder() -> str:
    folder = settings.DISQ_HOME
    try:
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            file.write(b"DiSQ")
    except OSError as error:
        raise DisqError(
            f"Cannot write in {folder} ({error.strerror}). Make room, or change DISQ_HOME."
        ) from error
    free = shutil.disk_usage(folder).free
    if free < LITTLE_ROOM:
        raise DisqError(f"{folder} has only {free / 2**20:.0f} MB free. Make room there.")
    return f"{folder}, with {free / 2**30:.1f} GB free"


def _database() -> str:
    copy = upgrade()
    name = connection.settings_dict["NAME"]
    if connection.vendor != "sqlite":
        return f"PostgreSQL, {name} on {connection.settings_dict['HOST'] or 'this host'}"
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA quick_check(1)")
        verdict = " ".join(cursor.fetchone()[0].split())
    if verdict != "ok":
        raise DisqError(
            f"{name} is damaged ({verdict}). Move it away, and load a backup with `disq restore`."
        )
    return f"SQLite, {name}" + (f". Upgraded it, and left a copy in {copy}" if copy else "")


def _broker() -> str:
    if settings.CELERY_BROKER_URL.startswith("memory:"):
        return "None is set, so workers find their work in the database."
    with current_app.connection_for_write() as broker:
        try:
            broker.ensure_connection(max_retries=0)
        except Exception as error:  # each transport has errors of its own
            raise DisqError(
                f"Cannot reach {broker.as_uri()} ({error}). "
                "Start Redis, or correct CELERY_BROKER_URL."
            ) from error
        return f"Redis, {broker.as_uri()}"


def _workers() -> str:
    unserved = [queue for queue in queue_states() if not queue.workers]
    if waiting := ",".join(queue.name for queue in unserved if queue.jobs):
        raise DisqError(f"Jobs wait for a worker. Start one: disq worker --queues {waiting}")
    running = live_workers().count()
    if not running:
        return Note("None is running. `disq serve` starts its own; `disq worker` starts one.")
    if names := ",".join(queue.name for queue in unserved):
        return Note(f"{running} running, but none for {names}: disq worker --queues {names}")
    return f"{running} running, and every queue is served"


def _banks() -> str:
    banks = list(Bank.objects.order_by("name", "version"))
    if changed := ", ".join(str(bank) for bank in banks if not _intact(bank)):
        raise DisqError(
            f"The text of {changed} no longer matches its hash, so its scores cannot be "
            "reproduced. Restore a backup with `disq restore`, or freeze a new version."
        )
    return f"{len(banks)} checked against their hashes"


def _intact(bank: Bank) -> bool:
    try:
        return load_bank(bank).hash == bank.hash
    except (KeyError, TypeError, ValueError):
        return False


def _corpora() -> str:
    again = "Import the .rels files again under a new name, and build the banks again from that."
    names = ", ".join(corpus.name for corpus in doubtful_corpora())
    doubtful = f"Some explicit relations of {names} may be reversed. " if names else ""
    if found := [f"{corpus.name} ({count:,})" for corpus, count in reversed_corpora()]:
        raise DisqError(
            f"Arg1 and Arg2 are reversed in the Results or Precedences of {', '.join(found)}, "
            f"so their questions and scores are wrong. {doubtful}{again}"
        )
    return Note(doubtful + again) if doubtful else "No corpus from DISRPT is seen to be reversed."


def _connectives() -> str:
    """Release 0.2.0 kept the connective through a change of sense or a swap."""
    swapped = Q(arg1=F("original__arg2")) | Q(arg2=F("original__arg1"))
    kept = Discourse.objects.live().filter(corpus__ready=True, connective=F("original__connective"))
    rows = kept.filter(swapped | ~Q(sense=F("original__sense"))).exclude(connective="")
    found = rows.order_by("corpus__name", "number").values_list("corpus__name", "number")
    if named := "; ".join(
        f"{corpus}: {', '.join(str(number) for _, number in own)}"
        for corpus, own in grouped(found, lambda row: row[0]).items()
    ):
        return Note(
            "These discourses have a new sense or swapped arguments, but their old connective "
            f"({named}). If it no longer fits, change it in Review with S, and freeze again."
        )
    return "No discourse has kept its connective through a new sense or a swap."


def _leftovers() -> str:
    if found := [describe(row) for row in leftovers() if not isinstance(row, Job)]:
        more = f" and {len(found) - _MOST_NAMED:,} more" if len(found) > _MOST_NAMED else ""
        return Note(
            f"An interrupted import, freeze or deletion left hidden remains of "
            f"{', '.join(found[:_MOST_NAMED])}{more}. The next start of `disq serve` removes them."
        )
    return "No interrupted import, freeze or deletion has left anything."


def _device() -> str:
    import torch

    from disq.backends.local.devices import choose_device
    from disq.backends.local.gpus import unusable_gpu

    try:
        device = choose_device(settings.DISQ_DEVICE)
    except DisqError as error:
        raise DisqError(f"{error} DISQ_DEVICE sets it.") from error
    if device == "auto" or device.startswith("cuda"):
        names = map(torch.cuda.get_device_name, range(torch.cuda.device_count()))
        return f"{device}, of {', '.join(names)}"
    if settings.DISQ_DEVICE == "auto" and device == "cpu" and (unused := unusable_gpu()):
        return Note(f"cpu. {unused}")
    return device


def _address() -> str:
    if settings.DISQ_URL.scheme != "https":
        if settings.DISQ_URL.netloc:
            return Note("Passwords cross the network in the clear. Serve DISQ_URL over HTTPS.")
        return "DISQ_URL is not set, which suits one machine."
    if issues := checks.run_checks(include_deployment_checks=True, tags=[checks.Tags.security]):
        raise DisqError(" ".join(issue.msg for issue in issues).replace("SECRET", "DISQ_SECRET"))
    return f"{settings.DISQ_URL.geturl()}/, and Django's deployment checks pass"
