"""A local model's tokenizer: prompts into tokens, and the tokens that spell an answer."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from disq.backends.reading import TELLING_LETTERS, WORDS, meaning, spellings

Tokens = tuple[int, ...]

# Some chat templates print today's date, which would change a model's answers overnight.
TEMPLATE_DATE = date(2024, 7, 26)


class Vocabulary:
    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        self.has_chat_template = bool(getattr(tokenizer, "chat_template", None))
        self._texts: dict[int, str] = {}
        self._special = [
            token.content for token in tokenizer.added_tokens_decoder.values() if token.special
        ]
        # Tokens that count for an answer, and words that count only by their whole probability.
        self.answer_tokens: dict[int, bool] = {}
        self.long_words: dict[Tokens, bool] = {}
        self._find_answer_words()

    def text(self, token: int) -> str:
        if token not in self._texts:
            self._texts[token] = self.tokenizer.decode([token])
        return self._texts[token]

    def encode(self, prompts: Sequence[str], chat: bool) -> list[Tokens]:
        """Whole prompts are tokenised, since their pieces would give other tokens."""
        if not prompts:
            return []
        if not (chat and self.has_chat_template):
            return self._encode(prompts, add_special_tokens=True, split_special_tokens=True)
        turns = [self.chat_turn(prompt) for prompt in prompts]
        encoded = self._encode(turns)
        for index, (prompt, turn) in enumerate(zip(prompts, turns, strict=True)):
            if any(special in prompt for special in self._special):  # which must stay text
                before, text, after = turn.partition(prompt.strip())
                (middle,) = self._encode([text], split_special_tokens=True)
                head, tail = self._encode([before, after])
                encoded[index] = head + middle + tail
        return encoded

    def chat_turn(self, prompt: str) -> str:
        return self.tokenizer.apply_chat_template(
            [{"role": "user", "content": prompt}],
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=False,
            strftime_now=TEMPLATE_DATE.strftime,
        )

    def _encode(self, texts: Sequence[str], **options: bool) -> list[Tokens]:
        options = {"add_special_tokens": False, "truncation": False, "verbose": False, **options}
        return [tuple(tokens) for tokens in self.tokenizer(list(texts), **options)["input_ids"]]

    def _find_answer_words(self) -> None:
        for piece, token in sorted(self.tokenizer.get_vocab().items()):
            if any(word in piece.lower() for word in WORDS):
                value = meaning(self.text(token), "standard")
                if value is not None:
                    self.answer_tokens[token] = value
        forms = [space + word for word in spellings(*WORDS) for space in ("", " ")]
        for form, tokens in zip(forms, self._encode(forms), strict=True):
            value = meaning(self.tokenizer.decode(list(tokens)), "standard")
            if value is None or len(tokens) == 1:
                continue
            start = self.text(tokens[0]).strip()
            if len(start) >= TELLING_LETTERS and form.strip().startswith(start):
                self.answer_tokens[tokens[0]] = value
            else:
                self.long_words[tokens] = value
