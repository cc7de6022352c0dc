#!/usr/bin/env bash
# The commands that made the shipped models. They write to runs/shipped/, never to models/.
# Run it with the project's environment active. Arguments, such as --overwrite, go to every stage.
set -euo pipefail
cd "$(dirname "$0")/.."
out=runs/shipped
two_ranks="torchrun --nproc-per-node 2 --master-addr 127.0.0.1"
sft="train_sft.py --device cpu --weight-decay 0.1 --derail 0"
mix=stories=48,variations=43,everyday=32,oddments=2,measures=7,functions=4,fractions=2,operations=11,arithmetic=7,number_theory=3,algebra=9,calculus=5,definitions=10,spelling=2,refusals=7

# SFT on every family, and then for longer, mostly on stories, which are the slowest to learn.
# The demonstrations of `signs` show its format and no strategy.
$two_ranks $sft --out $out/general --two-way --layers 1 --steps 1800 --batch-size 48 \
  --tasks stories=20,variations=11,everyday=19,measures=6,functions=4,fractions=2,operations=9,arithmetic=6,number_theory=2,algebra=4,calculus=3,definitions=6,spelling=1,refusals=5,signs=2 "$@"

$two_ranks $sft --out $out/sft --init $out/general/model.pt --seed 1 --steps 4200 --batch-size 64 \
  --learning-rate 3.5e-3 --tasks $mix,signs=8 "$@"

# GRPO on `signs`. A rate that finds a strategy also wears away everything else, so each step
# rehearses 128 demonstrations of the other families. None is of `signs`.
rl="experiments/train_rl.py --algorithm mix --device cpu --threads 1 --tasks signs"
python $rl --out $out/signs --init $out/sft/model.pt --steps 280 --learning-rate 1.2e-3 \
  --kl-weight 0.005 --expert-tasks $mix --expert-weight 0.3 --expert-ratio 0.5 --eval-every 40 "$@"

# Then for longer, and mostly rehearsal, which mends what that wore away. Half of it is in the
# reserved wordings, which are new to the model.
mix=stories=42,variations=42,everyday=34,oddments=2,measures=7,functions=5,fractions=6,operations=34,arithmetic=7,number_theory=6,algebra=6,calculus=4,definitions=22,spelling=4,refusals=16,unknown_phrases=0.7
python $rl --out $out/grpo --init $out/signs/model.pt --seed 2 --steps 1500 --batch-size 4 \
  --wordings reserve --learning-rate 9e-4 --momentum 0.9 --kl-weight 0 \
  --expert-tasks $mix --expert-weight 0.85 --expert-ratio 0.85 "$@"
