"""One pair of a run's bank, whose questions and answers show what each score measures."""

from dataclasses import dataclass

from annotation.banks.selectors import bank_discourses
from disq.questioning.generator import Question
from disq.records import Discourse, Pair
from disq.support.grouping import grouped
from evaluation.models import Answer, Run
from evaluation.runs.selectors import answered_questions

_DISCOURSES_TRIED = 20
_WORDS_OF_A_CLAUSE = 4  # a shorter event is often a fragment, which explains nothing
Asked = tuple[Question, Answer]


@dataclass(frozen=True)
class Example:
    discourse: Discourse
    pair: Pair
    targeted: Asked
    converse: Asked
    counterfactual: Asked | None


def example_of(run: Run) -> Example:
    """Choose a short pair from the first discourses. The model's answers play no part in that."""
    first = run.answers.order_by("discourse").values_list("discourse", flat=True).distinct()
    discourses = {d.number: d for d in bank_discourses(run.bank, list(first[:_DISCOURSES_TRIED]))}
    pairs = grouped(
        answered_questions(run, discourses.values()), lambda a: (a[0].discourse, a[0].pair)
    )
    fragments = {
        (number, pair.number)
        for number, discourse in discourses.items()
        for pair in discourse.pairs
        if min(len(event.text.split()) for event in (pair.event1, pair.event2)) < _WORDS_OF_A_CLAUSE
    }
    asked = pairs[min(pairs, key=lambda key: (key in fragments, len(pairs[key][0][0].prompt)))]
    targeted, converse = (each for each in asked if each[0].targeted)
    counterfactuals = [each for each in asked if not each[0].targeted]
    discourse = discourses[targeted[0].discourse]
    return Example(
        discourse,
        discourse.pair_numbered(targeted[0].pair),
        targeted,
        converse,
        next(iter(counterfactuals), None),
    )
