"""Does hidden-state noise explore better than temperature? The tables of docs/noise.md.

    python experiments/study_noise.py

Each method's one dial is tuned over three values on seeds 100 and 101, and reported on others.
"""

import argparse
import shlex
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

from lab import command, figures, practice, results
from lab.jobs import Job, run_all

from tinyreasoner.errors import one_line_errors

SFT = {"operations": "--wordings basic", "stories": "--tasks stories --max-len 220"}
RL = {"operations": "--max-len 90 --steps 40", "stories": "--max-len 190 --steps 30"}
BUDGET = "--batch-size 8 --learning-rate 1e-3 --kl-weight 0"
STARTS = {"smoothed": "--label-smoothing 0.01", "sharp": "--label-smoothing 0"}
SIGMAS = 0.03, 0.1, 0.3
TUNING_SEEDS = 100, 101


class Method(NamedTuple):
    flags: str  # of train_rl.py, with {} for the dial
    values: tuple[float, ...]
    tuned: bool = True  # or else every value is reported
    remedy: bool = False  # an attempt to make noise win, made from the smoothed start alone


METHODS = {
    "none": Method("--noise-std {}", (0,), tuned=False),
    "temperature": Method("--noise-std 0 --temperature {}", (1.25, 1.5, 2)),
    "noise": Method("--noise-std {}", SIGMAS, tuned=False),
    "clean replay": Method("--noise-std {} --clean-replay", (0.1,), tuned=False),
    "question only": Method("--noise-shape question --noise-std {}", (0.1, 0.3, 1)),
    "adapted to untied": Method("--untied-target {}", (0.2, 0.4, 0.6), remedy=True),
    "scaled to spread": Method("--noise-shape spread --noise-std {}", SIGMAS, remedy=True),
    "half of each group": Method("--noise-shape half --noise-std {}", SIGMAS, remedy=True),
    "SFT under noise": Method("--noise-std {}", SIGMAS, remedy=True),
}


class Study:
    """One task's runs."""

    def __init__(self, task: str, arguments: argparse.Namespace) -> None:
        self.task, self.arguments, self.folder = task, arguments, arguments.out / task
        self.train_file, test_file = practice.write_questions(task, self.folder, arguments.count)
        self.test = ["--data", str(test_file), *RL[task].split()[:2]]

    def run(self, jobs: list[Job]) -> None:
        run_all(jobs, *command.workers(self.arguments))

    def sft(self, start: str, flags: str, steps: int, *more: str) -> Job:
        line = shlex.split(f"train_sft.py {SFT[self.task]} {flags} --steps {steps}")
        return Job(self.folder / "starts" / start, [*line, *more], [*self.test, "--pass-at", "8"])

    def weights(self, start: str) -> str:
        return str(self.folder / "starts" / start / "model.pt")

    def rl(self, start: str, method: str, value: float, seed: int) -> Job:
        flags = f"{RL[self.task]} {BUDGET} {METHODS[method].flags.format(value)} --seed {seed}"
        line = ["experiments/train_rl.py", *shlex.split(f"{flags} {self.arguments.flags}")]
        init = self.weights(f"noise {value}" if method == "SFT under noise" else start)
        test = self.test if seed in TUNING_SEEDS else [*self.test, "--pass-at", "8"]
        folder = self.folder / start / f"{method} {value}" / f"seed-{seed}"
        return Job(folder, [*line, "--init", init, "--data", str(self.train_file)], test)

    def make_starts(self) -> None:
        steps, init = self.arguments.sft_steps, ("--init", self.weights("smoothed"), "--seed", "1")
        self.run([self.sft(start, flags, steps) for start, flags in STARTS.items()])
        noisy = "--learning-rate 2e-3 --noise-std {}"
        self.run([self.sft(f"noise {s}", noisy.format(s), steps // 5 + 1, *init) for s in SIGMAS])

    def tune(self, start: str, method: str) -> float:
        values = METHODS[method].values
        jobs = {v: [self.rl(start, method, v, seed) for seed in TUNING_SEEDS] for v in values}
        self.run([job for seeds in jobs.values() for job in seeds])
        return max(values, key=lambda v: mean(results.accuracies([job.folder for job in jobs[v]])))

    def compare(self, start: str) -> dict[str, list[Path]]:
        """The folders of each row of a table. A star marks a value that tuning chose."""
        jobs = {}
        for name, method in METHODS.items():
            if name in self.arguments.methods and (start == "smoothed" or not method.remedy):
                best = self.tune(start, name) if len(method.values) > 1 else None
                for value in [best or 0] if method.tuned else method.values:
                    label = f"{name} {value or ''}{'*' * (value == best)}".strip()
                    seeds = range(self.arguments.seeds)
                    jobs[label] = [self.rl(start, name, value, seed) for seed in seeds]
        self.run([job for seeds in jobs.values() for job in seeds])
        return {label: [job.folder for job in seeds] for label, seeds in jobs.items()}


def table(start: Path, runs: results.Variants) -> str:
    def pass_at_8(folders: list[Path]) -> str:
        return f"{100 * median(results.recorded(folders, 'pass_at', 'accuracy')):.1f}"

    rows = [
        ["the start", f"{results.accuracies([start])[0]:.1f}", "", "", pass_at_8([start]), "", ""]
    ]
    for name, folders in runs.items():
        untied = median(100 * results.curve(folder, "untied").mean() for folder in folders)
        others = pass_at_8(list(folders)), f"{untied:.0f}", results.cpu_seconds(folders)
        rows.append([name, *results.spread(results.accuracies(folders)), *others])
    header = "", "accuracy", "range", "95% interval", "pass@8", "untied", "CPU s"
    return results.markdown(header, rows)


def main() -> None:
    flags = command.parser(__doc__, out="runs/noise", seeds=10)
    flags.add_argument("--tasks", nargs="+", choices=SFT, default=list(SFT))
    flags.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    flags.add_argument("--sft-steps", type=command.count, default=400)
    flags.add_argument("--count", type=command.count, default=160, help="questions to test on")
    flags.add_argument("--flags", default="", help="more flags for every train_rl.py")
    arguments, panels = flags.parse_args(), {}
    for task in arguments.tasks:
        study = Study(task, arguments)
        study.make_starts()
        for start in STARTS:
            runs = study.compare(start)
            print(f"\n### {task.capitalize()}, from the {start} start\n")
            print(table(study.folder / "starts" / start, runs), flush=True)
            if start == "smoothed":
                panels[task] = {name: results.accuracies(runs[name]) for name in runs}
    figures.seeds(panels, arguments.out / "noise.png")


if __name__ == "__main__":
    with one_line_errors():
        main()
