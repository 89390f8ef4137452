import csv
import json
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.mining import annotated_senses, plain
from disq.errors import DisqError
from disq.readers import ReadOptions, preview_corpus, read_corpus
from disq.readers.mining import documents, reader
from disq.support.asking import AmbiguityError
from tests.support.corpus_files import write_book
from tests.support.tagger import real_tagger

STORY = (
    "The river had risen all night. Dr. Okafor closed the bridge because its piers were cracking. "
    "As a result, the buses took the hill road. The shops opened late."
)


@pytest.fixture(scope="module", autouse=True)
def _tagger():
    real_tagger("cpu")


def mined(tmp_path, text, name="story.txt", **options):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return preview_corpus(tmp_path / name, ReadOptions(format="text", **options))


def arguments(content):
    return [(d.arg1, d.arg2) for d in content.discourses]


def triples(content):
    return [(d.arg1, d.sense.split(".")[-1], d.arg2) for d in content.discourses]


def test_the_connective_gives_the_sense_and_is_cut_out(tmp_path):
    content = mined(tmp_path, STORY)
    assert triples(content) == [
        ("Dr. Okafor closed the bridge", "Reason", "its piers were cracking."),
        (
            "Dr. Okafor closed the bridge because its piers were cracking.",
            "Result",
            "The buses took the hill road.",
        ),
    ]
    second = content.discourses[1]
    assert (second.connective, second.relation_type) == ("as a result", "Mined")
    assert second.context == STORY.replace("As a result, the", "The")
    assert "not annotated" in content.warnings[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Because the ice was thin, we stayed on land.",
         ("we stayed on land.", "Reason", "the ice was thin")),
        ("Although the ice was thin, we crossed the lake.",
         ("we crossed the lake.", "Arg1-as-denier", "the ice was thin")),
        ("Because the ice was thin, wet and grey, we did not cross it.",
         ("we did not cross it.", "Reason", "the ice was thin, wet and grey")),
        ("We crossed the lake even though the ice was thin.",
         ("We crossed the lake", "Arg1-as-denier", "the ice was thin.")),
        ("The north shore is rocky, whereas the south shore is flat.",
         ("The north shore is rocky", "Contrast", "the south shore is flat.")),
        ("The ice was too thin; therefore, we stayed on land.",
         ("The ice was too thin", "Result", "we stayed on land.")),
        ("We packed rope, food, etc. Then we crossed the lake.",
         ("We packed rope, food, etc.", "Precedence", "We crossed the lake.")),
        ('The signs said " keep off . " For example , one sign stood by the pier .',
         ('The signs said " keep off . "', "Arg2-as-instance", "One sign stood by the pier .")),
    ],
)  # fmt: skip
def test_arguments_take_the_roles_that_pdtb_gives_them(tmp_path, text, expected):
    assert triples(mined(tmp_path, text)) == [expected]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("We stayed on the land because of the very thin ice.", "no connective"),
        ("The ice was too thin. Thus far nobody has crossed it.", "no connective"),
        ("The ice was too thin. As a result of that we stayed.", "no connective"),
        ("The ice was too thin. Instead of crossing we went home.", "no connective"),
        ("The ice was too thin. However, we crossed the lake.", "no connective"),
        ("Heat melts the ice. Conversely, the ice cools the air.", "no connective"),
        ("She asked the guide if the ice was thin.", "no connective"),
        ("We left the lake not because the ice was thin.", "arguments are unclear"),
        ("If the ice is thin, we stay on land.", "no connective"),
        ("We cross the lake unless the ice is thin.", "no connective"),
        ("The ice was too thin.\n\nTherefore we stayed on land.", "arguments are unclear"),
        ("What the guide told us\nFor example, the ice was thin.", "arguments are unclear"),
        ("Suppose the ice is thin. Then nobody can cross it.", "arguments are unclear"),
        ("Nobody joins the army because the pay is good.", "arguments are unclear"),
        ("He is thought to have left because the pay was bad.", "arguments are unclear"),
        ("I don't think he left because the pay was bad.", "arguments are unclear"),
        ("The final result, because it was not checked, was wrong.", "arguments are unclear"),
        ("Es regnete in der Stadt. Also, wir sind nicht gegangen.", "not English"),
        ("Did you stay home because the ice was thin?", "fragment"),
        ("We left because " + "word " * 1000, "fragment"),
    ],
)
def test_a_doubtful_case_is_not_mined(tmp_path, text, reason):
    content = mined(tmp_path, text)
    assert (content.discourses, content.skipped_counts) == ((), {reason: 1})


@pytest.mark.parametrize(
    "text",
    [
        # The text denies or doubts the link.
        "He was not fired because he stole money.",
        "He didn’t resign because the board asked him to go.",
        "Few people join the army because the pay is good.",
        "It is a myth that bats hunt at night because they are blind.",
        "The claim that the roof fell because the beams were weak is wrong.",
        "Allegedly, the roof fell because the beams were weak.",
        "The roof fell because the beams were weak, according to a rumour that proved false.",
        "The crew stayed home, possibly because the harbour was frozen.",
        "She would have hired him because he was cheap.",
        "She hired him because he was kind and not for his money.",
        "The crew stayed home because the sea was rough or the captain was ill.",
        # It belongs to another clause.
        "We met the farmer who left because the well was dry.",
        "A farmer who left because the well was dry can claim a grant.",
        "He was accused of leaving because he was bored.",
        "If the roof fell because the beams were weak, the owner must pay.",
        "We left early because the snow came, but the others stayed.",
        # An argument is no whole statement.
        "Although tired and hungry, we went on up the hill.",
        "We liked the plan even though the mayor did not.",
        "The ice was thin. Therefore, stay on the land today.",
        "The door flew open. Then came the wind and the rain.",
        "It was shown by Smith et al. Results differ because the dye had faded.",
        "JOHN: The dam failed because the concrete was poor.",
        "The dam failed because the '''concrete''' was [[poor]].",
        "The bound holds because x is less than n + 1.",
        "The dam failed because the concrete was",
        'The ice was thin. Therefore we stayed on land."',
        "We use a small plot because otherwise the page is too full.",
        "The test failed because the \x1clter was blocked.",
        # The connective has another sense here.
        "He urged her to sign, although she declined the offer.",
        "The cook was an old sailor. Then there was the boy who fed the hens.",
        "He was born in May. Then, again, his first sonata was written in June.",
        "Snow reflects light. Soot darkens the snow. Hence small errors matter a lot.",
        "He was a fine poet. For example, he drew very well.",
    ],
)
def test_only_two_whole_and_asserted_clauses_are_mined(tmp_path, text):
    content = mined(tmp_path, text)
    assert (content.discourses, bool(content.skipped)) == ((), True)


@pytest.mark.parametrize(
    ("text", "detail"),
    [
        ("Although nobody uses it anymore, the pier was built for ferries.", "the one that denies"),
        ("Although the northern farms of the valley grow wheat for the city, the owner moved to "
         "the coast in the spring.", "side by side"),
        ("Although the door was painted, the gate was not painted.", "side by side"),
        ("Brie is a cheese which resembles the cheeses of Normandy and Picardy is sold by most "
         "grocers. Moreover, it keeps well.", "nothing joins"),
        ("The mole is an animal that eats worms and grubs is hunted by owls. Moreover, it is shy.",
         "nothing joins"),
        ("The ice was thin. Therefore, the lake will be usually be closed.", "typed twice"),
        ("We left because the the ice was thin.", "typed twice"),
        ("Because the men fished, while the women kept the farms, the village had enough food.",
         "after the comma"),
        ("The soil is poor; hence it is that the farms are small.", "does not stand"),
        ("The sun had set behind the hill. Then we lit the lamp.", "happened next"),
        ("We walked to the gate. Then I saw that the lock was broken.", "happened next"),
        ("Often the river was the stronger. Then the farmers left.", "happened next"),
        ("It emerged that the boy had lied. Then he left the room.", "happened next"),
        ("We walked to the gate. Then, to our surprise, we found a wall.", "happened next"),
        ("We walked to the gate. Then there came a loud cry.", "happened next"),
        ("Oaks grow slowly. Their wood is hard. By contrast, pines grow fast.", "further back"),
        ("I thank my aunt. She fed me well. Furthermore, I thank my tutor.", "further back"),
        ("Although the ice was thin, it nevertheless bore us.", "second connective"),
        ("The shop sells bread. In addition, it also sells milk.", "second connective"),
        ("Further, the shop sells bread. In contrast, the inn sells beer.", "second connective"),
        ("The fish died because the pond lost its O 2 in May.", "formula"),
        ("The fish died because the pond held much CO2.", "formula"),
        ("The fish died because the-pond was dry.", "hyphen"),
        ("The fish died because the wa-ter was warm.", "hyphen"),
        ("The test failed because it used row.wise sums.", "odd word"),
        ("The test failed because getRows was slow.", "odd word"),
        ("The fleet sank because the AEgean was rough.", "odd word"),
        ("The cook knew that because her son worked there.", "by itself"),
        ("This is true even though the ice is thin.", "by itself"),
        ("She said that the door was locked. Then the priest blessed the house.", "what was said"),
        ("The dam held. It rained, and we left. We stop because the load exceeds M .", "whole"),
        ("We stop the run because t0 is too large.", "formula"),
        ("The loss was the more bitter because the team had led.", "by itself"),
        ("The bay got its name because seals breed there.", "by itself"),
        ("In such walls, lime is used because it dries slowly.", "by itself"),
    ],
)  # fmt: skip
def test_an_unsure_link_is_skipped_with_its_reason(tmp_path, text, detail):
    content = mined(tmp_path, text)
    [skipped] = content.skipped
    assert not content.discourses
    assert detail in skipped.detail


@pytest.mark.parametrize(
    "text",
    [
        "The match was cancelled because it rained.",
        "Although it was raining, the children played outside.",
        "Although the northern farms of the valley grow wheat for the city, the bakers still buy "
        "their flour abroad.",
        "Because the road was shut, in May we took the train.",
        "The wind rose and the rain fell. As a result, the match was cancelled.",
        "It rained. As a result, the match was cancelled.",
        "Oaks grow slowly. By contrast, pines grow fast.",
        "We woke late. Oaks grow slowly; by contrast, pines grow fast.",
        "She locked the door. Then she walked to the station.",
        "We went home because we had had enough.",
    ],
)
def test_a_plain_sentence_is_mined(tmp_path, text):
    assert len(mined(tmp_path, text).discourses) == 1


CLOSED = "The mill closed because the river was low."


@pytest.mark.parametrize(
    "before",
    [
        "The flour was kept at 4 °C.",
        "They ground rye, oats, wheat etc.",
        "They sold flour in the U.S.",
        "Trade slowed in March.14",
        "Trade slowed in the spring.3,5–7",
        "Trade slowed in the spring.¹⁴",
        "Trade slowed.[citation needed]",
        "Trade slowed.[2][note 1]: 14",
        "== History ==\n",
        "History[edit]\n",
        "(Laughter)\n\n",
    ],
)
def test_what_stands_before_a_sentence_is_no_part_of_it(tmp_path, before):
    content = mined(tmp_path, f"{before} {CLOSED}[7]")
    assert arguments(content) == [("The mill closed", "the river was low.")]
    assert not set("[=") & set(content.discourses[0].context)


def test_of_a_gutenberg_file_only_the_book_is_mined(tmp_path):
    licence = "We publish this file because the work is free.\n\n"
    text = (
        f"{licence}*** START OF THE PROJECT GUTENBERG EBOOK MILLS ***\n\n"
        "The _old stone_ mill closed because\nthe river was low.\n\n"
        f"End of Project Gutenberg's Mills\n\n{licence.replace('publish', 'share')}"
    )
    assert arguments(mined(tmp_path, text)) == [("The old stone mill closed", "the river was low.")]


@pytest.mark.parametrize("foot", ["\n\n12\n\n", "\n12\n", "\n\fJournal of Mills 12\n"])
@pytest.mark.parametrize("rest", ["gauges failed", "Swiss gauges failed"])
def test_a_sentence_that_a_page_break_cuts_is_skipped(tmp_path, foot, rest):
    text = (
        "The survey covered all the mills of the valley, and in the north only two of the"
        f"{foot}{rest} in May because the river was very low at that time of the year.\n"
        "The ﬁrst mill closed because the ﬂow was weak."
    )
    assert arguments(mined(tmp_path, text)) == [("The first mill closed", "the flow was weak.")]


RECORDS = [{"id": 1, "title": "Mill", "text": f'The "new" dam held. {CLOSED}'}]


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.csv", "a.tsv", "lines.txt", "table.txt"])
def test_the_text_column_of_a_table_is_mined(tmp_path, name):
    with (tmp_path / name).open("w", newline="") as file:
        if name in ("a.jsonl", "lines.txt", "a.json"):
            json.dump(RECORDS if name == "a.json" else RECORDS[0], file)
        else:
            rows = csv.writer(file, delimiter="\t" if name == "a.tsv" else ",")
            rows.writerows([RECORDS[0], RECORDS[0].values()])
    for path in (tmp_path / name, tmp_path):
        [found] = read_corpus(path, ReadOptions(format="text")).discourses
        assert (found.arg1, found.arg2) == ("The mill closed", "the river was low.")
        assert found.context == 'The "new" dam held. The mill closed the river was low.'


def test_each_sheet_with_a_text_column_is_mined(tmp_path):
    one, two = [["id", "text"], [1, "It rained."]], [["text"], [CLOSED]]
    path = write_book(tmp_path / "a.xlsx", notes=[["Read me"]], one=one, two=two, old=two)
    content = read_corpus(path, ReadOptions(format="text"))
    assert [(d.document, d.arg1) for d in content.discourses] == [("a-2", "The mill closed")]
    assert "'notes' has no text to mine" in " ".join(content.warnings)


def test_a_table_with_no_text_column_is_asked_about(tmp_path):
    table = f"id,summary,body\n1,The dam broke because the rain was heavy.,{CLOSED}\n"
    with pytest.raises(AmbiguityError, match=r"(?s)--column text=summary.*--column text=body"):
        mined(tmp_path, table, "a.csv")
    content = mined(tmp_path, table, "a.csv", columns={"text": "body"})
    assert arguments(content) == [("The mill closed", "the river was low.")]


@pytest.mark.parametrize(
    "times", ["1\n00:00:01,000 --> 00:00:04,000", "WEBVTT\n\n00:01.000 --> 00:04.000"]
)
def test_subtitles_are_refused_by_name(tmp_path, times):
    with pytest.raises(DisqError, match="holds subtitles"):
        mined(tmp_path, f"{times}\n{CLOSED}\n")


@pytest.mark.parametrize("text", ["a\n" * 11, "a" * 2_000_001], ids=["lines", "bytes"])
def test_a_text_has_limits(tmp_path, monkeypatch, text):
    monkeypatch.setattr(documents, "PLAIN_LIMITS", (2_000_000, 10))
    with pytest.raises(DisqError, match="over the limit of 2 MB or 10 lines"):
        mined(tmp_path, text)


def test_too_many_connectives_are_refused_before_any_is_tagged(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "MAX_CONNECTIVES", 200)
    monkeypatch.setattr(reader, "arguments_of", None)
    with pytest.raises(DisqError, match="over the limit of 200 connectives"):
        mined(tmp_path, f"{STORY}\n\n" * 101)


@pytest.mark.parametrize(
    ("text", "arg1", "arg2"),
    [
        ('"We shut the school because the boiler failed," the head told us on Monday.',
         "We shut the school", "the boiler failed"),
        ("We shut the school because the boiler failed, according to the head.",
         "We shut the school", "the boiler failed"),
        ("We shut the school because the boiler failed, said Ms. Lund.",
         "We shut the school", "the boiler failed"),
        ("Because the road was flooded, she wrote a letter to the mayor.",
         "she wrote a letter to the mayor.", "the road was flooded"),
        ("The tank ran dry. Then, she added more water.",
         "The tank ran dry.", "She added more water."),
        ("The shop closed because the owner, a widow, said no.",
         "The shop closed", "the owner, a widow, said no."),
        ("We chose the plan because it is simple, yet effective.",
         "We chose the plan", "it is simple, yet effective."),
        ("Prices rose sharply last quarter. Therefore, investors sold bonds rapidly today.",
         "Prices rose sharply last quarter.", "Investors sold bonds rapidly today."),
        ("The term is odd because it covers the works of Dom. Scarlatti.",
         "The term is odd", "it covers the works of Dom. Scarlatti."),
        ("The gauge stood at No. 5 all day. Therefore we left town.",
         "The gauge stood at No. 5 all day.", "We left town."),
    ],
)  # fmt: skip
def test_an_argument_is_its_whole_clause_without_who_said_it(tmp_path, text, arg1, arg2):
    assert [(d.arg1, d.arg2) for d in mined(tmp_path, text).discourses] == [(arg1, arg2)]


def test_markdown_gives_its_prose_without_its_marks(tmp_path):
    (tmp_path / "notes.md").write_text(
        "---\ntitle: We left the town because the ice was thin\n---\n"
        "We left the farm because the well was dry\n===\n\n"
        "The **north** pier [cracked](pier.html) last night.[^1] *Therefore*, the ~~mayor~~\n"
        "council stopped all cars &amp; vans.\n\n"
        "- The ferry stayed ashore because the river was high.\n"
        "- Then the school sent its pupils home.\n\n"
        "```\nwe skip this step because the code is fast\n```\n\n"
        "| a |\n|---|\n| we left the lake because the sun had set |\n\n"
        "[^1]: The farm was sold because the owner had died.\n"
    )
    content = preview_corpus(tmp_path, ReadOptions(format="text"))
    assert triples(content) == [
        ("The north pier cracked last night.", "Result", "The council stopped all cars & vans."),
        ("The ferry stayed ashore", "Reason", "the river was high."),
        ("The farm was sold", "Reason", "the owner had died."),
    ]
    assert [d.id.split(":")[1] for d in content.discourses] == ["7", "10", "21"]


def test_text_copied_from_a_page_loses_its_heading_and_its_broken_words(tmp_path):
    text = (
        "THE FLOOD\nThe council closed the bridge on Monday be-\n"
        "cause the engineers had found that its north-\nern pier was cracking.\n"
        "The northern pier is old.\n"
        "The town needs long inspec-\ntions because the piers are old.\n"
    )
    assert triples(mined(tmp_path, text)) == [
        (
            "The council closed the bridge on Monday",
            "Reason",
            "the engineers had found that its northern pier was cracking.",
        )
    ]


@pytest.mark.parametrize("name", ["raw/a.txt", "comments/a.txt", "licence fees.txt"])
def test_a_name_that_a_treebank_would_skip_is_mined(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(STORY)
    assert len(read_corpus(tmp_path, ReadOptions(format="text")).discourses) == 2


@pytest.mark.parametrize("width", [24, 40, 60, 72, 100])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_wrapped_lines_give_the_same_discourses(tmp_path, width, newline):
    wrapped = "\ufeff" + newline.join(textwrap.wrap(STORY, width))
    assert mined(tmp_path, wrapped).discourses == mined(tmp_path, STORY).discourses


def test_a_folder_is_mined_only_on_request_and_the_cap_is_over_all_its_files(tmp_path):
    for n, suffix in enumerate([".txt", ".md", ""] * 2):
        (tmp_path / f"day{n}{suffix}").write_text(f"We left on day {n} because the ice was thin.")
    (tmp_path / "story.txt").write_text("The wind rose at noon. Then the snow covered the road.")
    with pytest.raises(DisqError, match="--format text"):
        read_corpus(tmp_path)
    options = ReadOptions(format="text", max_per_sense=2)
    content = read_corpus(tmp_path, options)
    assert [sense for _, sense, _ in triples(content)] == ["Reason", "Reason", "Precedence"]
    assert (content.imported_rows, content.skipped_counts) == (3, {"filtered out": 4})
    assert read_corpus(tmp_path, options) == content


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"language": "de"}, "Only English"),
        ({"max_per_sense": 0}, "at least 1"),
        ({"labels": ["cause"]}, "Only an RST"),
    ],
)
def test_options_that_do_not_fit_are_refused(tmp_path, options, message):
    with pytest.raises(DisqError, match=message):
        mined(tmp_path, STORY, **options)


PIECES = [
    *["because", "Then", "Although", "Also,", ".", ";", ",", '"', "(", "-", "#", ">", "[1]", "_"],
    "\n",
    "\n\n",
    "We all went home",
]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=25))
def test_any_text_gives_arguments_that_it_holds(tmp_path_factory, pieces):
    text = "Here " + " ".join(pieces)
    for discourse in mined(tmp_path_factory.mktemp("text"), text).discourses:
        words = f"{discourse.arg1} {discourse.arg2}".lower().split()
        assert all(word in text.lower() for word in words)


def test_mined_senses_are_those_that_gdtb_annotates(data_dir):
    folder = data_dir / "corpora/gdtb"
    texts = sorted(folder.glob("raw/00/GUM_*"))
    agreed = [
        plain(discourse.sense) in senses
        for discourse in read_corpus(texts, ReadOptions(format="text")).discourses
        for text in [(folder / "raw/00" / discourse.document).read_text("utf-8")]
        if (senses := annotated_senses(folder / "gold/00" / discourse.document, text, discourse))
    ]
    assert len(agreed) >= 8
    assert sum(agreed) / len(agreed) >= 0.9


def test_mining_reports_its_progress_over_all_its_files(tmp_path):
    for n in range(4):
        (tmp_path / f"{n}.txt").write_text(f"We left on day {n} because the ice was thin.")
    shares = []
    preview_corpus(tmp_path, ReadOptions(format="text"), report=shares.append)
    assert shares == [0, 0.25, 0.5, 0.75]
