"""Where the scripts, recipes, wordings and models are, whatever the working directory."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# A wheel bundles them inside the package; a checkout has them at its top.
ROOT = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parents[1]
DATA = ROOT / "data"
SHIPPED_MODEL = ROOT / "models" / "rl_model.pt"
