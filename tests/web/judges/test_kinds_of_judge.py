import csv
import io

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from annotation.banks.proposals import propose_bank
from annotation.judges import verdict_files
from annotation.judges.services import continue_judging
from annotation.models import Corpus, Endpoint, Verdict
from annotation.platform.jobs.working import work_until_idle
from disq.errors import DisqError
from tests.support.judging import run, run_json
from tests.support.mock_endpoint import MODEL, mock_endpoint
from tests.support.roads import send_file

FORM = {"model": "", "mode": "direct", "cap": 36, "dtype": "auto", "threshold": 0.6}


@pytest.fixture
def corpus():
    """By the rule, the likeliest pairs have the probabilities 0.81 and 0.49."""
    corpus = Corpus.objects.create(name="weather", ready=True)
    rows = [
        ("Dogs barked. Rain fell", "Rivers rose. Bells rang"),
        ("Ann sang", "Cy slept. Bo danced"),
    ]
    for number, (arg1, arg2) in enumerate(rows):
        corpus.discourses.create(number=number, arg1=arg1, arg2=arg2, sense="Comparison.Contrast")
    return corpus


def taken(proposal):
    return [(p.event1.text, p.event2.text) for d in proposal.bank.discourses for p in d.pairs]


def test_with_no_model_the_page_builds_and_an_unsure_discourse_stays_out(
    corpus, head, admin, as_user
):
    client, address = as_user(admin), reverse("corpus-build", args=[corpus.pk])
    client.post(address, FORM)
    work_until_idle()
    assert "It accepted none in 1 of 2 discourses" in client.get(address).text
    listed = client.get(reverse("bank-freeze", args=[corpus.pk])).context["page"]
    previewed = [(row["event1"], row["event2"]) for row in listed]
    assert previewed == taken(propose_bank(corpus)) == [("Rain fell", "Rivers rose")]
    by_api = client.post("/api/v1/banks/preview/", {"corpus": corpus.pk}, "application/json")
    assert by_api.json()["pairs"] == 1
    kept = propose_bank(corpus, keep_unaccepted=True)
    assert (len(taken(kept)), "accepted none" in kept.warnings[0]) == (3, True)


def test_another_threshold_is_another_judge_and_reuses_the_probabilities(corpus, head):
    run("extract", "weather")
    found = [run_json("judge", "weather", *more) for more in ((), ("--threshold", 0.4), ())]
    assert [(one["judge"], one["yes"], one["unaccepted"]) for one in found] == [
        ("built-in", 1, 1),
        ("built-in-0.4", 2, 0),
        ("built-in", 1, 1),
    ]
    assert head.asked == 6
    assert taken(propose_bank(corpus))[1] == ("Ann sang", "Bo danced")


@pytest.mark.parametrize("option", ["--sample", "--limit"])
def test_a_judge_on_trial_is_not_the_default_until_it_has_seen_every_pair(corpus, head, option):
    run("extract", "weather")
    run("judge", "weather")
    run("judge", "weather", "--threshold", 0.4, option, 1)
    proposal = propose_bank(corpus)
    assert taken(proposal) == [("Rain fell", "Rivers rose")]
    assert "built-in-0.4 was only tried" in proposal.warnings[0]
    run("judge", "weather", "--threshold", 0.4)
    assert "The judge is built-in-0.4." in run("freeze", "weather")


def test_emptying_the_judge_field_gives_the_built_in_judge(corpus, head, admin, as_user):
    client, address = as_user(admin), reverse("corpus-build", args=[corpus.pk])
    with mock_endpoint("openai") as server:
        endpoint = Endpoint.objects.create(name="mock", url=server.url)
        assert "No model is named" in client.post(address, FORM | {"endpoint": endpoint.pk}).text
        for model in (MODEL, ""):  # the page keeps the endpoint that was chosen last
            client.post(address, FORM | {"model": model, "endpoint": endpoint.pk})
            work_until_idle()
    assert corpus.judges.order_by("pk").last().name == "built-in"


@pytest.mark.parametrize(("verb", "verdict"), [("poured", "yes"), ("sang", "no")])
def test_a_later_pair_is_accepted_only_if_it_beats_the_accepted_one(corpus, head, verb, verdict):
    run("extract", "weather")
    run("judge", "weather")
    first = corpus.discourses.get(number=0)
    event1 = first.events.create(side=1, text=f"It {verb}")
    pair = first.pairs.create(number=9, event1=event1, event2=first.events.get(text="Rivers rose"))
    continue_judging(None, corpus.judges.get())
    work_until_idle()
    assert pair.verdicts.get().value == verdict


def test_retrained_weights_never_go_on_with_an_older_judge(corpus, head):
    run("extract", "weather")
    run("judge", "weather", "--limit", 1)
    head.name = "disq-judge@other"
    job = continue_judging(None, corpus.judges.get())
    work_until_idle()
    job.refresh_from_db()
    assert "retrained" in job.error
    assert run_json("judge", "weather")["judge"] == "built-in-2"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--threshold", 60), "from 0 to 1"),
        (("--threshold", "nan"), "from 0 to 1"),
        (("--threshold", 0.5, "--model", "any"), "Only the built-in"),
        (("--mode", "reasoned"), "no use for reasoned mode"),
        (("--sample", 0), "The sample is 0"),
        (("--sample", 1, "--limit", 1), "either"),
    ],
)
def test_options_that_cannot_work_are_refused(corpus, options, message):
    with pytest.raises(DisqError, match=message):
        run("judge", "weather", *options)


def test_the_built_in_judge_refuses_another_language(corpus, admin, as_user):
    Corpus.objects.update(language="de")
    run("extract", "weather", "--events", "whole")
    with pytest.raises(DisqError, match="knows only English"):
        run("judge", "weather")
    reply = as_user(admin).post("/api/v1/judges/", {"corpus": corpus.pk}, "application/json")
    assert "knows only English" in reply.json()["error"]["message"]


def test_a_judge_shows_its_models_warnings(corpus, admin, as_user):
    run("extract", "weather")
    with mock_endpoint("reasoning") as server:
        server.text = lambda prompt: "Yes"
        Endpoint.objects.create(name="mock", url=server.url)
        found = run_json("judge", "weather", "--model", MODEL, "--endpoint", "mock")
    assert "gives no probabilities" in found["warnings"][0]
    for page in ("corpus-build", "corpus-judges"):
        assert "gives no probabilities" in as_user(admin).get(reverse(page, args=[corpus.pk])).text


def test_exported_pairs_come_back_as_a_judge_once(corpus, admin, as_user):
    run("extract", "weather")
    client = as_user(admin)
    blank = client.get(reverse("corpus-verdicts-file", args=[corpus.pk])).getvalue()
    rows = list(csv.DictReader(io.StringIO(blank.decode("utf-8-sig"))))
    filled = io.StringIO()
    writer = csv.DictWriter(filled, rows[0], delimiter=";")
    writer.writeheader()
    for row in reversed(rows[:-1]):
        yes = row["event2"] == "Bells rang"
        writer.writerow(row | {"verdict": "TRUE" if yes else "No", "probability": "0,75" * yes})
    for _ in range(2):
        file = SimpleUploadedFile("lab.csv", filled.getvalue().encode())
        address = reverse("corpus-import-verdicts", args=[corpus.pk])
        page = send_file(client, address, file=file).text
    assert "imported before" in page
    judge = corpus.judges.get(name="lab")
    accepted = judge.verdicts.filter(value="yes").values_list("pair__event2__text", "probability")
    assert (list(accepted), judge.verdicts.count()) == ([("Bells rang", 0.75)] * 2, 5)
    assert "1 pair has no verdict" in propose_bank(corpus).warnings[0]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("0,9,yes,,", "no pair 9 in discourse 0"),
        ("0,1,maybe,,", "neither yes nor no"),
        ("0,1,yes,75,", "from 0 to 1"),
        ("0,1,,0.7,", "no verdict"),
        ("0,0,no,,", "another verdict"),
        ("0,1,yes,,Cats purred", "this pair's is 'Dogs barked'"),
        ("x,1,yes,,", "whole number"),
    ],
)
def test_a_bad_row_refuses_the_whole_file(corpus, tmp_path, row, message):
    run("extract", "weather")
    path = tmp_path / "v.csv"
    path.write_text(f"discourse,pair,verdict,probability,event1\n0,0,yes,,\n{row}\n")
    with pytest.raises(DisqError, match=f"3: .*{message}"):
        run("import-verdicts", "weather", path)
    assert not corpus.judges.exists()


def test_an_interrupted_import_makes_no_bank_until_it_is_repeated(corpus, tmp_path, monkeypatch):
    run("extract", "weather")
    path = tmp_path / "v.csv"
    path.write_text("discourse,pair,verdict\n0,0,yes\n1,0,yes\n")
    store = Verdict.objects.bulk_create

    def only_the_first(batch, **options):
        if Verdict.objects.exists():
            raise OSError
        store(batch, **options)

    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(verdict_files, "BATCH", 1)
        patch.setattr(Verdict.objects, "bulk_create", only_the_first)
        run("import-verdicts", "weather", path)
    with pytest.raises(DisqError, match="has not finished"):
        propose_bank(corpus)
    assert run_json("import-verdicts", "weather", path)["yes"] == 2
    assert len(taken(propose_bank(corpus))) == 2
