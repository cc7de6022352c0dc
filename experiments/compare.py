"""Run variants x seeds of a training command, then print a table and draw a figure.

    python experiments/compare.py --start "train_sft.py --config signs" \\
        --command "train_grpo.py --config signs --steps 40" \\
        --variant "quiet=" --variant "noisy=--noise-std 0.1" \\
        --evaluate "--tasks signs --wordings held-out"

Finished runs are skipped, and stopped ones resumed. To compare runs that exist, name their folders:

    python experiments/compare.py runs/grpo runs/rl
"""

import argparse
import os
import re
import shlex
import sys
from pathlib import Path
from statistics import mean, median

from tinyreasoner.errors import InputError, one_line_errors

from reporting import results
from reporting.chart import chart
from reporting.results import HELD_OUT, Curve
from studies.jobs import Job, run_all
from studies.seeds import paired, spread

METRIC = f"NAME in metrics.jsonl, or {HELD_OUT}:NAME in evaluations.jsonl; repeat it for more"


def read_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add("folders", nargs="*", type=Path, help="runs, or folders that hold runs")
    add("--command", help="a training script, with the flags of every variant")
    add("--variant", action="append", help="NAME=FLAGS; repeat it for each")
    add("--start", help="a command to run first for each seed, whose model is the variants' --init")
    add("--evaluate", help="evaluate.py's flags, to compare by accuracy")
    add("--metric", action="append", help=f"{METRIC} (default: held-out accuracy)")
    add(
        "--goal", type=float, help="compare the steps that the metric takes to rise or fall to this"
    )
    add("--out", type=Path, default="runs/compare", help="for every run (default: %(default)s)")
    add("--figure", type=Path, help="where to draw (default: OUT/curves.svg)")
    add("--seeds", type=int, default=3, help="how many (default: 3)")
    add("--first-seed", type=int, default=0, help="to report on other seeds than were tuned on")
    add("--threads", type=int, default=1, help="for each run (default: 1)")
    add("--jobs", type=int, help="runs at once (default: cores / threads)")
    flags = parser.parse_args()
    if not flags.command and (flags.variant or flags.start or flags.evaluate or not flags.folders):
        raise InputError("give a --command to run, or only the folders of runs")
    if any(count is not None and count < 1 for count in (flags.seeds, flags.threads, flags.jobs)):
        raise InputError("--seeds, --threads and --jobs must be at least 1")
    flags.evaluate = None if flags.evaluate is None else words(flags.evaluate)
    return flags


def main() -> None:
    flags = read_flags()
    figure = flags.figure or flags.out / "curves.svg"
    if figure.suffix.lower() != ".svg":
        raise InputError(f"cannot draw {figure}: end its name in .svg")

    variants = results.find_runs(flags.folders) | (train(flags) if flags.command else {})
    logged = {run: results.curves(run) for runs in variants.values() for run in runs}
    panels = {}
    for metric in flags.metric or [usual_metric(logged)]:
        if cause := why_not(metric, logged):
            raise InputError(cause)
        curves = {name: [logged[run][metric] for run in variants[name]] for name in variants}
        panels[results.titled(metric, logged)] = curves
        print(table(variants, metric, curves, flags), end="\n\n")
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


def train(flags: argparse.Namespace) -> dict[str, list[Path]]:
    """Finish every variant's runs, and return their folders."""
    commands: dict[str, list[str]] = {}
    for variant in flags.variant or ["default="]:
        name, _, own = variant.partition("=")
        if not re.fullmatch(r"\w[\w .+-]*", name) or "=" not in variant or name in commands:
            raise InputError(f"--variant {variant!r} must be NAME=FLAGS, with a plain, new name")
        commands[name] = command_line(f"{flags.command} {own}")
    if flags.start and any(name == "start" or "--init" in commands[name] for name in commands):
        raise InputError("--start gives each run its --init, and takes the name `start`")

    seeds = range(flags.first_seed, flags.first_seed + flags.seeds)
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    at_once = flags.jobs or min(32, max(1, cores // flags.threads))

    def folder(name: str, seed: int) -> Path:
        return flags.out / name / f"seed-{seed}"

    def job(name: str, command: list[str], seed: int) -> Job:
        start = folder("start", seed) / "model.pt"
        init = ["--init", str(start)] if flags.start and name != "start" else []
        return Job(folder(name, seed), [*command, "--seed", str(seed), *init], flags.evaluate)

    if flags.start:
        starts = [job("start", command_line(flags.start), seed) for seed in seeds]
        run_all(starts, at_once, flags.threads)
    run_all([job(n, commands[n], seed) for n in commands for seed in seeds], at_once, flags.threads)
    return {name: [folder(name, seed) for seed in seeds] for name in commands}


def command_line(text: str) -> list[str]:
    line = words(text)
    line = line[1:] if line and Path(line[0]).stem.startswith("python") else line
    if not line or not line[0].endswith(".py"):
        raise InputError("--command and --start must begin with a script, such as train_grpo.py")
    if taken := {word.partition("=")[0] for word in line} & {"--out", "--seed", "--overwrite"}:
        raise InputError(f"leave out {taken.pop()}: each run gets its own folder and seed")
    return line


def words(flags: str) -> list[str]:
    """Split flags as a shell would, but keep backslashes, which Windows paths hold."""
    try:
        return shlex.split(flags.replace("\\", "\\\\"))
    except ValueError as error:
        raise InputError(f"cannot read {flags!r}: {error}") from None


def falls_to(goal: float, curves: dict[str, list[Curve]]) -> bool:
    """Do the runs start above the goal? If only some do, the way that they go decides."""
    firsts, lasts = ([ys[at] for seeds in curves.values() for _, ys in seeds] for at in (0, -1))
    return min(firsts) > goal or (max(firsts) > goal and sum(lasts) < sum(firsts))


def table(
    variants: results.Variants,
    metric: str,
    curves: dict[str, list[Curve]],
    flags: argparse.Namespace,
) -> str:
    """In Markdown. By --evaluate's accuracy if every run has one, or else by the metric's curve."""
    scores = {run: results.score(run, flags.evaluate) for runs in variants.values() for run in runs}
    scored, title = all("accuracy" in s for s in scores.values()), results.titled(metric, scores)
    values = {name: [ys[-1] for _, ys in curves[name]] for name in variants}
    heading, form = f"final {title}", ".1f" if metric == HELD_OUT else ".3f"
    missed: dict[str, int] = {}
    if flags.goal is not None:  # a run that never gets there counts with all its steps
        sign = -1 if metric != HELD_OUT and falls_to(flags.goal, curves) else 1
        for name in variants:
            hits = [xs[sign * ys >= sign * flags.goal] for xs, ys in curves[name]]
            values[name] = [[*hit, xs[-1]][0] for hit, (xs, _) in zip(hits, curves[name])]
            missed[name] = sum(not len(hit) for hit in hits)
        heading, form = f"steps to {'fall' if sign < 0 else 'rise'} to {flags.goal:g}", ".0f"
    elif scored and not flags.metric:
        if len(used := {" ".join(s.get("evaluate") or ()) for s in scores.values()}) > 1:
            raise InputError(f"these runs were not scored with the same --evaluate: {sorted(used)}")
        values = {name: [100 * scores[r]["accuracy"] for r in variants[name]] for name in variants}
        heading, form = "accuracy", ".1f"

    first = next(iter(variants))
    header = ["variant", "seeds", f"median {heading}", "range", "95% interval", "mean"]
    header += [f"minus {first}", f"first {title}", "steps", "seconds"]
    header += ["seeds that never did"] if missed else []
    rows = [header, ["---"] * len(header)]
    for name, runs in variants.items():
        own, row = values[name], [name, str(len(runs)), *spread(values[name], form)]
        same_seeds = name != first and [r.name for r in runs] == [r.name for r in variants[first]]
        row += [f"{mean(own):{form}}", paired(own, values[first], form) if same_seeds else ""]
        row += [f"{median(ys[0] for _, ys in curves[name]):.3g}"]
        steps = {len(results.logged(run)) for run in runs}
        if metric.startswith(HELD_OUT) and not scored:  # a stopped run was last evaluated earlier
            steps = {int(xs[-1]) for xs, _ in curves[name]}
        seconds = [taken for run in runs if (taken := results.record(run).get("seconds"))]
        row += [results.listed(steps), f"{median(seconds):.0f}" if seconds else ""]
        rows.append([*row, str(missed[name])] if missed else row)
    return "\n".join("| " + " | ".join(c.replace("|", "\\|") for c in row) + " |" for row in rows)


if __name__ == "__main__":
    with one_line_errors():
        main()
