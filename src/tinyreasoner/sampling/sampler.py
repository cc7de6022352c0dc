"""One sampler for training, evaluation and the prompt.

All rows advance together, one token a step. A row with a tool's result waiting reads that in
place of what it sampled, so every token passes through the LSTM exactly once.
"""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.nn.utils import parametrize

from ..capabilities import Tools, dispatch_capability
from ..errors import InputError
from ..example import Example
from ..model import TinyReasonerModel
from ..model.memory import fill_gaps
from ..policy import read_questions
from ..rollout import Rollout
from ..tokenizer import FIRST_WRITABLE, REPLY, CharTokenizer
from .batch import ShrinkingBatch, Start, throw_darts
from .draft import Draft, Rules
from .graph import Graphs
from .noise import NoiseRecord


class Sampler:
    def __init__(
        self,
        model: TinyReasonerModel,
        tokenizer: CharTokenizer,
        device: str | torch.device = "cpu",
        dispatch: Callable[[str, str, Tools], str] = dispatch_capability,
    ) -> None:
        self.model, self.tokenizer, self.dispatch = model.to(device), tokenizer, dispatch
        self.graphs = Graphs()  # for a GPU
        self.began = self.ended = self.tool_seconds = 0.0  # of the last `generate`

    def generate(
        self,
        prompts: Sequence[str | Example],
        group_size: int = 1,
        max_len: int = 512,
        temperature: float = 1.0,
        top_k: int = 0,
        noise_std: float = 0.0,
        generator: torch.Generator | None = None,
        stop_at_eos: bool = True,
        max_calls: int | None = None,
        prefix: str = "",
    ) -> list[Rollout]:
        """`group_size` rollouts for each prompt, in order. `max_len` counts whole transcripts.

        An Example brings its task's tools, and its limit on calls unless `max_calls` is given.
        Each reply starts with `prefix`, at mask 0. Its calls run, unless it gives their result.
        """
        if isinstance(prompts, str | Example):
            raise InputError("prompts must be a list, not one question")
        if min(group_size, max_len) < 1:
            raise InputError("group_size and max_len must be at least 1")
        if not all(0 <= value < math.inf for value in (temperature, top_k, noise_std)):
            raise InputError("temperature, top_k and noise_std must be finite and at least 0")
        forced = self.tokenizer.encode(prefix)
        if any(token < FIRST_WRITABLE for token in forced):
            raise InputError("a prefix may not hold [PAD], [BOS] or [REPLY]")
        self.began, self.tool_seconds = time.perf_counter(), 0.0
        examples = [Example(prompt) if isinstance(prompt, str) else prompt for prompt in prompts]
        rules = Rules(self.tokenizer, self._call, max_len, max_calls, stop_at_eos, forced)
        drafts = [Draft(example, rules) for example in examples for _ in range(group_size)]
        with_room = [draft for draft in drafts if not draft.finish]
        noise = NoiseRecord(self.model, noise_std, generator)
        if with_room:
            with parametrize.cached():  # LoRA's W + BA, once rather than at every token
                self._write(with_room, group_size, temperature, top_k, noise, generator)
        met = noise.by_draft()
        rollouts = [d.close(temperature, met.get(d), self.model.sure_from) for d in drafts]
        self.ended = time.perf_counter()
        return rollouts

    @torch.inference_mode()
    def _write(
        self,
        drafts: list[Draft],
        group_size: int,
        temperature: float,
        top_k: int,
        noise: NoiseRecord,
        generator: torch.Generator | None,
    ) -> None:
        """Take every draft to its end."""
        model = self.model
        ids, states, rows, state = read_questions(
            model, [draft.ids[:-1] for draft in drafts], noise.draw(drafts)
        )
        steps = max(draft.rules.max_len - draft.start for draft in drafts)
        asked = rows[::group_size]
        start = Start(ids[asked], states[asked], group_size, state, steps, temperature, top_k)
        graph = self.graphs.batch_for(model, start) if ids.is_cuda else None
        batch, tokens = graph or ShrinkingBatch(model, start), [REPLY] * len(drafts)
        while True:
            jog = noise.draw(drafts)  # for the next step
            darts = None if start.greedy else throw_darts(len(drafts), generator, model.device)
            tokens = list(map(Draft.advance, drafts, *batch.step(tokens, jog, darts)))

            unfinished = [row for row, draft in enumerate(drafts) if not draft.finish]
            if not unfinished:
                return
            # Finished rows idle on [PAD] until enough have gathered to be worth dropping.
            if len(unfinished) <= 0.9 * len(drafts):
                unfinished = fill_gaps(unfinished)
                drafts = [drafts[row] for row in unfinished]
                tokens = [tokens[row] for row in unfinished]
                batch.keep(unfinished)

    def _call(self, tool: str, payload: str, task_tools: Tools) -> str:
        start = time.perf_counter()
        result = self.dispatch(tool, payload, task_tools)
        self.tool_seconds += time.perf_counter() - start
        return result

    def sample(self, prompt: str, max_len: int = 512, **options: Any) -> str:
        """One whole transcript, as text. The options are those of `generate`."""
        return self.generate([prompt], 1, max_len, **options)[0].text

    def grpo_rollout(
        self,
        prompt: str,
        num_rollouts: int = 8,
        max_len: int = 512,
        temperature: float = 1.0,
        noise_std: float = 0.0,
        **options: Any,
    ) -> tuple[list, ...]:
        """One group: its transcripts, its sampled tokens' log-probabilities, and its 0/1 masks."""
        group = self.generate(
            [prompt], num_rollouts, max_len, temperature, noise_std=noise_std, **options
        )
        return [r.text for r in group], [r.log_probs for r in group], [r.mask.long() for r in group]
