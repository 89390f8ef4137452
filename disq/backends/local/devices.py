"""Choose the device for a model, and the batch size that fits it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psutil
import torch

from disq.backends.local.gpus import is_too_old, unusable_gpu
from disq.errors import DisqError

HAS_AVX512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
MOST_TOKENS, MOST_CUDA_TOKENS = 2560, 16384  # new tokens in a batch
# Tokens in a forward pass. With AVX-512, a pass is fastest if it fits the CPU cache; other
# processors are faster with fewer, larger matrix products.
CPU_ROWS = 768 if HAS_AVX512 else 3072

# Shrink oneDNN's caches: they keep 0.7 MB per matrix shape, by default for 1,024 shapes.
for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
    os.environ.setdefault(cache, "64")


def choose_device(wanted: str) -> str:
    """Return a transformers device map. "auto" spreads a model over every CUDA device."""
    if wanted == "cpu":
        return wanted
    has_cuda = torch.cuda.is_available() and not is_too_old()
    if wanted == "auto":
        if has_cuda:
            return "auto"
        return "mps" if torch.backends.mps.is_available() else "cpu"
    gpus = [f"cuda:{number}" for number in range(torch.cuda.device_count() if has_cuda else 0)]
    present = ["cpu", *(["cuda", *gpus] if gpus else [])]
    present += ["mps"] if torch.backends.mps.is_available() else []
    if wanted not in present:
        cause = wanted.startswith("cuda") and unusable_gpu()
        cause = cause or f"This machine has no device {wanted!r}."
        raise DisqError(f"{cause} Choose one of: auto, {', '.join(present)}.")
    return wanted


@contextmanager
def without_cudnn_attention() -> Iterator[None]:
    """Keep attention off cuDNN, which builds a plan for each new shape: nearly every batch."""
    enabled = torch.backends.cuda.cudnn_sdp_enabled()
    torch.backends.cuda.enable_cudnn_sdp(False)
    try:
        yield
    finally:
        torch.backends.cuda.enable_cudnn_sdp(enabled)


def keep_freed_memory() -> None:
    """Allocate and free 30 MB once, so that glibc reuses tensor memory.

    glibc keeps up to twice the largest block that it has freed, counting blocks of up to 32 MB.
    """
    torch.empty(30 << 20, dtype=torch.uint8)


def describe_devices(model: Any) -> str:
    devices = getattr(model, "hf_device_map", None) or {"": model.device}
    names = {
        f"cuda:{device}" if isinstance(device, int) else str(device) for device in devices.values()
    }
    return ",".join(sorted(names))


def tokens_per_batch(model: Any) -> int:
    """Return how many new tokens a batch may hold, using at most a quarter of free memory."""
    free, on_gpu = _free_memory(model)
    config = model.config.get_text_config()
    layers = getattr(config, "num_hidden_layers", 32)
    # Keys and values in every layer, and one layer's activations.
    per_token = (2 * layers + 32) * getattr(config, "hidden_size", 4096) * model.dtype.itemsize
    return max(256, min(MOST_CUDA_TOKENS if on_gpu else MOST_TOKENS, free // 4 // per_token))


def replies_per_batch(model: Any, tokens: int) -> int:
    """Return how many sequences of so many tokens have room in half of the free memory."""
    torch.cuda.empty_cache()  # or the last batch's memory would count as taken
    config = model.config.get_text_config()
    heads = getattr(config, "num_attention_heads", 1)
    width = getattr(config, "head_dim", None) or getattr(config, "hidden_size", 4096) // heads
    cached = 2 * width * (getattr(config, "num_key_value_heads", None) or heads)
    per_token = getattr(config, "num_hidden_layers", 32) * cached * model.dtype.itemsize
    return max(1, _free_memory(model)[0] // 2 // (per_token * tokens))


def _free_memory(model: Any) -> tuple[int, bool]:
    """Return the bytes that are free on the model's fullest device, and whether that is a GPU."""
    gpus = {weight.device for weight in model.parameters() if weight.is_cuda}
    free = [torch.cuda.mem_get_info(gpu)[0] for gpu in gpus] or [psutil.virtual_memory().available]
    return min(free), bool(gpus)


def is_out_of_memory(error: BaseException) -> bool:
    """Recognise out-of-memory errors. On CPU and MPS they are plain RuntimeErrors."""
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or (
        isinstance(error, RuntimeError)
        and any(sign in str(error) for sign in ("out of memory", "can't allocate memory"))
    )


def out_of_memory(name: str, detail: str) -> DisqError:
    return DisqError(
        f"There is too little memory for {name}: {detail}. Choose a smaller model or the dtype "
        "bfloat16, or free the memory that other programs hold."
    )
