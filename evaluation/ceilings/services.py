"""Making a ceiling study: a sample of a bank's questions, put to people as a model gets them."""

from collections.abc import Iterable, Iterator, Sequence

from annotation.banks.selectors import StoredBank
from annotation.models import Bank, Item, Pair, Study, User
from annotation.platform.protocols.selectors import protocol_to_ask
from annotation.studies.design.services import MAX_ITEMS, store_study
from disq.banks.questionnaire import Questionnaire
from disq.banks.selection import Selection
from disq.errors import DisqError
from disq.questioning.generator import Question, Variant
from disq.senses import relation_of
from disq.stats.sampling import shuffled
from disq.support.grouping import grouped

MAX_PRACTICE = 50
GUIDELINES = """\
You will see the questions that we put to language models, word for word. Each has two pieces of \
text, and asks whether two events in them are related in a certain way.

- Answer **{yes}** (the key Y) or **{no}** (the key N), from the text on the screen alone.
- The same text comes back several times, with another question. Answer each one afresh.
- If you are unsure, give the likelier answer. Flag a question that makes no sense, and then \
answer it too.
"""


def create_ceiling(
    user: User | None,
    *,
    name: str,
    bank: Bank,
    sample: int,
    protocol: str = "",
    seed: int = 0,
    overlap: int = 3,
    practice: int = 0,
    annotators: Iterable[User] = (),
    start: bool = True,
) -> Study:
    """Create a study of all the questions that a run with this sample and seed is asked."""
    if bank.corpus is None:
        raise DisqError(f"{bank} was read from a file for a run. Import that file as a corpus.")
    stored, selection = StoredBank(bank), Selection(sample=sample, seed=seed)
    asked = Questionnaire.of(stored, protocol_to_ask(protocol, bank.language), Variant(), selection)
    asked.check()
    questions = list(asked.questions())
    if len(questions) > MAX_ITEMS:
        raise DisqError(f"A study can have {MAX_ITEMS:,} questions at most. Draw a smaller sample.")
    study = Study(
        created_by=user,
        name=name,
        corpus=bank.corpus,
        bank=bank,
        protocol_data=asked.protocol.data,
        sampling=Study.Sampling.PROPORTIONAL,
        size=len({question.discourse for question in questions}),
        population=bank.discourse_count,
        seed=seed,
        overlap=overlap,
    )
    study.guidelines = GUIDELINES.format(**study.answer_words)
    items = _items(study, spread_apart(questions, seed), Item.Kind.SAMPLE)
    items += _items(study, list(_practice(asked, questions, practice, seed)), Item.Kind.PRACTICE)
    return store_study(user, study, items, annotators, start)


def spread_apart(questions: Sequence[Question], seed: int) -> list[Question]:
    """Order questions in rounds, each with one question of every pair, always in the same turn."""
    by_pair = grouped(questions, lambda question: (question.discourse, question.pair))
    pairs = shuffled([shuffled(own, f"{seed}:{key}") for key, own in by_pair.items()], seed)
    return [own[turn] for turn in range(max(map(len, pairs))) for own in pairs if turn < len(own)]


def _practice(
    asked: Questionnaire, sampled: list[Question], count: int, seed: int
) -> Iterator[Question]:
    """Yield true and false questions in turn, each from another discourse outside the sample."""
    if not count:
        return
    texts = {question.arguments for question in sampled}
    # A discourse with a sampled one's arguments would give answers away.
    firsts = (next(asked.questions([each]), None) for each in asked.bank.select())
    spare = [first.discourse for first in firsts if first and first.arguments not in texts]
    if len(spare) < count:
        raise DisqError(
            f"Practice needs a discourse outside the sample for each question, and {len(spare):,} "
            "are left. Ask for fewer, or draw a smaller sample."
        )
    for turn, number in enumerate(shuffled(spare, f"{seed}:practice")[:count]):
        own = shuffled(list(asked.questions(asked.bank.select([number]))), f"{seed}:{number}")
        yield next((each for each in own if each.targeted == (turn % 2 == 0)), own[0])


def _items(study: Study, questions: list[Question], kind: str) -> list[Item]:
    pairs = Pair.objects.live().filter(
        discourse__corpus=study.corpus, discourse__number__in={q.discourse for q in questions}
    )
    live = {(d, n): pk for pk, d, n in pairs.values_list("pk", "discourse__number", "number")}
    if changed := {(q.discourse, q.pair) for q in questions} - live.keys():
        raise DisqError(
            f"Review has changed or excluded {len(changed):,} of these pairs since {study.bank} "
            "was frozen. Freeze a new version, and ask people about that."
        )
    clusters = {question.arguments: question.discourse for question in questions}
    return [
        Item(
            study=study,
            pair_id=live[question.discourse, question.pair],
            form=question.id.split("-", 4)[-1],
            prompt=question.prompt,
            targeted=question.targeted,
            name=question.id,
            kind=kind,
            position=position,
            relation=relation_of(question.sense),
            cluster=clusters[question.arguments],
            right_answer=question.targeted if kind == Item.Kind.PRACTICE else None,
        )
        for position, question in enumerate(questions)
    ]
