"""Ceiling studies, answered by scripts through the labelling page's own address."""

import csv
import html
import re
import zlib
from collections import defaultdict
from itertools import pairwise

import pytest
from django.urls import reverse
from typer.testing import CliRunner

from annotation.banks.services import freeze_bank
from annotation.models import Study
from annotation.review.services import edit
from annotation.review.working_copies import Change
from annotation.studies.results.withdrawals import set_aside
from disq.backends import Answer
from disq.banks.selection import Selection
from disq.errors import DisqError
from disq.exhibits import to_csv
from disq.questioning.protocol import load_protocol
from disqsite.cli import app
from disqsite.home.steps import steps_of
from evaluation.ceilings.selectors import StudyAnswers
from evaluation.ceilings.services import create_ceiling
from evaluation.results.choosing import report_on
from evaluation.results.methods import methods_paragraph
from evaluation.runs.selectors import answered_questions, questionnaire_of
from tests.support import reference_scores as reference
from tests.support.scripted_runs import scripted_run
from tests.support.studies import Annotator, assert_places_add_up, item_of, label
from tests.web.running import finished, plan_for


def says(name, question, expected):
    """Each script errs on a fifth of the questions, and each on others."""
    return expected != (zlib.crc32(f"{question}{name * 3}".encode()[::-1]) % 5 == 0)


def make(bank, name="ceiling", **design):
    design = {"sample": 8, "seed": 3} | design
    return create_ceiling(None, name=name, bank=bank, **design)


def answer_all(study, names=("rule-a", "rule-b", "rule-c")):
    for name in names:
        Annotator(study, name).work(
            lambda i, n=name: "yes" if says(n, i.name, i.targeted) else "no"
        )


def majority_on(questions, names=("rule-a", "rule-b", "rule-c")):
    votes = ((q, sum(says(name, q.id, q.targeted) for name in names)) for q in questions)
    return [(q, Answer(2 * yes > len(names))) for q, yes in votes]


def test_a_report_has_people_beside_the_models(bank, admin):
    scripted_run(bank, "m", 0.9)
    answer_all(study := make(bank), ["rule-a"])
    people = StudyAnswers(study).as_json()["majority"]
    report = report_on(admin, [bank], (), {}, ())
    _, (name, score), _ = report.scores().rows
    assert (name, score.value) == ("People (majority)", people["disq"])
    assert f"People answered {people['questions']} questions" in report.scores().note
    assert "1 person answered" in methods_paragraph(report)
    assert "ceiling-1" in [exhibit.slug for exhibit in report.exhibits()]


def test_people_see_a_runs_prompts_and_nothing_else_and_a_pairs_questions_far_apart(bank, server):
    (run,) = finished(plan_for(bank, server, selection=Selection(sample=8, seed=3)))
    ann, seen, turns = Annotator(make(bank), "ann"), [], defaultdict(list)
    while hand := ann.hand():
        assert set(hand[0]) == {"prompt", "language", "token", "answer", "flagged", "comment"}
        turns[item_of(hand[0]).pair_id].append(len(seen))
        seen.append(hand[0]["prompt"])
        ann.send(label(hand[0], "yes"))
    assert sorted(seen) == sorted(q.prompt for q in questionnaire_of(run).questions())
    gaps = [b - a for own in turns.values() for a, b in pairwise(own)]
    sizes = [len(own) for own in turns.values()]
    assert min(gaps) == sizes.count(max(sizes)) >= 6  # the last round has only the largest pairs


@pytest.mark.parametrize("protocol", ["standard", "paper"])
def test_scores_and_paired_differences_equal_the_references(bank, server, admin, as_user, protocol):
    study = make(bank, protocol=protocol)
    answer_all(study)
    assert_places_add_up(study)
    (run,) = finished(plan_for(bank, server, limit=None, protocol=load_protocol(protocol)))
    answers = StudyAnswers(study)
    people = majority_on(answers.ceiling.questions)
    ids = {question.id for question, _ in people}
    model = [(q, a.as_record()) for q, a in answered_questions(run) if q.id in ids]
    if protocol == "paper":
        theirs, its = reference.estimate_of(people), reference.estimate_of(model)
        difference = reference.difference_of(model, people)
    else:
        one, other = reference.weighted_score(people), reference.weighted_score(model)
        theirs, its, difference = map(reference.valued, (one, other, other - one))
    found = as_user(admin).get(f"/api/v1/ceilings/{study.pk}/scores/").json()
    assert (found["majority"]["disq"], *found["majority"]["ci"]) == theirs
    score = reference.score if protocol == "paper" else reference.weighted_score
    assert found["people"][1]["scores"]["disq"] == pytest.approx(
        score(majority_on(answers.ceiling.questions, ["rule-b"]))
    )
    assert found["missed"] == [q.id for q, said in people if said.value != q.targeted] != []

    page = as_user(admin).get(reverse("leaderboard", args=[run.leaderboard]))
    _, row, *blind = page.context["exhibits"]["ceiling"].rows
    assert row[1:3] == [its, difference]
    assert [one[0] for one in blind] == ["Blind rule"] * (protocol == "paper")
    assert page.context["exhibits"]["ranking"].rows[0][2] == theirs
    assert (
        f"({row[1].value:.3f} against their {found['majority']['disq']:.3f})"
        in as_user(admin).get(run.get_absolute_url()).text
    )
    printed = CliRunner().invoke(app, ["leaderboard", str(bank)]).stdout.splitlines()
    assert any("People" in line and f"{found['majority']['disq']:.3f}" in line for line in printed)
    table = as_user(admin).get(page.wsgi_request.path, {"exhibit": "ceiling", "format": "csv"})
    lines = csv.DictReader(table.getvalue().decode().splitlines())
    assert [line["Run"] for line in lines][:2] == ["", str(run.pk)]
    review = reverse("review-discourse", args=[bank.corpus_id, found["missed"][0].split("-")[1]])
    assert review in as_user(admin).get(study.get_absolute_url()).text


def test_people_join_only_a_leaderboard_of_their_own_questions(bank, server, admin, as_user):
    study = make(bank)
    answer_all(study)

    def exhibits(**plan):
        (run,) = finished(plan_for(bank, server, **plan))
        return (
            as_user(admin).get(reverse("leaderboard", args=[run.leaderboard])).context["exhibits"]
        )

    assert "ceiling" not in exhibits(limit=None, protocol=load_protocol("paper"))
    assert "ceiling" not in exhibits(limit=None, features=["no-text"])
    first = [discourse.number for discourse in bank.discourses.order_by("position")[:15]]
    shared = [q for q in StudyAnswers(study).ceiling.questions if q.discourse in first]
    assert 0 < len(shared) < study.items.count()
    assert exhibits(limit=15)["ceiling"].rows[0][1].value == pytest.approx(
        reference.weighted_score(majority_on(shared))
    )


def test_a_tie_abstains_and_answers_that_are_set_aside_do_not_count(bank):
    study = make(bank, overlap=2)
    Annotator(study, "right").work(lambda item: "yes" if item.targeted else "no")
    spammer = Annotator(study, "spammer")
    spammer.work(lambda item: "no")
    tied = StudyAnswers(study).as_json()["majority"]
    assert (tied["targeted"], tied["counterfactual"]) == (0, 1)
    set_aside(None, spammer.member, reason="Says No to everything.")
    answers = StudyAnswers(study)
    assert answers.as_json()["majority"]["disq"] == 1 and "which has only" in answers.subject


def test_every_score_of_people_says_who_was_set_aside(bank, server, admin, as_user):
    study, client = make(bank, overlap=1), as_user(admin)
    answer_all(study, ["weak"])
    set_aside(None, study.members.get())
    answer_all(study, ["rule-a"])
    (run,) = finished(plan_for(bank, server, limit=None))
    board = client.get(reverse("leaderboard", args=[run.leaderboard])).context["exhibits"]
    shown = [board["ranking"].note, board["ceiling"].note]
    scores = f"/api/v1/ceilings/{study.pk}/scores/"
    shown += [client.get(one).text for one in (study.get_absolute_url(), scores)]
    shown.append(client.get(run.get_absolute_url()).text)
    for command in (["ceiling", study.name], ["leaderboard", str(bank)]):
        shown.append(" ".join(CliRunner().invoke(app, command).stdout.split()))
    people = client.get(study.get_absolute_url()).context["exhibits"]["people"]
    shown += map(to_csv, (people, board["ranking"], board["ceiling"]))
    said = f"set aside 1 further annotator, with {study.items.count()} labels"
    assert [said in text for text in shown] == [True] * 10


def test_a_sample_with_no_score_says_so_before_people_are_paid(bank, admin, as_user):
    studies = make(bank, "small", sample=1), make(bank)
    pages = [as_user(admin).get(study.get_absolute_url()).text for study in studies]
    assert ["can give no score" in page for page in pages] == [True, False]


def test_its_answers_change_no_bank_and_a_mended_bank_must_be_frozen_again(bank, admin):
    study = make(bank)
    Annotator(study, "contrary").work(lambda item: "no" if item.targeted else "yes")
    assert freeze_bank(None, bank.corpus, policy="corrected").hash == bank.hash
    pair = study.items.first().pair
    edit(admin, bank.corpus, pair.discourse.number, Change("exclude", pair=pair.number, reason="x"))
    assert StudyAnswers(study).as_json()["majority"]["questions"] == study.items.count()
    with pytest.raises(DisqError, match="Freeze a new version"):
        make(bank, "again")


def test_progress_is_by_person_and_a_mended_pair_wants_no_more_answers(bank, admin, as_user):
    study = make(bank)
    Annotator(study, "ann").work()
    pair = study.items.first().pair
    edit(admin, bank.corpus, pair.discourse.number, Change("exclude", pair=pair.number, reason="x"))
    everything, mended = study.items.count(), study.items.filter(pair=pair).count()
    page = as_user(admin).get(study.get_absolute_url()).context
    assert page["answers"].wanted == study.overlap * (everything - mended) + mended
    assert page["exhibits"]["progress"].rows[0][1:4] == ["ann", "Active", everything]


def test_practice_comes_from_other_texts_and_can_be_corrected(bank, admin, as_user):
    study, client = make(bank, practice=4, start=False), as_user(admin)
    practice, sample = (study.items.filter(kind=kind) for kind in ("practice", "sample"))
    assert [item.right_answer for item in practice.order_by("position")] == [True, False] * 2
    assert not sample.filter(pair__discourse__in=practice.values("pair__discourse"))
    first, second, *_ = practice
    client.post(reverse("study-item-correct", args=[study.pk, first.pk]), {"right_answer": "no"})
    client.post(reverse("study-item-change", args=[study.pk, second.pk]), {"action": "remove"})
    assert (practice.all().count(), practice.filter(right_answer=True).count()) == (3, 1)
    with pytest.raises(DisqError, match="outside the sample"):
        make(bank, "all", sample=999, practice=1)


def test_no_page_or_route_of_a_study_fails_on_one(bank, admin, as_user):
    client, form = as_user(admin), {"name": "c", "bank": bank.pk, "sample": 3}
    assert (
        client.post("/api/v1/ceilings/", form, content_type="application/json").status_code == 201
    )
    study = Study.objects.get()
    ann = Annotator(study, "ann")
    ann.send(label(ann.hand()[0], "flag", comment="Odd"))
    ann.work()
    item = study.items.first()
    pages = [
        "items",
        "adjudicate",
        "rulings",
        "export",
        "settings",
        "items/add",
        "people",
        "import",
    ]
    addresses = [f"/studies/{study.pk}/{page}/" for page in [*pages, f"adjudicate/{item.pk}"]]
    addresses += [f"/studies/{study.pk}/export/?file={name}" for name in ("csv", "tex", "sheet")]
    addresses += [f"/api/v1/studies/{study.pk}/{end}/" for end in ("agreement", "sheet", "export")]
    addresses += ["/", "/studies/", f"/studies/{study.pk}/", "/api/v1/items/?waiting=true"]
    addresses += [reverse("review-discourse", args=[bank.corpus_id, item.pair.discourse.number])]
    for address in addresses:
        reply = client.get(address, follow=True)
        assert reply.status_code in (200, 404) and reply.getvalue(), address
    assert item.prompt[:20] in ann.client.get(ann.url("study-history")).text
    ruling = client.post(
        f"/api/v1/items/{item.pk}/adjudicate/", {"holds": True}, "application/json"
    )
    assert "Nobody rules" in ruling.text
    assert "c" in client.get(reverse("bank-delete", args=[bank.pk])).context["losses"][0].names


def test_a_flag_is_shown_and_one_answer_of_three_makes_no_question_faulty(bank, admin, as_user):
    study = make(bank, sample=1)
    ann = Annotator(study, "ann")
    ann.send(label(ann.hand()[0], "flag", comment="The event is garbled"))
    ann.work(lambda item: "no" if item.targeted else "yes")
    page = as_user(admin).get(study.get_absolute_url())
    assert "The event is garbled" in page.text and not page.context["missed"]
    Annotator(study, "bob").work(lambda item: "no")
    missed = StudyAnswers(study).as_json()["missed"]
    assert sorted(missed) == sorted(i.name for i in study.items.filter(targeted=True))


def test_it_leads_to_a_run_of_its_sample_and_is_no_verification(bank, admin, as_user):
    client = as_user(admin)
    page = client.get(make(bank, protocol="paper").get_absolute_url()).text
    link = html.unescape(re.search(r'href="([^"]*)">Ask a model the same', page)[1])
    form = client.get(link).context["form"]
    assert [form[name].value() for name in ("protocol", "sample", "seed")] == ["paper", "8", "3"]
    assert {step.name: step.count for step in steps_of(bank.corpus)}["Verification"] == 0
