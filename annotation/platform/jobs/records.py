"""Stores a job's parameters and result, which are dataclasses, as JSON, and reads them back."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from annotation.platform.storage.database import storable_data
from disq.errors import DisqError

Record = TypeVar("Record")
_adapter: Callable[[Any], TypeAdapter] = cache(TypeAdapter)


def stored(record: Any) -> Any:
    return storable_data(_adapter(type(record)).dump_python(record, mode="json"))


def loaded(kind: type[Record], data: Any) -> Record:
    try:
        return _adapter(kind).validate_python(data)
    except ValidationError as error:
        raise DisqError("An earlier release began this job. Start it anew.") from error
