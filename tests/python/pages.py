"""Reads the Markdown pages, and follows one as a reader would.

Every fenced block is one of these, or manual/test_blocks.py fails:

    file      It follows "`name.ext`:", and another block of the page uses that name.
    python    A page's blocks run in order as one program, which must write nothing to stderr.
    script    An `sh` block. It runs in the folder that has the page's files.
    commands  An `sh` block that builds, tests, installs or times the checkout, and so cannot run
              inside a test. manual/test_commands.py checks what it names.
    output    A `text` block: all that the block before it prints. "..." stands for any text.
    excerpt   Lines of a source that the tests compile. A line "// ..." leaves some out.
    diagram   A `mermaid` block.
"""

import doctest
import os
import re
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]

FENCED = re.compile(r"^ *(`{3,}|~{3,}) *(.*)\n((?s:.*?))^ *\1$", re.MULTILINE)
ON_THE_CHECKOUT = re.compile(
    r"^(?:\w+=\S+ )*(?:\./dev\b|pip install|c(?:make|test) .*--preset|\S+ tests/gpu/run)",
    re.MULTILINE,
)
KINDS = {"python": "python", "sh": "script", "text": "output", "mermaid": "diagram"}
KINDS |= dict.fromkeys(["c", "cpp", "cuda", "cmake", "json"], "excerpt")
# It divides the blocks' outputs. A process that the program spawns imports it, and stays silent.
SEPARATOR = "\nif __name__ == '__main__': print(end='\\f', flush=True)\n"


def files_under(folders, *patterns):
    """Leaves out what a reader who followed an example has built."""
    found = (
        path.relative_to(ROOT)
        for folder in folders
        for pattern in patterns
        for path in (ROOT / folder).rglob(pattern)
    )
    return sorted(str(path) for path in found if "build" not in path.parts)


SOURCE_FOLDERS = [
    *("benchmarks", "cmake", "docs", "examples", "kernel-host", "manifests"),
    *("plugin-sdk", "plugins-builtin", "python", "tests"),
]
PAGES = [*sorted(path.name for path in ROOT.glob("*.md")), *files_under(SOURCE_FOLDERS, "*.md")]


@dataclass
class Block:
    place: str
    kind: str | None
    text: str
    name: str | None = None
    output: str | None = None


def read(path):
    return (ROOT / path).read_text(encoding="utf-8")


def prose(page):
    return FENCED.sub("", read(page))


def blocks(page, *kinds):
    """A page's blocks of those kinds, or all of them. One that nothing accounts for has no kind."""
    source = read(page)
    fences = list(FENCED.finditer(source))
    found = []
    for fence in fences:
        before = source[: fence.start()]
        line = before.count("\n") + 1
        block = Block(f"{page}:{line}", KINDS.get(fence[2]), textwrap.dedent(fence[3]))
        others = "".join(other[3] for other in fences if other is not fence)
        named = re.search(r"`(\w+\.\w+)`:$", before.rstrip()[-100:])
        if named and named[1] in others.replace("cmake -S", "CMakeLists.txt"):
            block.kind, block.name = "file", named[1]
        elif block.kind == "script" and ON_THE_CHECKOUT.search(block.text):
            block.kind = "commands"
        elif block.kind == "output" and found and found[-1].kind in ("python", "script"):
            found[-1].output = block.text
        elif block.kind == "output":
            block.kind = None
        found.append(block)
    return [block for block in found if not kinds or block.kind in kinds]


def runnable(page):
    return blocks(page, "python", "script")


def tables(text):
    """Each table, as a list of rows by heading."""
    for table in re.findall(r"(?:^\|.*\n)+", text, re.MULTILINE):
        head, _, *rows = (
            [cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
            for line in table.splitlines()
        )
        yield [dict(zip(head, row, strict=True)) for row in rows]


def shell_environment(**variables):
    """`python`, `pip` and `dask` are then those of the tests."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return os.environ | {"PATH": path} | {name: str(value) for name, value in variables.items()}


def _run(command, folder, **variables):
    result = subprocess.run(
        command,
        cwd=folder,
        env=shell_environment(**variables),
        capture_output=True,
        encoding="utf-8",
        timeout=900,  # One page builds the whole library.
        check=False,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def assert_shown(block, printed):
    if block.output is not None:
        matches = doctest.OutputChecker().check_output(block.output, printed, doctest.ELLIPSIS)
        assert matches, f"{block.place} printed:\n{printed}"


def run_script(block, folder, **variables):
    printed = _run(["bash", "-eo", "pipefail", "-c", block.text], folder, **variables).stdout
    assert_shown(block, printed)
    return printed


def write_files(page, folder):
    for block in blocks(page, "file"):
        (folder / block.name).write_text(block.text, encoding="utf-8")


def follow(page, folder, before="", after=""):
    """Writes a page's files, runs its scripts, and then its Python between `before` and `after`."""
    write_files(page, folder)
    for block in blocks(page, "script"):
        run_script(block, folder)
    if parts := blocks(page, "python"):
        program = SEPARATOR.join([before, *(part.text for part in parts), after])
        (folder / "page.py").write_text(program, encoding="utf-8")
        result = _run([sys.executable, "page.py"], folder)
        assert result.stderr == "", result.stderr
        for part, printed in zip(parts, result.stdout.split("\f")[1:-1], strict=True):
            assert_shown(part, printed)
