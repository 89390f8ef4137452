from dataclasses import replace
from pathlib import PurePath
from typing import Any

from django import forms
from django.core.files.uploadedfile import SimpleUploadedFile
from django.forms.boundfield import BoundField

from annotation.corpora.importing.services import MAX_NAME
from annotation.corpora.importing.uploads import options_of
from annotation.models import Upload
from annotation.pages.corpora.forms import LicenceForm
from disq.errors import DisqError
from disq.languages import ENGLISH, MAX_CODE, language_code
from disq.readers import ReadOptions
from disq.readers.columns import FIELDS
from disq.readers.content import listed
from disq.readers.filters import RELATION_TYPES
from disq.tables.code_pages import CODE_PAGES

_ENCODINGS = {"": "Detect it", "utf-8": "UTF-8", **CODE_PAGES}


class _FilesInput(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.FileField):
    widget = _FilesInput

    def clean(self, data: Any, initial: Any = None) -> Any:
        return [forms.FileField.clean(self, file, initial) for file in data or [None]]


class UploadForm(forms.Form):
    chosen = FilesField(
        label="Files",
        help_text="Zip a folder of pipe files together with its raw text. "
        "Choose a .rels file together with its .tok file. Up to 500 MB.",
    )


class MiningForm(forms.Form):
    pasted = forms.CharField(
        required=False,
        label="Text to mine",
        widget=forms.Textarea(attrs={"rows": 6}),
        help_text="Paste English prose, up to about 100,000 words.",
    )
    texts = FilesField(
        required=False,
        label="Or upload it",
        help_text="As .txt, .md, a table with a column named text, or a zip of a folder.",
    )

    def clean(self) -> None:
        pasted = self.cleaned_data.get("pasted", "").encode(errors="replace")
        self.files_to_mine = list(filter(None, self.cleaned_data.get("texts", ())))
        if pasted:
            self.files_to_mine.append(SimpleUploadedFile("pasted-text.txt", pasted))
        if not self.files_to_mine and not self.errors:
            raise forms.ValidationError("Paste some text, or choose a text file.")


def _header_field(sample: dict[str, Any], stated: int | None) -> forms.Field:
    rows = {number: f"Row {number}: {text}" for number, text in sample.get("first_rows", ())}
    detected = f" (row {sample['header_row']})" if stated is None else ""
    choices = {"": f"Detect it{detected}", 0: "There is no header", **rows}
    if stated:
        choices.setdefault(stated, f"Row {stated}")
    return forms.TypedChoiceField(choices=choices, coerce=int, empty_value=None, required=False)


class ImportForm(LicenceForm):
    """How to read an upload, and what to call it."""

    name = forms.CharField(max_length=MAX_NAME)
    language = forms.CharField(
        required=False,
        max_length=MAX_CODE,
        help_text="A code such as de or zh.",
    )
    encoding = forms.ChoiceField(choices=_ENCODINGS, required=False)
    relation_types = forms.MultipleChoiceField(
        choices=[(name, name) for name in RELATION_TYPES],
        widget=forms.CheckboxSelectMultiple,
        required=False,
        label="Only these relation types",
        help_text="None means all. The paper uses PDTB's implicit relations.",
    )
    sections = forms.CharField(
        required=False, max_length=500, label="Only these sections", help_text="Such as 2-21, 23."
    )
    documents = forms.CharField(
        required=False,
        max_length=5000,
        label="Only these documents",
        help_text="Separate them by commas; * stands for anything.",
    )
    labels = forms.CharField(
        required=False,
        max_length=5000,
        label="Only these labels of an RST corpus",
        help_text="Such as causal-*, explanation-evidence.",
    )
    max_per_sense = forms.IntegerField(
        required=False,
        min_value=1,
        label="Most discourses of one sense",
        help_text="Of a commoner sense, a random sample is kept. Empty keeps all.",
    )
    keep_explicit = forms.BooleanField(
        required=False,
        label="Keep explicit connectives in their arguments",
        help_text="A model can then read the sense off the connective.",
    )

    def __init__(self, data: Any, upload: Upload) -> None:
        preview, self.previewed = upload.preview or {}, options_of(upload)
        sample = preview.get("sample") or {"columns": [], "mapping": {}}
        self.mapping, self.columns = sample["mapping"], sample["columns"]
        initial = upload.options | {
            "name": upload.name or PurePath(upload.title).stem[:MAX_NAME],
            "licence": upload.licence or preview.get("licence"),
            "credit": upload.credit or preview.get("credit"),
            "sections": ", ".join(self.previewed.sections),
            "documents": ", ".join(self.previewed.documents),
            "labels": ", ".join(self.previewed.labels),
        }
        super().__init__(data, initial=initial)
        self.fields["language"].widget.attrs["placeholder"] = preview.get("language") or ENGLISH
        if sample.get("header_row") is not None or self.previewed.header_row is not None:
            self.fields["header_row"] = _header_field(sample, self.previewed.header_row)
        choices = [("", "None"), *((column, column) for column in sample["columns"])]
        for field in FIELDS if sample["columns"] else ():
            self.fields[f"column_{field}"] = forms.ChoiceField(
                choices=choices,
                required=False,
                initial=self.mapping.get(field, ""),
                label=field.replace("_", " ").capitalize(),
            )

    def clean_language(self) -> str:
        try:
            return self.cleaned_data["language"] and language_code(self.cleaned_data["language"])
        except DisqError as error:
            raise forms.ValidationError(str(error)) from error

    def column_fields(self) -> list[BoundField]:
        return [self[name] for name in self.fields if name.startswith("column_")]

    def options(self) -> ReadOptions:
        data = self.cleaned_data
        columns = dict(self.previewed.columns)
        for field in FIELDS:
            if (chosen := data.get(f"column_{field}", "")) != self.mapping.get(field, ""):
                elsewhere = [n for n in self.previewed.names_of(field) if n not in self.columns]
                columns[field] = [*elsewhere, chosen] if chosen and elsewhere else chosen
        header_row = data.get("header_row")
        return replace(
            self.previewed,
            labels=tuple(listed(data["labels"])),
            max_per_sense=data["max_per_sense"],
            header_row=header_row,
            encoding=data["encoding"],
            # Another header has other names, so its columns are found afresh.
            columns=columns if header_row == self.previewed.header_row else {},
            relation_types=tuple(data["relation_types"]),
            sections=tuple(listed(data["sections"])),
            documents=tuple(listed(data["documents"])),
            keep_explicit=data["keep_explicit"],
            language=data["language"],
        )
