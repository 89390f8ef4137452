"""Carries one request to a server, in a way that can be hung up at any moment.

A thread that waits on a socket cannot be interrupted, so requests run as tasks of an event loop.
"""

import asyncio
import json
import os
import ssl
import threading
import weakref
from concurrent.futures import wait
from contextlib import suppress
from functools import cache, partial
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx2
import openai

from disq.backends.base import Endpoint
from disq.backends.endpoint.retries import asked_wait
from disq.backends.endpoint.sorting import Cause, Fault
from disq.backends.endpoint.streams import joined
from disq.backends.stopping import TICK_SECONDS, raise_if_stopped
from disq.errors import DisqError

CONNECT_SECONDS = 5.0
OPENAI_DOMAIN = ".api.openai.com"


class Response(NamedTuple):
    status: int
    body: Any
    wait: float = 0  # the seconds that the server asks us to wait


class Transport:
    def __init__(self, endpoint: Endpoint, key: str) -> None:
        # Without a key of ours, the client would send OPENAI_API_KEY to any server.
        key = key or "none"
        is_openai = f".{urlsplit(endpoint.url).hostname}".endswith(OPENAI_DOMAIN)
        hooks = [] if is_openai else [_only_our_headers(endpoint, key)]
        try:
            # A redirect would carry Azure's key header to another host.
            http = openai.DefaultAsyncHttpxClient(
                follow_redirects=False, event_hooks={"request": hooks}
            )
        except (OSError, ValueError, ImportError) as error:
            raise DisqError(_unusable_setting(error)) from None
        settings: dict[str, Any] = {"api_key": key, "max_retries": 0, "http_client": http}
        if endpoint.azure_version:
            self._client: Any = openai.AsyncAzureOpenAI(
                azure_endpoint=endpoint.url, api_version=endpoint.azure_version, **settings
            )
        else:
            self._client = openai.AsyncOpenAI(base_url=endpoint.url, **settings)
        weakref.finalize(self, _close, http).atexit = False

    def send(self, path: str, body: dict[str, Any] | None, seconds: float) -> Response:
        """Return what the server sent. Raise a Fault if it sent nothing, or Stopped.

        `seconds` is the longest silence, so a streamed reply may take any time. A request with no
        body is a GET.
        """
        request = self._exchange(path, body, seconds)
        reply = asyncio.run_coroutine_threadsafe(request, _event_loop(os.getpid()))
        try:
            while not wait([reply], TICK_SECONDS).done:
                raise_if_stopped(under_way=True)
        finally:
            reply.cancel()  # closes the connection, so that the server can stop generating
        return reply.result()

    async def _exchange(self, path: str, body: dict[str, Any] | None, seconds: float) -> Response:
        options = {"timeout": openai.Timeout(seconds, connect=CONNECT_SECONDS)}
        post = partial(self._client.post, path, body=body, cast_to=object, options=options)
        pieces: list[Any] = []
        try:
            if body is None:
                return Response(200, await self._client.get(path, cast_to=object, options=options))
            if not body.get("stream"):
                return Response(200, await post())
            async with await post(stream=True, stream_cls=openai.AsyncStream[object]) as stream:
                if "event-stream" not in stream.response.headers.get("content-type", ""):
                    with suppress(ValueError):  # it may be a stream under another name
                        return Response(200, json.loads(await stream.response.aread()))
                async for piece in stream:
                    pieces.append(piece)
            return Response(200, joined(pieces) if pieces else None)
        except openai.APIStatusError as error:
            wait = asked_wait(error.response.headers)
            return Response(error.status_code, error.body, wait)
        except (openai.APIConnectionError, httpx2.TransportError) as error:
            fault = _connection_fault(error)
            if fault.cause is Cause.TIMEOUT or not pieces:
                raise fault from None
            return Response(200, joined(pieces))
        except openai.APIError as error:  # one that was sent within a stream
            return Response(200, joined(pieces) | {"error": error.body})
        except (ValueError, TypeError, AttributeError):
            return Response(200, None)


def _connection_fault(error: Exception) -> Fault:
    if failed := _tls_error(error):
        return Fault(Cause.UNTRUSTED, getattr(failed, "verify_message", "") or failed.reason)
    is_silent = any(isinstance(each, httpx2.ReadTimeout) for each in (error, error.__cause__))
    return Fault(Cause.TIMEOUT if is_silent else Cause.UNREACHABLE)


@cache
def _event_loop(process: int) -> asyncio.AbstractEventLoop:
    """Start a process's event loop. A forked child needs its own, as it inherits no thread."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def _close(http: Any) -> None:
    asyncio.run_coroutine_threadsafe(http.aclose(), _event_loop(os.getpid()))


def _only_our_headers(endpoint: Endpoint, key: str) -> Any:
    """Make a hook that replaces a request's headers, since the client adds OpenAI's to all.

    Those are OPENAI_CUSTOM_HEADERS, OPENAI_ORG_ID and OPENAI_PROJECT_ID from the environment.
    """
    secret = {"api-key": key} if endpoint.azure_version else {"Authorization": f"Bearer {key}"}

    async def replace_headers(request: Any) -> None:
        request.headers.clear()
        request.headers.update(
            {
                "Host": request.url.netloc.decode(),
                "User-Agent": "DiSQ",
                "Accept": "application/json",
                "Content-Type": "application/json",
                "Content-Length": str(len(request.content)),
                **secret,
            }
        )

    return replace_headers


def _unusable_setting(error: Exception) -> str:
    if isinstance(error, OSError):
        return (
            f"The certificates in SSL_CERT_FILE or SSL_CERT_DIR cannot be read ({error}). Name a "
            "PEM file there, on the machine that runs the job, and restart DiSQ."
        )
    return (
        "The proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY cannot be used. Give an address such as "
        "http://proxy:3128 (SOCKS needs the package socksio), check NO_PROXY, and restart DiSQ."
    )


def _tls_error(error: BaseException | None) -> ssl.SSLError | None:
    """Find the failed TLS handshake behind a connection error, if that is its cause."""
    passing = (ssl.SSLWantReadError, ssl.SSLEOFError, ssl.SSLZeroReturnError, ssl.SSLSyscallError)
    while error and not isinstance(error, ssl.SSLError):
        error = error.__cause__ or error.__context__
    return error if isinstance(error, ssl.SSLError) and not isinstance(error, passing) else None


def proxy_for(url: str) -> str:
    """Name the proxy that the environment sends this address through, without its password."""
    parts, proxies = urlsplit(url), getproxies()
    scheme = parts.scheme if parts.scheme in proxies else "all"
    if scheme not in proxies or proxy_bypass(parts.netloc):
        return ""
    address = proxies[scheme].rpartition("@")[2].rpartition("://")[2].rstrip("/")
    return f"the proxy {address} ({scheme.upper()}_PROXY)"
