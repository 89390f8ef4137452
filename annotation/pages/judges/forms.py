from dataclasses import asdict, replace
from typing import Any

from django import forms
from django.urls import reverse
from django.utils.html import format_html

from annotation.events.languages import EVENTS, WHOLE
from annotation.events.last_build import last_extracting, last_judging
from annotation.events.selectors import extractor_of
from annotation.events.services import HIGHEST_CAP, Extracting
from annotation.judges.services import LARGEST_SAMPLE, Judging, choose_judge
from annotation.judges.verdict_files import MAX_NAME
from annotation.models import Corpus, Endpoint, Judge, Verdict
from annotation.pages.common.folding import FoldedForm
from annotation.platform.jobs.endpoints import endpoint_behind
from annotation.platform.protocols.selectors import can_judge, protocol_choices, protocol_named
from annotation.studies.results.judge_scores import lacks_candidates
from disq.backends import DTYPES
from disq.events import MAX_PAIRS
from disq.judging.builtin import THRESHOLD
from disq.judging.examples import MAX_BYTES, read_examples

AS_BEFORE = "(as before)"  # the last build's protocol; no protocol's name has brackets


class VerdictsForm(forms.Form):
    file = forms.FileField(help_text="CSV, XLSX or JSON Lines.")
    name = forms.CharField(
        label="The judge's name",
        required=False,
        max_length=MAX_NAME,
        help_text="By default, the file's name.",
    )


class BuildForm(FoldedForm):
    MORE = (
        *("events", "threshold", "endpoint", "mode", "sample", "cap", "protocol", "dtype"),
        *("keep_examples", "examples", "archive"),
    )

    events = forms.ChoiceField(
        choices=EVENTS,
        initial="roles",
        required=False,
        widget=forms.RadioSelect,
        help_text="Whole arguments need no judge.",
    )
    model = forms.CharField(
        label="Judge",
        required=False,
        max_length=500,
        widget=forms.TextInput({"placeholder": "The built-in judge"}),
        help_text="Leave this empty for the built-in judge, which runs on a laptop. For the "
        "paper's judge, name an instruction-tuned model of about 13B parameters or more: a "
        "Hugging Face name, a folder, or the model of an endpoint that you choose below.",
    )
    threshold = forms.FloatField(
        label="The built-in judge's threshold",
        required=False,
        min_value=0,
        max_value=1,
        initial=THRESHOLD,
        help_text="It accepts the likeliest pair of a discourse if it is at least this sure. "
        "A higher threshold keeps fewer discourses, and fewer wrong pairs.",
    )
    endpoint = forms.ModelChoiceField(
        Endpoint.objects.order_by("name"), required=False, empty_label="None: a local model"
    )
    mode = forms.ChoiceField(
        label="How a language model answers",
        choices=[
            ("direct", "Direct: a probability, fast enough for a CPU"),
            ("reasoned", "Reasoned: reasons first, as in the paper"),
        ],
        initial="direct",
        widget=forms.RadioSelect,
    )
    sample = forms.IntegerField(
        label="Only try the judge, on this many discourses",
        required=False,
        min_value=1,
        max_value=LARGEST_SAMPLE,
        help_text="They are drawn at random. Where people have linked or labelled the pairs, the "
        "Judges tab then scores it. Leave this empty to judge them all.",
    )
    beside_imported = forms.BooleanField(
        label="Also find events in the discourses that came with pairs",
        required=False,
        help_text="Adds new pairs to the imported ones.",
    )
    cap = forms.IntegerField(
        label="Most pairs for a discourse", min_value=1, max_value=HIGHEST_CAP, initial=MAX_PAIRS
    )
    protocol = forms.ChoiceField(
        label="The judge's instructions",
        required=False,
        choices=lambda: (
            {"": "In the corpus's language, if a protocol has it"} | protocol_choices(can_judge)
        ),
    )
    dtype = forms.ChoiceField(
        label="A local model's precision", choices=[(name, name) for name in DTYPES], initial="auto"
    )
    keep_examples = forms.BooleanField(
        label="Keep your worked examples from the last build", required=False, initial=True
    )
    examples = forms.FileField(label="Your own worked examples", required=False)
    archive = forms.CharField(
        label="AllenNLP's SRL archive",
        required=False,
        max_length=500,
        help_text="Its path on the worker's machine. Leave this empty for the built-in tagger.",
    )

    def __init__(self, data: Any, files: Any, *, corpus: Corpus, has_imported_pairs: bool) -> None:
        super().__init__(data, files, initial=asdict(last_extracting(corpus)))
        self.last = last_judging(corpus)
        if self.last:
            self._keep_choices(self.last)
        if not (self.last and self.last.examples):
            del self.fields["keep_examples"]
        self.fields["examples"].help_text = format_html(
            'A TOML file, laid out as <a href="{}">ours</a>. A sense that it leaves out keeps our '
            "model-written examples.",
            reverse("judge-examples"),
        )
        events: Any = self.fields["events"]
        if not corpus.is_english:
            events.choices, events.initial = {WHOLE: EVENTS[WHOLE]}, WHOLE
            events.help_text = f"The tagger knows only English, and this text is {corpus.language}."
            self.fields["model"].widget.attrs["placeholder"] = "None: keep every pair"
            self.fields["model"].help_text = (
                "A Hugging Face name, a folder, or an endpoint's model. Use an instruction-tuned "
                "model of about 13B parameters or more, as the paper did."
            )
            del self.fields["threshold"]
        elif extractor_of(corpus):
            events.help_text = (
                "This corpus has its events. For the other kind, import it under another name."
            )
        if lacks_candidates(corpus):
            beside = self.fields["beside_imported"]
            beside.help_text += " A judge can then be scored against people's links."
        if not has_imported_pairs:
            del self.fields["beside_imported"]

    def _keep_choices(self, last: Judging) -> None:
        kept: dict[str, Any] = {"sample": last.sample or last.limit}
        if last.mode == Judge.Mode.BUILT_IN:
            kept["threshold"] = last.threshold
        else:
            kept |= {"model": last.model["name"], "dtype": last.model["dtype"], "mode": last.mode}
            kept["endpoint"] = endpoint_behind(last.model)
        if last.protocol:  # the job's own copy, since a command may have read it from a file
            field: Any = self.fields["protocol"]
            field.choices = [(AS_BEFORE, f"As before: {last.protocol['name']}"), *field.choices]
            kept["protocol"] = AS_BEFORE
        self.initial = {**self.initial, **kept}

    def shows_more(self) -> bool:
        return "keep_examples" in self.fields or super().shows_more()

    def extracting(self) -> Extracting:
        data = self.cleaned_data
        return Extracting(
            data["archive"],
            data["cap"],
            data.get("beside_imported", False),
            data["events"] or self.initial["events"],
        )

    def judging(self) -> Judging:
        data, file = self.cleaned_data, self.cleaned_data["examples"]
        # The fields of the kind that was not chosen still hold their defaults, or earlier choices.
        named = bool(data["model"])
        is_left_over = not named and data["endpoint"] == self.initial.get("endpoint")
        kept = self.last if named else None
        examples = kept.examples if kept and data.get("keep_examples") else {}
        if data["protocol"] == AS_BEFORE:
            protocol = kept.protocol if kept else None
        else:
            protocol = protocol_named(data["protocol"]).data if data["protocol"] else None
        chosen = choose_judge(
            data["model"],
            data["dtype"] if named else "auto",
            None if is_left_over else data["endpoint"],
            data["mode"] if named else "direct",
            None if named else data.get("threshold"),
            read_examples(file.read(MAX_BYTES + 1), file.name) if file else examples,
            protocol,
        )
        return replace(chosen, sample=data["sample"])


class VerdictFilter(forms.Form):
    def __init__(self, data: Any, corpus: Corpus) -> None:
        super().__init__(data)
        senses = corpus.discourses.live().order_by("sense").values_list("sense", "sense").distinct()
        shows = [("", "All pairs"), *Verdict.Value.choices]
        shows += [("runner-up", "Runner-up"), ("split", "Judges differ")]
        self.fields = {
            "judge": forms.ModelChoiceField(
                corpus.judges.order_by("pk"), required=False, empty_label="Any judge"
            ),
            "show": forms.ChoiceField(label="Verdict", choices=shows, required=False),
            "sense": forms.ChoiceField(choices=[("", "Any sense"), *senses], required=False),
        }
