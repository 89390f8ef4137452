from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render

from annotation.pages.common.helpers import Request, admins, download, errors_on, researchers
from annotation.platform.protocols import selectors, services
from disq.questioning.claims import Claims
from disq.questioning.generator import Variant, questions
from disq.questioning.protocol import Protocol
from disq.questioning.protocol_files import MAX_BYTES, PROTOCOLS
from disq.records import Discourse, Event, Pair


class ProtocolForm(forms.Form):
    file = forms.FileField(
        label="TOML file",
        help_text="Download a protocol above to start from. A file with the name of one that was "
        "added replaces it; runs, studies and judges keep the copy that they began with.",
    )


@researchers
def protocol_list(request: Request) -> HttpResponse:
    if request.method == "POST" and not request.user.is_admin:
        raise PermissionDenied
    form = ProtocolForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        with errors_on(form):
            file = form.cleaned_data["file"]
            added = services.add_protocol(request.user, file.read(MAX_BYTES + 1), file.name)
            messages.success(request, f"Saved {added}. You can now choose it for a run.")
            return redirect("protocols")
    rows = [(each, _first_prompt(each)) for each in selectors.all_protocols()]
    context = {"rows": rows, "shipped": PROTOCOLS, "form": form}
    return render(request, "protocols/list.html", context)


@researchers
def protocol_file(request: Request, name: str) -> HttpResponseBase:
    if name not in selectors.protocol_names():
        raise Http404
    return download([selectors.protocol_text(name)], name, "toml")


@admins
def protocol_remove(request: Request, name: str) -> HttpResponse:
    if request.method != "POST":
        if name in PROTOCOLS or name not in selectors.protocol_names():
            raise Http404
        return render(request, "protocols/remove.html", {"name": name})
    services.remove_protocol(request.user, name)
    return redirect("protocols")


def _first_prompt(protocol: Protocol) -> str:
    """Make one prompt with placeholders for the text, to show how a protocol reads."""
    reason = "Contingency.Cause.Reason"
    sense = reason if protocol.rule(reason) else protocol.senses[0]
    pairs = (Pair(0, Event("…"), Event("…")),)
    discourse = Discourse(0, "", "…", "…", sense, pairs=pairs)
    return next(questions([discourse], Claims(protocol, [sense]), Variant())).prompt
