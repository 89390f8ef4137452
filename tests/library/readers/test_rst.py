import csv
import tomllib
from importlib.resources import files

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from disq.errors import DisqError
from disq.readers import ReadOptions, preview_corpus, read_corpus
from disq.readers.rst.cutting import LANGUAGES, Connectives
from disq.readers.rst.labels import shipped_meanings
from disq.readers.rst.sentences import Piece, with_event
from disq.senses import SENSES
from disq.support.asking import AmbiguityError
from tests.support.rst_files import link, write_rels

TWO = "{1 The river rose all night .} | {2 The town closed its bridge .}"


def only(tmp_path, *rows, name="eng.erst.gum_dev.rels", **options):
    (discourse,) = read_corpus(
        write_rels(tmp_path, *rows, name=name), ReadOptions(**options)
    ).discourses
    return discourse


def events(discourse):
    return [(pair.event1.text, pair.event2.text) for pair in discourse.pairs]


# The sense when the second unit is the satellite, and when the first is.
DIRECTIONS = [
    ("eng.erst.gum", "causal-cause", "Reason", "Result"),
    ("eng.erst.gum", "causal-result", "Result", "Reason"),
    ("eng.erst.gum", "adversative-concession", "Arg1-as-denier", "Arg2-as-denier"),
    ("eng.erst.gum", "contingency-condition", "Arg2-as-cond", "Arg1-as-cond"),
    ("eng.erst.gum", "explanation-justify", "Reason+Belief", "Result+Belief"),
    ("eng.erst.gum", "topic-solutionhood", "Arg1-as-solution", "Arg2-as-solution"),
    ("eng.erst.gum", "joint-sequence", "Precedence", "Precedence"),
    ("eng.erst.gentle", "explanation-evidence", "Arg2-as-evidence", "Arg1-as-evidence"),
    ("eng.erst.gentle", "context-background", "Arg2-as-background", "Arg1-as-background"),
    ("eng.dep.scidtb", "enablement", "Arg2-as-goal", "Arg1-as-goal"),
    ("eng.dep.scidtb", "exp-reason", "Reason", "Result"),
    ("spa.rst.rststb", "causa", "Reason", "Result"),
    ("spa.rst.rststb", "resultado", "Result", "Reason"),
    ("spa.rst.rststb", "solución", "Arg2-as-solution", "Arg1-as-solution"),
    ("spa.rst.sctb", "cause", "Reason", "Result"),
    ("spa.rst.sctb", "summary", "Arg2-as-summary", "Arg1-as-summary"),
    ("por.rst.cstn", "nonvolitional-cause", "Reason", "Result"),
    ("por.rst.cstn", "volitional-result", "Result", "Reason"),
    ("zho.rst.gcdt", "mode-means", "Arg2-as-manner", "Arg1-as-manner"),
    ("zho.rst.sctb", "result", "Result", "Reason"),
    ("zho.dep.scidtb", "cause", "Reason", "Result"),
    ("nld.rst.nldt", "solutionhood", "Arg1-as-solution", "Arg2-as-solution"),
    ("nld.rst.nldt", "evaluation", "Arg2-as-evaluation", "Arg1-as-evaluation"),
    ("eus.rst.ert", "kausa", "Reason", "Result"),
    ("eus.rst.ert", "ondorioa", "Result", "Reason"),
    ("rus.rst.rrt", "cause", "Reason", "Result"),
    ("rus.rst.rrt", "cause-effect", "Reason", "Result"),
]


@pytest.mark.parametrize(("corpus", "label", "second", "first"), DIRECTIONS)
def test_a_label_names_the_role_of_the_satellite(tmp_path, corpus, label, second, first):
    for direction, expected in (("1<2", second), ("1>2", first)):
        found = only(tmp_path, link(TWO, label, direction), name=f"{corpus}_dev.rels")
        assert found.sense.split(".")[-1] == expected
        assert found.arg1 == "The river rose all night."
        assert found.pairs[0].provenance["source_label"] == label


@pytest.mark.parametrize(
    ("corpus", "text", "label", "direction", "sense", "pair"),
    [
        ("eng.erst.gum", "{1 Because it had rained ,} {2 the road was shut .}", "causal-cause",
         "1>2", "Result", ("It had rained", "the road was shut")),
        ("eng.erst.gum", "{1 We were all tired .} | {2 We did , however , walk on .}",
         "adversative-concession", "1>2", "Arg2-as-denier",
         ("We were all tired", "We did walk on")),
        ("eng.erst.gum", "{1 We had our tea} {2 after the guests left .}", "context-circumstance",
         "1<2", "Succession", ("We had our tea", "the guests left")),
        ("eng.erst.gum", "{1 The dam gave way .} | {2 So many homes were lost .}", "causal-result",
         "1<2", "Result", ("The dam gave way", "So many homes were lost")),
        ("eng.dep.scidtb", "{1 The data are few ,} {2 so we add some noise .}", "cause", "1<2",
         "Result", ("The data are few", "we add some noise")),
        ("spa.rst.rststb", "{1 Cerraron el puente} {2 porque el río creció .}", "causa", "1<2",
         "Reason", ("Cerraron el puente", "el río creció")),
        ("por.rst.cstn", "{1 Choveu a noite toda ,} {2 mas o jogo continuou .}", "concession",
         "1<2", "Arg2-as-denier", ("Choveu a noite toda", "o jogo continuou")),
        ("nld.rst.nldt", "{1 Als het hard regent ,} {2 blijven wij thuis .}", "condition", "1>2",
         "Arg1-as-cond", ("Het hard regent", "blijven wij thuis")),
        ("eus.rst.ert", "{1 Euri asko egin zuen ,} {2 baina partida jokatu zen .}", "kontzesioa",
         "1<2", "Arg2-as-denier", ("Euri asko egin zuen", "partida jokatu zen")),
        ("rus.rst.rrt", "##### {1 Мост вчера закрыли ,} {2 так как река сильно поднялась .}",
         "cause", "1<2", "Reason", ("Мост вчера закрыли", "река сильно поднялась")),
        ("zho.rst.gcdt", "{1 昨天 下 了 大雨 ，} {2 因 此 比赛 取消 了 。}", "causal-result", "1<2",
         "Result", ("昨天下了大雨", "比赛取消了")),
    ],
)  # fmt: skip
def test_connectives_are_cut(tmp_path, corpus, text, label, direction, sense, pair):
    found = only(tmp_path, link(text, label, direction), name=f"{corpus}_dev.rels")
    assert (found.sense.split(".")[-1], events(found)) == (sense, [pair])
    assert found.context.replace(" ", "") == (found.arg1 + found.arg2).replace(" ", "")


def test_a_unit_keeps_its_sentence_and_its_place_in_it(tmp_path):
    text = "{1 The ferry} ( an old one ) {1 did n't sail .} | On Monday , {2 a gale blew up} here ."
    found = only(tmp_path, link(text, "causal-cause"))
    assert found.arg1 == "The ferry (an old one) didn't sail."
    assert found.arg2 == "On Monday, a gale blew up here."
    assert events(found) == [("The ferry didn't sail", "a gale blew up")]
    assert [found.arg1[a:b] for a, b in found.pairs[0].event1.spans] == ["The ferry", "didn't sail"]


def test_two_links_between_the_same_units_know_of_each_other(tmp_path):
    path = write_rels(tmp_path, link(TWO, "causal-result"), link(TWO, "joint-sequence"))
    first, second = read_corpus(path).discourses
    assert (first.other_senses, second.other_senses) == ((second.sense,), (first.sense,))


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (
            link("{1 The old mayor said} {2 the town was safe .}", "attribution-positive"),
            "attribution",
        ),
        (link("{1 Results of the vote} | {2 Nobody won a seat .}", "joint-list"), "heading"),
        (link("{1 Nobody won a seat} {2 [ 12 ] .}", "explanation-evidence"), "fragment"),
        (link("{1 We sold the car ,} {2 which paid the rent .}", "causal-result"), "fragment"),
        (
            link("{1 It had rained hard .} | {2 This led to a flood .}", "causal-result"),
            "connective cannot be cut",
        ),
        (link(TWO, "causal-result", type="explicit"), "connective cannot be cut"),
        (
            link("{1 We all stayed home} {2 because it was cold .}", "causal-result"),
            "connective contradicts the label",
        ),
        (link(TWO, "context-circumstance"), "label makes no clear question"),
        (link(TWO, "cause"), "unknown label"),  # it points either way, and GUM does not have it
        (link(TWO, "causal-cause", "_"), "malformed row"),
    ],
)
def test_an_unfair_row_is_skipped_and_counted(tmp_path, row, reason):
    content = read_corpus(write_rels(tmp_path, row, link(TWO, "joint-list", document="other")))
    assert (content.imported_rows, content.skipped_counts) == (1, {reason: 1})


def test_a_connective_of_another_relation_is_cut_and_not_recorded(tmp_path):
    text = "{1 The isle has no doctor .} | {2 A boat also calls there .}"
    found = only(tmp_path, link(text, "context-background"))
    assert (found.arg2, found.connective) == ("A boat calls there.", "")


def test_connectives_stay_on_request(tmp_path):
    row = link("{1 We all stayed home} {2 because it was cold .}", "causal-cause")
    assert only(tmp_path, row, keep_explicit=True).arg2 == "because it was cold."


def test_the_filter_takes_the_corpus_s_own_labels(tmp_path):
    rows = link(TWO, "causal-result"), link(TWO, "joint-list")
    assert only(tmp_path, *rows, labels=["Causal-*"]).sense == "Contingency.Cause.Result"


def test_a_user_s_file_extends_the_mapping_and_a_reversal_in_it_is_noticed(tmp_path):
    text = "{1 We all stayed home} {2 because it was cold .}"
    rows = [link(text, "why", document=f"d{n}") for n in range(5)]
    path, own = write_rels(tmp_path, *rows), tmp_path / "labels.toml"
    assert "cannot map to a sense: why" in preview_corpus(path).warnings[0]
    own.write_text('[satellite]\nWhy = "reason"\n')
    for given_paths in ([path], [path, own], [tmp_path]):
        assert {d.sense for d in read_corpus(given_paths).discourses} == {
            "Contingency.Cause.Reason"
        }
    own.write_text('[satellite]\nwhy = "result"\n')
    assert "why may be mapped the wrong way round" in preview_corpus(path).warnings[-1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[satellite\nwhy", "line 1"),
        ('why = "reason"', "not one of its tables"),
        ('[satellite]\nwhy = "raisin"', r"\[satellite\] why: 'raisin'"),
        ("[satellite]\nwhy = 3", "quotation marks"),
        ('[skip]\nheading = "title"', "list of labels"),
        ('[by_connective]\nwhy = "Time"', "class of senses"),
        ('[satellite]\nwhy = "reason"\n[in_order]\nwhy = "contrast"', "two meanings"),
    ],
)
def test_a_faulty_mapping_is_refused_with_its_place(tmp_path, text, message):
    (tmp_path / "labels.toml").write_text(text)
    with pytest.raises(DisqError, match=f"labels.toml.*{message}"):
        read_corpus(write_rels(tmp_path, link(TWO, "joint-list")))


def test_an_edited_copy_of_the_shipped_mapping_serves_as_a_user_s_own(tmp_path):
    shipped = (files("disq.readers.rst") / "labels.toml").read_text("utf-8")
    added = '["eng.erst.gum".satellite]\nwhy = "reason"\n["eng.rst.x".satellite]\nwhy = "result"'
    (tmp_path / "labels.toml").write_text(shipped + added)
    content = read_corpus(write_rels(tmp_path, link(TWO, "why")))
    assert content.discourses[0].sense == "Contingency.Cause.Reason"
    assert content.warnings == ("The labels.toml beside the corpus maps these labels: why.",)


def test_a_mapping_is_utf_8(tmp_path):
    (tmp_path / "labels.toml").write_text('[satellite]\n"conséquence" = "result"', "cp1252")
    with pytest.raises(DisqError, match=r"labels\.toml.* UTF-8"):
        read_corpus(write_rels(tmp_path, link(TWO, "conséquence")))


def test_a_mapping_alone_is_refused(tmp_path):
    (tmp_path / "labels.toml").write_text('[satellite]\nwhy = "reason"')
    with pytest.raises(DisqError, match=r"with the \.rels files"):
        read_corpus(tmp_path / "labels.toml")


@pytest.mark.parametrize("label", ["causal-result", "contingency.cause.result"])
@pytest.mark.parametrize("said", ["", '" no "'])
def test_a_file_with_every_cell_quoted_reads_the_same(tmp_path, label, said):
    row = link(TWO.replace("night", f"night {said}"), label, type="implicit", document="GUM_a")
    path = write_rels(tmp_path, row)
    clean, lines = read_corpus(path), path.read_text().splitlines()
    with path.open("w", newline="") as file:
        writer = csv.writer(file, delimiter="\t", quoting=csv.QUOTE_ALL)
        writer.writerows(line.split("\t") for line in lines)
    assert read_corpus(path) == clean


@pytest.mark.parametrize("quoting", [csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
def test_a_row_cut_off_in_a_quoted_file_is_the_only_one_lost(tmp_path, quoting):
    row = link(TWO.replace("night", 'night " again "'), "causal-result")
    path = write_rels(tmp_path, row)
    clean, lines = read_corpus(path), path.read_text().splitlines()
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter="\t", quoting=quoting).writerows(x.split("\t") for x in lines)
        file.write('doc\t1-6\t7-12\t"The river ro')
    content = read_corpus(path)
    assert (content.discourses, content.skipped_counts) == (clean.discourses, {"malformed row": 1})


@pytest.mark.parametrize(("clean", "saved"), [("its ", "its\xa0"), ("all ", "all\u202f")])
def test_a_non_breaking_space_between_tokens_reads_the_same(tmp_path, clean, saved):
    text = "{1 The river rose all night .} | {2 The town closed} its bridge ."
    path = write_rels(tmp_path, link(text, "causal-result"))
    expected = read_corpus(path)
    path.write_text(path.read_text().replace(clean, saved))
    assert read_corpus(path) == expected


def test_a_sentence_that_misfits_its_numbers_leaves_the_unit_and_a_warning(tmp_path):
    row = link(f"{TWO} at once", "causal-result").replace("at once", "once")
    content = read_corpus(write_rels(tmp_path, row))
    assert content.discourses[0].arg2 == "The town closed its bridge."
    assert "only the unit is kept" in content.warnings[0]


@pytest.mark.parametrize("words", ["unless", "even if"])
def test_what_is_no_condition_is_not_asked_as_one(tmp_path, words):
    row = link(f"{{1 The ferry sails daily}} {{2 {words} the wind rises .}}", "condition")
    content = preview_corpus(write_rels(tmp_path, row))
    assert content.skipped_counts == {"connective cannot be cut": 1}


def test_the_connective_of_another_link_stays_in_the_sentence(tmp_path):
    text = "Mix the soil {1 and fill the pots .} | {2 Each pot has a hole .}"
    found = only(tmp_path, link(text, "elaboration-additional"))
    assert found.arg1 == "Mix the soil and fill the pots."
    assert events(found) == [("fill the pots", "Each pot has a hole")]


def test_a_language_that_the_file_s_name_contradicts_is_said(tmp_path):
    row = link("{1 Nos quedamos en casa} {2 porque hacía mucho frío .}", "causa")
    path = write_rels(tmp_path, row, name="spa.rst.rststb_dev.rels")
    content = read_corpus(path, ReadOptions(language="en"))
    assert content.discourses[0].connective == "porque"
    assert "given as en, but the file's name states es" in content.warnings[0]
    write_rels(tmp_path, link(TWO, "causal-result"))
    assert "several languages (en, es)" in read_corpus(tmp_path).warnings[0]


@pytest.mark.parametrize(
    ("name", "direction", "argument"),
    [
        ("eng.sdrt.new_dev", "", "Arg2"),
        ("eng.erst.gum_dev", "", "Arg1"),
        ("eng.rst.new_dev", "usual", "Arg1"),
        ("renamed", "reversed", "Arg2"),
    ],
)
def test_dir_points_at_the_satellite_in_sdrt_and_elsewhere_is_checked_or_asked(
    tmp_path, name, direction, argument
):
    text = "{1 The hall was repainted .} | {2 Its doors are green now .}"
    rows = [link(text, label, "1>2") for label in ("elaboration", "background")]
    path = write_rels(tmp_path, *rows, name=f"{name}.rels")
    if direction:
        with pytest.raises(AmbiguityError, match=f"--direction {direction}"):
            read_corpus(path)
    found = read_corpus(path, ReadOptions(direction=direction)).discourses
    assert [(d.arg1, d.sense.split(".")[-1]) for d in found] == [
        ("The hall was repainted.", f"{argument}-as-{role}") for role in ("detail", "background")
    ]


def test_the_language_of_a_renamed_file_is_not_guessed(tmp_path):
    row = link("{1 Llovió en el campo por la noche ,} {2 pero el partido siguió .}", "contraste")
    path = write_rels(tmp_path, row, name="mine.rels")
    with pytest.raises(DisqError, match="--language"):
        read_corpus(path)
    assert read_corpus(path, ReadOptions(language="es")).discourses[0].arg2 == "el partido siguió."


def test_the_shipped_data_names_only_known_senses():
    corpora = tomllib.loads((files("disq.readers.rst") / "labels.toml").read_text("utf-8"))
    assert all(shipped_meanings(corpus) for corpus in corpora)
    assert {g.sense for code in LANGUAGES for g in Connectives(code).groups} <= set(SENSES)


WORDS = st.lists(
    st.sampled_from(
        ["and", "because", "then", "it", "we", "ran", ",", ".", '"', "(", ")", "-", "所以", "雨"]
    ),
    max_size=7,
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.tuples(WORDS, WORDS, WORDS), st.sampled_from(["", ". |"]), st.sampled_from(DIRECTIONS))
def test_an_event_is_the_text_at_its_spans(tmp_path_factory, parts, between, directed):
    first, second, rest = map(" ".join, parts)
    text = f"{rest} {{1 {first} a b c}} {between} {{2 {second} d e f {first}}} {rest} ."
    folder, name = tmp_path_factory.mktemp("rst"), f"{directed[0]}_dev.rels"
    content = preview_corpus(write_rels(folder, link(text, directed[1]), name=name))
    assert content.imported_rows + len(content.skipped) == 1
    for d in content.discourses:
        for argument, event in ((d.arg1, d.pairs[0].event1), (d.arg2, d.pairs[0].event2)):
            assert [argument[start:end] for start, end in event.spans] == [event.text]


def test_an_event_keeps_a_space_that_its_argument_has():
    text, event = with_event([Piece("it rained !-", in_unit=True)])
    assert [text[start:end] for start, end in event.spans] == [event.text] == ["it rained !"]


def test_gum_s_connectives_agree_with_the_direction_of_its_labels(data_dir):
    path = data_dir / "corpora/disrpt/2025/eng.erst.gum_dev.rels"
    content = read_corpus(path)
    assert content.imported_rows + len(content.skipped) == len(path.read_text().splitlines()) - 1
    assert not content.warnings
    assert not {"unknown label", "malformed row"} & {*content.skipped_counts}
    senses = {(d.id, d.sense) for d in content.discourses}
    rows = [line.split("\t") for line in path.read_text().splitlines()]
    for word, label, sense in [
        ("to", "purpose-goal", "Contingency.Purpose.Arg2-as-goal"),
        ("but", "adversative-concession", "Comparison.Concession.Arg2-as-denier"),
    ]:
        ids = [":".join(r[:3]) for r in rows if (r[4].lower().split()[0], r[13]) == (word, label)]
        assert sum((id, sense) in senses for id in ids) > len(ids) / 2
