"""Language codes, as corpora, banks and protocols state them."""

import re
from collections.abc import Iterable, Sequence

import langcodes

from disq.errors import DisqError

ENGLISH = "en"
MAX_CODE = 20
# DISRPT names its files LANGUAGE.FRAMEWORK.CORPUS, as in deu.pdtb.pcc_dev.rels.
_DISRPT_NAME = re.compile(r"(?:^|/)([a-z]{3})\.(?:e?rst|pdtb|sdrt|dep|iso)\.[^/]+$")
_ENGLISH_WORD = re.compile(
    "the|and|of|to|that|it|with|this|for|are|is|was|were|you|they|we|he|she|his|her|their|have|"
    "has|had|not|from|but|be|been|by|at|as|in|on|an|will|would|can|there|what"
)
# Function words of German, Dutch, French, Spanish, Portuguese and Italian that English lacks.
_OTHER_WORD = re.compile(
    "der|das|und|ich|nicht|ist|ein|eine|dass|sie|wir|zu|het|een|niet|dat|zijn|le|les|et|est|une|"
    "des|dans|il|el|los|las|que|por|una|es|se|não|uma|em|che|di|della|è"
)
_WORD = re.compile(r"[^\W\d_]+")
_WORDS_TO_TELL = 10
_SAMPLE = 300  # texts
MUCH_FOREIGN = 0.2  # a `foreign_share` that no English corpus reaches


def language_code(stated: str) -> str:
    """Check a language's code, and return its standard spelling: `deu` and `DE` give `de`."""
    stated = stated.strip()
    if len(stated) <= MAX_CODE and langcodes.tag_is_valid(stated):
        code = langcodes.standardize_tag(stated, macro=True)
        if langcodes.Language.get(code).language and len(code) <= MAX_CODE:
            return code
    raise DisqError(
        f"{stated[:MAX_CODE]!r} is no language code. Give one such as en, de, zh or pt-BR."
    )


def same_language(first: str, second: str) -> bool:
    """Compare two standard codes without their region or script: `de-AT` is German."""
    return first.partition("-")[0] == second.partition("-")[0]


def languages_named_by(file_names: Iterable[str]) -> list[str]:
    """Return the languages that these files' names state."""
    stated = {found[1] for name in file_names if (found := _DISRPT_NAME.search(name))}
    return sorted({language_code(code) for code in stated if langcodes.tag_is_valid(code)})


def language_named_by(file_names: Iterable[str]) -> str:
    """Return the language that these files' names state, or "" unless they state exactly one."""
    named = languages_named_by(file_names)
    return named[0] if len(named) == 1 else ""


def looks_foreign(text: str) -> bool:
    """Whether a text's script or function words show that it is not English."""
    letters = [character for character in text if character.isalpha()]
    if sum(character > "\u024f" for character in letters) > len(letters) / 2:  # not Latin
        return True
    return _count(_OTHER_WORD, text) > max(_count(_ENGLISH_WORD, text), 1)


def looks_english(text: str) -> bool:
    """Guess from its script and function words whether a text is English. A short one passes."""
    is_short = len(_WORD.findall(text)) < _WORDS_TO_TELL
    return not looks_foreign(text) and (is_short or _count(_ENGLISH_WORD, text) > 0)


def foreign_share(texts: Sequence[str]) -> float:
    """The share of an even sample of these texts that look like another language."""
    sample = texts[:: len(texts) // _SAMPLE + 1]
    return sum(not looks_english(text) for text in sample) / max(len(sample), 1)


def _count(pattern: re.Pattern[str], text: str) -> int:
    return sum(bool(pattern.fullmatch(word)) for word in _WORD.findall(text.lower()))
