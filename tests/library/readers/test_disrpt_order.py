"""Guards for direction: each corpus's habit, on model-written rows whose true order is plain."""

import pytest

from disq.errors import DisqError
from disq.readers import ReadOptions, preview_corpus, read_corpus
from disq.support.asking import AmbiguityError
from tests.support.corpus_files import write_units

WIND, BOATS = "The wind rose", "The boats stayed in"
RESULT, REASON = "contingency.cause.result", "contingency.cause.reason"
PRECEDENCE = "temporal.asynchronous.precedence"
CHECKED = "eng.pdtb.tedm_dev.rels"
DETAIL = "expansion.level-of-detail.arg1-as-detail"


def arguments(path, **options):
    return [(d.arg1, d.arg2) for d in read_corpus(path, ReadOptions(**options)).discourses]


@pytest.mark.parametrize(
    ("name", "document", "label", "direction"),
    [
        *(("eng.pdtb.pdtb_test", "d", label, "1>2") for label in (RESULT, PRECEDENCE, DETAIL)),
        ("eng.pdtb.pdtb_test", "d", "contingency.cause+belief.result+belief", "1>2"),
        ("eng.pdtb.pdtb_test", "d", "contingency.negative-cause.negresult", "1>2"),
        ("eng.pdtb.pdtb_test", "d", REASON, "1<2"),
        ("renamed", "wsj_2301", RESULT, "1>2"),
        *(("tur.pdtb.tdb_dev", "d", label, "1>2") for label in (RESULT, PRECEDENCE, DETAIL)),
        ("zho.pdtb.ted_dev", "d", RESULT, "1>2"),
        ("zho.pdtb.ted_dev", "d", DETAIL, "1>2"),
        ("zho.pdtb.ted_dev", "d", PRECEDENCE, "1<2"),
        ("renamed", "talk_1927_en", RESULT, "1<2"),
        *(
            (f"{corpus}_dev", "d", label, "1<2")
            for corpus in ("eng.pdtb.tedm", "tur.pdtb.tedm", "por.pdtb.crpc", "deu.pdtb.pcc")
            for label in (RESULT, DETAIL)
        ),
    ],
)
def test_the_dir_that_keeps_the_order_and_the_one_that_swaps_it(
    tmp_path, name, document, label, direction
):
    path = tmp_path / f"{name}.rels"
    for dir, expected in (
        (direction, (WIND, BOATS)),
        ({"1<2": "1>2", "1>2": "1<2"}[direction], (BOATS, WIND)),
    ):
        write_units(path, [(f"1:{WIND} 2:{BOATS}", dir, "implicit", label)], document)
        assert arguments(path) == [expected]


@pytest.mark.parametrize(
    ("labels", "direction"),
    [
        ("contingency.purpose.arg2-as-goal;expansion.manner.arg1-as-manner", "1>2"),
        (f"{RESULT};expansion.instantiation.arg2-as-instance", "1<2"),
        (f"expansion.conjunction;{PRECEDENCE}", "1>2"),
        (f"{RESULT};expansion.conjunction", "1>2"),
    ],
)
@pytest.mark.parametrize("type", ["implicit", "altlex"])
def test_of_two_senses_in_pdtb_the_rarer_turns_the_dir(tmp_path, labels, direction, type):
    rows = [(f"1:{WIND} 2:{BOATS}", direction, type, labels)]
    assert arguments(write_units(tmp_path / "a.rels", rows, "wsj_0001")) == [(WIND, BOATS)] * 2


@pytest.mark.parametrize(
    ("direction", "first_arguments"),
    [("usual", [BOATS, BOATS]), ("reversed", [WIND, WIND]), ("pdtb", [WIND, BOATS])],
)
def test_an_unchecked_corpus_is_asked_about(tmp_path, direction, first_arguments):
    rows = [(f"1:{WIND} 2:{BOATS}", "1>2", "implicit", label) for label in (RESULT, REASON)]
    path = write_units(tmp_path / "ces.pdtb.new_dev.rels", rows)
    with pytest.raises(AmbiguityError, match=f"--direction {direction}") as asked:
        read_corpus(path)
    [shown] = [r.rows for r in asked.value.readings if r.options == {"direction": direction}]
    assert [row[0] for row in shown] == first_arguments
    assert [arg1 for arg1, _ in arguments(path, direction=direction)] == first_arguments


def test_one_direction_is_not_spread_over_other_corpora(tmp_path):
    rows = [(f"1:{WIND} 2:{BOATS}", "1<2", "implicit", RESULT)]
    checked = write_units(tmp_path / CHECKED, rows)
    assert arguments(checked, direction="reversed") == [(WIND, BOATS)]
    unchecked = [write_units(tmp_path / f"eng.pdtb.{name}_dev.rels", rows) for name in "ab"]
    with pytest.raises(DisqError, match="may differ in direction"):
        arguments(unchecked, direction="usual")


def test_a_reason_that_a_corpus_may_not_have_marked_needs_its_connective(tmp_path):
    rows = [
        (f"1:{WIND} 2:{BOATS}", "1<2", "implicit", REASON),
        (f"1:{BOATS} 2:*because it blew", "1<2", "explicit", REASON),
    ]
    assert arguments(write_units(tmp_path / "zho.pdtb.ted_dev.rels", rows)) == [(BOATS, "it blew")]


def test_a_sense_whose_later_sentence_is_mostly_arg1_is_named(tmp_path):
    rows = [(f"1:{WIND} 2:{BOATS}", dir, "implicit", REASON) for dir in ("1>2", "1>2", "1<2")]
    [warning] = read_corpus(write_units(tmp_path / CHECKED, rows)).warnings
    assert "Reason may be reversed: the later sentence is Arg1 in 2 of its 3" in warning
    assert not read_corpus(write_units(tmp_path / CHECKED, rows[1:])).warnings


def test_with_no_dir_the_connectives_unit_is_arg2(tmp_path):
    rows = [
        (f"1:{BOATS} 2:*because the wind rose", "_", "explicit", REASON),
        (f"1:*Because the wind rose 2:{BOATS}", "_", "explicit", REASON),
        (f"1:{BOATS} 2:{WIND}", "_", "implicit", REASON),
    ]
    path = write_units(tmp_path / "a.rels", rows)  # with no dir, there is nothing to ask
    assert arguments(path) == [(BOATS, "the wind rose")] * 2
    assert read_corpus(path).skipped_counts == {"order of arguments unclear": 1}


def test_units_written_without_spaces_are_matched_to_their_tokens(tmp_path):
    path = write_units(tmp_path / CHECKED, [("1:*ถ้า ฝน ตก 2:เรา อยู่ บ้าน", "_", "explicit", REASON)])
    path.write_text(path.read_text().replace(" ", ""))
    assert arguments(path) == [("เราอยู่บ้าน", "ฝนตก")]


def test_interleaved_units_are_not_swapped_against_their_connective(tmp_path):
    denier = "comparison.concession.arg2-as-denier"
    rows = [
        ("1:Sie rennt 2:*zwar 1:schnell 2:kommt *aber spät", "1>2", "explicit", denier),
        ("1:*weil es 2:wir blieben 1:schneite", "1>2", "explicit", REASON),
    ]
    path = write_units(tmp_path / CHECKED, rows)
    assert arguments(path) == [("wir blieben", "es schneite")]
    assert read_corpus(path).skipped_counts == {"order of arguments unclear": 1}


def test_in_luna_the_dir_of_a_cause_points_away_from_the_reason(tmp_path):
    rows = [
        ("1:piove 2:resto qui", "1>2", "implicit", "contingency.cause"),
        ("1:resto qui 2:piove", "1<2", "implicit", "contingency.cause"),
    ]
    found = read_corpus(write_units(tmp_path / "ita.pdtb.luna_dev.rels", rows)).discourses
    assert [(d.arg2, d.sense) for d in found] == [("piove", "Contingency.Cause.Reason")] * 2


def test_one_row_that_misfits_the_tokens_is_skipped(tmp_path):
    rows = [(f"1:{text} 2:*so we left", "1<2", "explicit", RESULT) for text in (WIND, "It hailed")]
    path = write_units(tmp_path / CHECKED, rows)
    path.write_text(path.read_text().replace("hailed", "hailed hard"))
    [skipped] = read_corpus(path).skipped
    assert (skipped.place, arguments(path)) == ("line 3", [(WIND, "we left")])
    assert "not those of the .tok file" in skipped.detail


def test_one_span_twice_is_skipped(tmp_path):
    path = write_units(tmp_path / CHECKED, [(f"1:{WIND} 2:{BOATS}", "1<2", "implicit", RESULT)] * 2)
    path.write_text(path.read_text().replace("4-4,5-5,6-6,7-7", "1-1,2-2,3-3", 1))
    assert read_corpus(path).skipped_counts == {"same span twice": 1}


@pytest.mark.parametrize("written", ["water don, don finish", "Because water don, don finish"])
def test_the_written_text_is_used_where_the_tokens_have_transcription_marks(tmp_path, written):
    marked = "because # water { don |r don } finish"
    path = write_units(tmp_path / CHECKED, [(f"1:we go 2:*{marked}", "1<2", "explicit", REASON)])
    path.write_text(path.read_text().replace(f"we go\t{marked}\t1<2", f"we go\t{written}\t1<2"))
    assert arguments(path) == [("we go", "water don, don finish")]


def test_tokenised_text_is_said_to_be_so(tmp_path):
    rows = [("1:Choveu 2:Ficámos em_ a praia", "1<2", "implicit", RESULT)]
    assert "tokenised" in read_corpus(write_units(tmp_path / CHECKED, rows)).warnings[0]


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("1:ฝนตก 2:*ต่อมา น้ำท่วม", "temporal.asynchronous.succession"),
        ("1:ฝนตก 2:*ก็ น้ำท่วม", "contingency.condition.arg2-as-cond"),
        ("1:*ถ้า ฝนตก 2:น้ำท่วม", "contingency.condition.arg2-as-cond"),
        ("1:น้ำท่วม 2:*หลังจาก ฝนตก", "temporal.asynchronous.succession"),
    ],
)
def test_in_thai_the_rain_is_the_earlier_event_wherever_the_connective_is(tmp_path, text, label):
    path = write_units(tmp_path / "tha.pdtb.tdtb_dev.rels", [(text, "_", "explicit", label)])
    assert arguments(path) == [("น้ำท่วม", "ฝนตก")]


def test_in_thai_the_connective_of_a_precedence_is_in_arg2(tmp_path):
    rows = [("1:ฝนตก 2:*ต่อมา น้ำท่วม", "_", "explicit", PRECEDENCE)]
    assert arguments(write_units(tmp_path / "tha.pdtb.tdtb.rels", rows)) == [("ฝนตก", "น้ำท่วม")]


def test_a_turkish_verb_is_not_cut_out_with_its_suffix(tmp_path):
    rows = [
        ("1:yağmur *yağarsa 2:evde kalırız", "1>2", "explicit", "condition.arg2-as-cond"),
        ("1:evde kaldık 2:*çünkü yağmur yağdı", "1<2", "explicit", REASON),
        ("1:eve döndük 2:*çünkü hava soğudu", "1<2", "explicit", REASON),
    ]
    content = read_corpus(write_units(tmp_path / "tur.pdtb.tedm_dev.rels", rows))
    assert [d.arg2 for d in content.discourses] == ["yağmur yağarsa", "yağmur yağdı", "hava soğudu"]
    assert "suffix of a verb" in content.warnings[0]


def test_turkish_pipe_files_keep_their_verbs(data_dir):
    path = data_dir / "corpora/ted-mdb/Turkish"
    found = read_corpus(path, ReadOptions(language="tr")).discourses
    [conditional] = [d for d in found if d.connective == "yapamazsan"]
    assert "yapamazsan" in conditional.arg2
    assert preview_corpus(path).discourses == found  # by their names, such as talk_2150_tr_intra
