"""`disq report`, its page and its route."""

import csv
import html
import re
import shlex
from collections import Counter
from io import BytesIO, StringIO
from itertools import combinations
from zipfile import ZipFile

import numpy as np
import pytest
from django.urls import reverse
from pytest import approx
from scipy.stats import t
from typer.testing import CliRunner

from annotation.banks.selectors import load_bank
from annotation.banks.services import store_bank_file
from annotation.models import Bank
from disq.banks.bank import make_bank
from disq.banks.selection import Selection
from disq.banks.sharing import restriction
from disq.errors import DisqError
from disq.questioning.protocol import load_protocol
from disqsite.cli import app
from evaluation.models import Run
from evaluation.results import report_files
from evaluation.results.choosing import report_on
from evaluation.results.methods import methods_paragraph
from evaluation.runs.selectors import answer_lines
from tests.support import from_text
from tests.support.banks import CONTRAST, LISTED, REASON, RESULT, bank_of, discourse, rows_of
from tests.support.mock_endpoint import MODEL
from tests.support.scripted_runs import scripted_run
from tests.support.typesetting import assert_fits
from tests.web.running import finished, plan_for

SKILLS = {"org/strong": 0.97, "fair": 0.75, "weak": 0.72}
ODD = "<b>50%</b> $x_1$ & #{y} \\input{z} 中文"


@pytest.fixture
def second():
    return store_bank_file(bank_of(*[REASON] * 16, *[RESULT] * 12, *[CONTRAST] * 9))


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(report_files, "to_figure", lambda *_, **__: b"")


def command(*words):
    return CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)


def table(path):
    return list(csv.DictReader(StringIO(path.read_text("utf-8-sig"))))


def exported(run_id):
    return rows_of("".join(answer_lines(Run.objects.get(pk=run_id), "jsonl")))


def unzipped(reply):
    with ZipFile(BytesIO(reply.getvalue())) as files:
        return {name: files.read(name).decode() for name in files.namelist()}


def bootstrapped(rows):
    """The three parts and their product, resampled as the manual says."""
    claims = from_text.couples_by_claim(rows)
    numbers = sorted({row["id"].split("-")[1] for row in rows})
    tally = np.zeros((len(numbers), len(claims), 5))
    for claim, couples in enumerate(claims):
        for a, b in couples:
            right = np.mean([each["answer"] is a["expected"] for each in (a, b)])
            same = a["answer"] is not None and a["answer"] == b["answer"]
            counts = [1, right, 0, 0, same] if a["expected"] else [0, 0, 1, right, same]
            tally[numbers.index(a["id"].split("-")[1]), claim] += counts
    draws = np.random.default_rng(1).multinomial(
        len(numbers), [1 / len(numbers)] * len(numbers), 999
    )
    totals = np.einsum("rd,dcn->rcn", [[1] * len(numbers), *draws], tally)
    scored = totals[0, :, 0] * (totals[0, :, 2] > 0)
    prior = np.random.default_rng(2).gamma(
        scored[:, None] / scored.sum() / 2, size=(999, len(claims), 4)
    )
    totals[1:] += prior @ [[1, 1, 0, 0, 1], [1, 0, 0, 0, 0], [0, 0, 1, 1, 1], [0, 0, 1, 0, 0]]
    true, yes, false, no, same = np.moveaxis(totals, 2, 0)
    true, yes, same = (each * (false > 0) for each in (true, yes, same))
    denied = (true * no / false.clip(1e-300)).sum(1) / true.sum(1)
    parts = np.array([yes.sum(1) / true.sum(1), denied, same.sum(1) / (true + false).sum(1)])
    spread = t.ppf(0.975, len(numbers) - 1) / 1.96 * (len(numbers) / (len(numbers) - 1)) ** 0.5
    parts = (parts[:, :1] + spread * (parts - parts[:, :1])).clip(0, 1)
    return np.array([*parts, parts.prod(axis=0)])


def assert_estimate(row, column, resampled):
    """DiSQ's intervals have draws of their own, so their ends are only near."""
    assert float(row[column]) == approx(resampled[0])
    ends = [float(row[f"{column} {end}"]) for end in ("low", "high")]
    assert ends == approx(np.quantile(resampled, [0.025, 0.975]), abs=0.025)


def about(rows, relation):
    def is_own(row):
        return row["expected"] and load_protocol().reported_as("relation", row["sense"]) == relation

    claims = [own for own in from_text.couples_by_claim(rows) if any(is_own(a) for a, _ in own)]
    couples = [(a, b) for own in claims for a, b in own if is_own(a) or not a["expected"]]
    return [row for both in couples for row in both]


@pytest.mark.slow
def test_three_models_on_two_banks_fit_a_paper_and_follow_from_the_answers(bank, second, tmp_path):
    for model, skill in SKILLS.items():
        scripted_run(bank, model, skill)
        scripted_run(second, model, skill, refuses=3 * (model == "weak"))
    scripted_run(second, "fair", 0.5, feature="no-text")
    scripted_run(second, "fair", 0.8, paraphrase="p1")
    scripted_run(second, "fair", 0.8, reasoning="low")
    names = ["--name", f"weak={ODD}", "--name", "org/strong=Strong", "--name", "bank=Toy"]
    command("report", bank, second, "-o", tmp_path, *names)
    scores, parts = table(tmp_path / "scores.csv"), iter(table(tmp_path / "parts.csv"))
    assert {row["Model"] for row in scores} == {
        "Strong",
        "fair",
        ODD,
        "fair (reasoning low)",
        "Blind rule",
    }
    assert [scores[-1][title] for title in ("demo", "Toy")] == ["0.25"] * 2
    page = (tmp_path / "results.html").read_text()
    for number, (title, size) in enumerate([("demo", bank.discourse_count), ("Toy", 37)], 1):
        rows = {row["Model"]: row for row in scores if row[f"Run on {title}"]}
        answers = {model: exported(row[f"Run on {title}"]) for model, row in rows.items()}
        own = {model: bootstrapped(each) for model, each in answers.items()}
        for model, row in rows.items():
            assert_estimate(row, title, own[model][3])
            shown = next(parts)
            for index, part in enumerate(("Targeted", "Counterfactual", "Consistency")):
                assert_estimate(shown, part, own[shown["Model"]][index])
        beaten, leads = Counter(), table(tmp_path / f"leads-{number}.csv")
        assert len(leads) == len([*combinations(rows, 2)])
        for row in leads:
            paired = own[row["Model"]][3] - own[row["Minus"]][3]
            margin = t.ppf(1 - 0.025 / 9, size / 2) * paired.std()
            assert float(row["DiSQ"]) == approx(paired[0])
            assert float(row["DiSQ"]) - float(row["DiSQ low"]) == approx(margin, rel=0.15)
            beaten[row["Minus"]] += paired[0] > margin
        assert {m: row[f"Rank on {title}"] for m, row in rows.items()} == {
            m: str(1 + beaten[m]) for m in rows
        }
        pairs, *by_relation = table(tmp_path / f"relations-{number}.csv")
        for row in by_relation:
            for relation in (column for column in row if "." in column):
                asked = about(answers[row["Model"]], relation)
                assert float(row[relation]) == approx(from_text.balanced(asked))
                assert int(pairs[relation]) == sum(each["expected"] for each in asked) / 2
    behind = re.search(r"Contingency.Result in Toy(.*?)</section>", page, re.S)[1]
    lines = re.findall(r'<td title="([^"]+)">(.*?)</tr>', behind)
    assert {name: re.findall(r">(True|False)<", cells)[1] for name, cells in lines} == {
        row["id"]: str(row["answer"]) for row in about(answers["Strong"], "Contingency.Result")
    }
    for kind in ("features", "paraphrases", "reasoning"):
        (row,) = table(tmp_path / f"{kind}.csv")
        after, before = (bootstrapped(exported(run))[3] for run in row["Run"].split(" minus "))
        assert [float(row["Base DiSQ"]), float(row["DiSQ"])] == approx([before[0], after[0]])
        assert_estimate(row, "Change", after - before)
    latex = (tmp_path / "results.tex").read_text()
    printed = set(re.findall(r"-?\d\.\d{3}\b", latex.replace("$-$", "-")))
    cells = [c for file in tmp_path.glob("*.csv") for row in table(file) for c in row.values()]
    numbers = {f"{float(cell):z.3f}" for cell in cells if re.fullmatch(r"-?\d\.[\de-]+", cell)}
    assert numbers <= printed and len(printed - numbers) <= 2  # a warning's bounds
    assert re.findall(r"textbf{(.*?)}", latex) == [
        f"{float(scores[0][b]):.3f}" for b in ("demo", "Toy")
    ]
    assert "left 3 unanswered" in latex and "for 9 comparisons" in latex and " at lab" not in latex
    assert (
        html.escape(ODD) in page
        and "<b>50" not in page
        and not re.search('(src|href)="[^#d]', page)
    )
    assert set(re.findall('href="#(.*?)"', page)) <= set(re.findall(' id="(.*?)"', page))
    assert_fits(tmp_path)


def test_runs_of_other_questions_never_share_a_column(second, admin):
    def report(*models, keys=()):
        return report_on(admin, [second], models, {}, keys)

    with pytest.raises(DisqError, match="no finished run"):
        report()
    scripted_run(second, "a", 0.9, sample=1)
    with pytest.raises(DisqError, match="has no score"):
        report()
    whole = scripted_run(second, "a", 0.9)
    assert [part.board.run for part in report().parts] == [whole]
    other = scripted_run(second, "b", 0.9, protocol="paper")
    with pytest.raises(DisqError, match=f"(?s)--leaderboard.*{other.leaderboard[:8]}"):
        report()
    assert report("b").models == ["b"]
    with pytest.raises(DisqError, match="none of the chosen models"):
        report("b", keys=[whole.leaderboard])
    with pytest.raises(DisqError, match="no leaderboard"):
        report("b", keys=[whole.leaderboard[:8] + "zz"])
    both = report(keys=[whole.leaderboard[:8], other.leaderboard[:8]])
    a, b, blind = both.scores().rows
    assert (a[2], b[1], blind[1:]) == (None, None, [0.25, other.report["text_blind"]])
    assert "pooled score" in both.scores().note and "rank" not in methods_paragraph(both)


def test_the_methods_say_only_what_happened(second, admin):
    scripted_run(second, "a", 0.9, sample=12)
    plain = methods_paragraph(report_on(admin, [second], (), {}, ()))
    assert "a sample of 12 discourses, seed 0, in prompt layout v1." in plain
    assert "no further verification" in plain and "recorded with version 0.0.1" in plain
    assert not re.search(
        "judge|annotator|revision|locally|credit:|Further|Bonferroni|launched", plain
    )
    run = scripted_run(second, "b", 0.8, sample=12, layout="v2")
    local = run.provenance | {"revision": "f" * 40, "dtype": "int8"}
    Run.objects.filter(pk=run.pk).update(endpoint_name="", provenance=local)
    mixed = report_on(admin, [second], (), {"b": "B"}, ())
    assert "B [b, revision ffffffffffff] was run locally in int8" in methods_paragraph(mixed)
    assert "v1 (a)" in methods_paragraph(mixed) and "layouts differ" in mixed.scores().note


def test_wrong_turns_write_nothing(second, tmp_path):
    scripted_run(second, "a", 0.9, sample=6)
    scripted_run(second, "b", 0.9, sample=6)
    for words, message in (
        (["--model", "c"], "Choose from a, b"),
        (["--name", "a"], "OLD=NEW"),
        (["--name", "c=d"], "no model or bank 'c'"),
        (["--name", "a=b"], "same name"),
        (["--leaderboard", "zz"], "no leaderboard"),
    ):
        with pytest.raises(DisqError, match=message):
            command("report", second, "-o", tmp_path / "out", *words)
    (tmp_path / "mine.txt").touch()
    with pytest.raises(DisqError, match="new or empty"):
        command("report", second, "-o", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]


@pytest.mark.parametrize("protocol", [load_protocol(), LISTED], ids=["shipped", "stored"])
def test_the_commands_repeat_the_runs(bank, server, tmp_path, monkeypatch, no_figures, protocol):
    options = {"selection": Selection(sample=4, seed=-3), "layouts": ["v2"], "max_tokens": 50}
    (run,) = finished(plan_for(bank, server, protocol=protocol, **options))
    monkeypatch.chdir(tmp_path)
    command("report", bank, "-o", ".")
    program, *words = shlex.split((tmp_path / "repeat.sh").read_text(), comments=True)
    command(*words)
    again = Run.objects.get(pk__gt=run.pk)
    assert (program, again.model_name, again.leaderboard) == ("disq", MODEL, run.leaderboard)
    assert (again.conditions, exported(again.pk)) == (run.conditions, exported(run.pk))


@pytest.mark.parametrize("chosen", [False, True])
def test_restricted_text_leaves_only_by_choice(bank, admin, as_user, tmp_path, no_figures, chosen):
    Bank.objects.update(licence="You need an LDC licence")
    run, client = scripted_run(bank, "a", 0.9), as_user(admin)
    flags, query = (["--restricted-text"], {"restricted_text": "true"}) if chosen else ([], {})
    command("report", bank, "-o", tmp_path / "report", *flags)
    for files in (
        {path.name: path.read_text() for path in (tmp_path / "report").iterdir()},
        unzipped(client.get("/api/v1/reports/", {"bank": bank.pk, **query})),
        unzipped(
            client.get(reverse("report"), {"board": run.leaderboard, "download": "", **query})
        ),
    ):
        text = html.unescape("".join(files.values()))
        assert {each.arg1 in text for each in load_bank(bank).discourses} == {chosen}
    for address in (f"/api/v1/banks/{bank.pk}/export/", f"/banks/{bank.pk}/pairs.datasets"):
        reply = client.get(address, {"format": "datasets", **query})
        assert reply.streaming == chosen and (chosen or "restricted_text=true" in reply.text)
    words = ["export", "bank", str(bank), "--format", "datasets", "-o", str(tmp_path / "out")]
    assert (CliRunner().invoke(app, words + flags).exit_code == 0) == chosen
    assert (tmp_path / "out").exists() == chosen


@pytest.mark.parametrize(
    ("name", "licence", "document", "is_restricted"),
    [
        ("b", "", "", False),
        ("b", "Texts: CC BY, CC BY-SA or CC BY-NC-SA by genre", "", False),
        ("b", "MIT", "", False),
        ("b", "Events: CC BY 4.0. Text: the Wall Street Journal's", "", True),
        ("b", "Ask Mitchell first", "", True),
        ("b", "CC BY for the labels; do not redistribute the text", "", True),
        ("b", "CC BY 4.0", "00/wsj_0003", True),
        ("dataset_pdtb", "", "", True),
    ],
)
def test_which_text_is_restricted(name, licence, document, is_restricted):
    made = make_bank(name, [discourse(REASON, document=document)], licence)
    assert bool(restriction(made)) == is_restricted


def test_the_page_renames_and_leaves_out_and_shows_only_what_is_shared(bank, researcher, as_user):
    run, _ = (scripted_run(bank, model, 0.9, sample=8) for model in "ab")
    query = {"board": run.leaderboard, "old": ["a", "demo"], "new": [ODD, "D"], "without": "b"}
    page = as_user(researcher).get(reverse("report"), query)
    shown = page.context["exhibits"]["scores"]
    assert (shown.columns, [row[0] for row in shown.rows]) == (["Model", "D"], [ODD, "Blind rule"])
    assert "<b>50" not in page.text
    lost = as_user(researcher).get(reverse("report"), {"board": [run.leaderboard, "gone"]})
    assert "no longer here" in lost.text and not lost.context["exhibits"]
    researcher.limited = True
    researcher.save()
    assert "demo" not in as_user(researcher).get(reverse("report"), query | {"download": ""}).text
    assert as_user(researcher).get("/api/v1/reports/", {"bank": bank.pk}).status_code == 404


def test_a_paraphrase_run_leads_to_its_own_ranking_and_file_names(bank, admin, as_user):
    client = as_user(admin)
    scripted_run(bank, "a", 0.9, sample=4)
    run = scripted_run(bank, "b", 0.9, sample=4, paraphrase="p1")
    address = re.search('href="([^"]+)">Leaderboard<', client.get(run.get_absolute_url()).text)[1]
    assert [row[1].name for row in client.get(address).context["exhibits"]["ranking"].rows] == ["b"]
    assert (
        "paraphrase-set-1"
        in client.get(f"{address}&exhibit=ranking&format=csv")["Content-Disposition"]
    )


def test_the_list_counts_rows_and_a_deleted_run_says_so(bank, admin, as_user):
    client, runs = (
        as_user(admin),
        [scripted_run(bank, "a", skill, sample=4) for skill in (0.6, 0.9)],
    )
    Run.objects.filter(pk=runs[0].pk).update(provenance=runs[0].provenance | {"dtype": "int8"})
    assert client.get(reverse("leaderboards")).context["boards"][0]["models"] == 2
    Run.objects.all().delete()
    for address in (runs[0].get_absolute_url(), runs[0].leaderboard_address):
        page = client.get(address)
        assert page.status_code == 404 and "has been deleted" in page.text


def test_every_road_says_what_a_sample_can_detect(bank, server, admin, as_user):
    client, models = as_user(admin), [f"{name} at mock" for name in "abc"]
    sent = {"models": models, "banks": [bank.pk], "sample": 20, "difference": 0.1}
    reply = client.post("/api/v1/experiments/estimate/", sent, content_type="application/json")
    (found,) = reply.json()["sensitivity"]
    assert found["detectable"] == approx((t.ppf(1 - 0.025 / 3, 10) + 0.8416) * 0.6 / 20**0.5, 1e-3)
    needed = round(found["needed"], -1)
    said = f"{found['detectable']:.2g} between two models. Detecting 0.1 takes about {needed}"
    words = ["--bank", bank, "--sample", 20, "--difference", 0.1, "--dry-run"]
    assert said in command("evaluate", *models, *words).stderr
    form = client.get(reverse("launch")).context["form"]
    assert not form.shows_more()
    values = {field.name: field.value() for field in form if field.value() is not None}
    page = client.post(reverse("launch"), values | sent | {"models": "\n".join(models), "seed": 1})
    assert said in page.text and page.context["form"].shows_more()
