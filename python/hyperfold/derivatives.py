"""Gives an operation of your own a derivative, in the form that the built-in ones have.

A rule is written as a fused function is, for one item. It then serves `grad`, PyTorch and JAX, in
both modes and to any order.
"""

from hyperfold._base.public import public as _public
from hyperfold._derivatives.registry import formula, tangent, transpose

__all__ = ["formula", "tangent", "transpose"]

for _name in __all__:
    _public(globals()[_name], __name__)
