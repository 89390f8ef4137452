"""Loads a local model on the best device, and keeps the last one in memory."""

import threading
from dataclasses import replace
from typing import Any

import psutil
import torch
import transformers

from disq.backends.base import DTYPES, Conditions, ModelSpec
from disq.backends.local import checkpoints, devices, gpus, sources, weights
from disq.backends.local.backend import LocalBackend
from disq.backends.local.packed import PackedEngine
from disq.backends.local.quiet import quietly
from disq.errors import DisqError, check_choice, warn_user

INT8_FAMILIES = (
    *("gemma", "gemma2", "gemma3", "gemma3_text", "llama", "mistral"),
    *("phi", "phi3", "qwen2", "qwen3"),
)

_lock = threading.Lock()
_kept: dict[ModelSpec, LocalBackend] = {}  # at most one; its key has no revision or conditions


def load_local(spec: ModelSpec) -> LocalBackend:
    check_choice("dtype", spec.dtype, DTYPES)
    with _lock, quietly:
        return _kept_or_new(spec).under(spec.conditions)


def _kept_or_new(spec: ModelSpec) -> LocalBackend:
    key = replace(spec, revision="", conditions=Conditions())
    kept_revision = _kept[key].info.revision if key in _kept else None
    # A folder's files may have changed, so it is checked on every call.
    if kept_revision and spec.revision == kept_revision and not sources.is_folder(spec.name):
        return _kept[key]
    source = sources.locate(spec)
    if source.revision == kept_revision:
        return _kept[key]
    device = devices.choose_device(spec.device)
    gpus.make_room(_kept.clear, device, language_model=True)
    try:
        return _kept.setdefault(key, _load(spec, source, device))
    except DisqError as error:
        problem = str(error)
    except (RuntimeError, MemoryError) as error:
        if not devices.is_out_of_memory(error):
            raise
        problem = str(devices.out_of_memory(spec.name, "its weights do not fit"))
    # Only here, outside the handlers, does no traceback hold on to the weights that were loaded.
    gpus.free_memory()
    raise DisqError(problem)


def _load(spec: ModelSpec, source: sources.Source, device: str) -> LocalBackend:
    notes = []
    if (spec.device, device) == ("auto", "cpu") and (unused := gpus.unusable_gpu()):
        notes.append(f"{unused} The model runs on the CPU.")
        warn_user(notes[0])
    try:
        model, tokenizer, is_plain = _read(spec, source, device)
        sources.remember(spec, source)
    except Exception as error:  # a model's files can be wrong in more ways than can be listed
        if isinstance(error, DisqError) or devices.is_out_of_memory(error):
            raise
        raise _loading_problem(spec, source, error) from error
    backend = LocalBackend(model, tokenizer, spec.name, source.revision)
    if source.base:
        base = "the weights beside it" if source.holds_its_base else source.base.location
        notes.append(f"This LoRA adapter is applied to {base}.")
    if device == "auto" and {"cpu", "disk"} & set(backend.info.device.split(",")):
        notes.append(
            "The model does not fit on the GPUs, so part of it runs from main memory, slowly."
        )
    backend.info = replace(backend.info, notes=(*backend.info.notes, *notes))
    devices.keep_freed_memory()
    if spec.dtype == "int8":
        weights.quantise(model)
        backend.info = replace(backend.info, dtype="int8")
    elif is_plain and (device, model.dtype) == ("cpu", torch.float32):
        weights.use_onednn(model, rearrange=isinstance(backend.engine, PackedEngine))
    return backend


def _read(spec: ModelSpec, source: sources.Source, device: str) -> tuple[Any, Any, bool]:
    """Return the model, its tokenizer, and whether it has neither quantisation nor an adapter."""
    with checkpoints.base_of(source) as base:
        where = checkpoints.where(spec, base)
        config = transformers.AutoConfig.from_pretrained(**where)
        kind, method = checkpoints.model_class(spec, config), checkpoints.quantisation(spec, config)
        is_plain = not (method or source.base)
        dtype = _dtype(spec, config, device, is_plain)
        if (method, device) == ("mxfp4", "cpu"):  # or transformers fetches a kernel from the hub
            where["quantization_config"] = transformers.Mxfp4Config(dequantize=True)
        if device == "cpu" and method in ("", "mxfp4"):
            _check_memory(spec, kind, config, dtype)
        tokenizer = checkpoints.load_tokenizer(spec, source, base, config)
        # Or its search for an adapter would wait for a hub that is out of reach.
        where["adapter_kwargs"] = {"local_files_only": True}
        model, report = kind.from_pretrained(
            **where, dtype=dtype, device_map=device, output_loading_info=True
        )
    checkpoints.check_weights(spec, model, report)
    if source.base:
        checkpoints.apply_adapter(spec, model, source)
    return model, tokenizer, is_plain


def _dtype(spec: ModelSpec, config: Any, device: str, is_plain: bool) -> torch.dtype | str:
    if spec.dtype == "int8":
        if not is_plain:
            raise DisqError(
                f"int8 is not for an adapter or a quantised checkpoint, such as {spec.name}. "
                "Choose the dtype auto or bfloat16."
            )
        if device != "cpu" or config.model_type not in INT8_FAMILIES:
            raise DisqError(
                f"int8 is only for a CPU, and for these families: {', '.join(INT8_FAMILIES)}. "
                f"{spec.name} ({config.model_type}) can have the dtype auto or bfloat16."
            )
        return torch.float32  # from which it is quantised
    if spec.dtype != "auto":
        return getattr(torch, spec.dtype)
    # Most CPUs are slower in half precision. "auto" reads the weights if the config has no dtype.
    return torch.float32 if device == "cpu" else "auto"


def _check_memory(spec: ModelSpec, kind: Any, config: Any, dtype: torch.dtype) -> None:
    """Refuse a model that will not fit in RAM, where the system would kill us without an error."""
    with torch.device("meta"):
        outline = kind.from_config(config, trust_remote_code=spec.trust_remote_code)
    needed = outline.num_parameters() * dtype.itemsize
    free = psutil.virtual_memory().available
    if needed > free:
        raise devices.out_of_memory(
            spec.name, f"it needs {needed / 1e9:.1f} GB, {free / 1e9:.1f} are free"
        )


def _loading_problem(spec: ModelSpec, source: sources.Source, error: Exception) -> DisqError:
    if "Kernel repository" in str(error):  # its own advice, to trust remote code, does not help
        return DisqError(
            f"{spec.name} needs a GPU kernel from the hub, whose publisher cannot be checked just "
            "now. Load the model once with the hub in reach. After that, HF_HUB_OFFLINE=1 lets "
            "it load without."
        )
    if "trust_remote_code" in str(error) and not spec.trust_remote_code:
        return DisqError(
            f"{spec.name} needs to run code of its own, which is not allowed. If you trust its "
            "authors, set DISQ_TRUST_REMOTE_CODE=1 where the model runs."
        )
    cause = (str(error).strip() or type(error).__name__).splitlines()[0][:300]
    if isinstance(error, ImportError):
        return DisqError(
            f"{spec.name} needs a package that is missing where the model runs: {cause}"
        )
    remedy = (
        "The hub cannot be reached and the download may be incomplete: try again online."
        if source.offline
        else "Check that it is a whole language model, with its tokenizer, of a kind that "
        f"transformers {transformers.__version__} supports."
    )
    return DisqError(f"Cannot load {spec.name}: {cause.rstrip('.')}. {remedy}")
