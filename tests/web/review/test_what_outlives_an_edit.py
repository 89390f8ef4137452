"""Rejections and exclusions outlive an edit. Words that an edit makes untrue do not."""

from importlib import import_module

import pytest
from django.apps import apps
from django.urls import reverse

from annotation.banks.proposals import propose_bank
from annotation.models import Discourse, Pair
from annotation.review.details import corrected_context
from annotation.review.display import reviews_of
from annotation.review.services import edit, undo
from annotation.review.working_copies import Change
from annotation.studies.design.services import create_study
from annotation.studies.results.adjudication import adjudicate
from disqsite.upkeep import doctor
from tests.support.review import ARG1, ARG2, CONTRAST, Sheet, event_id, small_corpus
from tests.support.studies import Annotator

REJECTED, OTHER = ("it rained", "we stayed in"), ("the wind rose", "we read")
CONTEXT = f"It was May.\nThen {ARG1}. So {ARG2}."


@pytest.fixture
def corpus():
    return small_corpus()


@pytest.fixture
def client(researcher, as_user):
    return as_user(researcher)


def label(corpus, name, pair, **answers):
    study = create_study(
        None, name=name, corpus=corpus, counterfactuals=0, sampling="all", overlap=2
    )
    for person, answer in answers.items():
        Annotator(study, person).work(lambda item, a=answer: a if item.pair_id == pair else "skip")
    return study


def pair_id(texts=REJECTED):
    return Pair.objects.live().get(event1__text=texts[0], event2__text=texts[1]).pk


def judge_says_yes(corpus):
    judge = corpus.judges.get()
    for pair in Pair.objects.live().filter(verdicts=None):
        judge.verdicts.create(pair=pair, value="yes")


def first(corpus, **choices):
    return propose_bank(corpus, **{"policy": "corrected"} | choices).bank.discourses[0]


def banked(corpus, **choices):
    return {(pair.event1.text, pair.event2.text): pair for pair in first(corpus, **choices).pairs}


def on_the_page(client, corpus, route="review-edit", **change):
    sent = {"version": reviews_of(corpus, [0])[0].version, **change}
    reply = client.post(reverse(route, args=[corpus.pk, 0]), sent)
    assert reply.status_code < 300, reply.text
    return reply


def by_rest(client, corpus, **change):
    sent = {"corpus": corpus.pk, "discourse": 0, "version": reviews_of(corpus, [0])[0].version}
    reply = client.post("/api/v1/edits/", sent | change, content_type="application/json")
    assert reply.status_code == 201, reply.text


def in_a_sheet(client, corpus, action, **cells):
    sheet = Sheet(client, corpus)
    sheet.rows[0] |= cells
    sheet.confirm()


ROADS = pytest.mark.parametrize("road", [on_the_page, by_rest, in_a_sheet])


@ROADS
@pytest.mark.parametrize("second", ["no", "yes"])
def test_a_full_stop_brings_back_no_pair_that_was_rejected_or_tied(client, corpus, road, second):
    label(corpus, "s", pair_id(), ann="no", bo=second)
    for arg1 in (ARG1 + ".", ARG1 + "!", ARG1):
        road(client, corpus, action="arguments", arg1=arg1)
        judge_says_yes(corpus)
        assert len(banked(corpus)) == 3
        assert REJECTED not in banked(corpus) | banked(corpus, policy="all")


@pytest.mark.parametrize(
    ("change", "pair", "enters"),
    [
        ({"action": "reword", "text": "It rained."}, ("It rained.", "we stayed in"), False),
        ({"action": "reword", "text": "It poured"}, ("It poured", "we stayed in"), True),
        ({"action": "swap", "sense": "reason"}, REJECTED[::-1], False),
        ({"action": "swap"}, REJECTED[::-1], True),
        ({"action": "sense", "sense": CONTRAST}, REJECTED, True),
    ],
)
def test_a_rejection_stays_for_as_long_as_the_claim_does(corpus, change, pair, enters):
    label(corpus, "s", pair_id(), ann="no", bo="no")
    edit(None, corpus, 0, Change(event=event_id("it rained"), **change))
    judge_says_yes(corpus)
    assert (pair in banked(corpus)) == enters


def test_the_dialog_and_the_page_say_that_it_stays_rejected(client, corpus):
    label(corpus, "s", pair_id(), ann="no", bo="no")
    change = {"action": "arguments", "arg1": ARG1 + "."}
    assert on_the_page(client, corpus, "review-preview", **change).text.count("Stays out") == 1
    on_the_page(client, corpus, **change)
    edit(None, corpus, 0, Change("accept", pair=4))
    page = client.get(reverse("review-discourse", args=[corpus.pk, 0]))
    assert "Rejected by people before an edit" in page.text
    assert Sheet(client, corpus).rows[0]["no_labels"] == "2"


def test_people_can_still_confirm_the_new_text(corpus):
    label(corpus, "s", pair_id(), ann="no", bo="no")
    edit(None, corpus, 0, Change("arguments", arg1=ARG1 + "."))
    judge_says_yes(corpus)
    study = label(corpus, "again", pair_id(), cy="yes")
    assert REJECTED not in banked(corpus)
    adjudicate(None, study.items.get(pair=pair_id()), True)
    assert banked(corpus)[REJECTED].provenance["no_labels"] == 0


def test_an_undo_does_not_shake_off_a_rejection_of_the_corrected_text(corpus):
    made = edit(None, corpus, 0, Change("arguments", arg1=ARG1 + "."))
    label(corpus, "s", pair_id(), ann="no", bo="no")
    undo(None, [made])
    assert list(banked(corpus)) == [OTHER]


def test_what_an_imported_bank_says_outlives_an_edit_too(corpus):
    said = {"basis": "accepted by the judge", "yes_labels": 0, "no_labels": 2}
    Pair.objects.filter(pk=pair_id()).update(provenance=said)
    Pair.objects.filter(pk=pair_id(OTHER)).update(true_forms=["contrast", "example:1"])
    edit(None, corpus, 0, Change("swap", sense="reason"))
    judge_says_yes(corpus)
    assert REJECTED[::-1] not in banked(corpus)
    assert banked(corpus)[OTHER[::-1]].true_forms == ("contrast", "example:2")


def test_an_untouched_accepted_cell_accepts_nothing(client, corpus):
    edit(None, corpus, 0, Change("arguments", arg1=ARG1 + "."), keep_accepted=True)
    assert Pair.objects.live().filter(accepted=True).count() == 2
    in_a_sheet(client, corpus, "sense", sense=CONTRAST)
    assert not Pair.objects.live().filter(accepted=True).exists()


def reasons(client, corpus):
    rows = Sheet(client, corpus).rows[:4]
    return [rows[0]["exclude_discourse"], *(row["exclude"] for row in rows)]


def test_each_exclusion_keeps_its_own_reason(client, corpus):
    sheet = Sheet(client, corpus)
    sheet.rows[0] |= {"exclude": "Garbled", "exclude_discourse": "A duplicate"}
    sheet.rows[1]["exclude"] = "Too long"
    sheet.confirm()
    assert reasons(client, corpus) == ["A duplicate", "Garbled", "Too long", "", ""]

    sheet = Sheet(client, corpus)
    sheet.rows[1] |= {"exclude": "Too short", "exclude_discourse": "A headline"}
    sheet.rows[2]["exclude"] = "Odd"
    sheet.confirm()
    assert reasons(client, corpus) == ["A headline", "Garbled", "Too short", "Odd", ""]

    edit(None, corpus, 0, Change("include"))
    edit(None, corpus, 0, Change("arguments", arg1=ARG1 + "."))
    assert reasons(client, corpus) == ["", "Garbled", "Too short", "Odd", ""]
    assert list(banked(corpus, policy="all")) == [OTHER]


def test_two_reasons_for_one_discourse_are_refused(client, corpus):
    sheet = Sheet(client, corpus)
    sheet.rows[0]["exclude_discourse"], sheet.rows[1]["exclude_discourse"] = "Short", "Long"
    [error] = sheet.look().context["form"].non_field_errors()
    assert "another exclude_discourse" in error


@pytest.mark.parametrize("pair", [0, None])
def test_an_untouched_reason_that_reads_as_no_lifts_nothing(client, corpus, pair):
    edit(None, corpus, 0, Change("exclude", pair=pair, reason="no"))
    assert "Nothing to change" in Sheet(client, corpus).look().text


@pytest.fixture
def detailed(corpus):
    details = {"connective": "so", "context": CONTEXT, "other_senses": ["Expansion.Conjunction"]}
    Discourse.objects.filter(number=0).update(**details)
    return corpus


def details_of(corpus):
    found = first(corpus, policy="all")
    return found.connective, found.context, found.other_senses


@ROADS
def test_a_new_sense_drops_the_old_connective_and_other_senses(client, detailed, road):
    road(client, detailed, action="sense", sense=CONTRAST)
    assert details_of(detailed) == ("", CONTEXT, ())


def test_so_does_a_swap(detailed):
    made = edit(None, detailed, 0, Change("swap"))
    assert details_of(detailed) == ("", CONTEXT, ())
    assert "connective “so”" in made.summary


@ROADS
@pytest.mark.parametrize(
    ("context", "arg1", "expected"),
    [
        (CONTEXT, "it snowed, and the wind rose", CONTEXT.replace("rained", "snowed")),
        (CONTEXT, ARG1 + ".", CONTEXT),
        (CONTEXT, "the wind rose", CONTEXT.replace("it rained, and ", "")),
        ("It was May.", "it snowed, and the wind rose", "It was May."),
        ("it rained , and the wind rose .", "it snowed, and the wind rose", ""),
    ],
    ids=["corrected", "full stop", "shortened", "elsewhere", "not found"],
)
def test_the_context_follows_a_corrected_argument(client, detailed, road, context, arg1, expected):
    Discourse.objects.filter(number=0).update(context=context)
    road(client, detailed, action="arguments", arg1=arg1)
    assert details_of(detailed) == ("so", expected, ("Expansion.Conjunction",))


@ROADS
def test_all_three_can_be_edited_and_only_the_context_costs_labels(client, detailed, road):
    before = pair_id()
    road(client, detailed, action="sense", connective="thus", other_senses="contrast; reason")
    assert details_of(detailed) == ("thus", CONTEXT, (CONTRAST, "Contingency.Cause.Reason"))
    assert pair_id() == before
    undo(None, [detailed.edits.get()])
    road(client, detailed, action="sense", connective="")
    road(client, detailed, action="arguments", context="It was June.")
    assert details_of(detailed) == ("", "It was June.", ("Expansion.Conjunction",))
    assert pair_id() != before


def test_a_sheet_without_those_columns_clears_nothing(client, detailed):
    sheet = Sheet(client, detailed)
    for row in sheet.rows:
        del row["connective"], row["context"], row["other_senses"]
    assert "Nothing to change" in sheet.look().text


def test_exclusions_that_an_earlier_release_stored_get_their_reasons_and_still_undo(client, corpus):
    edit(None, corpus, 0, Change("exclude", pair=1, reason="Garbled"))
    undo(None, [edit(None, corpus, 0, Change("include", pair=1))])
    undo(None, [edit(None, corpus, 0, Change("exclude", pair=3, reason="A slip"))])
    edit(None, corpus, 0, Change("swap"))
    in_a_sheet(client, corpus, "exclude", exclude="Odd", exclude_discourse="Odd")
    migration = import_module("annotation.migrations.0018_reasons_for_exclusions")
    migration.forget_reasons(apps, None)
    for model in (Discourse, Pair):
        model.objects.update(exclusion="")
    migration.copy_reasons(apps, None)
    assert reasons(client, corpus) == ["Odd", "Odd", "Garbled", "", ""]
    undo(None, [corpus.edits.latest("pk")])
    assert reasons(client, corpus) == ["", "", "Garbled", "", ""]
    assert len(banked(corpus, policy="all")) == 3


@pytest.mark.parametrize(
    ("context", "old", "new", "expected"),
    [
        ("May. It rose. So", "it rose", "it never rose", "May. It never rose. So"),
        ("May. IT ROSE. So", "it rose", "it never rose", ""),
        ("Then it rose not. So", "it rose not", "it rose", "Then it rose. So"),
        ("Then not it rose.", "not it rose", "it rose", "Then it rose."),
        ("Then it rose, not.", "it rose not", "it rose", ""),
        ("Then it rose high.", "it rose", "it rose high", "Then it rose high."),
        ("Then it rose high.", "it rose", "it rose hi", "Then it rose hi high."),
        ("Then it fell.", "it rose", "it fell", "Then it fell."),
        ("So it fell, and it rose.", "it rose", "it fell", "So it fell, and it fell."),
        ("So it rose. It rose!", "it rose", "it fell", ""),
        ("It, he said, rose.", "it rose", "it never rose", ""),
        ("The wind rose", "all day long in May the wind rose", "all day long in May it fell", ""),
        ("It cost 1.5 euros.", "cost 1.5 euros", "cost 15 euros", "It cost 15 euros."),
        ("So it rose.", "it rose", "It  rose!", "So it rose."),
        ("他说下雨了\uff0c风很大。", "下雨了, 风很大", "下雪了, 风很大", ""),
        ("他说下雨了。", "下雨了", "下雪了", "他说下雪了。"),
        ("那是五月。", "下雨了", "下雪了", "那是五月。"),
    ],
)
def test_no_old_words_stay_in_a_context(context, old, new, expected):
    assert corrected_context(context, old, new) == expected


@pytest.mark.parametrize("way", ["add", "reword", "pair"])
def test_a_pair_that_is_made_again_is_still_excluded(corpus, way):
    edit(None, corpus, 0, Change("exclude", pair=0, reason="Wrong"))
    edit(None, corpus, 0, Change("remove", event=event_id("it rained")))
    texts = {"text": "It rained.", "event1": "It rained.", "event2": "we stayed in"}
    edit(None, corpus, 0, Change(way, side=1, event=event_id("the wind rose"), **texts))
    again = Pair.objects.current().get(event1__text="It rained.", event2__text="we stayed in")
    assert (again.state, again.exclusion) == ("excluded", "Wrong")
    assert Pair.objects.filter(state="excluded").count() == 1


def test_but_not_if_it_was_included_since(corpus):
    edit(None, corpus, 0, Change("exclude", pair=0, reason="Wrong"))
    undo(None, [edit(None, corpus, 0, Change("swap"))])
    edit(None, corpus, 0, Change("include", pair=0))
    edit(None, corpus, 0, Change("remove", event=event_id("it rained")))
    edit(None, corpus, 0, Change("add", side=1, text="it rained"))
    assert REJECTED in banked(corpus, policy="all")


@pytest.mark.parametrize("change", [Change("swap"), Change("sense", sense=CONTRAST)])
def test_the_doctor_names_a_connective_that_an_earlier_release_left(detailed, change):
    edit(None, detailed, 0, Change("arguments", arg1=ARG1 + "."))
    assert not isinstance(doctor._connectives(), doctor.Note)
    edit(None, detailed, 0, change)
    assert not isinstance(doctor._connectives(), doctor.Note)
    Discourse.objects.live().filter(number=0).update(connective="so")
    assert f"{detailed}: 0" in doctor._connectives()
