from collections import Counter

import pytest
from django.urls import reverse

from annotation.banks.services import freeze_bank
from annotation.models import Discourse, Item, Judge, Pair, Study, Verdict
from annotation.studies.design import curating
from annotation.studies.design import services as design
from annotation.studies.design.drawing import TARGETED_FORMS, candidates, salient_counterfactuals
from annotation.studies.design.guidelines import default_guidelines, guidelines_html
from annotation.studies.display import locate, pieces
from disq.errors import DisqError
from disq.records import Event
from disq.senses import SENSES
from tests.support.studies import add_known, demo_corpus, make_study
from tests.web.running import questions_of


def names(study, kind="sample"):
    return set(study.items.filter(kind=kind, excluded=False).values_list("name", flat=True))


def model_judge(probability):
    judge = Judge.objects.create(corpus=demo_corpus(), name="model", mode="direct")
    for number, pair in enumerate(Pair.objects.order_by("pk")):
        value = "yes" if probability(number) > 0.5 else "no"
        judge.verdicts.create(pair=pair, value=value, probability=probability(number))
    return judge


@pytest.mark.parametrize("sampling", ["proportional", "even"])
def test_a_sample_is_exact_seeded_and_reaches_every_stratum(sampling):
    first, again, other = (
        make_study(name, 31, seed=seed, sampling=sampling, counterfactuals=7)
        for name, seed in [("a", 1), ("b", 1), ("c", 2)]
    )
    assert (len(names(first)), len(names(first, "counterfactual"))) == (31, 7)
    assert names(first) == names(again) != names(other)
    assert names(first, "counterfactual") == names(again, "counterfactual")
    sample = first.items.filter(kind="sample")
    assert len({(item.relation, item.verdict) for item in sample}) == first.strata == 22
    assert sum(1 / item.probability for item in sample) == pytest.approx(68)


def test_every_pair_and_the_least_sure_pairs():
    everything = make_study("all", None, sampling="all")
    assert Counter(everything.items.values_list("probability", flat=True)) == {1: 68}
    with pytest.raises(DisqError, match="gave no probabilities"):
        make_study("unsure", 3, sampling="uncertain")
    judge = model_judge(lambda number: number / 100)
    unsure = make_study("unsure", 3, sampling="uncertain")
    chosen = judge.verdicts.filter(pair__items__study=unsure)
    assert sorted(chosen.values_list("probability", flat=True)) == [0.49, 0.5, 0.51]


def test_counterfactuals_are_false_by_every_sense_and_keep_off_the_sample():
    study = make_study(size=10, counterfactuals=15)
    items = study.items.filter(kind="counterfactual")
    assert not {i.cluster for i in items} & {i.cluster for i in study.items.filter(kind="sample")}
    assert all(item.verdict == "yes" and not item.targeted for item in items)
    first = Discourse.objects.get(number=0)
    pair = first.pairs.get(number=0).pk
    relations = {"contrast", "against:1", "against:2", "alternative:2", "same situation"}
    assert relations & {*salient_counterfactuals(candidates(study))[pair]}
    Discourse.objects.create(
        corpus=first.corpus,
        number=99,
        arg1=first.arg1,
        arg2=first.arg2,
        sense="Comparison.Contrast",
    )
    false = salient_counterfactuals(candidates(study))[pair]
    assert "reason:2" in false and not relations & {*false}


def test_counterfactual_items_are_those_that_a_run_would_ask():
    bank = freeze_bank(None, demo_corpus())
    asked = {(q.discourse, q.pair, q.form.key) for q in questions_of(bank) if not q.targeted}
    items = make_study(counterfactuals=len(asked)).items.filter(kind="counterfactual")
    assert set(items.values_list("pair__discourse__number", "pair__number", "form")) == asked
    with pytest.raises(DisqError, match=f"only {len(asked)} counterfactuals"):
        make_study("more", counterfactuals=len(asked) + 1)


def test_an_excluded_item_is_replaced_and_can_come_back(admin, as_user):
    study = make_study(size=30, start=False)
    before, item = names(study), study.items.first()
    address = reverse("study-item-change", args=[study.pk, item.pk])
    as_user(admin).post(address, {"action": "exclude"})
    assert len(names(study)) == 30
    assert item.name in before - names(study)
    assert len(before & names(study)) >= 27
    weights = (1 / one.probability for one in study.items.filter(excluded=False))
    assert sum(weights) == pytest.approx(67)
    as_user(admin).post(address, {"action": "restore"})
    assert names(study) == before
    design.open_study(None, study)
    assert (
        "only before the study starts" in as_user(admin).post(address, {"action": "exclude"}).text
    )


def test_gold_comes_from_outside_the_sample_unless_that_has_every_pair():
    study = make_study()
    before = names(study)
    [gold] = add_known(study, "gold", True)
    assert gold.name not in before == names(study)
    everything = make_study("all", sampling="all", start=False)
    [gold] = add_known(everything, "gold", True)
    assert len(names(everything)) == 67
    curating.remove_known_item(None, gold)
    assert len(names(everything)) == 68
    with pytest.raises(DisqError, match="does not ask"):
        curating.add_known_item(
            None, study, gold.pair, kind="gold", right_answer=False, form="contrast"
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 69}, "from 1 to 68"),
        ({"size": None}, "from 1 to 68"),
        ({"counterfactuals": 176}, r"only \d+ counterfactuals"),
        ({"overlap": 0}, "from 1 to 100 labels"),
        ({"name": "taken"}, "already a study"),
        ({"name": "a\0b"}, "control character"),
        ({"name": "x" * 101}, "at most 100"),
        ({"sampling": "best"}, "not a valid choice"),
    ],
)
def test_a_bad_design_is_refused_and_leaves_nothing(options, message):
    make_study("taken", 1)
    with pytest.raises(DisqError, match=message):
        make_study(**options)
    assert (Study.objects.count(), Item.objects.count()) == (1, 1)


def test_a_judge_that_is_still_at_work_is_refused():
    Verdict.objects.filter(judge=model_judge(lambda _: 1)).first().delete()
    with pytest.raises(DisqError, match="has not judged 1 pair"):
        make_study()


def test_pairs_that_no_judge_is_asked_about_do_not_hold_up_a_study():
    judge = model_judge(lambda _: 1)
    discourse = judge.corpus.discourses.first()
    discourse.sense = "Contingency.Cause.NegResult"
    discourse.save()
    judge.verdicts.filter(pair__discourse=discourse).delete()
    assert make_study().judge == judge


def test_an_admin_makes_and_changes_a_study_by_its_forms(admin, annotator, as_user):
    corpus, client = demo_corpus(), as_user(admin)
    form = {"name": "s", "judge": corpus.judges.get().pk, "sampling": "even", "size": 70}
    form |= {
        "seed": 3,
        "overlap": 2,
        "counterfactuals": 0,
        "annotators": [annotator.pk],
        "start": 1,
    }
    assert "from 1 to 68" in client.post(reverse("study-new"), form).text
    page = client.post(reverse("study-new"), form | {"size": 9}, follow=True)
    assert "0 of the 18 labels" in page.text
    study = Study.objects.get(state="open", members__user=annotator)
    settings = {"name": "s", "overlap": 1, "pass_mark": 80, "guidelines": "Be *careful*."}
    address = reverse("study-settings", args=[study.pk])
    assert "can only rise" in client.post(address, settings).text
    client.post(address, settings | {"overlap": 3})
    assert set(study.items.values_list("free", flat=True)) == {3}
    guidelines = as_user(annotator).get(reverse("study-label", args=[study.pk]), follow=True)
    assert "Be <em>careful</em>." in guidelines.text


def test_the_guidelines_have_a_yes_and_a_no_for_every_relation_and_run_nothing():
    text = default_guidelines(SENSES)
    relations = {form.partition(":")[0] for form in TARGETED_FORMS.values()}
    assert text.count("**Yes.**") == text.count("**No.**") == len(relations)
    html = guidelines_html("<script>x</script> [a](javascript:x) ![b](http://example.org/b.png)")
    assert not any(tag in html for tag in ("<script", 'href="javascript', "<img"))


def test_events_are_marked_where_they_can_be_located():
    argument = "The well-known cook, who was late, didn't come."
    marked = [argument[a:b] for a, b in locate(argument, "the well - known cook didn't come")]
    assert marked == ["The well-known cook", "didn't come"]
    assert locate("the car that Jo lent me", "Jo lent me the car") == [(0, 7), (13, 23)]
    assert locate("It lost five games of the season", "The team lost five games") == [(3, 18)]
    assert locate(argument, "the guests went home") == []
    event = Event("", spans=((4, 7), (0, 2), (5, 8)))
    assert pieces("0123456789", event) == [
        *(("01", True), ("23", False), ("456", True), ("7", True), ("89", False))
    ]
