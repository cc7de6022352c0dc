"""Measure a checkpoint's accuracy by kind of question, with greedy decoding and no noise.

python evaluate.py --wordings held-out
python evaluate.py --checkpoint runs/grpo/model.pt --data questions.csv
"""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tinyreasoner import InputError, Sampler, load, tasks
from tinyreasoner.batches import QuestionSettings
from tinyreasoner.datafiles import read_usable
from tinyreasoner.evaluation import answer_all, score, summarize
from tinyreasoner.example import Example
from tinyreasoner.paths import SHIPPED_MODEL
from tinyreasoner.rewards import is_right
from tinyreasoner.settings import option, run_command


@dataclass
class Settings(QuestionSettings):
    checkpoint: str = option("", "the model to measure, if not the shipped one")
    count: int = option(1000, "without --data, how many new questions to generate", low=1)
    json: bool = option(False, "print one JSON object instead of a table")
    rows: str = option("", "a JSONL file to write: each question, reply, calls and verdict")
    pass_at: int = option(0, "also report how often any of this many samples is right", high=1024)
    no_tools: bool = option(False, "answer every call with an error, to see what tools add")


def main(settings: Settings) -> None:
    device = settings.set_up()
    sampler, examples = Sampler(*load(settings.checkpoint), device), questions(settings)
    if settings.no_tools:
        sampler.dispatch = lambda tool, payload: "error: no tools"
    if settings.rows:
        rows, inputs = Path(settings.rows), (settings.data, settings.checkpoint or SHIPPED_MODEL)
        if rows.resolve() in (Path(path).resolve() for path in inputs):
            raise InputError(f"--rows would overwrite {settings.rows}")
        rows.touch()  # fail now, if at all
    answer = partial(answer_all, sampler, [e.prompt for e in examples], max_len=settings.max_len)

    replies = [group[0] for group in answer(temperature=0)]
    verdicts = [is_right(reply, example.answer) for reply, example in zip(replies, examples)]
    report = summarize(examples, verdicts)
    lines = report["by_kind"] | {"all": report}
    if settings.pass_at:
        groups = zip(answer(settings.pass_at), examples)
        passed = score([any(is_right(r, e.answer) for r in group) for group, e in groups])
        report["pass_at"] = lines[f"pass@{settings.pass_at}"] = {"k": settings.pass_at} | passed

    if settings.rows:
        with rows.open("w", encoding="utf-8") as file:
            for example, reply, verdict in zip(examples, replies, verdicts):
                row = {"prompt": example.prompt, "kind": example.kind, "expected": example.answer}
                print(json.dumps(row | reply.to_json() | {"correct": verdict}), file=file)
    if settings.json:
        print(json.dumps(report))
        return
    print(f"{'kind':<20}{'n':>6}{'accuracy':>10}   95% interval")
    for kind, line in lines.items():
        low, high = line["interval"]
        print(f"{kind:<20}{line['n']:>6}{line['accuracy']:>10.1%}   {low:.1%} to {high:.1%}")


def questions(settings: Settings) -> list[Example]:
    if settings.data:  # a prompt that leaves no room stays in, and counts as wrong
        return read_usable(settings, lambda row: "no answer" if row.answer == "" else None)
    weights = tasks.parse_weights(settings.tasks, settings.wordings)
    seeds = [f"evaluate {settings.seed} {index}" for index in range(settings.count)]
    return [tasks.generate(seed, weights, settings.wordings, new_words=True) for seed in seeds]


if __name__ == "__main__":
    run_command(main, Settings, __doc__)
