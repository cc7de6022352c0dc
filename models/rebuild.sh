#!/usr/bin/env bash
# models/rebuild.sh GSM8K_TRAIN.jsonl
#
# Trains the shipped models again, with recipes/shipped.toml. It writes to runs/shipped/, never to
# models/, and goes on from wherever it was stopped. Run it in a clone, with the environment active.
set -euo pipefail
[ -f "${1:-}" ] || { echo "usage: models/rebuild.sh GSM8K_TRAIN.jsonl" >&2; exit 2; }
GSM8K=$(realpath "$1")
export GSM8K
cd "$(dirname "$0")/.."
out=runs/shipped
in_two_processes=(torchrun --nproc-per-node 2 --master-addr 127.0.0.1)

# stage NAME COMMAND...
stage() {
  local resume=""
  [ ! -e "$out/$1/resume.pt" ] || resume=--resume
  "${@:2}" --config shipped --stage "$1" --extend models/gsm8k.py $resume
}

# The start knows stories of one and two steps. That commit's rebuild.sh trains it from random weights.
mkdir -p $out
git show c65524c:models/sft_model.pt > $out/start.pt

stage sft python train_sft.py
stage more "${in_two_processes[@]}" train_sft.py
stage explore python experiments/train_rl.py
stage mend python experiments/train_rl.py
stage settle python experiments/train_rl.py
stage deepen "${in_two_processes[@]}" experiments/train_rl.py
stage polish "${in_two_processes[@]}" experiments/train_rl.py
python models/calibrate.py $out/more/model.pt $out/sft_model.pt
python models/calibrate.py $out/polish/model.pt $out/rl_model.pt
