"""Who may read which corpus. Banks, runs, verdicts and jobs follow their corpus."""

from django.db.models import QuerySet

from annotation.models import Corpus, User
from disq.errors import DisqError


def corpora_for(user: User) -> QuerySet[Corpus]:
    ready = Corpus.objects.filter(ready=True)
    if user.sees_all:
        return ready
    return ready.filter(readers=user) if user.is_researcher else ready.none()


def corpus_named(user: User, name: str) -> Corpus:
    corpora = corpora_for(user)
    if corpus := corpora.filter(name=name).first():
        return corpus
    names = ", ".join(corpora.order_by("name").values_list("name", flat=True))
    remedy = f"Choose from: {names}." if names else "Add one with `disq import` or `disq fetch`."
    raise DisqError(f"There is no corpus {name!r}. {remedy}")
