import itertools

import numpy as np
from hypothesis import given
from hypothesis.extra.numpy import mutually_broadcastable_shapes

import hyperfold as hf
from support import layouts, random


def test_add_is_exact_at_every_length_and_layout(context, dtype):
    for n in [*range(35), 255, 257, 32767, 32769, 100_001]:
        x, y = random(n, dtype), random(n, dtype, seed=1)
        for left, right in itertools.product([*layouts(x), x[:1]][: 5 if n else 4], layouts(y)):
            assert np.array_equal(hf.add(left, right, context=context), left + right)
            assert np.array_equal(hf.add(right, left, context=context), left + right)


@given(mutually_broadcastable_shapes(num_shapes=2, min_side=0, max_side=5, max_dims=5))
def test_broadcasting_follows_numpy(context, shapes):
    x, y = (random(shape) for shape in shapes.input_shapes)
    np.testing.assert_array_equal(hf.add(x, y, context=context), x + y, strict=True)
