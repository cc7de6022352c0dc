"""Measure a checkpoint's accuracy by kind of question, with greedy decoding and no noise.

python evaluate.py --wordings held-out
python evaluate.py --checkpoint runs/grpo/model.pt --data questions.csv
"""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tinyreasoner import InputError, Sampler, load
from tinyreasoner.evaluation import accuracy, answer_all, honesty, require_tools, summarize
from tinyreasoner.paths import SHIPPED_MODEL
from tinyreasoner.rewards import score
from tinyreasoner.run.batches import QuestionSettings, questions_to_score
from tinyreasoner.run.settings import option, run_command


@dataclass
class Settings(QuestionSettings):
    MAIN = "checkpoint tasks wordings data count"

    checkpoint: str = option("", "the model to measure, if not the shipped one")
    count: int = option(1000, "without --data, how many new questions to generate", low=1)
    json: bool = option(False, "print one JSON object instead of a table", topic="the report")
    rows: str = option("", "a JSONL file to write: each question, reply, calls and verdict")
    pass_at: int = option(0, "also report how often any of this many samples is right", high=1024)
    no_tools: bool = option(False, "answer every call with an error, to see what tools add")


def main(settings: Settings) -> None:
    device = settings.set_up()
    sampler = Sampler(*load(settings.checkpoint), device)
    examples = questions_to_score(settings, settings.count)
    if settings.no_tools:
        sampler.dispatch = lambda *_: "error: no tools"
    if settings.rows:
        rows, inputs = Path(settings.rows), (settings.data, settings.checkpoint or SHIPPED_MODEL)
        if rows.resolve() in (Path(path).resolve() for path in inputs):
            raise InputError(f"--rows would overwrite {settings.rows}")
        rows.touch()  # fail now, if at all
    answer = partial(answer_all, sampler, examples, **settings.sampling())

    replies = [group[0] for group in answer(temperature=0)]
    require_tools(sampler, replies)
    verdicts = score(replies).bool().tolist()
    report = summarize(examples, verdicts)
    lines = report["by_kind"] | {"all": report}
    report["sure"] = sure = honesty(replies, verdicts)
    lines |= {"sure answers": sure} if sure["n"] else {}
    if settings.pass_at:
        passed = accuracy(
            [bool(score(group).any()) for group in answer(group_size=settings.pass_at)]
        )
        report["pass_at"] = lines[f"pass@{settings.pass_at}"] = {"k": settings.pass_at} | passed

    if settings.rows:
        with rows.open("w", encoding="utf-8") as file:
            for example, reply, verdict in zip(examples, replies, verdicts):
                row = {"prompt": example.prompt, "kind": example.kind, "expected": example.answer}
                row |= {} if example.info is None else {"info": example.info}
                print(
                    json.dumps(row | reply.to_json() | {"correct": verdict}, default=repr),
                    file=file,
                )
    if settings.json:
        print(json.dumps(report))
        return
    print(f"{'kind':<20}{'n':>6}{'accuracy':>10}   95% interval")
    for kind, line in lines.items():
        low, high = line["interval"]
        print(f"{kind:<20}{line['n']:>6}{line['accuracy']:>10.1%}   {low:.1%} to {high:.1%}")
    misled = sure["wrong_and_unmarked"]
    print(f"{sure['share']:.1%} got a sure answer; {misled:.1%} were wrong and not marked unsure")


if __name__ == "__main__":
    run_command(main, Settings, __doc__)
