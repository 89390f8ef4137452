"""What a report says of audits, carried runs and third labels. All labels are scripted."""

import shlex
from dataclasses import replace
from datetime import UTC, datetime
from io import BytesIO
from zipfile import ZipFile

import pytest
from django.urls import reverse

from annotation.banks.selectors import load_bank
from annotation.banks.services import freeze_bank, store_bank_file
from annotation.models import Bank, Job
from disq.banks.selection import Selection
from disq.banks.sharing import RestrictedText
from evaluation.audits.services import freeze_next
from evaluation.models import Run
from evaluation.results.choosing import report_on
from evaluation.results.methods import methods_paragraph
from evaluation.results.repeating import repeating_files
from evaluation.runs.importing.services import store_run
from evaluation.runs.records import finished_run
from evaluation.runs.selectors import answer_lines
from tests.support.auditing import add_reader, planted
from tests.support.banks import CONTRAST, REASON, bank_of
from tests.support.mock_endpoint import MODEL
from tests.support.scripted_runs import scripted_run
from tests.support.studies import demo_corpus, make_study
from tests.web.audits.test_audits import audited
from tests.web.results.test_reports import command
from tests.web.running import finished, plan_for
from tests.web.studies.test_third_labels import ANN, BOB, work


def report(user, bank, *models):
    return report_on(user, [bank], models, {}, ())


def test_an_audit_is_disclosed_and_outside_answers_are_scored_where_they_were_given(admin, as_user):
    first = demo_corpus().banks.get()
    add_reader(first, "chooser", 0.95, planted(first))
    later = freeze_next(None, audited(first, planted(first))).bank
    add_reader(later, "newcomer", 0.9)
    made, before = report(admin, later), methods_paragraph(report(admin, first))
    said = methods_paragraph(made)
    assert "suspects that were chosen by chooser." in said and "audited" in made.scores().note
    assert "The answers of chooser (thinks regardless, outside answers) were given" in said
    true = sum(len(pair.true_forms) for one in load_bank(later).discourses for pair in one.pairs)
    assert f"not ask the {true} false claims" in said and "stayed tied on was left out" in said
    assert "audit" not in before and "left out" not in before and "carried" not in before
    assert "audit-1" in [one.slug for one in made.exhibits()]
    address = f"{made.parts[0].board.run.leaderboard_address}&exhibit=ranking&format=tex"
    assert b"suspects chosen by chooser" in as_user(admin).get(address).getvalue()
    script = repeating_files(made)["repeat.sh"]
    assert "chooser --bank demo@1" in script and "newcomer --bank demo@2" in script


def test_a_released_bank_still_says_who_chose_its_suspects(tmp_path):
    first = demo_corpus().banks.get()
    add_reader(first, "chooser", 0.95, planted(first))
    later = freeze_next(None, audited(first, planted(first))).bank
    assert "chosen by chooser." in later.audit_note
    for name, kind in (("folder", "datasets"), ("a.csv", "csv"), ("b.json", "json")):
        command("export", "bank", later, "--format", kind, "-o", tmp_path / name)
        assert store_bank_file(tmp_path / name).audit_note == later.audit_note
    command("import", tmp_path / "folder", "--name", "again")
    assert Bank.objects.get(name="again").audit_note == later.audit_note

    carried = later.runs.get()
    assert carried.origin == first.runs.get()
    travelled = finished_run(carried).named("elsewhere")
    assert not store_run(None, travelled, later, "Run 1, on version 1").run.is_carried


@pytest.mark.slow
@pytest.mark.parametrize("selection", [Selection(sample=9, seed=4), Selection(limit=9)], ids=str)
def test_the_commands_repeat_a_carried_sample(admin, server, selection):
    first = demo_corpus().banks.get()
    add_reader(first, "chooser", 0.95, planted(first))
    (old,) = finished(plan_for(first, server, selection=selection))
    Job.objects.filter(pk=old.job_id).update(created_at=datetime(2020, 2, 3, 12, tzinfo=UTC))
    later = freeze_next(None, audited(first, planted(first))).bank
    made, carried = report(admin, later, MODEL), later.runs.get(model_name=MODEL)
    kept = len({*old.numbers} & {one.number for one in load_bank(later).discourses})
    said = methods_paragraph(made)
    assert f"this version keeps {kept})" in said and "on 3 February 2020" in said
    assert "pairs, a subset, audited" in made.scores().note
    script, answers = repeating_files(made)["repeat.sh"], [*answer_lines(carried, "jsonl")]
    Run.objects.filter(model_name=MODEL).delete()
    carried.experiment.delete()
    for words in filter(None, (shlex.split(line, comments=True) for line in script.splitlines())):
        command(*words[1:])
    again = later.runs.get(model_name=MODEL)
    assert (again.leaderboard, [*answer_lines(again, "jsonl")]) == (carried.leaderboard, answers)


def test_third_labels_are_counted_if_they_came_before_the_freeze(admin):
    study = make_study(size=6)
    work(study, "ann", ANN)
    work(study, "bob", BOB)
    early = freeze_bank(None, study.corpus)
    work(study, "cy", "yyyyyy")
    late = freeze_bank(None, study.corpus)
    for bank, is_said in ((early, False), (late, True)):
        scripted_run(bank, "a", 0.9, sample=8)
        assert ("broke the tie on 2 of" in methods_paragraph(report(admin, bank))) == is_said


def test_a_released_bank_names_its_own_judge_and_no_effect_that_is_not_shown(admin):

    def judged(one):
        origin = {"basis": "accepted by the judge", "judge": "Solon"}
        return replace(one, pairs=tuple(replace(p, provenance=origin) for p in one.pairs))

    plain = bank_of(*[REASON, CONTRAST] * 4)
    bank = store_bank_file(replace(plain, discourses=tuple(map(judged, plain.discourses))))
    scripted_run(bank, "a", 0.9)
    scripted_run(bank, "a", 0.9, layout="v2", paraphrase="p1")
    said = methods_paragraph(report(admin, bank))
    assert "all accepted by the judge Solon." in said and "Further runs" not in said


def test_a_licence_that_was_corrected_later_restricts_the_same_text(admin, as_user, tmp_path):
    corpus = demo_corpus()
    first = corpus.banks.get()
    scripted_run(first, "a", 0.9, sample=8)
    assert not report(admin, first).parts[0].restriction
    corpus.licence = "LDC"
    corpus.save()
    assert "LDC" in report(admin, store_bank_file(load_bank(first))).parts[0].restriction
    assert "restricted_text=true" in as_user(admin).get(f"/banks/{first.pk}/pairs.datasets").text
    with pytest.raises(RestrictedText):
        command("export", "bank", first, "--format", "datasets", "-o", tmp_path / "out")


def test_no_page_of_a_run_names_a_flag(admin, as_user):
    run = scripted_run(demo_corpus().banks.get(), "a", 0.9, sample=8)
    warnings = ["Raise the token limit (--max-tokens)."]
    Run.objects.update(report=run.report | {"warnings": warnings})
    for address in (run.get_absolute_url(), f"{reverse('report')}?board={run.leaderboard}"):
        assert "Raise the token limit." in as_user(admin).get(address).text


def test_the_page_reports_on_the_version_that_gained_a_credit(admin, as_user):
    corpus = demo_corpus()
    run = add_reader(freeze_bank(None, corpus), "reader", 0.9)
    corpus.credit = "Our lab"
    later = freeze_bank(None, corpus)
    assert later != run.bank and later.hash == run.bank.hash
    reply = as_user(admin).get(reverse("report"), {"board": run.leaderboard, "download": ""})
    assert b"Our lab" in ZipFile(BytesIO(reply.getvalue())).read("references.bib")
