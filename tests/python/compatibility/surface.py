"""The public surface as lines of text, and which differences between two such lists break it."""

import argparse
import contextlib
import enum
import importlib
import inspect
import io
import json
import re
import tempfile
from pathlib import Path

import hyperfold as hf
from compatibility.frozen import RELEASES, build_plugin
from hyperfold import __main__ as command_line
from hyperfold._base._core import Function

SNAPSHOT = Path(__file__).with_name("surface.txt")
MODULES = [
    "hyperfold",
    "hyperfold.clifford",
    "hyperfold.cuda",
    "hyperfold.derivatives",
    "hyperfold.tasks",
    "hyperfold.torch",
    "hyperfold.torch.linalg",
]
# Only the package makes these, so their constructors are no part of the surface.
MADE_BY_THE_PACKAGE = {
    *("AutoTask", "CholeskyFactor", "Copy", "DeviceArray", "Execution", "ExecutorRequest"),
    *("ExtensionRegistrar", "Fill", "Future", "LUFactor", "LibraryContext", "ManualTask"),
    *("Partition", "PlannedModule", "PlannedOperation", "Store", "Task", "Trace"),
}
PROTOCOLS = {
    *("__bool__", "__call__", "__complex__", "__dlpack__", "__dlpack_device__", "__enter__"),
    *("__exit__", "__float__", "__int__", "__iter__"),
}
JSON_COMMANDS = [
    ["info"],
    ["ops"],
    ["describe", "solve"],
    ["check", "tiles", "--sizes", "1"],
]


def exported():
    """Each public name with its module's path, and its object."""
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            yield f"{module.__name__}.{name}", getattr(module, name)


def is_function(value):
    return inspect.isfunction(value) or isinstance(value, Function)


def home_of(defined):
    return f"{defined.__module__}.{defined.__name__}".removeprefix("builtins.")


def members_of(cls):
    """Its public attributes and protocols, apart from those that other packages' bases bring."""
    own = [base for base in cls.__mro__ if base.__module__.startswith("hyperfold")]
    return {
        name: member
        for base in reversed(own)
        for name, member in (
            dict.fromkeys(inspect.get_annotations(base)) | dict(vars(base))
        ).items()
        if not name.startswith("_") or name in PROTOCOLS
    }


def has_public_constructor(cls):
    is_protocol = getattr(cls, "_is_protocol", False)
    if issubclass(cls, enum.Enum) or is_protocol or cls.__name__ in MADE_BY_THE_PACKAGE:
        return False
    return not issubclass(cls, BaseException) or "__init__" in vars(cls)


def _parameters(function):
    signature = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    return str(inspect.Signature([each for each in bare if each.name != "self"]))


def _class_lines(path, cls):
    yield f"{path}: class"
    for base in cls.__mro__[1:]:
        is_ours = base.__module__.startswith("hyperfold")
        is_public = "._" not in home_of(base)
        is_foreign = base.__module__.startswith(("builtins", "numpy", "torch"))
        if base not in (object, BaseException) and is_public and (is_ours or is_foreign):
            yield f"{path}: derives from {home_of(base)}"
    if issubclass(cls, tuple):
        yield f"{path}: fields {' '.join(cls._fields)}"
        return
    if has_public_constructor(cls):
        yield path + _parameters(cls)
    values = cls.__members__ if issubclass(cls, enum.Enum) else {}
    for name, member in values.items():
        yield f"{path}.{name}: value {member.value!r}"
    for name, member in members_of(cls).items():
        if name in PROTOCOLS:
            yield f"{path}.{name}: protocol"
        elif is_function(member) or isinstance(member, classmethod | staticmethod):
            yield f"{path}.{name}{_parameters(getattr(cls, name))}"
        elif name not in values:
            yield f"{path}.{name}: attribute"


def _python_lines():
    yield "hyperfold.__version__: attribute"
    yield from (f"hyperfold.build_info: key {key}" for key in hf.build_info())
    yield f"a plan{_parameters(hf.default_context().plan(hf.eye, 1))}"
    for path, value in exported():
        if inspect.ismodule(value):
            yield f"{path}: module"
        elif not callable(value):
            yield f"{path}: attribute"
        elif home_of(value) != path:
            yield f"{path}: is {home_of(value)}"
        elif inspect.isclass(value):
            yield from _class_lines(path, value)
        else:
            yield path + _parameters(value)
            for theirs, ours in (
                value._record.aliases.items() if isinstance(value, Function) else ()
            ):
                yield f"{path}: takes {theirs} for {ours}"


def _catalogue_lines():
    context = hf.Context(plugins=["operations", "clifford", "tiles"])
    for each in map(context.describe, context.operations()):
        if each.internal:
            continue
        operands = ", ".join(f"{o.access} {o.kind or 'array'}" for o in each.operands)
        yield f"operation {each.id}: {operands}"
        if attributes := ", ".join(f"{a.name}={a.default}" for a in each.attributes):
            yield f"operation {each.id}({attributes})"


def _keys(data, path=""):
    if isinstance(data, list):
        for item in data:
            yield from _keys(item, f"{path}[]")
    # The keys of `served` are operations.
    elif isinstance(data, dict) and not path.endswith(".served"):
        for key, item in data.items():
            yield f"{path}.{key}"
            yield from _keys(item, f"{path}.{key}")


def _command_lines():
    (commands,) = (a.choices for a in command_line._parser()._actions if a.choices)
    for name, parser in commands.items():
        yield f"command {name}: exists"
        for action in parser._actions:
            what = "/".join(action.option_strings) or action.dest
            count = {None: "one value", 0: "no value"}.get(action.nargs, "several values")
            if action.default is not argparse.SUPPRESS:
                yield f"command {name}: takes {what} with {count}"
    with tempfile.TemporaryDirectory() as folder:
        # Unlike the tuned kernels, it has an algorithm with parameters on every machine.
        loading = ["--load", str(build_plugin(RELEASES[0], folder))]
        for arguments in [*JSON_COMMANDS, ["describe", "veteran.polynomial", *loading]]:
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                command_line.main([*arguments, "--json"])
            for key in _keys(json.loads(printed.getvalue())):
                yield f"command {arguments[0]}: prints {key}"


def present_lines():
    return sorted({*_python_lines(), *_catalogue_lines(), *_command_lines()})


def recorded_lines():
    return SNAPSHOT.read_text(encoding="utf-8").splitlines()


def _parsed(line):
    """A call's name, its positional parameters and its keywords. None for any other line."""
    if not (found := re.fullmatch(r"([^:(]+)\((.*)\)", line)):
        return None
    parameters = re.split(r", (?![^(]*\))", found[2]) if found[2] else []
    stars = [index for index, each in enumerate(parameters) if each.startswith("*")]
    count = min(stars, default=len(parameters))
    return found[1], parameters[:count], set(parameters[count:]) - {"*"}


def _extends(old, new):
    """Whether every call of the old signature means the same under the new one."""
    if None in (old := _parsed(old), new := _parsed(new)):
        return False
    (name, positional, keywords), (new_name, new_positional, new_keywords) = old, new
    appended = new_positional[len(positional) :]
    collects = any(re.match(r"\*\w", each) for each in keywords)
    return (
        (name, positional) == (new_name, new_positional[: len(positional)])
        and keywords <= new_keywords
        and not (collects and appended)
        and all("=" in each for each in (*appended, *(new_keywords - keywords)))
    )


def compare(recorded, present):
    """The recorded lines that no longer hold, and the present ones that are not recorded."""
    added = sorted(set(present) - set(recorded))
    gone = sorted(set(recorded) - set(present))
    return [old for old in gone if not any(_extends(old, new) for new in added)], added


def breakage(broken, added):
    lines = [*(f"- {line}" for line in broken), *(f"+ {line}" for line in added)]
    advice = (
        "BROKEN: programs rely on each line marked -. Bring it back or, if users gain, put the "
        "upgrade step in CHANGELOG.md and run tests/python/compatibility/record.py --allow-breaks"
    )
    return "\n".join([advice, *lines])
