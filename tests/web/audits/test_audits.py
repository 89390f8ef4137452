"""Audits of the demo bank, with planted faults, scripted readers and scripted labels."""

import re
from html import unescape

import pytest
from django.urls import reverse

from annotation.banks.selectors import load_bank
from annotation.banks.services import freeze_bank
from annotation.models import Corpus, Pair, Study, User
from annotation.platform.access import operator
from annotation.platform.jobs.working import work_until_idle
from annotation.review.services import edit
from annotation.review.working_copies import Change
from annotation.studies.results.adjudication import adjudicate
from annotation.studies.results.judge_scores import scores_of
from annotation.studies.results.label_imports import import_labels
from annotation.studies.results.methods import methods_paragraph
from annotation.studies.results.statistics import Results
from disq.agreement.files import given_labels
from disq.agreement.table import LabelRow
from disq.banks.dataset_folder import dataset_files
from disq.errors import DisqError
from disq.questioning.protocol import load_protocol
from disq.records import Event
from disq.scoring.couples import couples_of
from disq.scoring.disq_formula import weighted
from disqsite.upkeep.deleting import delete
from evaluation.audits import mends
from evaluation.audits.results import AuditResults
from evaluation.audits.services import Design, create_audit, freeze_next
from evaluation.audits.suspects import Hearing
from evaluation.models import Audit, Run
from evaluation.runs.selectors import answered_questions
from evaluation.runs.verification import if_verified
from tests.support.auditing import add_reader, asked_of, planted, truth_about
from tests.support.freezing import command
from tests.support.lab import launch_run
from tests.support.studies import Annotator, add_known, demo_corpus, like_the_judge, make_study


@pytest.fixture
def first():
    return demo_corpus().banks.get()


@pytest.fixture
def faults(first):
    return planted(first)


def labelled(audit, faults):
    rows = [
        LabelRow(
            item.name, rater, truth_about(item, faults) == "yes", "a row", "", "", "", ("", "")
        )
        for item in audit.study.items.all()
        for rater in ("script-a", "script-b")
    ]
    import_labels(None, audit.study, given_labels(rows, "labels"), "labels", None)
    return audit


def audited(bank, faults, budget=80, name="check"):
    return labelled(create_audit(None, Design(bank, name, budget)), faults)


def suspects_of(bank):
    return {one.id: one.suspicion for one in Hearing(operator(), bank).findings().suspects}


def test_a_blind_model_has_no_say_and_a_second_layout_is_no_second_witness(first, faults):
    add_reader(first, "reader", 0.95, faults)
    alone = suspects_of(first)
    assert faults.keys() <= alone.keys()
    add_reader(first, "naysayer", 0)
    add_reader(first, "reader", 0.95, faults, layout="v2")
    assert suspects_of(first) == pytest.approx(alone)


def test_a_question_whose_key_people_have_upheld_is_no_longer_suspect(first, faults):
    add_reader(first, "reader", 0.85, faults)
    before = Hearing(operator(), first).findings().suspects
    assert {one.expected for one in before if one.id not in faults} == {True, False}
    flawed = {one.id for one in before if one.flaws}
    audit = audited(first, faults, budget=2000)
    assert suspects_of(first).keys() == {one.id for one in before if one.id in faults} | flawed
    assert suspects_of(freeze_next(None, audit).bank).keys() == flawed - faults.keys()


def test_the_next_version_lacks_the_faults_and_keeps_every_answer(first, faults, admin, as_user):
    old = add_reader(first, "reader", 0.95, faults)
    add_reader(first, "sampled", 0.9, faults, sample=20)
    audit = audited(first, faults)
    made = freeze_next(None, audit)

    gone = {(one.discourse, one.pair) for one in faults.values() if one.targeted}
    left = [one for one in asked_of(first).questions() if (one.discourse, one.pair) not in gone]
    kept = [one.prompt for one in left if one.original_id not in faults]
    assert len(kept) < len(left)  # a true counterfactual leaves although its pair stays
    assert [one.prompt for one in asked_of(made.bank).questions()] == kept
    new, sampled = Run.objects.filter(pk__in=made.carried).order_by("pk")
    before, after = ({(q.prompt, a.value) for q, a in answered_questions(r)} for r in (old, new))
    assert after < before and new.answers.count() == len(kept)
    assert sampled.scope == "a sample of 20 discourses, seed 0, as in demo@1"
    assert freeze_next(None, audit).carried == made.carried

    named = "suspects that were chosen by reader, sampled."
    client = as_user(admin)
    board = client.get(reverse("leaderboard", args=[new.leaderboard]))
    assert named in board.text and named in client.get(made.bank.get_absolute_url()).text
    assert named in "".join(dataset_files(load_bank(made.bank))["README.md"])
    [row] = board.context["exhibits"]["audit"].rows
    assert [row[1].value, row[2].value] == [run.report["overall"]["disq"] for run in (old, new)]


def test_a_census_gives_the_exact_share_and_score(first, faults):
    run = add_reader(first, "reader", 0.85, faults)
    results = AuditResults(audited(first, faults, budget=2000))
    claims = run.question_count / 2
    assert results.before == pytest.approx([len(faults) / claims] * 3)
    assert results.after == (0, 0, 0) and "stopped paying" in results.advice
    sound = [(q, a.as_record()) for q, a in answered_questions(run) if q.original_id not in faults]
    exact = weighted(couples_of(sound).totals())[0]
    assert results.if_verified(run) == pytest.approx([exact] * 3)


@pytest.mark.slow
def test_a_run_with_a_new_question_is_not_carried_over_and_a_launch_asks_only_those(
    first, faults, server
):
    add_reader(first, "reader", 0.95, faults)
    launch_run(first, server.url, limit=None)
    work_until_idle()
    audit = audited(first, faults)
    discourse = load_bank(first).discourses[1]
    event = first.corpus.discourses.get(number=discourse.number).events.get(
        side=1, text=discourse.pairs[0].event1.text
    )
    change = Change("reword", event=event.pk, text="something else happened")
    edit(None, first.corpus, discourse.number, change, keep_accepted=True)
    made = freeze_next(None, audit)
    new = sum("something else happened" in one.prompt for one in asked_of(made.bank).questions())
    assert new and not made.carried and not made.bank.runs.exists()
    assert sum(f"has {new} questions that it was never" in one for one in made.warnings) == 2
    again = launch_run(made.bank, server.url, limit=None, reuse=True).runs.get()
    work_until_idle()
    assert again.answers.filter(reused=False).count() == new
    rows = AuditResults(audit).scores_exhibit(operator(), made.bank).rows
    assert [bool(row[2]) for row in rows] == [False, True]


def test_no_figure_takes_an_audit_for_a_plain_sample(first, faults, admin, as_user):
    run = add_reader(first, "reader", 0.95, faults)
    study = audited(first, faults).study
    results = Results(study)
    assert not results.in_corpus().success_rate.estimate
    assert not results.in_sample().success_rate.estimate
    assert not scores_of(first.corpus) and not if_verified(admin, {"reader": run})
    said = methods_paragraph(results)
    assert "unweighted" in said and "success rate" not in said and "mended" not in said
    assert "judge" not in said
    for name in ("study", "study-export", "study-queue", "audit"):
        page = as_user(admin).get(reverse(name, args=[study.pk])).text
        assert "judge's" not in page and "judge<" not in page and "policy=confirmed" not in page
    item = reverse("study-item", args=[study.pk, study.items.filter(targeted=True)[0].pk])
    assert "The judge" not in as_user(admin).get(item).text
    for name in ("study", "study-export", "study-items", "study-spare-pairs", "audit"):
        page = as_user(admin).get(reverse(name, args=[study.pk]))
        assert page.status_code == 200 and "least sure" not in page.text
    assert sum(1 / item.probability for item in study.items.all()) == pytest.approx(
        run.question_count / 2
    )


def test_an_audits_labels_do_not_stand_in_for_those_that_a_random_study_lacks(first, faults):
    add_reader(first, "reader", 0.95, faults)
    make_study("random", size=68)
    audited(first, faults)
    assert not scores_of(first.corpus)


def test_the_guidelines_explain_a_counterfactual_whose_relation_the_bank_lacks(monkeypatch):
    corpus = demo_corpus()
    Pair.objects.exclude(discourse__sense__contains="Reason").update(state="excluded")
    monkeypatch.setattr("evaluation.audits.suspects.protocol_for", lambda _: load_protocol("paper"))
    study = create_audit(None, Design(freeze_bank(None, corpus), "check", 2000)).study
    relations = {item.form.partition(":")[0] for item in study.items.all()}
    assert study.guidelines.count("###") == len(relations) > 1


@pytest.mark.parametrize(
    ("overlap", "said"), [(2, "60 questions take 120 labels, .* 180 in all"), (3, r"120 labels\.")]
)
def test_the_page_says_how_many_labels_an_audit_may_take(first, admin, as_user, overlap, said):
    sent = {"name": "check", "budget": 120, "overlap": overlap}
    page = as_user(admin).post(reverse("audit-new", args=[first.pk]), sent, follow=True)
    assert re.search(said, page.text)


def test_annotators_see_neither_the_key_nor_the_suspicion(first, faults):
    add_reader(first, "reader", 0.95, faults)
    study = create_audit(None, Design(first, "check", 80)).study
    assert add_known(study, "gold", True)
    assert {one["sense"] for one in Annotator(study, "ann").hand()} == {""}
    certain = [item.probability == 1 for item in study.items.order_by("position")]
    assert certain not in (sorted(certain), sorted(certain, reverse=True))
    assert AuditResults(study.audit).before is None
    with pytest.raises(DisqError, match="Have some labelled first"):
        freeze_next(None, study.audit)


@pytest.mark.slow
@pytest.mark.parametrize("by", ["a ruling", "a third label"])
def test_a_tie_counts_as_a_fault_until_it_is_settled(first, by, admin, as_user):
    study = create_audit(None, Design(first, "check", 80)).study
    tied = study.items.filter(targeted=False).first()
    for name in ("ann", "bob"):
        Annotator(study, name).work(
            lambda item, name=name: (
                "yes" if item.targeted or (item, name) == (tied, "ann") else "no"
            )
        )
    assert "tied on 1 of those" in AuditResults(study.audit).summary
    assert "1 item waits for a ruling" in as_user(admin).get(study.get_absolute_url()).text
    if by == "a ruling":
        adjudicate(None, tied, False)
    else:
        Annotator(study, "cy").work(lambda item: "no")
    results = AuditResults(study.audit)
    assert (results.before.value, results.ties, results.labelled) == (0, 0, 40)
    assert freeze_next(None, study.audit).bank.hash == first.hash


@pytest.mark.slow
def test_neither_advice_nor_a_score_passes_ties_off_as_faults(first):
    add_reader(first, "reader", 0.95)
    study = create_audit(None, Design(first, "check", 80)).study
    Annotator(study, "ann").work(lambda item: "yes" if item.targeted else "no")
    Annotator(study, "bob").work(lambda item: "no")
    results = AuditResults(study.audit)
    assert results.advice.startswith("Settle the ties")
    assert f"takes {study.size} unsettled ties" in results.scores_exhibit(operator(), None).note


def test_a_counterfactual_that_a_default_study_finds_true_leaves_the_next_bank(first):
    study = make_study(size=5, counterfactuals=None)
    true = study.items.get(targeted=False)
    for name, answer in (("ann", "yes"), ("bob", "no"), ("cy", "yes")):
        Annotator(study, name).work(
            lambda item, answer=answer: answer if item == true else like_the_judge(item)
        )
    old, new = (
        {(one.discourse, one.pair, one.form.key) for one in asked_of(bank).questions()}
        for bank in (first, freeze_bank(None, first.corpus))
    )
    assert old ^ new == {(true.pair.discourse.number, true.pair.number, true.form)}


def test_a_second_audit_asks_nothing_twice_and_counts_what_the_first_found(first, faults):
    add_reader(first, "reader", 0.95, faults)
    one, two = audited(first, faults), audited(first, faults, name="again")
    assert not one.study.items.filter(name__in=two.study.items.values("name"))
    items = [*one.study.items.all(), *two.study.items.all()]
    found = sum((truth_about(item, faults) == "yes") != item.targeted for item in items)
    assert AuditResults(two).found == found >= AuditResults(one).found > 0


def test_the_pages_show_reasons_as_text_and_only_to_those_with_the_corpus(
    first, faults, researcher, as_user
):
    add_reader(first, "reader", 0.95, faults)
    audit, client = audited(first, faults), as_user(researcher)
    page = client.get(reverse("suspects", args=[first.pk]))
    assert f"<b>reader</b> thought about {next(iter(suspects_of(first)))}" in unescape(page.text)
    assert "<b>reader" not in page.text
    User.objects.filter(pk=researcher.pk).update(limited=True)
    audit.study.readers.add(researcher)
    assert client.get(reverse("suspects", args=[first.pk])).status_code == 404
    assert client.get(audit.get_absolute_url()).url == reverse("study", args=[audit.study_id])


def test_an_audit_outlives_its_bank_and_goes_with_its_study(first, faults, admin, as_user):
    audit = audited(first, faults)
    delete(None, first, agreed=0)
    assert "are faulty" in as_user(admin).get(audit.get_absolute_url()).text
    delete(None, Study.objects.get(), agreed=1000)
    assert not Audit.objects.exists()


def test_mends_are_offered_and_saved_one_by_one(first, admin, as_user, monkeypatch):
    corpus, clipped = Corpus.objects.get(), {}
    for discourse in load_bank(first).discourses[:2]:
        text = discourse.pairs[0].event1.text
        event = corpus.discourses.get(number=discourse.number).events.get(side=1, text=text)
        change = Change("reword", event=event.pk, text=f"{text.split()[0]} <*>")
        edit(None, corpus, discourse.number, change, keep_accepted=True)
        clipped[discourse.arg1] = text
    bank, client = freeze_bank(None, corpus), as_user(admin)
    monkeypatch.setattr(mends, "load_tagger", lambda *_: None)
    monkeypatch.setattr(
        mends, "extract_events", lambda texts, _: [[Event(clipped.get(t, ""))] for t in texts]
    )
    address = client.get(reverse("mends", args=[bank.pk])).url
    work_until_idle()
    shown = client.get(address).context
    assert [one.whole for one in shown["mends"]] == list(clipped.values())
    events = [one.event for one in shown["mends"]]
    sent = {"job": shown["job"].pk, "event": events, "only": events[1]}
    assert client.post(reverse("mends", args=[bank.pk]), sent).status_code == 302
    one, two = (
        d.pairs[-1].event1.text for d in load_bank(freeze_bank(None, corpus)).discourses[:2]
    )
    assert one.endswith("<*>") and two == list(clipped.values())[1]


def test_a_bank_without_suspects_says_what_to_do(first, admin, as_user):
    page = as_user(admin).get(reverse("suspects", args=[first.pk])).text
    said = command("audit", first).stdout
    assert "Have people check a sample" in page and "Suspicion" not in said
    assert all("until a model that beats the blind rule" in text for text in (page, said))


def test_the_command_freezes_and_shows_the_scores_before_and_after(first, faults):
    add_reader(first, "reader", 0.95, faults)
    audited(first, faults)
    said = command("audit", first.name, "--freeze").stdout
    assert "Suspicion" not in said
    assert all(f"{run.report['overall']['disq']:.3f}" in said for run in Run.objects.all())
    with pytest.raises(DisqError, match=f"Name {first}, which has one"):
        command("audit", first.name, "--freeze")
