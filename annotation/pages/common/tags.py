"""Tags and filters that every template has."""

import re
from typing import Any

from django.template import Context, Library
from django.urls import reverse
from django.utils.html import format_html

from annotation.models import Job
from annotation.platform.jobs.selectors import Activity
from disq.exhibits import Cell, Exhibit, cell_text
from disq.exhibits.exhibit import Best
from disq.stats.bootstrap import Estimate

register = Library()
_OPEN_ROWS, _OPEN_COLUMNS = 12, 8  # a larger table under a figure starts folded
_FLAG = re.compile(
    r" \((?:`disq |(?:`?|in a command, |a command needs )--[a-z])(?:[^()]|\([^()]*\))*\)"
)


@register.inclusion_tag("parts/exhibit.html", takes_context=True)
def exhibit(context: Context, shown: Exhibit | None, folded: bool = False) -> dict[str, Any]:
    if not shown:
        return {}
    numeric = [
        not all(isinstance(row[index], str) for row in shown.rows)
        for index in range(len(shown.columns))
    ]
    query = context["request"].GET.copy()
    query["exhibit"] = shown.slug
    return {
        "exhibit": shown,
        "address": f"{context['request'].path}?{query.urlencode()}",
        "columns": zip(shown.columns, numeric, strict=True),
        "rows": [zip(row, numeric, strict=True) for row in shown.rows],
        "drawn": bool(shown.draw),  # a template would call `draw` if it tested it
        "folded": shown.draw
        and (folded or len(shown.rows) > _OPEN_ROWS or len(shown.columns) > _OPEN_COLUMNS),
    }


@register.inclusion_tag("parts/job.html", takes_context=True)
def job_progress(context: Context, job: Job, linked: bool = False) -> dict[str, Any]:
    # One Activity serves all the jobs on a page.
    activity = vars(context["request"]).setdefault("job_activity", Activity())
    return {
        "job": job,
        "linked": linked,
        "error": job.error_for(context["user"]),
        "progress": activity.progress_of(job),
        "user": context["user"],
        "csrf_token": context.get("csrf_token"),
    }


@register.simple_tag(takes_context=True)
def nav_link(context: Context, name: str, label: str) -> str:
    address = reverse(name)
    here = context["request"].path.startswith(address)
    return format_html('<a href="{}" aria-current="{}">{}</a>', address, str(here).lower(), label)


@register.filter
def without_flags(message: object) -> str:
    """Leaves out the brackets in which a message gives a command or its flag."""
    return _FLAG.sub("", str(message))


@register.filter
def cell(value: Cell) -> str:
    if isinstance(value, Estimate) and value.low is not None:
        number, interval = cell_text(value).split(" ", 1)
        if isinstance(value, Best):
            number = format_html("<strong>{}</strong>", number)
        return format_html('{} <span class="interval">{}</span>', number, interval)
    return cell_text(value)
