"""The two loops, and runs that are stopped and resumed."""

import json
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace

import train_grpo
import train_sft
from tinyreasoner import InputError, load, replay, rewards, transcript
from tinyreasoner.example import Example
from tinyreasoner.model import checkpoint
from tinyreasoner.paths import SHIPPED_MODEL
from tinyreasoner.run.batches import Batches, by_length
from tinyreasoner.run.folder import Run, source_version
from tinyreasoner.run.settings import CommonSettings

import pytest
import torch
from conftest import command, run_main

SMALL = {"steps": 6, "batch_size": 3, "tasks": "operations", "threads": 1, "device": "cpu"}


def sft(out, **changes):
    return train_sft.Settings(out=str(out), **SMALL | {"hidden_size": 16} | changes)


def grpo(out, **changes):
    noisy = {"init": str(SHIPPED_MODEL), "noise_std": 0.25, "max_len": 160, "group_size": 4}
    return train_grpo.Settings(out=str(out), **SMALL | noisy | changes)


both = pytest.mark.parametrize(
    ("main", "settings"), [(train_sft.main, sft), (train_grpo.main, grpo)], ids=["sft", "grpo"]
)


def metrics(folder):
    lines = map(json.loads, (folder / "metrics.jsonl").read_text(encoding="utf-8").splitlines())
    return [{k: v for k, v in line.items() if "seconds" not in k} for line in lines]


def assert_same_run(first, second):
    weights = [load(folder / "model.pt")[0].state_dict() for folder in (first, second)]
    torch.testing.assert_close(*weights, atol=0, rtol=0)
    assert metrics(first) == metrics(second)


def stop_at(monkeypatch, step, how):
    """Crash or signal once, as this step is logged. Return a list that gathers the logged steps."""
    done, log = [], Run.log

    def stopping_log(run, *shown, **others):
        done.append(run.step)
        figures = log(run, *shown, **others)
        if len(done) == step:
            sys.exit() if how == "crash" else signal.raise_signal(getattr(signal, how))
        return figures

    monkeypatch.setattr(Run, "log", stopping_log)
    return done


@pytest.mark.parametrize("no_copy", [False, True])
def test_sft_learns_a_file(tmp_path, no_copy):
    data = tmp_path / "rows.jsonl"
    data.write_text(json.dumps({"prompt": "q", "completion": "Answer: 1"}), encoding="utf-8")
    train_sft.main(
        sft(tmp_path, data=str(data), tasks="", steps=60, learning_rate=0.03, no_copy=no_copy)
    )
    assert (metrics(tmp_path)[0]["exact"], metrics(tmp_path)[-1]["exact"]) == (0, 1)
    config = json.loads((tmp_path / "config.json").read_text(encoding="utf-8"))
    assert config["recurrent_step"] == "plain PyTorch" and config["model"]["copy"] != no_copy
    assert config.keys() >= {"commit", "edited"}


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_the_commit_is_recorded_and_so_is_an_edit(tmp_path, monkeypatch):
    def git(*words):
        return subprocess.check_output(["git", *words], cwd=tmp_path, text=True).strip()

    monkeypatch.setattr("tinyreasoner.run.folder.ROOT", tmp_path)
    assert source_version() == {"commit": None, "edited": None}
    (tmp_path / "a.py").write_text("1", encoding="utf-8")
    git("init", "-q"), git("add", ".")
    git("-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "a")
    assert source_version() == {"commit": git("rev-parse", "HEAD"), "edited": False}
    (tmp_path / "a.py").write_text("22", encoding="utf-8")
    assert source_version() == {"commit": git("rev-parse", "HEAD"), "edited": True}


def test_a_grpo_update_favours_the_better_reply(model, scripted):
    rollouts = [scripted("q", f"Answer: {n}[EOS]", noise_std=0.1) for n in (1, 2)]
    before = replay(model, rollouts).sum(dim=1)
    loss, kl = train_grpo.backward(model, model, rollouts, torch.tensor([1.0, -1.0]), grpo("out"))
    assert abs(loss) < 1e-5 and kl == 0  # the ratio is 1
    torch.optim.SGD(model.parameters(), lr=0.1).step()
    gain = replay(model, rollouts).sum(dim=1) - before
    assert gain[0] > 0 > gain[1]


@both
@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM", "crash"])
def test_a_resumed_run_is_bit_identical(main, settings, stop, tmp_path, monkeypatch):
    main(settings(tmp_path / "whole"))
    assert any(line["gradient_norm"] for line in metrics(tmp_path / "whole")[3:])
    done = stop_at(monkeypatch, 3, stop)
    with pytest.raises(SystemExit):
        main(settings(tmp_path / "broken", save_every=2))
    main(settings(tmp_path / "broken", resume=True))
    assert done == ([1, 2, 3, 3, 4, 5, 6] if stop == "crash" else [1, 2, 3, 4, 5, 6])
    assert_same_run(tmp_path / "whole", tmp_path / "broken")


def test_a_killed_process_resumes(tmp_path):
    flags = ["--steps", 60, "--batch-size", 2, "--hidden-size", 16, "--wordings", "basic"]
    start = ["train_sft.py", *flags, "--threads", 1, "--device", "cpu", "--save-every", 1]
    run_main(*start, "--out", tmp_path / "whole")
    log = tmp_path / "killed" / "metrics.jsonl"
    with subprocess.Popen(command(*start, "--out", log.parent)) as process:
        while process.poll() is None and not (log.exists() and log.stat().st_size > 300):
            time.sleep(0.01)
        process.kill()
    run_main(*start, "--out", log.parent, "--resume")
    assert_same_run(tmp_path / "whole", log.parent)


def test_a_run_is_never_lost_by_accident(tmp_path):
    first = sft(tmp_path / "run")
    train_sft.main(first)
    saved = {path: path.read_bytes() for path in (tmp_path / "run").iterdir()}
    for changes, message in [
        ({}, "holds a run"),
        ({"resume": True, "seed": 5}, "--seed was 0 and is now 5"),
        ({"resume": True, "overwrite": True}, "choose one"),
        ({"resume": True, "out": str(tmp_path / "typo")}, "nothing to resume"),
        ({"overwrite": True, "tasks": "poetry"}, "no family called"),
        ({"overwrite": True, "init": "absent.pt"}, "no checkpoint"),
        ({"overwrite": True, "device": "cuda:99"}, "--device"),
        ({"overwrite": True, "max_len": 8}, "too short"),
        ({"overwrite": True, "steps": 0}, "--steps must be at least 1"),
        ({"overwrite": True, "learning_rate": float("nan")}, "--learning-rate"),
        ({"out": str(SHIPPED_MODEL.parent)}, "shipped models"),
    ]:
        with pytest.raises(InputError, match=message):
            train_sft.main(replace(first, **changes))
    with pytest.raises(InputError, match="cannot resume"):
        train_grpo.main(grpo(tmp_path / "run", resume=True))
    assert saved == {path: path.read_bytes() for path in (tmp_path / "run").iterdir()}
    train_sft.main(replace(first, overwrite=True, steps=2))
    assert [line["step"] for line in metrics(tmp_path / "run")] == [1, 2]


def test_resuming_notices_changed_data(tmp_path):
    data = tmp_path / "text.txt"
    data.write_text("one", encoding="utf-8")
    train_sft.main(sft(tmp_path, data=str(data), tasks=""))
    data.write_text("two", encoding="utf-8")
    with pytest.raises(InputError, match="checksum of --data"):
        train_sft.main(sft(tmp_path, data=str(data), tasks="", resume=True))


@both
def test_divergence_stops_the_run_and_keeps_a_good_checkpoint(main, settings, tmp_path):
    with pytest.raises(InputError, match="not finite"):
        main(settings(tmp_path, learning_rate=1e30, steps=50))
    assert checkpoint.read(tmp_path / "resume.pt")["training"]["step"] == 0
    assert all(p.isfinite().all() for p in load(tmp_path / "model.pt")[0].parameters())


def test_a_long_stretch_of_ties_gets_a_warning(tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(rewards.REWARDS, "right", lambda *_: False)
    train_grpo.main(grpo(tmp_path, steps=22, batch_size=1, temperature=0.5))
    assert capsys.readouterr().err.count("tied for 20 steps") == 1


def test_an_epoch_sees_each_row_once(tmp_path):
    (tmp_path / "a.txt").write_text("\n".join("abcdef"), encoding="utf-8")
    batches = Batches(CommonSettings(data=str(tmp_path / "a.txt")), "test", 4, demonstrated=True)
    seen = [row.prompt for step in (1, 2, 3) for row in batches[step]]
    assert sorted(seen[:6]) == sorted(seen[6:]) == list("abcdef") and seen[:6] != seen[6:]


def test_a_derailed_reply_teaches_only_its_start_and_to_stop(tokenizer):
    row = transcript.encode(Example("q", completion="Answer: 12"), tokenizer)
    for seed in range(50):
        ids, mask = transcript.derail(row, tokenizer, random.Random(seed))
        learnt = tokenizer.decode(token for token, is_learnt in zip(ids[1:], mask) if is_learnt)
        assert len(mask) == len(ids) - 1 and mask[-2:] == [False, True]
        assert learnt.endswith("[EOS]") and "Answer: 12".startswith(learnt[:-5])


def test_by_length():
    assert list(by_length([5, 90, 6, 7, 8], int, 21)) == [[90], [8, 7], [6, 5]]
    assert list(by_length([5, 90, 6], int, 1000)) == [[90], [6, 5]]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_full_disk_leaves_a_run_that_resumes(tmp_path):
    import resource

    train_sft.main(sft(tmp_path / "whole"))
    # The first checkpoint fits. The next, with the optimizers' state, does not.
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    room = (tmp_path / "whole" / "resume.pt").stat().st_size * 3 // 4
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(OSError, match="resume.pt"):
            train_sft.main(sft(tmp_path / "full", save_every=2))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    train_sft.main(sft(tmp_path / "full", resume=True))
    assert_same_run(tmp_path / "whole", tmp_path / "full")


def test_showing_a_group_changes_nothing(tmp_path, capsys):
    train_grpo.main(grpo(tmp_path / "quiet", steps=2, batch_size=8))
    train_grpo.main(grpo(tmp_path / "shown", steps=2, batch_size=8, show_group=2))
    assert_same_run(tmp_path / "quiet", tmp_path / "shown")
    rows = re.findall(r"^ +([01]) +([-+]\S+) +(\S+) -> (\S+) ", capsys.readouterr().err, re.M)
    assert len(rows) == 4 and all((reward == "1") == (float(a) > 0) for reward, a, _, _ in rows)
    assert any(before != after for _, _, before, after in rows)
