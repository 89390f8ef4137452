from django.urls import include, path

from annotation.pages.common.helpers import bad_request, healthz
from disqsite.admin import site
from disqsite.home import views as home
from disqsite.manual import views as manual
from disqsite.upkeep.views import LISTS, confirm_delete

handler400 = bad_request
urlpatterns = [
    path("healthz", healthz, name="healthz"),
    path("", include("annotation.pages.urls")),
    path("", include("evaluation.pages.urls")),
    path("", home.home, name="home"),
    path("jobs/<int:pk>/", home.job_page, name="job"),
    path("manual/", manual.page, name="manual"),
    path("manual/images/<slug:name>.png", manual.image, name="manual-image"),
    path("manual/<slug:name>/", manual.page, name="manual"),
    *(
        path(f"{plural}/<int:pk>/delete/", confirm_delete, {"kind": kind}, name=f"{kind}-delete")
        for kind, plural in LISTS.items()
    ),
    path("api/v1/", include("disqsite.api_urls")),
    path("admin/", site.urls),
]
