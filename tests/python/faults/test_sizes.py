"""What no memory can hold is refused, and nothing that it can hold is counted in 32 bits."""

import ctypes
import itertools
import mmap
import resource
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import hyperfold as hf
from faults.subjects import EXHAUSTIVE, SUBJECTS, arrays_of, context_with
from hyperfold import clifford, tasks
from isolation import assert_a_call_is_right, isolated
from support import BACKENDS, assert_close

MAP_FIXED, MAP_NORESERVE = 0x10, 0x4000
# A count that is small once it is cut to 32 bits.
LONG = 2**32 + 3


def cap_memory(spare=1 << 30):
    pages = int(Path("/proc/self/statm").read_text().split()[0])
    _, hard = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (pages * mmap.PAGESIZE + spare, hard))


def ones(*shape, dtype="float32"):
    return np.broadcast_to(np.ones((), dtype), shape)


@pytest.mark.parametrize("backend", BACKENDS)
@isolated(OPENBLAS_NUM_THREADS="1")
def test_results_and_scratch_beyond_the_cap(backend):
    context = context_with(backend, 2)
    cap_memory()
    # The first exceeds only the cap, the second the address space, and the last any integer.
    for n in 2**16, 2**24, 2**29, 2**32, 2**57:
        calls = [
            (hf.add, ones(n, 1), ones(n)),
            (hf.outer, ones(n), ones(n)),
            (hf.matmul, ones(n, 1), ones(1, n)),
            (hf.matmul, ones(n, 0), ones(0, n)),
            (hf.matmul, ones(n, 1, 2, 2), ones(n, 2, 2)),
            (hf.solve, ones(n, 1, 2, 2), ones(n, 2, 1)),
            (hf.kron, ones(n, 1), ones(n, 1)),
            (hf.kron, ones(n, 1), ones(1, n)),
            (hf.eye, n),
            (hf.svd, ones(n, 2)),
            (hf.qr, ones(n, 2), "complete"),
            (hf.lstsq, ones(0, n), ones(0, n)),
            (hf.partial_trace, ones(n), (n, 1), 0),
        ]
        if n <= 2**29:
            # Their results are small, but not their working copies.
            functions = hf.det, hf.slogdet, hf.eigvalsh, hf.eigvals, hf.svdvals, hf.dominant_eig
            calls += [(function, ones(n, n)) for function in functions]
            calls += [(hf.solve, ones(n, n), ones(n)), (hf.lstsq, ones(n, n), ones(n))]
            calls += [(hf.det, ones(n, n, dtype="float16"))]
        for function, *arguments in calls:
            with pytest.raises(MemoryError):
                function(*arguments, context=context)
    assert_a_call_is_right(context)


@isolated(OPENBLAS_NUM_THREADS="1")
def test_sizes_whose_arithmetic_would_wrap():
    cap_memory()
    # Each product of dims is 4, modulo 2⁶⁴.
    for dims in (2**62 + 1, 4), (2**32 + 1, 2**32 - 1, -4), (2**64 + 4,), (-2, -2):
        for function in hf.partial_trace, hf.partial_transpose:
            with pytest.raises(ValueError, match="dims"):
                function(np.eye(4), dims, 0)
    for n in 2**63, 2**64 + 2:
        with pytest.raises(MemoryError):
            hf.eye(n)
    with pytest.raises((MemoryError, ValueError)):
        hf.kron(ones(2**32, 0), ones(2**32, 0))
    with pytest.raises(MemoryError):
        hf.sqrt(ones(2**40), copy=True)
    for stride in 2**62, -(2**62):
        with pytest.raises(ValueError, match="beyond any memory"):
            hf.sum(as_strided(np.ones(1), (5,), (stride,)))


@isolated(OPENBLAS_NUM_THREADS="1")
def test_algebras_beyond_the_cap():
    cap_memory()
    unlimited = hf.ResourceLimits(*[2**62] * 4)
    warnings.simplefilter("ignore", hf.ResourceLimitWarning)
    for n in 64, 2**32 + 3, 2**64:
        with pytest.raises(ValueError, match="63"):
            clifford.make_algebra(n)
    for n, (limits, error) in itertools.product(
        (30, 31, 32, 40, 63), [(None, hf.ResourceLimitError), (unlimited, MemoryError)]
    ):
        made = clifford.make_algebra(n, resource_limits=limits)
        for plan in made.plan_product, made.plan_bivector_exp, made.plan_sandwich_action:
            with pytest.raises((error, hf.ResourceLimitError)):
                plan()
    small = clifford.make_algebra(3)
    for n in 2**16, 2**32:
        with pytest.raises(MemoryError):
            small.geometric_product(ones(n, 8), ones(n, 8), pairwise=True)


@isolated(OPENBLAS_NUM_THREADS="1")
def test_stores_beyond_the_cap():
    with tasks.Runtime(context=hf.Context(cpu_threads=2)) as runtime:
        library, small = runtime.core_library, runtime.from_array(np.ones(3))
        tasks.add(small, small).wait()
        cap_memory()
        for shape in (2**40, 2**40), (2**64,):
            with pytest.raises(ValueError, match="tiles; expected at most"):
                library.create_store("float32", shape)
        for n in 2**16, 2**29:
            with pytest.raises(MemoryError):
                runtime.from_array(ones(n, n), tile_shape=(n, n))
        column, row = (runtime.from_array(ones(*s), s) for s in [(2**16, 1), (1, 2**16)])
        with pytest.raises(MemoryError):
            tasks.matmul(column, row).wait()
        assert tasks.add(small, small).to_array().tolist() == [2, 2, 2]


@pytest.mark.parametrize("backend", BACKENDS)
@isolated
def test_a_matrix_with_no_elements_takes_no_time(backend):
    context, n = context_with(backend, 1), 2**57
    for a in ones(n, 0), ones(0, n):
        assert hf.transpose(a, context=context).shape == a.T.shape
        assert hf.pinv(a, context=context).shape == a.T.shape
        assert hf.qr(a, context=context).R.shape == (0, a.shape[1])
        assert hf.svd(a, False, context=context).U.shape == (len(a), 0)
        assert hf.matmul(a, ones(a.shape[1], 0), context=context).shape == (len(a), 0)
        assert hf.norm(a, 2, context=context) == 0
    assert hf.lstsq(ones(n, 0), ones(n, 0), context=context).rank == 0
    assert hf.sqrt(ones(*[1] * (31 if np.__version__ < "2" else 63), 0), context=context).size == 0


def spread(array, axis):
    """A copy whose stride along `axis` exceeds 2³² elements, in pages that are mostly untouched."""
    if array.ndim == 0:
        return array
    axis = max(axis, -array.ndim)
    rest = np.moveaxis(array, axis, 0).copy()
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | MAP_NORESERVE
    pages = mmap.mmap(-1, len(rest) * LONG * array.itemsize, flags)
    pages.madvise(mmap.MADV_NOHUGEPAGE)
    strides = (LONG * array.itemsize, *rest.strides[1:])
    far = np.ndarray(rest.shape, array.dtype, pages, 0, strides)
    far[...] = rest
    return np.moveaxis(far, 0, axis)


@pytest.mark.parametrize("backend", BACKENDS)
@isolated(OPENBLAS_NUM_THREADS="1")
def test_strides_beyond_32_bits(backend):
    """Against packed operands, which may take another path, and so round otherwise."""
    context = context_with(backend, 1)
    forms = [(4, (), -1), (4, (), -2), (4, (9,), -3), (4, (9,), -2), (41, (), -1), (41, (), -2)]
    for turn, subject in enumerate(SUBJECTS):
        for dtype in subject.dtypes[:4] if EXHAUSTIVE else [subject.dtypes[turn % 2]]:
            for n, batch, axis in forms if EXHAUSTIVE else forms[turn % 2 :: 2]:
                function, operands = subject.make(n, batch, dtype)
                expected = arrays_of(function(*operands, context=context))
                found = arrays_of(function(*(spread(x, axis) for x in operands), context=context))
                for each, wanted in zip(found, expected, strict=True):
                    assert_close(each, wanted + 0.0, dtype, n)


@isolated(OPENBLAS_NUM_THREADS="1")
def test_extents_and_batches_beyond_32_bits():
    n = 2**31 + 5
    x = ones(n, dtype="float64")
    assert hf.sum(x) == n
    # With nothing to write, a batch takes no memory.
    assert hf.matmul(ones(LONG, 0, 2), ones(2, 2)).shape == (LONG, 0, 2)
    assert hf.matmul(ones(0, LONG), ones(LONG, 0)).shape == (0, 0)


@isolated(OPENBLAS_NUM_THREADS="1")
def test_a_result_of_more_than_2_to_the_31_elements():
    """Its 4 GiB are one piece of memory, mapped over and over, and then a piece of its own."""
    piece, pieces = 1 << 22, 1024
    pages = mmap.mmap(-1, (pieces + 1) * piece, mmap.MAP_PRIVATE | MAP_NORESERVE)
    out = np.frombuffer(pages, np.float16)
    signature = *[ctypes.c_void_p] * 2, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long
    map_again = ctypes.CFUNCTYPE(*signature)(("mmap", ctypes.CDLL(None)))
    access, flags = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_SHARED | MAP_FIXED
    with tempfile.TemporaryFile() as shared:
        shared.truncate(piece)
        for address in range(out.ctypes.data, out.ctypes.data + pieces * piece, piece):
            assert map_again(address, piece, access, flags, shared.fileno(), 0) == address
    assert out.size > 2**31
    hf.add(ones(out.size, dtype="float16"), 2, out=out)
    assert (out[: piece // 2] == 3).all()
    assert (out[2**31 :] == 3).all()
    out[: piece // 2] = out[2**31 :] = 0
    out[-1] = 5
    assert hf.sum(out) == 5


@pytest.mark.parametrize("backend", [name for name in BACKENDS if name == "cpu-flame"])
@isolated
def test_blis_and_libflame_decline_what_32_bits_cannot_index(backend):
    context = context_with(backend, 1)
    for function, *operands in [
        (hf.matmul, ones(2, LONG), ones(LONG, 2)),
        (hf.matmul, ones(2**16, 1), ones(1, 2**16)),
        (hf.solve_triangular, ones(64, 64), ones(64, 2**25)),
        (hf.cholesky, ones(2**16, 2**16)),
        (hf.eigh, ones(2**15, 2**15)),
        (hf.svdvals, ones(LONG, 64)),
    ]:
        explanation = context.explain(function, *operands)
        assert explanation.plugin != backend
        assert "32-bit" in str(explanation)
