"""Whether some pairs would enter a bank that was frozen now."""

from django.db.models import QuerySet

from annotation.banks.policies import Case, Outcome, Rules, outcomes
from annotation.judges.selectors import chosen_judge
from annotation.models import Corpus, Pair, Verdict
from annotation.studies.results.decisions import Evidence


def outcomes_of(
    corpus: Corpus, pairs: QuerySet[Pair], rules: Rules | None = None
) -> dict[Pair, Outcome]:
    """Whether each pair is accepted, and why. The default rules are a bank's with no options."""
    evidence, rules = Evidence(corpus), rules or Rules(chosen_judge(corpus, None))
    judged = Verdict.objects.filter(judge=rules.judge, pair__in=pairs).defer("reasoning")
    verdicts = {verdict.pair_id: verdict for verdict in judged}
    cases = [
        Case(pair, verdicts.get(pair.pk), evidence.on(pair))
        for pair in pairs.select_related("discourse", "event1", "event2")
    ]
    return {case.pair: one for case, one in zip(cases, outcomes(rules, cases), strict=True)}
