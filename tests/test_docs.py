"""The manual's commands and code, run at a small size so that they cannot go stale."""

import json
import re
import runpy
import shlex
import shutil
import subprocess
import sys

from tinyreasoner.datafiles import read_examples

import pytest
from conftest import ROOT, undoing_extensions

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
    "experiments/study_algorithms.py": "--seeds 1 --steps 1 --sft-steps 1 --count 2",
    "experiments/study_discovery.py": "--seeds 1 --jobs 1 --count 2 --flags '--steps 1'",
    "experiments/study_noise.py": "--seeds 1 --sft-steps 1 --steps 1 --count 2",
    "experiments/report.py": "",
}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def commands(page):
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        program, script, *flags = shlex.split(line, comments=True) + ["", ""]
        if program == "python" and script in SMALL:
            flags = [re.sub(r"--steps \d+", "--steps 1", flag) for flag in flags[:-2]]
            yield [str(ROOT / script), *flags, *shlex.split(SMALL[script])]


@pytest.mark.parametrize("page", [p for p in PAGES if any(commands(p))], ids=lambda page: page.name)
def test_commands_run(page, tmp_path, monkeypatch, no_pool):
    for folder in ("models", "data/examples", "data/evaluation", "examples"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    if page.parent.name == "docs":  # these pages build on ./run.sh, so they get only what it makes
        for run in ("quick/sft", "quick/grpo", "signs/sft", "signs/grpo"):
            (tmp_path / "runs" / run).mkdir(parents=True)
            shutil.copy(ROOT / "models/sft_model.pt", tmp_path / "runs" / run / "model.pt")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tinyreasoner.run.progress.QUESTIONS", 3)
    with undoing_extensions():
        for command in commands(page):
            monkeypatch.setattr(sys, "argv", command)
            runpy.run_path(command[0], run_name="__main__")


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
    for link in re.findall(r"\]\(([^)#]*)[^)]*\)", page.read_text("utf-8")):
        assert (page.parent / link).exists(), link


def test_the_notebook_runs_from_top_to_bottom(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("tinyreasoner.run.progress.QUESTIONS", 3)
    code, changed = re.subn(r"(SFT_STEPS, GRPO_STEPS =).*", r"\1 2, 1", "\n".join(CODE_CELLS))
    *body, shown = code.splitlines()
    names = {}
    assert changed == 1 and not any(cell.get("outputs") for cell in CELLS)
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
