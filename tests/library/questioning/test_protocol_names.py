import pytest

from disq.errors import DisqError
from disq.questioning.protocol import load_protocol


def named(tmp_path, name):
    path = tmp_path / "mine.toml"
    path.write_text(f'name = "{name}"\nextends = "standard"\n', encoding="utf-8")
    return load_protocol(str(path)).name


@pytest.mark.parametrize("name", ["causalite\u0301", "हिन्दी प्रश्न", "คำถามที่", "پرسش\u200cها"])
def test_a_name_may_have_combining_marks(tmp_path, name):
    assert named(tmp_path, name) == name


@pytest.mark.parametrize("name", ["", "\u0301a", "a/b", "a ", "a" + "\u0301" * 28, "a\u202eb"])
def test_other_names_are_refused(tmp_path, name):
    with pytest.raises(DisqError, match="A name is"):
        named(tmp_path, name)
