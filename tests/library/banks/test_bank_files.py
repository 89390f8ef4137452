import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from disq import load_bank
from disq.banks.bank import discourse_data, discourse_from, make_bank
from disq.banks.files import FORMATS, bank_lines, question_lines, read_bank
from disq.banks.questionnaire import Questionnaire
from disq.banks.selection import Selection
from disq.errors import DisqError
from disq.questioning.generator import Variant
from disq.questioning.protocol import load_protocol
from disq.records import Event, Pair
from disq.senses import relation_of
from tests.support.banks import CONTRAST, DEMO, REASON, bank_of, discourse

STANDARD = load_protocol()


def awkward_bank():
    first = discourse(REASON, '=1+1, "he" said', "café; 007\n🙂", 3, connective="as", context="NA")
    gap = Pair(4, Event("-he said", ((0, 2),), "said"), Event("café"), true_forms=("contrast",))
    rejected = replace(discourse(CONTRAST, first.arg1, first.arg2, 9), pairs=())
    return make_bank("b", [replace(first, pairs=(*first.pairs, gap)), rejected], "CC0", "A model")


@pytest.mark.parametrize("file_format", FORMATS)
def test_an_exported_bank_reads_back_with_the_same_hash(tmp_path, file_format):
    bank, path = awkward_bank(), tmp_path / f"bank.{file_format}"
    assert bank.discourses[0].other_senses == (CONTRAST,)
    path.write_bytes("".join(bank_lines(bank, file_format)).encode())
    again = read_bank(path)
    assert (again.hash, again.licence, again.credit) == (bank.hash, "CC0", "A model")


def test_load_bank_warns_of_a_guessed_encoding_and_takes_the_right_one(tmp_path, recwarn):
    path = tmp_path / "bank.csv"
    path.write_text("arg1,arg2,sense,e1,e2\nMecz się skończył,b,result,a,b\n", "cp1250")
    assert load_bank(path, encoding="cp1250").discourses[0].arg1 == "Mecz się skończył"
    assert not recwarn
    with pytest.warns(UserWarning, match="bank.csv is read as cp1250") as caught:
        load_bank(path)
    assert caught[0].filename == __file__


def test_a_stored_discourse_reads_back_whole():
    (stored,) = awkward_bank().discourses
    assert discourse_from(json.loads(json.dumps(discourse_data(stored)))) == stored


def test_questions_in_the_authors_shape():
    written = json.loads(
        "".join(
            question_lines(Questionnaire(awkward_bank(), load_protocol("paper"), Variant()), "json")
        )
    )
    assert list(written["3"]) == ["0", "4"]
    assert {
        kind: len(prompts) for kind, prompts in written["3"]["4"].items() if kind != "provenance"
    } == {
        "targeted_question": 1,
        "counterfactual_question": 5,
        "converse_targeted_question": 1,
        "converse_counterfactual_question": 5,
    }


def test_a_bank_file_with_a_bad_row_is_refused(tmp_path):
    (tmp_path / "b.csv").write_text("arg1,arg2,sense,event1,event2\na,b,result,a,b\nc,d,odd,c,d\n")
    with pytest.raises(DisqError, match=r"line 3.*would leave them out"):
        read_bank(tmp_path / "b.csv")


DEMO_BANK = read_bank(DEMO)


@given(st.integers(11, 40), st.integers())
def test_a_sample_is_exact_seeded_and_covers_every_relation(size, seed):
    chosen = Questionnaire.of(
        DEMO_BANK, STANDARD, Variant(), Selection(sample=size, seed=seed)
    ).discourses()
    assert len(chosen) == min(size, 33)
    assert len({relation_of(each.sense) for each in chosen}) == 11
    assert (
        chosen
        == Questionnaire.of(
            DEMO_BANK, STANDARD, Variant(), Selection(sample=size, seed=seed)
        ).discourses()
    )


def test_a_limit_that_takes_everything_is_no_selection():
    discourses = bank_of(REASON, REASON, REASON).discourses
    assert Selection(limit=2).numbers(discourses, STANDARD) == [0, 1]
    assert Selection(limit=3).numbers(discourses, STANDARD) is None
