"""Scripted readers of a bank with planted faults. Neither they nor their labels are people's."""

import random

from annotation.banks.selectors import StoredBank
from disq.backends.base import Answer, Conditions
from disq.banks.questionnaire import Questionnaire
from disq.banks.selection import Selection
from disq.questioning.generator import Variant
from disq.questioning.protocol import load_protocol
from disq.runs.record import outside_run
from disq.scoring.answer_files import OutsideAnswers
from evaluation.runs.importing.services import store_run


def asked_of(bank, layout="v1", sample=None):
    selection = Selection(sample=sample)
    return Questionnaire.of(StoredBank(bank), load_protocol(), Variant(layout), selection)


def planted(bank):
    """Every sixth true question and every fortieth false one, by id."""
    originals = [one for one in asked_of(bank).questions() if not one.converse]
    true, false = ([one for one in originals if one.targeted is kind] for kind in (True, False))
    return {one.id: one for one in true[::6] + false[7::40]}


def add_reader(bank, name, skill, faults=(), **asking):
    """Store a reader who sees through the faults with this skill. With none, it says False."""
    asked, chance = asked_of(bank, **asking), random.Random(name)

    def answer(question):
        truth = question.targeted != (question.original_id in faults)
        said = bool(skill) and truth == (chance.random() < skill)
        return Answer(said, reasoning=f"<b>{name}</b> thought about {question.id}")

    answers = OutsideAnswers("a table", [(one, answer(one)) for one in asked.questions()], True)
    selection = Selection(sample=asking.get("sample"))
    run = outside_run(answers, asked, bank.hash, selection, Conditions()).named(name)
    return store_run(None, run, bank, "answers.csv").run


def truth_about(item, faults):
    """The label of an annotator who makes no mistakes."""
    place = item.pair.discourse.number, item.pair.number, item.targeted
    is_faulty = any(
        (one.discourse, one.pair, one.targeted) == place and one.form.key == item.form
        for one in faults.values()
    )
    return "yes" if item.targeted != is_faulty else "no"
