import hashlib
import json
import tomllib
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from annotation.models import Corpus
from disq.errors import DisqError
from disq.readers import fetch
from disqsite.cli import app
from tests.support.corpus_files import (
    BANK,
    ROWS,
    address,
    generator_script,
    serving,
    write_json,
    write_pipes,
    write_table,
)


@pytest.fixture
def run(monkeypatch):
    monkeypatch.setattr("disqsite.cli.corpora.start_django", lambda: None)

    def invoke(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result

    return invoke


def test_import_and_export_in_real_processes(disq, tmp_path):
    report = disq.json("import", write_json(tmp_path / "bank.json", BANK), "--name", "harbour")
    expected = {
        "corpus": "harbour",
        "format": "authors",
        "discourses": 2,
        "pairs": 3,
        "skipped": {},
    }
    assert expected.items() <= report.items()
    first = json.loads(disq.run("export", "corpus", "harbour").stdout.splitlines()[0])
    assert (first["id"], first["arg1"], first["connective"]) == ("4", BANK["4"]["arg1"], "because")


def test_filters_and_the_list_of_skipped_rows(run, tmp_path):
    folder, skipped = write_pipes(tmp_path / "pdtb"), tmp_path / "skipped.csv"
    filters = ["--type", "implicit,altlex", "--section", "21-24", "--document", "wsj_*"]
    result = run("import", folder, "--name", "p", *filters, "--skipped", skipped, "--json")
    counts = {"filtered out": 2, "no event relation": 1, "rejected": 1}
    assert json.loads(result.stdout)["skipped"] == counts
    assert "wsj_2301, line 5" in result.stderr
    assert len(skipped.read_text("utf-8").splitlines()) == 5


def test_columns_licence_and_a_csv_export(run, tmp_path):
    path = write_table(tmp_path / "a.csv", [["id", "left", "arg2", "sense", "conn"], *ROWS])
    with pytest.raises(DisqError, match=r"no column for arg1.*--column"):
        run("import", path, "--name", "a")
    run("import", path, "--name", "a", "--column", "arg1=left", "--licence", "CC0")
    run("export", "corpus", "a", "-o", tmp_path / "out.csv")
    run("import", tmp_path / "out.csv", "--name", "b")
    a, b = Corpus.objects.order_by("name")
    assert (b.checksum, b.licence) == (a.checksum, "CC0")


def test_fetch_lists_what_it_knows(run):
    assert "LDC" in run("fetch").stdout


def test_fetch_imports_the_ted_bank_with_its_wording(
    run, data_dir, settings, tmp_path, monkeypatch
):
    wording = tomllib.loads((data_dir / "official/wording.toml").read_text("utf-8"))
    script, source = generator_script(wording), fetch.source_named("ted")
    files = {
        address(source, source.paths[0]): (data_dir / "official/dataset_TED.json").read_bytes(),
        address(source, source.wording_script): script,
    }
    settings.DISQ_PAPER_WORDING = tmp_path / "wording.toml"
    with serving(files) as settings.DISQ_FETCH_URL:
        # Our stand-in is not the authors' script, so its checksum is refused until we allow it.
        result = run("fetch", "ted")
        assert "marked as reworded" in result.stderr
        assert "Licence: CC BY 4.0" in result.stderr
        assert not settings.DISQ_PAPER_WORDING.exists()
        allowed = replace(source, wording_sha256=hashlib.sha256(script).hexdigest())
        monkeypatch.setattr(fetch, "source_named", lambda name: allowed)
        run("fetch", "ted")
    assert tomllib.loads(settings.DISQ_PAPER_WORDING.read_text("utf-8")) == wording
    bank = Corpus.objects.get().banks.get()
    assert (str(bank), bank.pair_count, bank.licence) == ("ted@1", 698, "CC BY 4.0")


def test_a_header_row_skipped_rows_and_a_new_licence(run, db, tmp_path):
    path = write_table(tmp_path / "a.csv", [["a", "b", "result"], ["c", "", "reason"]])
    run("import", path, "--name", "a", "--header-row", 0, "--licence", "CC0")
    assert "line 2,missing argument" in run("export", "corpus", "a", "--skipped").stdout
    again = run("import", path, "--name", "a", "--header-row", 0, "--licence", "MIT")
    assert "only its licence or credit was changed" in again.output
    assert Corpus.objects.get().licence == "MIT"
