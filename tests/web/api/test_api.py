import io
import zipfile

import pytest
from django.core.cache import cache
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from rest_framework.test import APIClient
from rest_framework.throttling import UserRateThrottle

from annotation.models import Pair
from annotation.platform.accounts.tokens import create_token, revoke_token
from annotation.platform.jobs.working import work_until_idle
from disqsite.api_urls import router
from tests.support.banks import DEMO, rows_of
from tests.support.mock_endpoint import MODEL

LISTS = [name for name, resource, _ in router.registry if hasattr(resource, "list")]
LISTS.remove("reviews")  # it lists one corpus, and tests/web/review checks who may read it
LISTS.remove("protocols")  # they hold no corpus's text, so every researcher sees them all
LISTS.remove("reports")  # it gives one zip, and tests/web/results checks who may have it
LISTS.remove("endpoints")  # only admins see them
LISTS.remove("leaderboards")  # they are no records, and have no ids


class Api:
    def __init__(self, user):
        self.client = APIClient()
        self.client.credentials(HTTP_AUTHORIZATION=f"Bearer {create_token(None, user, 'test')}")

    def get(self, route, **query):
        return self.client.get(f"/api/v1/{route}", query)

    def post(self, route, status=None, **body):
        reply = self.client.post(
            f"/api/v1/{route}", body, format="multipart" if "files" in body else "json"
        )
        assert reply.status_code == status if status else reply.status_code < 300, reply.text
        return reply.json()

    def all(self, route, **query):
        return self.get(route, **query).json()["results"]


@pytest.fixture
def api(admin):
    cache.clear()
    return Api(admin)


@pytest.fixture
def study(api):
    """Two raters say Yes to six items, except that the second says No to the first."""
    file = SimpleUploadedFile("demo.jsonl", DEMO.read_bytes())
    corpus = api.post("corpora/", name="demo", files=[file], licence="MIT")
    assert (corpus["discourses"], corpus["pairs"], corpus["licence"]) == (33, 68, "MIT")
    study = api.post("studies/", name="check", corpus=corpus["id"], size=6, counterfactuals=0)
    labels = [
        {"item": item["name"], "rater": rater, "label": "no" if (n, rater) == (0, "b") else "yes"}
        for n, item in enumerate(api.all("items/", study=study["id"]))
        for rater in "ab"
    ]
    added = [api.post(f"studies/{study['id']}/labels/", labels=labels)["added"] for _ in range(2)]
    assert added == [12, 0]
    return study


def test_a_researcher_reads_agreement_and_settles_a_tie(api, study, researcher):
    reader = Api(researcher)
    agreement = reader.get(f"studies/{study['id']}/agreement/").json()
    assert (agreement["pairs"][0]["raters"], agreement["pairs"][0]["agreement"]) == (
        ["A1", "A2"],
        5 / 6,
    )
    freezing = {"corpus": study["corpus"], "policy": "confirmed"}
    assert api.post("banks/", **freezing)["pairs"] == 5
    (tie,) = reader.all("items/", waiting=True)
    reader.post(f"items/{tie['id']}/adjudicate/", holds=True)
    assert reader.all("items/", waiting=True) == []
    assert reader.post("banks/", 403, **freezing)["error"]["code"] == "permission_denied"
    bank = api.post("banks/", **freezing)
    pairs = rows_of(reader.get(f"banks/{bank['id']}/export/").getvalue().decode())
    assert sorted(pair["adjudicated"] for pair in pairs) == [False] * 5 + [True]
    packed = reader.get(f"banks/{bank['id']}/export/", format="datasets").getvalue()
    rows = rows_of(zipfile.ZipFile(io.BytesIO(packed)).read("pairs.jsonl").decode())
    assert rows == [pair | {"canary": rows[0]["canary"]} for pair in pairs]


def test_a_run_is_sized_launched_cancelled_resumed_and_read(api, bank, server):
    plan = {"models": [MODEL], "banks": [bank.pk], "endpoint": "mock", "limit": 2}
    size = api.post("experiments/estimate/", **plan)
    (run,) = api.post("experiments/", **plan)["runs"]
    assert api.post(f"jobs/{run['job']}/cancel/")["state"] == "cancelled"
    assert "not finished" in api.get(f"runs/{run['id']}/report/").json()["error"]["message"]
    api.post(f"jobs/{run['job']}/resume/")
    work_until_idle()
    report = api.get(f"runs/{run['id']}/report/").json()
    assert (
        report["questions"]
        == size["questions"]
        == api.get("answers/", run=run["id"]).json()["count"]
    )
    targeted = api.all("answers/", run=run["id"], expected=True)
    assert report["overall"]["targeted"] == sum(a["answer"] for a in targeted) / len(targeted)


def test_lists_are_paged_bounded_and_limited_to_what_was_given(api, study, server, researcher):
    api.post(
        "experiments/", models=[MODEL], banks=[api.all("banks/")[0]["id"]], endpoint="mock", limit=1
    )
    api.post("ceilings/", name="ceiling", bank=api.all("banks/")[0]["id"], sample=1)
    api.post("audits/", name="audit", bank=api.all("banks/")[0]["id"], budget=80)
    Pair.objects.first().screenings.create(form="contrast", value="no")
    work_until_idle()
    api.post(f"items/{api.all('items/')[0]['id']}/adjudicate/", holds=True)
    api.post("edits/", corpus=study["corpus"], discourse=0, version=0, action="swap")
    first = api.get("pairs/", page_size=50).json()
    assert (
        first["count"],
        len(first["results"]),
        len(api.client.get(first["next"]).json()["results"]),
    ) == (68, 50, 18)
    researcher.limited = True
    researcher.save()
    outsider = Api(researcher)
    assert api.all("leaderboards/") and not outsider.all("leaderboards/")
    for name in LISTS:
        with CaptureQueriesContext(connection) as queries:
            rows = api.all(f"{name}/")
        assert rows and len(queries) <= 4, name
        assert outsider.all(f"{name}/") == [], name
        assert outsider.get(f"{name}/{rows[0]['id']}/").status_code == 404, name


def test_every_error_has_one_shape(api, admin, annotator, monkeypatch):
    replies = {
        "invalid": api.client.post("/api/v1/studies/", {"size": "many"}, format="json"),
        "parse_error": api.client.post("/api/v1/studies/", "{", content_type="application/json"),
        "refused": api.client.post(
            "/api/v1/corpora/", {"name": "x", "files": [SimpleUploadedFile("x.csv", b"?")]}
        ),
        "not_found": api.get("nothing/"),
        "method_not_allowed": api.client.delete("/api/v1/banks/"),
        "not_authenticated": APIClient().get("/api/v1/banks/"),
        "permission_denied": Api(annotator).get("banks/"),
    }
    monkeypatch.setattr(UserRateThrottle, "THROTTLE_RATES", {"user": "1/minute"})
    cache.clear()
    assert api.get("banks/").status_code == 200
    replies["throttled"] = api.get("banks/")
    revoke_token(None, admin, "test")
    replies["authentication_failed"] = api.get("banks/")
    for code, reply in replies.items():
        assert reply.status_code >= 400
        assert set(reply.json()["error"]) == {"code", "message", "fields"}
        assert reply.json()["error"]["code"] == code
    assert set(replies["invalid"].json()["error"]["fields"]) == {"name", "corpus", "size"}
    assert int(replies["throttled"]["Retry-After"]) <= 60
