from django.conf import settings
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from annotation.pages.common.helpers import researchers
from disqsite.manual import pages


@researchers
def page(request: HttpRequest, name: str = "") -> HttpResponse:
    files = pages.files()
    if name not in files:
        raise Http404
    titles = {key: pages.title(path) for key, path in files.items()} | {"": "Overview"}
    context = {"name": name, "title": titles[name], "titles": titles, "html": pages.html(name)}
    return render(request, "manual/page.html", context)


@researchers
def image(request: HttpRequest, name: str) -> FileResponse:
    path = settings.DISQ_MANUAL / "images" / f"{name}.png"
    if not path.is_file():
        raise Http404
    return FileResponse(path.open("rb"))
