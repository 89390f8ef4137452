"""A corpus in another language, from its import to a study, a judge and a run."""

import json
import tomllib
from dataclasses import replace
from urllib.parse import unquote

import pytest
from django.core.files.base import ContentFile
from django.urls import reverse

import disq
from annotation.banks.services import freeze_bank
from annotation.corpora.importing.services import import_corpus
from annotation.events.languages import tagger_warnings
from annotation.events.services import Extracting, start_extraction
from annotation.judges.services import Judging, start_judging
from annotation.models import Corpus, Pair, ProtocolFile
from annotation.pages.common.helpers import download
from annotation.platform.endpoints.model_choice import describe_model
from annotation.platform.jobs.working import work_until_idle
from annotation.platform.protocols.selectors import installed_protocol, protocol_text
from annotation.platform.protocols.services import add_protocol, remove_protocol
from annotation.studies.design.services import create_study
from annotation.studies.display import locate
from annotation.studies.results.label_files import sheet_lines
from disq.errors import DisqError
from disq.questioning.protocol_files import shipped_text
from disq.readers import ReadOptions, read_corpus
from evaluation.models import Experiment
from tests.support.banks import LISTED
from tests.support.freezing import command
from tests.support.mock_endpoint import MODEL
from tests.web.running import asked, finished, plan_for

ROWS = """arg1,arg2,sense
Die Straße ist nass.,Es hat die ganze Nacht geregnet und nicht aufgehört.,Contingency.Cause.Reason
Ich glaube dass das stimmt,Sie ist nicht überzeugt,Comparison.Contrast
"""
WHOLE = Extracting(events="whole")
ENGLISH_VARIANT = 'extends = "standard"\n[phrases.reason]\nstatement = "{a} explains {b}"'


@pytest.fixture
def imported(tmp_path):
    def run(language):
        (tmp_path / "de.csv").write_text(ROWS, "utf-8")
        content = read_corpus(tmp_path / "de.csv", ReadOptions(language=language))
        return import_corpus(None, "texte", content)

    return run


@pytest.fixture
def judged(imported, server):
    corpus = imported("deu")
    server.tokens = lambda prompt: [(" Ja", 0.45), ("Yes", 0.3), ("Nein", 0.15)]
    start_extraction(
        None, corpus, replace(WHOLE, then=Judging(describe_model(MODEL, "auto", server.endpoint)))
    )
    work_until_idle()
    return corpus


def test_the_tagger_warns_of_german_and_refuses_it_once_stated(imported, admin, as_user):
    corpus = imported("en")
    assert "not look English" in as_user(admin).get(reverse("corpus-build", args=[corpus.pk])).text
    corpus = imported("de")
    assert tagger_warnings(corpus) == []
    with pytest.raises(DisqError, match=r"only English.*--events whole"):
        start_extraction(None, corpus, Extracting())


def test_german_that_was_taken_for_english_is_warned_of_and_never_tagged(imported, tmp_path):
    (path := tmp_path / "de.csv").write_text(ROWS, "utf-8")
    assert "does not look English" in read_corpus(path).warnings[-1]
    with pytest.raises(DisqError, match=r"not look English.*--events whole"):
        start_extraction(None, imported(""), Extracting())


def test_a_bank_file_in_german_takes_its_language(tmp_path):
    path = tmp_path / "de.csv"
    path.write_text("arg1,arg2,sense,e1,e2\nSie ist nicht da,Ich bin es,contrast,Sie,Ich\n")
    with pytest.warns(UserWarning, match="not look English"):
        disq.load_bank(path)
    assert disq.load_bank(path, language="de").language == "de"


def test_the_preview_asks_for_the_language_of_german(admin, as_user):
    client, file = as_user(admin), ContentFile(ROWS.encode(), name="de.csv")
    address = client.post(reverse("corpus-upload"), {"chosen": file}).url
    page = client.get(address).text
    assert "does not look English" in page and "--language" not in page
    columns = {f"column_{name}": name for name in ("arg1", "arg2", "sense")}
    page = client.post(address, {"name": "de", "language": "de", **columns}, follow=True).text
    assert "Confirm and import" in page and "does not look English" not in page
    client.post(address, {"name": "de", "language": "de-AT", "confirm": "", **columns})
    assert Corpus.objects.get().language == "de-AT"  # with no second confirmation


def test_german_stored_as_english_is_not_sent_to_the_tagger_by_default(imported, admin, as_user):
    page = as_user(admin).get(reverse("corpus-build", args=[imported("en").pk]))
    assert page.context["form"]["events"].value() == "whole"


def test_english_draws_no_warning(bank):
    assert tagger_warnings(bank.corpus) == []


def test_an_admin_corrects_the_language(imported, admin, as_user):
    corpus, client = imported("en"), as_user(admin)
    address = reverse("corpus-licence", args=[corpus.pk])
    assert "no language code" in client.post(address, {"language": "German"}).text
    client.post(address, {"language": "DE"})
    corpus.refresh_from_db()
    assert corpus.language == "de"


def test_whole_arguments_reach_a_run_that_reads_wahr_and_falsch(imported, server, admin, as_user):
    corpus, client = imported("de"), as_user(admin)
    form = {"events": "whole", "mode": "direct", "cap": 36, "dtype": "auto"}
    for _ in range(2):
        client.post(reverse("corpus-build", args=[corpus.pk]), form)
        work_until_idle()
    assert list(Pair.objects.order_by("pk").values_list("event1__text", flat=True)) == [
        "Die Straße ist nass",
        "Ich glaube dass das stimmt",
    ]
    bank = freeze_bank(None, corpus, policy="all")

    def only_reason_is_true(prompt):
        claims = ("Ereignis 2 der Grund für Ereignis 1", "Ereignis 1 das Ergebnis von Ereignis 2")
        true = "Die Straße" in prompt and any(claim in prompt for claim in claims)
        return [("Wahr" if true else " Falsch", 0.4), ("True", 0.3), ("Yes", 0.2)]

    server.tokens = only_reason_is_true
    [run] = finished(plan_for(bank, server, protocol=installed_protocol("standard-de")))
    assert (run.report["overall"]["targeted"], run.report["overall"]["counterfactual"]) == (0.5, 1)
    [english] = finished(plan_for(bank, server))
    assert english.leaderboard != run.leaderboard
    assert "standard-de asks in de" in " ".join(english.report["warnings"])


@pytest.mark.parametrize("road", ["page", "command", "rest"])
def test_one_launch_asks_each_bank_in_its_own_language(road, bank, judged, server, admin, as_user):
    german, client = freeze_bank(None, judged), as_user(admin)
    server.requests.clear()
    sent = {"banks": [bank.pk, german.pk], "limit": 1}
    if road == "page":
        form = {
            f.name: f.value() for f in client.get(reverse("launch")).context["form"] if f.value()
        }
        sent |= {"models": f"{MODEL} at mock", "seed": 0, "dtype": "auto", "launch": ""}
        assert client.post(reverse("launch"), form | sent).status_code == 302
    elif road == "rest":
        sent |= {"models": [MODEL], "endpoint": "mock"}
        client.post("/api/v1/experiments/", sent, content_type="application/json")
    else:
        options = ("--bank", bank, "--bank", german, "--limit", 1)
        command("evaluate", MODEL, "--endpoint", "mock", *options)
    work_until_idle()
    runs = Experiment.objects.get().runs.all()
    assert {run.bank: run.report["protocol"] for run in runs} == {
        bank: "standard",
        german: "standard-de",
    }
    assert not any("The questions are in" in " ".join(run.report["warnings"]) for run in runs)
    languages = {("Straße" in one or "glaube" in one, "Ereignis 1" in one) for one in asked(server)}
    assert languages == {(True, True), (False, False)}


def test_a_judge_and_a_study_use_the_corpus_language(judged, server):
    judge = judged.judges.get()
    assert server.requests[-1].prompt.endswith("Antworte mit Ja oder Nein.\nUrteil:")
    assert [v.probability for v in judge.verdicts.all()] == pytest.approx([0.75, 0.75])
    study = create_study(None, name="de", corpus=judged, size=2)
    assert "Ereignis 2 ist der Grund für Ereignis 1" in "".join(sheet_lines(study))
    assert "### A ist der Grund für B" in study.guidelines
    english = create_study(None, name="en", corpus=judged, size=2, protocol="standard")
    assert english.statement("reason:2") == "Event 2 is the reason for Event 1"


def test_an_added_protocol_changes_only_later_studies_and_judges(judged, server):
    before = create_study(None, name="before", corpus=judged, size=2)
    text = shipped_text("standard-de").replace("{a} ist der Grund für", "{a} begründet")
    name = add_protocol(None, text.encode(), "de.toml").name
    after = create_study(None, name="after", corpus=judged, size=2)
    start_judging(None, judged, Judging(describe_model(MODEL, "auto", server.endpoint)))
    work_until_idle()
    remove_protocol(None, name)
    for study, words in ((before, "ist der Grund für"), (after, "begründet")):
        study.refresh_from_db()
        assert study.statement("reason:1") == f"Ereignis 1 {words} Ereignis 2"
    assert judged.judges.count() == 2


def test_an_uploaded_protocol_is_checked_and_can_be_launched(bank, server, admin, as_user):
    client, address = as_user(admin), reverse("protocols")
    faulty = ContentFile(ENGLISH_VARIANT.replace(" {b}", "").encode(), "mine.toml")
    assert "mine.toml, phrases.reason.statement" in client.post(address, {"file": faulty}).text
    assert not ProtocolFile.objects.exists()
    client.post(address, {"file": ContentFile(ENGLISH_VARIANT.encode(), "mine.toml")})
    assert (
        client.get(reverse("protocol-file", args=["mine"])).getvalue() == ENGLISH_VARIANT.encode()
    )
    assert 'value="mine"' in client.get(reverse("launch")).text
    [own] = finished(plan_for(bank, server, protocol=installed_protocol("mine")))
    [standard] = finished(plan_for(bank, server))
    assert (own.protocol_name, own.leaderboard) == ("mine", standard.leaderboard)


def test_a_protocol_is_shown_whole_once_what_it_extends_has_changed(db):
    text = '# Mine\nname = "mine"\nextends = "standard"\n'
    add_protocol(None, text.encode(), "mine.toml")
    assert protocol_text("mine") == text
    ProtocolFile.objects.update(data=LISTED.data | {"name": "mine"})
    assert tomllib.loads(protocol_text("mine")) == LISTED.data | {"name": "mine"}


def test_only_admins_add_protocols_and_no_request_names_a_file(bank, researcher, as_user, tmp_path):
    client = as_user(researcher)
    file = ContentFile(ENGLISH_VARIANT.encode(), "mine.toml")
    assert client.post(reverse("protocols"), {"file": file}).status_code == 403
    (tmp_path / "mine.toml").write_text(ENGLISH_VARIANT)
    address = reverse("api-banks-questions", args=[bank.pk])
    reply = client.get(address, {"protocol": str(tmp_path / "mine.toml")})
    assert reply.status_code == 400
    assert "There is no protocol" in json.dumps(reply.json())


@pytest.mark.parametrize(
    ("name", "file_name"),
    [
        ("中文语料@1 pairs", "中文语料-v1-pairs.csv"),
        ("हिन्दी", "हिन्दी.csv"),
        ('../A "b"\r\n\u202ec', "a-bc.csv"),
        ("语" * 100, "语" * 66 + ".csv"),
    ],
)
def test_a_download_keeps_its_name_in_any_script(name, file_name):
    header = unquote(download([""], name, "csv")["Content-Disposition"])
    assert header in (
        f'attachment; filename="{file_name}"',
        f"attachment; filename*=utf-8''{file_name}",
    )


def test_an_event_is_found_in_unspaced_text():
    assert locate("因为昨天下了大雨，比赛取消了", "下了大雨") == [(4, 8)]


def test_whole_arguments_lead_to_a_bank_and_a_run_without_a_judge(imported, admin, as_user):
    corpus, client = imported("de"), as_user(admin)
    start_extraction(None, corpus, WHOLE)
    work_until_idle()
    primary = 'class="button primary" href="{}'.format
    assert primary(reverse("bank-freeze", args=[corpus.pk])) in client.get("/").text
    freeze_bank(None, corpus, policy="all")
    assert primary(reverse("launch")) in client.get("/").text
