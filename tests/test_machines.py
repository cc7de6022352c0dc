"""Odd machines, odd flags and odd moments: each ends well, or in one line, with nothing lost."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

from tinyreasoner import InputError, load
from tinyreasoner.cli.recipes import resolve
from tinyreasoner.errors import one_line_errors
from tinyreasoner.run.settings import CommonSettings

import pytest
import torch
from algorithms.settings import Settings
from conftest import ROOT, command, run_main

TINY = "train_sft.py", "--wordings", "basic", "--hidden-size", 8, "--batch-size", 2
posix = pytest.mark.skipif(sys.platform == "win32", reason="sends signals")


def wait_for(path, process):
    while not path.exists():
        assert process.poll() is None
        time.sleep(0.05)


@posix
def test_a_live_run_keeps_its_folder_and_a_second_ctrl_c_ends_a_long_step(tmp_path):
    endless = command(*TINY, "--batch-size", 10**8, "--out", tmp_path)
    with subprocess.Popen(endless, stderr=subprocess.PIPE, text=True) as first:
        try:
            wait_for(tmp_path / "evaluations.jsonl", first)  # the first step comes straight after
            for flags in ([], ["--overwrite"]):
                with pytest.raises(SystemExit, match="another run is writing"):
                    run_main(*TINY, "--steps", 1, "--out", tmp_path, *flags)
            for _ in range(2):
                time.sleep(0.5)
                first.send_signal(signal.SIGINT)
            assert "Traceback" not in first.communicate(timeout=60)[1] and first.returncode == 130
        finally:
            first.kill()
    run_main(*TINY, "--steps", 1, "--out", tmp_path)  # it left nothing to lose
    with pytest.raises(SystemExit, match="holds a run"):
        run_main(*TINY, "--steps", 1, "--out", tmp_path)


@posix
@pytest.mark.parametrize("script", ["train_sft.py", "experiments/train_rl.py"])
def test_ctrl_c_while_torch_loads_is_quiet(script):
    code = f"""
import os, runpy, sys
sys.path.insert(0, {str((ROOT / script).parent)!r})
sys.addaudithook(lambda e, x: e == "import" and x[0] == "torch.nn" and os.kill(os.getpid(), 2))
runpy.run_path({str(ROOT / script)!r})
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (130, "")


def test_a_gpu_that_does_not_work_is_passed_over(monkeypatch, capsys):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)

    def too_old(*_, **__):
        raise RuntimeError("The NVIDIA driver on your system is too old\nPlease update it")

    monkeypatch.setattr(torch.nn.LSTM, "to_empty", too_old)
    assert CommonSettings().set_up().type == "cpu"
    (line,) = capsys.readouterr().err.splitlines()
    assert "CPU" in line and "too old" in line
    with pytest.raises(InputError, match="too old.*--device cpu"):
        CommonSettings(device="cuda").set_up()


def test_each_process_tries_only_its_own_gpu(monkeypatch):
    tried = []
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr("tinyreasoner.run.devices._why_unusable", tried.append)
    for name, value in {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "LOCAL_RANK": "1"}.items():
        monkeypatch.setenv(name, value)
    assert [CommonSettings().set_up()] == tried == [torch.device("cuda:1")]


def test_lack_of_memory_is_one_line():
    for allocate in (bytearray, torch.empty):
        with pytest.raises(SystemExit, match="out of memory"), one_line_errors():
            allocate(2**60)


def test_a_checkpoint_that_another_program_holds_does_not_end_the_run(
    tmp_path, monkeypatch, capsys
):
    replace, refusals = Path.replace, []

    def held_open(partial, path):
        log = tmp_path / "metrics.jsonl"
        if log.exists() and len(refusals) < 25:  # through one whole save, and into the next
            refusals.append(path)
            raise PermissionError(13, "Access is denied")
        return replace(partial, path)

    monkeypatch.setattr(Path, "replace", held_open)
    monkeypatch.setattr(time, "sleep", lambda _: None)
    run_main(*TINY, "--steps", 2, "--save-every", 1, "--out", tmp_path)
    said = capsys.readouterr().err
    assert "step 1 is not saved" in said and "step 2 is not" not in said and "saved step 2" in said


def test_a_checkpoint_with_a_hole_in_it_is_refused(tmp_path):
    contents = bytearray((ROOT / "models/sft_model.pt").read_bytes())
    contents[len(contents) // 2] ^= 1
    (tmp_path / "a.pt").write_bytes(contents)
    with pytest.raises(InputError, match="damaged"):
        load(tmp_path / "a.pt")


def test_a_torch_that_would_run_a_checkpoints_code_loads_none(monkeypatch):
    monkeypatch.setattr(torch, "__version__", type(torch.__version__)("2.9.1+cpu"))
    with pytest.raises(InputError, match="before torch 2.10"):
        load()


@pytest.mark.parametrize("words", [["-4+9"], ["--", "-4+9"], ["-4+9", "--top-k", "1"]])
def test_a_question_may_start_with_a_minus(words, capsys):
    run_main("sample.py", "--json", *words)
    reply = json.loads(capsys.readouterr().out)
    assert (reply["prompt"], reply["answer"]) == ("-4+9", "5")


def test_extreme_numbers(shipped, tmp_path):
    for name in ("--learning-rate", "--weight-decay", "--noise-std"):
        with pytest.raises(SystemExit, match=f"{name} must be from 0 to"):
            run_main(*TINY, name, 1e200, "--out", tmp_path)
    assert shipped.sample("2+3", temperature=1e-44) == shipped.sample("2+3", temperature=0)
    (tmp_path / "a.json").write_text('{"steps": 4.0}', "utf-8")
    assert repr(resolve(Settings, {"config": str(tmp_path / "a.json")}).steps) == "4"


@pytest.mark.parametrize("allocate", [bytearray, torch.empty])
@pytest.mark.parametrize("step", ["torch.load", "tinyreasoner.model.checkpoint.TinyReasonerModel"])
def test_lack_of_memory_is_not_blamed_on_the_checkpoint(step, allocate, monkeypatch):
    monkeypatch.setattr(step, lambda *_, **__: allocate(2**60))
    with pytest.raises(SystemExit, match="out of memory"), one_line_errors():
        load()


def test_the_last_weights_are_kept_though_the_resume_file_is_held(tmp_path, monkeypatch):
    replace, written = Path.replace, []

    def held_open(partial, path):
        if (tmp_path / "metrics.jsonl").exists():
            if path.name == "resume.pt":
                raise PermissionError(13, "Access is denied")
            written.append(path.name)
        return replace(partial, path)

    monkeypatch.setattr(Path, "replace", held_open)
    monkeypatch.setattr(time, "sleep", lambda _: None)
    with pytest.raises(SystemExit, match="resume.pt"):
        run_main(*TINY, "--steps", 1, "--out", tmp_path)
    assert written == ["model.pt"]
