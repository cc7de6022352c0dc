"""Measure a checkpoint's accuracy by kind of question, with greedy decoding and no noise.

python evaluate.py --wordings held-out
python evaluate.py --checkpoint runs/grpo/model.pt --data questions.csv
"""

import json
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tinyreasoner import InputError, Sampler, load
from tinyreasoner.errors import printable
from tinyreasoner.evaluation import accuracy, answer_all, honesty, require_tools, summarize
from tinyreasoner.rewards import score
from tinyreasoner.run.batches import QuestionSettings, questions_to_score
from tinyreasoner.run.command_line import run_command
from tinyreasoner.run.settings import option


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
    examples, left_out = questions_to_score(settings, settings.count)
    if settings.no_tools:
        sampler.dispatch = lambda *_: "error: no tools"
    if settings.rows:
        claim(rows := Path(settings.rows), Path(settings.data))
    answer = partial(answer_all, sampler, examples, **settings.sampling())

    replies = [group[0] for group in answer(temperature=0)]
    require_tools(sampler, replies)
    verdicts = score(replies).bool().tolist()
    report = summarize(examples, verdicts)
    lines = report["by_kind"] | {"all": report}
    report["sure"] = sure = honesty(replies, verdicts)
    lines |= {"sure answers": sure} if sure["n"] else {}
    cut_off = sum(reply.finish == "max_len" for reply in replies)
    report |= {"left_out": left_out, "out_of_room": cut_off}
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
        interval = "{:.1%} to {:.1%}".format(*line["interval"])
        print(f"{printable(kind):<20}{line['n']:>6}{line['accuracy']:>10.1%}   {interval}")
    misled = sure["wrong_and_unmarked"]
    print(f"{sure['share']:.1%} got a sure answer; {misled:.1%} were wrong and not marked unsure")
    if left_out:
        print(f"the score covers {len(examples)} of {len(examples) + sum(left_out.values())} rows")
    if cut_off:
        print(f"{cut_off} replies ran out of room, and count as wrong: try a larger --max-len")


def claim(rows: Path, data: Path) -> None:
    """Fail now, if at all. Only an earlier file of --rows may be replaced."""
    if rows.is_file() and rows.stat().st_size:
        with rows.open("rb") as file:
            ours = re.match(rb'\{"prompt": .*"expected": .*"correct": ', file.readline(10**6))
        if not ours or (data.is_file() and rows.samefile(data)):
            raise InputError(f"--rows would overwrite {rows}: choose another name")
    rows.touch()


if __name__ == "__main__":
    run_command(main, Settings, __doc__)
