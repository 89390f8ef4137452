"""Names that tell runs apart: the model, and each setting in which its runs differ."""

from collections.abc import Callable, Iterable
from pathlib import PurePath

from disq.support.grouping import grouped
from evaluation.models import Run

# The settings that tell apart models with the same short name, most useful first.
_SETTINGS: tuple[Callable[[Run], str], ...] = (
    lambda run: run.model_name,
    lambda run: run.provenance["dtype"],
    lambda run: "chat" if run.provenance["chat"] else "no chat",
    lambda run: "+".join(part[:8] for part in run.provenance["revision"].split("+")),
    lambda run: f"read as {run.provenance['reads']}",
    lambda run: run.provenance.get("extra_fields") or "no extra fields",
)


def identity(run: Run) -> tuple[str, ...]:
    """Give all that makes a started run's model a row of its own on a leaderboard."""
    return (run.short_name, *(setting(run) for setting in _SETTINGS))


def labels(runs: Iterable[Run]) -> dict[int, str]:
    """Name each run's model, by the run's id. A run that has not started has no settings yet."""
    found = {}
    for name, own in grouped(runs, lambda run: run.short_name).items():
        started = [run for run in own if run.provenance]
        telling = [setting for setting in _SETTINGS if len(set(map(setting, started))) > 1]
        for run in own:
            shown = ", ".join(setting(run) for setting in telling) if run.provenance else ""
            found[run.pk] = f"{name} ({shown})" if shown else name
    return found


def plain_labels(runs: Iterable[Run]) -> dict[int, str]:
    """Name each run's model for a reader: with its endpoint only if it was asked at several."""
    listed = list(runs)
    found = labels(listed)
    for name, own in grouped(listed, lambda run: PurePath(run.model_name).name).items():
        if len({run.endpoint_name for run in own}) == 1:
            whole = f"{name} at {own[0].endpoint_name}"
            found |= {run.pk: found[run.pk].replace(whole, name, 1) for run in own}
    return found


def labelled(runs: Iterable[Run]) -> list[tuple[Run, str, str]]:
    """List each run with the name of its model and of its protocol, for a table."""
    listed = list(runs)
    names, by_hash = labels(listed), {run.protocol_hash: run for run in listed}
    titles = {key: run.protocol.title for key, run in by_hash.items()}

    def protocol(run: Run) -> str:
        title = titles[run.protocol_hash]
        return f"{title} {run.protocol_hash[:8]}" if [*titles.values()].count(title) > 1 else title

    return [(run, names[run.pk], protocol(run)) for run in listed]


def subject_of(run: Run) -> str:
    return f"{run.bank}{f' ({run.scope})' if run.scope else ''}"


def bank_source(run: Run) -> dict[str, str]:
    """Name the bank behind a downloaded table, and say so if it was mined or audited."""
    mined = {"Senses": "mined, not annotated"} if run.bank.summary.get("mined") else {}
    models = ", ".join(run.bank.summary.get("audited_by", ()))
    audited = {"Audit": f"audited on suspects chosen by {models}"} if models else {}
    return {"Bank": subject_of(run), **mined, **audited}


def source_of(*runs: Run) -> dict[str, str]:
    """Name the model, bank and run behind a downloaded table."""
    names = plain_labels(runs)
    return {
        "Model": " and ".join(dict.fromkeys(names[run.pk] for run in runs)),
        **bank_source(runs[0]),
        "Run": " and ".join(str(run.pk) for run in runs),
        "Protocol": runs[0].protocol_name,
        "Asked in": " and in ".join(dict.fromkeys(run.asked_in for run in runs)),
    }
