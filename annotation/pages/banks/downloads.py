"""A bank's downloads, for the page and the API alike."""

from collections.abc import Iterable, Iterator, Mapping
from tempfile import TemporaryFile
from zipfile import ZIP_DEFLATED, ZipFile

from django.http.response import HttpResponseBase

from annotation.banks.outdating import outdated_warnings
from annotation.banks.selectors import StoredBank, check_later_licence, load_bank
from annotation.models import Bank
from annotation.pages.common.helpers import download, download_turn
from annotation.platform.protocols.selectors import protocol_to_ask
from disq.banks.dataset_folder import dataset_files
from disq.banks.files import FORMATS, bank_lines, question_lines
from disq.banks.questionnaire import Questionnaire
from disq.questioning.generator import Variant

PAIR_FORMATS = FORMATS | {"datasets": "Hugging Face dataset"}


def pairs_download(stored: Bank, file_format: str, restricted_text: bool) -> HttpResponseBase:
    with download_turn:
        warnings = outdated_warnings(stored)
    if file_format == "datasets":
        check_later_licence(stored, restricted_text)
        with download_turn:
            files = dataset_files(load_bank(stored), warnings, restricted_text)
        return _warning(download(zipped(files), f"{stored} dataset", "zip"), warnings)
    lines = bank_lines(StoredBank(stored), file_format)
    return _warning(download(lines, f"{stored} pairs", file_format), warnings)


def questions_download(
    stored: Bank, protocol_name: str, variant: Variant, file_format: str
) -> HttpResponseBase:
    protocol = protocol_to_ask(protocol_name, stored.language)
    asked = Questionnaire(StoredBank(stored), protocol, variant)
    with download_turn:
        asked.check()
        warnings = outdated_warnings(stored)
    name = f"{stored} questions {protocol.name} {variant}"
    lines = question_lines(asked, file_format)
    return _warning(download(lines, name, file_format), warnings)


def _warning(response: HttpResponseBase, warnings: list[str]) -> HttpResponseBase:
    if warnings:
        response["DiSQ-Warning"] = " ".join(warnings).encode("ascii", "backslashreplace")
    return response


def zipped(files: Mapping[str, Iterable[str] | Iterable[bytes]]) -> Iterator[bytes]:
    with TemporaryFile() as packed:
        with ZipFile(packed, "w", ZIP_DEFLATED) as archive:
            for name, lines in files.items():
                with archive.open(name, "w", force_zip64=True) as member:
                    member.writelines(
                        each.encode() if isinstance(each, str) else each for each in lines
                    )
        packed.seek(0)
        yield from iter(lambda: packed.read(65536), b"")
