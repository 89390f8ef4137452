import secrets
from typing import Any

from django import forms
from django.db.models import QuerySet

from annotation.models import Corpus, Judge, Study, User
from annotation.models.labels import MAX_COMMENT
from annotation.pages.common.editing import EditForm
from annotation.pages.common.folding import FoldedForm
from annotation.platform.protocols.selectors import has_statements, protocol_choices, protocol_for
from annotation.studies.design import members
from annotation.studies.design import services as design

_OVERLAP_HELP = "Each item goes to this many different people. Agreement needs at least two."
_ACCOUNTS = User.objects.filter(is_active=True).order_by("username")


def annotators_field(accounts: QuerySet[User] = _ACCOUNTS, **options: Any) -> forms.Field:
    boxes = forms.CheckboxSelectMultiple(attrs={"class": "names"})
    return forms.ModelMultipleChoiceField(accounts, widget=boxes, **options)


class StudyForm(FoldedForm):
    MORE = (
        *("judge", "sampling", "counterfactuals", "seed"),
        *("overlap", "tiebreak", "protocol", "start"),
    )

    name = forms.CharField(max_length=100, help_text="Annotators see it.")
    judge = forms.Field()  # its choices depend on the corpus
    sampling = forms.ChoiceField(
        label="Sample",
        choices=Study.Sampling.choices,
        initial=Study.Sampling.PROPORTIONAL.value,
        help_text="The strata are relation and verdict, so the judge's misses are measured too. "
        "An even sample says more about rare relations. "
        "The least sure pairs and the mended ones give no corpus estimate. "
        "A study of every pair, or of every mended one, ignores the number of pairs.",
    )
    size = forms.IntegerField(
        label="Pairs",
        min_value=1,
        required=False,
        help_text="How many to draw at random. By default two people label each, and a third if "
        "they differ. Leave some over, if you want gold or practice items.",
    )
    counterfactuals = forms.IntegerField(
        min_value=0,
        max_value=design.MAX_ITEMS,
        required=False,
        help_text="Extra, unmarked items with a relation that should be false. Leave this empty "
        "for one to every five pairs. With any, no item shows its discourse's sense.",
    )
    seed = forms.IntegerField(
        min_value=0, max_value=2**31 - 1, help_text="The same seed draws the same sample."
    )
    overlap = forms.IntegerField(
        label="Labels for each item",
        min_value=1,
        max_value=design.MAX_OVERLAP,
        initial=2,
        help_text=_OVERLAP_HELP,
    )
    tiebreak = forms.BooleanField(
        label="Ask a third person when the two labels differ",
        required=False,
        initial=True,
        help_text="Otherwise, or if nobody is left to ask, a researcher rules on the item.",
    )
    protocol = forms.ChoiceField(
        label="Statements",
        required=False,
        help_text="The protocol whose statements annotators read. The guidelines begin in "
        "English, and you can rewrite them in the settings.",
    )
    annotators = annotators_field(
        required=False,
        help_text="You can add people later, or send them an invite link.",
    )
    start = forms.BooleanField(
        label="Start at once",
        required=False,
        initial=True,
        help_text="Untick this to exclude items, or to add gold and practice, before the start.",
    )

    def __init__(self, data: Any, corpus: Corpus, judges: list[Judge]) -> None:
        """Offers `judges`, and starts with the first."""
        initial = {
            "name": f"{corpus.name[:80]} study {corpus.studies.count() + 1}",
            "size": design.default_size(judges[0]),
        }
        super().__init__(data, initial=initial)
        protocol: Any = self.fields["protocol"]
        protocol.choices = protocol_choices(has_statements)
        protocol.initial = protocol_for(corpus.language, has_statements).name
        self.fields["seed"].initial = secrets.randbelow(10_000)
        self.fields["judge"] = forms.ModelChoiceField(
            corpus.judges.filter(pk__in=[judge.pk for judge in judges]).order_by("-pk"),
            empty_label=None,
            initial=judges[0],
            help_text="Whose verdicts are to be checked. An unfinished judge is not listed.",
        )


class SettingsForm(EditForm):
    name = forms.CharField(max_length=100)
    overlap = forms.IntegerField(
        label="Labels for each item",
        min_value=1,
        max_value=design.MAX_OVERLAP,
        help_text=f"{_OVERLAP_HELP} After the start it can only rise.",
    )
    quota = forms.IntegerField(
        label="Most items for one person",
        min_value=1,
        max_value=design.MAX_ITEMS,
        required=False,
        help_text="Leave it empty for no limit. Gold items count; skips do not.",
    )
    pass_mark = forms.IntegerField(
        min_value=0,
        max_value=100,
        help_text="Per cent of the practice items, if there are any. A new mark applies to "
        "everyone, and the labels of anyone who then fails stop counting.",
    )
    completion_code = forms.CharField(
        max_length=100,
        required=False,
        help_text="Shown to an annotator whose work is done and saved, for a crowd platform.",
    )
    screen_out_code = forms.CharField(
        label="Code after failed practice",
        max_length=100,
        required=False,
        help_text="Shown to someone who fails the practice. If empty, they get the code above.",
    )
    guidelines = forms.CharField(
        required=False, widget=forms.Textarea(attrs={"rows": 24}), help_text="In Markdown."
    )


class MembersForm(forms.Form):
    def __init__(self, data: Any, study: Study) -> None:
        super().__init__(data)
        present = study.members.filter(active=True, user__isnull=False).values("user")
        self.others = _ACCOUNTS.exclude(pk__in=present)
        self.fields["annotators"] = annotators_field(self.others)


class InviteForm(forms.Form):
    days = forms.IntegerField(
        label="Days valid", min_value=1, max_value=members.MAX_INVITE_DAYS, initial=7
    )
    uses = forms.IntegerField(
        label="People it admits", min_value=1, max_value=members.MAX_INVITE_USES, initial=10
    )


class AnswerForm(forms.Form):
    """The right answer of a gold or practice item."""

    right_answer = forms.TypedChoiceField(
        choices=[("yes", "Yes"), ("no", "No")],
        coerce=lambda answer: answer == "yes",
        widget=forms.RadioSelect,
    )
    explanation = forms.CharField(
        max_length=MAX_COMMENT,
        required=False,
        widget=forms.Textarea(attrs={"rows": 2}),
        help_text="Annotators read it after a practice item.",
    )


class KnownItemForm(AnswerForm):
    kind = forms.ChoiceField(
        label="Use it as",
        choices=[("gold", "Gold: mixed in, unmarked"), ("practice", "Practice: with feedback")],
        widget=forms.RadioSelect,
        initial="gold",
    )

    def __init__(self, data: Any, statements: dict[str, str]) -> None:
        super().__init__(data)
        self.fields["form"] = forms.ChoiceField(label="Statement", choices=statements)
        self.order_fields(["kind", "form"])
