"""Statements that are built once, for the few that run with every label.

The ORM's building of a small query, and PostgreSQL's planning, each take longer than running it.
"""

import time
from collections.abc import Callable
from datetime import datetime
from functools import cache
from typing import Any, Generic, TypeVar
from uuid import UUID
from weakref import WeakKeyDictionary

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Expression, Field, Model, QuerySet
from django.db.models import query as orm

Row = TypeVar("Row")
PLAN_SECONDS = 2  # a plan for a small table can be very slow once an import has filled it


class prepared(Generic[Row]):
    """Decorates a function that returns a queryset. Calling it then returns a list of the rows.

    The function runs only once, with placeholders for its arguments, so it may use them only as
    values in filters. The rows are models, or tuples from `values_list`.
    """

    def __init__(self, build: Callable[..., "QuerySet[Any, Row]"]) -> None:
        self._compiled = cache(lambda count: _Compiled(build(*map(_Argument, range(count)))))

    def __call__(self, *arguments: object) -> list[Row]:
        if any(isinstance(one, int) and abs(one) >= 2**63 for one in arguments):
            return []  # as in the ORM, an id that no column could hold matches nothing
        return self._compiled(len(arguments)).run(arguments)


def execute(statement: str, *values: object) -> list[tuple]:
    """Runs fixed SQL that both databases understand, with a value for each %s. Returns any rows."""
    connection = connections[DEFAULT_DB_ALIAS]
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":  # SQLite's driver keeps its statements by itself
            statement = _Plans.of(cursor.connection).sql_to_run(cursor, statement, len(values))
        cursor.execute(statement, [_as_stored(value, connection) for value in values])
        return cursor.fetchall() if cursor.description else []


def analyse(model: type[Model]) -> None:
    """Updates PostgreSQL's statistics of a table, which it would do only a minute or so later."""
    connection = connections[DEFAULT_DB_ALIAS]
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(f"ANALYZE (SKIP_LOCKED) {model._meta.db_table}")


class _Plans:
    """The statements that one connection to PostgreSQL has prepared."""

    _by_connection: "WeakKeyDictionary[Any, _Plans]" = WeakKeyDictionary()

    def __init__(self) -> None:
        self.names: dict[str, str] = {}
        self.made_at = time.monotonic()

    @classmethod
    def of(cls, connection: Any) -> "_Plans":
        return cls._by_connection.setdefault(connection, cls())

    def sql_to_run(self, cursor: Any, statement: str, count: int) -> str:
        if statement not in self.names:
            name, numbered = f"disq_{len(self.names)}", tuple(f"${n + 1}" for n in range(count))
            cursor.execute(f"PREPARE {name} AS {statement % numbered}")
            self.names[statement] = name
        sql = f"EXECUTE {self.names[statement]} ({', '.join(['%s'] * count)})"
        if time.monotonic() - self.made_at < PLAN_SECONDS:
            return sql
        self.made_at = time.monotonic()
        return f"DISCARD PLANS; {sql}"


def _as_stored(value: object, connection: Any) -> Any:
    if isinstance(value, datetime):
        return connection.ops.adapt_datetimefield_value(value)
    return value.hex if isinstance(value, UUID) else value


class _Argument(Expression):
    def __init__(self, index: int) -> None:
        super().__init__(output_field=Field())
        self.index = index

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self]


class _Compiled:
    """A queryset's SQL, and the steps by which Django turns its rows into models."""

    def __init__(self, queryset: Any) -> None:
        compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, values = compiler.as_sql()
        # Write the constants out, or a plan that is kept could use no partial index.
        quoted = compiler.connection.schema_editor().quote_value
        self.sql = sql % tuple("%s" if isinstance(v, _Argument) else quoted(v) for v in values)
        self.order = [value.index for value in values if isinstance(value, _Argument)]
        columns = [column for column, *_ in compiler.select]
        self.compiler, self.converters = compiler, compiler.get_converters(columns)
        self.model: Any = None if queryset.query.values_select else queryset.model
        if self.model:
            own = compiler.klass_info["select_fields"]
            self.own = slice(own[0], own[-1] + 1)
            self.names = [column.target.attname for column in columns[self.own]]
            self.related = orm.get_related_populators(  # type: ignore[call-arg]
                compiler.klass_info, compiler.select, DEFAULT_DB_ALIAS
            )

    def run(self, arguments: tuple) -> list[Any]:
        rows = execute(self.sql, *(arguments[index] for index in self.order))
        rows = self.compiler.apply_converters(rows, self.converters)
        return list(map(self._instance if self.model else tuple, rows))

    def _instance(self, row: Any) -> Any:
        instance = self.model.from_db(DEFAULT_DB_ALIAS, self.names, row[self.own])
        for related in self.related:
            related.populate(row, instance)
        return instance
