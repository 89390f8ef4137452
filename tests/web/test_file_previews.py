"""Files of labels, verdicts and answers are previewed, and stored only as their preview showed."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

import disq
from annotation.banks.selectors import load_bank
from annotation.models import Label, Member, UploadPart, Verdict
from annotation.platform.access import uploads_for
from evaluation.ceilings.services import create_ceiling
from evaluation.models import Run
from tests.support.roads import go_on, send_file
from tests.support.studies import make_study

pytestmark = pytest.mark.django_db


def file_of(*rows):
    return SimpleUploadedFile("sent.csv", "\n".join(rows).encode())


def choose(client, page, **options):
    return go_on(client, page, reading=json.dumps(options))


@pytest.fixture
def study():
    return make_study(size=4, counterfactuals=0, overlap=3)


def test_labels_are_asked_about_previewed_and_then_stored(study, admin, researcher, as_user):
    client, address = as_user(admin), reverse("study-import", args=[study.pk])
    said = zip(study.items.all(), ["y,n,y", "n,y,y", "y,y,n", "n,n,y"], strict=True)
    file = file_of("id,Kim,Lee,final", *(f"{item.name},{words}" for item, words in said))
    asked = client.post(address, {"file": file})
    assert "4 items, 2 raters, 8 labels" in asked.text and "--leave-out" not in asked.text
    assert "question" in go_on(client, asked, confirm="").context

    page = choose(client, asked, leave_out=["final"])
    assert dict(page.context["preview"].counts) == {
        "Items": 4,
        "Raters": 2,
        "Labels": 8,
        "New labels": 8,
    }
    assert (Label.objects.count(), Member.objects.count(), uploads_for(admin).count()) == (0, 0, 0)
    assert "Choose it again" in go_on(as_user(researcher), page, confirm="").text

    choose(client, asked, keep=["final"])  # in another tab
    assert "imported: 8." in go_on(client, page, confirm="").text
    assert sorted(member.name for member in Member.objects.all()) == ["Kim", "Lee"]
    assert "Choose it again" in go_on(client, page, confirm="").text
    assert not UploadPart.objects.exists()


def test_columns_can_be_named_without_sending_the_file_again(study, admin, as_user):
    client, name = as_user(admin), study.items.first().name
    file = file_of("Nr,Wer,Urteil", f"{name},Kim,WAHR")
    page = client.post(reverse("study-import", args=[study.pk]), {"file": file})
    assert "no column rater" in page.context["problem"]
    page = go_on(client, page, change="", rater_column="Wer")
    assert page.context["preview"].rows == [[name, "Kim", "Yes"]]


def test_a_name_in_a_doubtful_code_page_is_asked_about(study, admin, as_user):
    client, text = as_user(admin), f"item,rater,label\n{study.items.first().name},ayşe,yes"
    file = SimpleUploadedFile("sent.csv", text.encode("cp1254"))
    asked = client.post(reverse("study-import", args=[study.pk]), {"file": file})
    assert "ayşe" in asked.text and "ayþe" in asked.text
    go_on(client, choose(client, asked, encoding="cp1254"), confirm="")
    assert Member.objects.get().name == "ayşe"


def test_a_ceiling_study_takes_its_own_answer_words(bank, admin, as_user):
    study = create_ceiling(None, name="zh", bank=bank, sample=1, protocol="standard-zh")
    first, second = (item.name for item in study.items.all()[:2])
    file = file_of("item,rater,label", f"{first},Kim,正确", f"{second},Kim,错误")
    send_file(as_user(admin), reverse("study-import", args=[study.pk]), file=file)
    stored = Label.objects.values_list("assignment__item__name", "action")
    assert set(stored) == {(first, "yes"), (second, "no")}


def test_a_confidence_is_not_taken_for_the_probability_of_yes(study, admin, as_user):
    client, rows = (
        as_user(admin),
        ["discourse,pair,verdict,probability", "0,0,yes,0.8", "1,0,no,0.9"],
    )
    address = reverse("corpus-import-verdicts", args=[study.corpus_id])
    page = choose(client, client.post(address, {"file": file_of(*rows)}), probability_of="verdict")
    assert dict(page.context["preview"].counts) == {"Verdicts": 2, "Yes": 1, "No": 1}
    stored = Verdict.objects.filter(judge__name="sent").order_by("pk")
    assert not stored.exists()
    go_on(client, page, confirm="")
    assert list(stored.values_list("probability", flat=True)) == [0.8, 0.1]

    def rest(**more):
        sent = {"corpus": study.corpus_id, "file": file_of(*rows), **more}
        return client.post("/api/v1/judges/import/", sent)

    assert "probability_of=" in rest().text
    assert "imported before" in rest(probability_of="verdict").text


def test_answers_are_asked_about_on_the_page_and_over_rest(bank, admin, as_user):
    client, asked = as_user(admin), disq.questions(load_bank(bank), limit=2)
    rows = ["id,answer,prediction", *(f"{q['id']},{q['expected']},False" for q in asked)]
    form = {"model": "m", "bank": bank.pk, "limit": 2, "template": "v1", "paraphrase": "plain"}
    form |= {"feature": "none", "reasoning": "off"}
    page = client.post("/runs/score/", form | {"file": file_of(*rows)})
    page = choose(client, page, columns={"answer": "prediction"})
    assert dict(page.context["preview"].counts) == {
        "Answers": len(asked),
        "True": 0,
        "False": len(asked),
    }
    assert not Run.objects.exists()
    go_on(client, page, confirm="")
    assert Run.objects.get().report["overall"]["targeted"] == 0

    def rest(**more):
        return client.post("/api/v1/runs/score/", form | {"file": file_of(*rows), **more})

    assert "--column answer=prediction" in rest().text
    assert rest(columns="[1]").status_code == 400
    assert rest(columns='{"answer": "prediction"}').json()["new"] is False
