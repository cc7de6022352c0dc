"""What training costs on a CPU: the copy head, GRPO against TRL, memory, and two processes.

    python benchmarks/training.py runs/quick/sft/model.pt --trl-python .venv-trl/bin/python

TRL has its own environment: docs/performance.md says how to make it.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from tinyreasoner import Sampler, TinyReasonerModel, load, tasks
from tinyreasoner.paths import ROOT
from tinyreasoner.transcript import Demonstration

import torch
from timing import peak_megabytes, run_python, side_by_side

sys.path.append(str(ROOT))
import train_grpo  # noqa: E402
import train_sft  # noqa: E402


def copy_head(checkpoint: str) -> None:
    """Forward and backward on 32 rows of 128 tokens, of which half are targets, or all."""
    settings = load(checkpoint)[0].settings
    models = {
        name: TinyReasonerModel(**settings | {"copy": name == "copy"}) for name in ("copy", "plain")
    }
    for targets in (64, 128):
        mask = [False] * (128 - targets) + [True] * targets
        rows = [Demonstration(ids, mask) for ids in torch.randint(12, 108, (32, 129)).tolist()]
        rest = rows, train_sft.Settings(), torch.Generator()
        steps = {name: partial(train_sft.backward, model, *rest) for name, model in models.items()}
        times = side_by_side(steps, rounds=11)
        ratio = times["copy"] / times["plain"]
        print(f"copy head, {targets} targets a row: {ratio:.2f}x the plain LSTM")


def against_trl(checkpoint: str, python: str, out: Path) -> None:
    """The first updates of a real run, which are its slowest, against TRL at the same lengths."""
    model, tokenizer = load(checkpoint)
    prompts = [tasks.generate(str(seed), {"operations": 1}, "basic").prompt for seed in range(160)]
    replies = Sampler(model, tokenizer).generate(
        prompts, 8, noise_std=train_grpo.Settings.noise_std
    )
    lengths = torch.tensor([len(r.ids) - r.reply_start - 1 for r in replies]).view(-1, 128).float()
    # TRL runs every row to its batch's longest reply, so that one decides its cost.
    longest, mean = int(lengths.amax(dim=1).median()), int(lengths.mean().round())
    parameters = sum(parameter.numel() for parameter in model.parameters())
    command, theirs = [python, str(Path(__file__).with_name("trl_update.py"))], []
    for reply_tokens in (longest, mean):
        sizes = {"parameters": parameters, "prompts": prompts, "reply_tokens": reply_tokens}
        printed = subprocess.check_output(command, input=json.dumps(sizes), text=True)
        print(f"TRL, with no KL term: {printed.splitlines()[-1]}")
        theirs.append(json.loads(printed.splitlines()[-1])["seconds"])

    flags = ["--init", checkpoint, "--wordings", "basic", "--device", "cpu", "--overwrite"]
    for kl_weight in (0, train_grpo.Settings.kl_weight):
        run_python("train_grpo.py", *flags, "--kl-weight", kl_weight, "--steps", 20, "--out", out)
        lines = map(json.loads, (out / "metrics.jsonl").read_text(encoding="utf-8").splitlines())
        ours = statistics.mean([sum(line[k] for k in line if "seconds" in k) for line in lines][1:])
        print(f"ours, --kl-weight {kl_weight}: {ours:.3f} s, {theirs[0] / ours:.1f}x as fast")
        print(f"  if all of TRL's replies had the mean length: {theirs[1] / ours:.1f}x")


def longest_update(checkpoint: str) -> None:
    """The worst case: all 16 x 8 rollouts fill 1,024 tokens, and every one is replayed."""
    model, tokenizer = load(checkpoint)
    rollouts = Sampler(model, tokenizer, dispatch=lambda *_: "0" * 100).generate(
        [f"What is {n} + 1?" for n in range(16)], 8, 1024, 3.0, noise_std=0.1, stop_at_eos=False
    )
    for rollout in rollouts:
        rollout.finish = "eos"
    train_grpo.backward(model, model, rollouts, torch.randn(128), train_grpo.Settings())


def two_ranks(checkpoint: str, out: Path) -> None:
    """Rows a second. A one-step run's time is taken off, for starting and evaluating."""
    options = "--wordings", "basic", "--init", checkpoint, "--device", "cpu", "--overwrite"

    def seconds(script: str, ranks: int, steps: int) -> float:
        launcher = f"-m torch.distributed.run --nproc-per-node {ranks} --master-addr 127.0.0.1"
        began = time.perf_counter()
        run_python(*launcher.split(), script, *options, "--steps", steps, "--out", out)
        return time.perf_counter() - began

    for script, steps in ("train_sft.py", 100), ("train_grpo.py", 40):
        one, two = (seconds(script, ranks, steps) - seconds(script, ranks, 1) for ranks in (1, 2))
        print(f"{script}: two ranks do {2 * one / two:.2f}x the rows a second of one")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=lambda path: str(Path(path).resolve()))
    parser.add_argument("--trl-python", help="the Python that has TRL; without it, TRL is skipped")
    parser.add_argument("--only", choices=["head", "trl", "memory", "ranks", "longest-update"])
    arguments = parser.parse_args()
    checkpoint, only = arguments.checkpoint, arguments.only
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    if only == "longest-update":
        longest_update(checkpoint)
        print(peak_megabytes())
    if only in (None, "head"):
        copy_head(checkpoint)
    if only in (None, "memory"):
        peak = float(run_python(__file__, checkpoint, "--only", "longest-update"))
        print(f"GRPO update at max_len 1,024: {peak:.0f} MB at its peak")
    with tempfile.TemporaryDirectory() as folder:
        if only in (None, "trl") and arguments.trl_python:
            against_trl(checkpoint, arguments.trl_python, Path(folder))
        if only in (None, "ranks"):
            two_ranks(checkpoint, Path(folder))


if __name__ == "__main__":
    main()
