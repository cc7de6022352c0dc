import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import kernel_check
import pytest
import torch

from tinyreasoner import CharTokenizer, Sampler, TinyReasonerModel, kernels, replay

TESTS, KERNELS = Path(__file__).parent, Path(kernels.__file__).parent
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def missing(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def test_twin_is_an_lstm_cell():
    torch.manual_seed(0)
    cell, (x, h, c) = torch.nn.LSTMCell(5, 5), torch.randn(3, 4, 5)
    from_input = x @ cell.weight_ih.T + cell.bias_ih + cell.bias_hh
    noise, active = torch.randn(2, 4, 5), torch.tensor([True, True, False, True])
    output, next_h, next_c = kernels.lstm_step(from_input, h, c, cell.weight_hh, noise, active)
    true_h, true_c = cell(x, (h, c))
    torch.testing.assert_close(output[active], true_h[active])
    torch.testing.assert_close(next_h[active], (true_h + noise[0])[active])
    torch.testing.assert_close(next_c[active], (true_c + noise[1])[active])
    assert torch.equal(next_h[2], h[2]) and torch.equal(next_c[2], c[2]) and not output[2].any()


@pytest.mark.parametrize("architecture", ["sm_80", "sm_90"])
def test_source_compiles_with_no_spills(architecture):
    try:
        from tinyreasoner.kernels import nvrtc

        nvrtc.nvrtc.nvrtcVersion()
    except Exception:
        missing("NVRTC: pip install cuda-bindings nvidia-cuda-nvrtc")
    cubin, report = nvrtc.compile_source(architecture)
    assert cubin.startswith(b"\x7fELF")
    assert re.findall(r"(\d+) bytes spill", report) == ["0"] * 4  # loads and stores, two kernels


def run_on_host(source, folder):
    if sys.platform != "linux" or not shutil.which("g++"):
        missing("g++ on Linux")
    preload = [
        subprocess.check_output(["g++", f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so")
    ]
    if not Path(preload[0]).is_absolute():
        missing("g++'s AddressSanitizer")
    library = folder / "cell.so"
    flags = ["-std=c++17", "-O1", "-fsanitize=address", "-shared", "-fPIC", f"-I{source}"]
    subprocess.run(["g++", *flags, TESTS / "host_cuda.cpp", "-o", library], check=True)
    env = os.environ | {"LD_PRELOAD": " ".join(preload), "ASAN_OPTIONS": "detect_leaks=0"}
    command = [sys.executable, kernel_check.__file__, library]
    return subprocess.run(command, env=env, capture_output=True, text=True)


def test_source_matches_the_twin_on_the_host(tmp_path):
    result = run_on_host(KERNELS, tmp_path)
    assert result.stdout.strip() == "matched", result.stderr


def test_the_host_check_catches_a_stray_thread(tmp_path):
    source = (KERNELS / "cell.cu").read_text(encoding="utf-8")
    broken = source.replace("unit >= rows * width", "unit > rows * width")
    (tmp_path / "cell.cu").write_text(broken, encoding="utf-8")
    assert "AddressSanitizer" in run_on_host(tmp_path, tmp_path).stderr


def test_a_kernel_that_cannot_load_gives_one_warning(monkeypatch):
    monkeypatch.delattr(kernels, "nvrtc", raising=False)
    monkeypatch.setitem(sys.modules, "tinyreasoner.kernels.nvrtc", None)
    with pytest.warns(UserWarning, match="did not load.*nvrtc") as caught:
        assert [kernels.kernel_for(torch.device("cuda", 99)) for _ in range(2)] == [None, None]
    assert len(caught) == 1


@needs_gpu
def test_kernel_matches_the_twin_on_a_gpu():
    kernel_check.check(kernels.kernel_for(torch.device("cuda", 0)), "cuda")


@needs_gpu
def test_kernel_runs_on_the_current_stream():
    launch = kernels.kernel_for(torch.device("cuda", 0))
    gates, state = torch.zeros(4, 32, device="cuda"), torch.zeros(4, 8, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)  # on any other stream, the kernel would still see zeros
        gates.fill_(1.0)
        fused = kernels.fused_cell(launch, gates, gates, state, state, None, None)
        torch.testing.assert_close(fused, kernels.plain_cell(gates, gates, state, state))


@needs_gpu
def test_noisy_rollouts_on_a_gpu_replay_as_on_the_cpu(monkeypatch):
    torch.manual_seed(0)
    monkeypatch.setattr(kernels, "plain_cell", None)  # so the kernel must be what runs
    tokenizer = CharTokenizer()
    model = TinyReasonerModel(tokenizer.vocab_size, hidden_size=37)
    rollouts = Sampler(model, tokenizer, "cuda").generate(["1+1", "a b c d"], 5, 60, noise_std=0.3)
    recorded, gradients = torch.cat([rollout.log_probs for rollout in rollouts]), []
    for device in ("cuda", "cpu"):
        log_probs = replay(model.to(device), rollouts)
        torch.testing.assert_close(log_probs[log_probs != 0].cpu(), recorded, atol=1e-4, rtol=0)
        loss = log_probs.mean()
        gradients.append([g.cpu() for g in torch.autograd.grad(loss, list(model.parameters()))])
        monkeypatch.undo()
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-3)
