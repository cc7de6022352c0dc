"""Answer many questions, and say how well that went."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .capabilities import UNKNOWN_TOOL, missing_tool
from .example import Example
from .rollout import Rollout
from .sampling.sampler import Sampler

ROWS_AT_ONCE = 256
CHARACTERS_AT_ONCE = 16_000  # of questions: attention's notes on more would outgrow a CPU's cache
PRECISION = 0.9  # the share of sure answers that should be right


def answer_all(
    sampler: Sampler,
    examples: Sequence[Example],
    group_size: int = 1,
    count_done: Callable[[int], object] = lambda replies: None,  # for a progress bar
    **options: Any,
) -> list[list[Rollout]]:
    """A group for each example, in order. Prompts of like length are sampled together."""
    order = sorted(range(len(examples)), key=lambda index: -len(examples[index].prompt))
    groups: list[list[Rollout]] = [[] for _ in examples]
    while order:
        size = ROWS_AT_ONCE // group_size
        if sampler.model.device.type == "cpu":
            size = min(size, CHARACTERS_AT_ONCE // (len(examples[order[0]].prompt) + 1))
        size = max(1, size)
        batch, order = order[:size], order[size:]
        rollouts = sampler.generate([examples[index] for index in batch], group_size, **options)
        for row, rollout in enumerate(rollouts):
            groups[batch[row // group_size]].append(rollout)
        count_done(len(rollouts))
    return groups


def answer_greedily(sampler: Sampler, examples: Sequence[Example], **options: Any) -> list[Rollout]:
    return [reply for (reply,) in answer_all(sampler, examples, temperature=0, **options)]


def require_tools(sampler: Sampler, rollouts: Iterable[Rollout]) -> None:
    """Stop if the model means to call a tool that is not loaded. A stray draw is let pass."""
    suspects = [r for r in rollouts if any(call.result == UNKNOWN_TOOL for call in r.calls)]
    if any(rollout.temperature or rollout.noise is not None for rollout in suspects):
        examples = list({r.example.prompt: r.example for r in suspects}.values())
        suspects = sampler.generate(examples, 1, max(len(r.ids) for r in suspects), temperature=0)
    for call in (call for r in suspects for call in r.calls if call.result == UNKNOWN_TOOL):
        raise missing_tool(call.tool, "the model")


def summarize(examples: Sequence[Example], verdicts: Sequence[bool]) -> dict[str, Any]:
    by_kind = defaultdict(list)
    for example, verdict in zip(examples, verdicts):
        by_kind[example.kind].append((verdict, example))
    kinds = {kind: accuracy(*zip(*by_kind[kind])) for kind in sorted(by_kind)}
    return accuracy(verdicts, examples) | {"by_kind": kinds}


def honesty(replies: Sequence[Rollout], verdicts: Sequence[bool]) -> dict[str, Any]:
    """Of the answers that are not marked unsure: their share of all replies, and how they fare."""
    sure = [
        (v, r.example) for r, v in zip(replies, verdicts) if r.answer is not None and not r.unsure
    ]
    wrong = [reply for reply, verdict in zip(replies, verdicts) if not (verdict or reply.refused)]
    misled = sum(not reply.unsure for reply in wrong)  # a refusal misleads nobody
    counts = {"share": len(sure), "wrong": len(wrong), "wrong_and_unmarked": misled}
    shares = {name: count / len(replies) for name, count in counts.items()}
    return shares | (accuracy(*zip(*sure)) if sure else {"accuracy": None, "n": 0})


def lowest_threshold(replies: Sequence[Rollout], verdicts: Sequence[bool]) -> float:
    """The least confidence from which `PRECISION` of the answers are right.

    If they are right often enough as they stand, this is 0, which marks none. If not even the
    surest are, it is infinite, which marks all.
    """
    ranked = sorted((r.confidence, v) for r, v in zip(replies, verdicts) if r.answer is not None)
    right = sum(verdict for _, verdict in ranked)
    for at, (confidence, verdict) in enumerate(ranked):
        parts_a_tie = at and confidence == ranked[at - 1][0]
        if right / (len(ranked) - at) >= PRECISION and not parts_a_tie:
            return confidence if at else 0.0
        right -= verdict
    return math.inf


def pass_at(rights: Sequence[int], samples: int) -> list[float]:
    """For each k from 1 to `samples`, the chance that one of k replies is right.

    `rights` counts each question's right replies. The mean is over every choice of k of them,
    so one set of samples serves every k, with no bias (Chen et al. 2021).
    """
    counts = Counter(rights)
    return [
        sum(
            n * (1 - math.comb(samples - right, k) / math.comb(samples, k))
            for right, n in counts.items()
        )
        / len(rights)
        for k in range(1, samples + 1)
    ]


def changes(before: Sequence[bool], after: Sequence[bool]) -> dict[str, int]:
    """How many questions went from wrong to right, and from right to wrong."""
    pairs = Counter(zip(before, after))
    return {"gained": pairs[False, True], "lost": pairs[True, False]}


def accuracy(verdicts: Sequence[bool], examples: Sequence[Example] = ()) -> dict[str, Any]:
    """Accuracy with Wilson's 95% interval, which stays honest near 0 and 1.

    Draws of one wording pass or fail together, and so are worth fewer independent questions. How
    many follows from the spread between wordings.
    """
    share, z, worth = sum(verdicts) / len(verdicts), 1.96, float(len(verdicts))
    groups = defaultdict(list)
    for example, verdict in zip(examples, verdicts):
        groups[example.wording or example.prompt].append(verdict)
    if 0 < (count := len(groups)) < len(verdicts):
        variance = sum((sum(g) - share * len(g)) ** 2 for g in groups.values()) / worth**2
        worth = min(worth, share * (1 - share) / variance) if variance else count
        z += 2.4 / max(count - 1, 1)  # near Student's t, since the spread is itself an estimate
    centre = (share * worth + z * z / 2) / (worth + z * z)
    reach = z * math.sqrt(share * (1 - share) * worth + z * z / 4) / (worth + z * z)
    interval = [max(0.0, centre - reach), min(1.0, centre + reach)]
    return {"accuracy": share, "n": len(verdicts), "interval": interval}
