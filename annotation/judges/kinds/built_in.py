"""The built-in judge, which accepts the likeliest pair of a discourse if it is sure enough."""

from collections.abc import Iterator, Sequence

from django.conf import settings
from django.db.models import QuerySet

from annotation.judges.kinds.base import FEWEST_TO_WARN, Judging, Kind, Tally
from annotation.models import Corpus, Judge, Pair, State, Verdict
from disq.errors import DisqError
from disq.judging.builtin import THRESHOLD, accepted, load_judge
from disq.support.grouping import grouped
from disq.support.hashing import data_hash

NAME = "built-in"
CHUNK_DISCOURSES = 64
YES, NO = Verdict.Value.YES, Verdict.Value.NO


def built_in_judging(threshold: float | None = None) -> Judging:
    model = {"name": NAME, "dtype": "auto", "endpoint": None}
    chosen = THRESHOLD if threshold is None else float(threshold)
    return Judging(model, Judge.Mode.BUILT_IN.value, threshold=chosen)


class BuiltIn(Kind):
    modes = (Judge.Mode.BUILT_IN,)

    def facts(self, judge: Judge) -> dict[str, str]:
        return {
            "Model": "Built in. It finds the events that carry a link, whatever the sense",
            "Revision": judge.revision,
            "Threshold": f"{judge.settings['threshold']:g}",
        }

    def warnings(self, tally: Tally) -> list[str]:
        judge = tally.judge
        if judge.corpus.has_whole_events():
            return [
                f"Whole arguments give {judge} no pairs to choose between, so it can only drop "
                "discourses. To keep them all, freeze with the policy 'all'."
            ]
        if tally.discourses >= FEWEST_TO_WARN and tally.unaccepted > tally.discourses / 2:
            return [
                f"{judge} is unsure of most discourses ({tally.unaccepted:,} of "
                f"{tally.discourses:,}), and a bank leaves those out. A threshold below "
                f"{judge.settings['threshold']:g} keeps more of them, with more wrong pairs."
            ]
        return []

    def accepted(self, judge: Judge, verdicts: Sequence[Verdict]) -> list[bool]:
        return accepted([one.probability or 0 for one in verdicts], judge.settings["threshold"])

    def check(self, corpus: Corpus, judging: Judging) -> None:
        if not corpus.is_english:
            raise DisqError(
                f"The built-in judge knows only English, and the language of {corpus} is "
                f"{corpus.language}. Name a language model as the judge (`--model`), or freeze "
                "every pair (`--policy all`)."
            )
        if judging.threshold is None or not 0 <= judging.threshold <= 1:
            raise DisqError(f"The threshold is {judging.threshold}. Choose one from 0 to 1.")

    def identify(self, corpus: Corpus, judging: Judging, revision: str = "") -> Judge:
        self.check(corpus, judging)  # its language may have been corrected since the job began
        weights, threshold = load_judge(settings.DISQ_DEVICE).name, judging.threshold
        return Judge(
            corpus=corpus,
            name=NAME if threshold == THRESHOLD else f"{NAME}-{threshold:g}",
            mode=judging.mode,
            model_name=weights.partition("@")[0],
            revision=weights,
            settings={
                "identity": data_hash([weights, threshold]),
                "model": judging.model,
                "threshold": threshold,
            },
        )

    def batches(self, judge: Judge, pairs: QuerySet[Pair]) -> Iterator[list[int]]:
        rows = pairs.order_by("discourse__number", "number").values_list("discourse", "pk")
        discourses = list(grouped(rows, lambda row: row[0]).values())
        for start in range(0, len(discourses), CHUNK_DISCOURSES):
            yield [key for own in discourses[start : start + CHUNK_DISCOURSES] for _, key in own]

    def ask(self, judge: Judge, chosen: Judging, pairs: Sequence[Pair]) -> Iterator[Verdict]:
        probability = _probabilities(judge, pairs)
        for discourse, own in grouped(pairs, lambda pair: pair.discourse_id).items():
            # Stored verdicts never change, so a pair that comes later must beat any that has a Yes.
            rivals = judge.verdicts.filter(
                pair__discourse=discourse, pair__state=State.LIVE, value=YES
            )
            new = [Verdict(judge=judge, pair=one, probability=probability[one.pk]) for one in own]
            holds = self.accepted(judge, [*rivals, *new])[-len(new) :]
            for verdict, yes in zip(new, holds, strict=True):
                verdict.value = YES if yes else NO
                verdict.runner_up = not yes and self.accepted(judge, [verdict])[0]
                yield verdict


def _probabilities(judge: Judge, pairs: Sequence[Pair]) -> dict[int, float]:
    """Each pair's probability, by its key. One that another threshold has stored is reused."""
    stored = Verdict.objects.filter(
        pair__in=pairs, judge__mode=judge.mode, judge__revision=judge.revision
    )
    found = {pair: value or 0 for pair, value in stored.values_list("pair", "probability")}
    waiting = grouped((pair for pair in pairs if pair.pk not in found), lambda p: p.discourse)
    if not waiting:
        return found
    model = load_judge(settings.DISQ_DEVICE)
    if model.name != judge.revision:
        raise DisqError(
            f"The built-in judge has been retrained since {judge} began, and one judge never "
            "mixes two models. Start a new judge."
        )
    records = [row.as_record(tuple(p.as_record() for p in own)) for row, own in waiting.items()]
    for own, values in zip(waiting.values(), model.probabilities(records), strict=True):
        found |= {pair.pk: float(value) for pair, value in zip(own, values, strict=True)}
    return found
