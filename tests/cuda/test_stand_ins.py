"""The stand-ins for NVIDIA's libraries compute correctly, and catch what they claim to."""

import ctypes
import os
import signal
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from ctypes import byref, c_char_p, c_int, c_int64, c_size_t, c_uint, c_void_p
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

TO_DEVICE, TO_HOST, ON_DEVICE = 1, 2, 3
LEGACY, PER_THREAD = 1, 2
N, T, C = 0, 1, 2
LOWER, UPPER = 0, 1
CODES = {"f": 0, "d": 1, "e": 2, "F": 4, "D": 5}
LETTERS = {"f": "S", "d": "D", "F": "C", "D": "Z"}
COUNTS = ("allocations", "bytes", "pinned", "streams", "events", "handles", "pending")
SONAMES = {"cudart": "libcudart.so.13", "cublas": "libcublas.so.13", "cusolv": "libcusolver.so.12"}

every_dtype = pytest.mark.parametrize("dtype", "fdFD")


class Dim3(ctypes.Structure):
    _fields_ = [("x", c_uint), ("y", c_uint), ("z", c_uint)]


def as_argument(value):
    if isinstance(value, np.ndarray):
        return c_void_p(value.ctypes.data)
    # Every integer argument has a 64-bit register or stack slot to itself.
    return c_int64(value) if isinstance(value, int) else value


class Machine:
    """Calls the three libraries, and releases what a test made."""

    def __init__(self, cleanup):
        folder = Path(os.environ["HYPERFOLD_STAND_INS"])
        self.libraries = {key: ctypes.CDLL(str(folder / name)) for key, name in SONAMES.items()}
        self.runtime = self.libraries["cudart"]
        self.runtime.stand_in_count.restype = c_int64
        self.runtime.stand_in_take_violations.restype = c_char_p
        self.runtime.stand_in_last_stream.restype = c_void_p
        self.cleanup = cleanup

    def status(self, name, *arguments):
        library = self.libraries.get(name[:6], self.runtime)
        return getattr(library, name)(*map(as_argument, arguments))

    def __call__(self, name, *arguments):
        assert self.status(name, *arguments) == 0, self.violations()

    def refuses(self, code, message, name, *arguments):
        assert self.status(name, *arguments) == code
        assert message in self.violations()

    def violations(self):
        return self.runtime.stand_in_take_violations().decode()

    def count(self, what):
        return self.runtime.stand_in_count(what.encode())

    def device(self):
        device = c_int()
        self("cudaGetDevice", byref(device))
        return device.value

    def make(self, create, destroy, *arguments):
        made = c_void_p()
        self(create, byref(made), *arguments)
        if destroy:
            self.cleanup.callback(self, destroy, made)
            self.cleanup.callback(self, "cudaSetDevice", self.device())
        return made.value

    def allocate(self, size):
        return self.make("cudaMalloc", "cudaFree", size)

    def stream(self, flags=1):
        return self.make("cudaStreamCreateWithFlags", "cudaStreamDestroy", flags)

    def event(self):
        return self.make("cudaEventCreateWithFlags", "cudaEventDestroy", 2)

    def blas(self):
        return self.make("cublasCreate_v2", "cublasDestroy_v2")

    def solver(self):
        return self.make("cusolverDnCreate", "cusolverDnDestroy")

    def pinned(self, array):
        self("cudaHostRegister", array, array.nbytes, 0)
        self.cleanup.callback(self, "cudaHostUnregister", array)
        return array

    def upload(self, array):
        """Matrices become column-major, one after another."""
        stored = np.ascontiguousarray(array.swapaxes(-1, -2) if array.ndim > 1 else array)
        address = self.allocate(stored.nbytes)
        self("cudaMemcpyAsync", address, stored, stored.nbytes, TO_DEVICE, 0)
        return address

    def download(self, address, dtype, *shape, stream=0):
        stored = np.zeros((*shape[:-2], *shape[:-3:-1]), dtype)
        self("cudaMemcpyAsync", stored, address, stored.nbytes, TO_HOST, stream)
        return stored.swapaxes(-1, -2) if len(shape) > 1 else stored

    def upload_batch(self, stack):
        """The matrices' address, and that of an array of pointers to them."""
        address = self.upload(stack)
        return address, self.upload(address + stack[0].nbytes * np.arange(len(stack)))

    def solve(self, name, *arguments, queried=None, batch=()):
        """Runs a 64-bit cuSOLVER routine with the workspaces it asks for; returns its info."""
        start = (self.solver(), self.make("cusolverDnCreateParams", "cusolverDnDestroyParams"))
        sizes = c_size_t(), c_size_t()
        self(f"{name}_bufferSize", *start, *(queried or arguments), *map(byref, sizes), *batch)
        host, info = np.zeros(sizes[1].value, "B"), self.allocate(4 * max(batch, default=1))
        work = self.allocate(sizes[0].value)
        self(name, *start, *arguments, work, sizes[0], host, sizes[1], info, *batch)
        return self.download(info, "i", max(batch, default=1)).tolist()


@pytest.fixture
def gpu():
    with ExitStack() as cleanup:
        machine = Machine(cleanup)
        before = [machine.count(what) for what in COUNTS]
        device = machine.device()
        machine("cudaSetDevice", 0)
        yield machine
        machine.status("stand_in_sabotage", b"")
        machine.status("stand_in_fail_call", 0)
        machine.status("stand_in_set_memory_limit", 4 << 30)
    machine("cudaSetDevice", device)
    machine.status("cudaGetLastError")
    assert machine.violations() == ""
    # Freeing also runs whatever other tests left queued.
    assert all(machine.count(what) <= old for what, old in zip(COUNTS, before, strict=True))


def in_new_process(script, **environment):
    prelude = (
        "import ctypes, os, resource\n"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        "runtime = ctypes.CDLL(os.environ['HYPERFOLD_STAND_INS'] + '/libcudart.so.13')\n"
    )
    command = [sys.executable, "-c", prelude + script]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def random(dtype, *shape):
    real, imaginary = np.random.default_rng(sum(shape)).standard_normal((2, *shape))
    return (real + 1j * imaginary if dtype in "FD" else real).astype(dtype)


def adjoint(matrices):
    return matrices.conj().swapaxes(-1, -2)


def assert_close(actual, expected):
    bound = 20 * max(expected.shape) * np.finfo(actual.dtype).eps * np.linalg.norm(expected)
    assert np.linalg.norm(actual - expected) <= bound


# Devices and memory


@pytest.mark.parametrize(
    ("setting", "expected"), [("", "0 3"), ("5", "0 5"), ("0", "100 0"), ("none", "35 -7")]
)
def test_the_environment_sets_the_devices(setting, expected):
    script = "n = ctypes.c_int(-7); print(runtime.cudaGetDeviceCount(ctypes.byref(n)), n.value)"
    assert in_new_process(script, HYPERFOLD_STAND_IN_DEVICES=setting).stdout.strip() == expected


def test_only_the_first_two_devices_are_peers(gpu):
    answer = c_int()
    for first, second in np.ndindex(3, 3):
        gpu("cudaDeviceCanAccessPeer", byref(answer), first, second)
        assert answer.value == ({first, second} == {0, 1})
    gpu.refuses(217, "not a peer", "cudaDeviceEnablePeerAccess", 2, 0)


def test_each_thread_has_its_own_device_and_last_error(gpu):
    gpu("cudaSetDevice", 2)
    gpu.refuses(101, "no device 3", "cudaSetDevice", 3)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(gpu.device).result() == 0
        assert pool.submit(gpu.status, "cudaGetLastError").result() == 0
    assert [gpu.status("cudaGetLastError") for _ in range(2)] == [101, 0]
    gpu.status("stand_in_sabotage", b"wrong-device")
    gpu("cudaSetDevice", 1)
    assert gpu.device() == 2


@pytest.mark.parametrize("keys", ["", "while ctypes.CDLL(None).pkey_alloc(0, 1) >= 0: pass"])
def test_the_host_cannot_read_device_memory_with_or_without_protection_keys(keys):
    result = in_new_process(f"""{keys}
address, copy = ctypes.c_void_p(), ctypes.c_int()
runtime.cudaMalloc(ctypes.byref(address), ctypes.c_size_t(4))
runtime.cudaMemcpyAsync(ctypes.byref(copy), address, ctypes.c_size_t(4), 2, None)
print(copy.value, flush=True)
ctypes.string_at(address, 4)
""")
    assert (result.stdout, result.returncode) == ("-1\n", -signal.SIGSEGV)


def test_memory_is_checked_against_its_allocation(gpu):
    address, host = gpu.make("cudaMalloc", None, 64), np.zeros(16)
    assert np.isnan(gpu.download(address, "d", 8)).all()
    gpu.refuses(1, "ends after 64", "cudaMemcpyAsync", host, address, 65, TO_HOST, 0)
    gpu.refuses(1, "from device to host", "cudaMemcpyAsync", host, address, 8, TO_DEVICE, 0)
    gpu.refuses(1, "not device 1", "cudaMemcpyPeerAsync", address + 8, 1, address, 0, 8, 0)
    gpu.refuses(1, "not the start", "cudaFree", address + 8)
    gpu("cudaFree", address)
    gpu.refuses(1, "no live allocation", "cudaMemsetAsync", address, 0, 8, 0)


def test_injected_failures_and_exhaustion_are_not_violations(gpu):
    address, made = gpu.allocate(8), c_void_p()
    gpu.status("stand_in_fail_call", 2)
    gpu("cudaMemsetAsync", address, 0, 8, 0)
    gpu("cudaFree", None)
    assert gpu.status("cublasCreate_v2", byref(made)) == 3
    gpu.status("stand_in_fail_call", 1)
    assert [gpu.status("cudaStreamSynchronize", 0) for _ in range(2)] == [719, 0]
    gpu.status("stand_in_set_memory_limit", 1000)
    calls = gpu.count("cudaMalloc")
    assert gpu.status("cudaMalloc", byref(made), 1000) == 2
    assert gpu.count("cudaMalloc") == calls + 1


# Streams


@pytest.mark.parametrize(("sabotage", "expected"), [(b"", 7), (b"drop-wait", 255)])
def test_only_a_wait_orders_two_streams(gpu, sabotage, expected):
    address, producer, consumer, event = gpu.allocate(2), gpu.stream(), gpu.stream(), gpu.event()
    gpu.status("stand_in_sabotage", sabotage)
    gpu("cudaMemsetAsync", address, 7, 1, producer)
    gpu("cudaEventRecord", event, producer)
    gpu("cudaMemsetAsync", address + 1, 7, 1, producer)
    gpu("cudaStreamWaitEvent", consumer, event, 0)
    assert gpu.download(address, "B", 2, stream=consumer).tolist() == [expected, 255]


@pytest.mark.parametrize(
    ("first", "second", "ordered"),
    [
        (0, LEGACY, True),
        (LEGACY, PER_THREAD, True),
        ("blocking", 0, True),
        ("blocking", PER_THREAD, False),
        ("non-blocking", 0, False),
        (0, "non-blocking", False),
    ],
)
def test_default_streams_order_as_documented(gpu, first, second, ordered):
    address = gpu.allocate(1)
    streams = {"blocking": gpu.stream(0), "non-blocking": gpu.stream(1)}
    gpu("cudaMemsetAsync", address, 7, 1, streams.get(first, first))
    assert (gpu.download(address, "B", 1, stream=streams.get(second, second)) == 7) == ordered


def test_pinned_memory_is_read_late_and_pageable_memory_at_once(gpu):
    address, pageable, pinned = gpu.allocate(16), np.ones(1), gpu.pinned(np.ones(1))
    gpu("cudaMemcpyAsync", address, pageable, 8, TO_DEVICE, 0)
    gpu("cudaMemcpyAsync", address + 8, pinned, 8, TO_DEVICE, 0)
    pageable[0] = pinned[0] = 2
    assert gpu.download(address, "d", 2).tolist() == [1, 2]
    gpu("cudaMemcpyAsync", pinned, address, 8, TO_HOST, 0)
    gpu.status("stand_in_sabotage", b"drop-synchronise")
    gpu("cudaStreamSynchronize", 0)
    assert pinned[0] == 2
    gpu("cudaHostUnregister", pinned)
    assert "a queued copy" in gpu.violations()
    gpu("cudaHostRegister", pinned, 8, 0)


def test_polling_an_event_terminates(gpu):
    address, stream, event = gpu.upload(np.ones(1)), gpu.stream(0), gpu.event()
    pinned = gpu.pinned(np.zeros(1))
    gpu("cudaMemcpyAsync", pinned, address, 8, TO_HOST, stream)
    gpu("cudaEventRecord", event, stream)
    polls = [(gpu.status("cudaEventQuery", event), pinned[0]) for _ in range(4)]
    assert polls == [(600, 0)] * 3 + [(0, 1)]


def test_threads_can_work_at_once(gpu):
    def work(address, value):
        for _ in range(200):
            gpu("cudaMemsetAsync", address, 0, 1, PER_THREAD)
            gpu("cudaMemsetAsync", address, value, 1, PER_THREAD)
            assert gpu.download(address, "B", 1, stream=PER_THREAD) == value

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, [gpu.allocate(1) for _ in range(4)], range(1, 5)))


def test_a_launch_is_checked_copied_and_deferred(gpu):
    @ctypes.CFUNCTYPE(None, c_void_p)
    def simulate(parameter):
        _, _, target, size = struct.unpack("4Q", ctypes.string_at(parameter, 32))
        ctypes.memset(target, parameter % 16, size)

    address, stream = gpu.make("cudaMalloc", None, 8), gpu.stream()
    kernel = ctypes.cast(simulate, c_void_p).value
    parameter = np.array([kernel, 32, address, 9])
    pointers = np.array([parameter.ctypes.data])

    def launch(grid=(1, 1, 1), block=(1024, 1, 1), shared=0):
        return "cudaLaunchKernel", kernel, Dim3(*grid), Dim3(*block), pointers, shared, stream

    gpu.refuses(98, "unregistered", *launch())
    gpu.status("__cudaRegisterFunction", 8, kernel, *[0] * 8)
    gpu.cleanup.callback(gpu.status, "__cudaUnregisterFatBinary", 8)
    gpu.refuses(9, "grid", *launch(grid=(0, 1, 1)))
    gpu.refuses(9, "grid", *launch(grid=(1, 65536, 1)))
    gpu.refuses(9, "block", *launch(block=(64, 32, 1)))
    gpu.refuses(1, "48 KiB", *launch(shared=49153))
    gpu(*launch())
    assert (gpu.runtime.stand_in_last_stream(), gpu.runtime.stand_in_last_device()) == (stream, 0)
    parameter[1:] = 4097, 0, 0
    gpu.refuses(1, "4096", *launch())
    assert gpu.download(address, "q", 1) == -1
    assert gpu.download(address, "q", 1, stream=stream) == 0
    gpu("cudaFree", address)
    assert "past the end" in gpu.violations()
    parameter[1] = 32
    gpu("cudaSetDevice", 1)
    gpu.refuses(400, "device 1 is current", *launch())


# cuBLAS


def gemm(handle, dtype, a, b, c, operation=N, lda=3, compute=None):
    """The arguments for op(a) @ b, all 3x3."""
    one, zero = np.array([[1], [0]], "f" if dtype == "e" else dtype)
    code, compute = CODES[dtype], compute or (70 if dtype in "dD" else 68)
    operands = (one, a, code, lda, b, code, 3, zero, c, code, 3)
    return "cublasGemmEx_64", handle, operation, N, 3, 3, 3, *operands, compute, -1


@every_dtype
@pytest.mark.parametrize("sabotage", [b"", b"drop-conjugate"])
def test_gemm(gpu, dtype, sabotage):
    a = random(dtype, 3, 3)
    address, c = gpu.upload(a), gpu.allocate(a.nbytes)
    gpu.status("stand_in_sabotage", sabotage)
    gpu(*gemm(gpu.blas(), dtype, address, address, c, C))
    assert_close(gpu.download(c, dtype, 3, 3), (a.T if sabotage else adjoint(a)) @ a)


@pytest.mark.parametrize("code", [2, 14], ids=["float16", "bfloat16"])
def test_halves_accumulate_in_single_precision_and_broadcast(gpu, code):
    def encode(values):
        single = np.array(values, "f")
        return single.astype("e").view("H") if code == 2 else (single.view("I") >> 16).astype("H")

    a, b = gpu.upload(encode([2048] + [1] * 27)), gpu.upload(encode([1] * 28 + [-2] * 28))
    handle, c, (one, zero) = gpu.blas(), gpu.allocate(4), np.array([[1], [0]], "f")
    operands = (one, a, code, 1, 0, b, code, 28, 28, zero, c, code, 1, 1)
    call = ("cublasGemmStridedBatchedEx_64", handle, N, N, 1, 1, 28, *operands, 2, 68, -1)
    gpu.refuses(15, "DISALLOW_REDUCED", *call)
    gpu("cublasSetMathMode", handle, 16)
    gpu(*call)
    nearest_to_2075 = 2076 if code == 2 else 2080
    assert_array_equal(gpu.download(c, "H", 2), encode([nearest_to_2075, -2 * nearest_to_2075]))


def test_gemm_refuses_misuse(gpu):
    handle, a, c = gpu.blas(), gpu.allocate(72), gpu.allocate(36)
    gpu.refuses(7, "leading dimension of 2", *gemm(handle, "f", a, a, c, lda=2))
    gpu.refuses(7, "ends after 32", *gemm(handle, "f", a, a, c + 4))
    gpu.refuses(7, "not aligned", *gemm(handle, "f", a + 2, a, c))
    gpu.refuses(7, "C overlaps A", *gemm(handle, "f", a, c, a + 32))
    gpu.refuses(15, "compute type", *gemm(handle, "f", a, a, c, compute=77))
    gpu.refuses(7, "TF32", "cublasSetMathMode", handle, 3)
    gpu("cudaSetDevice", 1)
    foreign, stream = gpu.allocate(36), gpu.stream()
    gpu.refuses(13, "the handle is device 0's", *gemm(handle, "f", a, a, c))
    gpu("cudaSetDevice", 0)
    gpu.refuses(7, "B is on device 1", *gemm(handle, "f", a, foreign, c))
    gpu.refuses(13, "the stream is device 1's", "cublasSetStream_v2", handle, stream)


@every_dtype
def test_batched_lu_and_triangular_solves(gpu, dtype):
    a, b = random(dtype, 2, 4, 4) + 5 * np.eye(4, dtype=dtype)[::-1], random(dtype, 2, 4, 3)
    handle, x, one = gpu.blas(), f"cublas{LETTERS[dtype]}", np.ones(1, dtype)
    (lu, lus), (solution, solutions) = gpu.upload_batch(a), gpu.upload_batch(b)
    pivots, info, host_info = gpu.allocate(32), gpu.allocate(8), np.ones(1, "i")
    gpu(f"{x}getrfBatched", handle, 4, lus, 4, pivots, info, 2)
    getrs = (f"{x}getrsBatched", handle, C, 4, 3, lus, 4, pivots, solutions, 4)
    gpu.refuses(7, "not host memory", *getrs, info, 2)
    gpu(*getrs, host_info, 2)
    assert [*gpu.download(info, "i", 2), *host_info] == [0, 0, 0]
    assert_close(adjoint(a) @ gpu.download(solution, dtype, 2, 4, 3), b)

    upper, single = np.triu(gpu.download(lu, dtype, 2, 4, 4)), gpu.upload(b[0].T)
    solution, solutions = gpu.upload_batch(b)
    gpu(f"{x}trsmBatched_64", handle, 0, UPPER, N, 0, 4, 3, one, lus, 4, solutions, 4, 2)
    gpu(f"{x}trsm_v2_64", handle, 1, UPPER, T, 0, 3, 4, one, lu, 4, single, 3)
    assert_close(upper @ gpu.download(solution, dtype, 2, 4, 3), b)
    assert_close(upper[0] @ gpu.download(single, dtype, 3, 4).T, b[0])


def test_pointer_arrays_are_read_when_the_work_runs(gpu):
    handle, unset, pivots, info = gpu.blas(), gpu.allocate(8), gpu.allocate(4), gpu.allocate(4)
    gpu("cublasDgetrfBatched", handle, 1, unset, 1, pivots, info, 1)
    gpu.refuses(700, "cublasDgetrfBatched: A", "cudaStreamSynchronize", 0)


# cuSOLVER


@every_dtype
def test_lu(gpu, dtype):
    a, b = random(dtype, 4, 4) + 5 * np.eye(4, dtype=dtype)[::-1], random(dtype, 4, 2)
    code, lu, x, pivots = CODES[dtype], gpu.upload(a), gpu.upload(b), gpu.allocate(32)
    start = (4, 4, code, lu, 4)
    assert gpu.solve("cusolverDnXgetrf", *start, pivots, code, queried=(*start, code)) == [0]
    assert gpu.download(pivots, "q", 1) == 4
    info = gpu.allocate(4)
    gpu("cusolverDnXgetrs", gpu.solver(), None, N, 4, 2, code, lu, 4, pivots, code, x, 4, info)
    assert_close(a @ gpu.download(x, dtype, 4, 2), b)


@every_dtype
def test_only_batched_cholesky_destroys_the_other_triangle(gpu, dtype):
    a = random(dtype, 3, 5) @ adjoint(random(dtype, 3, 5))
    code, single, info = CODES[dtype], gpu.upload(a), gpu.allocate(8)
    assert gpu.solve("cusolverDnXpotrf", LOWER, 3, code, single, 3, code) == [0]
    assert_close(gpu.download(single, dtype, 3, 3), np.linalg.cholesky(a) + np.triu(a, 1))
    batch, pointers = gpu.upload_batch(np.stack([a, -a]))
    gpu(f"cusolverDn{LETTERS[dtype]}potrfBatched", gpu.solver(), UPPER, 3, pointers, 3, info, 2)
    factor = gpu.download(batch, dtype, 3, 3)
    assert gpu.download(info, "i", 2).tolist() == [0, 1]
    assert_close(np.triu(factor), adjoint(np.linalg.cholesky(a)))
    assert_array_equal(np.isnan(factor), np.tri(3, k=-1))


@every_dtype
@pytest.mark.parametrize("batched", [False, True])
def test_qr(gpu, dtype, batched):
    a, code, handle, length = random(dtype, 5, 3), CODES[dtype], gpu.solver(), c_int()
    (q, qs), (tau, taus) = gpu.upload_batch(a[None]), gpu.upload_batch(a[None, :3, :1])
    if batched:
        gpu(f"cublas{LETTERS[dtype]}geqrfBatched", gpu.blas(), 5, 3, qs, 5, taus, byref(length), 1)
    else:
        assert gpu.solve("cusolverDnXgeqrf", 5, 3, code, q, 5, code, tau, code) == [0]
    r = np.triu(gpu.download(q, dtype, 5, 3)[:3])
    name = f"cusolverDn{LETTERS[dtype]}{'ungqr' if dtype in 'FD' else 'orgqr'}"
    gpu(f"{name}_bufferSize", handle, 5, 3, 3, q, 5, tau, byref(length))
    work = gpu.allocate(length.value * a.itemsize)
    gpu(name, handle, 5, 3, 3, q, 5, tau, work, length, gpu.allocate(4))
    assert_close(gpu.download(q, dtype, 5, 3) @ r, a)


@every_dtype
def test_hermitian_eigensolvers(gpu, dtype):
    a = random(dtype, 2, 4, 4) + adjoint(random(dtype, 2, 4, 4))
    code, real, values = CODES[dtype], dtype.lower(), gpu.allocate(64)
    stored = gpu.upload(np.where(np.tri(4), a, np.nan))
    arguments = (4, code, stored, 4, CODES[real], values, code)
    assert gpu.solve("cusolverDnXsyevBatched", 1, LOWER, *arguments, batch=(2,)) == [0, 0]
    vectors = gpu.download(stored, dtype, 2, 4, 4)
    assert_close(vectors * gpu.download(values, real, 2, 1, 4), a @ vectors)
    gpu("cudaMemcpyAsync", stored, gpu.upload(a[1]), a[1].nbytes, ON_DEVICE, 0)
    assert gpu.solve("cusolverDnXsyevd", 0, UPPER, *arguments) == [0]
    assert_close(gpu.download(values, real, 4), np.linalg.eigvalsh(a[1]))
    assert np.isnan(gpu.download(stored, dtype, 4, 4)).all()
    gpu.solve("cusolverDnXsyevd", 0, UPPER, *arguments)
    assert "NaN or infinity" in gpu.violations()


@pytest.mark.parametrize(("dtype", "values_dtype"), ["ff", "fF", "dd", "dD", "FF", "DD"])
def test_geev(gpu, dtype, values_dtype):
    a, code = random(dtype, 4, 4) - random(dtype, 4, 4).T + np.eye(4, dtype=dtype), CODES[dtype]
    w, v = gpu.allocate(4 * np.dtype(dtype.upper()).itemsize), gpu.allocate(a.nbytes)
    outputs = (CODES[values_dtype], w, code, None, 1, code, v, 4)
    assert gpu.solve("cusolverDnXgeev", 0, 1, 4, code, gpu.upload(a), 4, *outputs, code) == [0]
    values, vectors = gpu.download(w, dtype.upper(), 4), gpu.download(v, dtype, 4, 4)
    if values_dtype in "fd":
        values = values.view(dtype)[:4] + 1j * values.view(dtype)[4:]
    if dtype in "fd":
        # Both pairs are complex: the first of each is stored as its real and imaginary parts.
        values, vectors = values[::2], vectors[:, ::2] + 1j * vectors[:, 1::2]
        assert (values.imag > 0).all()
    assert_close(vectors * values, a @ vectors)


@every_dtype
def test_gesvd_gives_the_adjoint_of_v_and_gesvdj_gives_v(gpu, dtype):
    a, code, real = random(dtype, 5, 3), CODES[dtype], dtype.lower()
    s, u, v = (gpu.allocate(800) for _ in range(3))
    outputs = (CODES[real], s, code, u, 5, code, v, 3, code)
    jobs = (ord("S"), ord("S"))
    assert gpu.solve("cusolverDnXgesvd", *jobs, 5, 3, code, gpu.upload(a), 5, *outputs) == [0]
    scaled = gpu.download(u, dtype, 5, 3) * gpu.download(s, real, 3)
    assert_close(scaled @ gpu.download(v, dtype, 3, 3), a)

    wide, length = random(dtype, 2, 3, 5), c_int()
    name = f"cusolverDn{LETTERS[dtype]}gesvdjBatched"
    jacobi = gpu.make("cusolverDnCreateGesvdjInfo", "cusolverDnDestroyGesvdjInfo")
    arguments = (gpu.solver(), 1, 3, 5, gpu.upload(wide), 3, s, u, 3, v, 5)
    gpu(f"{name}_bufferSize", *arguments, byref(length), jacobi, 2)
    work = gpu.allocate(length.value * a.itemsize)
    gpu(name, *arguments, work, length, gpu.allocate(8), jacobi, 2)
    scaled = gpu.download(u, dtype, 2, 3, 3) * gpu.download(s, real, 2, 1, 3)
    assert_close(scaled @ adjoint(gpu.download(v, dtype, 2, 5, 5)[..., :3]), wide)


def test_solver_workspaces_are_enforced_and_destroyed(gpu):
    start = (gpu.solver(), None, LOWER, 1, 1, gpu.upload(np.ones(1)), 1, 1)
    device_size, host_size, info = c_size_t(), c_size_t(), gpu.allocate(4)
    gpu("cusolverDnXpotrf_bufferSize", *start, byref(device_size), byref(host_size))
    host, size = np.zeros(host_size.value // 8), device_size.value
    work, call = gpu.upload(np.zeros(size, "B")), ("cusolverDnXpotrf", *start)
    gpu.refuses(3, "device workspace", *call, work, size - 1, host, host_size, info)
    gpu.refuses(3, "host workspace", *call, work, size, None, 0, info)
    gpu.refuses(3, "not device memory", *call, work, size, host, host_size, host)
    gpu(*call, work, size, host, host_size, info)
    assert not host.any()
    assert np.isnan(gpu.download(work, "d", size // 8)).all()
    assert np.isnan(host).all()


def test_solver_size_limits(gpu):
    handle, size = gpu.solver(), byref(c_size_t())
    jacobi = gpu.make("cusolverDnCreateGesvdjInfo", "cusolverDnDestroyGesvdjInfo")
    wide = (ord("N"), ord("N"), 2, 3, 1, 0, 2, 1, 0, 1, 0, 2, 1, 0, 3, 1, size, size)
    gpu.refuses(3, "at least n", "cusolverDnXgesvd_bufferSize", handle, None, *wide)
    tall = (1, 33, 2, 0, 33, 0, 0, 33, 0, 2, size, jacobi, 1)
    gpu.refuses(3, "limited to 32", "cusolverDnDgesvdjBatched_bufferSize", handle, *tall)
    for n, count, message in [(2, 32001, "32000"), (1024, 2048, "32 bits")]:
        stack = (1, LOWER, n, 1, 0, n, 1, 0, 1, size, size, count)
        gpu.refuses(3, message, "cusolverDnXsyevBatched_bufferSize", handle, None, *stack)
