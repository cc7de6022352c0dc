"""TRL's side of training.py, run by TRL's own Python. Sizes come in as JSON, and seconds go out.

The model is a two-layer Llama on characters. It has no tools to call, no KL term and no reference
model, and the faster of its two attention implementations counts.
"""

import json
import random
import statistics
import sys
import tempfile
import time
from typing import Any

from datasets import Dataset
from tokenizers import Tokenizer, models
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast, TrainerCallback
from trl import GRPOConfig, GRPOTrainer

STEPS = 5


class Stopwatch(TrainerCallback):
    def __init__(self) -> None:
        self.ends: list[float] = []

    def on_step_end(self, *arguments: Any, **options: Any) -> None:
        self.ends.append(time.perf_counter())


def llama(parameters: int, vocab_size: int, attention: str) -> Any:
    """The feed-forward width is what brings the parameter count to ours."""
    width = 96 if parameters < 500_000 else 192
    inner = (parameters - 2 * vocab_size * width - 8 * width**2) // (6 * width)
    shape = {"hidden_size": width, "intermediate_size": inner, "num_hidden_layers": 2}
    config = LlamaConfig(
        vocab_size=vocab_size, num_attention_heads=2, attn_implementation=attention, **shape
    )
    return LlamaForCausalLM(config)


def measure(sizes: dict[str, Any], attention: str) -> dict[str, Any]:
    vocabulary = {
        token: i for i, token in enumerate(["<pad>", "<s>", "</s>", *map(chr, range(32, 127))])
    }
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer(models.BPE(vocabulary, [])), pad_token="<pad>", eos_token="</s>"
    )
    model, stopwatch = llama(sizes["parameters"], len(vocabulary), attention), Stopwatch()
    with tempfile.TemporaryDirectory() as folder:
        config = GRPOConfig(
            folder,
            max_steps=STEPS,
            per_device_train_batch_size=128,
            num_generations=8,
            max_completion_length=sizes["reply_tokens"],
            generation_kwargs={"min_new_tokens": sizes["reply_tokens"]},
            beta=0.0,
            use_cpu=True,
            bf16=False,
            gradient_checkpointing=False,
            save_strategy="no",
            logging_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        GRPOTrainer(
            model,
            reward_funcs=lambda completions, **_: [random.random() for _ in completions],
            args=config,
            train_dataset=Dataset.from_dict({"prompt": sizes["prompts"]}),
            processing_class=tokenizer,
            callbacks=[stopwatch],
        ).train()
    seconds = statistics.mean(b - a for a, b in zip(stopwatch.ends, stopwatch.ends[1:]))
    found = {"seconds": round(seconds, 3), "attention": attention}
    return found | {"parameters": model.num_parameters(), "reply_tokens": sizes["reply_tokens"]}


if __name__ == "__main__":
    sizes = json.load(sys.stdin)
    results = [measure(sizes, attention) for attention in ("sdpa", "eager")]
    print(json.dumps(min(results, key=lambda result: result["seconds"])))
