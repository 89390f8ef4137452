from dataclasses import replace

from django.http import Http404, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, render

from annotation.pages.common.helpers import Request, render_with_exhibits, researchers
from disq.errors import DisqError
from disq.exhibits import Exhibit, of_leaderboards, of_people, of_runs, words
from disq.questioning.generator import FEATURES, PARAPHRASES
from disq.scoring.ranking import Standing, ranking_warning
from disq.scoring.warnings import is_about_the_bank
from evaluation.audits.results import leaderboard_exhibit
from evaluation.pages.runs import chosen_level, gone
from evaluation.results.selectors import Leaderboard, leaderboards
from evaluation.runs.labels import bank_source, labels, plain_labels, source_of, subject_of
from evaluation.runs.selectors import matching_answers, run_couples, whole_runs

TABS = {
    "ranking": "Ranking",
    "relations": "By relation",
    "calibrated": "Calibrated",
    "features": "Features",
    "stability": "Stability",
}


@researchers
def leaderboard_list(request: Request) -> HttpResponse:
    return render(request, "results/list.html", {"boards": leaderboards(request.user)})


@researchers
def leaderboard(request: Request, key: str) -> HttpResponseBase:
    latest = whole_runs(request.user).filter(leaderboard=key).last()
    tab = request.GET.get("tab", "ranking")
    if tab not in TABS:
        raise Http404
    if latest is None:
        return gone(request, "Every run of this leaderboard")
    board = Leaderboard(request.user, latest, plain_labels)
    asked = {(run.paraphrase, run.feature) for run in board.runs}
    variants = [f"{p} {f}" for p in PARAPHRASES for f in FEATURES if (p, f) in asked]
    variant = request.GET["variant"] if request.GET.get("variant") in variants else variants[0]
    paraphrase, feature = variant.split()
    others = board.other_banks(paraphrase, feature)
    chosen = board.usual_banks(paraphrase, feature)
    if "banks" in request.GET:  # the form always sends an empty one, so that none can be chosen
        chosen = [key for key in others if key in request.GET.getlist("banks")]
    by_bank = board.standings_by_bank(paraphrase, feature, chosen)
    standings = next(iter(by_bank.values()))
    has_content = {
        "calibrated": any(one.calibrated for one in standings),
        "features": {"none"} < {f for p, f in asked if p == paraphrase},
        "stability": others or len({(r.layout, r.paraphrase) for r in board.runs}) > 1,
    }
    context = {
        "board": board,
        "tabs": {name: label for name, label in TABS.items() if has_content.get(name, True)},
        "tab": tab,
        "variants": {name: _variant_name(*name.split()) for name in variants},
        "variant": variant,
        "level": chosen_level(request),
        "published_banks": () if latest.protocol.draws else of_leaderboards.PUBLISHED_BANKS,
        "runs": [(board.label(run), run) for run in sorted(board.runs, key=board.label)],
        "banks": [(key, subject_of(run), key in chosen) for key, run in others.items()],
        "score": standings[0].score,
        "like": standings[0].best.run,
        "opening": words.ranking_opening(standings),
        "definitions": words.DEFINITIONS,
        "warnings": [
            *filter(is_about_the_bank, latest.report["warnings"] if latest.report else []),
            *filter(None, [ranking_warning(standings)]),
        ],
    }
    source = bank_source(latest) | {"Protocol": latest.protocol_name}
    exhibits = [
        replace(one, source=source | {"Asked with": _asked_with(one, tab, paraphrase, feature)})
        for one in filter(None, _exhibits(request, board, tab, variant, by_bank))
    ]
    return render_with_exhibits(request, "results/leaderboard.html", context, exhibits)


@researchers
def compare(request: Request, pk: int) -> HttpResponseBase:
    other = request.GET.get("with", "")
    first = get_object_or_404(whole_runs(request.user), pk=pk)
    second = get_object_or_404(whole_runs(request.user), pk=other if other.isdecimal() else 0)
    if first.leaderboard != second.leaderboard:
        raise DisqError(
            "Only runs with the same bank, discourses, protocol and wording compare. To ask one "
            "model the other's questions, press “Add a model” on the other's leaderboard."
        )
    names = labels([first, second])
    sides = [f"{names[run.pk]}, {run.asked_in}" for run in (first, second)]
    shown = of_runs.comparison(
        run_couples(first), run_couples(second), first.protocol, " minus ".join(sides)
    )
    shown = replace(shown, source=source_of(first, second))
    differing = matching_answers(first, unlike=second).count()
    context = {"run": first, "other": second, "differing": differing}
    return render_with_exhibits(request, "results/compare.html", context, [shown])


def _exhibits(
    request: Request, board: Leaderboard, tab: str, variant: str, by_bank: dict[str, list[Standing]]
) -> list[Exhibit | None]:
    paraphrase, feature = variant.split()
    published = "" if board.run.protocol.draws else request.GET.get("published", "")
    standings = next(iter(by_bank.values()))
    if tab == "features":
        plain, no_text = (board.standings(paraphrase, [name]) for name in ("none", "no-text"))
        added = board.standings(paraphrase, [f for f in FEATURES if f not in ("none", "no-text")])
        return [
            of_leaderboards.text_effect(plain, no_text),
            of_leaderboards.feature_effects(plain, added),
        ]
    if tab == "relations":
        return [of_leaderboards.models_by_relation(standings, chosen_level(request), published)]
    if tab == "calibrated":
        return [of_leaderboards.calibrated_scores(standings)]
    if tab == "stability":
        by_paraphrase = {name: board.standings(name, [feature]) for name in PARAPHRASES}
        return [
            of_leaderboards.by_layout(standings),
            of_leaderboards.stability(by_bank, "banks"),
            of_leaderboards.stability(by_paraphrase, "paraphrase sets"),
        ]
    beside = board.beside_people(standings)
    return [
        of_leaderboards.ranking(standings, "", published, beside),
        of_leaderboards.leads(standings),
        beside and of_people.models_beside_people(beside),
        leaderboard_exhibit(request.user, board.run.bank, standings),
        board.if_verified(standings),
    ]


def _asked_with(exhibit: Exhibit, tab: str, paraphrase: str, feature: str) -> str:
    """Name the wording behind a download, less the part that the exhibit itself varies."""
    if exhibit.slug == "spearman":
        return ", ".join(filter(None, ["each paraphrase set", words.FEATURE_WORDS[feature]]))
    return _variant_name(paraphrase, "none" if tab == "features" else feature).lower()


def _variant_name(paraphrase: str, feature: str) -> str:
    phrases = "Plain phrases" if paraphrase == "plain" else f"Paraphrase set {paraphrase[1:]}"
    return ", ".join(filter(None, [phrases, words.FEATURE_WORDS[feature]]))
