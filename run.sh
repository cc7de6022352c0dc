#!/usr/bin/env bash
# ./run.sh signs   watch RL discover how to solve a puzzle, from random weights
# ./run.sh         that, and then SFT and GRPO on the wordings of arithmetic
# ./run.sh steps   watch RL teach the shipped model to follow longer stories
# ./run.sh test    run the tests
set -euo pipefail
cd "$(dirname "$0")"

case "${1:-}" in
  "" | signs | steps | test) ;;
  *) echo "usage: ./run.sh [signs | steps | test [pytest's arguments]]" >&2; exit 2 ;;
esac

# The stamp is written last, so an install that was cut short is done again.
python=.venv/bin/python
stamp="$PWD $(cat requirements.txt pyproject.toml | cksum)"
if [ ! -x $python ] || [ "$(cat .venv/installed 2>/dev/null)" != "$stamp" ]; then
  echo "== Installing into .venv"
  "${PYTHON:-python3}" -c 'import sys; sys.exit(sys.version_info < (3, 10))' ||
    { echo "error: Python 3.10 or later is needed; name it with PYTHON=..." >&2; exit 1; }
  # pip cannot mend an environment that another Python made.
  if [ -n "${PYTHON:-}" ] && [ -e .venv/pip.log ] && [ ! -e .venv/installed ]; then clear=--clear; fi
  "${PYTHON:-python3}" -m venv ${clear:-} .venv
  # The tested torch has no wheel for some systems. There, take any that pyproject.toml allows.
  $python -m pip install --quiet -r requirements.txt 2> .venv/pip.log ||
    { echo "The tested version of torch did not install (see .venv/pip.log), so trying others."
      $python -m pip install --quiet -e ".[test]"; } ||
    { echo "error: pip failed. torch 2.10 or later has no build for an Intel Mac, and often none" \
        "for the newest Python: name an older one with PYTHON=..." >&2; exit 1; }
  echo "$stamp" > .venv/installed
fi

if [ "${1:-}" = test ]; then
  exec $python -m pytest "${@:2}"
fi

# train FOLDER SCRIPT FLAGS... never replaces a run: it goes on from wherever that one stopped.
train() {
  local resume=""
  if [ -e "$1/resume.pt" ]; then
    echo "$1 holds a run, which is resumed. To train afresh, delete $(dirname "$1")."
    resume=--resume
  fi
  $python "${@:2}" --out "$1" $resume
}

report() {
  echo "== To watch the replies change as the model learnt, open this page in a browser"
  $python experiments/report.py "$@"
}

if [ "${1:-}" = steps ]; then
  grpo=runs/steps/grpo
  # We chose a story that GRPO mends. It mends fewer than half: see docs/discovery.md.
  story="A tank holds 50 liters. 12 liters are added, 7 leak out, 9 are added and 20 are used."
  story+=" How many liters are left?"
  echo "== GRPO on stories of two to four steps. Demonstrations of these stopped at two"
  train $grpo train_grpo.py --config steps
  echo "== Before GRPO"
  $python sample.py --checkpoint models/sft_model.pt "$story"
  echo "== After GRPO"
  $python sample.py --checkpoint $grpo/model.pt "$story"
  report $grpo
  exit
fi

sft=runs/signs/sft grpo=runs/signs/grpo
echo "== SFT: demonstrations that try at random, and stop at random"
train $sft train_sft.py --config signs
echo "== GRPO: 1 for a right answer, and 0 for a wrong one. Scores are on held-out puzzles"
train $grpo train_grpo.py --config signs

puzzles=("Make 57 from 11, 5, 2." "Make -25 from 3, 4, 7." "Make 20 from 4, 8, 2.")
echo "== Before GRPO. Each try subtracts the target, so 0 is a hit"
$python sample.py --checkpoint $sft/model.pt --max-calls 5 "${puzzles[@]}"
echo "== After GRPO"
$python sample.py --checkpoint $grpo/model.pt --max-calls 5 "${puzzles[@]}"
if [ "${1:-}" = signs ]; then
  report $grpo $sft
  exit
fi

sft=runs/quick/sft grpo=runs/quick/grpo
echo "== SFT: demonstrations of the four operations, in a dozen wordings"
train $sft train_sft.py --config quick
echo "== GRPO: hundreds of other wordings, with answers but no demonstrations"
train $grpo train_grpo.py --config quick

echo "== Both models, on wordings that neither stage has seen"
$python evaluate.py --checkpoint $sft/model.pt $grpo/model.pt --tasks operations

echo "== The model you just trained"
$python sample.py --checkpoint $grpo/model.pt \
  "What is the sum of 10 and 20?" "Can you work out 1234 multiplied by -5.5?" "take 18 away from 45"
echo "== The shipped model, which has trained for longer and on more"
$python sample.py "What is the definition of apple?" "Solve 3x + 4 = 19." \
  "Mia had 24 stickers and gave 9 to Tom. How many does she have left?"
report runs/signs/grpo runs/signs/sft $grpo $sft
