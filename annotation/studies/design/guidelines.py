"""The guidelines that annotators read before they start."""

import tomllib
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from django.utils.safestring import SafeString
from markdown_it import MarkdownIt

from disq.questioning.protocol import Form, Statements, load_protocol, statement


def default_guidelines(senses: Iterable[str], statements: Statements | None = None) -> str:
    """Markdown, with examples of each relation that a study of these senses could ask about."""
    text = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    protocol = load_protocol("standard")
    relations = {form.relation for form in map(protocol.targeted_form, senses) if form}
    sections = [text["introduction"].strip()]
    for relation, entry in text["relations"].items():
        if relation in relations:
            lines = [
                f"### {statement(Form(relation, 1), 'A', 'B', statements)}",
                "",
                entry["test"],
                "",
            ]
            for answer in ("yes", "no"):
                a, b, why = entry[answer]
                lines.append(f"- **{answer.title()}.** A: *{a}*. B: *{b}*. {why}".strip())
            sections.append("\n".join(lines))
    return "\n\n".join(sections) + "\n"


@lru_cache(maxsize=32)
def guidelines_html(markdown: str) -> SafeString:
    """Renders Markdown. Any HTML in it is shown as text."""
    return SafeString(MarkdownIt("commonmark", {"html": False}).disable("image").render(markdown))
