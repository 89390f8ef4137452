"""Pages that must lead somewhere."""

from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from annotation.banks.services import freeze_bank
from annotation.events.services import Extracting, start_extraction
from annotation.models import Job, Judge
from tests.support.lab import add_corpus, launch_run
from tests.support.studies import Annotator, demo_corpus, make_study

NOWHERE = "http://127.0.0.1:9/v1"  # no worker runs, so nothing is sent


def test_a_job_leads_to_its_own_page(admin, researcher, as_user):
    corpus = demo_corpus()
    run = launch_run(corpus.banks.get(), NOWHERE).runs.get()
    several = launch_run(corpus.banks.get(), NOWHERE, layouts=["v1", "v2"])
    extraction = start_extraction(None, corpus, Extracting())
    for user, job, page in [
        (researcher, run.job, run.get_absolute_url()),
        (researcher, several.runs.first().job, several.get_absolute_url()),
        (researcher, extraction, reverse("corpus-judges", args=[corpus.pk])),
        (admin, extraction, reverse("corpus-build", args=[corpus.pk])),
    ]:
        client, address = as_user(user), reverse("job", args=[job.pk])
        assert f'href="{address}"' in client.get("/").text
        assert client.get(address).url == page


def test_a_researcher_finds_a_studys_verified_bank_or_whom_to_ask(researcher, as_user):
    study, client = make_study(size=4, overlap=1), as_user(researcher)
    address = reverse("study-export", args=[study.pk])
    page = client.get(address).text
    assert "Ask an admin to freeze" in page and "0 annotators" not in page
    Annotator(study, "ann").work(lambda item: "yes")
    bank = freeze_bank(None, study.corpus, policy="confirmed")
    page = client.get(address).text
    assert f'<a href="{bank.get_absolute_url()}">demo@2</a>' in page and "demo@1" not in page


def test_a_fully_labelled_study_leads_an_admin_to_the_freeze(admin, researcher, as_user):
    study = make_study(size=4, overlap=1)
    address, freeze = study.get_absolute_url(), reverse("bank-freeze", args=[study.corpus_id])
    assert freeze not in as_user(admin).get(address).text
    Annotator(study, "ann").work()
    assert freeze in as_user(admin).get(address).text
    assert freeze not in as_user(researcher).get(address).text


def test_a_corpus_leads_to_its_own_studies(researcher, as_user):
    study, other, client = make_study("the-study"), add_corpus("other"), as_user(researcher)
    for asked, listed in ((study.corpus.pk, True), (other.pk, False), ("9" * 30, True)):
        assert ("the-study" in client.get(reverse("studies"), {"corpus": asked}).text) == listed


def test_a_preview_names_documents_and_lists_faults_before_harmless_skips(admin, as_user):
    rows = ["arg1,arg2,sense,document", *[f"a{n},b,EntRel,d" for n in range(150)]]
    rows += ["c,d,Reasn,d", "e,f,Reason,news_1"]
    file = SimpleUploadedFile("mine.csv", "\n".join(rows).encode())
    page = as_user(admin).post(reverse("corpus-upload"), {"chosen": file}, follow=True).text
    assert "line 152" in page and "1 document, such as news_1" in page


def test_a_new_study_offers_only_judges_that_have_finished(admin, as_user):
    corpus, client = demo_corpus(), as_user(admin)
    sound = corpus.judges.get()
    for state in ("running", "failed"):
        judge = Judge.objects.create(corpus=corpus, name=f"judge-{state}", mode="direct")
        job = Job.objects.create(kind="judge", corpus=corpus, state=state)
        job.chunks.create(stage=0, payload={"judge": judge.pk})
    address = f"{reverse('study-new')}?corpus={corpus.pk}"
    page = client.get(address).text
    assert f'<option value="{sound.pk}" selected>' in page
    assert "judge-running" not in page and "judge-failed" not in page
    assert "those of judge-failed" not in client.get(corpus.get_absolute_url()).text

    Judge.objects.filter(pk=sound.pk).update(settings={"unfinished": True})
    for page in (client.get(address).text, client.post(address).text):
        assert reverse("corpus-build", args=[corpus.pk]) in page and "Make the study" not in page


def test_an_invite_link_says_when_nobody_else_can_open_it(admin, as_user, settings):
    settings.ALLOWED_HOSTS = ["*"]
    client, address = as_user(admin), reverse("study-people", args=[make_study(size=2).pk])
    client.post(address, {"action": "invite", "days": 1, "uses": 1})
    for host, warns in (("127.0.0.1:8000", True), ("[::1]", True), ("lab.example.org", False)):
        assert ("only on this computer" in client.get(address, HTTP_HOST=host).text) == warns
