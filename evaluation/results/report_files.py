"""A report as files: results.tex with its figures, a CSV for each table, and results.html."""

from base64 import b64encode
from collections.abc import Iterator
from itertools import islice
from typing import Any

from django.template.loader import render_to_string

from disq.exhibits import Cell, Exhibit, latex_text, to_csv, to_figure, to_latex
from disq.exhibits.exhibit import Best, typeset
from disq.exhibits.latex import figure_latex
from disq.support.grouping import grouped
from evaluation.results.methods import methods_paragraph
from evaluation.results.repeating import repeating_files
from evaluation.results.reports import PaperReport, Part
from evaluation.runs.selectors import questionnaire_of

MOST_DISCOURSES = 1500  # of a bank in results.html, which a browser has to load whole


def report_files(report: PaperReport, restricted_text: bool) -> dict[str, list[str] | list[bytes]]:
    """Give the content of each file, by its name."""
    exhibits, methods = list(report.exhibits()), methods_paragraph(report)
    repeating = repeating_files(report)
    latex = [
        *(f"% Warning: {latex_text(warning)}" for warning in report.warnings(restricted_text)),
        rf"{{\sloppy\paragraph{{Method.}} {latex_text(methods)}\par}}",  # names do not hyphenate
        *(f"\n{to_latex(one)}{figure_latex(one) if one.draw else ''}" for one in exhibits),
    ]
    links, asked = {}, list[dict[str, Any]]()
    for number, part in enumerate(report.parts, 1):
        links["scores", part.title] = f"relations-{number}"
        if restricted_text or not part.restriction:
            for section in _questions(part):
                asked.append(section | {"id": f"asked-{len(asked)}", "back": f"relations-{number}"})
                links[f"relations-{number}", section["relation"]] = asked[-1]["id"]
    context = {
        "report": report,
        "tables": [_table(one, links) for one in exhibits],
        "methods": methods,
        "commands": repeating["repeat.sh"],
        "asked": asked,
        "restricted_text": restricted_text,
        "most": MOST_DISCOURSES,
    }
    credited = {part.bank.credit: part for part in report.parts if part.bank.credit}.values()
    sources = [(latex_text(part.title), latex_text(part.bank.credit)) for part in credited]
    texts = {
        "results.tex": "\n".join(latex),
        "results.html": render_to_string("results/standalone.html", context),
        "references.bib": render_to_string("results/references.bib", {"sources": sources}),
        **repeating,
        **{f"{one.slug}.csv": to_csv(one) for one in exhibits},
    }
    figures = {f"disq-{one.slug}.pdf": [to_figure(one, "pdf")] for one in exhibits if one.draw}
    return {**{name: [text] for name, text in texts.items()}, **figures}


def _table(exhibit: Exhibit, links: dict[tuple[str, str], str]) -> dict[str, Any]:
    """Give each cell's text, whether it is a number or the best, and where its questions are."""
    shown = exhibit.upright()

    def link(*names: Cell) -> str:
        found = (links.get((shown.slug, getattr(name, "name", str(name)))) for name in names)
        return next(filter(None, found), "")

    rows = [
        [
            (typeset(cell), not isinstance(cell, str), isinstance(cell, Best), link(row[0], column))
            for column, cell in zip(shown.columns, row, strict=True)
        ]
        for row in shown.rows
    ]
    figure = exhibit.draw and b64encode(to_figure(exhibit, "svg", narrow=True)).decode()
    heading = [(name, cell[1]) for name, cell in zip(shown.columns, rows[0], strict=True)]
    return {"exhibit": shown, "heading": heading, "rows": rows, "figure": figure}


def _questions(part: Part) -> Iterator[dict[str, Any]]:
    """Yield the questions that each relation is scored on, by pair, with every model's answer."""
    run = next(iter(part.runs.values()))
    asked, protocol = questionnaire_of(run), run.protocol
    discourses = {d.number: d for d in islice(asked.discourses(), MOST_DISCOURSES)}
    questions = list(asked.questions(discourses.values()))
    stored = (own.answers.filter(discourse__in=discourses) for own in part.runs.values())
    answers = [
        {a.question_id: a.value for a in own.defer("text", "reasoning", "top")} for own in stored
    ]
    for relation, own in grouped(
        questions, lambda q: protocol.reported_as("relation", q.sense)
    ).items():
        if protocol.draws:
            ids, forms = {q.id for q in own if q.targeted}, {q.form for q in own if q.targeted}
            own = [q for q in questions if q.id in ids or (not q.targeted and q.form in forms)]
        pairs = [
            (
                discourses[d],
                discourses[d].pair_numbered(p),
                [(q, [said[q.id] for said in answers]) for q in about],
            )
            for (d, p), about in grouped(own, lambda q: (q.discourse, q.pair)).items()
        ]
        yield {
            "part": part,
            "models": list(part.runs),
            "relation": relation,
            "pairs": pairs,
            "is_cut": len(discourses) == MOST_DISCOURSES,
        }
