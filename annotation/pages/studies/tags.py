from typing import Any

from django.template import Context, Library
from django.urls import reverse
from django.utils.html import format_html

from annotation.studies.labelling.own_labels import progress_by_study
from annotation.studies.results.adjudication import awaiting_a_third, queue
from annotation.studies.results.dashboard import doubtful_members
from annotation.studies.results.statistics import Results
from annotation.studies.staffing import Staffing

register = Library()


@register.inclusion_tag("studies/my_studies.html", takes_context=True)
def my_studies(context: Context) -> dict[str, Any]:
    return {"progress": progress_by_study(context["user"]), "user": context["user"]}


@register.inclusion_tag("studies/to_do.html", takes_context=True)
def to_do(context: Context, results: Results) -> dict[str, Any]:
    study = results.study
    return {
        "study": study,
        "user": context["user"],
        "doubtful": doubtful_members(results),
        "shortfall": Staffing(study).shortfall() if study.state == study.State.OPEN else 0,
        "waiting": len(queue(study)),
        "tied": len(awaiting_a_third(study)),
    }


@register.simple_tag(takes_context=True)
def study_tab(context: Context, name: str, label: str) -> str:
    address, path = reverse(name, args=[context["study"].pk]), context["request"].path
    here = path == address or (name != "study" and path.startswith(address))
    return format_html('<a href="{}" aria-current="{}">{}</a>', address, str(here).lower(), label)
