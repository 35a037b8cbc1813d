"""Replacements, made of simpler operations, for torch functions that its exporter fails on.

They hold for one map size, as they take lengths as plain numbers. Their parameters have torch's
names, since a model may give them by keyword.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

_Lengths = int | list[int] | tuple[int, ...]


@contextmanager
def _untraced() -> Iterator[None]:
    """What is computed inside enters the graph as a constant."""
    trace = torch._C._get_tracing_state()
    torch._C._set_tracing_state(None)  # type: ignore[attr-defined]
    try:
        yield
    finally:
        torch._C._set_tracing_state(trace)  # type: ignore[attr-defined]


def _shape(tensor: Tensor) -> list[int]:
    return [int(length) for length in tensor.shape]


def _each_axis(value: _Lengths, axes: int) -> list[int]:
    return list(value) * (axes // len(value)) if isinstance(value, Sequence) else [value] * axes


def _convolution(
    convolve: Callable[..., Tensor],
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: _Lengths = 1,
    padding: _Lengths | str = 0,
    dilation: _Lengths = 1,
    groups: int = 1,
) -> Tensor:
    """Spells out padding="same", which onnxruntime refuses beside a dilation."""
    if padding == "same":
        gaps = zip(_each_axis(dilation, weight.dim() - 2), _shape(weight)[2:], strict=True)
        reaches = [gap * (length - 1) for gap, length in gaps]
        padding = [reach // 2 for reach in reaches]
        if any(reach % 2 for reach in reaches):
            input = functional.pad(input, [n for reach in reaches[::-1] for n in (0, reach % 2)])
    padding = 0 if padding == "valid" else padding
    return convolve(input, weight, bias, stride, padding, dilation, groups)


def _adaptive_pool(
    reduce: Callable[..., Tensor],
    axes: int,
    input: Tensor,
    output_size: _Lengths,
    return_indices: bool = False,
) -> Tensor:
    """Pools one axis at a time, over windows that need not be of one length."""
    for axis, wanted in enumerate(_each_axis(output_size, axes), input.dim() - axes):
        old = _shape(input)[axis]
        new = old if wanted is None else int(wanted)
        bounds = [(at * old // new, math.ceil((at + 1) * old / new)) for at in range(new)]
        windows = [input.narrow(axis, start, stop - start) for start, stop in bounds]
        input = torch.cat([reduce(window, axis, keepdim=True) for window in windows], axis)
    return input


def _average_pool(
    input: Tensor,
    kernel_size: _Lengths,
    stride: _Lengths = (),
    padding: _Lengths = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    """The mean of the real cells, rescaled: runtimes count the rest of a window differently."""
    window = kernel_size, stride or kernel_size, padding, ceil_mode
    with _untraced():
        ones = torch.ones(1, *input.shape[-2:])
        scale = functional.avg_pool2d(ones, *window, count_include_pad, divisor_override)
    return functional.avg_pool2d(input, *window, False) * scale


def _interpolate(input: Tensor, **options: Any) -> Tensor:
    """For the modes that ONNX lacks, a matrix for each axis, read off torch's own results."""
    if options["mode"] not in ("area", "nearest-exact") and not options["antialias"]:
        return functional.interpolate(input, **options)
    *_, height, width = _shape(input)
    with _untraced():
        rows = torch.eye(height)[None, :, :, None].repeat(1, 1, 1, width)
        columns = torch.eye(width)[None, :, None, :].repeat(1, 1, height, 1)
        down = functional.interpolate(rows, **options)[0, :, :, 0].T.contiguous()
        across = functional.interpolate(columns, **options)[0, :, 0].contiguous()
    return down @ input @ across


def _rearrangement(
    rearrange: Callable[..., Tensor], input: Tensor, *args: object, **kwargs: object
) -> Tensor:
    """A function that only moves values about, as a look-up of where each comes from."""
    with _untraced():
        sources = rearrange(torch.arange(input.numel()).view(input.shape), *args, **kwargs)
        sources = sources.contiguous()
    return input.flatten()[sources]


def _rot90(input: Tensor, k: int = 1, dims: Sequence[int] = (0, 1)) -> Tensor:
    for _ in range(k % 4):
        input = input.flip(dims[1]).transpose(*dims)
    return input


def _rms_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    eps: float | None = None,
) -> Tensor:
    power = (input * input).mean(tuple(range(-len(normalized_shape), 0)), keepdim=True)
    normed = input * (power + (torch.finfo(input.dtype).eps if eps is None else eps)).rsqrt()
    return normed if weight is None else normed * weight


def _attention(
    query: Tensor, key: Tensor, value: Tensor, *args: Any, enable_gqa: bool = False, **kwargs: Any
) -> Tensor:
    """Repeats the heads that grouped-query attention shares."""
    if enable_gqa:
        repeats = _shape(query)[-3] // _shape(key)[-3]
        key, value = (_repeat_interleave(part, repeats, -3) for part in (key, value))
    return functional.scaled_dot_product_attention(query, key, value, *args, **kwargs)


def _bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    pairs = (input1.unsqueeze(-1) * input2.unsqueeze(-2)).flatten(-2)
    return functional.linear(pairs, weight.flatten(1), bias)


def _threshold(input: Tensor, threshold: float, value: float, inplace: bool = False) -> Tensor:
    result = torch.where(input > threshold, input, value)
    return input.copy_(result) if inplace else result


def _take_along(input: Tensor, indices: Tensor, dim: int) -> Tensor:
    shape = [max(pair) for pair in zip(_shape(input), _shape(indices), strict=True)]
    shape[dim] = -1
    return input.expand(shape).gather(dim, indices.expand(shape))


def _repeat_interleave(input: Tensor, repeats: Tensor | int, dim: int | None = None) -> Tensor:
    if isinstance(repeats, Tensor) or dim is None:
        return input.repeat_interleave(repeats, dim)
    return input.index_select(dim, torch.arange(_shape(input)[dim] * repeats) // repeats)


def _tensor_split(input: Tensor, sections: _Lengths, dim: int = 0) -> tuple[Tensor, ...]:
    with _untraced():
        lengths = [len(part) for part in torch.empty(input.shape[dim]).tensor_split(sections)]
    return input.split(lengths, dim)


def _add(input: Tensor, other: Tensor | float, **options: Any) -> Tensor:
    """Add, with `or` for booleans, which ONNX cannot add."""
    if isinstance(other, Tensor) and input.dtype == other.dtype == torch.bool:
        return input | other
    return input.add(other, **options)


def _floor_divide(input: Tensor, other: Tensor | float) -> Tensor:
    """Divide and round down. The exporter's own rounds fractions towards zero."""
    return torch.div(input, other, rounding_mode="floor")


_OF_TENSORS: dict[str, Callable[..., object]] = {
    "cosh": lambda input: (input.exp() + (-input).exp()) / 2,
    "diagonal": partial(_rearrangement, torch.diagonal),
    "exp2": lambda input: 2**input,
    "expm1": lambda input: input.exp() - 1,
    "floor_divide": _floor_divide,
    "fliplr": lambda input: input.flip(1),
    "flipud": lambda input: input.flip(0),
    "hypot": lambda input, other: (input * input + other * other).sqrt(),
    "logaddexp": lambda input, other: torch.stack(torch.broadcast_tensors(input, other)).logsumexp(
        0
    ),
    "moveaxis": torch.movedim,
    "repeat_interleave": _repeat_interleave,
    "rot90": _rot90,
    "sinh": lambda input: (input.exp() - (-input).exp()) / 2,
    "swapaxes": lambda input, axis0, axis1: input.transpose(axis0, axis1),
    "swapdims": torch.transpose,
    "take_along_dim": _take_along,
    "tensor_split": _tensor_split,
    "trunc": lambda input: input.sign() * input.abs().floor(),
    "vdot": torch.dot,
}
"""Each is both a function of torch and a method."""

REPLACEMENTS: dict[object, Callable[..., object]] = {
    **{
        getattr(owner, name): _OF_TENSORS[name] for name in _OF_TENSORS for owner in (torch, Tensor)
    },
    Tensor.add: _add,
    Tensor.__floordiv__: _floor_divide,
    Tensor.data.__get__: Tensor.detach,  # type: ignore[attr-defined]
    Tensor.mT.__get__: lambda input: input.transpose(-1, -2),  # type: ignore[attr-defined]
    Tensor.unfold: partial(_rearrangement, Tensor.unfold),
    functional.adaptive_avg_pool1d: partial(_adaptive_pool, torch.mean, 1),
    functional.adaptive_avg_pool2d: partial(_adaptive_pool, torch.mean, 2),
    functional.adaptive_avg_pool3d: partial(_adaptive_pool, torch.mean, 3),
    functional.adaptive_max_pool1d: partial(_adaptive_pool, torch.amax, 1),
    functional.adaptive_max_pool2d: partial(_adaptive_pool, torch.amax, 2),
    functional.adaptive_max_pool3d: partial(_adaptive_pool, torch.amax, 3),
    functional.avg_pool2d: _average_pool,
    functional.bilinear: _bilinear,
    functional.channel_shuffle: partial(_rearrangement, functional.channel_shuffle),
    functional.conv1d: partial(_convolution, functional.conv1d),
    functional.conv2d: partial(_convolution, functional.conv2d),
    functional.conv3d: partial(_convolution, functional.conv3d),
    functional.interpolate: _interpolate,
    functional.rms_norm: _rms_norm,
    functional.scaled_dot_product_attention: _attention,
    functional.threshold: _threshold,
    torch.rms_norm: _rms_norm,
}
