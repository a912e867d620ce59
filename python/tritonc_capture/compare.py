"""Runs tritonc's build on a copy of a launch's memory, and compares the outcomes."""

from __future__ import annotations

from typing import Any

import torch

from .constants import CaptureError
from .launch import Launch

# By element size. Both compilers may reorder sums and round to tf32 or a 16-bit type on the way.
_TOLERANCES = {1: 0.13, 2: 2e-2, 4: 5e-3, 8: 1e-6}


def _view(storage: Any, dtype: Any, device: Any) -> Any:
    empty = torch.empty(0, dtype=dtype, device=device)
    return empty.set_(storage, 0, (storage.nbytes() // empty.element_size(),))


class Shadow:
    """Whole storages are copied, so that arguments which overlap still do, and stray writes show."""

    def __init__(self, original: Launch) -> None:
        self._original = original
        storages = {
            tensor.value.untyped_storage().data_ptr(): tensor.value.untyped_storage() for tensor in original.tensors
        }
        self._storages = storages
        self._before = {address: storage.clone() for address, storage in storages.items()}
        self._copies = {address: storage.clone() for address, storage in storages.items()}
        self.launch = original.with_tensors(self._on_copy)

    def _on_copy(self, tensor: Any) -> Any:
        copy = self._copies[tensor.untyped_storage().data_ptr()]
        empty = torch.empty(0, dtype=tensor.dtype, device=tensor.device)
        return empty.set_(copy, tensor.storage_offset(), tensor.shape, tensor.stride())

    def restore(self) -> None:
        """Puts back what the launch's own memory held before it."""
        for address, storage in self._storages.items():
            storage.copy_(self._before[address])

    def compare(self, tolerance: float | None) -> float:
        """The largest error in an array, as a share of the largest value written to it. Fails above the tolerance."""
        largest = 0.0
        for tensor in self._original.tensors:
            value = tensor.value
            address = value.untyped_storage().data_ptr()
            storages = (value.untyped_storage(), self._copies[address], self._before[address])
            expected, got, before = (
                _view(s, getattr(torch, f"int{8 * value.element_size()}"), value.device) for s in storages
            )
            differs = expected != got
            if not differs.any():
                continue
            if not value.is_floating_point():
                raise CaptureError(f"`{tensor.name}` differs from Triton's in {int(differs.sum())} elements")
            written = differs | (expected != before)
            error = _relative_error(
                expected[written].view(value.dtype).double(), got[written].view(value.dtype).double()
            )
            if not error <= (_TOLERANCES[value.element_size()] if tolerance is None else tolerance):
                raise CaptureError(f"`{tensor.name}` differs from Triton's by {error:.3g} of its largest value")
            largest = max(largest, error)
        return largest


def _relative_error(expected: Any, got: Any) -> float:
    agrees = (expected == got) | (expected.isnan() & got.isnan())
    if agrees.all():
        return 0.0
    scale = expected.nan_to_num(0.0, 0.0, 0.0).abs().max()
    return float((expected - got)[~agrees].abs().max() / scale)
