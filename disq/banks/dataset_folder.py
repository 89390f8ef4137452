"""A bank as a folder that Hugging Face `datasets` loads, with its data card and tasks."""

import json
import re
import uuid
from collections import Counter
from collections.abc import Iterable, Sequence
from importlib.resources import files
from typing import Any

import yaml

from disq.banks.bank import Bank
from disq.banks.decisions import audit_note, audited_by
from disq.banks.files import PAIR_COLUMNS, QUESTION_COLUMNS, pair_rows, question_rows
from disq.banks.limits import limits_of
from disq.banks.questionnaire import Questionnaire
from disq.banks.sharing import RestrictedText, restriction
from disq.questioning.generator import Question, Variant, question_id
from disq.questioning.protocol import Protocol, standard_for
from disq.readers.sources import DATASET_PAIRS, DATASET_TASK
from disq.senses import relation_of
from disq.tables import jsonl_lines

# The card declares column types, since `datasets` cannot infer one whose first rows are null.
_TYPES = {
    **dict.fromkeys(("discourse", "pair", "yes_labels", "no_labels"), "int64"),
    **dict.fromkeys(("adjudicated", "converse", "expected"), "bool"),
    **dict.fromkeys(("ruling", "gold_answer", "edited", "mined"), "bool"),
    "probability": "float64",
}
_TABLES = {
    "pairs": (*PAIR_COLUMNS, "canary"),
    "questions": (*QUESTION_COLUMNS, "discourse", "pair", "form", "converse_id", "canary"),
}
_TASK_CODE = ("tasks/disq_scores.py", "tasks/disq_inspect.py")
_CANARY = "DISQ BENCHMARK DATA, NOT FOR TRAINING. canary GUID {}"
# The hub accepts only the identifiers on its own list.
_HUB_LICENCE = re.compile(
    r"mit|apache-2\.0|cc0-1\.0|odbl|odc-by|cc-by-(2\.0|2\.5|3\.0)|cc-by-(sa|nc|nc-sa|nc-nd)-3\.0"
    r"|cc-by(-sa|-nd|-nc|-nc-sa|-nc-nd)?-4\.0"
)
_CARD = """
# {name}

Event pairs and questions for Discursive Socratic Questioning (Miao et al., ACL 2024), which tests
whether a language model understands the relation between two stretches of text.

```python
from datasets import load_dataset

pairs = load_dataset("path/to/this/folder", "pairs", split="test")
questions = load_dataset("path/to/this/folder", "questions", split="test")
```

## Contents

`pairs` has {pairs:,} event pairs from {discourses:,} discourses. `questions` asks about them under
DiSQ's `{protocol}` protocol, in layout v1; `expected` is the right answer. The bank's hash is
`{hash}`.

A question's `discourse` and `pair` name its row in `pairs`. `form` is the claim that it makes:
`reason:2` says that event 2 is the reason for event 1. `converse_id` names the question that makes
the same claim the other way round.

{relations}

## Scoring a model

In this folder, with [lm-eval](https://github.com/EleutherAI/lm-evaluation-harness) or
[Inspect](https://inspect.aisi.org.uk). Neither needs DiSQ to be installed.

```sh
lm_eval --model hf --model_args pretrained=MODEL,dtype=float32,enable_thinking=False \\
  --apply_chat_template --include_path tasks --tasks {task}
inspect eval tasks/disq_inspect.py --model hf/MODEL -M dtype=float32 -M enable_thinking=false
```

A lower precision needs less memory, but it can change the score, so report the one that you use.

For a model with no chat template, leave out `--apply_chat_template`. For one that cannot stop
thinking, or gives Inspect no log-probabilities, use Inspect with `-T probabilities=false`.

| Metric | Is |
| --- | --- |
| `targeted` | The share of true claims answered True |
| `counterfactual` | The share of false claims answered False, each form weighted by its pairs |
| `consistency` | The share of questions answered as their converse is |
| `disq` | The product of those three. A rule that never reads the text gets at most 0.25 |

For intervals and scores by relation, use `disq evaluate MODEL --bank path/to/this/folder`.

## How the pairs were chosen

{policy}. Each row's `basis` says why it is here, `judge` and `verdict` what the judge said, and
`yes_labels` and `no_labels` how people labelled it. `ruling` is an adjudicator's answer,
`gold_answer` that of a gold item, and `edited` marks a pair whose text a reviewer changed.

{bases}

Pairs with at least one person's label: {labelled:,}. Settled by adjudication: {adjudicated:,}.
Counterfactuals that people found true or dispute, and that are not asked: {true_forms:,}.

## Limits

{limits}A counterfactual is taken to be false unless people found it true or dispute it.
Questions about one discourse are not independent. The data is meant for evaluation:
training on it spoils the test. Every row has this canary, by which to filter it from training data:

`{canary}`

## Licence and credit

Licence of the text: {licence}

Credit: {credit}
"""


def dataset_files(
    bank: Bank, warnings: Sequence[str] = (), restricted_text: bool = False
) -> dict[str, Iterable[str]]:
    """Give the lines of each file, by its path in the folder. The card repeats the warnings."""
    if not restricted_text and (reason := restriction(bank)):
        raise RestrictedText(reason)
    canary = {"canary": _canary(bank)}
    protocol = standard_for(bank.language)
    questions = question_rows(Questionnaire(bank, protocol, Variant()), _question_row)
    words = {key: protocol["answers"][key] for key in ("true", "false")}
    return {
        "README.md": [_header(bank, protocol), _card(bank, protocol, warnings)],
        DATASET_PAIRS: jsonl_lines(row | canary for row in pair_rows(bank)),
        "questions.jsonl": jsonl_lines(row | canary for row in questions),
        DATASET_TASK: [f"task: {_task_name(bank)}\n", _shipped(DATASET_TASK)],
        **{name: [_shipped(name)] for name in _TASK_CODE},
        "tasks/disq_formula.py": [(files("disq.scoring") / "disq_formula.py").read_text("utf-8")],
        "tasks/answer_words.json": [json.dumps(words), "\n"],
    }


def _question_row(question: Question) -> dict[str, Any]:
    place = question.discourse, question.pair, question.targeted, question.index
    return question.as_row() | {
        "discourse": question.discourse,
        "pair": question.pair,
        "form": question.form.key,
        "converse_id": question_id(*place, converse=not question.converse),
    }


def _shipped(name: str) -> str:
    return (files("disq.banks") / name).read_text("utf-8")


def _task_name(bank: Bank) -> str:
    """Name the lm-eval task in ASCII letters and digits, which are safe in YAML and in a shell."""
    words = re.findall("[a-z0-9]+", bank.name.lower()[:60])
    return "_".join(["disq", *(words or [bank.hash[:8]])])


def _canary(bank: Bank) -> str:
    """Make a string that only this bank has, and that each of its exports repeats."""
    return _CANARY.format(uuid.uuid5(uuid.NAMESPACE_URL, f"disq:{bank.hash}"))


def _hub_licence(licence: str) -> str:
    """Give the hub's identifier for a licence. Anything with further terms is `other`."""
    identifier = "-".join(licence.lower().split()) or "unknown"
    identifier = "cc0-1.0" if identifier == "cc0" else identifier  # it has only one version
    return identifier if identifier == "unknown" or _HUB_LICENCE.fullmatch(identifier) else "other"


def _header(bank: Bank, protocol: Protocol) -> str:
    """Write the card's YAML header. The questions may be in another language than the text."""
    metadata = {
        "pretty_name": bank.name,
        "license": _hub_licence(bank.licence),
        "language": list(dict.fromkeys([bank.language.partition("-")[0], protocol.language])),
        "task_categories": ["question-answering"],
        "tags": ["discourse", "disq"],
        "configs": [
            {
                "config_name": table,
                "data_files": [{"split": "test", "path": f"{table}.jsonl"}],
                "default": table == "pairs",
            }
            for table in _TABLES
        ],
        "dataset_info": [
            {"config_name": table, "features": _features(columns)}
            for table, columns in _TABLES.items()
        ],
    }
    lines = yaml.safe_dump(metadata, sort_keys=False, default_flow_style=None)
    return f"---\n{lines}---\n"


def _features(columns: Sequence[str]) -> list[dict[str, str]]:
    return [{"name": column, "dtype": _TYPES.get(column, "string")} for column in columns]


def _card(bank: Bank, protocol: Protocol, warnings: Sequence[str]) -> str:
    pairs = [pair for discourse in bank.discourses for pair in discourse.pairs]
    origins = [pair.provenance for pair in pairs]
    relations = Counter(relation_of(d.sense) for d in bank.discourses for _ in d.pairs)
    notes = filter(None, [*warnings, audit_note(audited_by(origins))])
    limits = [*map(_text, notes), *limits_of(bank, protocol)]
    return _CARD.format(
        name=_text(bank.name),
        hash=bank.hash,
        protocol=protocol.name,
        task=_task_name(bank),
        canary=_canary(bank),
        pairs=len(pairs),
        discourses=len(bank.discourses),
        relations=_table("Relation", relations),
        policy=_text(bank.policy),
        bases=_table("Basis", Counter(origin.get("basis", "not recorded") for origin in origins)),
        labelled=sum(bool(one.get("yes_labels") or one.get("no_labels")) for one in origins),
        adjudicated=sum(bool(origin.get("adjudicated")) for origin in origins),
        limits="".join(f"{limit}\n\n" for limit in limits),
        true_forms=sum(len(pair.true_forms) for pair in pairs),
        licence=_text(bank.licence) or "not recorded. Find it out before you share this.",
        credit=_text(bank.credit) or "not recorded.",
    )


def _table(title: str, counts: Counter[str]) -> str:
    rows = [f"| {_text(name)} | {count:,} |" for name, count in sorted(counts.items())]
    return "\n".join([f"| {title} | Pairs |", "| --- | ---: |", *rows])


def _text(text: str) -> str:
    """Escape text for Markdown, on one line."""
    return re.sub(r"[\\`*_\[\]<>|#&]", r"\\\g<0>", " ".join(text.split()))
