"""Result pages and downloads say what they are about."""

import csv
import html
from io import StringIO

import pytest
from django.urls import reverse

from annotation.banks.selectors import load_bank
from annotation.corpora.importing.services import import_corpus
from annotation.models import Bank
from disq.questioning.protocol import load_protocol
from disq.readers import read_corpus
from disqsite.upkeep.rescoring import rescore_outdated_runs
from evaluation.models import Run
from tests.support.banks import DEMO
from tests.support.mock_endpoint import MODEL
from tests.web.running import finished, plan_for, questions_of


def board_of(run):
    return reverse("leaderboard", args=[run.leaderboard])


def table(client, address, slug, **query):
    file = client.get(address, {"exhibit": slug, "format": "csv", **query})
    return list(csv.DictReader(StringIO(file.getvalue().decode("utf-8-sig"))))


def test_a_runs_page_explains_its_scores_with_its_own_bank(bank, server, admin, as_user):
    (run,) = finished(plan_for(bank, server, limit=5))
    page = html.unescape(as_user(admin).get(run.get_absolute_url()).text)
    assert f"scores a DiSQ of {run.report['overall']['disq']:.3f} out of 1" in page
    (shown,) = [d for d in load_bank(bank).discourses[:5] if f">{d.arg1}</p>" in page]
    assert any(f">{pair.event1.text}</dd>" in page for pair in shown.pairs)
    own = [q for q in questions_of(bank) if q.discourse == shown.number]
    assert sorted(q.targeted for q in own if q.text in page) == [False, True, True]
    assert "no sign of reading" in page and 'id="overview"' not in page
    assert not any(words in page for words in ("as v1", "Pooled", "Balanced", "above chance"))


def test_downloads_name_their_source_and_hold_no_marks(bank, server, admin, as_user):
    server.tokens = lambda prompt: [("True", 0.9), ("False", 0.1)]
    (run,), client = finished(plan_for(bank, server, limit=5)), as_user(admin)
    for address, slug in (
        (run.get_absolute_url(), "relations"),
        (board_of(run), "ranking"),
        (board_of(run), "heat_map"),
    ):
        query = {"tab": "relations"} if slug == "heat_map" else {}
        assert {"†", "‡"} & set(client.get(address, query).text)
        rows = table(client, address, slug, **query)
        assert not {"†", "‡"} & set(str(rows))
        named = {(row["Model"], row["Bank"].split()[0], row["Run"]) for row in rows[-1:]}
        assert named == {(MODEL, str(bank), str(run.pk))}
        latex = client.get(address, {"exhibit": slug, "format": "tex", **query})
        comments, _, caption = latex.getvalue().decode().partition("caption")
        assert str(bank) in caption and f"un {run.pk}\n" in comments and " at mock" not in comments
    assert table(client, run.get_absolute_url(), "relations")[0]["Few discourses"] == "yes"


def test_an_endpoints_routine_notes_earn_no_mark(bank, server, admin, as_user):
    (run,), client = finished(plan_for(bank, server, limit=5)), as_user(admin)
    assert run.report["warnings"]
    assert "The endpoint lists at most" in client.get(run.get_absolute_url()).text
    for address in (run.get_absolute_url(), board_of(run), reverse("runs")):
        assert not any(mark in client.get(address).text for mark in ("‡", ' warning"'))


def test_runs_that_differ_in_a_setting_show_it(bank, server, admin, as_user):
    first, second = (finished(plan_for(bank, server))[0] for _ in range(2))
    for run, dtype in ((first, "float32"), (second, "int8")):
        Run.objects.filter(pk=run.pk).update(provenance=run.provenance | {"dtype": dtype})
    compared = reverse("run-compare", args=[first.pk]) + f"?with={second.pk}"
    for address in (reverse("runs"), first.get_absolute_url(), compared):
        assert f"{MODEL} at mock (int8)" in as_user(admin).get(address).text


def test_samples_of_one_bank_do_not_push_out_another(bank, server, admin, as_user):
    import_corpus(None, "second", read_corpus([DEMO]))
    (other,) = finished(plan_for(Bank.objects.get(name="second"), server, limit=6))
    *trials, run = (finished(plan_for(bank, server, limit=n))[0] for n in (1, 2, 3, 4))

    def banks(**query):
        page = as_user(admin).get(board_of(run), {"tab": "stability", **query})
        return [name for _, name, is_chosen in page.context["banks"] if is_chosen]

    second, *samples = (f"{each.bank} ({each.scope})" for each in (other, *trials))
    assert banks() == [second]
    assert banks(banks=["", trials[0].leaderboard, "unknown"]) == [samples[0]]
    assert banks(banks="") == []


@pytest.mark.parametrize("protocol", ["standard", "paper"])
def test_what_reading_adds_is_the_score_with_the_text_minus_without(
    bank, server, admin, as_user, protocol
):
    options = {"features": ["none", "no-text"], "protocol": load_protocol(protocol)}
    read, unread = finished(plan_for(bank, server, limit=8, **options))
    assert read.leaderboard == unread.leaderboard
    row, *_ = table(as_user(admin), board_of(read), "text", tab="features")
    keys = {"DiSQ": "overall", "Calibrated DiSQ": "calibrated"}
    if protocol == "paper":
        keys["Balanced DiSQ"] = "balanced"
    assert sum(column.startswith("Added") and column.endswith("DiSQ") for column in row) == len(
        keys
    )
    for column, key in keys.items():
        added = read.report[key]["disq"] - unread.report[key]["disq"]
        assert added
        assert float(row[f"Added to {column}"]) == pytest.approx(added)


def test_an_old_score_is_ranked_only_once_it_is_rescored(bank, server, admin, as_user, capsys):
    runs, client = finished(plan_for(bank, server, layouts=["v1", "v2", "v3"])), as_user(admin)
    _, old, damaged = runs
    for run in (old, damaged):
        stale = {k: v for k, v in run.report.items() if k not in ("version", "calibrated")}
        Run.objects.filter(pk=run.pk).update(report=stale | {"text_blind": 9})
    damaged.answers.filter(discourse=damaged.answers.last().discourse).delete()

    def ranked():
        return [run for _, run in client.get(board_of(old)).context["runs"]]

    assert ranked() == runs[:1]
    assert "Restart DiSQ" in client.get(old.get_absolute_url()).text
    rescore_outdated_runs()
    assert ranked() == runs[:2]
    assert Run.objects.get(pk=old.pk).report == old.report
    assert f"{damaged} lacks answers" in capsys.readouterr().err


def test_a_tie_a_small_sample_and_a_captions_wording_are_named(bank, server, admin, as_user):
    server.text = lambda prompt: "True"
    server.endpoint.as_text = True
    server.endpoint.save()
    options = {"limit": 5, "paraphrases": ["plain", "p1"]}
    run, _ = finished(plan_for(bank, server, **options))
    finished(plan_for(bank, server, max_tokens=99, **options))
    client = as_user(admin)
    assert "calibrated" not in client.get(run.get_absolute_url()).context["exhibits"]
    assert "probabilities" in client.get(board_of(run), {"tab": "calibrated"}).text
    assert "2 models share first place" in client.get(board_of(run)).text
    ranking = client.get(board_of(run), {"exhibit": "ranking", "format": "tex"})
    caption = b"".join(ranking.streaming_content).decode()
    assert (caption.count("demo@1"), "With fewer than 10 discourses" in caption) == (1, True)
    across = client.get(board_of(run), {"tab": "stability"}).context["exhibits"]["spearman"]
    assert across.source["Asked with"] == "each paraphrase set"


@pytest.mark.parametrize("mined", [True, False])
def test_the_table_of_runs_marks_a_mined_bank(bank, server, admin, as_user, mined):
    finished(plan_for(bank, server, limit=1))
    Bank.objects.update(summary=bank.summary | {"mined": mined})
    assert (">mined<" in as_user(admin).get(reverse("runs")).text) == mined
