"""Every algorithm on one budget, on two tasks: the table of docs/algorithms.md.

python experiments/study_algorithms.py
"""

import argparse
from pathlib import Path
from typing import NamedTuple

from tinyreasoner.errors import one_line_errors

from reporting import results
from studies import command, recipes
from studies.jobs import Job, run_all, seeded, starting_from, words


class Task(NamedTuple):
    sft: str
    questions: str  # for training on, and with --wordings held-out for the test
    budget: str


TASKS = {
    "operations": Task("--wordings basic", "--tasks operations --max-len 160", "--steps 40"),
    "signs": Task(recipes.SIGNS_SFT, recipes.SIGNS, f"{recipes.RL} --steps 120"),
}
RL, PREFERENCE = "experiments/train_rl.py", "experiments/train_preference.py"
VARIANTS = {
    "grpo": RL,
    "grpo, no KL": f"{RL} --kl-weight 0",
    **{name: f"{RL} --algorithm {name}" for name in ("dr-grpo", "rloo", "opmd", "ppo")},
    **{name: f"{RL} --algorithm {name}" for name in ("reinforce++", "mix")},
    **{name: f"{PREFERENCE} --algorithm {name}" for name in ("dpo", "bco")},
    "grpo, LoRA rank 4": f"{RL} --lora 4",
}


def study(name: str, arguments: argparse.Namespace) -> dict[str, list[Path]]:
    """Each seed has its own SFT start, which all the algorithms share."""
    task, out, seeds = TASKS[name], arguments.out / name, range(arguments.seeds)
    test = words(f"{task.questions} --wordings held-out --count {arguments.count}")
    sft_steps = f"--steps {arguments.sft_steps}" if arguments.sft_steps else ""
    starts = seeded(Job(out / "start", words(f"train_sft.py {task.sft} {sft_steps}"), test), seeds)
    runs = run_all({"the SFT start": starts}, arguments)

    steps, jobs = f"--steps {arguments.steps}" if arguments.steps else "", {}
    for variant, own in VARIANTS.items():
        job = Job(out / variant, words(f"{own} {task.questions} {task.budget} {steps}"), test)
        jobs[variant] = starting_from(starts, seeded(job, seeds))
    return runs | run_all(jobs, arguments)


def main() -> None:
    flags = command.parser(__doc__, out="runs/algorithms", seeds=3)
    flags.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    flags.add_argument("--steps", type=command.count, help="if not each task's own")
    flags.add_argument("--sft-steps", type=command.count, help="likewise")
    flags.add_argument("--count", type=command.count, default=1000, help="questions to evaluate on")
    arguments = flags.parse_args()
    header = [""]
    rows: dict[str, list[str]] = {}
    for task in arguments.tasks:
        header += [task, "range", "CPU s"]
        for name, folders in study(task, arguments).items():
            cells = *results.spread(results.accuracies(folders))[:2], results.cpu_seconds(folders)
            rows.setdefault(name, [name]).extend(cells)
    print(results.markdown(header, list(rows.values())))


if __name__ == "__main__":
    with one_line_errors():
        main()
