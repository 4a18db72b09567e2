"""A malformed DLPack capsule is refused by name, and each deleter is called exactly once."""

import ctypes
from ctypes import POINTER, c_int32, c_int64, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p

import numpy as np
import pytest

import hyperfold as hf
from isolation import isolated

X, OUT = hf.OperandRole.INPUT_0, hf.OperandRole.OUTPUT
READ_ONLY, COPIED = 1, 2
Deleter = ctypes.CFUNCTYPE(None, c_void_p)


def structure(**fields):
    return type("Structure", (ctypes.Structure,), {"_fields_": list(fields.items())})


Tensor = structure(
    data=c_void_p,
    device_type=c_int32,
    device_id=c_int32,
    ndim=c_int32,
    code=c_uint8,
    bits=c_uint8,
    lanes=c_uint16,
    shape=POINTER(c_int64),
    strides=POINTER(c_int64),
    byte_offset=c_uint64,
)
Unversioned = structure(tensor=Tensor, manager=c_void_p, deleter=Deleter)
Versioned = structure(
    major=c_uint32, minor=c_uint32, manager=c_void_p, deleter=Deleter, flags=c_uint64, tensor=Tensor
)
new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, ctypes.c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)


class Producer:
    """Exports a 2x2 float64 matrix, with `changes` to the capsule's name and fields."""

    def __init__(self, versioned=True, place=(1, 0), **changes):
        self.memory = np.array([1.0, 4, 9, 16, 25])
        self.versioned, self.place, self.changes = versioned, place, changes
        self.exports, self.deleted = [], []
        self.deleter = Deleter(self.deleted.append)

    def __dlpack_device__(self):
        return self.place

    def __dlpack__(self, **options):
        fields = {"data": self.memory.ctypes.data, "device_type": 1, "ndim": 2, "code": 2}
        fields |= {"bits": 64, "lanes": 1, "shape": (2, 2), "strides": (2, 1)}
        fields |= {"major": 1, "deleter": self.deleter}
        fields |= {"name": b"dltensor_versioned" if self.versioned else b"dltensor"}
        managed = Versioned() if self.versioned else Unversioned()
        for field, value in (fields := fields | self.changes).items():
            value = (c_int64 * len(value))(*value) if isinstance(value, tuple) else value
            setattr(managed.tensor if hasattr(Tensor, field) else managed, field, value)
        self.exports.append((managed, new_capsule(ctypes.addressof(managed), fields["name"], None)))
        return self.exports[-1][1]

    def assert_released(self):
        assert self.exports
        assert sorted(self.deleted) == sorted(ctypes.addressof(m) for m, _ in self.exports)
        assert all(name_of(capsule).startswith(b"used_") for _, capsule in self.exports)


def write_into(producer):
    hf.default_context().execute("hyperfold.sqrt", {X: np.full((2, 2), 49.0), OUT: producer})


READERS = [
    hf.sqrt,
    lambda x: hf.inv(x, copy=True),
    lambda x: hf.norm(x, axis=0),
    lambda x: hf.matmul(np.eye(2), x, adjoint_b=True),
    lambda x: hf.default_context().plan(hf.inv, np.eye(2))(x),
]
MALFORMED = [
    *(({"ndim": n}, ValueError, f"has {n} axes") for n in (-1, 65, 2**31 - 1)),
    ({"shape": None}, ValueError, "expected a shape"),
    ({"code": 1}, TypeError, "code 1, 64 bits"),
    ({"code": 255}, TypeError, "code 255"),
    *(({"bits": n}, TypeError, f" {n} bits") for n in (0, 1, 63, 128)),
    *(({"lanes": n}, TypeError, f" {n} lanes") for n in (0, 4)),
    *(({"device_type": n}, hf.BackendError, f"DLPack type {n};") for n in (0, -1, 10, 999)),
    ({"device_type": 2}, ValueError, "not where its __dlpack_device__ says"),
    ({"data": None}, ValueError, "elements but no data"),
    ({"data": None, "byte_offset": 64}, ValueError, "elements but no data"),
    ({"shape": (2, -2)}, ValueError, "no negative extent"),
    ({"shape": (-2, -2)}, ValueError, "no negative extent"),
    ({"shape": (0, -(2**63)), "strides": None}, ValueError, "no negative extent"),
    ({"shape": (2**32, 2**32), "strides": None}, MemoryError, "no memory can hold"),
    ({"shape": (2**63 - 1, 2), "strides": (0, 0)}, MemoryError, "no memory can hold"),
    *(
        ({"strides": (n, 1)}, ValueError, "beyond any memory")
        for n in (2**61, 2**62 + 2, 2**63 - 1, -(2**63), -(2**57))
    ),
    *(({"byte_offset": n}, ValueError, "beyond any memory") for n in (2**63 - 8, 2**63, 2**64 - 8)),
    ({"byte_offset": 3}, ValueError, "not aligned"),
]


@isolated
def test_a_malformed_tensor_is_refused_and_released():
    for changes, error, message in MALFORMED:
        for versioned in False, True:
            for use in *READERS, write_into:
                producer = Producer(versioned, **changes)
                with pytest.raises(error, match=rf"^[\w.]+: \w+.*{message}"):
                    use(producer)
                producer.assert_released()
                assert producer.memory.tolist() == [1, 4, 9, 16, 25]


@isolated
def test_an_unusual_tensor_is_read_and_written():
    for changes, places in [
        ({}, [[0, 1], [2, 3]]),
        ({"strides": None}, [[0, 1], [2, 3]]),
        ({"minor": 99, "device_type": 3}, [[0, 1], [2, 3]]),
        ({"byte_offset": 32, "strides": (-1, -2)}, [[4, 2], [3, 1]]),
        # A negative stride in bytes, divided as an unsigned number.
        ({"byte_offset": 16, "strides": (2**61 - 2, 1)}, [[2, 3], [0, 1]]),
        ({"ndim": 3, "shape": (1, 2, 2), "strides": (2**63 - 1, 2, 1)}, [[[0, 1], [2, 3]]]),
        ({"ndim": 0, "shape": None, "strides": None}, 0),
        ({"data": None, "shape": (0, 2)}, np.empty((0, 2), int)),
    ]:
        producer, places = Producer(**changes), np.array(places)
        assert np.array_equal(hf.sqrt(producer), places + 1)
        hf.default_context().execute("hyperfold.conjugate", {X: -1.0 * places, OUT: producer})
        assert np.array_equal(producer.memory[places], -places)
        producer.assert_released()
    assert hf.sum(Producer(deleter=Deleter())) == 30


@isolated
def test_versions_and_flags():
    for use, changes, error, message in [
        *((use, {"major": n}, TypeError, f"DLPack {n};") for n in (0, 2) for use in READERS),
        (write_into, {"major": 2, "shape": None}, TypeError, "DLPack 2;"),
        (write_into, {"flags": READ_ONLY}, ValueError, "read-only"),
        (write_into, {"flags": COPIED}, ValueError, "read-only"),
        (write_into, {"strides": (1, 1)}, ValueError, "overlap"),
        (lambda x: hf.sqrt(x, copy=False), {"flags": COPIED}, ValueError, "as a copy"),
        (lambda x: hf.sqrt(x), {"code": 0}, TypeError, "int64"),
        (lambda x: hf.add(x, Producer(ndim=-1)), {}, ValueError, "y: .* -1 axes"),
        (lambda x: hf.add(x, np.ones(3)), {}, ValueError, "broadcast"),
        (hf.inv, {"strides": (0, 0)}, hf.LinAlgError, "singular"),
    ]:
        producer = Producer(**changes)
        with pytest.raises(error, match=message):
            use(producer)
        producer.assert_released()
        assert producer.memory.tolist() == [1, 4, 9, 16, 25]


@isolated
def test_a_capsule_that_is_not_ours_to_take_is_left_alone():
    for name in b"used_dltensor", b"used_dltensor_versioned", b"tensor", b"", None:
        for use in *READERS, write_into:
            producer = Producer(name=name)
            with pytest.raises(TypeError, match="did not return an unused DLPack capsule"):
                use(producer)
            assert (producer.deleted, name_of(producer.exports[0][1])) == ([], name)

    producer = Producer()
    capsule = producer.__dlpack__()
    producer.__dlpack__ = lambda **_: capsule
    with pytest.raises(TypeError, match=r"y: .* unused DLPack capsule"):
        hf.add(producer, producer)
    producer.assert_released()


@isolated
def test_a_producer_that_misbehaves():
    for use in *READERS, write_into:
        for answer in None, 7, np.ones(2):
            producer = Producer()
            producer.__dlpack__ = lambda answer=answer, **_: answer
            with pytest.raises(TypeError, match="did not return an unused DLPack capsule"):
                use(producer)
        for place in None, (), (1, 0, 0), ("cpu", 0), (2, None), (2, -1), (2, 2**40):
            with pytest.raises(TypeError, match="from __dlpack_device__; expected"):
                use(Producer(place=place))
        for method in "__dlpack__", "__dlpack_device__":
            for error in BufferError("mine"), TypeError("mine"), KeyboardInterrupt():

                def fail(self, error=error, **_):
                    raise error

                with pytest.raises(type(error)) as caught:
                    use(type("Failing", (Producer,), {method: fail})())
                assert caught.value is error
