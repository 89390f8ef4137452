"""Editing a corpus's language, licence and credit."""

from annotation.models import Corpus, User
from annotation.platform.accounts.services import audit
from disq.languages import language_code


def describe_corpus(user: User | None, corpus: Corpus, licence: str, credit: str) -> None:
    """Sets the licence and credit. Banks that are already frozen keep theirs."""
    corpus.licence, corpus.credit = licence, credit
    corpus.save(update_fields=["licence", "credit"])
    audit(user, f"Changed the licence or credit of the corpus {corpus.name}")


def set_language(user: User | None, corpus: Corpus, stated: str) -> None:
    """Corrects the language. Its frozen banks, its studies and its judges keep theirs."""
    if (language := language_code(stated)) != corpus.language:
        corpus.language = language
        corpus.save(update_fields=["language"])
        audit(user, f"Changed the language of the corpus {corpus.name} to {language}")
