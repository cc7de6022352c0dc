#!/usr/bin/env bash
# ./run.sh        train a model from random weights by SFT and then GRPO, and compare the two
# ./run.sh test   run the tests
set -euo pipefail
cd "$(dirname "$0")"

case "${1:-}" in
  "" | test) ;;
  *) echo "usage: ./run.sh [test [pytest's arguments]]" >&2; exit 2 ;;
esac

# The stamp is written last, so an install that was cut short is done again.
python=.venv/bin/python
stamp="$PWD $(cat requirements.txt pyproject.toml | cksum)"
if [ ! -x $python ] || [ "$(cat .venv/installed 2>/dev/null)" != "$stamp" ]; then
  echo "== Installing into .venv"
  "${PYTHON:-python3}" -c 'import sys; sys.exit(sys.version_info < (3, 10))' ||
    { echo "error: Python 3.10 or later is needed; name it with PYTHON=..." >&2; exit 1; }
  "${PYTHON:-python3}" -m venv .venv
  $python -m pip install --quiet -r requirements.txt
  echo "$stamp" > .venv/installed
fi

if [ "${1:-}" = test ]; then
  exec $python -m pytest "${@:2}"
fi

sft=runs/quick/sft grpo=runs/quick/grpo
echo "== SFT: demonstrations of the four operations, in a dozen wordings"
$python train_sft.py --wordings basic --out $sft --overwrite
echo "== GRPO: hundreds of other wordings, with answers but no demonstrations"
$python train_grpo.py --init $sft/model.pt --tasks operations --out $grpo --overwrite

for run in $sft $grpo; do
  echo "== $run/model.pt, on wordings that neither stage has seen"
  $python evaluate.py --checkpoint $run/model.pt --tasks operations --wordings held-out
done

echo "== The model you just trained"
$python sample.py --checkpoint $grpo/model.pt \
  "What is the sum of 10 and 20?" "Can you work out 1234 multiplied by -5.5?" "take 18 away from 45"
echo "== The shipped model, which has trained for longer and on more"
$python sample.py "What is the definition of apple?" "Solve 3x + 4 = 19." \
  "Mia had 24 stickers and gave 9 to Tom. How many does she have left?"
