"""What PyTorch users store, in a module of its own since PyTorch is optional."""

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
