"""Edits and their undoing, on a discourse of two events by two whose pairs are known by hand."""

import random

import pytest

from annotation.banks.services import freeze_bank
from annotation.models import Discourse, Edit, Event, Extraction, Pair
from annotation.review import services
from annotation.review.evidence import effects_of
from annotation.review.services import Plan, Stale, edit, undo
from annotation.review.working_copies import Change
from annotation.studies.design.services import create_study
from annotation.studies.results.adjudication import adjudicate
from disq.errors import DisqError
from disqsite.upkeep.deleting import delete
from tests.support.review import ARG1, ARG2, RESULT, event_id, pairs_of, small_corpus, state_of
from tests.support.studies import Annotator, item_of

REASON = "Contingency.Cause.Reason"
AS_IMPORTED = {
    0: ("it rained", "we stayed in"),
    1: ("it rained", "we read"),
    2: ("the wind rose", "we stayed in"),
    3: ("the wind rose", "we read"),
}


@pytest.fixture
def corpus():
    return small_corpus()


def reword(corpus, old="it rained", new="It poured", **options):
    return edit(None, corpus, 0, Change("reword", event=event_id(old), text=new), **options)


def banked(corpus, policy="corrected"):
    [first, *_] = freeze_bank(None, corpus, policy=policy).discourses.order_by("position")
    return {pair["number"]: pair["provenance"] for pair in first.data["pairs"]}


def test_rewording_replaces_only_the_events_own_pairs(corpus):
    reword(corpus)
    assert pairs_of(corpus) == {
        2: AS_IMPORTED[2],
        3: AS_IMPORTED[3],
        4: ("It poured", "we stayed in"),
        5: ("It poured", "we read"),
    }
    assert pairs_of(corpus, "retired") == {0: AS_IMPORTED[0], 1: AS_IMPORTED[1]}
    assert not Pair.objects.filter(edited=True, verdicts__isnull=False).exists()


def test_an_added_event_is_marked_in_the_text_and_paired_with_the_other_side(corpus):
    edit(None, corpus, 0, Change("add", side=2, text=" we  read all day\n"))
    assert pairs_of(corpus) == AS_IMPORTED | {
        4: ("it rained", "we read all day"),
        5: ("the wind rose", "we read all day"),
    }
    [[start, end]] = Event.objects.get(extractor="edited").spans
    assert ARG2[start:end] == "we read all day"


def test_swapping_turns_every_pair_round_and_keeps_the_discourses_number(corpus):
    Extraction.objects.create(discourse=corpus.discourses.get(number=0), candidates=9, kept=4)
    edit(None, corpus, 0, Change("swap", sense="reason"))
    new = corpus.discourses.live().get(number=0)
    assert (new.arg1, new.arg2, new.sense) == (ARG2, ARG1, REASON)
    assert pairs_of(corpus) == {n + 4: (two, one) for n, (one, two) in AS_IMPORTED.items()}
    assert {(pair.event1.side, pair.event2.side) for pair in new.pairs.all()} == {(1, 2)}
    assert new.extraction.candidates == new.extraction.kept == 4


def test_a_pair_that_was_excluded_by_itself_stays_out(corpus):
    edit(None, corpus, 0, Change("exclude", pair=0, reason="Garbled"))
    reword(corpus)
    edit(None, corpus, 0, Change("exclude", reason="A duplicate"))
    assert pairs_of(corpus) == {}
    edit(None, corpus, 0, Change("include"))
    assert pairs_of(corpus, "excluded") == {4: ("It poured", "we stayed in")}
    assert set(pairs_of(corpus)) == {2, 3, 5}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (Change("add", side=1, text="IT RAINED"), "has the event .* already"),
        (Change("add", side=1, text=" "), "needs some words"),
        (Change("add", side=3, text="x"), "side 1 or 2"),
        (Change("add", side=1, text="a\0b"), "zero byte"),
        (Change("add", side=1, text="a" * 100_001), "may have 100,000"),
        (Change("remove", event=0), "no event with the id 0"),
        (Change("remove"), "Say which event"),
        (Change("accept"), "Say which pair"),
        (Change("sense", sense=RESULT), "already"),
        (Change("sense", sense="Contingency.Cause"), "stops early"),
        (Change("arguments", arg1=ARG1 + " "), "unchanged"),
        (Change("arguments", arg1=" "), "Arg1 is empty"),
        (Change("exclude", pair=0), "Give a reason"),
        (Change("exclude", pair=9, reason="x"), "no pair 9"),
        (Change("accept", pair=1), "Only a pair that an edit made"),
        (Change("pair", event1="it rained", event2="we read"), "There is a pair"),
        (Change("burn"), "There is no action"),
    ],
    ids=lambda value: getattr(value, "action", ""),
)
def test_a_change_that_cannot_be_made_says_why_and_writes_nothing(corpus, change, message):
    before = state_of(corpus)
    with pytest.raises(DisqError, match=message):
        edit(None, corpus, 0, change)
    assert state_of(corpus) == before
    assert not Edit.objects.exists()


def test_a_colleagues_edit_is_detected_and_a_repeat_is_saved_once(corpus, researcher):
    change = Change("remove", event=event_id("we read"))
    first = edit(researcher, corpus, 0, change, seen=0)
    assert edit(researcher, corpus, 0, change, seen=0) == first
    with pytest.raises(Stale, match=r"by researcher \(Removed “we read”\)"):
        reword(corpus, seen=0)
    assert Edit.objects.count() == 1


def test_the_preview_counts_what_is_lost_and_undo_brings_it_back(corpus):
    study = create_study(
        None, name="s", corpus=corpus, counterfactuals=0, sampling="all", overlap=2
    )
    for name in ("ann", "bo"):
        Annotator(study, name).work()
    adjudicate(None, study.items.get(name="D-0-e-1"), True)
    before = banked(corpus)
    assert {number: said["yes_labels"] for number, said in before.items()} == {0: 2, 1: 0, 3: 2}

    plan = Plan(0, [Change("reword", event=event_id("it rained"), text="It poured")])
    [effect] = effects_of(corpus, services.preview(corpus, [plan]))
    assert [(one.fate, one.verdicts, one.labels, one.rulings) for one in effect.pairs] == [
        *[("retired", 1, 2, 0), ("retired", 1, 2, 1)],
        *[("new", 0, 0, 0)] * 2,
    ]
    assert pairs_of(corpus) == AS_IMPORTED

    made = services.save(None, corpus, [plan])
    assert banked(corpus) == {3: before[3]}
    assert study.items.get(name="D-0-e-0").pair.event1.text == "it rained"
    undo(None, made)
    assert banked(corpus) == before


def test_only_the_successors_of_accepted_pairs_are_kept_accepted(corpus):
    reword(corpus, keep_accepted=True)
    bases = {number: said["basis"] for number, said in banked(corpus).items()}
    assert bases == {3: "accepted by the judge", 4: "accepted in review"}


def test_a_retired_pairs_items_are_dealt_again_only_after_an_undo(corpus):
    study = create_study(
        None, name="s", corpus=corpus, counterfactuals=0, sampling="all", overlap=1
    )
    ann = Annotator(study, "ann")
    ann.hand()
    made = reword(corpus)
    assert {"D-0-e-0", "D-0-e-1"}.isdisjoint(item_of(one).name for one in ann.hand())
    assert ann.work()["left"] == 0
    undo(None, [made])
    assert {item_of(one).name for one in ann.hand()} == {"D-0-e-0", "D-0-e-1"}


def test_an_earlier_edit_can_be_undone_unless_a_later_one_builds_on_it(corpus):
    first = reword(corpus)
    second = reword(corpus, "the wind rose", "a gale blew")
    third = edit(None, corpus, 0, Change("add", side=2, text="all day"))
    with pytest.raises(DisqError, match="beginning with: Added “all day”"):
        undo(None, [first])
    undo(None, [third])
    undo(None, [first])
    assert set(pairs_of(corpus)) == {0, 1, 6, 7}
    [undone] = undo(None, [second])
    assert undo(None, [undone])[0].summary.startswith("Redid: Reworded “the wind rose”")
    assert set(pairs_of(corpus)) == {0, 1, 6, 7}


def test_two_senses_of_the_same_arguments_are_kept_together(corpus):
    first = corpus.discourses.get(number=0)
    Discourse.objects.create(
        corpus=corpus, number=9, source_id=first.source_id, arg1=ARG1, arg2=ARG2, sense=REASON
    )
    with pytest.raises(DisqError, match="Discourse 9 gives these arguments the sense"):
        edit(None, corpus, 0, Change("sense", sense=REASON))
    [working] = services.preview(corpus, [Plan(0, [Change("arguments", arg1="It rained")])])
    assert "Discourse 9 gives the old arguments another sense" in working.warnings[0]


def test_an_edited_corpus_can_be_deleted(corpus):
    undo(None, [edit(None, corpus, 0, Change("swap"))])
    delete(None, corpus, agreed=2)
    assert not (Edit.objects.exists() or Discourse.objects.exists())


def random_change(chance, corpus):
    events = list(Event.objects.live().filter(discourse__number=0).values_list("pk", flat=True))
    pairs = Pair.objects.current().filter(discourse__number=0).values_list("number", flat=True)
    action = chance.choice(
        "reword add remove pair sense swap arguments exclude include accept undo undo undo".split()  # noqa: SIM905
    )
    words = ["one", "two", "three", "it rained", "we read"]
    return Change(
        action,
        event=chance.choice([*events, None]),
        pair=chance.choice([*pairs, None]),
        edit=chance.choice([*corpus.edits.values_list("pk", flat=True), None]),
        side=chance.choice([1, 2]),
        sense=chance.choice([RESULT, REASON]),
        reason="Why",
        **{name: chance.choice(words) for name in ("text", "arg1", "event1", "event2")},
    )


@pytest.mark.parametrize("seed", range(4))
def test_any_edits_leave_a_sound_discourse_and_undo_to_the_imported_one(corpus, seed):
    chance, states, made = random.Random(seed), [state_of(corpus)], []
    for _ in range(40):
        try:
            made.append(edit(None, corpus, 0, random_change(chance, corpus)))
        except DisqError:
            assert state_of(corpus) == states[-1]
            continue
        states.append(state_of(corpus))
        for pair in Pair.objects.current().select_related("discourse", "event1", "event2"):
            assert pair.event1.state == pair.event2.state == "live"
            assert pair.discourse.state in ("live", pair.state)
            assert pair.event1.discourse_id == pair.event2.discourse_id == pair.discourse_id
        numbers = list(Pair.objects.filter(discourse__number=0).values_list("number", flat=True))
        assert sorted(numbers) == list(range(len(numbers)))
    assert len(made) > 5

    def head(one):
        return head(one.undone_by) if Edit.objects.filter(undoes=one).exists() else one

    for one, before in zip(reversed(made), reversed(states[:-1]), strict=True):
        undo(None, [head(Edit.objects.get(pk=one.pk))])
        assert state_of(corpus) == before


def test_mending_does_not_accept_a_pair_that_people_rejected_here_or_in_the_file(corpus):
    study = create_study(
        None, name="s", corpus=corpus, counterfactuals=0, sampling="all", overlap=1
    )
    adjudicate(None, study.items.get(name="D-0-e-0"), False)
    adjudicate(None, study.items.get(name="D-0-e-1"), True)
    said = {"basis": "accepted by the judge", "yes_labels": 0, "no_labels": 2}
    Pair.objects.filter(number=3).update(provenance=said)
    edit(None, corpus, 0, Change("sense", sense=REASON), keep_accepted=True)
    assert list(banked(corpus)) == [5]  # the successor of pair 1
