import json
import re
import sqlite3
from itertools import product

import pytest

from disq.backends.answer_words import read_text, read_tokens, reading_key
from disq.banks.bank import make_bank
from disq.errors import DisqError
from disq.judging import Case, load_examples
from disq.judging.prompts import prompt_for, prompts_hash, read_reasoning
from disq.languages import language_code, language_named_by, looks_english
from disq.questioning.generator import FEATURES, LAYOUTS, PARAPHRASES, Variant
from disq.questioning.identity import Kind, questions_hash
from disq.questioning.protocol import PROTOCOLS, Protocol, load_protocol, statement
from disq.questioning.protocol_files import read_text as read_protocol
from disq.questioning.protocol_files import shipped_text
from disq.senses import RST_SENSES, SENSES
from tests.release.kept import FIXTURES, unpack
from tests.support.banks import (
    CONTRAST,
    LISTED,
    REASON,
    RESULT,
    bank_of,
    discourse,
    questions,
    warnings_of,
)

STANDARD, GERMAN = load_protocol(), load_protocol("standard-de")
TRANSLATIONS = ("standard-de", "standard-es", "standard-zh")
EXTENDS = 'extends = "standard"\n'
VARIANTS = [Variant(*choice) for choice in product(LAYOUTS, PARAPHRASES, FEATURES)]


def own(text):
    return Protocol(read_protocol(text, "mine.toml"))


def kinds_of(discourses):
    return {Kind(d.sense, d.other_senses) for d in discourses}


def prompts(discourses, protocol, variant=Variant()):  # noqa: B008
    return {q.id: q.prompt_after(False) for q in questions(discourses, protocol, variant)}


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The protocols that the first release stored, by name."""
    folder = tmp_path_factory.mktemp("release")
    unpack(FIXTURES / "0.1.0", "data-folder", folder)
    with sqlite3.connect(next(folder.glob("*.sqlite3"))) as database:
        rows = database.execute("SELECT protocol_data FROM evaluation_experiment").fetchall()
    return {each.name: each for each in (Protocol(json.loads(data)) for (data,) in rows)}


@pytest.mark.parametrize("name", ["standard", "paper"])
def test_every_earlier_sense_is_asked_as_the_release_asked_it(released, name):
    stored = released[name]
    later = load_protocol(name) if name == "paper" else LISTED
    today = Protocol(later.data | {"wording": stored["wording"]})
    senses = [sense for sense in SENSES if sense not in RST_SENSES]
    rows = [discourse(sense, f"A{n}", number=n, context="C") for n, sense in enumerate(senses)]
    twice = [discourse(sense, number=90 + n) for n, sense in enumerate((REASON, CONTRAST))]
    bank = make_bank("all", [*rows, *twice]).discourses
    for variant in VARIANTS:
        assert prompts(bank, stored, variant) == prompts(bank, today, variant)
    assert reading_key(stored.reading()) == reading_key(today.reading()) == name
    assert questions_hash(stored, kinds_of(bank)) == questions_hash(today, kinds_of(bank))


@pytest.mark.parametrize(
    ("change", "same"),
    [
        ('[phrases.similar]\nplain = "Is {a} like {b}?"', True),
        ('[phrases.reason]\nstatement = "{a} explains {b}"', True),
        ('[senses."Comparison.Contrast"]\nsubject = 1', True),
        ('[phrases.result]\np2 = "Does {a} follow from {b}?"', False),
        ('[phrases.exemplified]\nplain = "Is {a} shown by {b}?"', True),
        ('[together]\nsimilar = ["reason"]', True),
        ('[together]\nreason = ["~reason"]', False),
        (f'[senses."{RESULT}"]\nweight = 9', False),
        (f'[senses."{RESULT}"]\ncounterfactuals = ["reason"]', False),
        (f'[senses."{REASON}"]\nsubject = 1', False),
        ('[answers]\ntrue = ["True"]', False),
        ('[frame]\nquestion = "Q: {question}"', False),
        ("[options]\nlower_case_events = true", False),
    ],
)
def test_only_a_change_to_a_banks_questions_changes_their_hash(change, same):
    kinds = kinds_of(bank_of(REASON, RESULT).discourses)
    assert (questions_hash(own(EXTENDS + change), kinds) == questions_hash(STANDARD, kinds)) == same


def test_a_rule_for_another_sense_of_the_same_arguments_counts():
    kinds = kinds_of([discourse(REASON, other_senses=(CONTRAST,)), discourse(RESULT)])
    changed = own(f'{EXTENDS}[senses."{CONTRAST}"]\ntargeted = "result"')
    assert questions_hash(changed, kinds) != questions_hash(STANDARD, kinds)


@pytest.mark.parametrize("name", PROTOCOLS)
def test_a_copy_of_a_shipped_file_is_that_protocol_until_it_is_edited(name, tmp_path):
    path = tmp_path / "copy.toml"
    path.write_bytes(shipped_text(name).replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_protocol(path) == load_protocol(name)
    path.write_text(shipped_text(name).replace('task = "', 'task = "!', 1), "utf-8-sig")
    assert load_protocol(str(path)).name == f"{name} (edited)"


@pytest.mark.parametrize("name", TRANSLATIONS)
def test_a_translation_asks_every_sense_with_no_english(name):
    protocol = load_protocol(name)
    assert protocol["senses"] == STANDARD["senses"]
    assert protocol.statements["phrases"].keys() == STANDARD.statements["phrases"].keys()
    rows = [discourse(s, "1", "2", n, context="3") for n, s in enumerate(protocol.senses)]
    english = re.compile(r"(?i)\b(true|false|sent1|event|question|answer|the|is|does|context)\b")
    for variant in VARIANTS:
        asked = prompts(rows, protocol, variant)
        assert not english.search("\n".join(asked.values()))
        assert len({p for key, p in asked.items() if key.startswith("D-0-")}) == 12
    assert "A model wrote" in warnings_of(rows, protocol, Variant())[-1]


def test_a_german_prompt_with_history():
    row = discourse(REASON, "Die Straße war nass", "Es hatte geregnet")
    prompt = prompts([row], GERMAN, Variant(feature="history"))["D-0-e-0-CTQ-0"]
    assert prompt.partition("\n\n")[2] == (
        "Satz1: Die Straße war nass\nSatz2: Es hatte geregnet\n"
        "Ereignis 1: Die Straße war nass\nEreignis 2: Es hatte geregnet\n"
        "Frage: Ist Ereignis 2 der Grund für Ereignis 1? Falsch\n"
        "Frage: Ist Ereignis 1 das Ergebnis von Ereignis 2?"
    )
    form = GERMAN.targeted_form(REASON)
    assert (
        statement(form, statements=GERMAN.statements) == "Ereignis 2 ist der Grund für Ereignis 1"
    )


def test_a_file_that_quotes_its_events_does_not_also_list_them():
    quoting = own(EXTENDS + '[frame]\nevent = "<{text} {number}>"')
    assert prompts([discourse(REASON, "A", "B")], quoting)["D-0-e-0-TQ-0"].endswith(
        "Sent2: B\nQuestion: Is <B 2> the reason for <A 1>?"
    )


def test_a_translation_may_leave_out_senses_and_paraphrases():
    text = shipped_text("standard-de").partition("[phrases.evidence]")[0]
    short = own(re.sub(r"(?m)^p2 = .*", "", text))
    assert set(STANDARD.senses) - set(short.senses) == set(RST_SENSES)
    with pytest.raises(DisqError, match=r"has no phrases\.reason\.p2"):
        warnings_of([discourse(REASON)], short, Variant(paraphrase="p2"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (EXTENDS + "name = ", "not valid TOML"),
        (EXTENDS + "\n[frame\n", "line 3"),
        ("", 'language: This is missing. Add it, or begin with extends = "standard"'),
        ('extends = "../x"', "extends: Choose from standard"),
        (EXTENDS + "as_released = true", "as_released: There is no such key"),
        (EXTENDS + 'name = "a/b"', "name: A name is"),
        (EXTENDS + 'language = "French"', "language: 'French' is no language code"),
        (EXTENDS + 'language = "fr"', "wording: This is missing"),
        (EXTENDS + "wording = 3", "wording: This must be a table"),
        (
            EXTENDS + '[wording]\ntsak = "x"',
            "wording.tsak: There is no such key. Did you mean 'task'",
        ),
        (EXTENDS + '[wording]\ntask = "\\u0000"', "wording.task: this holds a zero byte"),
        (EXTENDS + f'[frame]\nevent = "{{number}}{"{text}" * 21}"', "at most 20 times"),
        (EXTENDS + f'[frame]\nquestion = "{"{question}" * 21}"', "at most 20 times"),
        (
            EXTENDS + f'[frame]\nevent = "{{number}}{"{text}" * 15}"\n'
            f'question = "{"{question}" * 15}"',
            "over 200 times",
        ),
        (EXTENDS + f'[phrases.reason]\np1 = "{{b}}{"{a}" * 21}"', "at most 20 times"),
        (EXTENDS + f'[frame]\nevent = "{{number}}{"a" * 4990}"', "over the limit of 10,000"),
        (EXTENDS + '[phrases.reason]\np1 = "Is {a} it?"', "phrases.reason.p1: This must hold {a}"),
        (EXTENDS + '[phrases.reason]\np1 = "{a.upper} {b}"', "phrases.reason.p1: This must hold"),
        (EXTENDS + '[phrases.reason]\np1 = "{a:>999} {b}"', "phrases.reason.p1: This must hold"),
        (EXTENDS + '[frame]\ncontext = "{context"', "frame.context: This must hold"),
        (EXTENDS + '[phrases.raeson]\nplain = "{a}, {b}"', "phrases.raeson: No sense asks"),
        (EXTENDS + '[phrases.result]\nplain = "Is {a} the reason for {b}?"', "has the same text"),
        (EXTENDS + '[phrases.reason]\nconverse_of = "result"', "is a converse itself"),
        (EXTENDS + '[answers]\ntrue = ["No"]', "answers: 'no' and 'no' cannot be told apart"),
        (EXTENDS + "[answers]\nfalse = []", "answers.false: List some"),
        (EXTENDS + '[answers]\nreading = "own"', "answers.reading: Choose"),
        (EXTENDS + '[judge]\nyes = "No"', "judge.yes: This must be a word for true"),
        (EXTENDS + f'[senses."{REASON}"]\nsubject = true', f'"{REASON}".subject: This must be'),
        (EXTENDS + f'[senses."{REASON}"]\nsubject = 3', f'"{REASON}".subject: This is the'),
        (EXTENDS + f'[senses."{REASON}"]\ntargeted = "why"', "targeted: There is no phrase 'why'"),
        (EXTENDS + f'[senses."{REASON}"]\ncounterfactuals = ["reason"]', "is asked twice"),
        (EXTENDS + f'[senses."{REASON}"]\ncounterfactuals = []', "List at least one"),
        (EXTENDS + f'[senses."{REASON}"]\nweight = 0', "weight: This is a whole number from 1"),
        (EXTENDS + '[together]\nreason = ["=befor"]', "no relation 'befor'. Did you mean 'before'"),
        (EXTENDS + '[together]\nresult = ["before"]', "together.result: There is no relation"),
        (EXTENDS + "[options]\nnumber_events_by_position = true", "Put {text} in frame.event"),
        (EXTENDS + '[frame]\nevent = "it"', "frame.event: This must hold {number}"),
        (
            EXTENDS + '[senses.Contrast]\nsubject = 1\ntargeted = "a"\ncounterfactuals = []',
            "senses.Contrast: There is no such sense",
        ),
    ],
)
def test_a_faulty_file_is_refused_with_the_place(text, message):
    with pytest.raises(DisqError, match=r"^mine\.toml.*" + re.escape(message)):
        own(text)


@pytest.mark.parametrize(
    ("name", "tokens", "expected"),
    [
        ("de", {" Wahr": 0.25, "ja": 0.125, "Fal": 0.25, "True": 0.25}, (True, 0.375, 0.25)),
        ("es", {"SÍ": 0.125, "Verd": 0.125, "Si": 0.125, " Falso": 0.5}, (False, 0.25, 0.5)),
        ("zh", {"正确": 0.25, "错": 0.125, "错误": 0.25, "是否": 0.25}, (False, 0.25, 0.375)),
        ("zh", {"True": 0.5}, (None, 0, 0)),
    ],
)
def test_first_tokens_are_read_in_the_protocols_words(name, tokens, expected):
    reading = load_protocol(f"standard-{name}").reading()
    answer = read_tokens(tokens.items(), reading.rule, reading.words)
    assert (answer.value, answer.p_true, answer.p_false) == expected
    assert reading_key(reading) != reading_key(STANDARD.reading())


@pytest.mark.parametrize(
    ("name", "reply", "value"),
    [
        ("de", "Wahr", True),
        ("de", "**Falsch**, denn es regnete nicht.", False),
        ("de", "Ich denke nach. Die Antwort lautet: „Wahr“.", True),
        ("de", "Wahr oder Falsch? Falsch.", False),
        ("de", "Wahr oder Falsch?\nAntwort: Falsch", False),
        ("de", "Wahr, Falsch", None),
        ("de", "Wahrscheinlich.", None),
        ("de", "Die Aussage ist nicht wahr.", False),
        ("de", "Ja, die Aussage ist falsch.", None),
        ("de", "True", None),
        ("es", "¡Sí!", True),
        ("es", "La respuesta es falsa.", False),
        ("es", "No lo sé.", None),
        ("zh", "正确。", True),
        ("zh", "不正确，因为没有下雨。", False),
        ("zh", "根据文本，答案是错误。", False),
        ("zh", "答案是：错误", False),
        ("zh", "答案是：我不知道", None),
        ("zh", "答案：是", True),
        ("zh", "是否正确很难说。", None),
        ("zh", "正确还是错误？", None),
    ],
)
def test_a_reply_is_read_in_the_protocols_words(name, reply, value):
    assert read_text(reply, load_protocol(f"standard-{name}").reading().words).value is value


def test_a_judge_is_asked_and_read_in_the_protocols_words():
    case, examples = Case(REASON, "Es ist nass", "Es regnete", "nass", "regnete"), load_examples()
    assert prompt_for(case, "direct", examples, protocol=GERMAN).endswith(
        "Ereignis 2: regnete\nBehauptung: Ereignis 2 ist der Grund für Ereignis 1.\n\n"
        "Trifft die Behauptung in diesem Fall zu? Antworte mit Ja oder Nein.\nUrteil:"
    )
    assert prompts_hash("direct", examples, GERMAN) != prompts_hash("direct", examples)
    assert read_reasoning("Vorhersage: Ja.\n**Urteil:** Nein", case, GERMAN) is False
    assert read_reasoning("Urteil: Ja oder Nein", case, GERMAN) is None
    assert read_reasoning("预测：否\n最终结论：是。", case, load_protocol("standard-zh")) is True


def test_language_codes():
    codes = [language_code(code) for code in ("deu", " DE ", "zho", "pt_br")]
    assert codes == ["de", "de", "zh", "pt-BR"]
    for code in ("", "German", "中文", "und"):
        with pytest.raises(DisqError, match="no language code"):
            language_code(code)
    assert language_named_by(["data/eus.rst.ert_dev.rels", "notes.txt"]) == "eu"
    assert language_named_by(["deu.rst.pcc.rels", "spa.rst.sctb.rels"]) == ""


@pytest.mark.parametrize(
    ("text", "english"),
    [
        ("Prices rose sharply last quarter", True),
        ("We flew from Los Angeles to Las Vegas and back", True),
        ("Ich glaube, dass das stimmt", False),
        ("Creo que la lluvia es buena", False),
        ("Bugün hava çok güzel ama yarın yağmur yağacak gibi görünüyor sanki", False),
        ("昨天下雨了", False),
        ("ירד גשם", False),
    ],
)
def test_text_that_does_not_look_english(text, english):
    assert looks_english(text) == english
