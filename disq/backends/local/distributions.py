"""Reads answers from a local model's distribution over its next token."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from torch import Tensor

from disq.backends.answer_words import ENGLISH_WORDS, PAPER_TOP, TOP_KEPT, decide, read_tokens
from disq.backends.base import Answer, AnswerWords
from disq.backends.local.plain import Query
from disq.backends.local.vocabulary import Tokens, Vocabulary

Predict = Callable[[Sequence[Query]], Tensor]  # a row of probabilities for each query
Sums = dict[bool, float]

# Words that are not followed to their end hold at most this share of the answers' probability, for
# each answer. With float32's rounding, P(True), P(False) and their shares stay within 1e-4.
NEGLIGIBLE = 9e-5


def read_paper(
    predict: Predict,
    vocabulary: Vocabulary,
    prompts: list[Tokens],
    words: AnswerWords = ENGLISH_WORDS["paper"],
) -> list[Answer]:
    probabilities = predict([(prompt, ()) for prompt in prompts])
    return [read_tokens(top, "paper", words) for top in _top(probabilities, vocabulary, PAPER_TOP)]


def read_standard(
    predict: Predict,
    vocabulary: Vocabulary,
    prompts: list[Tokens],
    words: AnswerWords = ENGLISH_WORDS["standard"],
) -> list[Answer]:
    probabilities = predict([(prompt, ()) for prompt in prompts])
    counted, long_words = vocabulary.spelling(words)
    sums = [{True: 0.0, False: 0.0} for _ in prompts]
    for total, row in zip(sums, probabilities[:, list(counted)].tolist(), strict=True):
        for value, probability in zip(counted.values(), row, strict=True):
            total[value] += probability
    tops = _top(probabilities, vocabulary, TOP_KEPT)
    _add_long_words(predict, prompts, long_words, probabilities, sums)
    return [
        decide(total[True], total[False], top, "standard")
        for total, top in zip(sums, tops, strict=True)
    ]


def _add_long_words(
    predict: Predict,
    prompts: list[Tokens],
    words: dict[Tokens, bool],
    probabilities: Tensor,
    sums: list[Sums],
) -> None:
    """Add the words of several tokens to `sums`, following them as far as they can matter."""
    following: dict[Tokens, set[int]] = defaultdict(set)
    answers: dict[Tokens, set[bool]] = defaultdict(set)
    for word, value in words.items():
        for length, token in enumerate(word):
            following[word[:length]].add(token)
            answers[word[:length]].add(value)
    tokens = sorted({token for word in words for token in word})

    # For each prompt, the probability of each beginning that has not been followed.
    begun: list[dict[Tokens, float]] = [{(): 1.0} for _ in prompts]
    asked: list[tuple[int, Tokens]] = [(row, ()) for row in range(len(prompts))]
    while words and asked:
        for (row, start), found in zip(asked, probabilities[:, tokens].tolist(), strict=True):
            before, after = begun[row].pop(start), dict(zip(tokens, found, strict=True))
            for token in sorted(following[start]):
                if (longer := (*start, token)) in words:
                    sums[row][words[longer]] += before * after[token]
                else:
                    begun[row][longer] = before * after[token]
        asked = [
            (row, step)
            for row, total in enumerate(sums)
            for start in _worth_following(begun[row], answers, total)
            for step in _steps_from(start, following)
        ]
        if asked:
            probabilities = predict([(prompts[row], start) for row, start in asked])


def _steps_from(start: Tokens, following: dict[Tokens, set[int]]) -> list[Tokens]:
    """Take two steps at once where a word can go on in only one way: that saves a small pass."""
    longer = [(*start, token) for token in following[start]]
    return [start, *longer] if len(longer) == 1 and longer[0] in following else [start]


def _worth_following(
    begun: dict[Tokens, float], answers: dict[Tokens, set[bool]], sums: Sums
) -> list[Tokens]:
    """Choose the beginnings to follow, leaving out the least likely while that is harmless.

    No word begins with another, so all words with one beginning are together at most as likely as
    it is. What is left out of a sum is thus negligible, and less than the gap between the sums.
    """
    allowed = min(NEGLIGIBLE * (sums[True] + sums[False]), abs(sums[True] - sums[False]))
    left_out, chosen = {True: 0.0, False: 0.0}, []
    for start in sorted(begun, key=begun.__getitem__):
        if begun[start] and any(left_out[v] + begun[start] >= allowed for v in answers[start]):
            chosen.append(start)
        else:
            for value in answers[start]:
                left_out[value] += begun[start]
    return chosen


def _top(rows: Tensor, vocabulary: Vocabulary, count: int) -> list[list[tuple[str, float]]]:
    values, tokens = rows.topk(min(count, rows.shape[1]))
    return [
        list(zip(map(vocabulary.text, row_tokens), row_values, strict=True))
        for row_tokens, row_values in zip(tokens.tolist(), values.tolist(), strict=True)
    ]
