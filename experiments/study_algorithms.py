"""Every algorithm from one narrow SFT start, on one budget: the table of docs/algorithms.md.

python experiments/study_algorithms.py
"""

from tinyreasoner.errors import one_line_errors

from lab import command, figures, results
from lab.jobs import Job, run_all, seeded, words

RL, PREFERENCE = "experiments/train_rl.py", "experiments/train_preference.py"
VARIANTS = {
    **{name: f"{RL} --algorithm {name}" for name in ("grpo", "dr-grpo", "rloo", "opmd")},
    **{name: f"{RL} --algorithm {name}" for name in ("ppo", "reinforce++", "mix")},
    **{name: f"{PREFERENCE} --algorithm {name}" for name in ("dpo", "bco")},
    "grpo, LoRA rank 4": f"{RL} --lora 4",
    "grpo, from the multi-token start": RL,
}
STARTS = {"start": "", "multi-token start": "--predict-ahead 3"}
TASK = "--tasks operations --max-len 160"


def main() -> None:
    flags = command.parser(__doc__, out="runs/algorithms", seeds=3)
    flags.add_argument("--steps", type=command.count, default=40, help="of 16 questions each")
    flags.add_argument("--sft-steps", type=command.count, default=400)
    flags.add_argument("--count", type=command.count, default=1000, help="questions to evaluate on")
    arguments = flags.parse_args()
    test = words(f"--tasks operations --wordings held-out --count {arguments.count}")

    sft = f"train_sft.py --wordings basic --steps {arguments.sft_steps}"
    jobs = {n: [Job(arguments.out / n, words(f"{sft} {own}"), test)] for n, own in STARTS.items()}
    run_all(jobs, arguments)
    for name, own in VARIANTS.items():
        start = arguments.out / ("multi-token start" if "multi" in name else "start") / "model.pt"
        line = [*words(f"{own} {TASK} --steps {arguments.steps}"), "--init", str(start)]
        jobs[name] = seeded(Job(arguments.out / name, line, test), range(arguments.seeds))
    runs = run_all(jobs, arguments)

    rows = [
        [name, *results.spread(results.accuracies(folders))[:2], results.cpu_seconds(folders)]
        for name, folders in runs.items()
    ]
    print(results.markdown(["", "median", "range", "CPU s"], rows))
    with_reward = {name: runs[name] for name, own in VARIANTS.items() if f"{RL} --algorithm" in own}
    figures.curves(with_reward, "reward", arguments.out / "algorithms.png")


if __name__ == "__main__":
    with one_line_errors():
        main()
