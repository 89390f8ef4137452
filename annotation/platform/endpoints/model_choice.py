"""Turns the model that a user names into the spec that a worker loads, for judges and runs."""

import os
import re
import unicodedata
from dataclasses import asdict
from typing import Any

from annotation.models import Endpoint
from disq.backends import base
from disq.errors import DisqError, check_choice

SUGGESTED_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"  # small enough for any CPU
LONGEST_NAME, LONGEST_PART = 500, 255  # of a model's name, and between two of its slashes


def endpoint_named(name: str | None) -> Endpoint | None:
    return stored_endpoint(name) if name else None


def stored_endpoint(name: str) -> Endpoint:
    if endpoint := find_endpoint(name):
        return endpoint
    known = ", ".join(Endpoint.objects.values_list("name", flat=True)) or "none yet"
    raise DisqError(
        f"There is no endpoint {name[:60]!r} (known: {known}). Add it on the Endpoints page "
        "(`disq endpoint add`)."
    )


def find_endpoint(name: str) -> Endpoint | None:
    """Finds an endpoint by its name, in whatever case."""
    alike = [one for one in Endpoint.objects.order_by("pk") if one.name.lower() == name.lower()]
    return next((one for one in alike if one.name == name), alike[0] if alike else None)


def split_model(line: str, default: Endpoint | None) -> tuple[str, Endpoint | None]:
    """Reads `MODEL at ENDPOINT` as its two parts, and any other line as a model at `default`."""
    named = re.fullmatch(r"(.*\S)\s+at\s+([-\w]+)", line, re.IGNORECASE)
    if not named:
        return line, default
    if endpoint := find_endpoint(named[2]):
        return named[1], endpoint
    if default or line.startswith("/") or _folder(line):
        return line, default
    return named[1], stored_endpoint(named[2])


def check_model_name(name: str) -> None:
    if not name.strip():
        raise DisqError("No model is named. Give a hub name, a folder or an endpoint's model.")
    if len(name) > LONGEST_NAME or max(len(part) for part in name.split("/")) > LONGEST_PART:
        raise DisqError(
            f"The model's name {name[:40]!r}… is too long, at {len(name):,} characters. "
            "Give one hub name, folder or endpoint's model."
        )
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise DisqError(f"The model's name {name!r} has a control character. Type it afresh.")


def describe_model(
    name: str, dtype: str, endpoint: Endpoint | None, revision: str = ""
) -> dict[str, Any]:
    """Describes a model for a job's params. The endpoint is copied, so edits leave a job alone."""
    check_choice("dtype", dtype, base.DTYPES)
    check_model_name(name)
    base.check_revision(name, revision, on_hub=not (endpoint or _folder(name)))
    if endpoint:
        server = {"endpoint": asdict(endpoint.as_record()), "endpoint_name": endpoint.name}
        return {"name": name, "dtype": "auto"} | server
    folder = _folder(name)
    if name.startswith("~") and not folder:
        raise DisqError(f"There is no folder {name!r}. Check it, or give the folder's whole path.")
    described = {"name": folder or name, "dtype": dtype, "endpoint": None}
    return described | ({"revision": revision} if revision else {})


def _folder(name: str) -> str:
    """The absolute path of this folder, if there is one: a worker has another working directory."""
    # Unlike pathlib, os.path does not raise on an overlong name or an unknown "~user".
    path = os.path.expanduser(name)  # noqa: PTH111
    return os.path.realpath(path) if os.path.isdir(path) else ""  # noqa: PTH112


def endpoint_settings(described: dict[str, Any]) -> base.Endpoint | None:
    """The endpoint that a described model is asked at, with what a Resume has mended."""
    copy = described["endpoint"]
    return base.Endpoint(**copy | described.get("mended", {})) if copy else None


def model_spec(described: dict[str, Any], revision: str = "") -> base.ModelSpec:
    """Builds a ModelSpec from the result of `describe_model`."""
    return base.ModelSpec(
        name=described["name"],
        dtype=described["dtype"],
        revision=revision or described.get("revision", ""),
        endpoint=endpoint_settings(described),
        conditions=base.Conditions(**described.get("conditions", {})),
    )
