"""Runs a test's body in a process of its own, so that a crash or a hang fails only that test."""

import contextlib
import functools
import os
import pickle
import runpy
import signal
import subprocess
import sys
import traceback

# Far beyond what any test needs: it tells a hang from a slow machine, and times nothing.
TIME_LIMIT = None if os.environ.get("HYPERFOLD_TEST_EXHAUSTIVELY") else 120


def isolated(test=None, /, **environment):
    """Marks a test, with `@isolated` or `@isolated(VARIABLE="value")`.

    Its parameters and fixtures must pickle. The process must print nothing, make a correct call
    after the body, and exit with 0.
    """
    if test is None:
        return functools.partial(isolated, **environment)

    @functools.wraps(test)
    def in_a_process(**arguments):
        command = [sys.executable, "-Xfaulthandler", __file__, test.__code__.co_filename]
        with subprocess.Popen(
            [*command, test.__name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=os.environ | environment,
            start_new_session=True,
        ) as process:
            try:
                output, _ = process.communicate(pickle.dumps(arguments), timeout=TIME_LIMIT)
            except subprocess.TimeoutExpired:
                # Its fault handler answers this with each thread's stack.
                os.killpg(process.pid, signal.SIGABRT)
                output = b"It hung.\n" + process.communicate()[0]
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        assert (process.returncode, output) == (0, b""), output.decode(errors="replace")

    return in_a_process


def in_a_child(function):
    """Runs it in a forked child, and checks that it succeeds there."""
    if (child := os.fork()) == 0:
        try:
            function()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0


def assert_a_call_is_right(context=None):
    """A product large enough to use the workers, and of integers, so that it is exact."""
    import numpy as np

    import hyperfold

    a = np.arange(192 * 192).reshape(192, 192) % 7 - 3
    found = hyperfold.matmul(a.astype(float), a.T.astype(float), context=context)
    assert np.array_equal(found, a @ a.T)


if __name__ == "__main__":
    path, name = sys.argv[1:]
    runpy.run_path(path)[name].__wrapped__(**pickle.load(sys.stdin.buffer))
    assert_a_call_is_right()
