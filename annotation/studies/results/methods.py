"""Writes a study's methods paragraph and agreement table (the paper's Table 3)."""

from django.db.models import F

from annotation.models import Correction, Item, Label, Member, Study
from annotation.studies.labelling.stages import passed_todays_practice
from annotation.studies.results.adjudication import standing_rulings
from annotation.studies.results.statistics import Results
from disq import agreement
from disq.agreement import Statistic
from disq.exhibits import latex_text, to_latex
from disq.support.plurals import how_many

_SAMPLES = {
    Study.Sampling.PROPORTIONAL: "a random sample of {size:,} of the {population:,} event pairs of "
    "{corpus} (seed {seed}), stratified in proportion by relation and by the judge's verdict",
    Study.Sampling.EVEN: "a random sample of {size:,} of the {population:,} event pairs of "
    "{corpus} (seed {seed}), spread evenly over relations and the judge's verdicts",
    Study.Sampling.UNCERTAIN: "the {size:,} of the {population:,} event pairs of {corpus} on "
    "which the judge was least sure",
    Study.Sampling.ALL: "all {population:,} event pairs of {corpus}",
    Study.Sampling.MENDED: "all {population:,} event pairs of {corpus} that we had mended",
}
_AUDIT = (
    "To audit a bank of {}, we took {:,} claims that it expects to be true and {:,} that it "
    "expects to be false: those that models' answers or their wording made most suspect, and a "
    "stratified random sample of the rest (seed {}). Annotators were not told which was which. The "
    "figures here are unweighted, so they describe these items, and not the bank. Agreement is "
    "of the claims that are expected to be true."
)


def latex_report(results: Results) -> str:
    paragraph = rf"\paragraph{{Human verification.}} {latex_text(methods_paragraph(results))}"
    return f"{paragraph}\n\n{to_latex(agreement.paper_exhibit(results.ratings))}"


def methods_paragraph(results: Results) -> str:
    sentences = [*_design(results), *_labelling(results), *left_out(results), *_findings(results)]
    return " ".join(dict.fromkeys(filter(None, sentences)))


def _design(results: Results) -> list[str]:
    study, counts = results.study, results.item_counts
    sample = _SAMPLES[Study.Sampling(study.sampling)].format(
        size=counts["sample"], population=study.population, corpus=study.corpus, seed=study.seed
    )
    excluded = study.items.filter(excluded=True).count()
    if study.is_audit:
        return [_AUDIT.format(study.corpus, counts["sample"], counts["counterfactual"], study.seed)]
    return [
        f"To check the verdicts of the judge, {study.judge}, we took {sample}."
        if results.unjudged < counts["sample"]
        else f"We took {sample}.",
        f"Before the start we excluded {how_many(excluded, 'item')}." if excluded else "",
        f"We mixed in {how_many(counts['counterfactual'], 'unmarked counterfactual')}, and hid the "
        "discourse's sense on all items."
        if study.counterfactuals
        else "",
        f"We chose {study.suspected:,} of them because a model believed them true, so they are "
        "no random sample of counterfactuals."
        if study.suspected
        else "",
    ]


def _labelling(results: Results) -> list[str]:
    study, counts = results.study, results.item_counts
    annotators = [person.member for person in results.people if person.labels]
    imported = sum(member.user_id is None for member in annotators)
    from_files = Label.objects.filter(imported_in__study=study, imported_in__withdrawn=False)
    senders = set(from_files.values_list("assignment__member", flat=True).distinct())
    partly = sum(member.user_id is not None and member.pk in senders for member in annotators)
    # An admin or researcher who labels can also open the pages that show verdicts and labels.
    insiders = sum(bool(member.user and member.user.is_researcher) for member in annotators)
    gold = results.gold_accuracy(results.labels["gold"])
    hidden = "the bank's key" if study.is_audit else "the judge's verdict"
    return [
        f"In all, {how_many(len(annotators), 'annotator')} gave {results.labels_given:,} of the "
        f"{how_many(results.labels_wanted, 'Yes/No label')} wanted, "
        f"at {study.overlap} for each item.",
        f"The labels of {'all' if imported == len(annotators) else imported} of them were made "
        "elsewhere and imported."
        if imported
        else "",
        f"Some or all of the labels of {how_many(partly, 'annotator')} with an account were "
        "imported."
        if partly
        else "",
        f"The labelling page showed neither {hidden} nor anyone else's label"
        + (f", though {insiders} of the annotators had access to the results." if insiders else ".")
        if len(annotators) > imported
        else "",
        _practice(results, annotators) if counts["practice"] and annotators else "",
        f"The median time for an item was {results.seconds:.1f} seconds."
        if results.seconds
        else "",
        _said(f"On {how_many(counts['gold'], 'unmarked gold item')}, accuracy was {{}}.", gold),
    ]


def _practice(results: Results, annotators: list[Member]) -> str:
    """Says how the annotators whose labels count got past the practice round."""
    study = results.study
    passed = sum(passed_todays_practice(member, study) for member in annotators)
    admitted = sum(member.admitted for member in annotators)
    untested = sum(member.qualified is None for member in annotators)
    earlier = len(annotators) - passed - admitted - untested
    ways = {
        f"{passed:,} reached the pass mark of {study.pass_mark}%": passed,
        f"{earlier:,} passed an earlier version of it": earlier,
        f"we admitted {admitted:,} who had not passed": admitted,
        f"{untested:,} did not take it": untested,
    }
    return (
        f"The practice round had {how_many(results.item_counts['practice'], 'item')}, with "
        f"feedback. Of the annotators, {'; '.join(way for way, count in ways.items() if count)}."
    )


def left_out(results: Results) -> list[str]:
    """Discloses what was done to the labels and items after people had begun."""
    study = results.study
    people, labels = len(results.set_aside), results.uncounted["set aside"]
    replaced = study.imports.filter(withdrawn=True, replacements__isnull=False).distinct().count()
    withdrawn = results.withdrawn_imports - replaced
    changes = Correction.objects.filter(item__study=study).exclude(old_answer=F("new_answer"))
    changes = changes.filter(item__assignments__answered_at__lt=F("created_at"))
    corrected = " and ".join(
        how_many(count, f"{kind} item")
        for kind in (Item.Kind.GOLD, Item.Kind.PRACTICE)
        if (count := changes.filter(item__kind=kind).values("item").distinct().count())
    )
    sentences = {
        f"We set aside {how_many(people, 'further annotator')}, with "
        f"{how_many(labels, 'label')}, and report every figure without them.": people,
        f"We left out {how_many(results.uncounted['failed practice'], 'label')} by "
        f"{how_many(len(results.failed), 'further annotator')} who failed the practice "
        "round.": results.failed,
        f"We withdrew {how_many(withdrawn, 'imported file')} of labels.": withdrawn,
        f"We replaced {how_many(replaced, 'imported file')} of labels with a later "
        "version.": replaced,
        f"We left out {how_many(results.past_the_overlap, 'label')} that came after an item had "
        "all its labels.": results.past_the_overlap,
        f"We corrected the right answer of {corrected}, and marked everyone again.": corrected,
        f"We later edited or excluded the pair of {how_many(len(results.mended), 'item')}; the "
        "figures here are for the text that was shown.": results.mended,
    }
    return [sentence for sentence, applies in sentences.items() if applies]


def _findings(results: Results) -> list[str]:
    raw, weighted = results.in_sample(), results.in_corpus()
    counterfactuals = results.share_of_yes(results.labels["counterfactual"])
    rulings = len(standing_rulings(results.study))
    unreadable, runners_up = results.unreadable_verdicts, len(results.runners_up)
    of_the_judge = [
        _said("In the sample, the judge's success rate was {}.", raw.success_rate),
        _said("Its recall was {}.", raw.recall) or raw.recall.why_not,
        _said(
            "Weighted back to the corpus by inclusion probability, its success rate was {}.",
            weighted.success_rate,
        )
        or weighted.success_rate.why_not,
        _said("Its weighted recall was {}.", weighted.recall),
    ]
    return [
        _said("Cohen's kappa between each sampled pair's first two labels was {}.", results.kappa),
        _said(
            "Before any adjudication, Krippendorff's alpha among the annotators was {}.",
            agreement.alpha(results.ratings.people),
        ),
        *([] if results.study.is_audit else of_the_judge),
        f"The judge's statistics leave out {how_many(unreadable, 'unreadable verdict')}."
        if unreadable
        else "",
        f"The sample has {how_many(runners_up, 'runner-up', 'runners-up')}, which the "
        "judge believed, but passed over for a likelier pair. Agreement with the judge leaves "
        "runners-up out, and its recall counts them as not found."
        if runners_up
        else "",
        f"The judge was not asked about {how_many(results.unjudged, 'mended pair')}, which its "
        "statistics leave out."
        if results.unjudged
        else "",
        _said("The share of Yes among the labels on counterfactuals was {}.", counterfactuals),
        f"A third annotator decided {how_many(len(results.thirds), 'item')} whose two labels "
        "differed; the figures above are of the first two labels."
        if results.thirds
        else "",
        f"We then adjudicated {how_many(rulings, 'item')}." if rulings else "",
        "Intervals allow for items that share a discourse.",
    ]


def _said(sentence: str, statistic: Statistic) -> str:
    if statistic.estimate is None:
        return ""
    return sentence.format("{:z.3f} (95% interval {:z.3f} to {:z.3f})".format(*statistic.estimate))
