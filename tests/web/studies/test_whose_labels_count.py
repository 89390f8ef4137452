import csv
import io
import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from sklearn.metrics import cohen_kappa_score

from annotation.models import Assignment, Label, Member, Pair
from annotation.platform.accounts.services import create_user
from annotation.studies.results import adjudication, label_files, withdrawals
from annotation.studies.results.corrections import correct_item
from annotation.studies.results.decisions import Evidence
from annotation.studies.results.label_imports import import_file
from annotation.studies.results.methods import methods_paragraph
from annotation.studies.results.statistics import Results
from disq.agreement import agreement_json
from disq.errors import DisqError
from tests.support.installation import PASSWORD
from tests.support.roads import send_file
from tests.support.studies import Annotator, add_known, assert_places_add_up, label, make_study

WORD = {"y": "yes", "n": "no"}


@pytest.fixture
def study(db):
    study = make_study(size=4)
    study.names = list(study.items.order_by("position").values_list("name", flat=True))
    yield study
    assert_places_add_up(study)


def sheet(study, **said):
    """A letter for each item in order, or a space for none."""
    rows = (
        f"{item},{rater},{letter}\n"
        for rater, letters in said.items()
        for item, letter in zip(study.names, letters, strict=False)
    )
    return "item,rater,label\n" + "".join(rows)


@pytest.fixture
def load(study, tmp_path):
    def load(text="", replaces=None, **said):
        (tmp_path / "sheet.csv").write_text(text or sheet(study, **said), "utf-8")
        return import_file(None, study, tmp_path / "sheet.csv", replaces=replaces)

    return load


def counted(study):
    """What counts, in the form that `sheet` takes. The export and the dashboard must agree."""
    names = dict(study.members.values_list("pseudonym", "pk"))
    rows = [r for r in label_files.label_rows(study) if r["counted"] and r["rater"] != "judge"]
    stored = (
        Assignment.objects.counted()
        .filter(third=False)
        .values_list("member", "item__name", "answer")
    )
    assert {(names[r["rater"]], r["item"], r["label"]) for r in rows} == set(stored)
    assert Results(study).labels_given == len(rows)
    said = {(member, item): answer[0] for member, item, answer in stored}
    letters = {
        member.name: "".join(said.get((member.pk, item), " ") for item in study.names).rstrip()
        for member in study.members.all()
    }
    return {name: own for name, own in letters.items() if own}


def work(study, name, letters):
    person = Annotator(study, name)
    person.work(lambda item: WORD[letters[study.names.index(item.name)]])
    return person


def upload(client, address, text, **more):
    file = SimpleUploadedFile("sheet.csv", text.encode())
    return send_file(client, address, file=file, **more)


def test_a_spammer_is_set_aside_and_restored(study, admin, as_user):
    work(study, "ann", "ynyn")
    spammer = work(study, "spam", "yyyy")
    spammer.send(label({"token": str(spammer.member.assignments.first().token)}, "flag"))
    before = agreement_json(Results(study).ratings)
    client, address = as_user(admin), reverse("study-set-aside", args=[study.pk, spammer.member.pk])
    assert "This stops 4 labels" in client.get(address).text
    for _ in range(2):
        client.post(address, {"restore": "False", "reason": "All Yes."})
    assert (counted(study), adjudication.queue(study)) == ({"ann": "ynyn"}, [])
    assert (study.withdrawals.count(), spammer.hand()) == (1, [])
    assert "All Yes." in client.get(address).text

    work(study, "bob", "ynnn")
    pair = agreement_json(Results(study).ratings)["pairs"][0]
    assert pair["kappa"] == pytest.approx(cohen_kappa_score(list("ynyn"), list("ynnn")))
    votes = sorted((one.yes, one.no) for one in Evidence(study.corpus).decisions().values())
    assert votes == [(0, 2), (0, 2), (1, 1), (2, 0)]
    assert "set aside 1 further annotator, with 4 labels" in methods_paragraph(Results(study))
    assert "the labels of A2 (set aside)" in client.get(study.get_absolute_url()).text

    client.post(address, {"restore": "True"})
    assert counted(study) == {"ann": "ynyn", "spam": "yyyy"}
    assert agreement_json(Results(study).ratings) == before
    said = methods_paragraph(Results(study))
    assert "left out 2 labels that came after" in said
    assert "A third annotator decided 2 items" in said


def test_an_import_is_withdrawn_replaced_and_restored(study, load, admin, as_user):
    client, first = as_user(admin), load(Kim="ynyn", Lee="yy").record
    address = reverse("study-import-withdraw", args=[study.pk, first.pk])
    assert "6 labels by 2 raters" in client.get(address).text
    client.post(address, {"restore": "False"})
    assert (counted(study), len(Annotator(study, "ann").hand())) == ({}, 4)
    assert "withdrew 1 imported file" in methods_paragraph(Results(study))
    client.post(address, {"restore": "True"})
    assert counted(study) == {"Kim": "ynyn", "Lee": "yy"}

    replace = reverse("study-import-replace", args=[study.pk, first.pk])
    assert "has no item" in upload(client, replace, "item,rater,label\nx,Kim,no").text
    assert counted(study) == {"Kim": "ynyn", "Lee": "yy"}
    upload(client, replace, sheet(study, kim="nny", Mo="nnnn"))
    assert counted(study) == {"Kim": "nny", "Mo": "nnnn"}
    assert "replaced 1 imported file" in methods_paragraph(Results(study))
    assert "cannot be replaced" in upload(client, replace, sheet(study, Kim="y")).text
    client.post(address, {"restore": "True"})
    assert counted(study) == {"Kim": "ynyn", "Lee": "yy"}
    assert Label.objects.count() == 13


def test_a_label_counts_while_any_import_has_it(study, load):
    monday, tuesday = load(Kim="yn"), load(Kim="ynyn")
    assert (tuesday.added, load(Kim="ynyn").record) == (2, None)
    withdrawals.withdraw_import(None, monday.record)
    assert counted(study) == {"Kim": "ynyn"}
    withdrawals.withdraw_import(None, tuesday.record)
    load(Kim="n")
    with pytest.raises(DisqError, match="the opposite label"):
        withdrawals.withdraw_import(None, monday.record, False)
    assert counted(study) == {"Kim": "n"}


def test_restoring_a_person_does_not_restore_their_withdrawn_import(study, load):
    old = load(Kim="yy").record
    withdrawals.set_aside(None, Member.objects.get())
    assert "do not count" in load(Kim="n", replaces=old).warnings[-1]
    assert counted(study) == {}
    withdrawals.set_aside(None, Member.objects.get(), False)
    assert counted(study) == {"Kim": "n"}


@pytest.mark.parametrize("swapped_by_an_old_release", [False, True])
def test_the_studys_own_export_adds_nothing(study, load, swapped_by_an_old_release):
    load(A2="yn", A1="  ny")
    if swapped_by_an_old_release:
        for name, pseudonym in (("A2", "A9"), ("A1", "A2"), ("A2", "A1")):
            study.members.filter(outside_id=name).update(pseudonym=pseudonym)
    export = "".join(label_files.label_lines(study, "csv"))
    cut = "\n".join(",".join(row[:3]) for row in csv.reader(io.StringIO(export)))
    for text in (export, cut):
        again = load(text)
        assert again.added == 0
        assert "4 rows are left out: those by the rater judge" in again.warnings[0]
    assert counted(study) == {"A2": "yn", "A1": "  ny"}


def test_a_sheet_by_someone_with_an_account_is_theirs(study, load):
    ann = Annotator(study, "ann")
    ann.send(label(ann.hand()[0], "yes"))
    with pytest.raises(DisqError, match="Ann has already labelled"):
        load(Ann="nn")
    imported = load(Ann="ynn")
    assert (imported.added, counted(study)) == (2, {"ann": "ynn"})
    assert "Ann is read as the account ann" in imported.warnings[0]
    withdrawals.withdraw_import(None, imported.record)
    assert counted(study) == {"ann": "y"}
    ann.send(label(next(one for one in ann.hand() if is_second(study, one)), "yes"))
    withdrawals.withdraw_import(None, imported.record, False)
    assert counted(study) == {"ann": "yyn"}


def is_second(study, shown):
    return Assignment.objects.get(token=shown["token"]).item.name == study.names[1]


def test_a_researchers_sheet_outranks_held_items(study, researcher, as_user):
    client, idle = as_user(researcher), [Annotator(study, name) for name in ("ann", "bob")]
    assert [len(one.hand()) for one in idle] == [4, 4]
    export = reverse("study-export", args=[study.pk])
    assert "Blank sheet" in client.get(export).text
    blank = b"".join(client.get(export, {"file": "sheet"}).streaming_content).decode()
    filled = blank.replace(",,\r\n", ",,no\r\n")
    address = reverse("study-import", args=[study.pk])
    for rater in ("Kim", "Lee"):
        assert "imported: 4." in upload(client, address, filled, rater=rater).text
    assert [one.hand() for one in idle] == [[], []]
    assert "each item to 3 in" in upload(client, address, filled, rater="Mo").text
    assert counted(study) == {"Kim": "nnnn", "Lee": "nnnn"}


def test_undo_brings_back_a_colleagues_ruling(study, researcher, as_user):
    item, other = study.items.first(), create_user(None, "other", "researcher", PASSWORD)
    adjudication.adjudicate(other, item, True, "Theirs.")
    client, address = as_user(researcher), reverse("study-item", args=[study.pk, item.pk])
    client.post(address, {"ruling": "no"})
    mine = client.get(address).context["last"]
    for form in ({"withdraw": mine.pk}, {"withdraw": mine.pk}, {"ruling": "withdraw"}):
        client.post(address, form)
        assert adjudication.standing_rulings(study)[item.pk].comment == "Theirs."
    listed = reverse("study-rulings", args=[study.pk])
    rows = client.get(listed).context["rows"]
    assert [(one.holds, status) for one, status in rows] == [(False, "withdrawn"), (True, "stands")]
    assert client.post(listed, {"withdraw": rows[1][0].pk}).status_code == 403


def test_a_withdrawal_of_the_first_release_still_clears_its_item(study):
    item = study.items.first()
    for holds in (True, False, None):
        item.adjudications.create(holds=holds)
    assert adjudication.standing_rulings(study) == {}


def test_a_gold_item_that_people_contradict_waits_until_it_is_corrected(study):
    [gold] = add_known(study, "gold", True)
    Annotator(study, "ann").work(lambda item: "no")

    def accuracy():
        return Results(study).people[0].gold_accuracy.value

    assert (adjudication.queue(study), accuracy()) == ([gold.pk], 0)
    adjudication.adjudicate(None, gold, True)
    correct_item(None, gold, False)
    assert (adjudication.queue(study), accuracy()) == ([], 1)
    assert "corrected the right answer of 1 gold item" in methods_paragraph(Results(study))


def test_correcting_practice_marks_people_again(study, admin, as_user):
    [item] = add_known(study, "practice", True)
    people = {answer: Annotator(study, f"said-{answer}") for answer in ("yes", "no")}
    for answer, person in people.items():
        person.member.assignments.create(item=item, answer=answer)
        person.client.get(person.url("study-practice"))
    assert [len(one.hand()) for one in people.values()] == [4, 0]
    address = reverse("study-item-correct", args=[study.pk, item.pk])
    page = as_user(admin).post(address, {"right_answer": "no", "explanation": "New."}, follow=True)
    assert "Now passing the practice: said-no." in page.text
    assert [len(one.hand()) for one in people.values()] == [0, 4]
    assert "changed Yes to No" in as_user(admin).get(address).text


def test_a_mended_pair_wants_no_more_labels_and_no_ruling(study, load):
    load(Kim="yy", Lee="n")
    Pair.objects.filter(items__name__in=study.names[:2]).update(state="retired")
    assert (adjudication.queue(study), Results(study).labels_wanted) == ([], 3 + 2 * 2)
    assert len(list(label_files.sheet_lines(study))) == 1 + 2
    assert "edited or excluded the pair of 2 items" in methods_paragraph(Results(study))


def test_the_same_through_rest(study, admin, researcher, as_user):
    def post(user, route, **body):
        return as_user(user).post(f"/api/v1/{route}/", body, content_type="application/json")

    def listed(route, key):
        reply = as_user(researcher).get(f"/api/v1/{route}/", {"study": study.pk})
        return [one[key] for one in reply.json()["results"]]

    route, said = f"studies/{study.pk}/labels", {"item": study.names[0], "rater": "Kim"}
    first = post(researcher, route, labels=[said | {"label": "yes"}]).json()["import_id"]
    again = {"labels": [said | {"label": "no"}], "replaces": first}
    assert post(researcher, route, **again).status_code == 403
    assert post(researcher, f"imports/{first}/withdraw").status_code == 403
    post(admin, route, **again)
    assert (counted(study), listed("imports", "withdrawn")) == ({"Kim": "n"}, [True, False])
    post(admin, f"imports/{first}/restore")
    [member] = listed("members", "id")
    post(admin, f"members/{member}/set-aside", reason="Spam.")
    assert listed("labels", "status") == ["set aside"]
    post(admin, f"members/{member}/restore")
    assert counted(study) == {"Kim": "y"}
    for user in (admin, researcher):
        post(user, f"items/{study.items.first().pk}/adjudicate", holds=True)
    assert listed("rulings", "status") == ["overruled", "stands"]
    post(researcher, f"rulings/{listed('rulings', 'id')[1]}/withdraw")
    assert listed("rulings", "status") == ["stands", "withdrawn"]


@pytest.mark.slow
def test_the_same_by_command_in_an_ascii_locale(disq, tmp_path):
    disq.shell("from tests.support.studies import *\nmake_study(size=4)")
    disq.run("labels", "sheet", "check", "-o", tmp_path / "blank.csv")
    filled = (tmp_path / "blank.csv").read_bytes().replace(b",,\r\n", ",Zoë,no\r\n".encode())
    (tmp_path / "a.csv").write_bytes(filled.replace(b"rater,label", b"who,what"))
    mapped = (tmp_path / "a.csv", "--column", "rater=who", "--column", "label=what")
    assert "imported: 4. This is import 1" in disq.run("labels", "import", "check", *mapped).stdout
    disq.run("labels", "set-aside", "check", "a1")
    rows = map(json.loads, disq.run("export", "labels", "check").stdout.splitlines())
    assert [row["status"] for row in rows if row["rater"] == "A1"] == ["set aside"] * 4
    disq.run("labels", "withdraw", "check", 1)
    assert "withdrawn" in disq.run("labels", "imports", "check").stdout

    (tmp_path / "b.csv").write_bytes(
        filled.replace("Zoë".encode(), b"").replace(b"rater,label", b"who,what")
    )
    disq.variables |= {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    shown = disq.run("agreement", *mapped, tmp_path / "b.csv").stdout
    assert "Zoë" in shown


def test_labels_carried_over_from_another_study_count_once_in_a_bank(study, tmp_path):
    work(study, "ann", "yynn")
    work(study, "bo", "ynny")
    before = {pair: (one.yes, one.no) for pair, one in Evidence(study.corpus).decisions().items()}
    (tmp_path / "export.csv").write_text("".join(label_files.label_lines(study, "csv")), "utf-8")
    second = make_study("second", sampling="all")
    assert [import_file(None, second, tmp_path / "export.csv").added for _ in "12"] == [8, 0]
    assert {member.name for member in second.members.all()} == {"ann", "bo"}
    after = Evidence(study.corpus).decisions()
    assert {pair: (one.yes, one.no) for pair, one in after.items()} == before
    assert sorted(before.values()) == [(0, 2), (1, 1), (1, 1), (2, 0)]


def test_the_right_answer_of_a_practice_item_decides_its_pair(study):
    items = add_known(study, "practice", False, True)
    decided = Evidence(study.corpus).decisions()
    assert [decided[item.pair_id].holds for item in items] == [False, True]
