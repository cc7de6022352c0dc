"""Compare the kernels with their twins. As a script, check the host builds that are named."""

import ctypes
import itertools
import sys
from functools import partial
from pathlib import Path

from tinyreasoner.kernels import SequenceKernel, fused_cell, plain_cell, plain_sequence

import torch

CELL_SIZES = [(1, 1), (3, 7), (5, 129), (37, 64), (2, 300), (0, 8)]
YES_AND_NO = (False, True), (False, True)


def scattered(*shape, device):
    """Random values that are not contiguous in memory."""
    return (3 * torch.randn(*shape, 2, device=device))[..., 0]


def assert_same(fused, plain, arguments, leaves, tolerance):
    results, d_outputs = [], None
    for function in (fused, plain):
        outputs = function(*arguments)
        d_outputs = d_outputs or [scattered(*x.shape, device=x.device) for x in outputs]
        gradients = torch.autograd.grad(outputs, leaves, d_outputs, materialize_grads=True)
        with torch.no_grad():
            results.append([*outputs, *gradients, *function(*arguments)])
    torch.testing.assert_close(*results, atol=tolerance, rtol=tolerance)


def check_cell(kernel, device):
    torch.manual_seed(0)
    for (rows, width), noisy, masked in itertools.product(CELL_SIZES, *YES_AND_NO):
        shapes = [(rows, 4 * width)] * 2 + [(rows, width)] * 2 + [(2, rows, width)] * noisy
        inputs = [scattered(*shape, device=device).requires_grad_() for shape in shapes]
        active = (torch.rand(rows, 2, device=device) < 0.6)[:, 0] if masked else None
        arguments = [*inputs[:4], inputs[4] if noisy else None, active]
        assert_same(kernel, plain_cell, arguments, inputs, 1e-5)


def check_sequence(kernel, device):
    torch.manual_seed(0)
    width = kernel.width
    for (steps, rows), noisy, masked in itertools.product([(1, 1), (6, 5), (2, 0)], *YES_AND_NO):
        shapes = (steps, rows, 4 * width), (rows, width), (rows, width), (4 * width, width)
        inputs = [scattered(*shape, device=device) for shape in shapes]
        inputs[3].div_(3 * width**0.5)  # or rounding would grow at every step
        noise = scattered(steps, 2, rows, width, device=device).div_(6) if noisy else None
        active = (torch.rand(rows, steps, device=device) < 0.7).T if masked else None
        leaves = [tensor.requires_grad_() for tensor in inputs]
        assert_same(kernel, plain_sequence, [*leaves, noise, active], leaves, 1e-4)


def host_launch(library):
    host = ctypes.CDLL(str(library)).launch
    host.argtypes = [ctypes.c_char_p, ctypes.c_uint, ctypes.c_uint, ctypes.c_void_p]
    return lambda name, *rest: host(name.encode(), *rest)


if __name__ == "__main__":
    for library in map(Path, sys.argv[1:]):
        if sizes := list(map(int, library.stem.split("-")[1:])):  # sequence-WIDTH-ROWS.so
            check_sequence(SequenceKernel(host_launch(library), *sizes), "cpu")
        else:
            check_cell(partial(fused_cell, host_launch(library)), "cpu")
    print("matched")
