from typing import Any

from django import forms
from django.core import signing
from django.core.files.uploadedfile import UploadedFile

from annotation.models import Corpus
from annotation.pages.common.helpers import saved_upload
from annotation.pages.corpora.forms import SearchForm
from annotation.platform.jobs.records import loaded, stored
from annotation.review.actions import ACTIONS
from annotation.review.filters import SHOWS
from annotation.review.services import Plan
from annotation.review.sheet_import import Reading, read_sheet
from annotation.review.working_copies import Change
from disq.errors import DisqError

KEEP_ACCEPTED = "Accept each new pair that replaces an accepted one"


class FilterForm(SearchForm):
    def __init__(self, data: Any, senses: dict[str, int]) -> None:
        super().__init__(data, senses)
        shows = [("", "All"), *((name, label) for name, (label, _) in SHOWS.items())]
        self.fields["show"] = forms.ChoiceField(choices=shows, required=False)


def _text() -> forms.CharField:
    return forms.CharField(required=False, strip=False)


def _number() -> forms.IntegerField:
    return forms.IntegerField(required=False, min_value=0, max_value=2**31 - 1)


class ChangeForm(forms.Form):
    """One change, as the review page's dialog sends it."""

    action = forms.ChoiceField(choices=[(name, name) for name in ACTIONS])
    version = forms.IntegerField(min_value=0)
    keep_accepted = forms.BooleanField(required=False)
    event, pair, edit, side = _number(), _number(), _number(), _number()
    text, sense, arg1, arg2, reason = _text(), _text(), _text(), _text(), _text()
    connective, context, other_senses = _text(), _text(), _text()

    def plan(self, number: int) -> Plan:
        if not self.is_valid():
            raise DisqError(" ".join(f"{name}: {said[0]}" for name, said in self.errors.items()))
        sent = {name: value for name, value in self.cleaned_data.items() if name in self.data}
        version, keep_accepted = sent.pop("version"), sent.pop("keep_accepted", False)
        return Plan(number, [Change(**sent)], version, keep_accepted)


class SheetForm(forms.Form):
    file = forms.FileField(label="The edited sheet", help_text="CSV or XLSX.")
    keep_accepted = forms.BooleanField(
        required=False,
        label=KEEP_ACCEPTED,
        help_text="Otherwise new pairs wait for a judge, or for you to accept them.",
    )


def read_upload(corpus: Corpus, file: UploadedFile, keep_accepted: bool) -> Reading:
    with saved_upload(file) as path:
        return read_sheet(corpus, path, file.name or "The sheet", keep_accepted)


def sealed(corpus: Corpus, reading: Reading) -> str:
    """Signs a sheet's plans for the confirmation form, so that what was shown is what is saved."""
    content = [reading.name, list(map(stored, reading.plans))]
    return signing.dumps(content, salt=f"sheet {corpus.pk}", compress=True)


def unsealed(corpus: Corpus, seal: str) -> tuple[str, list[Plan]]:
    try:
        name, plans = signing.loads(seal, salt=f"sheet {corpus.pk}")
    except signing.BadSignature:
        raise DisqError("This preview is no longer valid. Import the sheet again.") from None
    return name, loaded(list[Plan], plans)
