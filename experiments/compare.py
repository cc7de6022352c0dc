"""Run variants x seeds of a training command, then print one table and draw one figure.

    python experiments/compare.py --command "train_grpo.py --tasks operations --steps 40" \\
        --variant "quiet=--noise-std 0" --variant "noisy=--noise-std 0.1" \\
        --evaluate "--tasks operations"

Finished runs are skipped, and stopped ones resumed. To compare runs that exist, name their folders:

    python experiments/compare.py runs/grpo runs/rl
"""

import argparse
import re
import sys
from pathlib import Path

from tinyreasoner.errors import InputError, one_line_errors

from reporting import results
from reporting.chart import chart
from reporting.results import HELD_OUT, Curve
from studies import command
from studies.jobs import Job, run_all, seeded, words


def main() -> None:
    flags = command.parser(__doc__, out="runs/compare", seeds=3)
    flags.add_argument("folders", nargs="*", type=Path, help="runs, or folders that hold runs")
    flags.add_argument("--command", help="a training script, with the flags of every variant")
    flags.add_argument("--variant", action="append", help="NAME=FLAGS; repeat it for each")
    flags.add_argument("--evaluate", help="evaluate.py's flags, to compare by accuracy")
    flags.add_argument(
        "--metric",
        action="append",
        help=f"NAME in metrics.jsonl, or {HELD_OUT}:NAME in evaluations.jsonl; repeat it for more\n"
        f"(default: {HELD_OUT}, the per cent right, or else a figure that all runs share)",
    )
    flags.add_argument("--figure", type=Path, help="where to draw (default: OUT/curves.svg)")
    arguments = flags.parse_args()
    if not arguments.command and (arguments.variant or arguments.evaluate or not arguments.folders):
        raise InputError("give a --command to run, or only the folders of runs")

    figure = arguments.figure or arguments.out / "curves.svg"
    if figure.suffix.lower() != ".svg":
        raise InputError(f"cannot draw {figure}: end its name in .svg")

    variants = results.find_runs(arguments.folders) | (
        train(arguments) if arguments.command else {}
    )
    logged = {run: results.curves(run) for runs in variants.values() for run in runs}
    panels = {}
    for metric in arguments.metric or [usual_metric(logged)]:
        if cause := why_not(metric, logged):
            raise InputError(cause)
        panels[metric] = {
            name: [logged[r][metric] for r in runs] for name, runs in variants.items()
        }
    print(overview(panels) if len(panels) > 1 else table(variants, metric, panels[metric]))
    results.save(figure, chart(panels))
    print(f"figure: {figure}", file=sys.stderr)


def usual_metric(logged: dict[Path, dict[str, Curve]]) -> str:
    """Held-out accuracy means the same for every trainer. Only SFT's loss tells anything."""
    usual = [HELD_OUT, "reward", "margin"] + ([] if why_not("exact", logged) else ["loss"])
    return next((metric for metric in usual if not why_not(metric, logged)), HELD_OUT)


def why_not(metric: str, logged: dict[Path, dict[str, Curve]]) -> str | None:
    """Why the runs cannot be compared by this metric, if they cannot."""
    for run in (run for run in logged if metric not in logged[run]):
        return f"{run} has not logged {metric}; --metric may be {', '.join(logged[run]) or 'none'}"
    if metric.startswith(HELD_OUT):
        asked = {results.questions_of(results.evaluations(run)[-1]) for run in logged}
        if len(asked) > 1:
            return f"these runs were not asked the same: {'; '.join(sorted(asked))}"
    return None


def train(arguments: argparse.Namespace) -> dict[str, list[Path]]:
    script = words(arguments.command)
    script = script[1:] if script and Path(script[0]).stem.startswith("python") else script
    if not script or not script[0].endswith(".py"):
        raise InputError("--command must start with a script, such as train_grpo.py")
    evaluate = None if arguments.evaluate is None else words(arguments.evaluate)
    jobs: dict[str, list[Job]] = {}
    for variant in arguments.variant or ["default="]:
        name, _, own = variant.partition("=")
        if not re.fullmatch(r"\w[\w .+-]*", name) or "=" not in variant or name in jobs:
            raise InputError(f"--variant {variant!r} must be NAME=FLAGS, with a plain, new name")
        line = [*script, *words(own)]
        if taken := {word.partition("=")[0] for word in line} & {"--out", "--seed", "--overwrite"}:
            raise InputError(f"leave out {taken.pop()}: each run gets its own folder and seed")
        jobs[name] = seeded(Job(arguments.out / name, line, evaluate), range(arguments.seeds))
    return run_all(jobs, arguments)


def table(variants: results.Variants, metric: str, curves: dict[str, list[Curve]]) -> str:
    """By accuracy if every run was evaluated, and else by where the metric's curve ends."""
    evaluated = all(len(results.accuracies(runs)) == len(runs) for runs in variants.values())
    rows = []
    for name, runs in variants.items():
        values = results.accuracies(runs) if evaluated else [ys[-1] for _, ys in curves[name]]
        form = ".1f" if evaluated or metric == HELD_OUT else ".3f"
        lengths = {len(results.logged(run)) for run in runs}
        if (
            metric.startswith(HELD_OUT) and not evaluated
        ):  # a stopped run was last evaluated earlier
            lengths = {int(xs[-1]) for xs, _ in curves[name]}
        cells = *results.spread(values, form), results.listed(lengths), results.cpu_seconds(runs)
        rows.append([name, str(len(runs)), *cells])
    median = "median accuracy" if evaluated else f"median final {metric}"
    header = "variant", "seeds", median, "range", "95% interval", "steps", "CPU s"
    return results.markdown(header, rows)


def overview(panels: dict[str, dict[str, list[Curve]]]) -> str:
    """For each metric, its median where the curves start and end, and the range at the end."""
    rows: dict[str, list[str]] = {}
    for curves in panels.values():
        for name, seeds in curves.items():
            start, end = (results.spread([ys[at] for _, ys in seeds], ".3f") for at in (0, -1))
            cell = f"{start[0]} -> {end[0]}" + (f" ({end[1]})" if end[1] else "")
            rows.setdefault(name, [name, str(len(seeds))]).append(cell)
    return results.markdown(["variant", "seeds", *panels], list(rows.values()))


if __name__ == "__main__":
    with one_line_errors():
        main()
