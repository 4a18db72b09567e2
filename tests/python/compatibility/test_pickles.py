"""Every release's pickles open, and today's are fit to be kept as long."""

import copy
import copyreg
import io
import pickle
import pickletools
import re
import warnings
from pathlib import Path

import numpy as np
import pytest

import hyperfold as hf
from compatibility import samples
from compatibility.frozen import RELEASES, build_plugin
from compatibility.samples import REAL, SAMPLES, A, assert_right
from hyperfold._base import pickles
from hyperfold._context import context as context_module

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
STORED = [
    path
    for release in RELEASES
    for path in sorted(release.glob("pickles/*.pickle"))
    if path.stem not in ("tuned", "vendor")
]
# Besides our own public names and the user's code, a pickle may refer to these alone.
KEPT_FOR_EVER = {
    "hyperfold._restore",
    "builtins.bytes",
    "builtins.set",
    "_codecs.encode",
    "numpy.complex128",
}


@pytest.fixture(autouse=True)
def _errors_pickle_in_their_own_way(monkeypatch):
    """Importing Dask's scheduler, as other tests do, hands every exception class to tblib."""
    for error in hf.LinAlgError, hf.BackendError:
        monkeypatch.delitem(copyreg.dispatch_table, error, raising=False)


class Audit(pickle.Unpickler):
    """Refuses any name that may go, and notes the formats that it meets."""

    def __init__(self, data):
        super().__init__(io.BytesIO(data))
        self.formats = set()

    def find_class(self, module, name):
        found = super().find_class(module, name)
        path = f"{module}.{name}".replace("__builtin__", "builtins")
        is_public = module.startswith("hyperfold") and "._" not in path
        assert is_public or path in KEPT_FOR_EVER or module == "compatibility.user_code"
        return self._restore if path == "hyperfold._restore" else found

    def _restore(self, kind, version, state):
        self.formats.add((kind, version))
        return hf._restore(kind, version, state)


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parents[1].name}-{path.stem}")
def test_a_stored_pickle_opens_whole(path):
    SAMPLES[path.stem].check(Audit(path.read_bytes()).load())


@pytest.mark.parametrize("name", SAMPLES)
def test_a_new_pickle_has_lasting_names_and_nothing_of_this_machine(name):
    made = SAMPLES[name].make()
    for protocol in 2, 4, 5:
        data = pickle.dumps(made, protocol)
        SAMPLES[name].check(Audit(data).load())
    words = [word for _, word, _ in pickletools.genops(data) if isinstance(word, str)]
    assert not [word for word in words if re.search("/|avx|neon|flame", word)]
    for twin in copy.copy(made), copy.deepcopy(made):
        SAMPLES[name].check(twin)


def test_every_migration_has_a_stored_pickle_and_every_format_a_sample():
    met = set()
    for path in STORED:
        audit = Audit(path.read_bytes())
        audit.load()
        met |= audit.formats
    # These need PyTorch or a device.
    others = {"algebra module", "device array"}
    assert {key for key in pickles.MIGRATIONS if key[0] not in others} <= met
    for each in SAMPLES.values():
        audit = Audit(pickle.dumps(each.make()))
        audit.load()
        met |= audit.formats
    assert {kind for kind, _ in met} == pickles.FORMATS.keys() - others


def test_the_page_lists_each_format_with_its_version():
    page = (Path(__file__).parents[3] / "docs" / "compatibility.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (`.*?`) \| (\d+) \|", page, re.MULTILINE)
    listed = {
        kind.strip("`"): int(version) for kinds, version in rows for kind in kinds.split(", ")
    }
    assert listed == {kind: each.version for kind, each in pickles.FORMATS.items()}


@pytest.mark.parametrize("kind", [*pickles.FORMATS, "future thing"])
def test_a_newer_format_is_refused(kind):
    with pytest.raises(ValueError, match=f"this {kind} was pickled in format 99, by a newer Hyper"):
        hf._restore(kind, 99, {})


def test_an_older_state_goes_through_each_migration(monkeypatch):
    old = pickle.dumps(hf.Rejected("0"))

    def appending(digit):
        return lambda state: state | {"fields": {"reason": state["fields"]["reason"] + digit}}

    present = pickles.FORMATS["record"]
    monkeypatch.setitem(pickles.FORMATS, "record", present._replace(version=present.version + 2))
    for step in 0, 1:
        key = "record", present.version + step
        monkeypatch.setitem(pickles.MIGRATIONS, key, appending(str(step + 1)))
    assert pickle.loads(old).reason == "012"


@pytest.mark.parametrize("protocol", [4, 5])
@pytest.mark.parametrize(
    "array",
    [
        np.float16(0.5),
        np.array(True),
        np.empty((0, 3)),
        np.arange(6, dtype=">i4").reshape(2, 3).T,
        np.broadcast_to(A[0, 0], (2, 4))[:, ::-1],
        np.frombuffer(b"abcdefgh", hf.complex32),
    ],
    ids=lambda array: array.dtype.name,
)
def test_any_array_is_stored_exactly(array, protocol):
    loaded = Audit(pickle.dumps(hf.Assessment(preparation=array), protocol)).load().preparation
    assert (type(loaded), loaded.shape) == (type(array), array.shape)
    assert (loaded.dtype, loaded.tolist()) == (array.dtype.newbyteorder("="), array.tolist())
    assert np.asarray(loaded).flags.writeable


@each_release
def test_a_plan_that_names_another_machines_plug_ins_opens(release):
    data = (release / "pickles" / "tuned.pickle").read_bytes()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", hf.PluginWarning)
        assert_right(pickle.loads(data)(A), np.linalg.inv(A))
    assert b"/" not in b"".join(
        word.encode() for _, word, _ in pickletools.genops(data) if isinstance(word, str)
    )


def test_a_missing_plug_in_gives_way_to_its_folders_and_to_cpu_scalar():
    restore, (kind, version, state) = hf.Context().__reduce__()
    state["token"] = b"another machine's"
    state["options"]["plugins"] = ["operations", "cpu-simd-other", "cpu-absent"]
    state["plugins"] = [{"id": "clifford-other", "path": None, "fallback": False}]
    with pytest.warns(hf.PluginWarning, match="used cpu-simd-other, cpu-absent, clifford-other"):
        context = restore(kind, version, state)
    usual = {each.folder for each in hf.default_context().plugins() if each.loaded}
    assert {each.folder for each in context.plugins() if each.loaded} == usual & {
        "operations",
        "cpu-scalar",
        "cpu-simd",
        "clifford",
    }
    assert_right(hf.inv(A, context=context), np.linalg.inv(A))


@each_release
def test_a_vendors_plug_in_that_has_moved_is_found_once_it_is_loaded(
    release, tmp_path, monkeypatch
):
    monkeypatch.delitem(context_module.loaded_from, "veteran", raising=False)
    data = (release / "pickles" / "vendor.pickle").read_bytes()
    with pytest.raises(hf.PluginError, match="needs the plug-in veteran, which was at /elsewhere"):
        pickle.loads(data)
    manifest = build_plugin(release, tmp_path)
    hf.ContextBuilder().load_plugin(manifest)
    for plan in pickle.loads(data), copy.deepcopy(samples.vendor_plan(manifest)):
        assert_right(plan(REAL), REAL @ REAL + 2 * np.eye(4))
