"""All that the package knows of a public function, declared once beside it.

Calls, plans, tasks, the conformance run and the manual's tables read these records.
"""

from __future__ import annotations

import enum
import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, ParamSpec, TypedDict, TypeVar, cast

from hyperfold._arrays.tracking import call_for_dynamo, for_dynamo
from hyperfold._base import _core
from hyperfold._base.arguments import flag, integer, integers, number
from hyperfold._base.types import Array, DType, Errors

P = ParamSpec("P")
R = TypeVar("R")


class Common(TypedDict, total=False):
    """The keywords that every function takes; see `help(hyperfold)`."""

    out: Array
    copy: bool | None
    context: _core.Context | None


class Computing(Common, total=False):
    """The keywords of a function that can compute in a wider dtype."""

    compute_dtype: DType


class Failing(Computing, total=False):
    """The keywords of a function that has no result for some matrices."""

    errors: Errors


# What `**common: Unpack[...]` stands for, in the order of the signature that `help` shows.
_KEYWORDS: dict[str, tuple[str, ...]] = {"Unpack[Common]": ("out", "copy", "context")}
_KEYWORDS["Unpack[Computing]"] = (*_KEYWORDS["Unpack[Common]"], "compute_dtype")
_KEYWORDS["Unpack[Failing]"] = ("errors", *_KEYWORDS["Unpack[Computing]"])
COMMON_KEYWORDS = _KEYWORDS["Unpack[Failing]"]

# The `core_axes` of a function whose operands are never stacks.
WHOLE = ("",)

SINGULAR = "a matrix is singular"
INDEFINITE = "a matrix is not positive definite"
NOT_FINITE = "a matrix holds NaN or infinity"


class Role(enum.IntEnum):
    """What a call does with a parameter's value. The bindings have the same list."""

    OPERAND = 0
    COMMON = 1
    # It becomes an attribute of the operation. If it is left out, the contract's default holds.
    ATTRIBUTE = 2
    # Like ATTRIBUTE, but a value that needs conversion sends the call to the Python body.
    PLAIN_ATTRIBUTE = 3
    # A list. Leaving it out, or a value that is not plainly a list, sends the call to the body.
    NEEDED_ATTRIBUTE = 4
    # A reduction's axes, and whether its result keeps them.
    AXIS = 5
    KEEPDIMS = 6
    # Whether to take an operand's adjoint. The nth of these is for the nth operand.
    ADJOINT = 7
    # Giving it sends the call to the body.
    BODY = 8


class Attribute(NamedTuple):
    """How an option becomes an attribute, by default one of the same name.

    `convert(function, option, value)` checks the value. It may return None for the default.
    """

    convert: Callable[[str, str, Any], object]
    name: str = ""
    role: Role = Role.ATTRIBUTE


# For each converter, the type that it returns unchanged. The bindings skip it for that type.
_PLAIN_TYPES: dict[object, type] = {flag: bool, integer: int, number: float, integers: list}


class FunctionRecord:
    """A public function or a factor's method. Its operands are the parameters typed `Operand`.

    A call goes straight to the operation if it gives only the required operands, common keywords
    and `options`. Any other call runs the Python body, which most functions can leave empty.

    Args:
        shapes: The core shapes that the manual shows, as in "(n, n), (n, r) -> (n, r)".
        operation: Its name in the catalogue, by default the function's. With None, and for a
            method, every call runs the body.
        for_fewer_axes: The operation to call instead if an operand has too few core axes.
        result: The named tuple or the factor that holds the results. For a method, `Factor`
            means its own class.
        fails_if: When it raises LinAlgError, which is added to its docstring.
        options: The `Attribute` or `Role` of each parameter that the bindings handle.
        aliases: Other libraries' keywords for its parameters.
        core_axes: The options that say where the operand's core axes are, if not last.
        lists_need_body: Whether operands that are not arrays send the call to the body.
        only_calls: Whether the body returns its operation's results unchanged.
        may_be_empty: The position of a result that the body may empty when there is no stack.
        check_positions: Checks the positional arguments, if there are more than the operands.
    """

    # The context of calls that name none, if that is not the default one.
    context: _core.Context | None = None

    def __init__(
        self,
        body: Callable[..., Any],
        shapes: str,
        *,
        operation: str | None = "",
        for_fewer_axes: str | None = None,
        result: type | None = None,
        fails_if: str = "",
        options: Mapping[str, Attribute | Role] = {},
        aliases: Mapping[str, str] = {},
        core_axes: tuple[str, ...] = (),
        lists_need_body: bool = False,
        only_calls: bool = True,
        may_be_empty: int | None = None,
        check_positions: Callable[..., None] | None = None,
    ) -> None:
        self.body, self.name, self.shapes = body, body.__qualname__, shapes
        self.is_method = "." in self.name
        self.operation = None if self.is_method else self.name if operation == "" else operation
        self.for_fewer_axes, self.result, self.fails_if = for_fewer_axes, result, fails_if
        self.aliases, self.core_axes = dict(aliases), core_axes
        self.lists_need_body, self.only_calls = lists_need_body, only_calls
        self.may_be_empty, self.check_positions = may_be_empty, check_positions
        # A reduction over axes that cannot be merged into one makes a call for each.
        self.makes_several_calls = Role.AXIS in options.values()
        self.checks: list[Any] = []

        code, types = body.__code__, body.__annotations__
        own = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        self._keywords = _KEYWORDS.get(types.get("common", ""), ())
        self.takes_out = "out" in self._keywords
        self.positional_count = code.co_argcount
        required = own[: code.co_argcount - len(body.__defaults__ or ())]
        self.operands = [name for name in own if types.get(name) == "Operand"]
        # Each name with its role, whether it is required, and its conversion.
        self.parameters: list[tuple[str, Role, bool, object]] = []
        for name in (*own, *self._keywords):
            usual = Role.COMMON if name in COMMON_KEYWORDS else Role.BODY
            role, conversion = (
                options.get(name, Role.OPERAND if name in self.operands else usual),
                None,
            )
            if isinstance(role, Attribute):
                conversion = role.convert, _PLAIN_TYPES.get(role.convert), role.name or name
                role = role.role
            self.parameters.append((name, role, name in required, conversion))

    def stored(self) -> Any:
        """What the function's `__reduce__` returns. Like other functions, it pickles by name."""
        return self.name

    def __repr__(self) -> str:
        return f"<function hyperfold.{self.name}>"

    def signature(self) -> inspect.Signature:
        """The body's signature, with the common keywords spelled out."""
        own, named = inspect.signature(self.body), inspect.Parameter.KEYWORD_ONLY
        common = (
            inspect.Parameter(
                name,
                named,
                default="raise" if name == "errors" else None,
                annotation=Failing.__annotations__[name].__forward_arg__.removeprefix("_core."),
            )
            for name in self._keywords
        )
        kept = (each for each in own.parameters.values() if each.kind is not each.VAR_KEYWORD)
        return own.replace(parameters=[*kept, *common])


# Each function and method, by a name such as "solve" or "LUFactor.solve".
FUNCTIONS: dict[str, _core.Function] = {}


def function(shapes: str, **fields: Any) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Makes a public function. It takes the arguments of `FunctionRecord`."""

    def decorate(body: Callable[P, R]) -> Callable[P, R]:
        record = FunctionRecord(body, shapes, **fields)
        made = FUNCTIONS[record.name] = _core.Function(record)
        functools.update_wrapper(made, body)._record = record  # type: ignore[attr-defined]
        if record.fails_if:
            made.__doc__ = (
                f"{inspect.cleandoc(body.__doc__ or '')}\n\nRaises:\n"
                f'    LinAlgError: If {record.fails_if}, unless `errors="nan"`.'
            )
        return cast("Callable[P, R]", made)

    return decorate


def _call(public: _core.Function, /, *arguments: Any, **keywords: Any) -> Any:
    return public(*arguments, **keywords)


def _get(public: _core.Function, instance: object, owner: type | None = None) -> Any:
    is_bound = instance is not None and public._record.is_method
    return functools.partial(public, instance) if is_bound else public


# `torch.compile` looks these up by name, and can follow only Python. Calls do not go through them.
for_dynamo(_call, call_for_dynamo)
_core.show_function_methods({"__call__": _call, "__get__": _get})


def sort_arguments(
    public: _core.Function, given: Sequence[Any], keywords: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """A call's operands and its other arguments, by name. None leaves an optional operand out."""
    record: FunctionRecord = public._record
    required = [name for name, _, is_required, _ in record.parameters if is_required]
    options = public._match(*given, **keywords)
    operands = {name: options.pop(name) for name in record.operands if name in options}
    return {k: v for k, v in operands.items() if v is not None or k in required}, options


def call(
    label: str,
    operation: str,
    inputs: tuple[object, ...],
    common: Mapping[str, object],
    result: type | None = None,
    /,
    **attributes: object,
) -> Any:
    """Runs `hyperfold.<operation>` for the function `label`. An attribute of None is left out."""
    given = {name: value for name, value in attributes.items() if value is not None}
    return _core.call(label, "hyperfold." + operation, inputs, given, common, result)
