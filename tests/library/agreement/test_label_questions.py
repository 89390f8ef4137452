"""Files with more than one reading give the right labels, or a question whose answer does."""

import json
import random
from dataclasses import replace

import openpyxl
import pytest

from disq.agreement import LabelOptions
from disq.agreement.files import read_labels
from disq.errors import DisqError
from disq.support.asking import AmbiguityError, merged
from tests.library.agreement.test_label_files import lines, table

SAID = {"ana": "YNYNYYN", "ben": "YNNYYNN", "cy": "NNYYYNY"}
WORD = {"Y": "Yes", "N": "No"}
OTHER = {"Yes": "No", "No": "Yes"}
LONG = [(n, rater, WORD[word]) for rater, said in SAID.items() for n, word in enumerate(said)]
BY_ITEM = [[n, *(WORD[said[n]] for said in SAID.values())] for n in range(7)]
BY_RATER = [[rater, *map(WORD.get, said)] for rater, said in SAID.items()]
QUESTIONS = ",".join(f"Pair {n}: is it so?" for n in range(7))


def majority(row):
    return "Yes" if row.count("Yes") > 1 else "No"


def as_said(file):
    said = {}
    for label in file.labels:
        said[label.rater] = said.get(label.rater, "") + "NY"[label.yes]
    assert file.counts()["item"] == 7
    return said


def label_studio(*more):
    def annotation(rater, word, **facts):
        result = [{"from_name": "holds", "value": {"choices": [word]}}]
        return {"completed_by": rater, "result": result} | facts

    redone = {"last_action": "updated", "reviews": [{"accepted": False}]}
    return json.dumps(
        [
            {
                "id": n,
                "data": {"label": "Yes", "silver": n % 2},
                "annotations": [
                    *(annotation(r, w, **redone) for item, r, w in LONG if item == n),
                    *(annotation("bot", "No", **facts) for facts in more),
                ],
            }
            for n in range(7)
        ]
    )


def qualtrics(normal, *others):
    head = [["Start Date", "Response Type", "Response ID", *["Is it so?"] * 7]]
    rows = [["2026", normal, *row] for row in BY_RATER]
    rows += [["2026", status, f"R_{status}", *["No"] * 7] for status in others]
    return table("StartDate,Status,ResponseId,Q1,Q2,Q3,Q4,Q5,Q6,Q7", head + rows)


def buttons(header, on, off):
    rows = [[n, r, *((on[0], off) if w == "Yes" else (off, on[1]))] for n, r, w in LONG]
    return table(header, rows)


EVIDENT = {
    "form": table(f"Timestamp,Email Address,{QUESTIONS}", [["2026", *row] for row in BY_RATER]),
    "form with ids": table(
        "ID,Email," + ",".join(f"D-{n}-e-0-reason:2 Is it so?" for n in range(7)),
        [[number, *row] for number, row in enumerate(BY_RATER)],
    ),
    "wide": table("id,ana,ben,cy", BY_ITEM),
    "rejected": label_studio({"last_action": "rejected"}, {"reviews": [{"accepted": False}]}),
    "spam": qualtrics("IP Address", "Spam", "Survey Preview", "Imported Spam", "Survey Test"),
    "spam by number": qualtrics("0", "8", "1"),
    "potato": buttons("instance_id,user,holds:::Yes,holds:::No", ("true", "true"), ""),
    "potato by name": buttons("instance_id,user,holds:::Yes,holds:::No", ("Yes", "No"), ""),
    "mturk": buttons("HITId,WorkerId,Answer.yes.on,Answer.no.on", ("true", "true"), "false"),
    "ticks": buttons("item,rater,Yes,No", "xX", ""),
    "argilla 1": lines(
        {
            "external_id": f"p{n}",
            "metadata": "{}",
            "holds-suggestion": "Yes",
            "holds": [
                *({"user_id": r, "value": w, "status": "submitted"} for i, r, w in LONG if i == n),
                {"user_id": "bot", "value": "No", "status": "discarded"},
            ],
        }
        for n in range(7)
    ),
    "joined files": lines(
        {"item": n, "rater": r, "label": w} if r == "ana" else {"id": n, "user": r, "answer": w}
        for n, r, w in LONG
    ),
    "a round's number": table("item,rater,label,round", [[*row, 1] for row in LONG]),
    "our own columns, and more": table(
        "item,rater,label,fluent,approved", [[n, r, w, OTHER[w], "Yes"] for n, r, w in LONG]
    ),
    "facts of the item and asides": table(
        "id,user,label,batch,confident,comment",
        [[n, r, w, n % 2, OTHER[w], "no" * (n == 1)] for n, r, w in LONG],
    ),
    "Appen": table("_unit_id,_worker_id,holds", LONG),
    "German": table(
        "item,rater,label", [[n, r, ("FALSCH", "WAHR")[w == "Yes"]] for n, r, w in LONG]
    ),
}
# Each file, and the options that give the right labels.
DOUBTFUL = {
    "a task's label": (
        table("annotator,id,label,holds", [[r, n, WORD["YN"[n % 2]], w] for n, r, w in LONG]),
        {"columns": {"label": "holds"}},
    ),
    "a row's number": (
        table("task,id,rater,label", [[f"t{k}", *row] for k, row in enumerate(LONG)]),
        {"columns": {"item": "id"}},
    ),
    "a row's number beside an unknown name": (
        table("id,sentence,annotator,label", [[k, *row] for k, row in enumerate(LONG)]),
        {"columns": {"item": "sentence"}},
    ),
    "a question to the person": (
        table(f"email,{QUESTIONS},Are you over 18?", [[*row, "Yes"] for row in BY_RATER]),
        {"leave_out": ["Are you over 18?"]},
    ),
    "a survey's row of majorities": (
        table(f"rater,{QUESTIONS}", [*BY_RATER, ["majority", *map(majority, BY_ITEM)]]),
        {"leave_out": ["majority"]},
    ),
    "a fact of the item": (
        table("id,ana,is_hard,ben,cy", [[n, a, n % 2, b, c] for n, a, b, c in BY_ITEM]),
        {"leave_out": ["is_hard"]},
    ),
    "work that is not approved": (
        table("item,rater,label,approved", [*([*r, "y"] for r in LONG), [0, "x", "No", "n"]]),
        {"leave_out": ["approved=n"]},
    ),
    "a form in German": (
        table(f"Zeitstempel,Adresse,{QUESTIONS}", [[n, *row] for n, row in enumerate(BY_RATER)]),
        {"columns": {"rater": "Adresse"}},
    ),
    "a numbered form": (
        table(f"ID,Email,{QUESTIONS}", [[n, *row] for n, row in enumerate(BY_RATER)]),
        {"columns": {"rater": "Email"}},
    ),
    "an anonymous form": (
        table(f"ID,Email,{QUESTIONS}", [[r, "anonymous", *words] for r, *words in BY_RATER]),
        {"columns": {"rater": "ID"}},
    ),
    "buttons with other names": (
        buttons("instance_id,user,q:::holds,q:::fails", ("true", "true"), ""),
        {"columns": {"label": "q:::holds (Yes or No)"}},
    ),
    "a rater's confidence": (
        table("id,ana,ana sure,ben,cy", [[n, a, OTHER[b], b, c] for n, a, b, c in BY_ITEM]),
        {"leave_out": ["ana sure"]},
    ),
    "a survey with only an id": (
        table("id,Q1,Q2,Q3,Q4,Q5,Q6,Q7", BY_RATER),
        {"columns": {"rater": "id"}},
    ),
    "unknown names": (table("Satz,ana,ben,cy", BY_ITEM), {"columns": {"item": "Satz"}}),
    "a question about the person": (
        table(f"email,{QUESTIONS},Native speaker?", [[*row, "Yes"] for row in BY_RATER]),
        {"leave_out": ["Native speaker?"]},
    ),
    "final": (
        table("id,ana,ben,cy,Final label", [[*row, OTHER[row[1]]] for row in BY_ITEM]),
        {"leave_out": ["Final label"]},
    ),
    "a majority by any name": (
        table("id,ana,ben,cy,Ergebnis", [[*row, majority(row)] for row in BY_ITEM]),
        {"leave_out": ["Ergebnis"]},
    ),
    "a flag for unanimity": (
        table("id,same,ana,ben,cy", [[n, len(set(row)) == 1, *row] for n, *row in BY_ITEM]),
        {"leave_out": ["same"]},
    ),
    "a rater called gold": (
        table("item,rater,label", [*LONG, *([row[0], "gold", majority(row)] for row in BY_ITEM)]),
        {"leave_out": ["gold"]},
    ),
    "notes": (
        table("id,ana,ben,cy,notes", [[*r, "hard" if r[0] else "no"] for r in BY_ITEM]),
        {"leave_out": ["notes"]},
    ),
    "a status": (
        table("item,rater,label,status", [*([*r, "ok"] for r in LONG), [0, "x", "No", "Rejected"]]),
        {"leave_out": ["status=Rejected"]},
    ),
    "a flag for spam": (
        table("item,rater,label,is_spam", [*([*r, False] for r in LONG), [0, "x", "No", True]]),
        {"leave_out": ["is_spam=True"]},
    ),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "labels"


def question(path, **options):
    with pytest.raises(AmbiguityError) as caught:
        read_labels(path, options=LabelOptions(**options))
    return caught.value


@pytest.mark.parametrize("name", EVIDENT)
def test_evidence_in_the_file_decides(path, name):
    path.write_text(EVIDENT[name])
    assert as_said(read_labels(path)) == SAID


@pytest.mark.parametrize("name", DOUBTFUL)
def test_a_doubt_is_asked_about_and_the_answer_works(path, name):
    text, options = DOUBTFUL[name]
    path.write_text(text)
    [right] = [one for one in question(path).readings if one.options == options]
    assert right.summary == "7 items, 3 raters, 21 labels"
    assert right.rows[0][1:] == ("ana", "Yes")
    assert as_said(read_labels(path, options=LabelOptions(**options))) == SAID


def test_a_doubted_column_can_be_kept(path):
    path.write_text(DOUBTFUL["a majority by any name"][0])
    assert read_labels(path, options=LabelOptions(keep=["ergebnis"])).counts()["rater"] == 4


def test_a_name_to_leave_out_must_be_there(path):
    path.write_text(EVIDENT["form"])
    file = read_labels(path, options=LabelOptions(leave_out=["Ben", "Pair 0: is it so?"]))
    assert file.counts() == {"item": 6, "rater": 2, "label": 12}
    assert "Pair 0" not in file.warnings[0]
    with pytest.raises(DisqError, match="no 'bne' to leave out"):
        read_labels(path, options=LabelOptions(leave_out=["bne"]))


@pytest.mark.parametrize("shades", [1, 3])
def test_a_key_is_not_read_in_place_of_labels_in_other_words(path, shades):
    rows = [[r, n, WORD["YN"[n % 2]], f"{w}-{n % shades}"] for n, r, w in LONG]
    path.write_text(table("annotator,id,label,holds", rows))
    assert "label=holds" in str(question(path))
    assert "Python" not in str(question(path))


def test_a_rater_may_match_the_majority_by_chance(path):
    rows = [[*row, majority(row)] for row in BY_ITEM]
    path.write_text(table("id,rater1,rater2,rater3,rater4", rows))
    assert read_labels(path).counts()["rater"] == 4
    path.write_text(table("id,ana,dee,ben,cy", [[n, a, m, b, c] for n, a, b, c, m in rows]))
    assert read_labels(path).counts()["rater"] == 4
    rows = [[n, a, b, m] for n, a, b, _, m in rows]
    path.write_text(table("id,ana,ben,dee", rows))
    assert read_labels(path).counts()["rater"] == 3
    path.write_text(table("id,ana,ben,dee", [[k, *row[1:]] for k, row in enumerate(rows * 3)]))
    assert "dee follows" in str(question(path))


@pytest.mark.parametrize(
    ("raters", "others"),
    [
        *(("Ann,Bo", name) for name in ("grammatical", "long", "reviewed", "lang", "fertig")),
        *(("Ann,Bo", name) for name in ("Grammatical", "Too long", "Reviewed", "In English?")),
        *(("ann,bo", name) for name in ("grammatical", "long", "reviewed", "Lang")),
        ("Ann,Bo", "lang,fertig,kurz"),
        ("Rater 1,Rater 2", "Lang"),
        ("ann@lab.org,bo@lab.org", "lang"),
    ],
)
def test_a_column_that_is_not_named_as_the_raters_are_is_asked_about(path, raters, others):
    names = others.split(",")
    rows = [[n, *[c] * len(names), a, b] for n, a, b, c in BY_ITEM]
    path.write_text(table(f"item,{others},{raters}", rows))
    assert question(path).readings[0].options == {"leave_out": names}
    file = read_labels(path, options=LabelOptions(leave_out=names))
    assert list(as_said(file).values()) == [SAID["ana"], SAID["ben"]]


@pytest.mark.parametrize(
    "raters",
    [
        *("Ahmed,Jared,Clive", "Mohammed,Waleed,Khaled", "Ann Lee,Bo,JK", "A,B,C", "A1,A2,judge"),
        *("张三,李四,王五", "coder_a,coder_b,coder_c", "Zoë,Łukasz,Éva", "Ann Long,Bo Short,Cy"),
    ],
)
def test_ordinary_names_are_not_asked_about(path, raters):
    path.write_text(table(f"item,{raters}", BY_ITEM), "utf-8")
    assert read_labels(path).counts()["rater"] == 3


@pytest.mark.parametrize("seed", range(5))
def test_a_column_that_has_nothing_to_do_with_the_labels_is_asked_about(path, seed):
    chance = random.Random(seed)
    truths = [chance.random() < 0.6 for _ in range(100)]
    rows = [[n, *(t != (chance.random() < 0.12) for _ in "abc")] for n, t in enumerate(truths)]
    path.write_text(table("item,Ann,Bo,Cy", rows))
    assert read_labels(path).counts()["rater"] == 3
    for share in (0.3, 1):
        other = [[n, a, chance.random() < share, b] for n, a, b, _ in rows]
        path.write_text(table("item,Ann,Lang,Bo", other))
        assert question(path).readings[0].options == {"leave_out": ["Lang"]}


def test_one_persons_two_questions_are_not_two_raters(path):
    path.write_text(table("item,holds,fluent", [row[:3] for row in BY_ITEM]))
    readings = question(path, rater="ana").readings
    assert [one.summary[9:17] for one in readings] == ["2 raters", "1 rater,", "1 rater,"]


def test_an_address_is_a_person(path):
    path.write_text(EVIDENT["form"].replace("ana", "ana.gold@example.org"))
    assert read_labels(path).counts()["rater"] == 3


def test_a_lone_no_button_is_no(path):
    path.write_text("instance_id,user,holds:::No\n1,ana,true\n")
    assert [label.yes for label in read_labels(path).labels] == [False]


def test_a_rater_who_begins_far_down_is_found(path):
    chance = random.Random(0)
    rows = [[n, *chance.choices("yn", k=2), chance.choice("yn") * (n >= 1500)] for n in range(1600)]
    path.write_text(table("item,ana,ben,cy", rows))
    assert read_labels(path).counts() == {"item": 1600, "rater": 3, "label": 3300}


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.active.append(["Write Yes or No.", "Yes", "No"])
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)


def test_sheets_may_differ_in_their_header(path):
    first, second = [["item", "rater", "label"], *LONG[:7]], LONG[7:]
    workbook(path, one=first, two=[["Second round"], [], ["id", "Annotator", "Answer"], *second])
    assert as_said(read_labels(path)) == SAID
    workbook(path, one=first, two=[["item", "rater", "Urteil"], *second])
    for reading in question(path).readings:
        assert "has Yes and No, but not in the columns" in reading.summary
    assert as_said(read_labels(path, options=LabelOptions(leave_out=["two"]))).keys() == {"ana"}


def test_a_sheet_for_each_rater(path):
    workbook(path, **{r: [["item", "label"], *enumerate(words)] for r, *words in BY_RATER})
    [reading] = question(path).readings
    assert as_said(read_labels(path, options=LabelOptions(**reading.options))) == SAID


@pytest.mark.parametrize("seed", range(60))
def test_any_layout_gives_its_labels_or_a_way_to_them(path, seed):
    chance = random.Random(seed)
    items = [f"s{n}" for n in range(chance.randint(3, 9))]
    raters = chance.sample(["ana", "ben", "cy", "dee", "eli"], chance.randint(2, 5))
    said = {(item, rater): chance.random() < 0.6 for item in items for rater in raters}
    item, rater = chance.choice(["item", "id", "Satz"]), chance.choice(["rater", "user", "Wer"])
    layouts = [
        (f"{item},{','.join(raters)}", [[i, *(said[i, r] for r in raters)] for i in items]),
        (f"{rater},{','.join(items)}", [[r, *(said[i, r] for i in items)] for r in raters]),
        ("id,user,label,x", [[*key, yes, chance.random() < 0.5] for key, yes in said.items()]),
    ]
    path.write_text(table(*chance.choice(layouts), chance.choice(",;\t")))

    def outcomes(options):
        try:
            file = read_labels(path, options=replace(LabelOptions(), **options))
            yield {(one.item, one.rater): one.yes for one in file.labels}
        except AmbiguityError as error:
            for reading in error.readings:
                yield from outcomes(merged(options, reading.options))
        except DisqError:
            assert options

    assert said in list(outcomes({}))


def test_too_few_letters_to_tell_the_code_page_are_asked_about(path):
    path.write_text(EVIDENT["wide"].replace("ana", "ayşe"), "cp1254")
    shown = {one.options["encoding"]: one.summary for one in question(path).readings}
    assert (shown["cp1254"], shown["cp1252"]) == ("ayşe", "ayþe")
    file = read_labels(path, options=LabelOptions(encoding="cp1254"))
    assert as_said(file)["ayşe"] == SAID["ana"]
