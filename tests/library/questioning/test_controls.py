"""The no-text feature, and the warning about relations that the text gives away."""

import re
from dataclasses import replace

import pytest

from disq.questioning.generator import LAYOUTS, Variant
from disq.questioning.protocol import PROTOCOLS, load_protocol
from disq.readers import ReadOptions, read_corpus
from tests.support.banks import CONTRAST, REASON, discourse, questions, warnings_of

PURPOSE = "Contingency.Purpose.Arg2-as-goal"


def giveaways(discourses, feature="none"):
    found = warnings_of(discourses, load_protocol(), Variant(feature=feature))
    return [warning for warning in found if " away" in warning]


@pytest.mark.parametrize("name", PROTOCOLS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_no_text_removes_the_lines_of_the_arguments_and_nothing_else(name, layout):
    asked = [replace(discourse(REASON), arg1="FIRST", arg2="SECOND")]
    plain, without = (
        questions(asked, load_protocol(name), Variant(layout, feature=feature))
        for feature in ("none", "no-text")
    )
    for whole, cut in zip(plain, without, strict=True):
        lines = [line for line in whole.prompt.split("\n") if not re.search("FIRST|SECOND", line)]
        assert (cut.id, cut.prompt) == (whole.id, "\n".join(lines))
        assert "SECOND" not in cut.prompt


@pytest.mark.parametrize(("opening", "word"), [("“To win", "to"), ("为了赢得比赛", "为了")])
def test_a_relation_that_opens_with_its_own_word_is_named(opening, word):
    bank = [discourse(PURPOSE, "We ran", opening if n < 9 else "We won") for n in range(12)]
    bank += [discourse(CONTRAST, "We ran", opening if n < 1 else "We won") for n in range(20)]
    (warning,) = giveaways(bank)
    assert f'9 of its 12 discourses an argument begins with "{word}", against 1 of' in warning
    assert giveaways(bank, "no-text") == []


def test_a_word_that_opens_every_relation_gives_none_away():
    senses = [REASON] * 90 + [CONTRAST] * 10
    assert giveaways([discourse(sense, "The sun set", "The day ended") for sense in senses]) == []


def test_gdtb_gives_purpose_away_and_ted_gives_nothing(data_dir):
    gdtb = read_corpus(data_dir / "corpora/gdtb", ReadOptions(relation_types=["implicit"]))
    purpose, manner = giveaways(gdtb.discourses)
    own = [d for d in gdtb.discourses if "Purpose" in d.sense]
    given = sum(any(re.match(r"(?i)\W*(to|in order)\b", a) for a in (d.arg1, d.arg2)) for d in own)
    assert f"Purpose away: in {given} of its {len(own)} discourses" in purpose
    assert 'begins with "to",' in purpose
    assert 'begins with "using"' in manner
    assert giveaways(read_corpus(data_dir / "official/dataset_TED.json").discourses) == []
