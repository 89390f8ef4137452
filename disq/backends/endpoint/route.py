"""How a model is asked at an endpoint: what a probe finds, and a run keeps."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

from disq.backends.answer_words import CHAT_TOKENS
from disq.backends.base import extra_fields_of
from disq.backends.endpoint.replies import Reply

if TYPE_CHECKING:  # pages describe a route, and need no client for that
    from disq.backends.endpoint.connection import Connection

Fields = dict[str, Any]

_STREAMED = {"stream": True, "stream_options": {"include_usage": True}}
_ORDERED = ("settings", "logprobs")


@dataclass(frozen=True)
class Route:
    """Chat or plain completions, with the settings that the server takes there.

    Its repr is part of the keys of stored answers, so a new field must stay out of it.
    """

    chat: bool
    limit_field: str
    settings: Fields
    logprobs: Fields  # request fields for log-probabilities; empty if the text is read
    thinking_tokens: int = 0  # what the model may need before its first word
    served_model: str = ""
    provider: str = field(default="", repr=False)  # the one that a router first chose
    limit: int = field(default=0, repr=False)  # the tokens of a whole reply
    streams: bool = field(default=False, repr=False)
    misfiles: bool = field(default=False, repr=False)  # a reply comes in the field for reasoning
    strips_spaces: bool = field(default=False, repr=False)  # " True" is the token for "True"
    overridden: Fields = field(default_factory=dict, repr=False)  # by the endpoint's extra fields
    unmet: str = field(default="", repr=False)  # a condition that the model is not asked under

    def ask(
        self, connection: "Connection", prompt: str, tokens: int, probing: bool = False
    ) -> Reply:
        messages = [{"role": "user", "content": prompt}]
        body = {
            **({"messages": messages} if self.chat else {"prompt": prompt}),
            self.limit_field: tokens,
            **self.settings,
            **self.logprobs,
            **(_STREAMED if self.streams and tokens > CHAT_TOKENS else {}),
        }
        body = with_extra(body, extra_fields_of(connection.endpoint))
        reply = connection.ask("/chat/completions" if self.chat else "/completions", body, probing)
        if self.served_model and reply.model not in ("", self.served_model):
            raise connection.problem(
                f"first answered as {self.served_model}, and now as {reply.model}",
                "Their answers are never mixed: serve the first model again and resume, or start "
                "anew (`disq evaluate` needs --no-resume).",
            )
        if self.provider and reply.provider not in ("", self.provider):
            raise connection.problem(
                f"was first answered by the provider {self.provider}, and now by {reply.provider}",
                "Their answers are never mixed. Name one in the endpoint's extra fields, as "
                '{"provider": {"order": ["NAME"], "allow_fallbacks": false}}, and launch anew.',
            )
        if self.strips_spaces:
            reply = replace(reply, top=tuple((t.removeprefix(" "), p) for t, p in reply.top))
        return reply.refiled() if self.misfiles else reply

    def as_json(self) -> dict[str, Any]:
        # As text, since PostgreSQL reorders an object's keys.
        return asdict(self) | {name: json.dumps(getattr(self, name)) for name in _ORDERED}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{**stored, **{name: json.loads(stored[name]) for name in _ORDERED}})


def with_extra(ours: Fields, extra: Fields) -> Fields:
    """Add an endpoint's extra fields to ours. Two objects of one name are merged."""
    both = [name for name in extra if all(isinstance(f.get(name), dict) for f in (ours, extra))]
    return ours | extra | {name: ours[name] | extra[name] for name in both}


def probe_in_words(probe: Mapping[str, Any] | None) -> str:
    """Say what a probe found, from a route's JSON. It is empty if there was no probe."""
    with suppress(AttributeError, LookupError, TypeError, ValueError):  # a run file may hold any
        return _in_words(Route.from_json(probe or {}))
    return ""


def _in_words(route: Route) -> str:
    how = "through chat" if route.chat else "by plain completions"
    sent = route.settings | route.overridden
    settings = ", ".join(f"{name} {json.dumps(value)}" for name, value in sent.items())
    words = f"{route.served_model or 'The model'} is asked {how}, with {settings or 'no setting'}."
    if route.provider:
        words += f" Its provider is {route.provider}."
    if "temperature" not in route.settings:
        words += " The server refuses temperature 0."
    read = "probabilities" if route.logprobs else "text"
    return f"{words} Answers are read from {read}, and a reply may take {route.limit:,} tokens."
