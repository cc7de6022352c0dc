#!/usr/bin/env bash
# The commands that made the shipped models. They write to runs/shipped/, never to models/.
# Run it with the project's environment active. Arguments, such as --overwrite, go to every stage.
set -euo pipefail
cd "$(dirname "$0")/.."
out=runs/shipped
two_ranks="torchrun --nproc-per-node 2 --master-addr 127.0.0.1"

# SFT on everything, and then with three quarters of its questions stories.
$two_ranks train_sft.py --out $out/general --device cpu \
  --hidden-size 192 --steps 4000 --batch-size 64 --weight-decay 0.1 --derail 0 \
  --tasks operations=26,arithmetic=13,number_theory=5,algebra=8,calculus=5,definitions=12,spelling=2,stories=52,refusals=4 "$@"

python train_sft.py --out $out/sft --device cpu --threads 1 --init $out/general/model.pt --seed 1 \
  --steps 1300 --batch-size 96 --learning-rate 2e-3 --weight-decay 0.1 --derail 0 \
  --tasks stories=34,variations=42,operations=11,arithmetic=6,number_theory=2,algebra=4,calculus=2,definitions=10,spelling=1,refusals=3 "$@"

# GRPO on wordings that SFT has not seen. It is cool and quiet, so that a wrong reply is a
# misreading rather than a slip of the pen.
grpo="train_grpo.py --device cpu --max-len 400 --group-size 4 --noise-std 0.02 --temperature 0.8 --kl-weight 0"
$two_ranks $grpo --out $out/reserve --init $out/sft/model.pt \
  --wordings reserve --steps 340 --batch-size 64 --learning-rate 8e-5 \
  --tasks stories=8,variations=6,operations=20,definitions=38,arithmetic=8,algebra=3,calculus=1,number_theory=3,spelling=2,refusals=11 "$@"

# Then on SFT's own wordings, mostly of definitions, where it still cuts phrases short.
$two_ranks $grpo --out $out/definitions --init $out/reserve/model.pt --seed 1 \
  --steps 110 --batch-size 96 --learning-rate 7e-5 \
  --tasks stories=4,variations=2,operations=21,definitions=54,arithmetic=5,algebra=2,number_theory=2,refusals=10 "$@"

# That makes it too keen to look up small talk. A few steps rich in refusals restore the balance.
python $grpo --out $out/grpo --init $out/definitions/model.pt --threads 1 --seed 2 \
  --wordings reserve --steps 10 --batch-size 128 --learning-rate 3e-5 \
  --tasks stories=4,variations=2,operations=20,definitions=44,arithmetic=4,refusals=28 "$@"
