from typing import Any

from django import forms
from django.urls import reverse
from django.utils.html import format_html

from annotation.models import Bank, Endpoint, User
from annotation.pages.common.folding import FoldedForm
from annotation.platform.access import banks_for
from annotation.platform.endpoints.model_choice import SUGGESTED_MODEL
from annotation.platform.protocols.selectors import asking_choices, protocol_named
from disq.backends import DTYPES
from disq.banks.selection import Selection
from evaluation.models import Run
from evaluation.runs.plans import USUAL_DIFFERENCE, Plan


def _ticks(choices: dict[str, str], **options: Any) -> forms.MultipleChoiceField:
    return forms.MultipleChoiceField(
        choices=choices, initial=list(choices)[:1], widget=forms.CheckboxSelectMultiple, **options
    )


class LaunchForm(FoldedForm):
    models = forms.CharField(
        initial=SUGGESTED_MODEL,
        max_length=10_000,
        widget=forms.Textarea(attrs={"rows": 3, "spellcheck": "false"}),
        help_text="One on each line: a Hugging Face name, or a folder that the workers can read.",
    )
    banks = forms.ModelMultipleChoiceField(Bank.objects.none(), widget=forms.CheckboxSelectMultiple)
    protocol = forms.ChoiceField(choices=asking_choices, required=False)
    layouts = _ticks(
        {
            "v1": "v1: the question alone",
            "v2": "v2: then “Answer:”, with no hint on how to answer",
            "v3": "v3: then “True or False?”, “Answer:” and a new line",
            "v4": "v4: then “True or False? Answer:”, on one line",
        },
        help_text="Under paper, v1 also has “True or False?” and “Answer:”.",
    )
    paraphrases = _ticks(
        {"plain": "Plain phrases", "p1": "Paraphrase set p1", "p2": "Paraphrase set p2"},
        label="Phrases",
    )
    features = _ticks(
        {
            "none": "None",
            "conn": "Connective before Arg2",
            "context": "Context around the arguments",
            "history": "History: a converse sees the first answer",
            "no-text": "No text: the events and questions alone, as a control",
        }
    )
    reasonings = _ticks(
        {"off": "Off", "low": "Low", "medium": "Medium", "high": "High"},
        label="Reasoning",
        required=False,
        help_text="Each level is its own row on the leaderboard. Thinking takes many more tokens.",
    )
    max_tokens = forms.IntegerField(
        label="Token limit",
        required=False,
        min_value=1,
        help_text="For one reply with its reasoning. Empty: 8,192, and more at higher levels.",
    )
    max_cost = forms.FloatField(
        label="Cost limit, in US dollars",
        required=False,
        min_value=0,
        help_text="For all these runs together. They stop there, and can be resumed.",
    )
    sample = forms.IntegerField(
        label="Sample of discourses",
        required=False,
        min_value=1,
        help_text="Stratified by relation. Leave it empty to ask them all.",
    )
    difference = forms.FloatField(
        label="Difference to detect",
        required=False,
        initial=USUAL_DIFFERENCE,
        help_text="Between two models' DiSQ. The next page says what sample that takes.",
    )
    seed = forms.IntegerField(initial=0, help_text="The same seed gives the same sample.")
    dtype = forms.ChoiceField(
        label="Precision",
        initial="auto",
        choices={dtype: dtype for dtype in DTYPES},
        help_text="auto is float32 on a CPU, and the model's own on a GPU.",
    )
    revision = forms.CharField(
        required=False,
        max_length=200,
        help_text="A hub model's branch, tag or commit, such as step1000. Empty: its latest.",
    )
    reuse = forms.NullBooleanField(
        label="Reuse stored answers",
        required=False,
        widget=forms.Select(
            choices=[("", "For local models"), ("true", "For endpoints too"), ("false", "Never")]
        ),
        help_text="An endpoint's model can change under its name.",
    )
    chat = forms.BooleanField(
        label="Use the model's chat template, except under paper", initial=True, required=False
    )

    def __init__(self, user: User, like: Run | None, *args: Any, **kwargs: Any) -> None:
        """With `like`, that run gives the bank, the protocol and the discourses."""
        super().__init__(*args, **kwargs)
        self.like = like
        banks: Any = self.fields["banks"]
        banks.queryset = banks_for(user)
        banks.label_from_instance = lambda bank: (
            f"{bank} ({bank.pair_count:,} pairs, {bank.language})"
        )
        self.fields["protocol"].help_text = format_html(
            "Choose paper only to check published numbers. "
            '<a href="{}">Read the protocols, or add your own</a>.',
            reverse("protocols"),
        )
        first = ["models", "banks", "sample"]  # all that a newcomer has to decide
        if not self.initial.get("banks") and len(banks.queryset) == 1:
            self.initial["banks"] = list(banks.queryset)
        if names := ", ".join(Endpoint.objects.values_list("name", flat=True)):
            first.append("max_cost")
            self.fields["models"].help_text = (
                f"{self.fields['models'].help_text} For an endpoint's model write “MODEL at NAME”, "
                f"where NAME is one of: {names}."
            )
        for name in ("banks", "protocol", "sample", "seed") if like else ():
            del self.fields[name]
        self.MORE = tuple(name for name in self.fields if name not in first)

    @staticmethod
    def values_of(plan: Plan) -> Any:
        """The form's values that give this plan."""
        named = {
            "models": "\n".join(plan.models),
            "banks": [bank.pk for bank in plan.banks],
            "protocol": plan.protocol.name if plan.protocol else "",
        }
        return vars(plan) | vars(plan.selection) | named

    def plan(self) -> Plan:
        """A field has the name of the plan's. One that is left empty gets the plan's default."""
        data = {name: v for name, v in self.cleaned_data.items() if v not in (None, "", [])}
        return Plan(
            models=[line.strip() for line in data.pop("models").splitlines() if line.strip()],
            banks=list(data.pop("banks", ())),
            protocol=protocol_named(data.pop("protocol")) if "protocol" in data else None,
            selection=Selection(sample=data.pop("sample", None), seed=data.pop("seed", 0)),
            like=self.like,
            **data,
        )
