"""The paper's judge: a language model that is shown worked examples, and then the pair."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import cast

from django.db.models import QuerySet

from annotation.judges.kinds.base import FEWEST_TO_WARN, Judging, Kind, Tally
from annotation.models import Corpus, Judge, Pair, Verdict
from annotation.platform.endpoints.model_choice import model_spec
from annotation.platform.protocols.selectors import can_judge, protocol_for
from annotation.platform.storage.database import storable
from disq import backends, judging
from disq.errors import DisqError
from disq.judging.prompts import prompts_hash
from disq.languages import ENGLISH, same_language
from disq.questioning.protocol import Protocol
from disq.scoring.warnings import LITTLE_PROBABILITY, model_warnings
from disq.senses import RST_SENSES
from disq.support.grouping import grouped
from disq.support.hashing import data_hash
from disq.support.plurals import how_many

CHUNK_CASES = {"direct": 16, "reasoned": 4}  # on a CPU
GPU_FACTOR = 8  # chunks are this many times larger on a GPU or an endpoint
ONE_SIDED = 0.9
_OF_THE_PROBE = re.compile("The server calls this model .*|tokens to think in")
_VALUES = {True: Verdict.Value.YES, False: Verdict.Value.NO, None: Verdict.Value.UNREADABLE}


class InContext(Kind):
    modes = judging.MODES

    def facts(self, judge: Judge) -> dict[str, str]:
        own = judge.settings
        how = f"{own.get('dtype')} on {own.get('device')}"
        if own.get("model", {}).get("endpoint"):
            how = f"on an endpoint that gives {own['reads']}"
        senses = len(own.get("own_examples", ()))
        return {
            "Model": f"{judge.model_name}, {how}",
            "Revision": judge.revision[:16],
            "Examples": f"The user's own for {how_many(senses, 'sense')}"
            if senses
            else "Model-written",
            "Prompt hash": judge.prompt_hash[:16],
        }

    def warnings(self, tally: Tally) -> list[str]:
        judge, read, most = tally.judge, tally.yes + tally.no, max(tally.yes, tally.no)
        found = [f"{judge}: {note}" for note in judge.settings.get("notes", ())]
        if read >= FEWEST_TO_WARN and most >= ONE_SIDED * read:
            found.append(
                f"{judge} says {'Yes' if tally.yes > tally.no else 'No'} to nearly everything "
                f"({most:,} of {read:,}), so it hardly tells salient pairs from the rest. "
                "Use the built-in judge, or a larger model."
            )
        if tally.unreadable:
            found.append(
                f"{tally.unreadable:,} of the replies of {judge} could not be read. "
                "They count as neither Yes nor No, and can be retried."
            )
        if tally.answer_mass is not None and tally.answer_mass < LITTLE_PROBABILITY:
            found.append(
                f"{judge} puts only {tally.answer_mass:.0%} of its probability on Yes and No, "
                "so it may not be answering the question. Try reasoned mode or another model."
            )
        return found

    def check(self, corpus: Corpus, judging: Judging) -> None:
        if judging.protocol and not can_judge(Protocol(judging.protocol)):
            raise DisqError(
                f"The protocol {judging.protocol['name']} lacks the [judge] table or the "
                "statements that a judge reads. Add them, or choose another."
            )

    def identify(self, corpus: Corpus, judging: Judging, revision: str = "") -> Judge:
        info = backends.load(model_spec(judging.model, revision)).info
        chosen = judging.protocol
        protocol = Protocol(chosen) if chosen else protocol_for(corpus.language, can_judge)
        return _described(corpus, judging, info, protocol)

    def batches(self, judge: Judge, pairs: QuerySet[Pair]) -> Iterator[list[int]]:
        ordered = pairs.order_by("discourse__sense", "discourse__number", "number")
        size = CHUNK_CASES[judge.mode] * (1 if judge.settings["device"] == "cpu" else GPU_FACTOR)
        rows = ordered.values_list("discourse__sense", "pk")
        for own in grouped(rows, lambda row: row[0]).values():  # they share their examples
            for start in range(0, len(own), size):
                yield [key for _, key in own[start : start + size]]

    def ask(self, judge: Judge, chosen: Judging, pairs: Sequence[Pair]) -> Iterator[Verdict]:
        stored = judge.settings.get("protocol")
        protocol = Protocol(stored) if stored else judging.STANDARD
        backend = _load_as_before(judge, chosen, protocol)
        mode, examples = cast(judging.Mode, judge.mode), judging.load_examples(chosen.examples)
        earlier = dict(judge.verdicts.filter(pair__in=pairs).values_list("pair", "retries"))
        for retry, own in sorted(grouped(pairs, lambda pair: earlier.get(pair.pk, -1) + 1).items()):
            cases = [_case_of(pair) for pair in own]
            for index, said in judging.judge(backend, cases, mode, examples, retry, protocol):
                yield Verdict(
                    judge=judge,
                    pair=own[index],
                    value=_VALUES[said.holds],
                    probability=said.probability,
                    answer_mass=said.answer_mass,
                    reasoning=storable(said.reasoning),
                    retries=retry,
                )


def is_asked_alike(stored: Judge, found: Judge) -> bool:
    """Whether two judges' endpoint answered their probes alike, if they have one.

    Earlier releases stored no probe, but their notes say which model answered, and if it thought.
    """
    if stored.settings.get("probe") or not found.settings.get("probe"):
        return bool(stored.settings.get("probe") == found.settings.get("probe"))
    notes = ("\n".join(judge.settings.get("notes", ())) for judge in (stored, found))
    then, now = (set(_OF_THE_PROBE.findall(text)) for text in notes)
    return then == now


def _load_as_before(judge: Judge, chosen: Judging, protocol: Protocol) -> backends.Backend:
    """Load a judge's model, unless it would now be asked in another way, or be another model."""
    spec = replace(model_spec(chosen.model, judge.revision), probe=judge.settings.get("probe"))
    backend = backends.load(spec)
    now = _described(judge.corpus, chosen, backend.info, protocol)
    is_same = now.settings["identity"] == judge.settings["identity"]
    if not (is_same and (spec.probe or is_asked_alike(judge, now))):
        raise DisqError(
            f"The dtype, the prompts or the server's replies are no longer as when {judge} began, "
            "and one judge never mixes them. Resume where it began, or start a new judge."
        )
    if backend.info.probe and not spec.probe:
        judge.settings["probe"] = backend.info.probe
        Judge.objects.filter(pk=judge.pk).update(settings=judge.settings)
    return backend


def _case_of(pair: Pair) -> judging.Case:
    discourse, events = pair.discourse, (pair.event1.text, pair.event2.text)
    return judging.Case(discourse.sense, discourse.arg1, discourse.arg2, *events)


def _described(
    corpus: Corpus, chosen: Judging, info: backends.ModelInfo, protocol: Protocol
) -> Judge:
    model, prompts = chosen.model, _prompts_hash(corpus, chosen, protocol)
    info = info.under(backends.Reading())
    # Reasoned verdicts are always read from text, so that is no cause for a warning.
    notes = model_warnings(info) if chosen.mode == "direct" else list(info.notes)
    if info.always_thinks:
        notes.append("The model thinks regardless, so each verdict waits for its reasoning.")
    server = model["endpoint"] and model["endpoint"]["url"]
    identity = [model["name"], server, info.revision, info.dtype, info.reads, prompts]
    name = f"{PurePath(model['name']).name}-{chosen.mode}"
    return Judge(
        corpus=corpus,
        name=name if same_language(protocol.language, ENGLISH) else f"{name}-{protocol.language}",
        mode=chosen.mode,
        model_name=model["name"],
        revision=info.revision,
        prompt_hash=prompts,
        settings={
            "identity": data_hash(identity),
            "model": model,
            "dtype": info.dtype,
            "device": info.device,
            "reads": info.reads,
            "notes": notes,
            "probe": info.probe,
            "own_examples": chosen.examples,
            "protocol": None if protocol.hash == judging.STANDARD.hash else protocol.data,
        },
    )


def _prompts_hash(corpus: Corpus, chosen: Judging, protocol: Protocol) -> str:
    # RST's examples count only in a corpus that needs them, so that judges which were stored
    # before there were any keep their identity.
    examples = judging.load_examples(chosen.examples)
    if not corpus.discourses.filter(sense__in=RST_SENSES).exists():
        examples = {sense: examples[sense] for sense in examples if sense not in RST_SENSES}
    return prompts_hash(cast(judging.Mode, chosen.mode), examples, protocol)
