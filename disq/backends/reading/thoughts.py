"""Separates a model's reasoning from its reply, in each model family's markup."""

import re

_TAGS = "think|thinking|thought|thoughts|reasoning|reflection|scratchpad|seed:think"
_OPENING = re.compile(
    rf"<(?:{_TAGS})>|\[think\]|◁think▷|<\|(?:begin_of_thought|start_thinking)\|>"
    r"|(?:<\|channel\|>|<\|channel>)(?:analysis|thought)(?:<\|message\|>)?"
    r"|\Aanalysis(?-i:(?=[A-Z]))",  # gpt-oss, when a server strips its special tokens
    re.IGNORECASE,
)
_CLOSING = re.compile(
    rf"</(?:{_TAGS})>|\[/think\]|◁/think▷|<\|(?:end_of_thought|end_thinking)\|>|<channel\|>"
    r"|(?:<\|end\|>\s?<\|start\|>assistant)?<\|channel\|>final[^<]{0,20}<\|message\|>"
    r"|assistantfinal",
    re.IGNORECASE,
)
_CONTROL = re.compile(r"<[|｜][\w▁]{1,30}[|｜]>|</s>|<end_of_turn>")
# A model with a wrong stop token goes on past one of these, and invents further turns.
_END_OF_TURN = re.compile(
    r"<\|(?:im_end|eot_id|end_of_text|endoftext|return|user|end_of_turn_token)\|>|<end_of_turn>"
    r"|<turn\|>|<｜(?:end▁of▁sentence|user)｜>|<\|(?:im_start|start_header_id|start)\|>user|\[INST\]"
    r"|<\|end\|>(?!\s?<\|(?:start|channel)\|>)|</s>",
    re.IGNORECASE,
)
_NEXT_SPEAKER = re.compile(r"\n(?:#{1,3} ?)?(?:user|human)(?::|\n)", re.IGNORECASE)


def own_turn(reply: str) -> str:
    """Cut a reply off where the model's turn ends, if it goes on from there."""
    has_strikes = "<s>" in reply.partition("</s>")[0]  # in HTML, </s> ends no turn
    ends = (end for end in _END_OF_TURN.finditer(reply) if end[0] != "</s>" or not has_strikes)
    if end := next(ends, None):
        reply = reply[: end.start()]
    if opens_thoughts(reply):
        return reply
    # A server may have removed the special tokens, and left the speaker's name.
    thoughts_end = max((closing.end() for closing in _CLOSING.finditer(reply)), default=0)
    speaker = _NEXT_SPEAKER.search(reply, thoughts_end)
    return reply[: speaker.start()] if speaker else reply


def split_thoughts(reply: str) -> tuple[str, str]:
    """Return (reasoning, text). The opening tag may be missing, and so may the closing one."""
    closings = list(_CLOSING.finditer(reply))
    thoughts, text = "", reply
    if closings:
        thoughts, text = reply[: closings[-1].start()], reply[closings[-1].end() :]
        first = _OPENING.search(thoughts)
        if first and not text.strip():  # the answer came first, and its reasons afterwards
            thoughts, text = thoughts[first.start() :], thoughts[: first.start()]
    if unclosed := _OPENING.search(text):
        thoughts, text = f"{thoughts}\n{text[unclosed.end() :]}", text[: unclosed.start()]
    if closings or unclosed:
        text = text.strip()
    thoughts = _CLOSING.sub("\n", _OPENING.sub("", thoughts))
    return _CONTROL.sub("", thoughts).strip(), _CONTROL.sub("", text)


def opens_thoughts(text: str) -> bool:
    """Tell whether a text ends inside a model's reasoning."""
    return bool(_OPENING.search(_CLOSING.split(text)[-1]))
