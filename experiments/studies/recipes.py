"""The flags with which a small model learns a puzzle. run.sh spells out those of `signs`."""

SFT = "--hidden-size 64 --learning-rate 1e-2 --momentum 0.8 --label-smoothing 0.001 --derail 0.03"
RL = "--learning-rate 8e-3 --warm-up 30"
GRPO = f"{RL} --kl-weight 0.03"

SIGNS_SFT = f"--tasks signs --steps 250 --warm-up 10 {SFT}"
SIGNS = "--tasks signs --max-len 160"
