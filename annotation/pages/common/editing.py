"""A form for a record that a colleague may change while its page is open."""

import hashlib
import json
from typing import Any

from django import forms
from django.db.models import QuerySet

CLASH = (
    "Nothing is saved: someone else has changed “{}” since you opened the page. "
    "Save again to replace their change, or open the page afresh to see it."
)


class EditForm(forms.Form):
    """Keeps a colleague's change to a field that this user left alone, and reports a clash.

    Pass the record's present values as `initial`. A hidden field has a hash of each value shown.
    """

    shown = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: Any, initial: dict[str, Any]) -> None:
        self._now = {name: _hash(value) for name, value in initial.items()}
        super().__init__(data and data.copy(), initial=initial | {"shown": _joined(self._now)})

    def clean(self) -> None:
        values = self.cleaned_data
        shown = self._now | dict(zip(self._now, values.pop("shown", "").split(), strict=False))
        for name, now in self._now.items():
            if name not in values or now in (shown[name], _hash(values[name])):
                continue
            if _hash(values[name]) == shown[name]:
                values[name] = self.initial[name]
            else:
                self.add_error(None, CLASH.format(self[name].label))
                shown[name] = now
        self.data["shown"] = _joined(shown)  # type: ignore[index]


def _joined(hashes: dict[str, str]) -> str:
    return " ".join(hashes.values())


def _hash(value: Any) -> str:
    """The same for a stored value and for what a browser sends back when it is left alone."""
    if isinstance(value, QuerySet):
        value = sorted(row.pk for row in value)
    elif isinstance(value, str):
        value = value.strip().splitlines()
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]
