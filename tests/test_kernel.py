import json
import os
import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from tinyreasoner import CharTokenizer, Sampler, TinyReasonerModel, kernels, replay
from tinyreasoner.kernels import trust
from tinyreasoner.model.checkpoint import save
from tinyreasoner.sampling import graph

import kernel_check
import pytest
import torch
from conftest import run_main
from torch.utils._python_dispatch import TorchDispatchMode

TESTS, KERNELS = Path(__file__).parent, Path(kernels.__file__).parent
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def missing(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def test_twin_is_an_lstm_cell():
    torch.manual_seed(0)
    cell, (x, h, c) = torch.nn.LSTMCell(5, 5), torch.randn(3, 4, 5)
    from_input = x @ cell.weight_ih.T + cell.bias_ih + cell.bias_hh
    noise, active = torch.randn(2, 4, 5), torch.tensor([True, True, False, True])
    from_hidden = h @ cell.weight_hh.T
    output, next_h, next_c = kernels.plain_cell(from_input, from_hidden, h, c, noise, active)
    true_h, true_c = cell(x, (h, c))
    torch.testing.assert_close(output[active], true_h[active])
    torch.testing.assert_close(next_h[active], (true_h + noise[0])[active])
    torch.testing.assert_close(next_c[active], (true_c + noise[1])[active])
    assert torch.equal(next_h[2], h[2]) and torch.equal(next_c[2], c[2]) and not output[2].any()


@pytest.mark.parametrize("architecture", ["sm_75", "sm_80", "sm_89", "sm_90", "sm_100", "sm_120"])
def test_sources_compile_with_no_spills(architecture):
    try:
        from tinyreasoner.kernels import nvrtc

        nvrtc.nvrtc.nvrtcVersion()
    except Exception:
        missing("NVRTC: pip install cuda-bindings nvidia-cuda-nvrtc")
    sizes = {"WIDTH": 37, "ROWS": 1}, {"WIDTH": kernels.MAX_WIDTH, "ROWS": 4}
    for name, constants in [("cell", {}), *(("sequence", size) for size in sizes)]:
        cubin, report = nvrtc.compile_source(name, architecture, constants)
        assert cubin.startswith(b"\x7fELF")
        assert re.findall(r"(\d+) bytes spill", report) == ["0"] * 4  # loads and stores, twice


def build(source, folder, sanitizer=None, **constants):
    """One .cu file for the host: a library, or for ThreadSanitizer a program."""
    if sys.platform != "linux" or not shutil.which("g++"):
        missing("g++ on Linux")
    built = folder / ("-".join(["kernel", *map(str, constants.values())]) + ".so")
    flags = ["-std=c++17", "-pthread", f"-I{source}", *(f"-D{k}={v}" for k, v in constants.items())]
    flags += [f"-fsanitize={sanitizer}"] if sanitizer else []
    flags += [] if sanitizer == "thread" else ["-shared", "-fPIC"]
    subprocess.run(["g++", *flags, TESTS / "host_cuda.cpp", "-o", built], check=True)
    return built


def check_addresses(source, folder, *sizes):
    libraries = [build(source, folder, "address", **size) for size in sizes]
    preload = [
        subprocess.check_output(["g++", f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so")
    ]
    env = os.environ | {"LD_PRELOAD": " ".join(preload), "ASAN_OPTIONS": "detect_leaks=0"}
    command = [sys.executable, kernel_check.__file__, *libraries]
    return subprocess.run(command, env=env, capture_output=True, text=True)


def check_races(source, folder, rows):
    program = build(source, folder, "thread", WIDTH=3, ROWS=rows)
    return subprocess.run([program], capture_output=True, text=True)


def broken(folder, name, old, new):
    source = (KERNELS / name).read_text(encoding="utf-8")
    assert old in source
    (folder / name).write_text(source.replace(old, new), encoding="utf-8")
    return folder


def test_sources_match_their_twins_on_the_host(tmp_path):
    sizes = [{"WIDTH": width, "ROWS": rows} for width, rows in [(1, 1), (7, 2), (5, 4)]]
    result = check_addresses(KERNELS, tmp_path, {}, *sizes)
    assert result.stdout.strip() == "matched", result.stderr


def test_the_host_check_catches_a_stray_thread(tmp_path):
    source = broken(tmp_path, "sequence.cu", "row < rows;", "row <= rows;")
    assert "AddressSanitizer" in check_addresses(source, tmp_path, {"WIDTH": 5, "ROWS": 4}).stderr


@pytest.mark.parametrize("rows", [1, 4])
def test_threads_do_not_race(rows, tmp_path):
    result = check_races(KERNELS, tmp_path, rows)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("barrier", ["every gate", "every h", "every d_gate", "every share"])
def test_each_barrier_is_needed(barrier, tmp_path):
    source = broken(tmp_path, "sequence.cu", f"__syncthreads();  // {barrier} ", "//")
    assert "data race" in check_races(source, tmp_path, rows=2).stderr


@pytest.fixture
def host_gpu(monkeypatch, tmp_path):
    """Take the paths of a GPU, with the host's build of the kernels. Gives a list of launches."""
    launches = []

    def load(device, name, **constants):
        launch = kernel_check.host_launch(build(KERNELS, tmp_path, **constants))
        return lambda name, *rest: launches.append(name) or launch(name, *rest)

    monkeypatch.setattr(torch.Tensor, "is_cuda", property(lambda _: True))
    monkeypatch.setattr(kernels, "load", load)
    monkeypatch.setattr(kernels, "processors", lambda _: 1)
    monkeypatch.setattr(graph, "record", lambda work, _: work)
    monkeypatch.setattr(trust, "RAN", {part: set() for part in trust.FAST})
    for name in ("cell_kernel", "sequence_kernel"):  # with caches of their own
        monkeypatch.setattr(kernels, name, cache(getattr(kernels, name).__wrapped__))
    return launches


class CountingOperations(TorchDispatchMode):
    count = 0

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        self.count += 1
        return operation(*arguments, **options or {})


def test_a_replay_is_right_and_its_launches_do_not_grow_with_its_length(request, monkeypatch):
    torch.manual_seed(0)
    model = TinyReasonerModel(CharTokenizer.vocab_size, hidden_size=6, two_way=True)
    sampler, options = Sampler(model, CharTokenizer()), {"noise_std": 0.3, "stop_at_eos": False}
    short = sampler.generate(["1+1", "a b c"], 2, 12, **options)
    long = sampler.generate(["1+1+2", "a b c a b c"], 2, 30, **options)

    def replayed(rollouts):
        log_probs = replay(model, rollouts)
        return log_probs, *torch.autograd.grad(log_probs.mean(), list(model.parameters()))

    expected = replayed(long)
    launches, counts = request.getfixturevalue("host_gpu"), []
    torch.testing.assert_close(replayed(long), expected, atol=1e-5, rtol=1e-3)
    for rollouts in (short, long):
        launches.clear()
        with CountingOperations() as operations:
            replayed(rollouts)
        counts.append((launches.copy(), operations.count))
    # The back reader, and two layers each for the questions and the replies.
    assert (
        counts[0] == counts[1] and launches == ["sequence_forward"] * 5 + ["sequence_backward"] * 5
    )


def test_a_layer_too_wide_for_the_sequence_kernel_takes_steps(host_gpu):
    width = kernels.MAX_WIDTH + 1
    inputs = torch.randn(3, 2, 4 * width), *torch.randn(2, 2, width), torch.eye(4 * width, width)
    torch.testing.assert_close(kernels.lstm_sequence(*inputs), kernels.plain_sequence(*inputs))
    assert host_gpu[-3:] == ["cell_forward"] * 3 and "sequence_forward" not in host_gpu


@pytest.mark.parametrize("fault", ["compiling", "launching", "forward", "backward"])
def test_a_kernel_that_fails_its_first_use_is_left_for_the_twin(
    fault, host_gpu, monkeypatch, tmp_path, capsys
):
    slips = {"forward": ("c += c_noise", "c -= c_noise"), "backward": ("d_h = 0.0f;", "")}

    def fail(*_):
        raise RuntimeError(f"{fault}\nfailed")

    def load(device, name, **constants):
        if name == "cell" or fault not in slips:
            return fail() if fault == "compiling" else fail
        source = broken(tmp_path, "sequence.cu", *slips[fault])
        return kernel_check.host_launch(build(source, tmp_path, **constants))

    monkeypatch.setattr(kernels, "load", load)
    inputs = torch.randn(3, 2, 12), *torch.randn(2, 2, 3), torch.randn(12, 3)
    state = torch.get_rng_state()
    for _ in range(2):
        with torch.inference_mode():
            assert all(
                map(torch.equal, kernels.lstm_sequence(*inputs), kernels.plain_sequence(*inputs))
            )
    sequence, step = capsys.readouterr().err.splitlines()
    assert "sequence runs in plain PyTorch" in sequence and "step runs in plain PyTorch" in step
    assert ("other values" if fault in slips else fault) in sequence
    assert set(trust.what_ran().values()) == {"plain PyTorch"}
    assert torch.equal(state, torch.get_rng_state())


def test_config_records_what_ran(host_gpu, tmp_path):
    save(tmp_path / "start.pt", TinyReasonerModel(CharTokenizer.vocab_size, hidden_size=4))
    flags = "--steps 1 --batch-size 1 --group-size 2 --max-len 64 --wordings basic --device cpu"
    run_main(
        "train_grpo.py", "--init", tmp_path / "start.pt", "--out", tmp_path / "run", *flags.split()
    )
    config = json.loads((tmp_path / "run/config.json").read_bytes())
    assert {part: config[part] for part in trust.FAST} == trust.FAST


@needs_gpu
def test_kernels_match_their_twins_on_a_gpu():
    device = torch.device("cuda", 0)
    kernel_check.check_cell(kernels.cell_kernel(device), device)
    for width, rows in [(1, 1), (37, 2), (128, 1), (192, 4), (256, 4)]:
        kernel_check.check_sequence(kernels.sequence_kernel(device, width, rows), device)


@needs_gpu
def test_kernel_runs_on_the_current_stream():
    kernel = kernels.cell_kernel(torch.device("cuda", 0))
    gates, state = torch.zeros(4, 32, device="cuda"), torch.zeros(4, 8, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)  # on any other stream, the kernel would still see zeros
        gates.fill_(1.0)
        fused = kernel(gates, gates, state, state, None, None)
        torch.testing.assert_close(fused, kernels.plain_cell(gates, gates, state, state))


@needs_gpu
def test_noisy_rollouts_on_a_gpu_replay_as_on_the_cpu():
    torch.manual_seed(0)
    tokenizer = CharTokenizer()
    model = TinyReasonerModel(tokenizer.vocab_size, hidden_size=37, two_way=True)
    rollouts = Sampler(model, tokenizer, "cuda").generate(["1+1", "a b c d"], 5, 60, noise_std=0.3)
    recorded, gradients = torch.cat([rollout.log_probs for rollout in rollouts]), []
    for device in ("cuda", "cpu"):
        log_probs = replay(model.to(device), rollouts)
        torch.testing.assert_close(log_probs[log_probs != 0].cpu(), recorded, atol=1e-4, rtol=0)
        loss = log_probs.mean()
        gradients.append([g.cpu() for g in torch.autograd.grad(loss, list(model.parameters()))])
    assert trust.what_ran() == trust.FAST
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-3)


@needs_gpu
def test_a_capture_that_fails_leaves_the_gpu_usable():
    code = """
import torch
from tinyreasoner.sampling.graph import record
x = torch.ones(1, device="cuda")
try:
    record(lambda: x.item(), x.device)
except RuntimeError:
    print(torch.rand(3, device="cuda").sum().item() < 3)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "True\n"
