"""What `torch.save` and `torch.export.save` wrote under each release loads and computes."""

import io
import pickle

import numpy as np
import pytest
import torch

from compatibility import samples, torch_samples
from compatibility.frozen import RELEASES
from compatibility.samples import A, B, assert_right

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)


def load(release, name, weights_only=False):
    return torch.load(release / "pickles" / f"{name}.pt", weights_only=weights_only)


@each_release
def test_a_whole_model_and_its_state_dict(release):
    whole, fresh = load(release, "model"), torch_samples.model()
    fresh.load_state_dict(load(release, "state_dict", weights_only=True))
    for model in whole, fresh:
        layouts = model[1].inputs[0].layout, model[1].output.layout
        expected = samples.exponential(*layouts, B @ samples.waves(6, 2).T + 0.25)
        assert_right(model(torch.from_numpy(B)).detach().numpy(), expected)
    assert torch.autograd.gradcheck(whole, torch.tensor(B[0], requires_grad=True))
    assert (whole[1].training, whole.algebra.signature) == (False, (2, 1, 1))
    assert whole.algebra.dtype == torch.float32


class OnArrays:
    def __init__(self, module):
        self.module, self.inputs, self.output = module, module.inputs, module.output

    def __call__(self, *operands):
        return self.module(*map(torch.from_numpy, operands)).numpy()


@each_release
def test_every_kind_of_module(release):
    modules = load(release, "modules")
    assert modules
    for name, module in modules.items():
        assert isinstance(module, torch.nn.Module)
        samples.SAMPLES[f"algebra-{name}"].check(OnArrays(module))


@each_release
def test_a_factor_of_tensors(release):
    assert_right(
        load(release, "factor").solve(torch.from_numpy(B)).numpy(), np.linalg.solve(A, B[None])
    )


@each_release
def test_saving_again_names_only_what_lasts(release):
    named = set()

    class Listing(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(f"{module}.{name}")
            return super().find_class(module, name)

    Listing(io.BytesIO(pickle.dumps(load(release, "model")))).load()
    assert {name for name in named if name.startswith(("numpy", "hyperfold"))} == {
        "hyperfold._restore",
        "hyperfold.ExecutorRegistry",
        "hyperfold.ResourceLimits",
        "hyperfold.clifford.AlgebraConfig",
        "hyperfold.torch.AlgebraContext",
    }


@pytest.mark.parametrize("release", RELEASES[1:], ids=lambda release: release.name)
def test_an_exported_program(release):
    a, inputs = torch_samples.filter_operands()
    found = torch.export.load(release / "pickles" / "exported.pt2").module()(a, inputs)
    state = np.ones((3, 4))
    for step in range(5):
        state = state @ np.linalg.inv(a.numpy()) / 2 + inputs.numpy()[:, step, ::-1]
        assert_right(found[:, step].numpy(), np.linalg.norm(state, axis=-1))
