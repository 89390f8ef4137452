"""A loopback server that replies as the various OpenAI-compatible servers do.

with mock_endpoint("openai") as server:
    backend = load(server.spec())
"""

import json
import math
import threading
import time
from collections import deque
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from disq.backends import Endpoint, ModelSpec, Reading

MODEL = "mock-model"
STYLES = ("openai", "completions", "azure", "vllm", "llama.cpp", "ollama", "text", "reasoning")
# These are written from the vendors' own docs.
VENDORS = ("anthropic", "claude-adaptive", "gemini", "openrouter", "deepseek")
THOUGHT = "Let me think."


@dataclass
class Fault:
    """Stands in for one reply. Without a status, the usual reply is only held back."""

    status: int | None = None
    body: object = field(default_factory=lambda: {"error": {"message": "mock fault"}})
    headers: dict = field(default_factory=dict)
    seconds: float = 0
    drops: bool = False  # it hangs up, after the first piece of a stream


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    time: float

    @property
    def prompt(self):
        return (
            self.body["messages"][-1]["content"] if "messages" in self.body else self.body["prompt"]
        )


class MockEndpoint(ThreadingHTTPServer):
    """Set `tokens` or `text` (functions of the prompt), `faults` or `fault_for` to script it."""

    def __init__(self, style, key, port=0):
        assert style in STYLES + VENDORS
        super().__init__(("127.0.0.1", port), _Handler)
        self.style, self.key = style, key
        self.url = f"http://127.0.0.1:{self.server_port}" + ("" if style == "azure" else "/v1")
        self.tokens = lambda prompt: [("True", 0.6), ("False", 0.3), ("The", 0.05)]
        self.text = lambda prompt: self.tokens(prompt)[0][0]
        self.pieces = lambda prompt: None  # the reply's tokens, which the token limit cuts
        self.is_hard = lambda prompt: False  # it thinks about such a prompt whatever it is told
        self.most_tokens = 10**6
        self.served_as = MODEL
        self.efforts = ("low", "medium", "high")  # those that the "reasoning" style takes
        self.first_piece = None  # how /tokenize spells a text's first word; None for no such route
        self.seconds_a_piece = 0  # of a stream
        self.faults = deque()  # used up by the next requests
        self.fault_for = lambda prompt: None
        self.requests = []
        self.lock = threading.Lock()
        self.at_once = self.most_at_once = 0

    def spec(self, name=MODEL, reading=None, **settings):
        version = "2024-10-21" if self.style == "azure" else ""
        endpoint = Endpoint(self.url, azure_version=version, **settings)
        return ModelSpec(name, endpoint=endpoint, reading=reading or Reading())

    def reply(self, request):
        body, style = request.body, self.style
        path = request.path.partition("?")[0]
        chat = path.endswith("/chat/completions")
        base = f"/openai/deployments/{MODEL}/" if style == "azure" else "/v1/"
        sent = request.headers.get("api-key" if style == "azure" else "authorization", "")
        if self.key and sent.removeprefix("Bearer ") != self.key:
            return _error(401, f"Incorrect API key provided: {sent}")
        if path == "/tokenize" and self.first_piece:
            if style == "vllm":
                return 200, {"tokens": [5852], "token_strs": [self.first_piece]}
            return 200, {"tokens": [{"id": 5852, "piece": self.first_piece}]}
        if body["model"] != MODEL or not path.startswith(base):
            return _error(404, f"The model `{body['model']}` does not exist")
        if style not in ("vllm", "llama.cpp", "ollama") and chat == (style == "completions"):
            return _error(404, "This model is not supported on this route")
        if style == "reasoning" and body.get("reasoning_effort", "low") not in self.efforts:
            return _error(400, "Unsupported value: 'reasoning_effort' does not support this")
        if refused := self._refused_fields() & set(body):
            return _error(400, f"Unsupported parameter: {min(refused)}")
        count = body.get("top_logprobs" if chat else "logprobs") or 0
        if count > (5 if style in ("azure", "completions") else 20):
            return _error(400, "Too many logprobs")

        limit = body.get("max_completion_tokens", body.get("max_tokens"))
        if limit > self.most_tokens:
            return _error(400, f"max_tokens is too large: {limit}")
        if style == "claude-adaptive" and body.get("thinking", {}).get("type") == "enabled":
            return _error(400, '"thinking.type.enabled" is not supported for this model')
        budget = style == "anthropic" and body.get("thinking", {}).get("budget_tokens")
        if budget and (not 1024 <= budget < limit or body.get("temperature", 1) != 1):
            return _error(400, "Thinking needs a budget under max_tokens, and temperature 1")

        thinks = chat and (self._thinks(body) or self.is_hard(request.prompt))
        thought = min(limit, 499) if thinks else 0
        pieces = self.pieces(request.prompt) or [self.text(request.prompt)]
        said = pieces[: limit - thought]
        text, hidden = "".join(said), style in ("anthropic", "claude-adaptive", "gemini")
        shown = {"reasoning_content": THOUGHT} if thinks and not hidden else {}
        choice = {"message": {"content": text, **shown}} if chat else {"text": text}
        choice["finish_reason"] = "stop" if said == pieces else "length"
        if count and style not in ("text", "anthropic") and (chat or style != "ollama"):
            tokens = [("<think>", 1.0)] if thinks else self.tokens(request.prompt)[:count]
            choice["logprobs"] = _logprobs(tokens, chat or style == "llama.cpp")
        sent = len(request.prompt.split())
        usage = {
            "prompt_tokens": sent,
            "completion_tokens": len(said) + (0 if style == "gemini" else thought),
            "total_tokens": sent + len(said) + thought,
        }
        if not hidden:
            usage["completion_tokens_details"] = {"reasoning_tokens": thought}
        mark = {"system_fingerprint": "fp_ollama"} if style == "ollama" else {}
        return 200, {"model": self.served_as, "choices": [choice], "usage": usage, **mark}

    def _thinks(self, body):
        switch = body.get("thinking", {}).get("type")
        return {
            "vllm": body.get("chat_template_kwargs", {}).get("enable_thinking", True),
            "ollama": body.get("reasoning_effort") != "none",
            "gemini": body.get("reasoning_effort") != "none",
            "openrouter": body.get("reasoning", {}).get("effort") != "none",
            "deepseek": switch != "disabled",
            "anthropic": switch == "enabled",
            "claude-adaptive": switch == "adaptive",
            "reasoning": body.get("reasoning_effort") != "minimal",
        }.get(self.style, False)

    def _refused_fields(self):
        unknown = {"chat_template_kwargs", "reasoning", "thinking"}
        if self.style == "reasoning":
            return unknown | {"max_tokens", "temperature", "logprobs"}
        if self.style == "gemini":
            return unknown | {"logprobs"}
        strict = self.style in ("openai", "azure", "completions")
        return unknown | {"reasoning_effort"} if strict else set()


def _error(status, message):
    return status, {"error": {"message": message}}


def _logprobs(tokens, chat_shape):
    logs = [(token, math.log(p) if p else -9999.0) for token, p in tokens]
    if not chat_shape:
        return {"top_logprobs": [dict(logs)]}
    return {"content": [{"top_logprobs": [{"token": t, "logprob": p} for t, p in logs]}]}


def _pieces(reply):
    """Cuts a reply into the pieces of a stream: its thoughts, two halves of its text, its end."""
    if not reply.get("choices"):
        return [reply]
    choice = reply["choices"][0]
    message = choice.get("message") or {"content": choice.get("text")}
    text = message.get("content") or ""
    halves = text[: len(text) // 2], text[len(text) // 2 :]
    parts = [{"delta": message | {"content": None}}]
    parts += [
        {"text": half} if "text" in choice else {"delta": {"content": half}} for half in halves
    ]
    parts.append({"delta": {}, "finish_reason": choice.get("finish_reason", "stop")})
    usage = {"choices": [], "usage": reply.get("usage")}
    facts = {key: reply.get(key) for key in ("model", "provider", "system_fingerprint")}
    return [*(facts | {"choices": [part]} for part in parts), usage]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        """Lists the loaded models, as Ollama does."""
        loaded = {"models": [{"name": f"{MODEL}:latest", "context_length": 4096}]}
        self.send_response(200 if self.path == "/api/ps" else 404)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(loaded).encode())

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.path, headers, body, time.monotonic())
        with server.lock:
            server.requests.append(request)
            server.at_once += 1
            server.most_at_once = max(server.most_at_once, server.at_once)
            fault = server.faults.popleft() if server.faults else server.fault_for(request.prompt)
        fault = fault or Fault()
        time.sleep(fault.seconds)
        status, reply = (fault.status, fault.body) if fault.status else server.reply(request)
        with server.lock:
            server.at_once -= 1
        data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        with suppress(ConnectionError):  # the client may have given up
            if body.get("stream") and status == 200 and not isinstance(reply, bytes):
                self._stream(_pieces(reply)[: 1 if fault.drops else None], ends=not fault.drops)
                return
            if fault.drops:
                return
            self.send_response(status)
            usual = {"Content-Type": "application/json", "Content-Length": len(data)}
            for name, value in (usual | fault.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    def _stream(self, pieces, ends):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for piece in pieces:
            self.wfile.write(f"data: {json.dumps(piece)}\n\n".encode())
            time.sleep(self.server.seconds_a_piece)
        self.wfile.write(b"data: [DONE]\n\n" * ends)

    def log_message(self, *args):
        pass


@contextmanager
def mock_endpoint(style="openai", key="", port=0):
    """With a key, the server refuses every other."""
    with MockEndpoint(style, key, port) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
