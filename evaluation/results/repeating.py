"""Writes the commands that would repeat a report's runs."""

import re
import shlex
from collections.abc import Iterator

import tomlkit

from disq.questioning.protocol import Protocol, load_protocol
from disq.questioning.protocol_files import PROTOCOLS, upgraded
from evaluation.models import Run
from evaluation.results.reports import PaperReport

_DRAWN_FROM = ", as in "  # in the scope of a sample that an audit carried over


def repeating_files(report: PaperReport) -> dict[str, str]:
    """Give repeat.sh, and the file of each protocol that its name alone would not bring back."""
    lines = ["# Run these in this folder. They need the banks and endpoints that they name."]
    files = {}
    for part in report.parts:
        lines += ["", _comment(f"{part.bank} has the hash {part.bank.hash}")]
        audited = {_asked_on(run) for run in part.board.runs} - {""}
        for run in part.board.runs:
            name = run.protocol.name
            if not _is_shipped(run.protocol):
                name = f"protocol-{run.protocol_hash[:8]}.toml"
                files[name] = _toml(run.protocol)
            bank = _asked_on(run) or str(part.bank)
            lines.append(_command(run, ["--bank", bank, "--protocol", name, *_options(run)]))
        for bank in sorted(audited):
            lines.append(f"disq audit {shlex.quote(bank)} --freeze  # freezes, and carries over")
    return files | {"repeat.sh": "\n".join(lines) + "\n"}


def _asked_on(run: Run) -> str:
    """Name the earlier bank of a carried run, if only that has its sample or fits its answers."""
    if banks := run.scope.split(_DRAWN_FROM)[1:]:
        return banks[0]
    return str(run.origin.bank) if run.provenance.get("outside") and run.origin != run else ""


def _is_shipped(protocol: Protocol) -> bool:
    """`paper` does not count: it has another wording where the authors' has been fetched."""
    name = protocol.name
    return name != "paper" and name in PROTOCOLS and load_protocol(name).hash == protocol.hash


def _toml(protocol: Protocol) -> str:
    data = {**upgraded(protocol.data), "name": protocol.name.removesuffix(" (edited)")}
    data.pop("as_released", None)  # release 0.1.0's mark, which no file may have
    return tomlkit.dumps(data)


def _command(run: Run, options: list[str]) -> str:
    facts = run.provenance
    if facts.get("outside"):
        words = ["disq", "score", "ANSWERS", "--model", run.model_name, *options]
        return _comment(f"Run {run.pk} was made with another tool: {shlex.join(words)}")
    if run.endpoint_name:
        options += ["--endpoint", run.endpoint_name]
    else:
        options += ["--dtype", facts["dtype"]]
        is_exact = re.fullmatch(r"[0-9a-f]{40}(\+.*)?", facts["revision"])
        if is_exact and not run.model_name.startswith("/"):
            options += ["--revision", facts["revision"]]
    first = run.origin
    options += ["--no-chat"] * (not first.experiment.chat) + ["--anyway"] * bool(first.job.anyway)
    return f"{shlex.join(['disq', 'evaluate', *options, '--', run.model_name])}  # run {run.pk}"


def _options(run: Run) -> Iterator[str]:
    # A run keeps its selection in words, as `Selection` writes them.
    scope = run.scope.partition(_DRAWN_FROM)[0]
    size, seed = [*re.findall(r"-?\d+", scope.replace(",", "")), "", ""][:2]
    given = {
        "--template": run.layout,
        "--paraphrase": run.paraphrase,
        "--feature": run.feature,
        "--sample" if seed else "--limit": size or ("1" if run.scope else ""),
        "--seed": seed,
        "--reasoning": run.reasoning,
        "--max-tokens": str(run.max_tokens or ""),
    }
    for flag, value in given.items():
        if value not in ("", "plain", "none", "off"):
            yield from (flag, value)


def _comment(text: str) -> str:
    return f"# {' '.join(text.split())}"
