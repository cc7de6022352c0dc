"""Does GRPO find a strategy that no demonstration shows? The tables of docs/discovery.md.

python experiments/study_discovery.py signs
"""

import argparse
import re
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from tinyreasoner.capabilities.calculator import calculate
from tinyreasoner.errors import one_line_errors
from tinyreasoner.paths import ROOT
from tinyreasoner.run.batches import QuestionSettings, questions_to_score
from tinyreasoner.tasks.puzzles import SIGNS

from reporting import results
from studies import command, recipes
from studies.jobs import Job, run_all, seeded, starting_from, words


class Recipe(NamedTuple):
    sft: str
    grpo: str
    extend: str = ""  # a file in examples/


RECIPES = {
    "signs": Recipe(recipes.SIGNS_SFT, f"{recipes.SIGNS} --steps 240"),
    "countdown": Recipe(f"{recipes.SFT} --steps 350", "--steps 560 --max-len 240"),
    "guess": Recipe(
        f"{recipes.SFT} --steps 400",
        "--steps 260 --batch-size 64 --group-size 4 --max-len 90 --temperature 1.3",
        "guess_task.py",
    ),
}


def extending(example: str) -> list[str]:
    return ["--extend", str(ROOT / "examples" / example)] if example else []


def best_fixed_list(count: int) -> float:
    """Per cent solved by the best five tries and last guess, chosen with sight of the puzzles."""
    hits = []
    puzzles, _ = questions_to_score(QuestionSettings(tasks="signs", wordings="held-out"), count)
    for puzzle in puzzles:
        target, *numbers = map(int, re.findall(r"-?\d+", puzzle.prompt))
        hits.append(
            {i for i, c in enumerate(SIGNS.candidates(numbers)) if calculate(c) == str(target)}
        )
    lists = combinations(range(9), SIGNS.max_calls + 1)
    return max(100 * sum(not found.isdisjoint(tried) for found in hits) / count for tried in lists)


def study(task: str, arguments: argparse.Namespace) -> dict[str, list[dict]]:
    """Each stage's result for each seed. Every seed starts from its own random weights."""
    recipe, first = RECIPES[task], arguments.first_seed
    seeds = range(first, first + arguments.seeds)
    own = ["--tasks", task, *extending(recipe.extend)]
    test = [
        *own,
        *words(f"--wordings held-out --count {arguments.count} --pass-at 1 --max-len 240"),
    ]
    folder: Path = arguments.out / task

    sft = [*words(f"train_sft.py {recipe.sft} {arguments.flags}"), *own]
    starts = seeded(Job(folder / "sft", sft, test), seeds)
    grpo = [*words(f"train_grpo.py {recipes.GRPO} {recipe.grpo} {arguments.flags}"), *own]
    ends = starting_from(starts, seeded(Job(folder / "grpo", grpo, test), seeds))
    stages = {"after SFT": starts, "after GRPO": ends}
    if task == "signs":
        flipped = test + extending("flipped_signs.py")
        stages["with the sign flipped"] = [
            job._replace(evaluate=flipped, result="flipped.json") for job in ends
        ]
    records = {}
    for stage, jobs in stages.items():
        run_all({stage: jobs}, arguments)
        records[stage] = [results.record(job.folder, job.result) for job in jobs]
    return records


def main() -> None:
    flags = command.parser(__doc__, out="runs/discovery", seeds=10)
    flags.add_argument("task", choices=RECIPES)
    flags.add_argument("--first-seed", type=int, default=0, help="settings were chosen from 100 on")
    flags.add_argument("--count", type=command.count, default=1000, help="puzzles to test on")
    flags.add_argument("--flags", default="", help="more flags for both trainers")
    arguments = flags.parse_args()
    rows = []
    for stage, records in study(arguments.task, arguments).items():
        greedy = [100 * record["accuracy"] for record in records]
        sampled = [100 * record["pass_at"]["accuracy"] for record in records]
        seconds = [record["cpu_seconds"] or 0 for record in records]
        by_seed = " ".join(f"{value:.0f}" for value in greedy)
        rows.append(
            [
                stage,
                *results.spread(greedy)[:1],
                by_seed,
                *results.spread(sampled)[:2],
                results.spread(seconds, ".0f")[0],
            ]
        )
    print(results.markdown(["", "greedy", "by seed", "sampled", "its range", "CPU s"], rows))
    if arguments.task == "signs":
        print(f"\nThe best fixed list of tries: {best_fixed_list(arguments.count):.1f}")


if __name__ == "__main__":
    with one_line_errors():
        main()
