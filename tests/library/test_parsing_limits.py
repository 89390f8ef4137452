"""Small files that would take gigabytes, or that a database could not hold."""

import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from disq.errors import DisqError
from disq.judging.examples import read_examples
from disq.questioning.protocol import load_protocol
from disq.readers import read_corpus
from disq.support.parsing import check_storable, parse_toml
from tests.support.rst_files import link, write_rels


def as_labels(path):
    path.rename(path.with_name("labels.toml"))
    write_rels(path.parent, link("{1 The river rose .} | {2 We left the farm .}", "cause"))
    read_corpus(path.parent)


READERS = {
    "protocol": load_protocol,
    "wording": lambda path: load_protocol("standard", path),
    "examples": lambda path: read_examples(path.read_bytes(), path.name),
    "labels": as_labels,
}
DEEP = "over the limit of 32 levels"


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a." * 2000 + b"a = 1", DEEP),
        (b"[" + b'"a.\\"" . \'b\'\t.' * 1000 + b"a]", DEEP),
        (b"x = {" + b"a." * 2000 + b"a = 1}", DEEP),
        (b"task = " + b"[" * 5000 + b"]" * 5000, DEEP),
        (b"task = " + b"{a = " * 50 + b"1" + b"}" * 50, DEEP),
        (b'task = "a\\u0000"', "task: this holds a zero byte"),
        (b'"a\\u0000" = 1', "a zero byte"),
        (b"task = " + b"9" * 5000, "not valid TOML"),
        ('task = "é"'.encode("cp1252"), "line 1: this is not UTF-8"),
        ('task = "e"'.encode("utf-16"), "not UTF-8"),
    ],
    ids=lambda value: value[:12],
)
def test_every_toml_file_has_the_same_limits(tmp_path, reader, content, message):
    (path := tmp_path / "own.toml").write_bytes(content)
    with pytest.raises(DisqError, match=message):
        READERS[reader](path)


def test_a_wording_is_short_since_every_prompt_repeats_it(tmp_path):
    (path := tmp_path / "own.toml").write_text(f'task = "{"a" * 50_000}"')
    with pytest.raises(DisqError, match="over the limit of 50,000 bytes"):
        load_protocol("standard", path)


@given(st.lists(st.sampled_from(["a", '"a.b"', "'\"'", '"\\""', '""']), min_size=1, max_size=40))
def test_a_key_is_read_as_toml_says_unless_it_has_too_many_parts(parts):
    text = f'note = "{"A sentence. " * 100}"\n{" . ".join(parts)} = 1'
    if len(parts) <= 32:
        assert parse_toml(text, "f") == tomllib.loads(text)
    else:
        with pytest.raises(DisqError, match=f"f, line 2: nested {DEEP}"):
            parse_toml(text, "f")


TEXTS = st.text(st.sampled_from("aé😀\0\ud800\udfff"), max_size=2)


@given(st.recursive(TEXTS, lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner)))
def test_data_is_refused_just_when_its_json_has_an_escape_that_postgresql_refuses(data):
    written = json.dumps(data, ensure_ascii=False).encode(errors="backslashreplace")
    if b"\\u" in written:
        with pytest.raises(DisqError, match="a zero byte or half of a character"):
            check_storable(data, "f")
    else:
        check_storable(data, "f")
