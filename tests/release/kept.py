"""What each release stored and exported, and how to tell whether any of it has been lost.

tests/fixtures/VERSION/ holds a data folder, a backup of it and its exports, made by
`make_fixtures`. All its labels, rulings, verdicts and answers are scripted.
"""

import csv
import errno
import hashlib
import json
import math
import re
import shutil
from contextlib import ExitStack, contextmanager
from io import BytesIO, StringIO
from zipfile import ZipFile

from tests.support.installation import ROOT
from tests.support.mock_endpoint import mock_endpoint
from tests.support.waiting import wait_for

FIXTURES = ROOT / "tests/fixtures"
RELEASES = sorted(path.parent for path in FIXTURES.glob("*/backup.zip"))
RENAMED_COLUMNS = {
    ("annotation.assignment", "has_place"): "has_slot",
    ("annotation.member", "survey_in"): "stocktake_in",
}
_REPORT = r"(^|report-\d\.json|/report)/"
# An exported folder asks today's questions. Its pairs must stay.
_TASKS = r"\.zip/(questions\.jsonl|README\.md|tasks/.*)$|/resampled$"
# What a later release corrected. Other tests check the corrected values.
CORRECTED = {
    "0.1.0": rf"{_REPORT}(balanced|text_blind|auc|auc_ci)$|{_TASKS}",
    "0.2.0": rf"{_REPORT}(version|calibrated|balanced/(?!forms|asks)\w+)$|{_TASKS}"
    r"|^ceiling\.json/.*/balanced$|^verdicts\.csv/\d+/claim$|judge/\d+/settings/protocol$"
    r"|^changes\.json/pairs/\d+/detail$",
}
PORT = 28613  # a stored job holds its endpoint's address, so this can never change


@contextmanager
def scripted_model():
    """The endpoint that the stored jobs asked. Waits while another test has its port."""

    def listen():
        try:
            return stack.enter_context(mock_endpoint(port=PORT))
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise

    with ExitStack() as stack:
        server = wait_for(listen, 300)
        server.tokens = _tokens
        yield server


def _tokens(prompt):
    """Probabilities that differ for each prompt, so that a misplaced answer shows."""
    p = 0.05 + 0.9 * int(hashlib.sha256(prompt.encode()).hexdigest()[:8], 16) / 16**8
    yes, no = ("True", "False") if "True" in prompt else ("Yes", "No")
    return sorted([(yes, p), (no, 0.99 - p)], key=lambda token: -token[1])


def unpack(release, name, folder):
    shutil.unpack_archive(release / f"{name}.tar.xz", folder, filter="data")


def _unzipped(data):
    with ZipFile(BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def parsed(name, data):
    """A file's content as dicts and lists. Of prose, which may be reworded, only its figures."""
    match name.rpartition(".")[2]:
        case "zip":
            return {inner: parsed(inner, content) for inner, content in _unzipped(data).items()}
        case "json":
            return json.loads(data)
        case "jsonl":
            return [json.loads(line) for line in data.splitlines()]
        case "csv":
            return list(csv.DictReader(StringIO(data.decode("utf-8-sig"), newline="")))
    return dict.fromkeys(re.findall(r"\d[\da-f]*(?:\.\d+)?", data.decode()))


def losses(old, new, path="", release=None):
    """Where `new` lacks or alters something of `old`. It may add keys and notes, but no rows."""
    corrected = release and CORRECTED.get(release.name)
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key not in new:
                yield f"{path}/{key} is gone"
            elif not (corrected and re.search(corrected, f"{path}/{key}")):
                yield from losses(value, new[key], f"{path}/{key}", release)
    elif isinstance(old, list) and isinstance(new, list):
        if re.search(r"/warnings$|/annotation\.edit/\d+/changes$", path):
            yield from (f"{path} lacks {entry!r}" for entry in old if entry not in new)
        elif len(old) != len(new):
            yield f"{path} had {len(old)} entries, and has {len(new)}"
        else:
            for index, values in enumerate(zip(old, new, strict=True)):
                yield from losses(*values, f"{path}/{index}", release)
    elif not _same(old, new):
        yield f"{path} was {old!r}, and is {new!r}"


def _same(old, new):
    if isinstance(old, float) and isinstance(new, float):
        return math.isclose(old, new, abs_tol=1e-12)  # the last digits vary between machines
    return type(old) is type(new) and old == new


def lost_rows(release, new_backup):
    """What a release's backup holds and a later one lacks, in any table and column."""
    return list(losses(_tables(release / "backup.zip"), _tables(new_backup), release=release))


def _tables(backup):
    files, tables = _unzipped(backup.read_bytes()), {}
    for name, table in json.loads(files.pop("disq-backup.json"))["tables"].items():
        lines = files.pop(f"{name}.jsonl").splitlines()
        columns = [RENAMED_COLUMNS.get((name, column), column) for column in table["columns"]]
        rows = (dict(zip(columns, json.loads(line), strict=True)) for line in lines)
        tables[name] = {row["id"]: row for row in rows}
    return tables | files
