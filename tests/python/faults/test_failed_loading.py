"""A refused allocation never costs a context one of its plug-ins.

Importing `support` here would open the libraries before the tests do.
"""

import numpy as np
import pytest

import hyperfold as hf
from faults.refusals import sweep
from faults.subjects import PATHS
from isolation import isolated

pytestmark = pytest.mark.usefixtures("failing_allocator")
A = np.diag([1.0, 2, 4])


@isolated
def test_building_the_default_context():
    def build():
        loaded = [record.id for record in hf.default_context().plugins() if record.loaded]
        return np.array(loaded), hf.inv(A)

    assert sweep(build, 40) > 0


@isolated
def test_loading_a_plugin_into_a_builder_that_outlives_the_failure():
    builder = hf.ContextBuilder(plugins=["operations"])
    loaded = []

    def load():
        # A second load would be refused as a duplicate if a failed one had left anything behind.
        if not loaded:
            loaded.append(builder.load_plugin(PATHS["cpu-scalar"]))
        return np.array([record["id"] for record in builder._open().plugins() if record["loaded"]])

    assert sweep(load, 50) > 0
