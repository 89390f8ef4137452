"""Chooses the runs of a report, and what its models and banks are called."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import PurePath

from annotation.models import Bank, User
from disq.errors import DisqError, check_choice
from disq.exhibits.words import BLIND_RULE
from disq.support.grouping import grouped
from evaluation.models import Run
from evaluation.results.reports import PaperReport, Part
from evaluation.results.selectors import Leaderboard
from evaluation.runs.labels import plain_labels, subject_of
from evaluation.runs.selectors import whole_runs


def report_on(
    user: User,
    banks: Sequence[Bank],
    models: Collection[str],
    names: Mapping[str, str],
    keys: Sequence[str],
    without: Collection[str] = (),
) -> PaperReport:
    """Report on these `models`, or on all. `keys` begin the keys of the leaderboards to take."""
    runs = whole_runs(user).filter(bank__hash__in=[bank.hash for bank in banks]).defer("report")
    labels = plain_labels(runs)
    for key in keys:
        check_choice("leaderboard", key, {run.leaderboard[: max(8, len(key))] for run in runs})
    for model in models if runs else ():
        check_choice("model", model, _called(runs, labels))
    wanted = [run for run in runs if not models or {*models} & {*_called([run], labels)}]
    wanted = [run for run in wanted if labels[run.pk] not in without]
    for key in keys:  # or another leaderboard of its bank would stand in for it
        if not any(run.leaderboard.startswith(key) for run in wanted):
            raise DisqError(
                f"The leaderboard {key[:8]} has none of the chosen models. Choose one of its "
                "models too, or omit it."
            )
    chosen = [
        (bank, own)
        for bank in {bank.hash: bank for bank in banks}.values()
        for own in _boards(bank, [run for run in wanted if run.bank.hash == bank.hash], keys)
    ]
    plain = [bank.name.removeprefix("file/") for bank, _ in chosen]
    titles = [
        name if plain.count(name) == 1 else f"{bank} {run.protocol_name} {run.leaderboard[:8]}"
        for name, (bank, (run, *_)) in zip(plain, chosen, strict=True)
    ]
    for name in names:
        check_choice("model or bank", name, [*_called(runs, labels), *titles])
    shown = {run.pk: _renamed(run, labels[run.pk], names) for _, own in chosen for run in own}
    parts = [
        Part(names.get(title, title), bank, Leaderboard(user, own[-1], lambda _: shown))
        for title, (bank, own) in zip(titles, chosen, strict=True)
    ]
    rows = len({*shown.values()} - {BLIND_RULE})
    if rows < len({labels[pk] for pk in shown}) or len({part.title for part in parts}) < len(parts):
        raise DisqError("Two rows or banks would have the same name. Give each its own.")
    if empty := next((part for part in parts if not any(s.score for s in part.standings)), None):
        raise DisqError(
            f"{empty.bank} has no score with plain phrases and no feature. Run a model that way, "
            "on enough discourses."
        )
    return PaperReport(parts)


def names_in(texts: Iterable[str]) -> dict[str, str]:
    names = {old.strip(): new.strip() for old, _, new in (text.partition("=") for text in texts)}
    if not all(names.values()):
        raise DisqError("Write a name as OLD=NEW, such as gpt-4o-mini=Mini.")
    return names


def _boards(bank: Bank, runs: list[Run], keys: Sequence[str]) -> list[list[Run]]:
    """Give the runs of each leaderboard that was chosen, or of the only one that is no trial."""
    boards = grouped(runs, lambda run: run.leaderboard)
    if not boards:
        earlier = f", name an earlier version such as {bank.name}@1" * (bank.version > 1)
        raise DisqError(
            f"{bank} has no finished run to report. Run a model on it{earlier}, or omit it."
        )
    if taken := [own for key, own in boards.items() if key.startswith(tuple(keys))]:
        return taken
    largest = max(boards.values(), key=lambda own: own[0].question_count)
    sizes = {
        (run.short_name, run.protocol_hash, run.variant): run.question_count for run in largest
    }
    others = [run for run in runs if run not in largest]
    if all(
        r.question_count < sizes.get((r.short_name, r.protocol_hash, r.variant), 0) for r in others
    ):
        return [largest]
    choices = "".join(
        f"\n  {key[:8]}: {subject_of(own[0])} under {own[0].protocol.title}, with "
        + ", ".join(sorted({run.short_name for run in own}))
        for key, own in boards.items()
    )
    raise DisqError(
        f"The runs of {bank} were not all asked the same questions, so they cannot share a column. "
        f"Choose one or more with --leaderboard KEY, or `leaderboard` in REST:{choices}"
    )


def _called(runs: Iterable[Run], labels: Mapping[int, str]) -> list[str]:
    """List what a user may call these runs' models."""
    names = ((labels[run.pk], run.model_name, PurePath(run.model_name).name) for run in runs)
    return sorted({name for own in names for name in own})


def _renamed(run: Run, label: str, names: Mapping[str, str]) -> str:
    """A row's new name replaces its whole label. A model's keeps the conditions after it."""
    base = PurePath(run.model_name).name
    new = names.get(run.model_name) or names.get(base, base)
    return names.get(label, new + label.removeprefix(base))
