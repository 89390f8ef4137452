from django.contrib import admin
from django.urls import include, path

from annotation.pages import healthz

urlpatterns = [
    path("healthz", healthz, name="healthz"),
    path("", include("annotation.accounts.urls")),
    path("", include("annotation.corpora.urls")),
    path("", include("annotation.judging.urls")),
    path("", include("annotation.studies.urls")),
    path("", include("annotation.banks.urls")),
    path("", include("annotation.jobs.urls")),
    path("", include("annotation.upkeep.urls")),
    path("", include("evaluation.urls")),
    path("api/v1/", include("disqsite.api_urls")),
    path("admin/", admin.site.urls),
]
