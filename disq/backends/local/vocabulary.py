"""A local model's tokenizer: prompts into tokens, and the tokens that spell an answer."""

import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

from disq.backends.answer_words import ENGLISH_WORDS, is_telling, meaning, meanings, spellings
from disq.backends.base import AnswerWords
from disq.backends.local.templates import ChatTemplate
from disq.errors import DisqError

Tokens = tuple[int, ...]


class Spelling(NamedTuple):
    """How one tokenizer spells a protocol's answer words."""

    answer_tokens: dict[int, bool]  # single tokens that count as an answer
    long_words: dict[Tokens, bool]  # answer words that need all their tokens

    @property
    def longest_word(self) -> int:
        return max(map(len, self.long_words), default=1)


class Vocabulary:
    def __init__(self, tokenizer: Any, model_name: str) -> None:
        self.tokenizer, self.model_name = tokenizer, model_name
        self._lock = threading.Lock()  # tokenizers are not thread-safe
        self.has_chat_template = bool(getattr(tokenizer, "chat_template", None))
        self.template = ChatTemplate(tokenizer, model_name)
        self._texts: dict[int, str] = {}
        self._special = [
            token.content for token in tokenizer.added_tokens_decoder.values() if token.special
        ]
        self._spelt: dict[AnswerWords, Spelling] = {}
        self.spelling(ENGLISH_WORDS["standard"])  # refuses a tokenizer that lacks its files

    def spelling(self, words: AnswerWords) -> Spelling:
        """Find the tokens of these answer words, or refuse a tokenizer that cannot spell them."""
        if words not in self._spelt:
            found = self._find_answer_words(words)
            if len({*found.answer_tokens.values(), *found.long_words.values()}) < 2:
                raise DisqError(
                    f"The tokenizer of {self.model_name} cannot spell {words.true[0]} and "
                    f"{words.false[0]}. Check that its files were saved beside the model, and "
                    "that the model knows this language."
                )
            self._spelt[words] = found
        return self._spelt[words]

    def text(self, token: int) -> str:
        if token not in self._texts:
            self._texts[token] = self.tokenizer.decode([token])
        return self._texts[token]

    def encode(self, prompts: Sequence[str], chat: bool, reasoning: str = "off") -> list[Tokens]:
        """Tokenise whole prompts: tokenising their parts separately would give other tokens."""
        if not prompts:
            return []
        if not (chat and self.has_chat_template):
            return self._encode(prompts, add_special_tokens=True, split_special_tokens=True)
        turns = self.template.turns(prompts, reasoning)
        encoded = self._encode(turns)
        for index, (prompt, turn) in enumerate(zip(prompts, turns, strict=True)):
            if any(special in prompt for special in self._special):  # encode it as plain text
                before, text, after = turn.partition(prompt.strip())
                (middle,) = self._encode([text], split_special_tokens=True)
                head, tail = self._encode([before, after])
                encoded[index] = head + middle + tail
        return encoded

    def decode(self, tokens: Tokens, special: bool = False) -> str:
        with self._lock:
            return self.tokenizer.decode(list(tokens), skip_special_tokens=not special)

    def count(self, text: str) -> int:
        return len(self._encode([text])[0])

    def _encode(self, texts: Sequence[str], **options: bool) -> list[Tokens]:
        options = {"add_special_tokens": False, "truncation": False, "verbose": False, **options}
        with self._lock:
            return [tuple(ids) for ids in self.tokenizer(list(texts), **options)["input_ids"]]

    def _find_answer_words(self, words: AnswerWords) -> Spelling:
        counted: dict[int, bool] = {}
        long_words: dict[Tokens, bool] = {}
        lower_case = list(meanings(words))
        for piece, token in sorted(self.tokenizer.get_vocab().items()):
            if any(word in piece.lower() for word in lower_case):
                value = meaning(self.text(token), "standard", words)
                if value is not None:
                    counted[token] = value
        # Encoding also finds the single tokens whose pieces are written as bytes, such as "正确".
        forms = [space + word for word in spellings(*lower_case) for space in ("", " ")]
        for form, tokens in zip(forms, self._encode(forms), strict=True):
            value = meaning(self.tokenizer.decode(list(tokens)), "standard", words)
            if value is None:
                continue
            start = self.text(tokens[0]).strip()
            if len(tokens) == 1 or (is_telling(start, words) and form.strip().startswith(start)):
                counted[tokens[0]] = value
            else:
                long_words[tokens] = value
        # A word that begins with another is counted with it already.
        starts = {*long_words, *((token,) for token in counted)}
        return Spelling(
            counted,
            {
                word: value
                for word, value in long_words.items()
                if not any(word[:length] in starts for length in range(1, len(word)))
            },
        )
