import itertools
import json
from dataclasses import replace
from unittest.mock import Mock

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from annotation.banks.selectors import load_bank
from annotation.corpora.importing import services
from annotation.corpora.importing.services import import_corpus
from annotation.corpora.selectors import corpus_lines
from annotation.models import Bank, Corpus, Discourse, Event, Pair
from annotation.platform.access import banks_for, corpora_for
from annotation.platform.storage import hidden
from disq.banks.files import bank_lines
from disq.errors import DisqError
from disq.readers import ReadOptions, read_corpus
from disq.senses import SENSES
from tests.support.corpus_files import BANK, write_json, write_table


@pytest.fixture
def content(tmp_path):
    return read_corpus(write_json(tmp_path / "bank.json", BANK))


def test_a_file_with_pairs_becomes_a_corpus_a_judge_and_a_bank(admin, content):
    corpus = import_corpus(admin, "harbour", replace(content, licence="CC0", credit="Us"))
    stored = [
        discourse.as_record(tuple(pair.as_record() for pair in discourse.pairs.order_by("number")))
        for discourse in corpus.discourses.order_by("number")
    ]
    assert tuple(stored) == content.discourses
    judge, bank = corpus.judges.get(), corpus.banks.get()
    assert judge.only_yes
    assert list(judge.verdicts.values_list("value", flat=True)) == ["yes"] * 3
    assert (str(bank), bank.pair_count, bank.licence, bank.credit) == ("harbour@1", 3, "CC0", "Us")


def test_only_salient_pairs_enter_the_bank_and_events_are_shared(tmp_path):
    rows = [["arg1", "arg2", "sense", "event1", "event2", "salient"]]
    rows += [["a b", "c", "result", "a", "c", "no"], ["a b", "c", "result", "b", "c", "yes"]]
    corpus = import_corpus(None, "mixed", read_corpus(write_table(tmp_path / "a.csv", rows)))
    [discourse] = load_bank(corpus.banks.get()).discourses
    assert [pair.number for pair in discourse.pairs] == [1]
    assert (Event.objects.count(), corpus.judges.get().only_yes) == (3, False)


def test_importing_again_makes_no_duplicates(content):
    assert import_corpus(None, "harbour", content) == import_corpus(None, "harbour", content)
    counts = [model.objects.count() for model in (Corpus, Discourse, Pair, Bank)]
    assert counts == [1, 2, 3, 1]


def test_a_name_is_never_given_to_other_content(content):
    import_corpus(None, "harbour", content)
    with pytest.raises(DisqError, match="other content"):
        import_corpus(None, "harbour", replace(content, discourses=content.discourses[:1]))


@pytest.mark.parametrize("name", ["", " a", "a@1", "a/b", ".a", "a\0", "a\n", "a" * 101])
def test_a_name_that_could_not_be_typed_as_a_bank_is_refused(content, name):
    with pytest.raises(DisqError, match="The name"):
        import_corpus(None, name, content)


def interrupt(written):
    assert not Corpus.objects.filter(ready=True)
    raise KeyboardInterrupt


def test_an_interrupted_import_leaves_nothing(content, monkeypatch):
    monkeypatch.setattr(services, "BATCH", 1)
    with pytest.raises(KeyboardInterrupt):
        import_corpus(None, "harbour", content, interrupt)
    assert not any(model.objects.exists() for model in (Corpus, Discourse, Pair, Bank))


def test_what_a_killed_import_left_goes_with_the_next(content, monkeypatch):
    with monkeypatch.context() as killed, pytest.raises(KeyboardInterrupt):
        killed.setattr(hidden, "_discard", lambda draft: None)
        import_corpus(None, "harbour", content, interrupt)
    assert Discourse.objects.exists()
    corpus = import_corpus(None, "harbour", content)
    assert (list(Corpus.objects.all()), Discourse.objects.count()) == ([corpus], 2)


@pytest.mark.parametrize("killed", [False, True])
def test_an_import_that_stops_after_its_bank_shows_neither(admin, content, monkeypatch, killed):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(services, "audit", Mock(side_effect=KeyboardInterrupt))
        if killed:
            patch.setattr(hidden, "_discard", lambda draft: None)
        import_corpus(None, "harbour", content)
    assert not corpora_for(admin)
    assert not banks_for(admin)
    import_corpus(None, "harbour", content)
    assert (str(Bank.objects.get()), Corpus.objects.get().name) == ("harbour@1", "harbour")


@pytest.mark.parametrize("step", ["save_report", "_write", "propose_bank", "written"])
def test_of_two_imports_at_once_one_is_kept(content, monkeypatch, step):
    original = getattr(services, step)

    def overtaken(*arguments, **options):
        monkeypatch.setattr(services, step, original)
        import_corpus(None, "harbour", content)
        return original(*arguments, **options)

    monkeypatch.setattr(services, step, overtaken)
    corpus = import_corpus(None, "harbour", content)
    assert (list(Corpus.objects.all()), Discourse.objects.count()) == ([corpus], 2)
    assert [str(bank) for bank in Bank._base_manager.all()] == ["harbour@1"]


@pytest.mark.parametrize("format", ["jsonl", "csv", "json"])
def test_an_exported_bank_imports_as_the_same_bank(content, tmp_path, format):
    first = import_corpus(None, "first", replace(content, licence="CC0", credit="=Us")).banks.get()
    (tmp_path / "export").write_bytes("".join(bank_lines(load_bank(first), format)).encode())
    second = import_corpus(None, "second", read_corpus(tmp_path / "export")).banks.get()
    assert (second.hash, second.licence, second.credit) == (first.hash, "CC0", "=Us")


TEXT = st.text("'\"=+-@1,;\t\r\n é😀") | st.text(st.characters(codec="utf-8", min_codepoint=1))
ARGUMENT = TEXT.filter(lambda text: text.replace("_", "").strip())
RECORD = st.fixed_dictionaries(
    {
        "arg1": ARGUMENT,
        "arg2": ARGUMENT,
        "DR": st.sampled_from(SENSES),
        "Conn": TEXT,
        "context": TEXT,
    }
)
NAMES = map("corpus {}".format, itertools.count())


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(RECORD, min_size=1, max_size=4), st.sampled_from(["jsonl", "csv"]))
def test_export_and_import_is_the_identity(tmp_path, records, format):
    # The authors' format keeps any text exactly, so it is the hardest start.
    bank = {str(n): record | {"events": [], "credit": "@us"} for n, record in enumerate(records)}
    content = read_corpus(write_json(tmp_path / "bank.json", bank), ReadOptions(language="en"))
    first = import_corpus(None, next(NAMES), content)
    (tmp_path / "export").write_bytes("".join(corpus_lines(first, format)).encode())
    second = import_corpus(None, next(NAMES), read_corpus(tmp_path / "export"))
    rows = [json.loads(line) for line in corpus_lines(second, "jsonl")]
    assert [(row["arg1"], row["context"]) for row in rows] == [
        (record["arg1"], record["context"]) for record in records
    ]
    assert (second.checksum, second.credit) == (first.checksum, "@us")


@pytest.mark.parametrize("format", ["jsonl", "csv"])
def test_an_export_keeps_its_language(tmp_path, content, format):
    corpus = import_corpus(None, "german", replace(content, language="de"))
    (tmp_path / "export").write_bytes("".join(corpus_lines(corpus, format)).encode())
    assert read_corpus(tmp_path / "export").language == "de"
