"""The figures, warnings and tables of a study's dashboard."""

from annotation.models import Member
from annotation.studies.design.members import standing_of
from annotation.studies.results.statistics import Results
from disq import agreement
from disq.agreement import Statistic
from disq.agreement.coefficients import people_with_judge
from disq.agreement.report import note_on
from disq.exhibits import Cell, Exhibit, charts
from disq.support.grouping import grouped


def headline_statistics(results: Results) -> dict[str, Statistic]:
    """The figures of the paper's Table 3, for all the people together."""
    if results.study.is_audit:
        return {"Cohen's kappa on the questions that should be true": results.kappa}
    return {
        "Cohen's kappa among people": results.kappa,
        "Cohen's kappa with the judge": people_with_judge(results.ratings).kappa,
        "Success rate": results.in_sample().success_rate,
    }


def doubtful_members(results: Results) -> list[tuple[Member, str]]:
    """The members who give nearly every item one answer, or who fail gold, each with the reason."""
    by_member, found = grouped(results.non_practice_labels, lambda label: label.member), []
    for member in results.members:
        own, reasons = by_member.get(member.pk, []), []
        unexpected = [one for one in own if one.yes != results.expects_yes(one.item)]
        for yes, word in zip((True, False), results.study.answer_words.values(), strict=True):
            same = sum(one.yes == yes for one in own)
            # Nearly all the items may really deserve one answer, so some must speak against it.
            if same >= max(10, 0.95 * len(own)) and sum(one.yes == yes for one in unexpected) >= 3:
                reasons.append(f"said {word} to {same:,} of {len(own):,} items")
        gold, wrong = (
            sum(results.items[one.item].kind == "gold" for one in some)
            for some in (own, unexpected)
        )
        if wrong >= 2 and 100 * (gold - wrong) < results.study.pass_mark * gold:
            reasons.append(f"got {wrong:,} of {gold:,} gold items wrong")
        if reasons:
            found.append((member, ", and ".join(reasons)))
    return found


def further_statistics(results: Results, relation: str = "") -> dict[str, Statistic]:
    ratings = results.ratings_of(relation)
    if results.study.is_audit:
        return {"Alpha among people": agreement.alpha(ratings)}
    raw, weighted = results.in_sample(relation), results.in_corpus(relation)
    return {
        "Success rate in the sample": raw.success_rate,
        "Success rate in the corpus": weighted.success_rate,
        "Recall in the sample": raw.recall,
        "Recall in the corpus": weighted.recall,
        "Alpha among people": agreement.alpha(ratings.people),
        "Alpha with the judge": agreement.alpha(ratings),
    }


def relations_exhibit(results: Results) -> Exhibit:
    names = list(results.ratings.by_relation)
    raw = [results.in_sample(name) for name in names]
    weighted = [results.in_corpus(name) for name in names]
    # A relation's Yes verdicts are one stratum, so weighting cannot change its success rate.
    columns = {
        "Success rate": [quality.success_rate for quality in raw],
        "Recall in the sample": [quality.recall for quality in raw],
        "Recall in the corpus": [quality.recall for quality in weighted],
        "Alpha among people": [agreement.alpha(results.ratings_of(name).people) for name in names],
    }
    estimates = {title: [statistic.estimate for statistic in own] for title, own in columns.items()}
    drawn = {title: estimates[title] for title in list(columns)[:2] if any(estimates[title])}
    return Exhibit(
        slug="relations",
        title="The judge by relation",
        columns=["Relation", "Items labelled", *columns],
        rows=[
            [name, raw[index].items, *(own[index] for own in estimates.values())]
            for index, name in enumerate(names)
        ],
        note=note_on(statistic for own in columns.values() for statistic in own),
        draw=charts.intervals(names, drawn, "") if drawn else None,
    )


def counterfactuals_exhibit(results: Results) -> Exhibit:
    everything, suspected = results.labels["counterfactual"], results.study.suspected
    chosen = (
        f" A model believed {suspected:,} of them true, and those were drawn first, so these "
        "shares say nothing about the bank's other counterfactuals."
    )
    groups = grouped(everything, lambda one: results.study.statement(results.items[one.item].form))
    return Exhibit(
        slug="counterfactuals",
        title="Counterfactuals",
        columns=["Statement", "Items labelled", "Labels", "Labelled Yes"],
        rows=[
            [name, len({one.item for one in own}), len(own), results.share_of_yes(own).estimate]
            for name, own in [("All", everything), *sorted(groups.items())]
        ],
        note="These statements are meant to be false. One that people find true leaves the "
        "verified bank, with its converse. They count in no figure of agreement."
        + (chosen if suspected else ""),
    )


def people_exhibit(results: Results) -> Exhibit:
    columns = ["Rater", "Name", "Standing", "Labels", "Skips", "Flags", "Seconds an item"]
    rows: list[list[Cell]] = []
    for person in results.people:
        member = person.member
        rows.append([member.pseudonym, member.name, standing_of(member)])
        rows[-1] += [person.labels, person.skips, person.flags, person.seconds]
        if results.item_counts["gold"]:
            rows[-1] += [person.gold_items, person.gold_accuracy.estimate]
    if results.item_counts["gold"]:
        columns += ["Gold items", "Gold accuracy"]
    note = "Seconds are the median time on screen. This table alone has people's names."
    return Exhibit("people", "Progress by person", columns, rows, note)
