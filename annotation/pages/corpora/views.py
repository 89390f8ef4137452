from django.contrib import messages
from django.db.models import QuerySet
from django.http import Http404
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render

from annotation.corpora import selectors
from annotation.corpora.exhibits import format_name, senses_exhibit
from annotation.corpora.services import describe_corpus, set_language
from annotation.judges.selectors import shown_judge
from annotation.pages.common.helpers import (
    Request,
    admins,
    download,
    errors_on,
    page_of,
    render_with_exhibits,
    researchers,
)
from annotation.pages.corpora.forms import DescriptionForm, SearchForm
from annotation.platform.access import corpora_for, uploads_for
from disq.tables import TABLE_FORMATS


@researchers
def corpus_list(request: Request) -> HttpResponseBase:
    context = {
        "corpora": page_of(request, selectors.corpora_with_counts(request.user), size=50),
        "uploads": uploads_for(request.user).filter(imported=False).defer("preview").order_by("pk"),
    }
    return render(request, "corpora/list.html", context)


@researchers
def corpus_page(request: Request, pk: int) -> HttpResponseBase:
    corpus = get_object_or_404(selectors.corpora_with_counts(request.user), pk=pk)
    senses, judge = selectors.sense_counts(corpus), shown_judge(corpus)
    search = SearchForm(request.GET, senses, selectors.source_labels(corpus))
    found: QuerySet = corpus.discourses.none()
    if search.is_valid():
        text, sense = search.cleaned_data["q"], search.cleaned_data["sense"]
        label = search.cleaned_data.get("label", "")
        found = selectors.search_discourses(corpus.discourses.live(), text, sense, label)
    context = {
        "corpus": corpus,
        "format": format_name(corpus.format),
        "skipped": sum(corpus.skipped.values()),
        "mined": selectors.is_mined(corpus),
        "judge": judge,
        "search": search,
        "discourses": page_of(request, selectors.with_pairs(found, judge), size=20),
    }
    return render_with_exhibits(request, "corpora/corpus.html", context, [senses_exhibit(senses)])


@researchers
def corpus_export(request: Request, pk: int, format: str) -> HttpResponseBase:
    corpus = get_object_or_404(corpora_for(request.user), pk=pk)
    if format not in TABLE_FORMATS:
        raise Http404
    return download(selectors.corpus_lines(corpus, format), corpus.name, format)


@admins
def corpus_licence(request: Request, pk: int) -> HttpResponseBase:
    corpus = get_object_or_404(corpora_for(request.user), pk=pk)
    initial = {"licence": corpus.licence, "credit": corpus.credit, "language": corpus.language}
    form = DescriptionForm(request.POST or None, initial=initial)
    if form.is_valid():
        with errors_on(form):
            set_language(request.user, corpus, form.cleaned_data.pop("language") or corpus.language)
            describe_corpus(request.user, corpus, **form.cleaned_data)
            messages.success(request, "Saved the licence, credit and language.")
            return redirect(corpus)
    context = {
        "form": form,
        "title": f"Licence, credit and language of {corpus.name}",
        "lead": "Frozen banks keep what they had, so freeze again for a version that has these.",
        "submit": "Save",
        "back": corpus.get_absolute_url(),
    }
    return render(request, "form_page.html", context)
