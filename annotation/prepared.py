"""Statements that are built once, for the few that run with every label.

The ORM takes several times as long to build a small query as the database takes to run it.
"""

from collections.abc import Callable
from datetime import datetime
from functools import cache
from typing import Any, Generic, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Expression, Field, QuerySet
from django.db.models import query as orm

Row = TypeVar("Row")


class prepared(Generic[Row]):
    """Decorates a function that returns a queryset. Calling it then returns a list of the rows.

    The function runs only once, with placeholders for its arguments, so it may use them only as
    values in filters. The rows are models, or tuples from `values_list`.
    """

    def __init__(self, build: Callable[..., "QuerySet[Any, Row]"]) -> None:
        self._compiled = cache(lambda count: _Compiled(build(*map(_Argument, range(count)))))

    def __call__(self, *arguments: object) -> list[Row]:
        return self._compiled(len(arguments)).run(arguments)


def execute(statement: str, *values: object) -> list[tuple]:
    """Runs SQL that both databases understand, and returns any rows."""
    connection = connections[DEFAULT_DB_ALIAS]
    with connection.cursor() as cursor:
        cursor.execute(statement, [_as_stored(value, connection) for value in values])
        return cursor.fetchall() if cursor.description else []


def _as_stored(value: object, connection: Any) -> object:
    if isinstance(value, datetime):
        return connection.ops.adapt_datetimefield_value(value)
    return value.hex if isinstance(value, UUID) else value


class _Argument(Expression):
    def __init__(self, index: int) -> None:
        super().__init__(output_field=Field())
        self.index = index

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        return "%s", [self]


class _Compiled:
    """A queryset's SQL, and the steps by which Django turns its rows into models."""

    def __init__(self, queryset: Any) -> None:
        compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        self.sql, self.parameters = compiler.as_sql()
        columns = [column for column, *_ in compiler.select]
        self.compiler, self.converters = compiler, compiler.get_converters(columns)
        self.model = None if queryset.query.values_select else queryset.model
        if self.model:
            own = compiler.klass_info["select_fields"]
            self.own = slice(own[0], own[-1] + 1)
            self.names = [column.target.attname for column in columns[self.own]]
            self.related = orm.get_related_populators(  # type: ignore[attr-defined]
                compiler.klass_info, compiler.select, DEFAULT_DB_ALIAS
            )

    def run(self, arguments: tuple) -> list[Any]:
        values = (arguments[p.index] if isinstance(p, _Argument) else p for p in self.parameters)
        rows = self.compiler.apply_converters(execute(self.sql, *values), self.converters)
        return list(map(self._instance if self.model else tuple, rows))

    def _instance(self, row: Any) -> Any:
        instance = self.model.from_db(DEFAULT_DB_ALIAS, self.names, row[self.own])  # type: ignore[union-attr]
        for related in self.related:
            related.populate(row, instance)
        return instance
