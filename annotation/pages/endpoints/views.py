from copy import copy

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from annotation.models import Endpoint
from annotation.pages.common.helpers import Request, admins, errors_on
from annotation.pages.endpoints.forms import EndpointForm, PriceForm, SettingsForm, hide_keys
from annotation.platform.endpoints import services
from annotation.platform.jobs.endpoints import unfinished_jobs


@admins
def endpoint_list(request: Request) -> HttpResponse:
    form = EndpointForm(request.POST or None)
    if form.is_valid():
        with errors_on(form):
            endpoint = services.save_endpoint(request.user, form.instance)
            messages.success(request, f"Added. In a launch, name its models “MODEL at {endpoint}”.")
            return redirect("endpoints")
    hide_keys(form)
    context = {"endpoints": Endpoint.objects.order_by("name"), "form": form}
    return render(request, "runs/endpoints.html", context)


@admins
def endpoint_page(request: Request, pk: int) -> HttpResponse:
    """Edits an endpoint's settings and prices, and lists the jobs that wait to be resumed."""
    endpoint, sent = get_object_or_404(Endpoint, pk=pk), request.POST
    if "unprice" in sent:
        services.remove_price(request.user, endpoint, sent["unprice"])
        return redirect("endpoint", pk)
    form = SettingsForm(sent if "url" in sent else None, endpoint)
    price_form = PriceForm(sent if "model" in sent else None)
    if form.is_valid():
        with errors_on(form):
            services.edit_endpoint(request.user, copy(endpoint), form.cleaned_data)
            messages.success(request, "Saved. A job takes the new settings when you resume it.")
            return redirect("endpoint", pk)
    if price_form.is_valid():
        with errors_on(price_form):
            services.set_price(request.user, endpoint, **price_form.cleaned_data)
            return redirect("endpoint", pk)
    hide_keys(form)
    context = {"form": form, "price_form": price_form, "jobs": unfinished_jobs(endpoint)[-20:]}
    return render(request, "runs/endpoint.html", context | {"endpoint": endpoint})


@admins
def endpoint_remove(request: Request, pk: int) -> HttpResponse:
    endpoint = get_object_or_404(Endpoint, pk=pk)
    if request.method == "POST":
        services.remove_endpoint(request.user, endpoint)
        messages.success(request, f"Removed {endpoint}.")
        return redirect("endpoints")
    active = [job for job in unfinished_jobs(endpoint) if job.active]
    return render(request, "runs/remove_endpoint.html", {"endpoint": endpoint, "jobs": active})
