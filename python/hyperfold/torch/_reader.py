"""Calls on tensors that PyTorch is differentiating, transforming or compiling."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hyperfold._arrays.frameworks import TORCH
from hyperfold._derivatives.reader import Reader
from hyperfold.torch._node import apply


class _TorchReader(Reader):
    noun, type_name, converter = TORCH.noun, TORCH.type_name, TORCH.converter
    apply = staticmethod(apply)

    def owns(self, value: object) -> bool:
        return isinstance(value, Tensor)

    def dtype_of(self, where: str, name: str, array: Any, dtypes: tuple[str, ...]) -> str:
        return TORCH.checked_dtype(where, name, array, dtypes)

    def from_numpy(self, array: np.ndarray[Any, Any], like: Any) -> Tensor:
        return torch.tensor(array, device=like.device)

    def converted(self, array: Any, dtype: str) -> Any:
        return array.to(getattr(torch, dtype))

    def permuted(self, array: Any, order: Sequence[int]) -> Any:
        return array.permute(order)


READER = _TorchReader()
