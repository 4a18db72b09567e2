"""What PyTorch users store, in a module of its own since PyTorch is optional."""

import numpy as np
import torch

import hyperfold as hf
import hyperfold.torch
from compatibility import samples


def model():
    algebra = hyperfold.torch.make_algebra(2, 1, 1)
    made = torch.nn.Sequential(torch.nn.Linear(2, 6), algebra.plan_bivector_exp()).double().eval()
    made.algebra = algebra
    return made


def trained_model():
    made = model()
    with torch.no_grad():
        made[0].weight[...] = torch.from_numpy(samples.waves(6, 2))
        made[0].bias[...] = 0.25
    return made


def saved():
    """By the name of its file."""
    modules = {
        name: samples.algebra_plan(hyperfold.torch.make_algebra, name)
        for name in samples.ALGEBRA_PLANS
    }
    return {
        "model": trained_model(),
        "state_dict": trained_model().state_dict(),
        "modules": modules,
        "factor": hf.lu_factor(torch.from_numpy(samples.A.copy())),
    }


class Filter(torch.nn.Module):
    """Its program has a constant, a loop, strided windows and attributes."""

    @hf.fuse(ranks=(2, 2))
    def states(self, a, inputs):
        def step(state, x):
            state = hf.solve(a.T, state) / 2 + x[::-1]
            return state, state

        return hf.scan(step, np.ones(4), inputs)[1]

    def forward(self, a, inputs):
        return hf.norm(self.states(a, inputs), axis=-1)


def filter_operands():
    return torch.from_numpy(samples.REAL.copy()), torch.from_numpy(samples.waves(3, 5, 4))


def exported():
    program = torch.export.export(Filter(), filter_operands())
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)  # It has this machine's paths.
    return program
