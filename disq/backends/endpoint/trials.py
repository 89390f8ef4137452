"""Tries settings on a server, and gives one up only when the server definitely refuses it."""

from collections.abc import Sequence
from dataclasses import replace

from disq.backends.base import REFUSED
from disq.backends.endpoint.connection import Connection, Rejected
from disq.backends.endpoint.replies import Reply
from disq.backends.endpoint.route import Fields, Route
from disq.backends.stopping import Stopped
from disq.errors import DisqError

QUESTION = "Is ice colder than steam? True or False?\nAnswer:"
# Some models think only when a question is hard, so this one is like those of a run.
HARD_QUESTION = (
    "Read both sentences, and decide from the text whether two events in them are related in the "
    "way that the question names. Reply with one word, True or False.\n\n"
    'Sent1: "The vote was put off, although nobody had objected". '
    'Sent2: "Two members had not yet seen the figures".\n'
    'Question: Is "nobody had objected (event 1)" the result of "Two members had not yet seen the '
    'figures (event 2)"? True or False?\nAnswer:'
)
FEW_TOKENS = 16

Try = tuple[Route, int]  # with the tokens to ask for


class Trials:
    """A route that is being worked out, and the last reply that it got.

    A refusal is definite if it names the setting, or if it comes again after a request without
    that setting has got through. Any other fault is retried, or ends the probe.
    """

    route: Route
    reply: Reply

    def __init__(self, connection: Connection, routes: Sequence[Route]) -> None:
        """Begin with the first of these routes that the server takes."""
        self.connection, self.question = connection, QUESTION
        self.take_first([(route, FEW_TOKENS) for route in routes])
        if self.reply.finish == REFUSED:  # a filter may object to anything
            self.question = HARD_QUESTION

    def take_first(self, tries: Sequence[Try]) -> None:
        """Go on with the first of these tries that the server takes. Raise if it takes none."""
        refusals: list[Rejected] = []
        for each in tries:
            if not (refusal := self._refusal_of(*each)):
                break
            refusals.append(refusal)
        else:
            raise refusals[0]
        for earlier in tries[: len(refusals)]:  # the server is well now, so it must refuse again
            if not self._refusal_of(*earlier):
                return

    def takes(self, route: Route, names: Sequence[str], tokens: int = FEW_TOKENS) -> bool:
        """Go on with this route, unless the server refuses its new fields, which have `names`."""
        try:
            refusal = self._refusal_of(route, tokens)
        except Stopped:
            raise
        except DisqError as error:
            raise DisqError(f"{error} The probe was trying {' and '.join(names)}.") from None
        if refusal and not any(name in refusal.said for name in names):
            self.ask(self.question, FEW_TOKENS)  # raises if it refuses everything just now
            refusal = self._refusal_of(route, tokens)
        return refusal is None

    def adds(self, setting: Fields) -> bool:
        route = replace(self.route, settings=self.route.settings | setting)
        return self.takes(route, list(setting))

    def ask(self, question: str, tokens: int) -> Reply:
        return self._send(self.route, question, tokens)

    def _refusal_of(self, route: Route, tokens: int) -> Rejected | None:
        try:
            self.reply = self._send(route, self.question, tokens)
        except Rejected as refusal:
            return refusal
        return None

    def _send(self, route: Route, question: str, tokens: int) -> Reply:
        """Ask by a route, and go on with that route if a reply comes."""
        # Anthropic refuses a limit that is not above the budget for thinking.
        budget = route.settings.get("thinking", {}).get("budget_tokens", 0)
        reply = route.ask(self.connection, question, max(tokens, budget + 1), probing=True)
        # The first reply may name no model: GPT-5 sends a cut-off as an error.
        model, provider = route.served_model or reply.model, route.provider or reply.provider
        self.route = replace(route, served_model=model, provider=provider)
        return reply
