"""Show what runs learnt, in one page: their curves, and their replies changing as they trained.

    python experiments/report.py runs/grpo runs/sft

It writes report.html in the first folder. With no --eval-every, a run shows only its two ends.
"""

import argparse
import html
import json
import re
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from tinyreasoner import CharTokenizer, InputError, transcript
from tinyreasoner.errors import one_line_errors, printable
from tinyreasoner.tokenizer import REPLY

from lab import results
from lab.chart import chart, escape, smoothed
from lab.held_out import HELD_OUT, Evaluations, accuracy_curve, evaluations, questions_of

TITLES = {
    "reward": "reward",
    "calls": "calls a reply",
    "kl": "KL from the start, nats a token",
    "margin": "margin of the chosen replies",
    "loss": "SFT loss",
}
MAX_BYTES = 2_000_000
Measured = dict[str, list[Evaluations]]  # for each variant, those of each seed


class Page(NamedTuple):
    path: Path

    def _repr_html_(self) -> str:
        """A notebook shows it inline, in a frame that keeps the two apart."""
        source = html.escape(self.path.read_text(encoding="utf-8"))
        allowed = 'sandbox="allow-scripts allow-downloads"'
        return f'<iframe srcdoc="{source}" {allowed} width="100%" height="900"></iframe>'


def write(*folders: str | Path) -> Page:
    variants = results.find_runs(list(map(Path, folders)))
    measured = {name: list(map(evaluations, runs)) for name, runs in variants.items()}
    template = (Path(__file__).parent / "lab" / "report.html").read_text(encoding="utf-8")
    parts = {"TABLE": table(variants, measured), "CHARTS": charts(variants, measured)}
    first_seeds = {str(variants[name][0]): seeds[0] for name, seeds in measured.items()}
    for stops in (60, 30, 15, 8, 4, 2):  # of the slider: as many as fit
        runs = [replies(name, own, stops) for name, own in first_seeds.items() if own.replies]
        # With no `<`, nothing that a user or a model wrote can end the script that holds it.
        parts["RUNS"] = json.dumps(runs, separators=(",", ":")).replace("<", "\\u003c")
        page = re.sub(r"@([A-Z]+)@", lambda slot: parts[slot[1]], template)
        if len(page.encode()) < MAX_BYTES:
            results.save(path := Path(folders[0], "report.html"), page)
            return Page(path)
    raise InputError(f"{len(variants)} runs do not fit in a page of 2 MB: name fewer")


def table(variants: results.Variants, measured: Measured) -> str:
    rows = []
    for name, runs in variants.items():
        stored, steps = results.config(runs[0]), {len(results.logged(run)) for run in runs}
        method = stored.get("algorithm", "sft" if "derail" in stored else "grpo").upper()
        label = name + (f" (median of {len(runs)} seeds)" if runs[1:] else "")
        rows.append([label, method, results.listed(steps), *accuracies(measured[name], steps)])
    return "\n".join(f"<tr><td>{'</td><td>'.join(map(escape, row))}</td></tr>" for row in rows)


def accuracies(seeds: list[Evaluations], steps: set[int]) -> tuple[str, str, str]:
    """The table's last cells: the questions, and the share right at the start and at the end."""
    if not all(seed.figures for seed in seeds):
        return "–", "–", "–"
    firsts, lasts = ([seed.figures[at] for seed in seeds] for at in (0, -1))
    start, end = (f"{median(line['accuracy'] for line in ends):.1%}" for ends in (firsts, lasts))
    if (evaluated := {line["step"] for line in lasts}) != steps:  # it has trained on since
        end += f" at step {results.listed(evaluated)}"
    from_the_start = all(line["step"] == 0 for line in firsts)
    return questions_of(seeds[0]), start if from_the_start else "–", end


def charts(variants: results.Variants, measured: Measured) -> str:
    """One for each figure that any run has."""
    accuracy = {
        name: [accuracy_curve(seed) for seed in seeds if seed.figures]
        for name, seeds in measured.items()
    }
    by_title = {f"{HELD_OUT} accuracy, %": accuracy}
    logs = {run: results.figures_of(run) for runs in variants.values() for run in runs}
    for metric, title in TITLES.items():
        by_title[title] = {
            name: [smoothed(run, metric) for run in runs if metric in logs[run]]
            for name, runs in variants.items()
        }
    drawn = [chart(title, lines) for title, lines in by_title.items() if any(lines.values())]
    return "".join(f"<figure>{svg}<button>Save as SVG</button></figure>" for svg in drawn)


def replies(name: str, own: Evaluations, stops: int) -> dict[str, Any]:
    """What the slider shows of a run: its first evaluation, its last, and others evenly between."""
    last = len(own.figures) - 1
    kept = [own.figures[at] for at in sorted({n * last // (stops - 1) for n in range(stops)})]
    return {
        "name": printable(name),
        "stops": [
            {"step": line["step"], "accuracy": line["accuracy"]}
            | {"replies": [spelt(reply) for reply in own.replies if reply["step"] == line["step"]]}
            for line in kept
        ],
    }


def spelt(reply: dict[str, Any]) -> dict[str, Any]:
    """Its tokens, and the initial of where each stands: question, words, call or result."""
    ids: Sequence[int] = reply["ids"]
    start = ids.index(REPLY) + 1
    return {
        "tokens": [CharTokenizer.itos[token] for token in ids],
        "places": "q" * start + "".join(place[0] for place in transcript.places(ids[start:])),
    } | {key: reply[key] for key in ("correct", "finish", "copies")}


def main() -> None:
    flags = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    flags.add_argument("runs", nargs="+", metavar="RUN", help="a run, or a folder that holds runs")
    print(printable(str(write(*flags.parse_args().runs).path.resolve())))


if __name__ == "__main__":
    with one_line_errors():
        main()
