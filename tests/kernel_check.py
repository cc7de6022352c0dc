"""Compare the kernel with its twin. As a script, check a host build: kernel_check.py LIBRARY."""

import ctypes
import itertools
import sys
from functools import partial

import torch

from tinyreasoner.kernels import fused_cell, plain_cell

SIZES = [(1, 1), (3, 7), (5, 129), (37, 64), (2, 300), (0, 8)]


def scattered(*shape, device):
    """Random values that are not contiguous in memory."""
    return (3 * torch.randn(*shape, 2, device=device))[..., 0]


def check(launch, device):
    torch.manual_seed(0)
    for (rows, width), noisy, masked in itertools.product(SIZES, (False, True), (False, True)):
        shapes = [(rows, 4 * width)] * 2 + [(rows, width)] * 2 + [(2, rows, width)] * noisy
        inputs = [scattered(*shape, device=device).requires_grad_() for shape in shapes]
        active = (torch.rand(rows, 2, device=device) < 0.6)[:, 0] if masked else None
        d_outputs = [scattered(rows, width, device=device) for _ in range(3)]
        arguments = [*inputs[:4], inputs[4] if noisy else None, active]

        results = []
        for cell in (partial(fused_cell, launch), plain_cell):
            outputs = cell(*arguments)
            gradients = torch.autograd.grad(outputs, inputs, d_outputs, materialize_grads=True)
            with torch.no_grad():
                results.append([*outputs, *gradients, *cell(*arguments)])
        torch.testing.assert_close(*results, atol=1e-5, rtol=1e-5)


if __name__ == "__main__":
    host = ctypes.CDLL(sys.argv[1]).launch
    host.argtypes = [ctypes.c_char_p, ctypes.c_uint, ctypes.c_uint, ctypes.c_void_p]
    check(lambda name, *rest: host(name.encode(), *rest), "cpu")
    print("matched")
