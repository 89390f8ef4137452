from typing import Any

from django.template import Context, Library

from annotation.judging.languages import is_english
from annotation.models import Corpus
from disqsite.home.steps import steps_of

register = Library()


@register.inclusion_tag("parts/steps.html", takes_context=True)
def corpus_steps(context: Context, corpus: Corpus) -> dict[str, Any]:
    steps = steps_of(corpus)
    _, events, verdicts, study, bank, runs = steps
    ahead = steps
    if events.count and not verdicts.count and (bank.count or not is_english(corpus)):
        ahead = [bank, runs]  # whole arguments need no judge, and a bank shows that none was wanted
    following = next((step for step in ahead if not step.count), runs)
    # Every step can be repeated and verification is optional, so offer all that can be taken now.
    if verdicts.count:
        possible = [events, study, bank, runs]
    else:
        possible = [verdicts, bank, runs] if events.count else []  # the policy `all` needs no judge
    others = [step for step in possible if step.action_address and step is not following]
    return {"steps": steps, "following": following, "others": others, "user": context["user"]}
