"""Whether a bank can be asked under a protocol and variant."""

from collections import Counter
from collections.abc import Iterable

from disq.errors import DisqError
from disq.languages import same_language
from disq.questioning.claims import Claims
from disq.questioning.generator import Variant
from disq.questioning.giveaways import giveaway_warnings, opening_of
from disq.questioning.protocol import Form, Protocol, shipped_in
from disq.records import MINED, MINED_NOTE, Discourse

LEAST_COVERAGE = 0.97


def check_questions(
    bank: str, discourses: Iterable[Discourse], claims: Claims, variant: Variant
) -> list[str]:
    """Refuse a protocol or variant that the bank cannot support, and return any warnings."""
    protocol = claims.protocol
    check_variant(protocol, variant)
    needed = {"conn": "connective", "context": "context"}.get(variant.feature)
    left_out: Counter[str] = Counter()
    openings = []
    targets: Counter[Form] = Counter()
    false_forms: set[Form] = set()
    asked = lacking = mined = 0
    for discourse in discourses:
        if (form := protocol.targeted_form(discourse.sense)) is None:
            left_out[discourse.sense] += 1
        else:
            asked += 1
            targets[form] += len(discourse.pairs)
            candidates = claims.candidates(discourse.sense, discourse.other_senses)
            if any(claim.form not in false_forms for claim in candidates):  # or skip the slow draw
                for pair in discourse.pairs:
                    false_forms |= {claim.form for claim in claims.about(discourse, pair)[1:]}
            openings.append(opening_of(discourse))
            mined += discourse.relation_type == MINED
            lacking += bool(needed and not getattr(discourse, needed))
    senses = ", ".join(f"{sense} ({count:,})" for sense, count in sorted(left_out.items()))
    if not asked:
        raise DisqError(
            f"The {protocol.name} protocol has no questions for {bank}'s senses: {senses}."
        )
    if lacking == asked:
        raise DisqError(
            f"The {variant.feature} feature needs a {needed}, and no discourse asked from {bank} "
            f"has one. Leave the feature out, or use a bank whose corpus has its {needed}s."
        )
    warnings = [MINED_NOTE] if mined else []
    if left_out:
        warnings.append(
            f"Discourses left out, since {protocol.name} does not ask their sense: {senses}."
        )
    if protocol.draws:
        warnings += coverage_warnings(bank, targets, false_forms)
    if lacking:
        effect = "it is left empty"
        if variant.feature == "conn":
            commas = protocol.options.insert_empty_connective
            effect = "empty commas stand in" if commas else "Arg2 is left alone"
        warnings.append(f"{lacking:,} of {asked:,} discourses have no {needed}; {effect}.")
    if protocol.reworded:
        warnings.append(
            "Reworded: the instruction is not the authors', so scores can differ from their "
            "release's. `disq fetch` brings their wording along with their banks."
        )
    if protocol.model_written:
        warnings.append(f"A model wrote {protocol.name}, and no native speaker has checked it.")
    if variant.feature != "no-text":
        warnings += giveaway_warnings(openings)
    return warnings


def coverage_warnings(bank: str, targets: Counter[Form], false_forms: set[Form]) -> list[str]:
    """Warn if the score leaves out many pairs, because their form is never asked as false."""
    unscored = Counter({form: n for form, n in targets.items() if form not in false_forms})
    if 1 - unscored.total() / max(1, targets.total()) >= LEAST_COVERAGE:
        return []
    outcome = "There is no score" if unscored == targets else "The score leaves them out"
    return [
        f"{unscored.total():,} of {targets.total():,} pairs asked from {bank} have a relation that "
        f"is never asked as false: {', '.join(str(form) for form, _ in unscored.most_common())}. "
        f"{outcome}. It takes more pairs whose own relation rules these out."
    ]


def check_variant(protocol: Protocol, variant: Variant) -> None:
    """Refuse a layout or paraphrase set that a user's protocol leaves out."""
    lacking = [f"layouts.{variant.layout}"] if variant.layout not in protocol["layouts"] else []
    lacking += [
        f"phrases.{name}.{variant.paraphrase}"
        for name, phrase in protocol["phrases"].items()
        if variant.paraphrase not in phrase
    ]
    if lacking:
        raise DisqError(
            f"The {protocol.name} protocol has no {lacking[0]}. Add it to the file, or choose "
            "the layout v1 and the plain phrases."
        )


def language_warnings(bank: str, language: str, protocol: Protocol) -> list[str]:
    """Say so when the questions are not in the language of the text."""
    if same_language(language, protocol.language):
        return []
    own = shipped_in(language)
    return [
        f"The questions are in {protocol.language}, and {bank}'s text is in {language}."
        + (f" The protocol {own.name} asks in {own.language}." if own else "")
    ]
