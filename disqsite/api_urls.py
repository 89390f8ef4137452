from django.urls import path, re_path
from django.views.generic import RedirectView, TemplateView
from drf_spectacular.views import SpectacularJSONAPIView
from rest_framework.routers import SimpleRouter

from annotation.api import (
    banks,
    corpora,
    endpoints,
    errors,
    jobs,
    judging,
    labels,
    protocols,
    review,
    studies,
    withdrawals,
)
from annotation.pages.common.helpers import researchers
from evaluation.api import leaderboards as results
from evaluation.api import runs
from evaluation.api.audits import Audits
from evaluation.api.ceilings import Ceilings

router = SimpleRouter(use_regex_path=False)
for resource in (
    *(corpora.Corpora, corpora.Discourses, corpora.Pairs, review.Reviews, review.Edits),
    *(judging.Extractions, judging.Judges, judging.Verdicts, judging.Screenings),
    *(studies.Studies, labels.Items, labels.Labels, labels.Rulings),
    *(withdrawals.Members, withdrawals.Imports, banks.Banks),
    *(protocols.Protocols, runs.Experiments, runs.Runs, runs.Answers, jobs.Jobs),
    *(results.Leaderboards, results.Reports, Ceilings, Audits, endpoints.Endpoints),
):
    router.register(name := resource.__name__.lower(), resource, basename=f"api-{name}")

urlpatterns = [
    path("", researchers(RedirectView.as_view(pattern_name="api-docs")), name="api"),
    path(
        "docs/", researchers(TemplateView.as_view(template_name="api/docs.html")), name="api-docs"
    ),
    path("schema/", SpectacularJSONAPIView.as_view(), name="api-schema"),
    *router.urls,
    re_path("", errors.unknown_route, name="api-unknown"),
]
