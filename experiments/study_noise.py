"""Does hidden-state noise explore better than temperature? The tables of docs/noise.md.

    python experiments/study_noise.py

Each method's one setting is tuned on seeds 100 and 101, and on puzzles of the kind trained on.
It is reported on seeds from 200, and on held-out puzzles. Every seed has its own SFT start.
"""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from tinyreasoner.errors import one_line_errors
from tinyreasoner.run.batches import QuestionSettings, questions_to_score

from reporting import results
from studies import command, recipes
from studies.jobs import Job, run_all, seeded, starting_from, words


class Method(NamedTuple):
    grpo: str  # its flags, with {} for the setting that is tuned
    values: tuple[float, ...]
    noisy_sft: bool = False


SIGMAS = 0.03, 0.1, 0.3
METHODS = {
    "none": Method("--noise-std {}", (0,)),
    "temperature": Method("--temperature {}", (1.15, 1.3, 1.6)),
    "noise": Method("--noise-std {}", SIGMAS),
    "noise in SFT too": Method("--noise-std {}", SIGMAS, noisy_sft=True),
}
TUNING_SEEDS, FIRST_SEED = (100, 101), 200
GOAL, EVAL_EVERY = 0.8, 10


def train(
    name: str, value: float, seeds: Sequence[int], test: str, arguments: argparse.Namespace
) -> list[Path]:
    """SFT and then GRPO for each seed. Return GRPO's folders."""
    method, out = METHODS[name], arguments.out
    sigma = value if method.noisy_sft else 0
    sft = f"train_sft.py {recipes.SIGNS_SFT} --noise-std {sigma} --steps {arguments.sft_steps}"
    starts = seeded(Job(out / "sft" / f"noise {sigma}", words(sft)), seeds)
    run_all({"sft": starts}, arguments)

    grpo = f"train_grpo.py {recipes.SIGNS} {recipes.GRPO} {method.grpo.format(value)}"
    grpo += f" --steps {arguments.steps} --eval-every {EVAL_EVERY}"
    job = Job(out / "grpo" / f"{name} {value}", words(grpo), words(f"{recipes.SIGNS} {test}"))
    return run_all({"grpo": starting_from(starts, seeded(job, seeds))}, arguments)["grpo"]


def tune(name: str, arguments: argparse.Namespace) -> float:
    if len(values := METHODS[name].values) == 1:
        return values[0]
    test = f"--count {arguments.count}"
    scores = {
        v: mean(results.accuracies(train(name, v, TUNING_SEEDS, test, arguments))) for v in values
    }
    print(f"tuning {name}:", ", ".join(f"{v} gave {score:.1f}" for v, score in scores.items()))
    return max(values, key=scores.__getitem__)


def steps_to_goal(folder: Path) -> int | None:
    evaluations = results.logged(folder, "evaluations.jsonl")
    return next((line["step"] for line in evaluations if line["accuracy"] >= GOAL), None)


def table(heading: str, by_seed: Mapping[str, Sequence[float]]) -> str:
    """Means over the seeds, and how each method differs from the first two, seed by seed."""
    names, rows = list(by_seed), []
    for place, (name, own) in enumerate(by_seed.items()):
        gaps = [results.paired(own, by_seed[names[at]]) if at < place else "" for at in (0, 1)]
        rows.append([name, f"{mean(own):.1f}", f"{min(own):.0f} to {max(own):.0f}", *gaps])
    return results.markdown([heading, "mean", "range", *(f"minus {n}" for n in names[:2])], rows)


def main() -> None:
    flags = command.parser(__doc__, out="runs/noise", seeds=10)
    flags.add_argument("--steps", type=command.count, default=160, help="of GRPO")
    flags.add_argument("--sft-steps", type=command.count, default=250)
    flags.add_argument("--count", type=command.count, default=2000, help="puzzles to test on")
    arguments = flags.parse_args()
    seeds = range(FIRST_SEED, FIRST_SEED + arguments.seeds)
    runs, test = {}, f"--wordings held-out --count {arguments.count}"
    for name in METHODS:
        value = tune(name, arguments)
        runs[f"{name} {value or ''}".strip()] = train(name, value, seeds, test, arguments)

    accuracy = {name: results.accuracies(folders) for name, folders in runs.items()}
    reached = {name: list(map(steps_to_goal, folders)) for name, folders in runs.items()}
    speed = {name: [arguments.steps if n is None else n for n in reached[name]] for name in runs}
    print(f"\n{table('final accuracy', accuracy)}\n\n{table(f'steps to {GOAL:.0%}', speed)}\n")
    never = ", ".join(f"{steps.count(None)} of {name}" for name, steps in reached.items())
    print(f"Runs that never got there count as {arguments.steps} steps: {never}.")
    held_out = QuestionSettings(tasks="signs", wordings="held-out")
    puzzles = {puzzle.prompt for puzzle in questions_to_score(held_out, arguments.count)[0]}
    print(f"Of the {arguments.count} puzzles, {len(puzzles)} differ.")


if __name__ == "__main__":
    with one_line_errors():
        main()
