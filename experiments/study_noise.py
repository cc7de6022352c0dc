"""Does hidden-state noise explore better than temperature? The tables of docs/noise.md.

    python experiments/study_noise.py

Each method's one dial is tuned over three values on seeds 100 and 101, and reported on others.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

from tinyreasoner.errors import one_line_errors

from lab import command, practice, results
from lab.jobs import Job, run_all, seeded, words

SFT = {"operations": "--wordings basic", "stories": "--tasks stories --max-len 220"}
RL = {"operations": "--max-len 90 --steps 30", "stories": "--max-len 190 --steps 20"}
BUDGET = "--batch-size 8 --learning-rate 1e-3 --kl-weight 0"
HEAT = "--noise-std 0 --temperature {}"
STARTS = {"smoothed": "--label-smoothing 0.01", "sharp": "--label-smoothing 0"}
SIGMAS, TEMPERATURES = (0.03, 0.1, 0.3), (1.25, 1.5, 2)
TUNING_SEEDS = 100, 101


class Method(NamedTuple):
    flags: str  # of train_rl.py, with {} for the dial
    values: tuple[float, ...]
    remedy: bool = False  # an attempt to make noise win, made from the smoothed start alone
    init: str = ""  # a start that has had more SFT, with {} for the dial


METHODS = {
    "none": Method("--noise-std {}", (0,)),
    "temperature": Method(HEAT, TEMPERATURES),
    "noise": Method("--noise-std {}", SIGMAS),
    "clean replay": Method("--noise-std {} --clean-replay", (0.1,)),
    "question only": Method("--noise-shape question --noise-std {}", (0.3,)),
    "adapted to untied": Method("--untied-target {}", (0.2, 0.4, 0.6), remedy=True),
    "scaled to spread": Method("--noise-shape spread --noise-std {}", SIGMAS, remedy=True),
    "half of each group": Method("--noise-shape half --noise-std {}", SIGMAS, remedy=True),
    "SFT under noise": Method("--noise-std {}", SIGMAS, remedy=True, init="noise {}"),
    # Controls for that one, which also has more SFT than the rest.
    "noise in SFT alone": Method("--noise-std 0", SIGMAS, remedy=True, init="noise {}"),
    "more SFT, temperature": Method(HEAT, TEMPERATURES, remedy=True, init="noise 0"),
}
REPORTED = "none", "temperature", "noise"


class Study:
    """One task's runs."""

    def __init__(self, task: str, arguments: argparse.Namespace) -> None:
        self.task, self.arguments, self.folder = task, arguments, arguments.out / task
        self.train_file, test_file = practice.write_questions(task, self.folder, arguments.count)
        self.test = ["--data", str(test_file), *RL[task].split()[:2]]

    def sft(self, start: str, flags: str, *more: str) -> list[Job]:
        line = [*words(f"train_sft.py {SFT[self.task]} {flags}"), *more]
        return [Job(self.folder / "starts" / start, line, [*self.test, "--pass-at", "8"])]

    def weights(self, start: str) -> str:
        return str(self.folder / "starts" / start / "model.pt")

    def rl(self, start: str, method: str, value: float, seeds: Sequence[int]) -> list[Job]:
        flags = f"{RL[self.task]} {BUDGET} {METHODS[method].flags.format(value)}"
        init = self.weights(METHODS[method].init.format(value) or start)
        line = words(f"experiments/train_rl.py {flags} {self.arguments.flags}")
        line += ["--init", init, "--data", str(self.train_file)]
        test = self.test if seeds == TUNING_SEEDS else [*self.test, "--pass-at", "8"]
        return seeded(Job(self.folder / start / f"{method} {value}", line, test), seeds)

    def methods_from(self, start: str) -> dict[str, Method]:
        return {
            name: method
            for name, method in METHODS.items()
            if name in self.arguments.methods and (start == "smoothed" or not method.remedy)
        }

    def make_starts(self) -> list[str]:
        """Train only what the chosen methods start from. Return the starts that get a table."""
        starts = [start for start in STARTS if self.methods_from(start)]
        steps, seed = self.arguments.sft_steps, self.arguments.sft_seed
        first = f"--steps {steps} --seed {seed}"
        run_all({n: self.sft(n, f"{STARTS[n]} {first}") for n in starts}, self.arguments)

        methods = self.methods_from("smoothed").values()
        wanted = {method.init.format(value) for method in methods for value in method.values}
        sigmas = [sigma for sigma in (0, *SIGMAS) if f"noise {sigma}" in wanted]
        more = f"--steps {steps // 5 + 1} --seed {seed + 1} --learning-rate 2e-3 --noise-std"
        init = "--init", self.weights("smoothed")
        run_all({s: self.sft(f"noise {s}", f"{more} {s}", *init) for s in sigmas}, self.arguments)
        return starts

    def tune(self, start: str, method: str) -> float:
        jobs = {v: self.rl(start, method, v, TUNING_SEEDS) for v in METHODS[method].values}
        runs = run_all(jobs, self.arguments)
        return max(runs, key=lambda value: mean(results.accuracies(runs[value])))

    def compare(self, start: str) -> dict[str, list[Path]]:
        """The folders of each row of a table."""
        jobs = {}
        for name, method in self.methods_from(start).items():
            value = self.tune(start, name) if method.values[1:] else method.values[0]
            jobs[f"{name} {value or ''}".strip()] = self.rl(
                start, name, value, range(self.arguments.seeds)
            )
        return run_all(jobs, self.arguments)


def table(runs: results.Variants) -> str:
    rows = []
    for name, folders in runs.items():
        passed = median(100 * results.record(folder)["pass_at"]["accuracy"] for folder in folders)
        cells = [name, *results.spread(results.accuracies(folders)), f"{passed:.1f}"]
        if name != "the start":
            untied = median(100 * results.curve(folder, "untied").mean() for folder in folders)
            cells += [f"{untied:.0f}", results.cpu_seconds(folders)]
        rows.append(cells)
    header = "", "accuracy", "range", "95% interval", "pass@8", "untied", "CPU s"
    return results.markdown(header, rows)


def main() -> None:
    flags = command.parser(__doc__, out="runs/noise", seeds=10)
    flags.add_argument("--tasks", nargs="+", choices=SFT, default=list(SFT))
    flags.add_argument("--methods", nargs="+", choices=METHODS, default=REPORTED)
    flags.add_argument("--sft-steps", type=command.count, default=400)
    flags.add_argument("--sft-seed", type=int, default=0)
    flags.add_argument("--count", type=command.count, default=120, help="questions to test on")
    flags.add_argument("--flags", default="", help="more flags for every train_rl.py")
    arguments = flags.parse_args()
    for task in arguments.tasks:
        study = Study(task, arguments)
        for start in study.make_starts():
            runs = {"the start": [study.folder / "starts" / start]} | study.compare(start)
            print(f"\n### {task.capitalize()}, from the {start} start\n\n{table(runs)}", flush=True)


if __name__ == "__main__":
    with one_line_errors():
        main()
