import html
import re
from collections import Counter
from itertools import product

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from scipy.stats import kendalltau, spearmanr

from annotation.banks.selectors import load_bank
from annotation.importing.services import import_corpus
from annotation.models import Endpoint
from disq.backends import Answer
from disq.exhibits import to_figure
from disq.questions.generator import questions
from disq.questions.protocol import load_protocol
from disq.readers import read_corpus
from evaluation.models import Run
from evaluation.results.selectors import Leaderboard, leaderboards
from evaluation.results.views import TABS
from tests.support import plots
from tests.support.banks import DEMO, rows_of
from tests.support.mock_endpoint import MODEL
from tests.support.reference_scores import STANDARD, score
from tests.web.running import finished, plan_for, varied_tokens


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


def parts_of(cell):
    return cell if isinstance(cell, tuple) else [cell]


def drawing_in(file):
    """The outlines of an SVG or the streams of a PDF, which lack its date and random ids."""
    found = re.findall(rb' d="([^"]+)"|stream\n(.*?)endstream', file, re.DOTALL)
    assert found
    return found


def numbers_in(text):
    return [float(number) for number in re.findall(r"(?<![\w-])-?\d\.\d+(?:e-\d+)?", text)]


def test_every_exhibit_downloads_with_the_numbers_on_its_page(bank, server, researcher, as_user):
    features = ["none", "conn", "no-text"]
    runs = three_models(bank, server, paraphrases=["plain", "p1"], features=features)
    three_models(bank, server, limit=3)
    client, offered = as_user(researcher), set()
    for address in pages_of(runs[0], runs[1]):
        page = client.get(address)
        links = re.findall(r'<a href="([^"]+exhibit=(\w+)&amp;format=(\w+))"', page.text)
        for link, slug, extension in links:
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
                body = re.search(r"midrule(.*)bottomrule", file.decode(), re.DOTALL)[1]
                assert numbers_in(body) == [round(number, 3) for number in numbers]
            else:
                assert drawing_in(file) == drawing_in(to_figure(exhibit, extension))
    slugs = {
        *("overview", "relations", "mistakes", "phrases", "senses", "difference", "ranking"),
        *("radars", "auc", "heat_map", "effects", "feature_scores", "kendall", "spearman"),
        *("calibrated", "text"),
    }
    assert offered == set(product(slugs, ["svg", "pdf", "csv", "tex"]))


def test_a_bank_counts_its_pairs_by_sense(bank, researcher, as_user):
    expected = Counter(row["sense"] for row in rows_of(DEMO.read_text()) if row["salient"])
    shown = as_user(researcher).get(bank.get_absolute_url()).context["exhibits"]["senses"]
    assert dict(shown.rows) == plots.bars(shown) == expected


def test_stability_and_comparison_are_of_the_runs_that_they_name(bank, server, admin, as_user):
    disq = {}
    for model in "abcde":
        server.tokens = lambda prompt, model=model: varied_tokens(model + prompt)
        Endpoint.objects.create(name=model, url=server.url)
        for limit, paraphrases in ((3, ["plain"]), (4, ["plain", "p1"])):
            plan = plan_for(
                bank, server, limit, models=[f"{MODEL} at {model}"], paraphrases=paraphrases
            )
            runs = finished(plan)
            for run in runs:
                asked = questions(load_bank(bank).discourses[:limit], STANDARD, run.variant)
                answered = [(q, Answer(server.tokens(q.prompt)[0][1] > 0.45)) for q in asked]
                disq.setdefault((limit, run.paraphrase), []).append(score(answered))
    client, (plain, paraphrased) = as_user(admin), runs
    board = client.get(reverse("leaderboard", args=[plain.leaderboard]), {"tab": "stability"})
    tau = kendalltau(disq[4, "plain"], disq[3, "plain"]).statistic
    rho = spearmanr(disq[4, "plain"], disq[4, "p1"]).statistic
    assert [row[2:] for row in board.context["exhibits"]["kendall"].rows] == [
        [5, pytest.approx(tau)]
    ]
    assert board.context["exhibits"]["spearman"].rows == [["plain", "p1", 5, pytest.approx(rho)]]
    compared = client.get(reverse("run-compare", args=[plain.pk]), {"with": paraphrased.pk})
    first, second = disq[4, "plain"][-1], disq[4, "p1"][-1]
    overall = compared.context["exhibits"]["difference"].rows[0]
    assert [*overall[1:3], overall[3].value] == pytest.approx([first, second, first - second])


def test_a_leaderboard_gives_the_best_layout_beside_the_mean_and_range(
    bank, server, admin, as_user
):
    runs = finished(plan_for(bank, server, layouts=["v1", "v2", "v3"], limit=6))
    scores = [run.report["overall"]["disq"] for run in runs]
    page = as_user(admin).get(
        reverse("leaderboard", args=[runs[0].leaderboard]), {"published": "TED"}
    )
    ours, best_published, *_ = page.context["exhibits"]["ranking"].rows
    assert ours[2].value == max(scores)
    assert ours[4] == f"{runs[scores.index(max(scores))].layout} (3 asked)"
    assert ours[5:] == pytest.approx([sum(scores) / 3, min(scores), max(scores)])
    assert best_published[:3] == [None, "GPT-4 (published, not measured here)", 0.528]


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
    assert max(before.values()) <= 22
