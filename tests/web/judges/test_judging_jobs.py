import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from annotation.banks.selectors import load_bank
from annotation.events.selectors import candidates_of
from annotation.events.services import Extracting, build_bank, start_extraction
from annotation.judges import selectors
from annotation.judges import work as judge_work
from annotation.judges.kinds import Tally
from annotation.judges.services import Judging, continue_judging, start_judging
from annotation.models import Event, Job, Pair, Verdict
from annotation.platform.endpoints.model_choice import describe_model
from annotation.platform.jobs.leases import claim_chunk
from annotation.platform.jobs.working import work_until_idle
from disq.errors import DisqError
from disq.judging.examples import shipped_text
from tests.support.judging import SubjectThenVerb, run, salient
from tests.support.mock_endpoint import MODEL, Fault
from tests.support.tagger import real_tagger
from tests.support.tiny_models import write_thinking_model, write_tiny_model

FORM = {"model": MODEL, "mode": "direct", "cap": 36, "dtype": "auto"}


def done(job):
    work_until_idle()
    job.refresh_from_db()
    assert job.state == "done", job.error
    return job


def pairs(corpus):
    found = Pair.objects.filter(discourse__corpus=corpus).order_by("discourse", "number")
    return [(pair.number, pair.event1.text, pair.event2.text) for pair in found]


@pytest.mark.parametrize(("keep", "sizes"), [("on", [1, 2]), ("", [1])])
def test_a_build_stops_for_review_and_then_makes_a_bank(
    corpus, server, admin, as_user, keep, sizes
):
    client, address = as_user(admin), reverse("corpus-build", args=[corpus.pk])
    for _ in range(2):  # a double click starts one job
        client.post(address, FORM | {"endpoint": server.row.pk})
    work_until_idle()
    assert list(Job.objects.order_by("pk").values_list("kind", "state", "done", "total")) == [
        ("extract", "done", 2, 2),
        ("judge", "done", 6, 6),
    ]
    assert not corpus.banks.exists()
    choices = {"policy": "corrected", "judge": corpus.judges.get().pk, "keep_unaccepted": keep}
    client.post(reverse("bank-freeze", args=[corpus.pk]), choices)
    bank = load_bank(corpus.banks.get())
    assert [len(discourse.pairs) for discourse in bank.discourses] == sizes
    assert bank.discourses[0].pairs[0].event2.spans == ((0, 11),)
    assert Verdict.objects.get(value="yes").probability == pytest.approx(0.75)
    page = client.get(address).text
    assert "accepted 1 of 6 pairs" in page
    assert f'value="{MODEL}"' in page
    assert f'<option value="{server.row.pk}" selected>' in page
    assert address in client.get(corpus.get_absolute_url()).text
    assert "1 discourse has a sense with no event relation" in page


def test_the_cap_is_reported_and_a_higher_one_adds_pairs_with_new_numbers(corpus):
    done(start_extraction(None, corpus, Extracting(cap=2)))
    before = pairs(corpus)
    assert "left out 2 pairs in 1 discourse" in candidates_of(corpus).warnings[0]
    assert done(start_extraction(None, corpus, Extracting(cap=2))).total == 0
    done(start_extraction(None, corpus, Extracting()))
    assert set(before) < set(pairs(corpus))
    assert (len(pairs(corpus)), Event.objects.count()) == (6, 7)
    assert candidates_of(corpus).capped == 0


def test_imported_pairs_are_left_alone_unless_asked_and_never_doubled(corpus):
    first = corpus.discourses.get(number=0)
    one = first.events.create(side=1, text="rain fell", extractor="imported")
    two = first.events.create(side=2, text="Rivers rose", extractor="imported")
    first.pairs.create(number=5, event1=one, event2=two)
    done(start_extraction(None, corpus, Extracting()))
    assert first.pairs.count() == 1
    done(start_extraction(None, corpus, Extracting(beside_imported=True)))
    assert [number for number, _, _ in pairs(corpus)[:4]] == [5, 6, 7, 8]
    assert first.pairs.count() == 4


def test_two_taggers_are_never_mixed(corpus, monkeypatch):
    done(start_extraction(None, corpus, Extracting()))
    monkeypatch.setattr(SubjectThenVerb, "name", "another")
    job = start_extraction(None, corpus, Extracting())
    work_until_idle()
    job.refresh_from_db()
    assert "has events from two-word sentences" in job.error


def test_a_failed_request_is_no_verdict_and_repeating_asks_only_the_rest(corpus, server):
    done(start_extraction(None, corpus, Extracting()))
    server.fault_for = lambda prompt: Fault(400) if "Event 1: Rain fell" in prompt else None
    job = start_judging(None, corpus, Judging(server.model))
    work_until_idle()
    job.refresh_from_db()
    kept = Verdict.objects.count()
    assert job.state == "failed"
    assert 0 < kept <= 4
    server.fault_for = lambda prompt: None
    assert done(start_judging(None, corpus, Judging(server.model))).total == 6 - kept
    assert corpus.judges.get().verdicts.count() == 6


def test_a_judge_with_no_stored_probe_goes_on_only_with_the_same_model(corpus, server):
    done(start_extraction(None, corpus, Extracting()))
    server.served_as = "model-of-may"
    judge = done(start_judging(None, corpus, Judging(server.model, limit=1))).judge
    del judge.settings["probe"]  # as release 0.2.0 left it
    judge.save()
    server.served_as = "model-of-june"
    job = continue_judging(None, judge)
    work_until_idle()
    job.refresh_from_db()
    assert "never mixes" in job.error
    assert done(start_judging(None, corpus, Judging(server.model))).judge != judge
    assert judge.verdicts.count() == 4
    server.served_as = "model-of-may"
    assert done(start_judging(None, corpus, Judging(server.model))).judge == judge
    assert judge.verdicts.count() == 6


def test_an_unreadable_reply_is_kept_shown_and_retried(corpus, server, admin, as_user):
    server.text = lambda p: "<b>Hm</b>\0" if salient(p) else "Summary: none.\nVerdict: No"
    done(build_bank(admin, corpus, Extracting(), Judging(server.model, "reasoned")))
    judge, client = corpus.judges.get(), as_user(admin)
    [tally] = selectors.tallies(corpus)
    assert (tally.yes, tally.no, tally.unreadable) == (0, 5, 1)
    page = client.get(reverse("corpus-verdicts", args=[corpus.pk]), {"show": "unreadable"}).text
    assert "&lt;b&gt;Hm" in page
    assert "Summary: none" not in page
    assert "Retry unreadable" in client.get(reverse("corpus-judges", args=[corpus.pk])).text

    server.text = lambda prompt: "Verdict: Yes"
    client.post(reverse("judge-continue", args=[judge.pk]))
    work_until_idle()
    assert list(judge.verdicts.filter(value="yes").values_list("retries", flat=True)) == [1]
    assert judge.verdicts.filter(value="no").count() == 5


def test_rewritten_weights_stop_a_job_and_make_a_new_judge(corpus, tmp_path):
    done(start_extraction(None, corpus, Extracting()))
    judging = Judging(describe_model(str(write_tiny_model(tmp_path / "tiny")), "auto", None))
    job = start_judging(None, corpus, judging)
    judge_work.handle(claim_chunk(Job.objects.all()))
    write_tiny_model(tmp_path / "tiny", seed=1)
    work_until_idle()
    job.refresh_from_db()
    assert (job.state, Verdict.objects.count()) == ("failed", 0)
    judge = done(start_judging(None, corpus, judging)).judge
    assert (judge.name, judge.verdicts.count()) == ("tiny-direct-2", 6)


def test_own_examples_make_another_judge_and_the_two_are_compared(corpus, server, admin, as_user):
    client, form = as_user(admin), FORM | {"endpoint": server.row.pk}
    address = reverse("corpus-build", args=[corpus.pk])
    bad = client.post(address, form | {"examples": SimpleUploadedFile("mine.toml", b"[x]")})
    assert "is no sense" in bad.text
    client.post(address, form)
    work_until_idle()
    server.tokens = lambda p: [("Yes" if "A tank burst" in p else "No", 0.9)]
    own = shipped_text().replace("A pipe", "A tank").encode()
    client.post(address, form | {"examples": SimpleUploadedFile("mine.toml", own)})
    work_until_idle()

    shown = client.get(reverse("corpus-judges", args=[corpus.pk])).context["exhibits"]
    assert shown["relations"].rows == [
        ("Comparison.Contrast", 0, 0),
        ("Contingency.Result", 0.25, 1),
    ]
    [(_, _, count, agreement, kappa)] = shown["agreement"].rows
    assert (count, agreement.value, kappa.value) == pytest.approx((6, 0.5, 2 / 11))
    assert selectors.pairs_with_verdicts(corpus, show="split").count() == 3


@pytest.mark.parametrize(
    ("yes", "no", "mass", "warning"),
    [(18, 2, 0.9, "Yes to nearly"), (0, 10, None, "No to nearly"), (9, 9, 0.02, "only 2%")],
)
def test_a_judge_that_hardly_judges_is_warned_of(corpus, yes, no, mass, warning):
    judge = corpus.judges.create(name="j", mode="direct")
    [given] = selectors.warnings_of(Tally(judge, yes, no, 0, 0, mass))
    assert warning in given
    assert not selectors.warnings_of(Tally(judge, 17, 3, 0, 0, 0.9))


def test_a_judge_shows_its_models_warnings(corpus, tmp_path, admin, as_user):
    run("extract", "weather")
    model = write_thinking_model(tmp_path / "r1", "Yes")
    said = json.loads(run("judge", "weather", "--model", model, "--json"))
    assert set(Verdict.objects.values_list("value", flat=True)) == {Verdict.Value.YES}
    page = as_user(admin).get(reverse("corpus-judges", args=[corpus.pk])).text
    for shown in (" ".join(said["warnings"]), page):
        assert "thinks regardless" in shown and "read from the reply" in shown


def test_who_may_read_and_who_may_start(corpus, admin, researcher, annotator, as_user):
    judge = corpus.judges.create(name="j", mode="imported")
    reading = [reverse(name, args=[corpus.pk]) for name in ("corpus-judges", "corpus-verdicts")]
    starting = [
        reverse("corpus-build", args=[corpus.pk]),
        reverse("judge-continue", args=[judge.pk]),
    ]
    assert [as_user(researcher).get(page).status_code for page in reading] == [200, 200]
    assert [as_user(researcher).post(page).status_code for page in starting] == [403, 403]
    assert [as_user(annotator).get(page).status_code for page in reading] == [403, 403]
    assert as_user(admin).post(starting[1]).status_code == 400
    assert as_user(admin).get(reading[1], {"judge": "x", "show": "y"}).status_code == 200
    researcher.limited = True
    researcher.save()
    assert [as_user(researcher).get(page).status_code for page in reading] == [404, 404]


def test_the_commands_extract_and_judge_a_part_and_then_the_rest(corpus, server):
    judge = ("judge", "weather", "--model", MODEL, "--endpoint", "mock", "--json")
    with pytest.raises(DisqError, match="Extract its events first"):
        run(*judge)
    assert json.loads(run("extract", "weather", "--json"))["pairs"] == 6
    counts = [json.loads(run(*judge, *more)) for more in (("--limit", 1), ())]
    assert [(c["yes"], c["no"], c["unjudged"]) for c in counts] == [(1, 3, 2), (1, 5, 0)]
    assert corpus.judges.count() == 1


def test_the_commands_events_and_srl(tmp_path):
    real_tagger()
    assert json.loads(run("events", "It's very frustrating.", "--json")) == [
        {"text": "It's very frustrating", "predicate": "'s", "spans": [[0, 21]]}
    ]
    path = tmp_path / "words.jsonl"
    path.write_text('{"id": 7, "words": ["She", "laughed"]}\r\n\r\n{"words": []}', "utf-8-sig")
    frame = {"predicate": 1, "tags": ["B-ARG0", "B-V"]}
    assert list(map(json.loads, run("srl", path).splitlines())) == [
        {"id": 7, "words": ["She", "laughed"], "frames": [frame]},
        {"words": [], "frames": []},
    ]
    path.write_text('{"words": ["Go"]}\n{"words": "Go"}')
    with pytest.raises(DisqError, match=r"words\.jsonl, line 2"):
        run("srl", path)
