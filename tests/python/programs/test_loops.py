import numpy as np
import pytest

import hyperfold as hf
from programs.items import check, leaves
from support import random


def plain_scan(step, carry, xs, reverse=False):
    ys = []
    for x in xs[::-1] if reverse else xs:
        carry, y = step(carry, x)
        ys.append(y)
    return carry, np.array(ys[::-1] if reverse else ys)


def plain_while(condition, body, state, max_steps):
    while condition(state):
        state = body(state)
    return state


def with_loops(make, ranks, *operands, context):
    fused, plain = make(hf.scan, hf.while_loop), make(plain_scan, plain_while)
    return check(fused, ranks, *operands, context=context, plain=plain)


@pytest.mark.parametrize("length", [1, 5, 400])
@pytest.mark.parametrize("items", [(), (19,)])
def test_forwards_and_back(runner, dtype, length, items):
    def make(scan, _):
        def smooth(a, xs):
            def step(carry, x):
                u, v = carry
                return (v, a @ u + x), u + xs[0]

            last, ys = scan(step, (xs[0], xs[-1]), xs)
            return last, scan(lambda c, y: (c / 2 + y, c @ y), ys[-1], ys, reverse=True)

        return smooth

    with_loops(
        make, (2, 2), random((3, 3), dtype) / 8, random((*items, length, 3), dtype), context=runner
    )


def test_each_item_stops_by_itself(runner, dtype):
    def make(_, loop):
        def root(a):
            def newton(s):
                return ((s[0] + a / s[0]) / 2, s[1] + 1)

            return loop(
                lambda s: abs(s[0] ** 2 - a) > 1e-3 * abs(a), newton, (1.0 + 0 * a, 0), max_steps=50
            )

        return root

    _, counts = with_loops(make, (0,), np.geomspace(1, 1e6, 37).astype(dtype), context=runner)
    assert len(set(counts)) > 8


def test_nested_loops_with_steps_that_split(runner):
    def make(scan, loop):
        def function(stack):
            def step(total, a):
                small = loop(
                    lambda m: np.linalg.eigvalsh(m @ m.T)[-1] > 1, lambda m: m / 2, a, max_steps=30
                )
                return total + small, scan(lambda c, row: (c + row, c), total[0], small)[1]

            return scan(step, np.zeros((3, 3)), stack)

        return function

    with_loops(
        make,
        (3,),
        random((11, 4, 3, 3)) * np.geomspace(0.1, 99, 11)[:, None, None, None],
        context=runner,
    )


def test_an_item_that_has_stopped_cannot_fail(runner):
    @hf.fuse(ranks=(2,))
    def count_down(a):
        def body(m):
            return m - 1 + 0 * np.linalg.inv(m) + 0 * np.linalg.matrix_power(m, -1)

        return hf.while_loop(lambda m: m[0, 0] > 0, body, a, max_steps=20)

    assert not count_down(np.arange(20.0).reshape(20, 1, 1), context=runner).any()


def test_an_item_that_does_not_stop_fails(runner):
    @hf.fuse(ranks=(0,))
    def halve(x):
        return hf.while_loop(lambda y: y > 1, lambda y: y / 2, x, max_steps=3), x

    x = np.array([1.0, 8, 9, 2] * 5)
    with pytest.raises(
        hf.LinAlgError, match=r"^halve: .* at test_loops.py:\d+.* after 3 steps"
    ) as raised:
        halve(x, context=runner)
    assert raised.value.index == (2,)
    np.testing.assert_array_equal(
        halve(x, errors="nan", context=runner), [[1, 1, np.nan, 1] * 5, [1, 8, np.nan, 2] * 5]
    )


def test_outside_a_fused_function():
    total, ys = hf.scan(
        lambda c, x: (c + x[0] * x[1], {"before": c}), 0, (np.arange(4.0), np.ones(4))
    )
    assert (total, ys["before"].tolist()) == (6, [0, 0, 1, 3])
    assert hf.scan(lambda c, x: (c + x, None), 1.0, np.ones(0)) == (1, None)
    assert hf.while_loop(
        lambda s: s[0] < 100, lambda s: (s[0] * 1.5, s[1] + 1), (1.0, 0), max_steps=99
    ) == (1.5**12, 12)
    assert (
        leaves(hf.scan(lambda c, x: (c + x, c), 0.0, np.ones(3, "float32")))[0].dtype == "float32"
    )


@pytest.mark.parametrize(
    ("loop", "error", "message"),
    [
        (
            lambda x: hf.scan(lambda c, r: (x, r), 0.0, x),
            ValueError,
            r"shape \(\), but its step returns",
        ),
        (lambda x: hf.scan(lambda c, r: c, 0.0, x), TypeError, "the new carry and a y"),
        (lambda x: hf.scan(lambda c, r: (c, c), 0.0, (x, x[1:])), ValueError, "of the same length"),
        (lambda x: hf.while_loop(lambda s: s > 0, lambda s: s, x), TypeError, "expected one bool"),
        (lambda x: hf.while_loop(np.any, abs, x, max_steps=-1), ValueError, "max_steps is -1"),
    ],
)
def test_mistakes(loop, error, message):
    with pytest.raises(error, match=message):
        hf.fuse(loop, ranks=1)(np.ones(3))


def test_a_dict_is_carried_by_its_keys():
    def step(carry, x):
        return ({"b": carry[0]["b"] + x, "a": carry[0]["a"]},), None

    assert hf.scan(step, ({"a": 1.0, "b": 0.0},), [1.0, 2.0])[0] == ({"a": 1, "b": 3},)


def test_a_step_that_changes_a_variable_outside_it_is_refused():
    time, total = 0.0, np.zeros(1)

    def advance(carry, x):
        nonlocal time
        time += 0.1
        return carry + time * x, None

    def accumulate(state):
        total[0] += 1
        return state + total[0]

    with pytest.raises(TypeError, match="scan: the step changes a variable outside it"):
        hf.scan(advance, 0.0, np.ones(3))
    with pytest.raises(TypeError, match="while_loop: the step changes a variable outside it"):
        hf.while_loop(lambda state: state < 5, accumulate, 0.0)
