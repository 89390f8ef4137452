import csv
import io

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from annotation.banks.selectors import load_bank
from annotation.banks.services import freeze_bank
from annotation.models import Assignment, Label, Member, Study, Verdict
from annotation.studies.design import services as design
from annotation.studies.results import adjudication
from annotation.studies.results.decisions import Evidence
from annotation.studies.results.methods import methods_paragraph
from annotation.studies.results.statistics import Results
from disq.agreement import agreement_json, read_ratings
from tests.support.roads import send_file
from tests.support.studies import (
    Annotator,
    add_known,
    assert_places_add_up,
    demo_corpus,
    label,
    like_the_judge,
    make_study,
)
from tests.web.running import questions_of


def unlike_the_judge_on(*items):
    def answer(item):
        return (
            {"yes": "no", "no": "yes"}[like_the_judge(item)]
            if item in items
            else like_the_judge(item)
        )

    return answer


def downloaded(client, study, file):
    reply = client.get(reverse("study-export", args=[study.pk]), {"file": file})
    return b"".join(reply.streaming_content).decode("utf-8-sig")


@pytest.fixture
def study():
    """Ann agrees with the judge throughout. Bob turns down one of its Yes verdicts."""
    study = make_study(counterfactuals=3)
    add_known(study, "gold", True, True)
    study.disputed = study.items.filter(kind="sample", verdict="yes").first()
    Annotator(study, "ann").work()
    Annotator(study, "bob").work(unlike_the_judge_on(study.disputed))
    return study


def test_the_dashboard_counts_the_sample_alone(study, researcher, as_user):
    page = as_user(researcher).get(study.get_absolute_url())
    rows = page.context["exhibits"]["agreement"].rows
    assert [row[:2] for row in rows] == [["A1 & A2", 22], ["A1 & judge", 22], ["A2 & judge", 22]]
    assert [row[3].value for row in rows] == pytest.approx([10 / 11, 1, 10 / 11])
    statistics = page.context["statistics"]
    assert statistics["Success rate in the sample"].value == pytest.approx(10.5 / 11)
    weight = 1 / study.disputed.probability
    assert statistics["Success rate in the corpus"].value == pytest.approx(1 - weight / 2 / 35)
    assert page.context["gold"].value == 0.5
    assert page.context["exhibits"]["counterfactuals"].rows[0][:3] == ["All", 3, 6]
    assert page.context["exhibits"]["people"].rows[0][:7] == ["A1", "ann", "Active", 27, 0, 0, 2.0]
    one = as_user(researcher).get(study.get_absolute_url(), {"relation": study.disputed.relation})
    assert one.context["statistics"]["Success rate in the sample"].value == 0.5


def test_the_dashboard_takes_any_query(study, researcher, as_user):
    for query in ("relation=x", "page=x"):
        assert as_user(researcher).get(f"{study.get_absolute_url()}?{query}").status_code == 200


def test_the_dashboards_queries_do_not_grow_with_its_people(study, researcher, as_user):
    client, counts = as_user(researcher), []
    for overlap, name in enumerate(["cy", "di"], 3):
        Annotator(design.change_study(None, study, overlap=overlap), name).work()
        with CaptureQueriesContext(connection) as queries:
            client.get(study.get_absolute_url())
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_no_corpus_figure_is_given_where_none_follows():
    small = make_study("small", 5)
    Annotator(small, "ann").work()
    assert "only 5 of the corpus's 22 strata" in Results(small).in_corpus().success_rate.why_not
    begun = make_study("begun")
    ann = Annotator(begun, "ann")
    ann.send(*(label(one, "yes") for one in ann.hand()))
    assert "a label in each" in Results(begun).in_corpus().success_rate.why_not
    Verdict.objects.update(probability=0.4)
    unsure = make_study("unsure", 30, sampling="uncertain")
    Annotator(unsure, "ann").work()
    assert "not a random sample" in Results(unsure).in_corpus().recall.why_not
    assert "no estimate for the corpus follows" in methods_paragraph(Results(unsure))


def test_an_imported_banks_judge_has_no_kappa_and_no_recall(researcher, as_user):
    demo_corpus().judges.get().verdicts.filter(value="no").delete()
    study = make_study(size=11)
    Annotator(study, "ann").work(unlike_the_judge_on(study.items.first()))
    page = as_user(researcher).get(study.get_absolute_url())
    [row] = page.context["exhibits"]["agreement"].rows
    assert (row[3], row[-1].value) == (None, pytest.approx(10 / 11))
    assert "no kappa and no recall" in page.text


def test_an_unreadable_verdict_is_never_a_no(researcher, as_user, tmp_path):
    verdicts = demo_corpus().judges.get().verdicts
    verdicts.filter(pk=verdicts.filter(value="yes").first().pk).update(value="unreadable")
    study = make_study(sampling="all")
    Annotator(study, "ann").work(lambda item: "no" if item.verdict == "no" else "yes")
    results = Results(study)
    (tmp_path / "labels").write_text(downloaded(as_user(researcher), study, "csv"), "utf-8")
    for ratings in (results.ratings, read_ratings(tmp_path / "labels", judge="judge")):
        [pair] = agreement_json(ratings)["pairs"]
        assert (pair["n"], pair["kappa"]) == (67, 1)
    assert results.in_corpus().recall.value == 1
    assert "leave out 1 unreadable verdict" in methods_paragraph(results)


def test_a_tie_is_not_verified_until_it_is_settled(study, researcher, as_user):
    def verified():
        bank = load_bank(freeze_bank(None, study.corpus, policy="confirmed"))
        return {f"D-{d.number}-e-{pair.number}" for d in bank.discourses for pair in d.pairs}

    client, item = as_user(researcher), study.disputed
    [gold] = set(adjudication.queue(study)) - {item.pk}  # both people contradicted it
    adjudication.adjudicate(None, study.items.get(pk=gold, kind="gold"), True)
    before = agreement_json(Results(study).ratings)
    assert item.name not in verified()
    page = client.get(reverse("study-queue", args=[study.pk]), follow=True)
    assert page.context["record"] == item
    address = reverse("study-item", args=[study.pk, item.pk])
    assert "Nothing waits" in client.post(address, {"ruling": "yes"}, follow=True).text
    assert item.name in verified()
    assert agreement_json(Results(study).ratings) == before
    client.post(address, {"withdraw": item.adjudications.latest("pk").pk})
    assert item.name not in verified()
    assert adjudication.queue(study) == [item.pk]


def test_a_flag_reaches_the_queue_with_its_comment_even_after_a_ruling(researcher, as_user):
    study = make_study()
    Verdict.objects.update(reasoning="Because <of> this.")
    ann = Annotator(study, "ann")
    for _ in range(2):
        ann.send(label(ann.hand()[0], "flag", comment="<i>cut off</i>"))
        page = as_user(researcher).get(reverse("study-queue", args=[study.pk]), follow=True)
        assert "&lt;i&gt;cut off" in page.text
        assert "Because &lt;of&gt; this." in page.text
        adjudication.adjudicate(researcher, page.context["record"], False)
        assert adjudication.queue(study) == []


def test_a_counterfactual_that_people_confirm_leaves_the_bank_with_its_converse():
    study = make_study(size=1, counterfactuals=1, overlap=1)
    item = study.items.get(kind="counterfactual")
    Annotator(study, "ann").work(unlike_the_judge_on(item))

    def asked(policy):
        bank = freeze_bank(None, study.corpus, policy=policy)
        return {(q.discourse, q.pair, q.form.key, q.converse) for q in questions_of(bank)}

    claim = item.pair.discourse.number, item.pair.number, item.form
    before, after = asked("judge"), asked("corrected")
    assert after < before and before - after == {(*claim, False), (*claim, True)}


def test_someone_who_labels_a_pair_in_two_studies_counts_once():
    for name, answer in (("first", "yes"), ("second", "no")):
        study = make_study(name, 1)
        Annotator(study, "ann").work(lambda _, answer=answer: answer)
    [decision] = Evidence(study.corpus).decisions().values()
    assert (decision.holds, decision.yes, decision.no) == (False, 0, 1)
    assert decision.studies == ("first", "second")


def test_the_latex_export_states_the_studys_facts(study, researcher, as_user):
    study.judge.name = "my_judge & co"
    study.judge.save()
    text = downloaded(as_user(researcher), study, "tex").replace(r"\begin{tabular}[t]{@{}r@{}}", "")
    facts = [r"my\_judge \& co", "22 of the 68 event pairs", "3 unmarked counterfactuals"]
    facts += ["2 annotators gave 50 of the 50", r"A1 \& A2 & 22 & 0.955"]
    assert [fact for fact in facts if fact not in text] == []


def test_labels_made_elsewhere_are_imported_whole_or_not_at_all(admin, as_user):
    study, client = make_study(size=4, counterfactuals=1, overlap=1), as_user(admin)
    sheet = downloaded(client, study, "sheet")
    assert "D-" not in sheet
    ids = [row["item"] for row in csv.DictReader(io.StringIO(sheet))]
    Annotator(study, "ann")

    def upload(*rows):
        file = SimpleUploadedFile("mine.csv", "\n".join(["item,rater,label", *rows]).encode())
        address = reverse("study-import", args=[study.pk])
        return send_file(client, address, file=file).text

    good = [f"{item},Kim,yes" for item in ids]
    assert "mine.csv, line 7: this study has no item" in upload(*good, "nope,Kim,no")
    assert "Raise the labels for each item" in upload(*good, f"{ids[0]},Lee,no")
    assert "A1 is a pseudonym" in upload(f"{ids[0]},A1,no")
    assert (Assignment.objects.count(), Member.objects.count()) == (0, 1)
    assert "imported: 5." in upload(*good)
    assert "imported: 0." in upload(*good)
    assert "has already labelled" in upload(f"{ids[0]},Kim,no")
    own = SimpleUploadedFile("own.csv", downloaded(client, study, "csv").encode())
    again = send_file(client, reverse("study-import", args=[study.pk]), file=own)
    assert "imported: 0." in again.text
    assert Label.objects.count() == Results(Study.objects.get()).labels_given == 5
    assert_places_add_up(study)


def test_the_commands(disq, tmp_path):
    disq.shell(
        "from tests.support.studies import *\n"
        "study = make_study()\n"
        "from django.conf import settings; settings.ALLOWED_HOSTS = ['testserver']\n"
        "Annotator(study, 'annotator1').work(lambda item: 'yes')"
    )
    disq.run("export", "labels", "check", "-o", tmp_path / "labels.csv")
    report = disq.json("agreement", tmp_path / "labels.csv", "--judge", "judge")
    [pair] = report["pairs"]
    assert (pair["raters"], pair["n"], pair["agreement"]) == (["A1", "judge"], 22, 0.5)
    assert (pair["kappa"], pair["success_rate"]) == (0, 1)
    assert "Cohen's kappa" in disq.run("agreement", tmp_path / "labels.csv").stdout
    assert "Choose from: check" in disq.run("export", "labels", "other", fails=True).stderr
