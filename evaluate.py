"""Measure checkpoints' accuracy by kind of question, with greedy decoding and no noise.

python evaluate.py
python evaluate.py --checkpoint runs/grpo/model.pt --data questions.csv
python evaluate.py --checkpoint runs/sft/model.pt runs/grpo/model.pt --tasks operations --pass-at 8
"""

import json
import random
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tinyreasoner import Example, InputError, Rollout, Sampler, evaluation, load
from tinyreasoner.cli import tables
from tinyreasoner.cli.flags import run_command
from tinyreasoner.model.checkpoint import write_atomically
from tinyreasoner.paths import SHIPPED_MODEL
from tinyreasoner.rewards import REWARDS, measure, score
from tinyreasoner.run.batches import not_held_out, questions_to_score
from tinyreasoner.run.settings import OF_A_RUN, WORDINGS, CommonSettings, flag, option

import torch
from tqdm import tqdm

SAMPLES_HELD = 4096  # in memory at once


@dataclass
class Settings(CommonSettings):
    checkpoint: tuple[str, ...] = option((), "models to set side by side, if not the shipped one")
    wordings: str = option("", "without --data, if not held-out ones", choices=("", *WORDINGS))
    count: int | None = option(None, "questions (default: 1000, or all of --data)", 1, 100_000)
    json: bool = option(False, "print one JSON object instead of a table")
    rows: str = option("", "a JSONL file to write: each question, reply, calls and verdict")
    reward: str = option("right", "another reward to give the mean of", registry=REWARDS)
    no_tools: bool = option(False, "answer every call with an error, to see what tools add")

    pass_at: int = option(0, "also give pass@k, for k up to this", high=1024)
    temperature: float = option(1.0, "of its samples", high=100)
    noise_std: float = option(0.0, "of the hidden-state noise in its samples")

    def __post_init__(self) -> None:
        self.wordings = self.wordings or ("all" if self.data else "held-out")
        super().__post_init__()

    @classmethod
    def from_flags(cls, typed: dict[str, Any], stored: dict[str, Any]) -> "Settings":
        for name in ("temperature", "noise_std"):
            if name in typed and not typed.get("pass_at"):
                raise InputError(f"{flag(name)} is for --pass-at: accuracy is always greedy")
        return cls(**stored | typed)


def main(settings: Settings) -> None:
    device, paths = settings.set_up(), settings.checkpoint or [str(SHIPPED_MODEL)]
    samplers = [Sampler(*load(path), device) for path in paths]
    examples, left_out = questions_to_score(settings, settings.count or 1000)
    if settings.count and settings.count < len(examples):  # a file's first rows may be of one kind
        left_out["no place in --count"] = len(examples) - settings.count
        examples = random.Random(settings.seed).sample(examples, settings.count)
    questions = settings.data or WORDINGS[settings.wordings]
    if settings.wordings == "held-out" and (shared := not_held_out(examples)):
        others = "; the rest are held out" if any(e.kind not in shared for e in examples) else ""
        questions = f"those of {', '.join(shared)} are drawn as in training{others}"
    if settings.rows:
        claim(Path(settings.rows), Path(settings.data))

    reports: list[dict[str, Any]] = []
    rows: list[dict[str, Any]] = []
    first_verdicts: list[bool] = []
    total = len(paths) * len(examples) * (1 + settings.pass_at)
    bar = tqdm(total=total, unit=" replies", leave=False, disable=None)  # only on a terminal
    for path, sampler in zip(paths, samplers):
        if settings.no_tools:
            sampler.dispatch = lambda *_: "error: no tools"
        replies = evaluation.answer_greedily(
            sampler, examples, count_done=bar.update, **settings.limits()
        )
        evaluation.require_tools(sampler, replies)
        verdicts = score(replies).bool().tolist()

        label = {"checkpoint": path or SHIPPED_MODEL.name} if len(paths) > 1 else {}
        report = label | evaluation.summarize(examples, verdicts)
        report["questions"] = questions
        report["sure"], report["left_out"] = evaluation.honesty(replies, verdicts), left_out
        report["out_of_room"] = sum(r.finish == "max_len" and not r.looped for r in replies)
        earned = {"reward": float(score(replies, settings.reward).mean())}
        report["metrics"] = measure(replies, {} if settings.reward == "right" else earned)
        if first_verdicts:
            report |= evaluation.changes(first_verdicts, verdicts)
        first_verdicts = first_verdicts or verdicts
        if settings.pass_at:
            report["pass_at"] = sample(sampler, examples, settings, bar)
        reports.append(report)
        if settings.rows:
            rows += (row_of(*pair, label) for pair in zip(replies, verdicts))
    bar.close()

    whole = {"checkpoints": reports} if len(reports) > 1 else reports[0]
    print(json.dumps(whole) if settings.json else tables.table(reports))
    if settings.rows:
        lines = (json.dumps(row, default=repr) + "\n" for row in rows)
        write_atomically(Path(settings.rows).resolve(), "".join(lines).encode())


def sample(
    sampler: Sampler, examples: list[Example], settings: Settings, bar: tqdm
) -> dict[str, Any]:
    """pass@k for the largest k, with its interval, and in `by_k` for every k from 1."""
    torch.manual_seed(settings.seed)  # so that a model's figures do not depend on its neighbours
    k, size, rights = settings.pass_at, SAMPLES_HELD // settings.pass_at, []
    how = {"temperature": settings.temperature, "noise_std": settings.noise_std}
    for start in range(0, len(examples), size):
        piece = examples[start : start + size]
        groups = evaluation.answer_all(sampler, piece, k, bar.update, **how, **settings.limits())
        rights += [int(score(group).sum()) for group in groups]
    passed = evaluation.accuracy([right > 0 for right in rights], examples)
    return {"k": k} | how | passed | {"by_k": evaluation.pass_at(rights, k)}


def row_of(reply: Rollout, verdict: bool, label: dict[str, str]) -> dict[str, Any]:
    example = reply.example
    row = {"prompt": example.prompt, "kind": example.kind, "expected": example.answer}
    row |= {} if example.info is None else {"info": example.info}
    return row | label | reply.to_json() | {"correct": verdict}


def claim(rows: Path, data: Path) -> None:
    """Fail now, if at all. Only an earlier file of --rows may be replaced."""
    if rows.exists() and not rows.is_file():
        raise InputError(f"--rows must name an ordinary file, and {rows} is not one")
    if rows.is_file() and rows.stat().st_size:
        with rows.open("rb") as file:
            ours = re.match(rb'\{"prompt": .*"expected": .*"correct": ', file.readline(10**6))
        if not ours or (data.is_file() and rows.samefile(data)):
            raise InputError(f"--rows would overwrite {rows}: choose another name")
    rows.touch()


if __name__ == "__main__":
    run_command(main, Settings, __doc__, without=OF_A_RUN)
