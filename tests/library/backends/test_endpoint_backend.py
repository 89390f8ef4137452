"""The endpoint back end against a mock of each kind of server."""

import json
import logging
import traceback
from dataclasses import replace

import pytest

from disq.backends import Endpoint, ModelSpec, Reading, load
from disq.backends.endpoint import connection, retries
from disq.errors import DisqError
from tests.support.mock_endpoint import MODEL, Fault, mock_endpoint
from tests.support.model_servers import free_port

KEY = "sk-test-0123456789abcdef"
AT_ONCE = {"Retry-After": "0.001"}
PROMPTS = [f"Question {number:02}? Answer: " for number in range(20)]


@pytest.fixture(autouse=True)
def no_waits(monkeypatch):
    monkeypatch.setattr(retries, "_backoff", lambda state: 0.001)


@pytest.fixture
def server():
    with mock_endpoint("vllm") as server:
        yield server


def ask(backend, rule="standard", prompt="Answer: ", chat=True):
    ((_, answer),) = backend.answer([prompt], Reading(rule, chat))
    return answer


def choice(**fields):
    return Fault(200, {"choices": [{"message": {"content": "True"}, **fields}]})


@pytest.mark.parametrize(
    ("style", "plain_route"),
    [
        ("openai", False),
        ("azure", False),
        ("ollama", False),
        ("completions", True),
        ("vllm", True),
        ("llama.cpp", True),
    ],
)
def test_probabilities_are_read_in_every_shape(style, plain_route, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", f"{KEY}\n")
    with mock_endpoint(style, KEY) as server:
        server.tokens = lambda prompt: [("False", 0.4), ("True", 0.3), (" True", 0.2), ("No", 0)]
        backend = load(server.spec(key_variable="MODEL_KEY"))
        assert backend.info.reads == "probabilities"
        assert backend.info.has_chat_template == (style != "completions")
        standard = ask(backend)
        backend = load(server.spec(key_variable="MODEL_KEY", reading=Reading("paper")))
        assert any("chat alone" in note for note in backend.info.notes) != plain_route
        paper = ask(backend, "paper")
        assert (standard.value, standard.p_true, standard.p_false) == pytest.approx(
            (True, 0.5, 0.4)
        )
        assert (paper.value, paper.p_true) == (False, pytest.approx(0.3))
        assert [token for token, _ in paper.top] == ["False", "True", " True"]
        assert ("prompt" in server.requests[-1].body) == plain_route
        assert server.requests[-1].prompt == "Answer: "
        backend = load(server.spec(key_variable="MODEL_KEY", reading=Reading(chat=False)))
        assert bool(backend.info.unmet) != plain_route
        ask(backend, chat=False)
        assert server.requests[-1].prompt == "Answer:"


def test_tokens_with_the_same_text_or_a_vocabularys_marks_are_summed(server):
    server.tokens = lambda _: [
        ("False", 0.3),
        *((t, 0.1) for t in ("True", "True", "ĠTrue", "▁true")),
    ]
    assert ask(load(server.spec())).p_true == pytest.approx(0.4)


@pytest.mark.parametrize("style", ["text", "reasoning"])
def test_a_server_without_probabilities_is_read_as_text(style):
    with mock_endpoint(style) as server:
        server.text = lambda prompt: {"a": "**False**, since", "b": "Perhaps."}.get(prompt, "True")
        backend = load(server.spec())
        assert backend.info.reads == "text"
        for rule in ("paper", "standard"):
            answers = [ask(backend, rule, prompt) for prompt in "abc"]
            assert [answer.value for answer in answers] == [False, None, True]
            assert (answers[1].text, answers[1].p_true) == ("Perhaps.", None)
        assert backend.generate(["b", "a", "b"], 9, True) == [
            "Perhaps.",
            "**False**, since",
            "Perhaps.",
        ]


def test_a_model_that_thinks_whatever_it_is_told_is_read_as_text(server):
    server.text = lambda prompt: "<think>True?</think>False"
    backend = load(server.spec())
    assert (backend.info.reads, ask(backend).value) == ("text", False)
    assert server.requests[-1].body["max_tokens"] > 8000


@pytest.mark.parametrize(
    ("status", "said", "is_definite"),
    [
        (400, "Bad request", True),
        (403, "You are not allowed to request logprobs from this model", True),
        (500, "logprobs is not supported", True),
        (500, "Internal error", False),
        (403, "Forbidden", False),
        (400, "The server is overloaded", False),
    ],
)
def test_only_a_definite_refusal_drops_a_setting(server, status, said, is_definite):
    fault = Fault(status, {"error": {"message": said}})
    server.fault_for = lambda prompt: fault if "logprobs" in server.requests[-1].body else None
    if is_definite:
        assert load(server.spec()).info.reads == "text"
    else:
        with pytest.raises(DisqError, match=f"HTTP {status}.*The probe was trying logprobs"):
            load(server.spec())


def test_lists_that_are_empty_from_the_start_mean_text(server):
    server.tokens, server.text = lambda prompt: [], lambda prompt: "False"
    backend = load(server.spec())
    assert (backend.info.reads, ask(backend).value) == ("text", False)


@pytest.mark.parametrize(
    "logprobs", [None, {"content": []}, {"content": [{"top_logprobs": []}]}, {"top_logprobs": [{}]}]
)
def test_an_empty_list_later_is_asked_again_and_never_scored(server, logprobs):
    backend = load(server.spec())
    server.faults.append(choice(logprobs=logprobs))
    assert ask(backend).p_true == pytest.approx(0.6)
    server.fault_for = lambda prompt: choice(logprobs=logprobs)
    with pytest.raises(DisqError, match="keeps leaving them out"):
        ask(backend)


def test_a_model_that_says_nothing_abstains(server):
    backend = load(server.spec())
    server.fault_for = lambda prompt: choice(message={"content": None}, finish_reason="stop")
    assert ask(backend).value is None


@pytest.mark.parametrize(
    "fault",
    [
        Fault(200, b"<html>Sign in</html>", {"Content-Type": "text/html"}),
        Fault(200, b'{"choices": ['),
        Fault(200, {"error": {"message": "overloaded"}}),
        Fault(200, {"choices": []}),
        choice(finish_reason="error"),
        choice(logprobs={"top_logprobs": [{"True": 0.9}]}),
        choice(logprobs={"top_logprobs": [{"True": float("nan")}]}),
        choice(logprobs={"top_logprobs": [{"True": "likely"}]}),
    ],
)
def test_a_malformed_reply_is_never_an_answer(server, fault):
    backend = load(server.spec())
    server.faults.append(fault)
    assert ask(backend).p_true == pytest.approx(0.6)
    server.fault_for = lambda prompt: fault
    with pytest.raises(DisqError, match=r"server's log|overloaded|ended with error"):
        ask(backend)


def test_a_rate_limit_is_waited_out_also_in_the_probe(server):
    server.faults.extend([Fault(), Fault(429, headers=AT_ONCE), Fault(503, headers=AT_ONCE)])
    backend = load(server.spec())
    assert backend.info.reads == "probabilities"
    server.faults.append(Fault(429, headers={"Retry-After": "1"}))
    assert ask(backend).value is True
    assert server.requests[-1].time - server.requests[-2].time >= 1


def test_a_time_out_is_tried_again_and_then_explained(server, monkeypatch):
    backend = load(server.spec())
    monkeypatch.setattr(connection, "SILENT_SECONDS", 0.5)
    monkeypatch.setattr(retries, "RETRIES", 1)
    server.faults.append(Fault(seconds=1))
    assert ask(backend).value is True
    server.fault_for = lambda prompt: Fault(seconds=1)
    with pytest.raises(DisqError, match="timed out"):
        ask(backend)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (Fault(429, headers=AT_ONCE), "limiting the rate.*lower the concurrency"),
        (Fault(500, headers=AT_ONCE), "keeps failing"),
        (Fault(402), "no credit left"),
        (Fault(200, {"error": {"code": 502, "message": "Upstream died"}}), "502: Upstream died"),
        (Fault(400, {"error": {"message": "maximum context length is 8"}}), "prompt too long"),
    ],
)
def test_after_a_failure_no_more_is_sent_and_no_answer_is_lost(server, fault, message, monkeypatch):
    monkeypatch.setattr(retries, "QUOTA_SECONDS", 0.05)
    backend = load(server.spec(concurrency=1))
    server.fault_for = lambda prompt: fault if prompt == PROMPTS[7] else None
    given = []
    with pytest.raises(DisqError, match=message):
        given.extend(index for index, _ in backend.answer(PROMPTS, Reading()))
    assert given == list(range(7)) and server.requests[-1].prompt == PROMPTS[7]


def test_answers_that_were_under_way_at_a_failure_are_kept(server):
    backend = load(server.spec(concurrency=3))
    refusal, slow = Fault(400, seconds=0.3), Fault(seconds=0.6)  # all three are sent by then
    server.fault_for = lambda prompt: refusal if prompt == PROMPTS[0] else slow
    given = []
    with pytest.raises(DisqError):
        given.extend(index for index, _ in backend.answer(PROMPTS[:3], Reading()))
    assert sorted(given) == [1, 2]


def test_concurrency_is_bounded_duplicates_are_asked_once_and_answers_keep_their_place(server):
    backend = load(server.spec(concurrency=3))
    server.requests.clear()
    server.fault_for = lambda prompt: Fault(seconds=0.1)
    server.tokens = lambda prompt: [("True", (PROMPTS.index(prompt) + 1) / 100)]
    answers = dict(backend.answer(PROMPTS * 2, Reading()))
    assert [round(answers[i].p_true * 100) for i in range(40)] == list(range(1, 21)) * 2
    assert (len(server.requests), server.most_at_once) == (20, 3)


def test_a_stored_probe_is_used_as_it_is_and_keys_tell_requests_apart(server):
    backend = load(server.spec())
    sent, stored = len(server.requests), json.dumps(backend.info.probe, sort_keys=True)
    again = load(replace(server.spec(), probe=json.loads(stored)))
    assert len(server.requests) == sent
    assert again.answer_keys(["a"], Reading()) == backend.answer_keys(["a"], Reading())
    readings = (Reading(), Reading(chat=False), Reading("paper"))
    keys = [
        key
        for reading in readings
        for key in load(server.spec(reading=reading)).answer_keys(["a", "b", "a"], reading)
    ]
    assert len(set(keys)) == 6


def test_the_key_is_in_no_message_traceback_or_log(monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("MODEL_KEY", KEY)
    shown = []

    def fails(message, action):
        with pytest.raises(DisqError, match=message) as caught:
            action()
        shown.extend(traceback.format_exception(caught.value))

    with mock_endpoint("openai", "another-key") as server:
        spec = server.spec(key_variable="MODEL_KEY")
        fails("refused the key.*MODEL_KEY", lambda: load(spec))
        fails("never the key itself", lambda: load(server.spec(key_variable=KEY)))
        with_password = Endpoint(server.url.replace("//", f"//me:{KEY}@"))
        fails("no user, password", lambda: load(ModelSpec(MODEL, endpoint=with_password)))
        server.key = KEY
        backend = load(spec)
        server.faults.append(Fault(400, {"error": {"message": f"{'x' * 285} {KEY}"}}))
        fails("refused a request", lambda: ask(backend))
        server.text = lambda prompt: f"You sent {KEY}"
        shown += [*backend.generate(["a"], 5, chat=True), repr(backend.info)]
        monkeypatch.setenv("MODEL_KEY", f"{KEY}\nmore")
        fails("holds more than a key", lambda: load(spec))
    assert KEY[:12] not in "".join(shown) + caplog.text


def test_no_key_goes_where_it_was_not_meant_to(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    load(server.spec())
    assert KEY not in repr(server.requests)
    with mock_endpoint("azure", KEY) as azure:
        azure.fault_for = lambda prompt: Fault(
            307, headers={"Location": f"{server.url}/completions"}
        )
        with pytest.raises(DisqError, match="HTTP 307"):
            load(azure.spec(key_variable="OPENAI_API_KEY"))
    assert KEY not in repr(server.requests)


def test_wrong_settings_say_what_to_do(server):
    nowhere = Endpoint(f"http://127.0.0.1:{free_port()}/v1")
    for spec, message in [
        (server.spec("unknown"), "'unknown'.*does not exist.*Check the model's name"),
        (server.spec(key_variable="DISQ_UNSET_KEY"), "DISQ_UNSET_KEY is not set"),
        (server.spec(concurrency=0), "concurrency must be"),
        (ModelSpec(MODEL, endpoint=Endpoint(server.url.removesuffix("/v1"))), "ends in /v1"),
        (ModelSpec(MODEL, endpoint=Endpoint("127.0.0.1:x")), "URL looks like"),
        (ModelSpec(MODEL, endpoint=nowhere), "cannot be reached"),
    ]:
        with pytest.raises(DisqError, match=message):
            load(spec)
