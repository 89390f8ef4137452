"""Send requests to an OpenAI-compatible server, and explain failures without showing the key."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from disq.backends.base import CUT_OFF, Endpoint, Usage, check_endpoint
from disq.backends.counting import token_limit_of, tokens_billed
from disq.backends.endpoint.replies import Reply
from disq.backends.endpoint.retries import Patience
from disq.backends.endpoint.sorting import Cause, Fault, sort_response
from disq.backends.endpoint.transport import Transport, proxy_for
from disq.backends.spending import current_meter
from disq.backends.stopping import raise_if_stopped
from disq.errors import DisqError

SILENT_SECONDS = 300.0
SLOWEST_TOKENS_A_SECOND = 20  # of a model that shows nothing while it thinks or writes


class Rejected(DisqError):
    """The server rejects this request, but may accept one with other settings."""

    said = ""  # in its own words


class Connection:
    def __init__(self, endpoint: Endpoint, model: str) -> None:
        self.endpoint, self.model = endpoint, model
        check_endpoint(endpoint)
        self._key = read_key(endpoint)
        self._transport = Transport(endpoint, self._key)
        self._replies = 0
        self._context = 0  # the tokens that Ollama has room for, once that is known

    def ask(self, path: str, body: dict[str, Any], probing: bool = False) -> Reply:
        """Get a model's reply, trying again after any fault that may pass."""
        body = {"model": self.model, **body}
        reply = self._retried(lambda: self._ask_once(path, body, probing), probing)
        if reply.is_ollamas and reply.usage and not probing:
            self._check_context(reply.usage)
        texts = ("text", "reasoning", "model", "provider")
        return replace(reply, **{name: self.redact(getattr(reply, name)) for name in texts})

    def look_up(self, path: str, body: dict[str, Any] | None = None) -> Any:
        """Get what the server says at a route of its own, outside /v1."""
        url = self.endpoint.url.rstrip("/").removesuffix("/v1") + path
        return self._retried(lambda: self._look_up_once(url, body), probing=True)

    def _check_context(self, usage: Usage) -> None:
        """Stop if Ollama may have dropped part of the prompt, which it does without an error.

        It does so once a reply outgrows the context. It also cuts an overlong prompt, in some
        releases to half of the context, and then counts only what it kept.
        """
        self._context = self._context or _context_of(self.model, self.look_up("/api/ps"))
        if self._context and usage.input + max(usage.input, usage.output) > self._context:
            raise self.problem(
                f"may have dropped part of a prompt: it counted {usage.input:,} tokens of it and "
                f"{usage.output:,} of its reply, in a context of {self._context:,}",
                "A prompt may take half of that. Start Ollama with a larger OLLAMA_CONTEXT_LENGTH, "
                "or raise the model's own num_ctx, and resume.",
            )

    def _retried(self, send: Callable[[], Any], probing: bool) -> Any:
        patience = Patience(lambda: self._replies, is_first=probing and not self._replies)
        try:
            return patience.retrying()(send)
        except Fault as fault:
            problem = self._problem_of(fault)
        raise problem  # outside `except`, so no traceback holds the server's words or the key

    def _ask_once(self, path: str, body: dict[str, Any], probing: bool) -> Reply:
        """Send a request if the cost limit has room for it, and count what it cost."""
        meter, limit = current_meter(), token_limit_of(body)
        raise_if_stopped()
        with meter.admitting():
            try:
                seconds = SILENT_SECONDS + limit // SLOWEST_TOKENS_A_SECOND
                response = self._transport.send(path, body, seconds)
            except Fault as fault:
                if fault.cause is Cause.TIMEOUT:  # it may have written all that it was allowed to
                    meter.count(tokens_billed(body, None)._replace(output=limit), typical=False)
                raise
            reply, billed = sort_response(*response[:2]), tokens_billed(body, response.body)
            if probing and isinstance(reply, Reply) and reply.is_blank and not billed.output:
                reply = Fault(Cause.NO_REPLY)  # it would pass for no thoughts and no probabilities
            if isinstance(reply, Fault):
                if response.status == 200 and billed.output:
                    meter.count(billed, typical=False)
                raise replace(reply, wait=response.wait)
            if response.status == 200 or reply.finish == CUT_OFF:
                unseen = reply.finish == CUT_OFF and not billed.output
                meter.count(billed._replace(output=limit) if unseen else billed, not probing)
        self._replies += 1
        return reply

    def _look_up_once(self, url: str, body: dict[str, Any] | None) -> Any:
        response = self._transport.send(url, body, SILENT_SECONDS)
        sorted_as = sort_response(*response[:2])
        if isinstance(sorted_as, Fault) and sorted_as.passes:
            is_whole = response.status == 200 and response.body is not None
            if not (is_whole and sorted_as.cause is Cause.NO_REPLY):
                raise replace(sorted_as, wait=response.wait)
        return response.body

    def problem(self, what: str, remedy: str) -> DisqError:
        return DisqError(f"The endpoint {self.endpoint.url} {what}. {remedy}")

    def redact(self, text: str) -> str:
        """Hide the key in text. Very short keys are placeholders, and are left alone."""
        return text.replace(self._key, "[key]") if len(self._key) >= 6 else text

    def _problem_of(self, fault: Fault) -> DisqError:
        said = " ".join(self.redact(fault.said).split())[:300]
        what, remedy = self._explained(fault, f"(HTTP {fault.status}: {said})")
        if fault.cause not in (Cause.REQUEST, Cause.TOO_LONG):
            return self.problem(what, remedy)
        rejected = Rejected(str(self.problem(what, remedy)))
        rejected.said = said
        return rejected

    def _explained(self, fault: Fault, reason: str) -> tuple[str, str]:
        """Say what the server did, and what the user can do about it."""
        if fault.cause is Cause.UNREACHABLE and (proxy := proxy_for(self.endpoint.url)):
            remedy = "Check the proxy and the URL, or list the host in NO_PROXY and restart DiSQ."
            return f"cannot be reached through {proxy}", remedy
        variable = self.endpoint.key_variable
        return {
            Cause.FAILING: (f"keeps failing {reason}", "Resume when the server is well."),
            Cause.RATE_LIMIT: (
                f"keeps limiting the rate {reason}",
                "Check the account's quota, or lower the concurrency, and resume.",
            ),
            Cause.NO_REPLY: (
                "keeps sending something that is no model's reply",
                "Check the server's log, and the URL, which usually ends in /v1.",
            ),
            Cause.UNREACHABLE: (
                "cannot be reached, or hangs up",
                "Check the URL, and that the server runs.",
            ),
            Cause.TIMEOUT: ("timed out again and again", "Lower its concurrency, or wait."),
            Cause.UNTRUSTED: (
                f"gives no trusted TLS connection ({fault.said})",
                "If it uses a private CA, put the path of the CA's PEM file in SSL_CERT_FILE, and "
                "restart DiSQ. Otherwise check the URL's host, and whether it should be http://.",
            ),
            Cause.KEY: (  # without the server's message, which often quotes part of the key
                f"refused the key (HTTP {fault.status})",
                f"Put a key that may use {self.model} in {variable}, and restart DiSQ."
                if variable
                else "Put a key in an environment variable, and give the endpoint that name.",
            ),
            Cause.ACCOUNT: (
                f"says that the account has no credit left {reason}",
                "Add credit or raise the account's quota, and resume.",
            ),
            Cause.TOO_LONG: (
                f"finds a prompt too long {reason}",
                "Give the server a longer context, or choose a model that takes more.",
            ),
            Cause.REQUEST: (
                f"refused a request for {self.model!r} {reason}",
                "Check the model's name, and the URL, which usually ends in /v1.",
            ),
        }[fault.cause]


def _context_of(model: str, loaded: Any) -> int:
    """Find a model's context in Ollama's list of loaded models. It is 0 if that does not say."""
    with suppress(AttributeError, LookupError, TypeError, ValueError):
        for each in loaded["models"]:
            if each["name"].lower() in (model.lower(), f"{model.lower()}:latest"):
                return int(each["context_length"])
    return 0


def read_key(endpoint: Endpoint) -> str:
    variable = endpoint.key_variable
    if not variable:
        return ""
    key = os.environ.get(variable, "").strip()
    if not re.fullmatch(r"[!-~]+", key):
        raise DisqError(
            f"The environment variable {variable} is not set, or holds more than a key. Put the "
            "endpoint's key in it on the machine that runs the job, and restart DiSQ there."
        )
    return key
