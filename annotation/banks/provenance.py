"""What a bank records of each pair, and what an imported bank's record still says."""

from typing import Any

from annotation.banks.policies import Case, Rules
from annotation.models import Verdict
from disq import records
from disq.banks.decisions import Decision, audited_by

_OF_THE_JUDGE = ("judge", "verdict", "probability")


def kept_provenance(pair: records.Pair) -> dict[str, Any]:
    """What to store of a file's provenance. A pair marked as not salient has lost its basis."""
    lost = () if pair.salient else ("basis", *_OF_THE_JUDGE)
    return {key: value for key, value in pair.provenance.items() if key not in lost}


def imported_verdict(pair: records.Pair) -> dict[str, Any]:
    """The fields of the imported judge's verdict: the file's own, or else its `salient`."""
    kept, listed = kept_provenance(pair), Verdict.Value.YES if pair.salient else Verdict.Value.NO
    return {"value": kept.get("verdict", listed.value), "probability": kept.get("probability")}


def provenance(
    rules: Rules, case: Case, basis: str, own: Decision, choosers: list[str]
) -> dict[str, Any]:
    """The record of a pair that enters. `own` is the part of its decision that was made here.

    `choosers` are the models that chose the suspects of the corpus's audits.
    """
    pair, decision, imported = case.pair, case.decision, case.pair.provenance
    found = {"basis": basis, "extractor": imported.get("extractor") or pair.event1.extractor}
    if rules.judge_is_file and "basis" in imported:
        found |= {key: imported[key] for key in _OF_THE_JUDGE if key in imported}
    elif rules.judge and case.verdict:
        said = (rules.judge.name, case.verdict.value, case.verdict.probability)
        found |= dict(zip(_OF_THE_JUDGE, said, strict=True))
    ruling = imported.get("ruling") if own.ruling is None else own.ruling
    adjudicated = ruling is not None or imported.get("adjudicated", False)
    found |= {"yes_labels": decision.yes, "no_labels": decision.no, "adjudicated": adjudicated}
    where_known = {
        "studies": ";".join(decision.studies) or None,
        "ruling": ruling,
        "gold_answer": decision.gold_answer,
        "source_label": imported.get("source_label"),
        "edited": pair.edited or imported.get("edited"),
        "audited_by": ";".join(sorted({*choosers, *audited_by([imported])})) or None,
    }
    return found | {key: value for key, value in where_known.items() if value is not None}
