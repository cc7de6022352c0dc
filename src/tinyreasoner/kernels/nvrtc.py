"""Compile a .cu file when it is first needed, and launch it on torch's stream.

NVRTC is CUDA's compiler as a library. Torch's CUDA wheels for Linux bring it and `cuda-bindings`
with them, so no toolkit is needed.
"""

from pathlib import Path
from typing import Any

import torch
from cuda.bindings import driver, nvrtc

from .launch import Launch


def compile_source(name: str, architecture: str, constants: dict[str, int]) -> tuple[bytes, str]:
    """Machine code for an architecture such as `sm_90`, and the compiler's report. Needs no GPU."""
    source = Path(__file__).with_name(f"{name}.cu")
    program = _check(nvrtc.nvrtcCreateProgram(source.read_bytes(), source.name.encode(), 0, [], []))
    options = [f"--gpu-architecture={architecture}".encode(), b"--ptxas-options=--verbose"]
    options += [f"-D{constant}={value}".encode() for constant, value in constants.items()]
    try:
        (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
        log = bytes(_check(nvrtc.nvrtcGetProgramLogSize(program)))  # a buffer for NVRTC to fill
        _check(nvrtc.nvrtcGetProgramLog(program, log))
        report = log.rstrip(b"\0").decode(errors="replace")
        if status:
            raise RuntimeError(f"{status.name}: {report}")
        cubin = bytes(_check(nvrtc.nvrtcGetCUBINSize(program)))
        _check(nvrtc.nvrtcGetCUBIN(program, cubin))
        return cubin, report
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def load(device: int, name: str, constants: dict[str, int]) -> Launch:
    """Load a file's two kernels onto one GPU."""
    architecture = "sm_{}{}".format(*torch.cuda.get_device_capability(device))
    cubin, _ = compile_source(name, architecture, constants)
    # The primary context is the one torch uses. Making it current around each call keeps us
    # right on any thread, autograd's included, and whichever device is torch's current one.
    context = _check(driver.cuDevicePrimaryCtxRetain(_check(driver.cuDeviceGet(device))))
    _check(driver.cuCtxPushCurrent(context))
    try:
        module = _check(driver.cuModuleLoadData(cubin))
        kernels = {
            kernel: _check(driver.cuModuleGetFunction(module, kernel.encode()))
            for kernel in (f"{name}_forward", f"{name}_backward")
        }
    finally:
        driver.cuCtxPopCurrent()

    def launch(kernel: str, blocks: int, threads: int, arguments: int) -> None:
        stream = torch.cuda.current_stream(device).cuda_stream
        driver.cuCtxPushCurrent(context)
        result = driver.cuLaunchKernel(
            kernels[kernel], blocks, 1, 1, threads, 1, 1, 0, stream, arguments, 0
        )
        driver.cuCtxPopCurrent()
        _check(result)

    return launch


def _check(result: tuple[Any, ...]) -> Any:
    """Every CUDA call returns its status, and then its value if it has one."""
    if result[0]:
        raise RuntimeError(result[0].name)
    return result[-1]
