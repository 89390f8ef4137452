"""Downloading known public corpora and banks, at a pinned commit and against a checksum."""

import ast
import hashlib
import json
import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from disq.errors import DisqError
from disq.readers import CorpusContent, ReadOptions, read_corpus
from disq.support.files import written_whole

_MAX_BYTES = 20_000_000  # for one file; the largest that we know has under a tenth of that


@dataclass(frozen=True, slots=True)
class Source:
    summary: str
    licence: str
    credit: str
    repository: str
    commit: str
    folders: Sequence[str]
    files: Sequence[str]
    sha256: str
    wording_script: str = ""
    wording_sha256: str = ""
    written_folder: str = ""  # CoNLL-U files with the last folder's tokenised texts as written
    written_sha256: str = ""

    @property
    def paths(self) -> list[str]:
        return [f"{folder}/{file}" for folder in self.folders for file in self.files]

    @property
    def written_paths(self) -> list[str]:
        return [f"{self.written_folder}/{f}.conllu" for f in self.files if self.written_folder]


class _NotFoundError(DisqError):
    pass


def known_sources() -> dict[str, Source]:
    catalogue = tomllib.loads((files("disq.readers") / "fetch.toml").read_text("utf-8"))
    return {name: Source(**fields) for name, fields in catalogue.items()}


def source_named(name: str) -> Source:
    sources = known_sources()
    if name.lower() not in sources:
        raise DisqError(
            f"There is nothing named {name!r} to fetch. Choose from {', '.join(sources)}."
        )
    return sources[name.lower()]


def fetch_corpus(
    source: Source,
    base_url: str,
    options: ReadOptions | None = None,
    on_file: Callable[[], None] = lambda: None,
) -> CorpusContent:
    found, warnings = _download_all(source, base_url, source.paths, source.sha256, on_file), []
    if written := source.written_paths:  # the reader restores the tokenised texts by these
        try:
            found |= _download_all(source, base_url, written, source.written_sha256, on_file)
        except _NotFoundError as error:  # a mirror may hold only the annotations and raw texts
            warnings.append(f"{error} Without that file the text stays tokenised, as in `is n't`.")
    with TemporaryDirectory(prefix="disq-") as scratch:
        folder = Path(scratch, source.repository.split("/")[-1])
        for path, data in found.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(data)
        content = read_corpus(folder, options, root=Path(scratch))
    content = replace(content, warnings=(*warnings, *content.warnings))
    return replace(content, licence=source.licence, credit=source.credit)


def fetch_wording(source: Source, base_url: str) -> dict[str, str]:
    found = _download_all(source, base_url, [source.wording_script], source.wording_sha256)
    return wording_in(found[source.wording_script].decode())


def wording_in(script: str) -> dict[str, str]:
    """Extract the instruction from the authors' generator script. It is parsed, never run."""
    headers, hints = [], []
    for node in ast.walk(ast.parse(script)):
        match node:
            case ast.Assign([ast.Name("header")], ast.Constant(str(text))):
                headers.append((node.lineno, text.strip()))
            case ast.AugAssign(ast.Name("item"), _, ast.Constant(str(text))) if "context" in text:
                hints.append((node.lineno, text.strip()))
    if not headers or not hints:
        raise DisqError("The authors' script does not hold their wording where it is expected.")
    *task, answer_hint = re.split(r"(?<=\.) (?=[A-Z])", min(headers)[1])
    return {"task": " ".join(task), "answer_hint": answer_hint, "context_hint": min(hints)[1]}


def save_wording(wording: Mapping[str, str], source: Source, path: Path) -> None:
    lines = [f"# From {source.repository} at {source.commit} (CC BY 4.0)."]
    lines += [f"{key} = {json.dumps(text, ensure_ascii=False)}" for key, text in wording.items()]
    path.parent.mkdir(parents=True, exist_ok=True)
    with written_whole(path) as unfinished:
        unfinished.write_text("\n".join(lines) + "\n", encoding="utf-8")


def _download_all(
    source: Source,
    base_url: str,
    paths: Sequence[str],
    sha256: str,
    on_file: Callable[[], None] = lambda: None,
) -> dict[str, bytes]:
    """Download files, and check their joint checksum."""
    found, base = {}, f"{base_url.rstrip('/')}/{source.repository}/{source.commit}"
    with httpx.Client(follow_redirects=True, timeout=30) as client:
        for path in paths:
            found[path] = _download(client, f"{base}/{path}")
            on_file()
    if (digest := hashlib.sha256(b"".join(found.values())).hexdigest()) != sha256:
        raise DisqError(
            f"The download from {source.repository} has the SHA-256 checksum {digest}, and should "
            f"have {sha256}. It is not used. Try again; a proxy or a mirror may have changed it."
        )
    return found


def _download(client: httpx.Client, url: str) -> bytes:
    data = bytearray()
    try:
        with client.stream("GET", url) as response:
            if not response.is_success:
                failure = _failure(url, f"the server answered {response.status_code}")
                raise _NotFoundError(str(failure)) if response.status_code == 404 else failure
            for block in response.iter_bytes():
                data += block
                if len(data) > _MAX_BYTES:
                    raise _failure(url, "it is far larger than the file that we know")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise _failure(url, str(error) or type(error).__name__) from None
    return bytes(data)


def _failure(url: str, cause: str) -> DisqError:
    return DisqError(
        f"Could not download {url}: {cause}. Check the connection and try again, "
        "or set DISQ_FETCH_URL to a mirror."
    )
