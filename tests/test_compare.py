import json
import shutil
import sys
from argparse import Namespace

from tinyreasoner import InputError

import pytest
import study_noise
from conftest import ROOT, run_main
from lab import jobs, results

TRAIN = "train_sft.py --wordings basic --steps 3 --batch-size 2 --hidden-size 8 --device cpu"


@pytest.fixture
def compare(tmp_path, monkeypatch, capsys):
    def run(*arguments):
        run_main("experiments/compare.py", *arguments)
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    return run


def test_runs_variants_by_seeds_once_and_refuses_to_mix_settings(tmp_path, compare):
    flags = ["--command", TRAIN, "--seeds", 2, "--evaluate", "--count 2 --max-len 40"]
    variants = ["--variant", "copy=", "--variant", "plain=--no-copy"]
    first = compare(*flags, *variants)
    assert "| plain | 2 | 0.0 | 0.0 to 0.0 |" in first
    logs = {log: log.stat().st_mtime_ns for log in tmp_path.rglob("metrics.jsonl")}
    assert len({log.read_text("utf-8") for log in logs}) == 4
    assert compare(*flags, *variants) == first
    for changed in ("plain=--derail 0", "plain="):
        with pytest.raises(SystemExit, match="cannot resume"):
            compare(*flags, "--variant", changed)
    assert logs == {log: log.stat().st_mtime_ns for log in logs}


def test_existing_folders_get_a_table_and_a_figure(tmp_path, compare):
    for seed, reward in enumerate([0.1, 0.9, 0.2]):
        (folder := tmp_path / "a" / f"seed-{seed}").mkdir(parents=True)
        line = json.dumps({"step": 1, "reward": reward})
        (folder / "metrics.jsonl").write_text(f'{line}\n{{"step": 2, "rew', encoding="utf-8")
    assert "| a | 3 | 0.200 | 0.100 to 0.900 |" in compare("a")
    with pytest.raises(SystemExit, match="has not logged loss"):
        compare("a", "--metric", "loss")
    pytest.importorskip("matplotlib")
    assert (tmp_path / "runs/compare/curves.png").read_bytes().startswith(b"\x89PNG")


def test_the_interval_narrows_with_more_seeds():
    assert results.interval([1, 2, 9]) == (1, 9)
    low, high = results.interval([1, 2, 9] * 20)
    assert low == high == 2


def test_a_changed_input_is_noticed_and_an_extension_does_not_leak(tmp_path, compare, no_pool):
    (data := tmp_path / "a.txt").write_text("one", encoding="utf-8")
    flags = ["--command", "train_sft.py --steps 1 --hidden-size 8", "--seeds", 1, "--jobs", 1]
    files = ",".join(map(str, ROOT.glob("examples/roman*.py")))
    variants = "text=--data a.txt", f"a=--tasks roman --extend '{files}'", "b=--tasks roman"
    flags += [word for variant in variants for word in ("--variant", variant)]
    with pytest.raises(SystemExit, match="no family called 'roman'"):
        compare(*flags)
    assert (tmp_path / "runs/compare/a/seed-0/result.json").exists()
    data.write_text("two", encoding="utf-8")
    with pytest.raises(SystemExit, match="a.txt has changed"):
        compare(*flags)


def test_the_noise_study_trains_only_the_starts_that_its_methods_need(tmp_path, monkeypatch):
    trained = []
    monkeypatch.setattr(study_noise, "run_all", lambda jobs, _: trained.extend(jobs.values()))
    for methods, needed in [
        (["none"], ["smoothed", "sharp"]),
        (["more SFT, temperature"], ["smoothed", "noise 0"]),
        (["SFT under noise"], ["smoothed", "noise 0.03", "noise 0.1", "noise 0.3"]),
    ]:
        trained.clear()
        flags = Namespace(out=tmp_path, count=2, methods=methods, sft_steps=1, sft_seed=0)
        study_noise.Study("operations", flags).make_starts()
        assert [job.folder.name for (job,) in trained] == needed


def test_edited_code_is_noticed(tmp_path, monkeypatch):
    script = shutil.copy(ROOT / "train_sft.py", tmp_path)
    job = jobs.Job(tmp_path / "run", [script, *TRAIN.split()[1:]])
    code = jobs._checksum_of_code()
    monkeypatch.setattr(sys, "argv", [])
    jobs._run(job, code, threads=1)
    assert jobs._is_finished(job, code)

    (tmp_path / "wordings.txt").write_text("new", encoding="utf-8")
    monkeypatch.setattr(jobs, "DATA", tmp_path)
    with pytest.raises(InputError, match="the project has changed"):
        jobs._is_finished(job, jobs._checksum_of_code())
    (tmp_path / "train_sft.py").write_text("# edited", encoding="utf-8")
    with pytest.raises(InputError, match="train_sft.py has changed"):
        jobs._is_finished(job, code)


def test_a_curve_bridges_steps_that_did_not_measure(tmp_path):
    lines = '{"step": 1}\n{"step": 2, "kl": 1}\n{"step": 3}\n{"step": 4, "kl": 3}\n'
    (tmp_path / "metrics.jsonl").write_text(lines, encoding="utf-8")
    assert results.curve(tmp_path, "kl").tolist() == [1, 1, 2, 3]
