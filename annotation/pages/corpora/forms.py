from collections.abc import Sequence
from typing import Any

from django import forms

from annotation.pages.common.editing import EditForm
from disq.languages import MAX_CODE
from disq.senses import SENSES


class LicenceForm(EditForm):
    licence = forms.CharField(required=False, max_length=2000, help_text="Such as CC BY 4.0.")
    credit = forms.CharField(
        required=False, max_length=2000, help_text="Who made it. Every export carries both."
    )


class DescriptionForm(LicenceForm):
    language = forms.CharField(
        required=False, max_length=MAX_CODE, help_text="A code such as en, de or zh."
    )


class SearchForm(forms.Form):
    q = forms.CharField(
        required=False,
        max_length=200,
        label="Search",
        widget=forms.SearchInput(attrs={"placeholder": "Words, a document or an id"}),
    )

    def __init__(self, data: Any, senses: dict[str, int], labels: Sequence[str] = ()) -> None:
        super().__init__(data)
        present = [(sense, sense) for sense in SENSES if sense in senses]
        self.fields["sense"] = forms.ChoiceField(choices=[("", "All"), *present], required=False)
        if labels:
            choices = [("", "All"), *((label, label) for label in labels)]
            self.fields["label"] = forms.ChoiceField(
                choices=choices, required=False, label="Treebank label"
            )
