from typing import Any

from django import forms

from annotation.banks.policies import DEFAULT
from annotation.judges.selectors import chosen_judge, latest_judge
from annotation.models import Bank, Corpus, Judge, Pair
from annotation.platform.protocols.selectors import protocol_choices
from disq.banks.files import FORMATS
from disq.questioning.generator import FEATURES, LAYOUTS, PARAPHRASES
from disq.records import UNACCEPTED


class FreezeForm(forms.Form):
    """The choices of a freeze. Pages always heed people, so the policy `judge` is not offered."""

    policy = forms.ChoiceField(
        label="Which pairs",
        choices=[choice for choice in Bank.Policy.choices if choice[0] != Bank.Policy.JUDGE],
        widget=forms.RadioSelect,
        help_text="People decide by a ruling, or else by majority. A tie stays out.",
    )
    judge = forms.ModelChoiceField(Judge.objects.none(), empty_label=None, required=False)
    keep_unaccepted = forms.BooleanField(
        label="Where the judge accepted no pair of a discourse, keep them all, flagged",
        required=False,
        help_text="This is the paper's rule. The pairs that the judge refused are then expected "
        "to be true. A pair that people rejected is never kept.",
    )
    leave_out_unfinished = forms.BooleanField(
        label="Leave out unfinished pairs",
        required=False,
        help_text="Those that wait for a ruling, or have only some of their labels.",
    )

    def __init__(self, corpus: Corpus, data: Any) -> None:
        super().__init__(data if data.get("policy") else None, initial=data)
        judge: Any = self.fields["judge"]
        judge.queryset = corpus.judges.order_by("-pk")
        if not judge.queryset.exists():
            del self.fields["judge"]
        imported = Pair.objects.filter(discourse__corpus=corpus, provenance__basis=UNACCEPTED)
        if not (corpus.judges.exclude(mode=Judge.Mode.IMPORTED).exists() or imported.exists()):
            del self.fields["keep_unaccepted"]

    @staticmethod
    def defaults(corpus: Corpus, asked: str = "") -> dict[str, Any]:
        """The choices that the page opens with. `asked` is the id of a judge that a link names."""
        named = next((one for one in corpus.judges.all() if str(one.pk) == asked), None)
        judge = chosen_judge(corpus, named) or latest_judge(corpus)
        # The default policy needs a judge, and no other stands in for it unasked.
        return {"policy": DEFAULT if judge else "", "judge": judge and judge.pk}


def _choice(values: Any, **options: Any) -> forms.ChoiceField:
    return forms.ChoiceField(choices={value: value for value in values}, **options)


class QuestionsForm(forms.Form):
    protocol = forms.ChoiceField(choices=protocol_choices)
    layout = _choice(LAYOUTS)
    paraphrase = _choice(PARAPHRASES, label="Phrases")
    feature = _choice(FEATURES)
    format = forms.ChoiceField(choices=FORMATS)
