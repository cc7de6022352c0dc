#!/usr/bin/env bash
# The commands that made the shipped models. They write to runs/shipped/, never to models/.
# Run it with the project's environment active. Arguments, such as --overwrite, go to every stage.
set -euo pipefail
cd "$(dirname "$0")/.."
out=runs/shipped
two_ranks="torchrun --nproc-per-node 2 --master-addr 127.0.0.1"
sft="train_sft.py --device cpu --batch-size 64 --weight-decay 0.1 --derail 0"

# SFT on everything. Then more of the definitions and refusals, which are easily confused when the
# input is short, and last mostly stories, which are the slowest to learn.
$two_ranks $sft --out $out/general --hidden-size 192 --steps 4000 \
  --tasks operations=26,arithmetic=13,number_theory=5,algebra=8,calculus=5,definitions=12,spelling=2,stories=52,refusals=4 "$@"

$two_ranks $sft --out $out/words --init $out/general/model.pt --seed 1 --steps 1800 --learning-rate 2e-3 \
  --tasks stories=16,variations=19,operations=16,arithmetic=5,number_theory=2,algebra=3,calculus=2,definitions=28,spelling=1,refusals=8 "$@"

$two_ranks $sft --out $out/sft --init $out/words/model.pt --seed 2 --steps 1000 --learning-rate 1.5e-3 \
  --tasks stories=30,variations=30,operations=10,arithmetic=4,number_theory=2,algebra=3,calculus=1,definitions=16,spelling=1,refusals=5 "$@"

# GRPO on wordings that SFT has not seen. It is cool and quiet, so that a wrong reply is a
# misreading rather than a slip of the pen, and slow, so that no family pays for another's gain.
$two_ranks train_grpo.py --device cpu --out $out/grpo --init $out/sft/model.pt --wordings reserve \
  --steps 200 --batch-size 64 --group-size 4 --max-len 400 \
  --optimizer adam --warm-up 0 --learning-rate 4e-5 --noise-std 0.02 --temperature 0.8 --kl-weight 0 \
  --tasks stories=6,variations=6,operations=18,definitions=28,arithmetic=18,algebra=2,calculus=2,number_theory=7,spelling=2,refusals=11 "$@"
