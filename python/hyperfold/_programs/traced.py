"""The arrays that a fused function sees while it is traced. They have a dtype and a shape, but no
values, and NumPy's functions on them add steps to a program."""

from __future__ import annotations

import functools
import inspect
import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from hyperfold._arrays.tracking import Deferring, Request
from hyperfold._base._core import View
from hyperfold._base.dtypes import (
    FLOATING,
    INDEXING,
    common_of,
    is_complex,
    name_of,
    numpy_dtype,
    real_of,
)
from hyperfold._programs import moves
from hyperfold._programs.recording import ESCAPED, recording
from hyperfold._programs.steps import Window

# What each of NumPy's ufuncs and functions does to traced arrays. The modules beside this fill it.
RULES: dict[object, Callable[..., Any]] = {}

_METHODS = [
    "all",
    "any",
    "clip",
    "cumprod",
    "cumsum",
    "diagonal",
    "dot",
    "max",
    "mean",
    "min",
    "prod",
    "ravel",
    "repeat",
    "round",
    "squeeze",
    "std",
    "sum",
    "swapaxes",
    "take",
    "trace",
    "var",
]


class Tracing(Deferring):
    """Lets Hyperfold's own functions take traced arrays: the bindings send their calls here."""

    noun = type_name = "traced value"
    takes_constants = True

    def owns(self, value: object) -> bool:
        return isinstance(value, Traced)

    def borrow(self, label: str, name: str, value: Any, dtypes: tuple[str, ...], *_: Any) -> View:
        if value.window.dtype not in dtypes:
            raise TypeError(f"{label}: {name} is {value.dtype}; pass {name}.astype(float)")
        return View.of_traced(value, self, value.window)

    def empty(self, *_: Any) -> NoReturn:
        raise TypeError("this call makes its own array, which a fused function cannot trace")

    def array_of(self, view: View) -> Traced:
        if view.traced is None:
            values = view.unrounded or view
            return Traced(recording().adopt(values.converted(values.dtype, None)))
        conjugated = view.is_conjugated and is_complex(view.dtype)
        return view.traced.viewed(shape=view.shape, strides=view.strides, conjugated=conjugated)  # type: ignore[no-any-return]

    def packed(self, view: View) -> View:
        copy = self.array_of(view).copy()
        return View.of_traced(copy, self, copy.window)

    def add_call(
        self, inputs: Sequence[Any], request: tuple[Any, ...], context: Any
    ) -> tuple[Traced, ...]:
        asked = Request(*request)
        if asked.has_out or asked.fills_nan:
            raise TypeError(
                f"{asked.label}: inside a fused function it takes no out or errors; pass those to "
                "the fused function"
            )
        if context is not None and not asked.is_planned:
            recording().need(asked.operation, context)
        return call_as(asked, list(map(self.array_of, inputs)))


def call_as(request: Request, inputs: Sequence[Traced]) -> tuple[Traced, ...]:
    made = functools.partial(
        call, request.operation, label=request.label, attributes=dict(request.attributes)
    )
    results = made(*inputs)
    if request.compute_dtype is None:
        return results
    widened = [_in(x, request.compute_dtype) for x in inputs]
    if all(map(operator.is_, inputs, widened)):
        return results
    return tuple(cast(x, like.dtype) for x, like in zip(made(*widened), results, strict=True))


def _in(x: Traced, precision: str) -> Traced:
    own = x.window.dtype
    return cast(x, numpy_dtype(common_of(own, real_of(precision)))) if own in FLOATING else x


def _refusal(message: str) -> Callable[..., NoReturn]:
    def refuse(*_: object) -> NoReturn:
        raise TypeError(message)

    return refuse


class Traced(NDArrayOperatorsMixin):
    _framework = Tracing()

    def __init__(self, window: Window, *, is_array: bool = False) -> None:
        # NumPy's scalars share no memory and never change. Its arrays with no axes do both.
        self._is_array = is_array or bool(window.shape)
        self._recording = recording()
        self._depth = self._recording.depth
        # Set when another array has changed elements that this one may share: that array, and the
        # window that it had.
        self._outdated_by: tuple[Traced, Window] | None = None
        self._hold(window)

    def _hold(self, window: Window) -> None:
        self._window = window
        if self._is_array:
            self._recording.viewers[window.buffer][id(self)] = self

    @property
    def window(self) -> Window:
        if self._recording is not recording():
            raise TypeError(ESCAPED)
        if self._outdated_by is not None:
            raise TypeError(
                "this array shares elements with another that has been changed in place; write "
                "x = x + y there, or take a copy() of one of them first"
            )
        return self._window

    def viewed(self, **changes: Any) -> Traced:
        return Traced(self.window._replace(**changes), is_array=self._is_array and not self.shape)

    def overwrite(self, value: Traced) -> Traced:
        """Does what assigning to all the elements would. Buffers never change, so the other arrays
        that look at this one's can no longer be used."""
        if self._depth != self._recording.depth:
            raise TypeError("a loop's step cannot change an array outside it; carry it instead")
        old, new = self.window, value.window
        for other in list(self._recording.viewers.pop(old.buffer, {}).values()):
            other._outdated_by = None if other is self else (self, old)
        self._hold(new)
        return self

    @property
    def dtype(self) -> np.dtype[Any]:
        return numpy_dtype(self._window.dtype)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._window.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def T(self) -> Traced:
        return self.viewed(shape=self.shape[::-1], strides=self.window.strides[::-1])

    @property
    def mT(self) -> Any:
        return moved(lambda a: a.swapaxes(-1, -2), self)

    def _part(self, index: int) -> Traced:
        window = self.window
        strides = tuple(2 * stride for stride in window.strides)
        dtype, offset = real_of(window.dtype), 2 * window.offset + index
        return self.viewed(dtype=dtype, offset=offset, strides=strides, conjugated=False)

    @property
    def real(self) -> Traced:
        return self._part(0) if is_complex(self.window.dtype) else self

    @property
    def imag(self) -> Any:
        if not is_complex(self.window.dtype):
            return lift(np.zeros(self.shape, self.dtype))
        return -self._part(1) if self.window.conjugated else self._part(1)

    def conj(self) -> Traced:
        if not is_complex(self.window.dtype):
            return self
        return Traced(self.window._replace(conjugated=not self.window.conjugated))

    conjugate = conj

    def astype(self, dtype: Any, copy: bool = True) -> Traced:
        name = _name_of(np.dtype(dtype))
        if numpy_dtype(name) != np.dtype(dtype):
            raise TypeError(f"a fused function has no {np.dtype(dtype)}; use int32 or int64")
        if not copy and name == self.window.dtype:
            return self
        if is_complex(self.window.dtype) and not is_complex(name):
            raise TypeError(f"a complex value cannot become {name}; take its .real or its abs()")
        result = self._recording.assemble(name, self.shape, (self.window,))
        return Traced(result, is_array=self._is_array)

    def copy(self, order: str = "C") -> Traced:
        return self.astype(self.dtype)

    def __copy__(self) -> Traced:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Traced:
        return self.copy()

    def reshape(self, *shape: Any, **options: Any) -> Any:
        check_order(*options.values())
        return moved(lambda a: a.reshape(*shape, **options), self)

    def transpose(self, *axes: Any) -> Any:
        return moved(lambda a: a.transpose(*axes), self)

    def flatten(self, order: Any = "C") -> Any:
        check_order(order)
        return moved(lambda a: a.flatten(order), self).copy()

    def __getitem__(self, key: Any) -> Any:
        if type(key) is int and self.shape and -len(self) <= key < len(self):
            offset, strides = self.window.offset, self.window.strides
            offset += key % len(self) * strides[0]
            return self.viewed(offset=offset, shape=self.shape[1:], strides=strides[1:])
        return moved(lambda a: a[_constant_index(key)], self)

    def __setitem__(self, key: Any, value: Any) -> None:
        def assigned(old: Any, new: Any) -> Any:
            old[_constant_index(key)] = new
            return old

        if not self._is_array:
            raise TypeError("a number cannot be assigned to; give the new value a name")
        # In `a[i] += x`, the view `a[i]` has changed just the elements that are now assigned.
        cause, self._outdated_by = self._outdated_by, None
        if cause is not None and (cause[0] is not value or self[key].window != cause[1]):
            self._outdated_by = cause
        self.overwrite(moved(assigned, self, cast(value, self.dtype)).copy())
        if cause is not None:
            value._outdated_by = self, self.window

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a number has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Traced]:
        return (self[index] for index in range(len(self)))

    def __getattr__(self, name: str) -> Any:
        # A ufunc on an array of objects calls each one's method of its own name.
        if name in _METHODS or (not self.shape and isinstance(vars(np).get(name), np.ufunc)):
            return functools.partial(getattr(np, name), self)
        if not name.startswith("_") and hasattr(np.ndarray, name):
            raise TypeError(f"a fused function cannot trace .{name}; {_ADVICE}")
        raise AttributeError(f"a traced value has no attribute {name!r}")

    __bool__ = _refusal(
        "a traced value is not known yet, so Python cannot branch on it; write "
        "np.where(condition, a, b), hf.while_loop, or & and | in place of `and` and `or`"
    )
    __float__ = __complex__ = __int__ = _refusal(
        "a traced value cannot become a Python number, nor be stored in a NumPy array; use np.exp "
        "and the like in place of math's, and np.stack or np.zeros_like(x) to build an array"
    )
    __index__ = _refusal(
        "a traced value cannot be an index or a count; write np.where or hf.while_loop, or pass "
        "the number to the fused function by keyword, which makes it a constant"
    )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        """Its numbers as objects, so that `np.array([[c, -s], [s, c]])` can be traced."""
        # An array of objects has no imaginary parts, and does not count its bools.
        if self.dtype.kind != "f" or (dtype is not None and np.dtype(dtype) != object):
            self.__float__()
        numbers = np.empty(self.shape, object)
        for index in np.ndindex(self.shape):
            numbers[index] = functools.reduce(Traced.__getitem__, index, self)
        numbers.flags.writeable = False
        return numbers

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        out = options.pop("out", None)
        if method == "outer":
            inputs = moved(lambda a: a[(..., *[None] * np.ndim(inputs[1]))], inputs[0]), inputs[1]
        rule = RULES.get(ufunc) or RULES.get(f"{type(ufunc).__name__} {ufunc.__name__}")
        if rule is None or method not in ("__call__", "outer") or options:
            how = f" with {min(options)}=" if options else f".{method}" * (method != "__call__")
            raise TypeError(f"a fused function cannot trace {ufunc.__name__}{how}; {_ADVICE}")
        result = rule(*inputs)
        if out is None:
            return result if result.shape else result[()]
        (target,) = out
        if not isinstance(target, Traced):
            raise TypeError("a traced value cannot be written into a NumPy array; write x = x + y")
        if not target._is_array:
            return result
        if not np.can_cast(result.dtype, target.dtype, "same_kind"):
            raise TypeError(f"the result is {result.dtype}, which {target.dtype} cannot hold")
        if result.shape != target.shape:
            raise ValueError(f"the result has shape {result.shape}, not {target.shape}")
        return target.overwrite(cast(result, target.dtype))

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function not in RULES or kwargs.get("out") is not None:
            name = f"{function.__module__}.{function.__name__}{' with out=' * (function in RULES)}"
            raise TypeError(f"a fused function cannot trace {name}; {_ADVICE}")
        options = {name: value for name, value in kwargs.items() if name != "out"}
        try:
            inspect.signature(RULES[function]).bind(*args, **options)
        except TypeError as error:
            raise TypeError(
                f"a fused function cannot trace this {function.__name__}: {error}"
            ) from None
        return RULES[function](*args, **options)

    def __repr__(self) -> str:
        return f"<traced {self._window.dtype} of shape {self.shape}>"


_ADVICE = "write it with the functions that help(hyperfold.fuse) lists, or call it outside"


def check_order(*options: object) -> None:
    if any(isinstance(option, str) and option in ("K", "A", "k", "a") for option in options):
        raise TypeError('a traced array has no order in memory; expected order "C" or "F"')


def _constant_index(key: Any) -> Any:
    for part in key if isinstance(key, tuple) else (key,):
        if isinstance(part, Traced):
            part.__index__()
    return key


def _name_of(dtype: np.dtype[Any]) -> str:
    name = "int64" if dtype.kind in "iu" and dtype != np.int32 else name_of(dtype)
    if name not in FLOATING + INDEXING:
        raise TypeError(f"a value is {dtype}; expected numbers of up to double precision")
    return name


def is_weak(value: object) -> bool:
    """Whether it is a Python number, which takes the precision of the arrays beside it."""
    return type(value) in (bool, int, float, complex)


def lift(value: Any) -> Traced:
    """A traced array for a constant, or for sequences or an object array of traced values."""
    if isinstance(value, Traced):
        return value
    if isinstance(value, np.ndarray) and value.dtype == object:
        return (
            lift(value.tolist()) if value.ndim or isinstance(value[()], Traced) else _refuse(value)
        )
    if isinstance(value, list | tuple) and _holds_traced(value):
        stacked: Traced = moved(lambda *items: np.stack(items), *value)
        return stacked
    array = _plain(value)
    return Traced(recording().constant(np.asarray(array, numpy_dtype(_name_of(array.dtype)))))


def _plain(constant: Any) -> np.ndarray[Any, Any]:
    if any(hasattr(constant, name) for name in ("mask", "units", "unit")):
        _refuse(constant)
    array = np.asarray(constant)
    return _refuse(constant) if array.dtype.kind in "OSUMm" else array


def _refuse(value: object) -> NoReturn:
    raise TypeError(f"a value is a {type(value).__name__}; expected a plain array or a number")


def _holds_traced(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_holds_traced, value))
    return isinstance(value, Traced) or getattr(value, "dtype", None) == np.dtype(object)


def cast(value: Any, dtype: np.dtype[Any]) -> Traced:
    if not _holds_traced(value) and np.can_cast(np.asarray(value).dtype, dtype, "same_kind"):
        with np.errstate(over="ignore"):
            return lift(np.asarray(value if is_weak(value) else _plain(value), dtype))
    x = lift(value)
    return x if x.dtype == dtype else x.astype(dtype)


def common_dtype(*values: Any) -> np.dtype[Any]:
    """NumPy's dtype for a result, in which Python numbers are weak."""
    dtype = np.result_type(*(value if is_weak(value) else lift(value).dtype for value in values))
    return numpy_dtype(_name_of(dtype))


def call(
    operation: str, *inputs: Traced, label: str = "", attributes: Mapping[str, Any] | None = None
) -> tuple[Traced, ...]:
    windows = tuple(x.window for x in inputs)
    made = recording().call(
        label or operation.partition(".")[2], operation, windows, attributes or {}
    )
    return tuple(map(Traced, made))


def composite(
    name: str, implementation: Callable[..., Any], /, *inputs: Traced, **attributes: Any
) -> Traced:
    """Calls `implementation`, whose derivative is to be the rule for `name`, and not its steps'."""
    windows = tuple(x.window for x in inputs)

    def expand() -> Window:
        return lift(implementation(*inputs, **attributes)).window

    return Traced(recording().composite(name, windows, attributes, implementation, expand))


def is_packed(window: Window) -> bool:
    """Whether its elements follow one another in row-major order, as they are."""
    steps = [(n, stride) for n, stride in zip(window.shape, window.strides, strict=True) if n > 1]
    expected = [n * stride for n, stride in steps[1:]] + [1]
    return not window.conjugated and all(s == e for (_, s), e in zip(steps, expected, strict=False))


def moved(function: Callable[..., Any], *values: Any) -> Any:
    """Applies a function of NumPy's that only moves elements, and perhaps fills in zeros."""
    if len(values) == 1:
        arrays: Sequence[Traced] = [lift(values[0])]
        if (view := moves.view_of_large(function, arrays[0].window)) is not None:
            return Traced(view)
    else:
        dtype = common_dtype(*values)
        arrays = [cast(value, dtype) for value in values]
    windows = [array.window for array in arrays]
    pairs = zip(arrays, moves.labels_for(windows), strict=True)
    result = function(*(labels if array._is_array else labels[()] for array, labels in pairs))

    def traced(labels: Any) -> Traced:
        return Traced(moves.assemble(labels, windows), is_array=isinstance(labels, np.ndarray))

    return type(result)(map(traced, result)) if isinstance(result, list | tuple) else traced(result)


def complex_of(real: Traced, imaginary: Traced) -> Traced:
    real, imaginary = moved(np.broadcast_arrays, real, imaginary)
    dtype = np.result_type(real.dtype, np.complex64)
    strides = tuple(2 * math.prod(real.shape[axis + 1 :]) for axis in range(real.ndim))
    parts = tuple(Window(0, real_of(dtype.name), i, real.shape, strides, False) for i in (0, 1))
    sources = real.window, imaginary.window
    return Traced(recording().assemble(dtype.name, real.shape, sources, parts))
