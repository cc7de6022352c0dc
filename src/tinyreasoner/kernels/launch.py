"""How Python starts a kernel."""

import ctypes
from collections.abc import Callable

from torch import Tensor

# launch(kernel name, blocks, threads per block, address of the argument list). nvrtc.py makes one
# for a GPU; the tests make one that runs the same source on the CPU.
Launch = Callable[[str, int, int, int], None]


def start(
    launch: Launch, name: str, blocks: int, threads: int, *given: int | Tensor | None
) -> None:
    """CUDA takes the arguments as an array of pointers to them. Ours are all eight bytes wide."""
    if blocks == 0:
        return
    Array = ctypes.c_uint64 * len(given)
    values = Array(*[x.data_ptr() if isinstance(x, Tensor) else x or 0 for x in given])
    first = ctypes.addressof(values)
    pointers = Array(*range(first, first + 8 * len(given), 8))
    launch(name, blocks, threads, ctypes.addressof(pointers))


def dense(*tensors: Tensor | None) -> list[Tensor | None]:
    """A kernel finds its values by arithmetic, so they must lie in order."""
    return [None if tensor is None else tensor.contiguous() for tensor in tensors]
