from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm

from annotation.models import Role, Study
from annotation.pages.common.editing import EditForm
from annotation.platform.access import corpora_for, operator
from annotation.platform.accounts.throttle import Throttled

_ROLES = [
    (Role.ANNOTATOR.value, "Annotator: labels their own items, and sees nothing else"),
    (Role.RESEARCHER.value, "Researcher: also reads corpora and results, adjudicates and exports"),
    (
        Role.ADMIN.value,
        "Admin: also imports, makes studies and banks, launches jobs and manages people",
    ),
]


class SignInForm(AuthenticationForm):
    throttled = False

    def clean(self) -> dict[str, Any]:
        try:
            return super().clean()
        except Throttled as error:
            self.throttled = True
            raise forms.ValidationError(str(error)) from None


class NewPersonForm(forms.Form):
    name = forms.CharField(
        label="Username", max_length=150, help_text="Letters, digits and @ . + - _ only."
    )
    role = forms.ChoiceField(choices=_ROLES, initial=Role.ANNOTATOR, widget=forms.RadioSelect)
    limited = forms.BooleanField(
        required=False,
        label="Limit to given corpora and studies",
        help_text="For a researcher who may not read all of the lab's licensed text.",
    )


class PersonForm(EditForm):
    role = forms.ChoiceField(choices=_ROLES, widget=forms.RadioSelect)
    active = forms.BooleanField(
        required=False,
        label="May sign in",
        help_text="Switching this off signs them out and revokes their API tokens. Labels stay.",
    )
    limited = forms.BooleanField(
        required=False,
        label="Limit to the corpora and studies below",
        help_text="For researchers. Admins see everything, and annotators only their own items.",
    )
    corpora = forms.ModelMultipleChoiceField(
        corpora_for(operator()).order_by("name"),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="A corpus brings its studies, banks and runs with it.",
    )
    studies = forms.ModelMultipleChoiceField(
        Study.objects.order_by("name"),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="A study shows its own items and labels, and no more of its corpus.",
    )

    def clean(self) -> None:
        super().clean()
        data, lists = self.cleaned_data, ("corpora", "studies")
        given = any({*data.get(name, ())} - {*self.initial[name]} for name in lists)
        if given and data.get("limited") is False:
            self.add_error("limited", "Tick this too, or they would still see everything.")


class PasswordForm(forms.Form):
    old = forms.CharField(
        label="Your password now",
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "current-password"}),
    )
    new = forms.CharField(
        label="New password",
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="At least 8 characters, and not a common one.",
    )
    again = forms.CharField(
        label="New password again",
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )

    def clean_again(self) -> str:
        if self.cleaned_data["again"] != self.cleaned_data.get("new"):
            raise forms.ValidationError("The two new passwords differ.")
        return self.cleaned_data["again"]


class TokenForm(forms.Form):
    name = forms.CharField(label="Name of a new token", max_length=100)
