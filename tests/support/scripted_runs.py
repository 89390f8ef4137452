"""Stores the runs of scripted readers, with no server."""

import random

from annotation.banks.selectors import StoredBank
from disq.backends import Answer, Conditions
from disq.banks.questionnaire import Questionnaire
from disq.banks.selection import Selection
from disq.questioning.generator import Variant
from disq.questioning.protocol import load_protocol
from disq.runs.record import FinishedRun
from evaluation.runs.importing.services import store_run

PROVENANCE = {"revision": "", "dtype": "", "devices": ["endpoint"], "reads": "text", "chat": True}


def scripted_run(
    bank, model, skill, protocol="standard", sample=None, reasoning="off", refuses=0, **variant
):
    """A reader that is right `skill` of the time, after it has refused the first questions."""
    selection, chance = Selection(sample=sample), random.Random(f"{bank}{model}{skill}{variant}")
    asked = Questionnaire.of(
        StoredBank(bank), load_protocol(protocol), Variant(**variant), selection
    )
    thought = "Hm." if reasoning != "off" else ""
    answered = [
        (q, Answer(q.targeted == (chance.random() < skill), reasoning=thought))
        if number >= refuses
        else (q, Answer(None))
        for number, q in enumerate(asked.questions())
    ]
    facts = PROVENANCE | {"notes": [], "packages": {"disq": "0.0.1"}}
    conditions = Conditions(reasoning)
    made = FinishedRun(model, asked, bank.hash, answered, facts, conditions, "lab", str(selection))
    return store_run(None, made, bank, "scripted").run
