"""Writes short greedy replies in the prefix tree, several tokens a pass where they can be guessed.

A judge's reasoning copies much from its prompt, so a guess is what followed the same tokens before.
It is kept only as far as the model would have written it, so guessing never changes a reply.
"""

from collections.abc import Collection, Sequence

from disq.backends.local.distributions import Predict
from disq.backends.local.vocabulary import Tokens
from disq.backends.stopping import raise_if_stopped

# The lengths of the endings to look for. A guess is as long as the ending that was found.
ENDINGS = (12, 8, 5, 3, 2)


def write_greedily(
    predict: Predict, prompts: Sequence[Tokens], limit: int, stops: Collection[int], spare: int
) -> list[Tokens]:
    """Continue each prompt up to a stop token or the limit, guessing `spare` tokens a pass."""
    replies: list[Tokens] = [() for _ in prompts]
    going = list(range(len(prompts))) if limit else []
    while going:
        raise_if_stopped()
        asked = []
        for row in going:
            reply = replies[row]
            guess = _guess(prompts[row] + reply)[: min(spare // len(going), limit - len(reply) - 1)]
            asked += [(row, reply + guess[:length]) for length in range(len(guess) + 1)]
        likeliest = predict([(prompts[row], reply) for row, reply in asked]).argmax(-1).tolist()
        for (row, reply), token in zip(asked, likeliest, strict=True):
            if row in going and reply == replies[row]:  # so far, the guess was right
                if token not in stops:
                    replies[row] += (token,)
                if token in stops or len(replies[row]) == limit:
                    going.remove(row)
    return replies


def _guess(tokens: Tokens) -> Tokens:
    """Return what followed when the longest possible ending of the tokens last occurred."""
    text = "".join(map(chr, tokens))  # a string is searched far faster than a tuple
    for length in ENDINGS:
        if (found := text.rfind(text[-length:], 0, -1)) >= 0:
            return tokens[found + length : found + 2 * length]
    return ()
