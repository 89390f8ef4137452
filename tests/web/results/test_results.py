import html
import re
import zlib
from collections import Counter
from itertools import product

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from scipy.stats import kendalltau, spearmanr

from annotation.banks.selectors import load_bank
from annotation.corpora.importing.services import import_corpus
from annotation.models import Endpoint
from disq.backends import Answer
from disq.exhibits import to_figure
from disq.questioning.generator import Variant
from disq.questioning.protocol import load_protocol
from disq.readers import read_corpus
from evaluation.models import Run
from evaluation.pages.leaderboards import TABS
from evaluation.results.selectors import Leaderboard, leaderboards
from evaluation.runs.selectors import answer_lines
from tests.support import from_text, plots
from tests.support.banks import DEMO, rows_of
from tests.support.mock_endpoint import MODEL
from tests.support.reference_scores import weighted_score
from tests.web.running import finished, plan_for, questions_of, varied_tokens


def three_models(bank, server, **options):
    for name in "abc":
        Endpoint.objects.get_or_create(name=name, url=server.url)
    models = [f"{MODEL} at {name}" for name in "abc"]
    return finished(plan_for(bank, server, models=models, **options))


def pages_of(run, other):
    board = reverse("leaderboard", args=[run.leaderboard])
    return [
        *(reverse(name) for name in ("home", "banks", "runs", "leaderboards")),
        *(each.get_absolute_url() for each in (run, run.bank, run.experiment)),
        reverse("run-questions", args=[run.pk]) + f"?only=wrong&unlike={other.pk}",
        reverse("run-compare", args=[run.pk]) + f"?with={other.pk}",
        *(f"{board}?tab={tab}&published=TED" for tab in TABS),
    ]


def board_of(client, run, **query):
    return client.get(reverse("leaderboard", args=[run.leaderboard]), query)


def parts_of(cell):
    return cell if isinstance(cell, tuple) else [cell]


def drawing_in(file):
    """The outlines of an SVG or the streams of a PDF, which lack its date and random ids."""
    found = re.findall(rb' d="([^"]+)"|stream\n(.*?)endstream', file, re.DOTALL)
    assert found
    return found


def numbers_in(text):
    return [float(number) for number in re.findall(r"(?<![\w-])-?\d\.\d+(?:e-\d+)?", text)]


@pytest.mark.parametrize("protocol", ["standard", "paper"])
@pytest.mark.slow
def test_every_exhibit_downloads_with_the_numbers_on_its_page(
    bank, server, researcher, as_user, protocol
):
    features, asking = ["none", "conn", "no-text"], {"protocol": load_protocol(protocol)}
    runs = three_models(bank, server, limit=5, features=features, **asking)
    three_models(bank, server, limit=5, paraphrases=["p1"], **asking)
    three_models(bank, server, limit=5, layouts=["v2"], **asking)
    three_models(bank, server, limit=6, **asking)
    client, offered = as_user(researcher), set()
    for address in pages_of(runs[0], runs[1]):
        page = client.get(address)
        links = re.findall(r'<a href="([^"]+exhibit=(\w+)&amp;format=(\w+))"', page.text)
        for link, slug, extension in links:
            if extension in ("svg", "pdf") and (slug, extension) in offered:
                continue  # drawing is slow, and another page has checked this kind of figure
            offered.add((slug, extension))
            file, exhibit = (
                client.get(html.unescape(link)).getvalue(),
                page.context["exhibits"][slug],
            )
            cells = [one for row in exhibit.rows for cell in row for one in parts_of(cell)]
            numbers = [cell for cell in cells if isinstance(cell, float)]
            if extension == "csv":
                assert numbers_in(file.decode().partition("\n")[2]) == numbers
            elif extension == "tex":
                body = " ".join(re.findall(r"midrule(.*?)bottomrule", file.decode(), re.DOTALL))
                printed = numbers_in(body.replace("$-$", "-"))
                assert sorted(printed) == sorted(round(number, 3) for number in numbers)
            else:
                assert drawing_in(file) == drawing_in(to_figure(exhibit, extension))
    slugs = {
        *("relations", "mistakes", "phrases", "senses", "difference", "ranking"),
        *("heat_map", "effects", "kendall", "spearman"),
        *("calibrated", "text"),
    }
    tables = {"layouts", "leads", *["overview"] * (protocol == "paper")}
    assert offered == {*product(slugs, ["svg", "pdf"]), *product(slugs | tables, ["csv", "tex"])}


def test_a_bank_counts_its_pairs_by_sense(bank, researcher, as_user):
    expected = Counter(row["sense"] for row in rows_of(DEMO.read_text()) if row["salient"])
    shown = as_user(researcher).get(bank.get_absolute_url()).context["exhibits"]["senses"]
    assert dict(shown.rows) == plots.bars(shown) == expected


def test_stability_and_comparison_are_of_the_runs_that_they_name(bank, server, admin, as_user):
    disq = {}
    for model in "abcde":
        server.tokens = lambda prompt, model=model: varied_tokens(model + prompt)
        Endpoint.objects.create(name=model, url=server.url)
        for limit, paraphrases in ((7, ["plain"]), (8, ["plain", "p1"])):
            plan = plan_for(
                bank, server, limit, models=[f"{MODEL} at {model}"], paraphrases=paraphrases
            )
            runs = finished(plan)
            for run in runs:
                asked = questions_of(bank, limit, run.variant)
                answered = [(q, Answer(server.tokens(q.prompt)[0][1] > 0.45)) for q in asked]
                disq.setdefault((limit, run.paraphrase), []).append(weighted_score(answered))
    client, (plain, paraphrased) = as_user(admin), runs
    board = client.get(reverse("leaderboard", args=[plain.leaderboard]), {"tab": "stability"})
    tau = kendalltau(disq[8, "plain"], disq[7, "plain"]).statistic
    rho = spearmanr(disq[8, "plain"], disq[8, "p1"]).statistic
    assert [row[2:] for row in board.context["exhibits"]["kendall"].rows] == [
        [5, pytest.approx(tau)]
    ]
    assert board.context["exhibits"]["spearman"].rows == [["plain", "p1", 5, pytest.approx(rho)]]
    compared = client.get(reverse("run-compare", args=[plain.pk]), {"with": paraphrased.pk})
    first, second = disq[8, "plain"][-1], disq[8, "p1"][-1]
    overall = compared.context["exhibits"]["difference"].rows[0]
    assert [*overall[1:3], overall[3].value] == pytest.approx([first, second, first - second])


def test_a_leaderboard_gives_the_best_layout_and_a_tab_gives_each(bank, server, admin, as_user):
    runs = finished(plan_for(bank, server, layouts=["v1", "v2", "v3"], limit=6))
    scores = [run.report["overall"]["disq"] for run in runs]
    page = board_of(as_user(admin), runs[0], published="TED")
    (ours,) = page.context["exhibits"]["ranking"].rows
    assert ours[2].value == max(scores)
    assert ours[1].facts["Run"] == runs[scores.index(max(scores))].pk
    (row,) = board_of(as_user(admin), runs[0], tab="stability").context["exhibits"]["layouts"].rows
    assert [cell.value for cell in row[1:]] == scores
    assert "published scores" not in page.text


def test_published_scores_stand_only_beside_pooled_ones(bank, server, admin, as_user):
    (run,) = finished(plan_for(bank, server, protocol=load_protocol("paper"), limit=2))
    rows = board_of(as_user(admin), run, published="TED").context["exhibits"]["ranking"].rows
    assert [None, "GPT-4 (published, not measured here)", 0.528] in [row[:3] for row in rows]


def test_more_layouts_gain_a_model_no_rank(bank, server, admin, as_user):
    """Model a is right on every question in v2, which b was not asked in."""
    for model, layout, skill in (("a", "v1", 0.6), ("b", "v1", 0.9), ("a", "v2", 1)):
        right = {q.prompt: q.targeted for q in questions_of(bank, variant=Variant(layout))}

        def tokens(prompt, right=right, skill=skill):
            is_right = zlib.crc32(prompt.encode()) % 100 < 100 * skill
            return [(str(right.get(prompt) == is_right), 0.9)]

        server.tokens = tokens
        Endpoint.objects.get_or_create(name=model, url=server.url)
        options = {"models": [f"{MODEL} at {model}"], "layouts": [layout]}
        (run,) = finished(plan_for(bank, server, limit=None, **options))
    assert run.report["overall"]["disq"] == 1
    expected = [(1, f"{MODEL} at b", "v1"), (2, f"{MODEL} at a", "v1")]
    rows = board_of(as_user(admin), run).context["exhibits"]["ranking"].rows
    assert [(row[0], row[1].name) for row in rows] == [each[:2] for each in expected]
    (board,) = as_user(admin).get("/api/v1/leaderboards/").json()["results"]
    assert [(row["rank"], row["label"], row["template"]) for row in board["rows"]] == expected


@pytest.mark.parametrize("protocol", ["standard", "paper"])
def test_the_blind_rule_is_a_row_of_each_table_of_pooled_scores(
    bank, server, admin, as_user, protocol
):
    """The other tables hold only differences, correlations or single phrases."""
    options = {"layouts": ["v1", "v2"], "features": ["none", "conn", "no-text"], "limit": 8}
    runs = finished(plan_for(bank, server, protocol=load_protocol(protocol), **options))
    client, blind = as_user(admin), {}
    for page in [runs[0].get_absolute_url(), *pages_of(*runs[:2])[-len(TABS) - 1 :]]:
        for slug, exhibit in client.get(page).context["exhibits"].items():
            for row in exhibit.rows:
                if any(str(cell).startswith("Blind rule") for cell in row):
                    blind[page, slug] = [parts_of(cell)[0] for cell in row]
    if protocol == "standard":
        assert not blind
        return
    assert sorted(slug for _, slug in blind) == [
        *("calibrated", "calibrated", "difference", "heat_map"),
        *("layouts", "overview", "ranking", "relations", "text"),
    ]
    asked = rows_of("".join(answer_lines(runs[0], "jsonl")))
    best = from_text.text_blind(asked, from_text.first_events_of(load_bank(bank)))
    assert all(pytest.approx(best) in row for row in blind.values())


def test_runs_with_no_score_have_no_rank_and_break_no_page(bank, server, admin, as_user):
    """One discourse has one relation, which it never asks as false."""
    variants = {"paraphrases": ["plain", "p1"], "features": ["none", "conn", "no-text"]}
    runs, client = three_models(bank, server, limit=1, **variants), as_user(admin)
    for address in pages_of(*runs[:2]):
        page = client.get(address)
        assert not re.search(r"\bnan\b|first place", page.text), address
        for link in re.findall(r'<a href="([^"]+exhibit=\w+&amp;format=(?:csv|tex))"', page.text):
            assert not re.search(rb"\bnan\b", client.get(html.unescape(link)).getvalue()), link
    assert {row[0] for row in board_of(client, runs[0]).context["exhibits"]["ranking"].rows} == {
        None
    }
    boards = client.get("/api/v1/leaderboards/").json()["results"]
    assert {(row["rank"], row["disq"]) for one in boards for row in one["rows"]} == {(None, None)}


def test_a_features_effect_is_its_paired_difference(bank, server, admin, as_user):
    plain, context = finished(plan_for(bank, server, features=["none", "context"], limit=5))
    page = as_user(admin).get(reverse("leaderboard", args=[plain.leaderboard]), {"tab": "features"})
    (row,) = page.context["exhibits"]["effects"].rows
    parts = ("disq", "targeted", "counterfactual", "consistency")
    expected = [context.report["overall"][part] - plain.report["overall"][part] for part in parts]
    assert [cell.value for cell in row[3:]] == pytest.approx(expected)


def test_only_runs_of_the_same_questions_are_ranked_or_compared(bank, server, admin, as_user):
    (first,) = finished(plan_for(bank, server))
    (longer,) = finished(plan_for(bank, server, limit=3))
    finished(plan_for(bank, server, protocol=load_protocol("paper")))
    assert [board["runs"] for board in leaderboards(admin)] == [1, 1, 1]
    refused = as_user(admin).get(reverse("run-compare", args=[first.pk]), {"with": longer.pk})
    assert refused.status_code == 400


def test_a_model_in_two_precisions_is_two_rows(bank, server, admin):
    first, second = (finished(plan_for(bank, server))[0] for _ in range(2))
    assert Leaderboard(admin, first).runs == [second]
    for run, dtype in ((first, "float32"), (second, "bfloat16")):
        Run.objects.filter(pk=run.pk).update(provenance=run.provenance | {"dtype": dtype})
    names = {standing.model for standing in Leaderboard(admin, first).standings("plain", ["none"])}
    assert names == {f"{MODEL} at mock (float32)", f"{MODEL} at mock (bfloat16)"}


def test_results_follow_their_corpus_in_who_may_see_them(bank, server, researcher, as_user):
    runs = finished(plan_for(bank, server, layouts=["v1", "v2"]))
    researcher.limited = True
    researcher.save()
    client = as_user(researcher)
    downloads = [
        reverse("run-answers", args=[runs[0].pk, "csv"]),
        reverse("bank-pairs", args=[bank.pk, "csv"]),
    ]
    lists, own = pages_of(*runs)[:4], pages_of(*runs)[4:] + downloads
    assert not any("demo" in client.get(page).text for page in lists)
    assert {client.get(page).status_code for page in own} == {404}
    bank.corpus.readers.add(researcher)
    assert {client.get(page).status_code for page in own} == {200}


def test_queries_do_not_grow_with_the_data(bank, server, admin, as_user):
    runs, client = finished(plan_for(bank, server, layouts=["v1", "v2"])), as_user(admin)

    def queries():
        counts = {}
        for page in pages_of(*runs):
            with CaptureQueriesContext(connection) as made:
                assert client.get(page).status_code == 200
            counts[page] = len(made)
        return counts

    before = queries()
    three_models(bank, server, layouts=["v1", "v2"])
    import_corpus(None, "second", read_corpus([DEMO]))
    assert queries() == before
    assert max(before.values()) <= 23
