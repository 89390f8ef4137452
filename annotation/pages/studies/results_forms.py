from typing import Any

from django import forms

from annotation.models.labels import MAX_COMMENT
from annotation.studies.design.members import MAX_OUTSIDE_ID


class LabelsForm(forms.Form):
    file = forms.FileField(
        help_text="CSV, TSV, XLSX, JSON or JSON Lines, with the columns item, rater and label, or "
        "a column for each rater. Exports of crowd platforms and labelling tools work too."
    )
    rater = forms.CharField(
        label="Rater, for rows that name none", required=False, max_length=MAX_OUTSIDE_ID
    )
    item_column = forms.CharField(required=False, max_length=200)
    rater_column = forms.CharField(required=False, max_length=200)
    label_column = forms.CharField(required=False, max_length=200)
    leave_out = forms.CharField(
        required=False,
        widget=forms.Textarea(attrs={"rows": 2}),
        help_text="Raters, sheets or survey questions that do not count, one on each line.",
    )


class WithdrawalForm(forms.Form):
    # The page says which way it goes, so that a stale page cannot reverse a colleague's change.
    restore = forms.BooleanField(required=False)
    reason = forms.CharField(label="Reason, if you wish", required=False, max_length=MAX_COMMENT)


class DashboardForm(forms.Form):
    def __init__(self, data: Any, relations: list[str]) -> None:
        super().__init__(data)
        choices = [("", "All relations"), *((name, name) for name in relations)]
        self.fields["relation"] = forms.ChoiceField(choices=choices, required=False)
