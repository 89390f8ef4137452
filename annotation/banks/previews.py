"""What the freeze page shows of a proposal, as plain data that a job can store."""

from collections import defaultdict
from dataclasses import asdict
from typing import Any

from annotation.banks.proposals import Candidate, Proposal
from disq.banks.changes import KINDS, Change

MOST_LISTED = 500  # pairs in each list
_TITLES = {"changes": "Pairs that change", "entering": "Pairs that enter", **KINDS}


def preview_of(proposal: Proposal) -> dict[str, Any]:
    """Counts are lists of (reason, count), since PostgreSQL does not keep the order of keys."""
    changes, same = proposal.changes, proposal.same_as
    return {
        "version": proposal.version,
        "hash": proposal.bank.hash,
        "fingerprint": proposal.fingerprint,
        "pairs": proposal.bank.pair_count,
        "discourses": len(proposal.bank.discourses),
        "bases": list(proposal.bases.items()),
        "left_out": list(proposal.reasons_left_out.items()),
        "unfinished": list(proposal.reasons_unfinished.items()),
        "warnings": proposal.warnings,
        "same_as": same and {"name": str(same), "pk": same.pk},
        "changes": changes
        and {
            "old": changes.old,
            "summary": changes.summary,
            "unchanged": changes.unchanged,
            "same_questions": changes.same_questions,
        },
        "lists": {
            name: {"count": len(rows), "rows": [_row(one) for one in rows[:MOST_LISTED]]}
            for name, rows in _lists(proposal).items()
        },
    }


def listed(preview: dict[str, Any], show: str) -> dict[str, Any]:
    """The title, count and rows of the list that `show` names: by default, the changes."""
    lists = preview["lists"]
    show = show or ("changes" if "changes" in lists else "entering")
    title = _TITLES.get(show, f"Pairs: {show}" if show in lists else "Pairs")
    return {"title": title, **lists.get(show, {"count": 0, "rows": []})}


def _lists(proposal: Proposal) -> dict[str, list[Candidate | Change]]:
    lists = defaultdict[str, list[Candidate | Change]](list)
    for change in proposal.changes.pairs if proposal.changes else ():
        lists["changes"].append(change)
        lists[change.kind].append(change)
    for one in proposal.candidates:
        lists[one.outcome.why].append(one)
        if one.outcome.enters:
            lists["entering"].append(one)
        if one.open_item:
            lists[one.open_item.reason].append(one)
    return lists


def _row(one: Candidate | Change) -> dict[str, Any]:
    return asdict(one) | ({"label": one.label} if isinstance(one, Change) else {})
