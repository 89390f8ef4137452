"""Which column of a table holds each field of a relation."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice, product

from disq.errors import check_choice
from disq.readers.collector import Choices
from disq.readers.content import ReadOptions
from disq.readers.filters import relation_type_named
from disq.readers.sense_names import is_no_relation, is_sense
from disq.tables import Row, Table
from disq.tables.cells import yes_or_no
from disq.tables.grid import column_key
from disq.tables.json_records import KEY_COLUMN
from disq.tables.reading import describe_columns, title_of

# The names under which each field is looked for, the likeliest first.
FIELDS = {
    "arg1": "arg1 argument1 arg1rawtext arg1text sent1 sentence1 unit1 text1",
    "arg2": "arg2 argument2 arg2rawtext arg2text sent2 sentence2 unit2 text2",
    "sense": "sense senses sense1 dr semclass connheadsemclass1 discourserelation relationsense "
    "relation label",
    "second_sense": "secondsense sense2 semclass2 connheadsemclass2",
    "other_senses": "othersenses possiblesenses minoritysenses",
    "id": f"id itemid relationid discourseid didx {column_key(KEY_COLUMN)}",
    "connective": "connective conn conn1 marker",
    "context": "context paragraph",
    "event1": "event1 e1",
    "event2": "event2 e2",
    "salient": "salient issalient salience",
    "relation_type": "relationtype reltype type",
    "document": "document doc docid documentid",
    "section": "section",
}
REQUIRED_FIELDS = ("arg1", "arg2", "sense")
# A column such as `arg1_core` is a rival of `arg1`, if it holds text.
_RIVALS = {
    **{f"arg{n}": re.compile(rf"arg(ument)?{n}(?!\d)") for n in (1, 2)},
    **{f"event{n}": re.compile(rf"event{n}(?!\d)") for n in (1, 2)},
}
_NO_RIVAL = re.compile(r"^pred|(pos|tags?|lemmas?|parse|tree)$")  # of any field
# Beside two events, such a column of yes and no may say whether they are salient.
_JUDGEMENTS = "keep good ok valid correct accept accepted approved holds include label verdict"
_ABOUT_THE_SOURCE = ("id", "connective", "relation_type", "document")
_WORDS = re.compile(r"[^\W\d_]\W* \W*[^\W\d_]|[^\W\0-\u0dff]")  # two, or a script with no spaces
_MOST_CHOICES = 6  # each is tried, and any other column can still be named


def candidates(table: Table, top: Sequence[Row], options: ReadOptions) -> dict[str, list[str]]:
    """Return the columns that fit each field, the likeliest first. A chosen one stands alone."""
    columns = {column_key(column): column for column in table.columns}
    chosen = {}
    for field in options.columns:
        check_choice("field", field, FIELDS)
        names = [column_key(name) for name in options.names_of(field)]
        if not names or any(name in columns for name in names):
            chosen[field] = [name for name in names if name in columns][:1]
    free = [key for key in columns if [key] not in chosen.values()]
    keys = {f: [name for name in names.split() if name in free] for f, names in FIELDS.items()}
    # In PDTB-2 and DiscoGeM, the column `Relation` holds Implicit or Explicit, and no sense.
    for key in [key for key in keys["sense"] if _holds_types(key, top)]:
        keys["sense"].remove(key)
        keys["relation_type"].insert(0, key)
    spare = [k for k in sorted(set(free).difference(*keys.values())) if not _NO_RIVAL.search(k)]
    for field in _ABOUT_THE_SOURCE:  # under our own name, it has no rival
        keys[field] = [key for key in keys[field] if key == column_key(field)] or keys[field]
    keys["context"] = [k for k in keys["context"] if _holds("context", k, top)] or keys["context"]
    keys["sense"] = [key for key in keys["sense"] if _holds("sense", key, top)] or keys["sense"]
    for field in filter(keys.get, ("sense", *_RIVALS)):
        rivals = (key for key in spare if field == "sense" or _RIVALS[field].search(key))
        keys[field] += [key for key in rivals if _holds(field, key, top)]
    if table.header_row == 0 and not chosen:
        senses = [key for key in free if any(is_sense(row[key].split(";")[0]) for row in top)]
        if len(free) == len(REQUIRED_FIELDS) and len(senses) == 1:
            first, second = (key for key in free if key not in senses)
            keys |= {"arg1": [first], "arg2": [second], "sense": senses}
    return {f: [columns[key] for key in found] for f, found in (keys | chosen).items() if found}


def column_doubts(
    table: Table, top: Sequence[Row], fitting: Mapping[str, list[str]], options: ReadOptions
) -> Iterator[tuple[str, Choices]]:
    """Yield a question for each field that several columns fit, or for two that go together."""
    waiting = {f: [c for c in columns if c != KEY_COLUMN] for f, columns in fitting.items()}
    for field in FIELDS:
        if len(columns := waiting.pop(field, [])) < 2:
            continue
        group, twin = {field: columns}, field.replace("1", "2")
        twins = [column_key(column).replace("1", "2") for column in columns]
        if twins == list(map(column_key, waiting.get(twin, []))):
            group[twin] = waiting.pop(twin)
        mappings = (dict(zip(group, c, strict=True)) for c in zip(*group.values(), strict=True))
        question = f"{title_of(table)} has several columns that fit {' and '.join(group)}."
        yield f"{question} Which is meant?", _choices(mappings, options)
    if "event1" in fitting and "salient" not in (*fitting, *options.columns):
        named = [c for c in table.columns if column_key(c) in _JUDGEMENTS.split()]
        if marks := [c for c in named if any(yes_or_no(row[c]) is not None for row in top)]:
            choices = _choices(({"salient": column} for column in marks), options)
            every: Choices = {"Every pair is salient": {"columns": {"salient": ""}}}
            yield f"{title_of(table)} may mark its salient pairs. Does it?", {**choices, **every}


def completions(
    table: Table, top: Sequence[Row], mapping: Mapping[str, str], options: ReadOptions
) -> Choices:
    """The ways to fill the required fields that a table lacks, from what its other columns hold."""
    missing = [field for field in REQUIRED_FIELDS if field not in mapping]
    spare = [column for column in table.columns if column not in mapping.values()]
    senses = [column for column in spare if _holds("sense", column, top)]
    texts = [column for column in spare if column not in senses and _holds("arg1", column, top)]
    ways = product(*((senses if f == "sense" else texts)[:_MOST_CHOICES] for f in missing))
    distinct = (columns for columns in ways if len(set(columns)) == len(missing))
    return _choices((dict(zip(missing, columns, strict=True)) for columns in distinct), options)


def unknown_column(source: str, options: ReadOptions, columns: Collection[str]) -> str:
    """Name a chosen column that none of the tables has, or return ""."""
    keys = set(map(column_key, columns))
    for name in (name for field in options.columns for name in options.names_of(field)):
        if keys and column_key(name) not in keys:
            found = ", ".join(column[:40] for column in islice(columns, 30))
            return f"{source} has no column {name!r}. Its columns are: {found}."
    return ""


def mapping_problem(table: Table, mapping: Mapping[str, str], header_stated: bool) -> str:
    """Why the table cannot be read with these columns, or ""."""
    needed = list(REQUIRED_FIELDS)
    if "event1" in mapping or "event2" in mapping:
        needed += ["event1", "event2"]
    if not table.columns:
        return f"{table.name} has no rows. It needs at least one relation."
    names, title = [mapping["sense"]] if "sense" in mapping else table.columns, title_of(table)
    if table.header_row and not header_stated and (sense := next(filter(is_sense, names), "")):
        return (
            f"{title} seems to have no header: row {table.header_row} holds the sense "
            f"{sense!r}. {describe_columns(table)} Give 0 as the header row, to read every row; "
            f"or {table.header_row}, if that is the header."
        )
    if missing := [field for field in needed if field not in mapping]:
        return (
            f"{title} has no column for {' or '.join(missing)}. {describe_columns(table)} "
            "Choose the column for each field, or rename the columns."
        )
    if len({mapping[field] for field in REQUIRED_FIELDS}) < len(REQUIRED_FIELDS):
        return f"{title}: arg1, arg2 and sense each need a column of their own."
    return ""


def _choices(mappings: Iterator[dict[str, str]], options: ReadOptions) -> Choices:
    """Each mapping as a reading. The names that were chosen for other sheets and files stay."""
    choices = {}
    for mapping in islice(mappings, _MOST_CHOICES):
        label = ", ".join(f"{column!r} as {field}" for field, column in mapping.items())
        names = {field: [*options.names_of(field), column] for field, column in mapping.items()}
        choices[label] = {"columns": {f: n if len(n) > 1 else n[0] for f, n in names.items()}}
    return choices


def _holds(field: str, column: str, rows: Sequence[Row]) -> bool:
    """Whether a column holds mostly senses or, for any other field, some text."""
    cells = [row[column] for row in rows if row[column] and not is_no_relation(row[column])]
    if field != "sense":
        return any(_WORDS.search(cell[:300]) for cell in cells)
    return 2 * sum(is_sense(cell.split(";")[0]) for cell in cells) >= max(1, len(cells))


def _holds_types(column: str, rows: Sequence[Row]) -> bool:
    cells = [row[column] for row in rows if row[column] and not is_no_relation(row[column])]
    return bool(cells) and all(map(relation_type_named, cells))
