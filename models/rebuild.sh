#!/usr/bin/env bash
# The commands that made the shipped models. They write to runs/shipped/, never to models/.
# Run it with the project's environment active. Arguments, such as --overwrite, go to every stage.
set -euo pipefail
cd "$(dirname "$0")/.."
out=runs/shipped

# SFT on everything, and then with three quarters of its questions stories.
torchrun --nproc-per-node 2 --master-addr 127.0.0.1 train_sft.py --out $out/general --device cpu \
  --hidden-size 192 --steps 4000 --batch-size 64 --weight-decay 0.1 --derail 0 \
  --tasks operations=26,arithmetic=13,number_theory=5,algebra=8,calculus=5,definitions=12,spelling=2,stories=52,refusals=4 "$@"

python train_sft.py --out $out/sft --device cpu --threads 1 --init $out/general/model.pt --seed 1 \
  --steps 1300 --batch-size 96 --learning-rate 2e-3 --weight-decay 0.1 --derail 0 \
  --tasks stories=34,variations=42,operations=11,arithmetic=6,number_theory=2,algebra=4,calculus=2,definitions=10,spelling=1,refusals=3 "$@"

# GRPO on wordings that SFT has not seen. It is cool and quiet, so that a wrong reply is a
# misreading rather than a slip of the pen.
grpo="--device cpu --threads 1 --max-len 400 --group-size 4 --noise-std 0.02 --temperature 0.8 --kl-weight 0"
python train_grpo.py --out $out/reserve --init $out/sft/model.pt $grpo \
  --wordings reserve --steps 600 --batch-size 96 --learning-rate 8e-5 \
  --tasks stories=12,variations=5,operations=22,definitions=28,arithmetic=13,algebra=5,calculus=3,number_theory=4,spelling=2,refusals=8 "$@"

# Then on SFT's own wordings, mostly of definitions, where it still cuts phrases short.
python train_grpo.py --out $out/grpo --init $out/reserve/model.pt $grpo --seed 1 \
  --steps 90 --batch-size 128 --learning-rate 6e-5 \
  --tasks stories=4,operations=17,definitions=52,arithmetic=6,algebra=2,number_theory=2,refusals=17 "$@"
