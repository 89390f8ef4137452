"""Replies that real servers give, and that must not become wrong answers."""

from contextlib import nullcontext
from dataclasses import replace

import pytest

from disq.backends import Conditions, Reading, load
from disq.backends.answer_words import read_text
from disq.backends.base import CUT_OFF
from disq.backends.endpoint import connection, retries
from disq.backends.endpoint.route import probe_in_words
from disq.backends.endpoint.sorting import sort_response
from disq.backends.endpoint.trials import QUESTION
from disq.backends.spending import Meter, Prices, metered
from disq.errors import DisqError
from tests.support.mock_endpoint import MODEL, Fault, mock_endpoint


def ask(backend, rule="standard"):
    ((_, answer),) = backend.answer(["Answer: "], Reading(rule))
    return answer


def thinking(server, level="high"):
    return load(replace(server.spec(), conditions=Conditions(level)))


def rewrite(server, change):
    """Pass each good reply's body to `change`, with the request's, before it is sent."""
    usual = server.reply

    def reply(request):
        status, body = usual(request)
        return (status == 200 and change(request.body, body)) or (status, body)

    server.reply = reply


def think_for(server, tokens_of):
    def count(sent, body):
        body["usage"]["completion_tokens_details"] = {"reasoning_tokens": tokens_of(sent)}

    server.is_hard = lambda prompt: True
    rewrite(server, count)


def test_the_model_is_known_although_the_first_reply_names_none():
    cut_off = Fault(400, {"error": {"message": "max_tokens or model output limit was reached"}})
    with mock_endpoint("openai") as server:
        server.faults.append(cut_off)
        backend, server.served_as = load(server.spec()), "other"
        with pytest.raises(DisqError, match=f"first answered as {MODEL}, and now as other"):
            ask(backend)


def test_an_empty_reply_with_no_finish_reason_is_sent_again():
    empty = {"choices": [{"message": {"content": ""}, "finish_reason": None}]}
    with mock_endpoint("text") as server:
        backend = load(server.spec())
        server.faults.append(Fault(200, empty))
        assert ask(backend).value is True


def test_the_probe_learns_nothing_from_blank_replies(monkeypatch):
    monkeypatch.setattr(retries, "_backoff", lambda state: 0)
    blank = Fault(200, {"choices": [{"message": {"content": ""}, "finish_reason": "stop"}]})
    with mock_endpoint("deepseek") as server:
        undisturbed = load(server.spec()).info.probe
        server.faults.extend([None] * 5 + [blank] * 4)
        assert load(server.spec()).info.probe == undisturbed


@pytest.mark.parametrize("probe", [None, "chat", {"settings": "{}", "logprobs": "{}", "new": 1}])
def test_a_probe_of_an_unknown_shape_is_not_described(probe):
    assert probe_in_words(probe) == ""


@pytest.mark.parametrize(("tokens", "is_off"), [(64, True), (499, False)])
def test_minimal_is_off_only_if_the_model_hardly_thinks(tokens, is_off):
    with mock_endpoint("reasoning") as server:
        server.efforts = ("minimal", *server.efforts)
        think_for(server, lambda sent: tokens)
        assert (not load(server.spec()).info.unmet) == is_off


@pytest.mark.parametrize(("at_high", "has_effect"), [(110, False), (400, True)])
def test_a_model_that_always_thinks_must_think_longer_at_high(at_high, has_effect):
    with mock_endpoint("llama.cpp") as server:
        think_for(server, lambda sent: at_high if sent.get("reasoning_effort") == "high" else 100)
        info = thinking(server, "medium").info
    assert (not info.unmet) == has_effect
    assert 'reasoning_effort "medium"' in probe_in_words(info.probe)


def test_extra_fields_that_change_a_setting_are_shown():
    def info(extra):
        spec = server.spec(extra_fields=extra)
        return load(replace(spec, conditions=Conditions("high"))).info

    with mock_endpoint("vllm") as server:
        lowered, warm = info('{"reasoning_effort": "low"}'), info('{"temperature": 0.6}')
        beside = info('{"chat_template_kwargs": {"date": 1}, "reasoning_effort": "high"}')
    assert "extra fields override its reasoning_effort" in lowered.unmet
    assert "temperature 0.6" in probe_in_words(warm.probe) and not warm.unmet
    assert any("temperature to 0.6" in note for note in warm.notes)
    assert not any("extra fields" in note for note in beside.notes)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda body: body.update(model="alias"),
        lambda body: body["choices"][0].update(finish_reason=None),
        lambda body: body["choices"][0].update(message={"reasoning_content": "True"}),
        lambda body: (500, {"error": "no streams"}),
    ],
    ids=["another name", "no finish reason", "misfiled", "failing"],
)
def test_a_server_whose_streams_differ_is_asked_without_them(spoil, monkeypatch):
    monkeypatch.setattr(retries, "RETRIES", 0)
    with mock_endpoint("text") as server:
        rewrite(server, lambda sent, body: sent.get("stream") and spoil(body))
        backend = load(replace(server.spec(), conditions=Conditions(max_tokens=1000)))
        assert ask(backend).value is True
    assert "stream" not in server.requests[-1].body


def test_a_stream_is_read_whatever_its_content_type():
    piece = b'data: {"choices": [{"delta": {"content": "False"}, "finish_reason": "stop"}]}\n\n'
    with mock_endpoint("vllm") as server:
        backend = thinking(server)
        server.faults.append(Fault(200, piece, {"Content-Type": "text/plain"}))
        assert ask(backend).value is False


def test_a_stream_that_falls_silent_counts_as_a_timeout(monkeypatch):
    monkeypatch.setattr(retries, "RETRIES", 0)
    with mock_endpoint("reasoning") as server:
        backend, meter, server.seconds_a_piece = thinking(server), Meter(), 2
        monkeypatch.setattr(connection, "SILENT_SECONDS", 0.5)
        monkeypatch.setattr(connection, "SLOWEST_TOKENS_A_SECOND", 10**6)
        with metered(meter), pytest.raises(DisqError, match="timed out"):
            ask(backend)
    assert meter.total.output_tokens == 32768


@pytest.mark.parametrize(("level", "most"), [("off", 512), ("high", 2048)])
def test_a_default_limit_is_lowered_to_fit_a_short_context(level, most):
    with mock_endpoint("vllm") as server:
        server.most_tokens = most
        assert thinking(server, level).info.probe["limit"] == most


@pytest.mark.parametrize("opening", [[(" Ice", 0.9)], [("\n", 0.8), (" True", 0.1)]])
def test_spaces_are_found_although_the_probe_gets_no_answer_first(opening):
    with mock_endpoint("vllm") as server:
        server.tokens = lambda prompt: opening if prompt == QUESTION else [(" True", 0.7)]
        server.first_piece = "▁True"
        assert ask(load(server.spec(reading=Reading("paper"))), "paper").value is True


def test_a_reached_limit_that_is_sent_as_an_error_is_a_cut_off_reply():
    said = "Could not finish the message because max_tokens or model output limit was reached."
    with mock_endpoint("reasoning") as server:
        backend, meter = thinking(server), Meter(Prices(0, 1))
        server.faults.append(Fault(400, {"error": {"message": said}}))
        with metered(meter):
            assert ask(backend).outcome == "cut_off"
        assert meter.total.output_tokens == 32768
        assert ask(backend).value is True
    assert [each.body["max_completion_tokens"] for each in server.requests[-2:]] == [32768] * 2


@pytest.mark.parametrize("keeps_text", [False, True])
def test_an_answer_in_the_field_for_reasoning_is_read(keeps_text):
    with mock_endpoint("vllm") as server:

        def misfile(sent, body):
            if sent.get("chat_template_kwargs") == {"enable_thinking": False}:
                text = body["choices"][0]["message"]["content"]
                misfiled = {"content": text if keeps_text else None, "reasoning_content": text}
                body["choices"][0]["message"] = misfiled

        rewrite(server, misfile)
        backend = load(server.spec())
        answer = ask(backend)
        assert (answer.p_true, answer.thought, backend.info.unmet) == (pytest.approx(0.6), 0, "")
        assert ask(load(server.spec(as_text=True))).value is True
    assert server.requests[-1].body["reasoning_effort"] == "none"


def test_a_reply_does_not_time_out_while_it_is_written(monkeypatch):
    with mock_endpoint("vllm") as server:
        backend = thinking(server)
        monkeypatch.setattr(connection, "SILENT_SECONDS", 1)
        monkeypatch.setattr(connection, "SLOWEST_TOKENS_A_SECOND", 10**6)
        server.seconds_a_piece, sent = 0.3, len(server.requests)
        answer = ask(backend)
    assert (answer.value, answer.usage.reasoning, len(server.requests)) == (True, 499, sent + 1)


def test_requests_that_time_out_count_against_the_cost_limit(monkeypatch):
    monkeypatch.setattr(retries, "_backoff", lambda state: 0)
    with mock_endpoint("vllm") as server:
        backend, meter = thinking(server), Meter(Prices(0, 10))
        monkeypatch.setattr(connection, "SILENT_SECONDS", 0.2)
        monkeypatch.setattr(connection, "SLOWEST_TOKENS_A_SECOND", 10**6)
        server.fault_for, meter.limit = lambda prompt: Fault(seconds=1), 0.5
        with metered(meter), pytest.raises(DisqError, match="cost limit"):
            ask(backend)
    assert meter.total.cost == pytest.approx(2 * 0.32768)


@pytest.mark.parametrize(
    ("message", "counts", "reasoning"),
    [
        ({"content": "No", "reasoning_content": "Hm."}, {"reasoning_tokens": 7}, 7),  # SGLang
        ({"content": "No", "reasoning_content": "x" * 38}, {}, 19),  # older vLLM
        ({"content": "No"}, {}, 0),
    ],
)
def test_reasoning_tokens_are_counted(message, counts, reasoning):
    usage = {"prompt_tokens": 5, "completion_tokens": 20, **counts}
    reply = sort_response(200, {"choices": [{"message": message}], "usage": usage})
    assert reply.usage.reasoning == reasoning


@pytest.mark.parametrize("style", ["vllm", "llama.cpp"])
@pytest.mark.parametrize(("piece", "value"), [(" True", True), ("True", False), (None, True)])
def test_the_papers_rule_sees_a_token_as_its_tokenizer_decodes_it(style, piece, value):
    with mock_endpoint(style) as server:
        server.tokens = lambda prompt: [(" True", 0.7), (" False", 0.2), ("False", 0.01)]
        server.first_piece = piece and (piece.replace(" ", "▁") if style == "vllm" else piece)
        backend = load(server.spec(reading=Reading("paper")))
        assert (ask(backend, "paper").value, bool(backend.info.unmet)) == (value, not piece)


@pytest.mark.parametrize(
    "rest",
    [
        "<|im_end|>\n<|im_start|>user\nAnd so?<|im_end|>\n<|im_start|>assistant\n",
        "<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\n<think>Hm.</think>",
        "<end_of_turn>\n<start_of_turn>model\n",
        "</s>[INST] And so? [/INST] ",
        "<|end|>\n<|assistant|>",
        "\nuser\nAnd so?\nassistant\n",
        "\n\nHuman: And so?\n\nAssistant: ",
    ],
)
@pytest.mark.parametrize("finish", ["stop", CUT_OFF])
def test_an_invented_turn_is_not_read(rest, finish):
    for own in ("True", "<think>User: no.\nUser: false?</think>The answer is True."):
        answer = read_text(f"{own}{rest}So the final answer is False.", finish=finish)
        assert (answer.value, answer.finish) == (True, "stop")


@pytest.mark.parametrize("placeholder", ["[invalid]", " INVALID ", "<invalid>"])
def test_a_harnesss_mark_for_no_answer_is_an_abstention(placeholder):
    assert read_text(placeholder).value is None


@pytest.mark.parametrize("streams", [False, True])
def test_a_routers_providers_are_never_mixed(streams):
    chosen = ["First"]
    with mock_endpoint("openrouter") as server:
        rewrite(server, lambda sent, body: body.update(provider=chosen[-1]))
        backend = thinking(server) if streams else load(server.spec())
        assert ask(backend).value is True and server.requests[-1].body.get("stream", 0) == streams
        assert "Its provider is First." in probe_in_words(backend.info.probe)
        chosen.append("Second")
        with pytest.raises(DisqError, match=r"provider First, and now by Second.*allow_fallbacks"):
            ask(backend)
        first, second = (load(replace(server.spec(), probe=p)) for p in (backend.info.probe, None))
        assert first.answer_keys(["?"], Reading()) != second.answer_keys(["?"], Reading())


@pytest.mark.parametrize(
    ("prompt", "reply", "fits"),
    [(2000, 2096, True), (4096, 1, False), (2050, 1, False), (200, 3897, False)],
    ids=["fits", "cut to the context", "cut to half of it", "pushed out by the reply"],
)
def test_ollama_is_stopped_where_it_may_have_dropped_part_of_a_prompt(prompt, reply, fits):
    with mock_endpoint("ollama") as server:
        backend = thinking(server)
        rewrite(
            server,
            lambda sent, body: body.update(
                usage={"prompt_tokens": prompt, "completion_tokens": reply}
            ),
        )
        with nullcontext() if fits else pytest.raises(DisqError, match="OLLAMA_CONTEXT_LENGTH"):
            assert ask(backend).value is True
