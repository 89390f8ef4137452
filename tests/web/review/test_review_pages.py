"""The review page's filters, permissions and judging of new pairs, and the same through REST."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import reverse

from annotation.judges.services import Judging, start_judging
from annotation.models import Edit, Endpoint, Judge, Pair
from annotation.platform.accounts.services import create_user, limit_user
from annotation.platform.accounts.tokens import create_token
from annotation.platform.endpoints.model_choice import describe_model
from annotation.platform.jobs.working import work_until_idle
from annotation.review.filters import oddities_of, to_review
from annotation.review.services import edit
from annotation.review.working_copies import Change
from annotation.studies.design.services import create_study
from annotation.studies.results.adjudication import adjudicate
from tests.support.installation import PASSWORD
from tests.support.mock_endpoint import MODEL, mock_endpoint
from tests.support.review import event_id, pairs_of, small_corpus
from tests.support.studies import Annotator, item_of, label


@pytest.fixture
def corpus():
    return small_corpus()


def found(corpus, **filters):
    return [discourse.number for discourse in to_review(corpus, **filters)]


def rest(user):
    return Client(headers={"Authorization": f"Bearer {create_token(None, user, 'test')}"})


def test_each_filter_finds_its_discourses(corpus):
    assert found(corpus, show="unaccepted") == found(corpus, show="odd") == [2]
    assert found(corpus, q="ŁÓDŹ") == [1]
    second = Judge.objects.create(corpus=corpus, name="second", mode="imported")
    for pair in Pair.objects.all():
        second.verdicts.create(pair=pair, value="yes")
    assert found(corpus, show="split") == [0, 2]
    assert found(corpus, show="unaccepted") == []

    study = create_study(
        None, name="s", corpus=corpus, counterfactuals=0, sampling="all", overlap=1
    )
    adjudicate(None, study.items.get(name="D-1-e-0"), False)
    assert found(corpus, show="unaccepted") == [1]
    edit(None, corpus, 2, Change("reword", event=event_id("rose"), text="Wages rose"))
    edit(None, corpus, 0, Change("exclude", pair=1, reason="Garbled"))
    shows = ("odd", "new", "edited", "excluded", "unaccepted")
    assert [found(corpus, show=show) for show in shows] == [[], [2], [0, 2], [0], [1, 2]]


@pytest.mark.parametrize(
    ("text", "oddities"),
    [
        ("She gave in", []),
        ("下雨了", []),
        ("Orchards bloomed", []),
        ("fell.", ["one word"]),
        ("which links the", ["starts mid-sentence", "ends mid-phrase"]),
        ("word " * 31, ["over 30 words"]),
    ],
)
def test_odd_events(text, oddities):
    assert oddities_of(text) == oddities


def test_a_flag_leads_to_the_page_which_shows_all_that_was_said(corpus, researcher, as_user):
    study = create_study(
        None, name="s", corpus=corpus, counterfactuals=0, sampling="all", overlap=1
    )
    ann, client = Annotator(study, "ann"), as_user(researcher)
    shown = ann.hand()[0]
    ann.send(label(shown, "flag", comment="<b>Cut</b> off"), label(shown, "no"))
    item = item_of(shown)
    address = item.pair.discourse.get_review_url()
    assert address in client.get(reverse("study-item", args=[study.pk, item.pk])).text
    adjudicate(researcher, item, True, "It does hold")
    page = client.get(reverse("review", args=[corpus.pk]), {"show": "flagged"}, follow=True)
    assert page.request["PATH_INFO"] == address
    for text in ("&lt;b&gt;Cut&lt;/b&gt; off", "It does hold", "small (imported)", "<mark"):
        assert text in page.text
    edit(None, corpus, item.pair.discourse.number, Change("swap"))
    assert found(corpus, show="flagged") == []
    assert "It does hold" in client.get(address).text  # among the retired pairs


def test_a_judge_is_asked_about_only_the_new_pairs(corpus, admin, as_user):
    with mock_endpoint() as server:
        server.tokens = lambda prompt: [("Yes", 0.8), ("No", 0.1)]
        endpoint = Endpoint.objects.create(name="mock", url=server.url)
        start_judging(None, corpus, Judging(describe_model(MODEL, "auto", endpoint)))
        work_until_idle()
        corpus.judges.last().verdicts.exclude(pair__discourse__number=0).delete()
        edit(None, corpus, 0, Change("reword", event=event_id("it rained"), text="It poured"))
        client = as_user(admin)
        assert "2 new pairs" in client.get(corpus.discourses.first().get_review_url()).text
        client.post(reverse("review-judge", args=[corpus.pk]))
        work_until_idle()
    judged = corpus.judges.last().verdicts.values_list("pair__discourse__number", "pair__number")
    assert sorted(judged) == [(0, number) for number in range(6)]
    assert found(corpus, show="new") == []


def test_a_researcher_who_was_not_given_the_corpus_finds_none_of_it(corpus, as_user):
    made = edit(None, corpus, 1, Change("swap"))
    outsider = create_user(None, "outsider", "researcher", PASSWORD)
    limit_user(None, outsider, limited=True, corpora=[], studies=[])
    page, api = as_user(outsider), rest(outsider)
    change = {"corpus": corpus.pk, "discourse": 0, "version": 0, "action": "swap"}
    base = reverse("review", args=[corpus.pk])
    replies = [
        *(page.get(base + path) for path in ("", "0/", "pairs.csv", "sheet/", "edits/")),
        *(page.post(base + path, change) for path in ("0/edit/", "0/preview/", "sheet/confirm/")),
        page.post(f"{base}edits/{made.pk}/undo/"),
        *(api.get(f"/api/v1/reviews/{path}", {"corpus": corpus.pk}) for path in ("", "export/")),
        *(
            api.post(f"/api/v1/edits/{path}", change, "application/json")
            for path in ("", "preview/", f"{made.pk}/undo/")
        ),
    ]
    assert {reply.status_code for reply in replies} == {404}
    assert api.get("/api/v1/edits/").json()["count"] == 0
    assert Edit.objects.count() == 1


def test_rest_reads_previews_edits_and_undoes(corpus, researcher):
    api, before = rest(researcher), pairs_of(corpus)
    [review] = api.get("/api/v1/reviews/", {"corpus": corpus.pk, "q": "wind"}).json()["results"]
    assert [pair["is_accepted"] for pair in review["pairs"]] == [True, False, False, True]
    event = review["events"][0]["event"]["id"]
    change = {"corpus": corpus.pk, "discourse": 0, "version": review["version"], "event": event}

    def post(path, **more):
        return api.post(f"/api/v1/edits/{path}", change | more, "application/json").json()

    fates = post("preview/", action="remove")["pairs"]
    assert [(one["pair"], one["fate"], one["verdicts"]) for one in fates] == [
        (0, "retired", 1),
        (1, "retired", 1),
    ]
    made = post("", action="remove")
    assert (made["author"], set(pairs_of(corpus))) == ("researcher", {2, 3})
    assert post("", action="remove") == made
    assert post("", action="swap")["error"]["code"] == "stale"
    assert post(f"{made['id']}/undo/")[0]["undoes"] == made["id"]
    assert pairs_of(corpus) == before
    assert "undone already" in post(f"{made['id']}/undo/")["error"]["message"]


def test_rest_saves_a_sheet_only_when_told_to_confirm(corpus, researcher):
    api = rest(researcher)
    exported = api.get("/api/v1/reviews/export/", {"corpus": corpus.pk, "discourse": 2})
    edited = b"".join(exported.streaming_content).replace(b'"rose"', b'"Wages rose"')

    def send(**more):
        sent = {"corpus": corpus.pk, "file": SimpleUploadedFile("p.jsonl", edited), **more}
        return api.post("/api/v1/reviews/import/", sent).json()

    assert send()["changes"][0]["summary"] == "In pair 0, reworded “rose” as “Wages rose”"
    assert not Edit.objects.exists()
    assert send(confirm=True)["edits"] == [Edit.objects.get().pk]
    assert send(confirm=True)["imported_before"] == [2]
    assert pairs_of(corpus, number=2) == {1: ("Prices fell", "Wages rose")}
