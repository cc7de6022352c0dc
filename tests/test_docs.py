"""The manual's commands and code, run at a small size so that they cannot go stale."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from tinyreasoner.cli import recipes
from tinyreasoner.datafiles import read_examples

import pytest
from conftest import ROOT, run_main, undoing_extensions
from studies import jobs

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "models/README.md"]
CELLS = json.loads((ROOT / "docs/lesson.ipynb").read_bytes())["cells"]
CODE_CELLS = ["".join(cell["source"]) for cell in CELLS if cell["cell_type"] == "code"]
TRAIN = "--steps 1 --batch-size 2 --threads 1"
SMALL = {
    "sample.py": "--max-len 200",
    "evaluate.py": "--count 3 --max-len 200",
    "train_sft.py": TRAIN,
    "train_grpo.py": f"{TRAIN} --max-len 200",
    "experiments/train_rl.py": f"{TRAIN} --max-len 200",
    "experiments/train_preference.py": f"{TRAIN} --max-len 200",
    "experiments/compare.py": "--seeds 1 --jobs 1",
    "experiments/report.py": "",
}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def commands(page):
    """A page's scripts, in its own order. ./run.sh stands for the trainers that it calls."""
    text = "".join(blocks(page, "sh")).replace("\\\n", "")
    if page != ROOT / "README.md":  # which offers ./run.sh in place of its other commands
        trainers = re.findall(r"^train \$\w+ (.*)", (ROOT / "run.sh").read_text("utf-8"), re.M)
        text = text.replace("./run.sh\n", "".join(f"python {line}\n" for line in trainers))
    for line in text.splitlines():
        program, script, *flags = shlex.split(line, comments=True) + ["", ""]
        if program == "python" and script in SMALL:
            yield [script, *flags[:-2]]


def small(words):
    expanded = [
        sorted(map(str, Path().glob(word))) if "seed-*" in word else [word] for word in words
    ]
    assert all(expanded), words
    return [*sum(expanded, []), *SMALL[words[0]].split()]


@pytest.mark.parametrize("page", [p for p in PAGES if any(commands(p))], ids=lambda page: page.name)
def test_commands_run_in_a_fresh_clone(page, tmp_path, monkeypatch, no_pool):
    for folder in ("models", "data/examples", "data/evaluation", "examples"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tinyreasoner.run.progress.QUESTIONS", 3)
    call = jobs._call
    monkeypatch.setattr(jobs, "_call", lambda job, words: call(job, small(words)))
    for command in commands(page):
        with undoing_extensions():
            run_main(*small(command))


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_code_runs_and_prints_what_the_page_says(page, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text("utf-8"), {}
    for code, printed in re.findall(r"```python\n(.*?)```(?:\n\n```text\n(.*?)```)?", text, re.S):
        with undoing_extensions():
            exec(code, names)
        found = capsys.readouterr().out
        assert not printed or found == printed


@each_page
def test_quoted_source_and_links_are_current(page):
    for block in blocks(page, "diff") + blocks(page, "py") + blocks(page, "cuda"):
        heading, *lines = block.splitlines()
        source = (ROOT / heading.split()[-1]).read_text("utf-8")
        assert all(line[1:].strip() in source for line in lines if not line.startswith("+")), block
    for link, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        assert (target := page.parent / (link or page.name)).exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], link


def test_the_notebook_runs_from_top_to_bottom(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("tinyreasoner.run.progress.QUESTIONS", 3)
    short = tmp_path / "short.toml"
    short.write_text("tasks = 'signs'\nsteps = 1\nmax_len = 160", encoding="utf-8")
    monkeypatch.setitem(recipes.SHIPPED, "signs", short)
    *body, shown = "\n".join(CODE_CELLS).splitlines()
    names = {}
    assert not any(cell.get("outputs") for cell in CELLS)
    with undoing_extensions():
        exec("\n".join(body), names)
        frame = eval(shown, names)._repr_html_()
    assert frame.startswith("<iframe") and frame.count("<") == 2 and "lesson/right" in frame
    (step,) = (tmp_path / "runs/lesson/fee/metrics.jsonl").read_bytes().splitlines()
    assert json.loads(step)["reward"] == pytest.approx(-0.02 * json.loads(step)["calls"], abs=1e-4)


def test_the_notebook_installs_the_project_beside_a_clone_of_it(tmp_path):
    (tmp_path / "tinyreasoner").mkdir()
    fake_pip = "import subprocess, sys; subprocess.run = lambda words, **_: sys.exit(words[2])\n"
    bare_python = [sys.executable, "-E", "-S", "-c", fake_pip + CODE_CELLS[0]]
    assert subprocess.run(bare_python, cwd=tmp_path, capture_output=True).stderr.strip() == b"pip"


def test_the_notebook_says_what_to_do_when_pip_fails(tmp_path):
    bare_python = [sys.executable, "-E", "-S", "-c", CODE_CELLS[0]]  # which has no pip
    assert (
        b"Set PROJECT to" in subprocess.run(bare_python, cwd=tmp_path, capture_output=True).stderr
    )


def test_the_example_files_read():
    assert len(read_examples(ROOT / "data/examples/questions.csv")[0]) == 6
    rows, _ = read_examples(ROOT / "data/examples/demonstrations.jsonl")
    assert [row.answer for row in rows] == ["6000", "1234.5", None]
