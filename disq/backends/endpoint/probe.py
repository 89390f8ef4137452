"""Finds how a model can be asked under a run's conditions, by sending it a few short questions."""

from contextlib import suppress
from dataclasses import replace

from disq.backends.answer_words import CHAT_TOKENS, LONGEST_CONTINUATION, opens_with_answer
from disq.backends.base import Conditions, Reading, extra_fields_of
from disq.backends.endpoint.connection import Connection, Rejected
from disq.backends.endpoint.replies import Reply
from disq.backends.endpoint.route import Fields, Route, with_extra
from disq.backends.endpoint.trials import FEW_TOKENS, HARD_QUESTION, Trials
from disq.backends.stopping import Stopped
from disq.errors import DisqError

_CHAT = (
    Route(True, "max_tokens", {}, {}),
    Route(True, "max_completion_tokens", {}, {}),  # OpenAI's reasoning models
)
_PLAIN = (Route(False, "max_tokens", {}, {}),)
THINKING_OFF: tuple[Fields, ...] = (
    {"chat_template_kwargs": {"enable_thinking": False}},  # vLLM, llama.cpp
    {"reasoning_effort": "none"},  # Ollama, OpenAI, Gemini
)
# These are sent only to a model that still thinks, since settings are part of an answer's key.
THINKING_STILL_OFF: tuple[Fields, ...] = (
    {"thinking": {"type": "disabled"}},  # DeepSeek, Anthropic
    {"reasoning": {"effort": "none"}},  # OpenRouter
)
LEAST_EFFORTS = ("minimal", "low")  # for a model that has no "none"
MINIMAL_TOKENS = 64  # "minimal" counts as off if the model thinks no longer than this
THINKING_BUDGETS = {"low": 1024, "medium": 4096, "high": 16384}  # Anthropic's least is 1,024
LEAST_EFFECT = 1.5  # how many times longer than at low a model must think at high
LOOKS = 3  # a reply may lack probabilities or thoughts by chance


def probe(connection: Connection, conditions: Conditions, reading: Reading) -> Route:
    """Find the route for these conditions. Its `unmet` names any that does not hold."""
    wants_chat = reading.chat and reading.rule != "paper"
    if conditions.thinks:
        trials = Trials(connection, _CHAT)
        route = _with_thinking(trials, conditions)
    else:
        trials = Trials(connection, _CHAT + _PLAIN if wants_chat else _PLAIN + _CHAT)
        route = _without_thinking(trials, conditions)
        if not (wants_chat or route.chat or route.logprobs or connection.endpoint.as_text):
            # Ollama has probabilities only in chat, and wraps plain prompts in its template too.
            other = Trials(connection, _CHAT + _PLAIN)
            if other.route.chat and (chat := _without_thinking(other, conditions)).logprobs:
                trials, route = other, chat
    if reading.rule == "paper" and route.logprobs:
        route = _with_spaces(trials, reading)
    route = _with_overrides(route, extra_fields_of(connection.endpoint), conditions)
    if route.chat and not reading.chat and reading.rule != "paper" and not route.unmet:
        return replace(route, unmet="It was to have no chat template, but the server applies one.")
    return route


def _with_overrides(route: Route, extra: Fields, conditions: Conditions) -> Route:
    """Record the settings that the endpoint's extra fields change. One may be the run's level."""
    sent = with_extra(route.settings, extra)
    restored = with_extra(sent, route.settings)
    changed = {name: sent[name] for name in route.settings if sent[name] != restored[name]}
    if conditions.thinks and (names := ", ".join(sorted(changed.keys() - {"temperature"}))):
        level = conditions.reasoning
        unmet = f"Reasoning is {level}, but the endpoint's extra fields override its {names}."
        route = replace(route, unmet=unmet)
    return replace(route, overridden=changed)


def _without_thinking(trials: Trials, conditions: Conditions) -> Route:
    if trials.route.chat:
        for setting in THINKING_OFF:
            trials.adds(setting)
    trials.adds({"temperature": 0})
    _find_limit(trials, conditions)
    if trials.route.chat and _thinks(trials) and not _stops_thinking(trials):
        unmet = "Reasoning is off, but the model thinks whatever it is told."
        return replace(trials.route, thinking_tokens=trials.route.limit, unmet=unmet)
    if not trials.connection.endpoint.as_text:
        _find_probabilities(trials)
    return trials.route


def _thinks(trials: Trials) -> bool:
    questions = dict.fromkeys([HARD_QUESTION, trials.question])
    return any(trials.ask(question, FEW_TOKENS).thought for question in questions)


def _stops_thinking(trials: Trials) -> bool:
    """Try the rarer switches on a model that seems to think. Tell whether it then does not."""
    for setting in THINKING_STILL_OFF:
        before = trials.route
        if trials.adds(setting) and not _thinks(trials):
            return True
        trials.route = before
    switched_off = trials.route
    if "reasoning_effort" not in trials.route.settings:
        any(trials.adds({"reasoning_effort": effort}) for effort in LEAST_EFFORTS)
    # A reply that was cut off only seemed to think, and so did one in the wrong field.
    questions = dict.fromkeys([HARD_QUESTION, trials.question])
    for reply in (trials.ask(question, trials.route.limit) for question in questions):
        if reply.is_misfiled:
            trials.route = replace(switched_off, misfiles=True)
        elif reply.thought and not _is_minimal(trials.route, reply):
            return False
    return True


def _is_minimal(route: Route, reply: Reply) -> bool:
    """Tell whether "minimal" is this model's name for off. OpenRouter takes it for any model."""
    is_brief = reply.usage is not None and reply.usage.reasoning <= MINIMAL_TOKENS
    return is_brief and route.settings.get("reasoning_effort") == "minimal"


def _find_limit(trials: Trials, conditions: Conditions) -> None:
    """Find the tokens that a whole reply may take, and whether it can be streamed."""
    most = conditions.token_limit if trials.route.chat else LONGEST_CONTINUATION
    least = THINKING_BUDGETS["low"] if conditions.thinks else CHAT_TOKENS // 2
    halved = [most >> n for n in range(most.bit_length()) if most >> n >= least]
    limits = [conditions.max_tokens] if conditions.max_tokens else halved
    try:
        trials.take_first([(replace(trials.route, limit=limit), limit) for limit in limits])
    except Rejected as refusal:
        trials.ask(trials.question, FEW_TOKENS)  # raises if it refuses everything just now
        raise trials.connection.problem(
            f"refuses replies of {limits[-1]:,} tokens or more ({refusal.said})",
            "Set a lower token limit (--max-tokens), or give the server a longer context.",
        ) from None
    whole, plain = trials.route, trials.reply
    if whole.limit > CHAT_TOKENS and (streamed := _streamed_reply(trials)):
        # Without the counts of tokens, hidden thoughts would be neither seen nor billed.
        loses_counts = plain.usage and streamed.text and not streamed.usage
        is_renamed = streamed.model not in ("", whole.served_model)  # as by some proxies
        misfiles = streamed.is_misfiled and not plain.is_misfiled
        trials.route = replace(whole, streams=not (loses_counts or is_renamed or misfiles))


def _streamed_reply(trials: Trials) -> Reply | None:
    """Get a reply as a stream. No answer depends on that, so broken streams are done without."""
    route = replace(trials.route, streams=True, served_model="")
    for _ in range(2):
        try:
            return trials.reply if trials.takes(route, ["stream"], CHAT_TOKENS + 1) else None
        except Stopped:
            raise
        except DisqError:
            trials.ask(trials.question, FEW_TOKENS)  # raises if streams are not the cause
    return None


def _find_probabilities(trials: Trials) -> None:
    text = trials.route
    # One token is enough, but not every server takes so few.
    for count, spare in ((20, 0), (5, 0), (20, FEW_TOKENS), (5, FEW_TOKENS)):
        fields = {"logprobs": True, "top_logprobs": count} if text.chat else {"logprobs": count}
        listing = replace(text, logprobs=fields, thinking_tokens=spare)
        for _ in range(LOOKS if count == 20 else 1):
            trials.route = text
            if not trials.takes(listing, ["logprobs"], 1 + spare):
                break
            if trials.reply.top:
                return
    trials.route = text


def _with_thinking(trials: Trials, conditions: Conditions) -> Route:
    """Set a level in every way that the server accepts, and check that this has an effect."""
    level = conditions.reasoning
    _find_limit(trials, conditions)
    bare, (*ways, by_budget, adaptive) = trials.route, _ways_to_set(level, trials.route.limit)
    for way in ways:
        trials.adds(way)
    if not trials.adds(by_budget):
        trials.adds(adaptive)
    is_set = bool(trials.route.settings)
    trials.adds({"temperature": 0})
    route = replace(trials.route, thinking_tokens=bare.limit)
    if not is_set:
        return replace(route, unmet=f"The server refuses every known way to set reasoning {level}.")
    if not any(_thinking_by(trials, route) for _ in range(LOOKS)):
        return replace(route, unmet=f"Reasoning is {level}, but the model shows no thinking.")
    # A server that refuses the fields which it does not know reads those which it takes.
    if "chat_template_kwargs" in route.settings and _ignores_levels(trials, route):
        unmet = "but the model thinks when off too, and about as long at low as at high."
        return replace(route, unmet=f"Reasoning is {level}, {unmet}")
    return route


def _ways_to_set(level: str, limit: int) -> list[Fields]:
    budget = min(THINKING_BUDGETS[level], limit - FEW_TOKENS)
    return [
        {"reasoning_effort": level},  # OpenAI, Gemini, Ollama, vLLM, DeepSeek
        {"chat_template_kwargs": {"enable_thinking": True, "reasoning_effort": level}},
        {"reasoning": {"effort": level}},  # OpenRouter
        {"thinking": {"type": "enabled", "budget_tokens": budget}},  # Anthropic
        {"thinking": {"type": "adaptive"}, "output_config": {"effort": level}},  # its later models
    ]


def _thinking_by(trials: Trials, route: Route) -> int:
    """Measure how long the model thinks about a hard question: in tokens, or else characters."""
    trials.route = route
    reply = trials.ask(HARD_QUESTION, route.limit)
    if reply.is_misfiled or not reply.thought:
        return 0
    counted = reply.usage.reasoning if reply.usage else 0
    return counted or len(reply.answer(Reading()).reasoning) or route.limit


def _ignores_levels(trials: Trials, route: Route) -> bool:
    """Tell whether the model thinks when it is told not to, and no longer at high than at low."""
    trials.route = replace(route, settings={})
    for setting in (*THINKING_OFF, *THINKING_STILL_OFF):
        trials.adds(setting)
    # OpenAI's models hide their thoughts and refuse "none". vLLM may refuse it and yet ignore it.
    is_hidden = not trials.ask(HARD_QUESTION, FEW_TOKENS).answer(Reading()).reasoning
    if is_hidden and "reasoning_effort" not in trials.route.settings:
        return False
    if not _thinking_by(trials, trials.route):
        return False
    lengths = []
    for level in ("low", "high"):
        settings = dict(route.settings)
        for way in _ways_to_set(level, route.limit):
            settings |= way if way.keys() <= settings.keys() else {}
        if not trials.takes(replace(route, settings=settings), []):
            return False  # to refuse a level, it must read it
        lengths.append(_thinking_by(trials, trials.route))
    return lengths[1] < LEAST_EFFECT * lengths[0]


def _with_spaces(trials: Trials, reading: Reading) -> Route:
    """Find out whether " True" is an answer word under the paper's rule.

    The rule decodes each token alone. A SentencePiece tokenizer, such as Llama 2's, then drops the
    space that a server shows. It is known by the space that it puts before any text.
    """
    route, top = trials.route, trials.reply.top
    words = [token for token in top if opens_with_answer([token], reading)]
    if not max(words or top, key=lambda token: token[1])[0].startswith(" "):
        return route
    llama_cpp = {"content": "True", "with_pieces": True}
    vllm = {"prompt": "True", "add_special_tokens": False, "return_token_strs": True}
    connection = trials.connection
    found = connection.look_up("/tokenize", {"model": connection.model} | llama_cpp | vllm)
    with suppress(LookupError, TypeError, AttributeError):
        piece = found["token_strs"][0] if "token_strs" in found else found["tokens"][0]["piece"]
        return replace(route, strips_spaces=piece.startswith((" ", "▁")))
    unmet = (
        "The server writes answer words after a space, and does not show whether the paper's rule "
        "would count those. They will be counted, which is right for Llama 2 and Vicuna."
    )
    return replace(route, strips_spaces=True, unmet=route.unmet or unmet)
