"""Refusing allocations and threads, in a process that has the `failing_allocator` fixture."""

import ctypes
import os
import pickle
import signal
import traceback

import numpy as np

from faults.subjects import EXHAUSTIVE, bits_of

NEVER = 2**62
MOST_PLACES = 2**16


def refuse(what, first=0, end=0):
    """Refuses requests from `first` to before `end`. Returns how many came since the last call."""
    function = ctypes.CFUNCTYPE(*[ctypes.c_long] * 3)((f"refuse_{what}", ctypes.CDLL(None)))
    return function(first, end)


def answer_of_a_child(body):
    """What `body` returns, or a string that says how it failed."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        signal.alarm(60)
        try:
            answer = body()
        except BaseException:
            answer = traceback.format_exc()
        with open(writer, "wb") as pipe:
            pickle.dump(answer, pipe)
        os._exit(0)
    os.close(writer)
    with open(reader, "rb") as pipe:
        answer = pipe.read()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return pickle.loads(answer) if status == 0 else f"It ended with {status}."


def sweep(action, most, after_refusal=lambda: None):
    """Refuses the Nth allocation of `action`, alone or with all later ones, for `most` N.

    Each attempt has a forked child to itself, so that it meets what is done only on first use.
    Returns how many of them raised MemoryError.
    """

    def survey():
        """The first N for each place in the code that allocates."""
        ctypes.c_bool.in_dll(ctypes.CDLL(None), "noting_places").value = True
        refuse("allocations", NEVER, NEVER)
        result = action()
        count = min(refuse("allocations"), MOST_PLACES)
        places = (ctypes.c_uint64 * count).in_dll(ctypes.CDLL(None), "places")
        return np.unique(places, return_index=True)[1], bits_of(result)

    def attempt(first, end):
        refuse("allocations", first, end)
        try:
            result = action()
        except MemoryError:
            result = None
        finally:
            refuse("allocations")
        if result is None:
            after_refusal()
        assert result is None or bits_of(result) == expected
        assert bits_of(action()) == expected
        return result is None

    surveyed = answer_of_a_child(survey)
    assert not isinstance(surveyed, str), surveyed
    firsts, expected = surveyed
    chosen = np.random.default_rng(0).permutation(np.sort(firsts)).tolist()
    windows = [(n, NEVER if turn % 2 else n + 1) for turn, n in enumerate(chosen[:most])]
    # The last places come after whatever the action commits.
    windows += [(n, n + 1) for n in sorted(chosen)[-3:]]
    if EXHAUSTIVE:
        windows = [(n, end) for n in chosen for end in (n + 1, NEVER)]
    outcomes = {window: answer_of_a_child(lambda w=window: attempt(*w)) for window in windows}
    faults = [f"{window}: {o}" for window, o in outcomes.items() if isinstance(o, str)]
    assert not faults, "\n".join(faults[:5])
    return sum(outcomes.values())
