import re
from typing import Any

from django import forms

from annotation.models import Endpoint
from annotation.pages.common.editing import EditForm
from annotation.platform.endpoints.model_choice import LONGEST_NAME

SETTINGS = ["url", "key_variable", "azure_version", "concurrency", "extra_fields", "as_text"]


class EndpointForm(forms.ModelForm):
    MORE = SETTINGS[2:]

    class Meta:
        model = Endpoint
        fields = ["name", *SETTINGS]
        widgets = {"extra_fields": forms.Textarea(attrs={"rows": 2, "spellcheck": "false"})}
        labels = {
            "url": "Address",
            "azure_version": "Azure API version",
            "concurrency": "Requests at once",
            "extra_fields": "Extra request fields",
            "as_text": "Read the reply's text, even if the server gives probabilities",
        }
        help_texts = {
            "name": "One word, such as openai or lab-vllm.",
            "url": "Such as https://api.openai.com/v1 or http://localhost:8080/v1.",
            "key_variable": "The name of the workers' environment variable that holds the key, "
            "such as OPENAI_API_KEY. Leave it empty if the server needs none.",
            "azure_version": "Only for Azure OpenAI.",
            "concurrency": "For each worker.",
            "extra_fields": 'A JSON object for every request, such as {"seed": 1}. Never a key.',
        }

    def shows_more(self) -> bool:
        return bool(self.errors)


class SettingsForm(EditForm):
    """An endpoint's settings. Its name stays, since runs refer to it."""

    def __init__(self, data: Any, endpoint: Endpoint) -> None:
        super().__init__(data, {name: getattr(endpoint, name) for name in SETTINGS})
        added = EndpointForm().fields
        self.fields |= {name: added[name] for name in SETTINGS}


class PriceForm(forms.Form):
    model = forms.CharField(max_length=LONGEST_NAME, help_text="Its name as a launch gives it.")
    input = forms.FloatField(label="Input, $ for a million tokens", min_value=0)
    output = forms.FloatField(
        label="Output, $ for a million tokens", min_value=0, help_text="Reasoning counts as output."
    )
    cached_input = forms.FloatField(
        label="Cached input, $ for a million tokens",
        min_value=0,
        required=False,
        help_text="Empty: as much as other input.",
    )


def hide_keys(form: forms.BaseForm) -> None:
    """Keeps what was typed in a refused form, apart from anything that may be an API key."""
    if not form.is_bound:
        return
    typed = {name: form.data.get(name, "").strip() for name in ("url", "key_variable")}
    address = re.sub(r"[^/]*@|[?#].*", "", typed["url"])
    # A key has no slash after a host, no port and no dotted name in lower case.
    is_address = re.fullmatch(r"(\w+:?/{1,2})?[\w.:\[\] -]+(/[^/].*|/)?", address) and re.search(
        r"/|:\d+$|^[a-z\d-]+(\.[a-z\d-]{1,20})+$", address
    )
    is_name = re.fullmatch(r"([A-Z]+\d*_)*[A-Z]+\d*|([a-z]+_)+(key|token)", typed["key_variable"])
    form.data = {
        **dict(form.data.items()),
        "url": address if is_address else "",
        "key_variable": typed["key_variable"] if is_name else "",
    }
