"""Faster linear layers for a CPU. These change a model, so only one that we loaded gets them."""

from functools import partial
from typing import Any

import psutil
import torch
from torch import Tensor, nn

from disq.backends.devices import CPU_ROWS


def pack(model: Any) -> None:
    """Does once the rearranging of float32 weights that every matrix product would do again."""
    layers = _linear_layers(model)
    size = sum(layer.weight.nbytes for layer in layers)
    # MKL's packed form is a second copy, and serves only products of the size it was packed for.
    if hasattr(torch.ops.mkl, "_mkl_linear") and size < psutil.virtual_memory().available / 8:
        for layer in layers:
            packed = torch.ops.mkl._mkl_reorder_linear_weight(layer.weight.data, CPU_ROWS)
            layer.forward = partial(_packed_linear, packed, layer.weight, layer.bias)


def quantise(model: Any) -> None:
    """int8 with a scale for each row and each token, so that no prompt affects another."""
    for layer in _linear_layers(model):
        weight, scales = _to_int8(layer.weight.data)
        layer.forward = partial(_int8_linear, weight.T, scales.T, layer.bias)
        layer.weight.data = layer.weight.data.new_empty(0)


def _linear_layers(model: Any) -> list[nn.Linear]:
    head = model.get_output_embeddings()  # often the input embeddings too
    return [layer for layer in model.modules() if type(layer) is nn.Linear and layer is not head]


def _packed_linear(packed: Tensor, weight: Tensor, bias: Tensor | None, rows: Tensor) -> Tensor:
    return torch.ops.mkl._mkl_linear(rows, packed, weight, bias, CPU_ROWS)


def _int8_linear(weight: Tensor, scales: Tensor, bias: Tensor | None, rows: Tensor) -> Tensor:
    whole, row_scales = _to_int8(rows.flatten(0, -2))
    output = torch._int_mm(whole, weight).float().mul_(row_scales).mul_(scales)
    return (output if bias is None else output.add_(bias)).unflatten(0, rows.shape[:-1])


def _to_int8(rows: Tensor) -> tuple[Tensor, Tensor]:
    scales = rows.abs().amax(-1, keepdim=True).clamp_(min=1e-12) / 127
    return (rows / scales).round_().to(torch.int8), scales
