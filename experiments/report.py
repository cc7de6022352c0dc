"""Show what runs learnt, in one page: their curves, and their replies changing as they trained.

    python experiments/report.py runs/grpo runs/sft

It writes report.html in the first folder. Train with --eval-every to see the replies on the way.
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
from tinyreasoner.run.resuming import read_training
from tinyreasoner.tokenizer import REPLY

from reporting import results
from reporting.chart import chart, escape
from reporting.results import HELD_OUT, Variants

SCORED = "On held-out questions, with the likeliest token taken each time."
SAMPLED = "A running mean of the replies that training sampled at random, not of the cards."
CHARTS = {  # for each figure, its title and what it means
    HELD_OUT: ("held-out accuracy, %", SCORED),
    f"{HELD_OUT}:calls": ("calls per reply, held out", SCORED),
    f"{HELD_OUT}:refused": ("held-out share refused", SCORED),
    "reward": ("reward in training", SAMPLED),
    "calls": ("calls per reply, in training", SAMPLED),
    "kl": ("KL from the start, nats a token", "KL says how far training has moved the model."),
    "margin": ("margin of the chosen replies", "How much more they gained than rejected ones."),
    "loss": ("SFT loss", "How much the demonstrations surprise the model. Lower is better."),
}
BUILT_IN = "accuracy", "refused", "unfinished", "reply_tokens", "calls", "call_errors"
MAX_BYTES = 2_000_000


class Page(NamedTuple):
    path: Path

    def _repr_html_(self) -> str:
        """A notebook shows it inline, in a frame that keeps the two apart."""
        source = html.escape(self.path.read_text(encoding="utf-8"))
        allowed = 'sandbox="allow-scripts allow-downloads"'
        return f'<iframe srcdoc="{source}" {allowed} width="100%" height="900"></iframe>'


def write(*folders: str | Path) -> Page:
    named = results.find_runs(list(map(Path, folders)))
    variants = {name: named[name] for last in named for name in lineage(last, named)}
    template = (Path(__file__).parent / "reporting" / "report.html").read_text(encoding="utf-8")
    parts = {"TABLE": "\n".join(map(row, variants.items())), "CHARTS": charts(variants)}
    first_seeds = [history(runs[0]) for runs in variants.values()]
    parts["FIRST"] = str(list(variants).index(next(iter(named))))  # the slider opens on this run
    for stops in (60, 30, 15, 8, 4, 2):  # of the slider: as many as fit
        runs = [run | {"stops": thinned(run["stops"], stops)} for run in first_seeds]
        # With no `<`, nothing that a user or a model wrote can end the script that holds it.
        parts["RUNS"] = json.dumps(runs, separators=(",", ":")).replace("<", "\\u003c")
        page = re.sub(r"@([A-Z]+)@", lambda slot: parts[slot[1]], template)
        if len(page.encode()) < MAX_BYTES:
            results.save(path := Path(folders[0], "report.html"), page)
            return Page(path)
    raise InputError(f"{len(variants)} runs do not fit in a page of 2 MB: name fewer")


def lineage(name: str, variants: Variants) -> list[str]:
    """The runs that this one goes on from, earliest first, and then itself."""
    start = Path(results.config(variants[name][0]).get("init") or "").parent.parts
    others = {other: runs for other, runs in variants.items() if other != name}
    for other, runs in others.items():
        if start and runs[0].resolve().parts[-len(start) :] == start:
            return [*lineage(other, others), name]
    return [name]


def row(variant: tuple[str, Sequence[Path]]) -> str:
    name, runs = variant
    stored, steps = results.config(runs[0]), {len(results.logged(run)) for run in runs}
    label = name + (f" (median of {len(runs)} seeds)" if runs[1:] else "")
    start = stored.get("init", "–") or "random weights"
    cells = label, method_of(stored), start, results.listed(steps), *accuracies(runs)
    return f"<tr><td>{'</td><td>'.join(map(escape, cells))}</td></tr>"


def method_of(stored: dict[str, Any]) -> str:
    return stored.get("algorithm", "sft" if "derail" in stored else "grpo").upper()


def accuracies(runs: Sequence[Path]) -> tuple[str, str, str]:
    """The table's last cells: the questions, and the share right at the start and at the end."""
    if not all(seeds := list(map(results.evaluations, runs))):
        return "–", "–", "–"
    firsts, lasts = ([lines[at] for lines in seeds] for at in (0, -1))
    start, end = (f"{median(line['accuracy'] for line in ends):.1%}" for ends in (firsts, lasts))
    if not all(ended_at(run, line["step"]) for run, line in zip(runs, lasts)):
        end = f"unfinished: {end} at step {results.listed({line['step'] for line in lasts})}"
    from_the_start = all(line["step"] == 0 for line in firsts)
    return results.questions_of(lasts[0]), start if from_the_start else "–", end


def ended_at(run: Path, step: int) -> bool:
    """Was this its last step, and was it saved? A killed run's logs go further than its weights."""
    saved = read_training(run)["step"] if (run / "resume.pt").exists() else step
    return step == saved == results.config(run).get("steps", len(results.logged(run)))


def charts(variants: Variants) -> str:
    """One for each figure that any run has, a user's own metrics among them."""
    logged = {run: results.curves(run) for runs in variants.values() for run in runs}
    wanted = dict(CHARTS)
    for run, curves in logged.items():
        if "exact" not in curves:  # only SFT's loss tells anything
            curves.pop("loss", None)
        metrics = results.config(run).get("metrics", [])
        for own in (name for name in metrics if name not in BUILT_IN):
            wanted[f"{HELD_OUT}:{own}"] = f"{HELD_OUT} {own}", SCORED
            wanted[own] = f"{own} in training", SAMPLED
    figures = []
    for metric, (title, meaning) in wanted.items():
        lines = {
            name: [logged[run][metric] for run in runs if metric in logged[run]]
            for name, runs in variants.items()
        }
        columns = [values for seeds in lines.values() for _, values in seeds]
        if columns and (metric != f"{HELD_OUT}:refused" or any(map(any, columns))):
            title, meaning = (results.titled(text, logged) for text in (title, meaning))
            caption = f"<figcaption>{meaning}<button>Save as SVG</button></figcaption>"
            figures.append(f"<figure>{chart({title: lines})}{caption}</figure>")
    return "".join(figures)


def history(run: Path) -> dict[str, Any]:
    """What the slider shows of a run: each evaluation whose replies can be drawn."""
    replies: dict[int, list[dict[str, Any]]] = {}
    for reply in results.logged(run, "replies.jsonl"):
        if all(reply.get(key) is not None for key in ("ids", "copies", "correct", "finish")):
            replies.setdefault(reply["step"], []).append(spelt(reply))
    lines, stored = results.evaluations(run), results.config(run)
    return {
        "name": printable(str(run)),
        "method": method_of(stored),
        "fromScratch": stored.get("init") == "",
        "questions": str(lines[-1].get("questions")) if lines else "",
        "asked": results.titled("held-out questions", [run]),
        "stops": [
            {key: line[key] for key in ("step", "n", "accuracy")} | {"replies": own}
            for line in lines
            if (own := replies.get(line["step"]))
        ],
    }


def thinned(stops: list[Any], most: int) -> list[Any]:
    """The first, the last, and others evenly between."""
    kept = {n * (len(stops) - 1) // (most - 1) for n in range(most)}
    return [stop for at, stop in enumerate(stops) if at in kept]


def spelt(reply: dict[str, Any]) -> dict[str, Any]:
    """Its tokens, and the initial of where each stands: question, words, call or result."""
    ids: Sequence[int] = reply["ids"]
    start = ids.index(REPLY) + 1
    return {
        "tokens": [CharTokenizer.itos[token] for token in ids],
        "places": "q" * start + "".join(place[0] for place in transcript.places(ids[start:])),
    } | {key: reply[key] for key in ("correct", "finish", "copies", "expected") if key in reply}


def main() -> None:
    flags = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    flags.add_argument("runs", nargs="+", metavar="RUN", help="a run, or a folder that holds runs")
    print(printable(str(write(*flags.parse_args().runs).path.resolve())))


if __name__ == "__main__":
    with one_line_errors():
        main()
