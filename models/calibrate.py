"""Give a model the confidence threshold of a generalist: python models/calibrate.py IN.pt OUT.pt

A run sets its threshold on its own tasks. The shipped models are asked anything, so theirs is set
on held-out questions of every family, hard ones included.
"""

import sys

from tinyreasoner import Sampler, load, tasks
from tinyreasoner.evaluation import answer_greedily, lowest_threshold
from tinyreasoner.model.checkpoint import save
from tinyreasoner.rewards import score

QUESTIONS = 2000

if __name__ == "__main__":
    model, tokenizer = load(sys.argv[1])
    mix = tasks.parse_weights("")
    examples = [tasks.generate(f"calibrate {n}", mix, "held-out", True) for n in range(QUESTIONS)]
    replies = answer_greedily(Sampler(model, tokenizer), examples)
    model.sure_from = lowest_threshold(replies, score(replies).bool().tolist())
    save(sys.argv[2], model)
    print(f"{sys.argv[2]} is sure from a confidence of {model.sure_from:.3f}")
