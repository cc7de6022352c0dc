#!/usr/bin/env bash
# The commands that made the shipped models. They write to runs/shipped/, never to models/.
# Run it with the project's environment active. Arguments, such as --overwrite, go to both stages.
set -euo pipefail
cd "$(dirname "$0")/.."
train="torchrun --nproc-per-node 2 --master-addr 127.0.0.1"

$train train_sft.py --out runs/shipped/sft --device cpu \
  --hidden-size 192 --steps 4000 --batch-size 64 --weight-decay 0.1 --derail 0 "$@"

$train train_grpo.py --out runs/shipped/grpo --device cpu --init runs/shipped/sft/model.pt \
  --steps 150 --batch-size 32 --learning-rate 1e-4 --noise-std 0.03 --temperature 0.8 --max-len 400 \
  --tasks stories=40,operations=12,definitions=22,arithmetic=8,algebra=4,calculus=3,number_theory=3,spelling=2,refusals=5 "$@"
