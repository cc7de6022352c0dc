"""Today's sampler and first run beside an earlier commit's, in CPU time on one thread.

python benchmarks/against.py c65524c

Both sides answer the same questions with that commit's shipped model, and take turns.
"""

import argparse
import itertools
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tinyreasoner import Example, Sampler, evaluation, load, tasks
from tinyreasoner.paths import ROOT

import torch
from timing import peak_megabytes

ROUNDS = 3


def long_questions(count: int) -> list[str]:
    """Word problems of about 250 characters."""
    mix = tasks.parse_weights("problems")
    prompts = (tasks.generate(str(seed), mix).prompt for seed in itertools.count())
    return list(itertools.islice((text for text in prompts if 220 <= len(text) <= 280), count))


def measure(checkpoint: Path, prompts: list[str]) -> dict:
    """This runs in a process of its own, which imports one side's package."""
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    sampler, began = Sampler(*load(checkpoint)), time.process_time()
    replies = evaluation.answer_greedily(sampler, list(map(Example, prompts)))
    figures = {"1,000 greedy replies, s": time.process_time() - began, "their MB": peak_megabytes()}
    began = time.process_time()
    for batch in range(8):
        sampler.generate(prompts[16 * batch : 16 * batch + 16], group_size=8)
    figures["16 x 8 replies, s"] = (time.process_time() - began) / 8
    return {"figures": figures, "replies": [reply.text for reply in replies]}


def run(root: Path, *command: object, given: str = "") -> str:
    environment = os.environ | {"PYTHONPATH": str(root / "src"), "OMP_NUM_THREADS": "1"}
    words = list(map(str, command))
    return subprocess.check_output(words, input=given, cwd=root, env=environment, text=True)


def first_run_seconds(root: Path) -> float:
    """Of the two trainers, as that side's `./run.sh signs` calls them."""
    script = (root / "run.sh").read_text(encoding="utf-8").replace("\\\n", "")
    sft, grpo = [line for line in script.splitlines() if line.startswith("train $")][:2]
    stages = sft, f"{grpo} --init $sft/model.pt"  # and not the recipe's, which is in runs/
    with tempfile.TemporaryDirectory() as runs:
        setup = (
            f'sft={runs}/sft grpo={runs}/grpo; train() {{ {sys.executable} "${{@:2}}" --out $1; }}'
        )
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])  # user and system
        run(root, "bash", "-ec", "\n".join([setup, *stages]))
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def export(commit: str, folder: Path) -> None:
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    subprocess.run(["tar", "x", "-C", folder], input=archive, check=True)


def compare(old: Path) -> None:
    prompts, weights = json.dumps(long_questions(1000)), old / "models/rl_model.pt"
    results: dict[Path, list[dict]] = {old: [], ROOT: []}
    for _, root in itertools.product(range(ROUNDS), results):
        printed = run(root, sys.executable, __file__, "--measure", weights, given=prompts)
        results[root].append(json.loads(printed))
    for name in results[old][0]["figures"]:
        report(
            name, *(statistics.median(r["figures"][name] for r in rs) for rs in results.values())
        )
    same = sum(map(str.__eq__, results[old][0]["replies"], results[ROOT][0]["replies"]))
    print(f"{same} greedy replies are the same")
    report("signs, SFT and GRPO, s", first_run_seconds(old), first_run_seconds(ROOT))


def report(name: str, before: float, after: float) -> None:
    print(f"{name:<26}{before:8.2f} ->{after:8.2f}{before / after:6.1f}x", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit", nargs="?", default="HEAD")
    parser.add_argument("--measure", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        print(json.dumps(measure(arguments.measure, json.load(sys.stdin))))
        return
    with tempfile.TemporaryDirectory() as folder:
        export(arguments.commit, Path(folder))
        compare(Path(folder))


if __name__ == "__main__":
    main()
