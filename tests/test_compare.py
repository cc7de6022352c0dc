import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

from tinyreasoner import InputError

import pytest
from conftest import ROOT, run_main
from reporting import results
from studies import jobs, seeds

TRAIN = "train_sft.py --wordings basic --steps 3 --batch-size 2 --hidden-size 8 --device cpu"


@pytest.fixture
def compare(tmp_path, monkeypatch, capsys):
    def run(*arguments):
        run_main("experiments/compare.py", *arguments)
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    return run


def test_runs_variants_by_seeds_once_and_refuses_to_mix_settings(tmp_path, compare, no_pool):
    flags = ["--command", TRAIN, "--seeds", 2, "--evaluate", "--count 2 --tasks signs --max-len 40"]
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
    drawn = ElementTree.parse(tmp_path / "runs/compare/curves.svg")
    assert [text.text for text in drawn.findall(".//{*}text")][-1] == "a"


def test_a_figure_replaces_only_a_figure(tmp_path, compare):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/metrics.jsonl").write_text('{"step": 1, "reward": 1}\n', encoding="utf-8")
    (tmp_path / "mine.svg").write_text("<svg/>", encoding="utf-8")
    for name, cause in ("mine.svg", "not a file of ours"), ("a.png", "end its name in .svg"):
        with pytest.raises(SystemExit, match=cause):
            compare("a", "--figure", name)
    assert (tmp_path / "mine.svg").read_text("utf-8") == "<svg/>"
    for metric in ("reward", "step"):
        compare("a", "--figure", "new.svg", "--metric", metric)
        assert f"<title>{metric}" in (tmp_path / "new.svg").read_text("utf-8")


def test_sft_and_grpo_are_compared_by_accuracy_and_never_by_loss(tmp_path, compare):
    for name, figure, accuracy in ("sft", "exact", 0.25), ("grpo", "reward", 0.75):
        (tmp_path / name).mkdir()
        logs = {"metrics": {"loss": 3, figure: 1}, "evaluations": {"n": 4, "accuracy": accuracy}}
        for log, line in logs.items():
            text = json.dumps({"step": 1} | line) + "\n"
            (tmp_path / name / f"{log}.jsonl").write_text(text, encoding="utf-8")
    found = compare("sft", "grpo")
    with (tmp_path / "sft/evaluations.jsonl").open("a", encoding="utf-8") as file:
        print('{"step": 2, "questions": "signs", "n": 4, "accuracy": 1}', file=file)
    with pytest.raises(SystemExit, match="not asked the same"):
        compare("sft", "grpo")
    assert "final held-out" in found and "| sft | 1 | 25.0 |" in found and "| 75.0 |" in found


def test_held_out_accuracy_is_the_default_and_several_metrics_share_a_figure(tmp_path, compare):
    for seed, mine in enumerate([1, 2, 6]):
        (folder := tmp_path / "a" / f"seed-{seed}").mkdir(parents=True)
        (folder / "metrics.jsonl").write_text('{"step": 1, "reward": 1}\n', encoding="utf-8")
        lines = [{"step": n, "n": 4, "accuracy": 0.5, "mine": n * mine} for n in (0, 1)]
        text = "".join(json.dumps(line) + "\n" for line in lines)
        (folder / "evaluations.jsonl").write_text(text, encoding="utf-8")
    assert "| a | 3 | 50.0 |" in compare("a")
    found = compare("a", "--metric", "held-out:mine", "--metric", "reward")
    mine, reward = found.strip().split("\n\n")
    assert "| a | 3 | 2.000 | 1.000 to 6.000 | needs 6 seeds | 3.000 |  | 0 |" in mine
    assert "| a | 3 | 1.000 | 1.000 to 1.000 |" in reward
    assert len(ElementTree.parse(tmp_path / "runs/compare/curves.svg").findall("{*}g")) == 2


def test_a_paired_interval_is_students():
    assert seeds.paired([11, 22, 33], [10, 20, 30]) == "+2.0 (-0.5 to +4.5)"  # t is 4.303


def test_the_interval_narrows_with_more_seeds():
    assert seeds.spread([1, 2, 3, 4, 9]) == ["3.0", "1.0 to 9.0", "needs 6 seeds"]
    assert seeds.interval(range(1, 7)) == (1, 6) and seeds.interval(range(1, 11)) == (2, 9)
    low, high = seeds.interval([1, 2, 9] * 20)
    assert low == high == 2


def test_a_changed_input_is_noticed_and_an_extension_does_not_leak(tmp_path, compare):
    (data := tmp_path / "a.txt").write_text("one", encoding="utf-8")
    flags = [
        "--command",
        "train_sft.py --steps 1 --hidden-size 8 --max-len 90",
        "--seeds",
        1,
        "--jobs",
        1,
    ]
    files = ",".join(map(str, ROOT.glob("examples/roman*.py")))
    variants = "text=--data a.txt", f"a=--tasks roman --extend '{files}'", "b=--tasks roman"
    flags += [word for variant in variants for word in ("--variant", variant)]
    with pytest.raises(SystemExit, match="no family called 'roman'"):
        compare(*flags)
    assert (tmp_path / "runs/compare/a/seed-0/result.json").exists()
    data.write_text("two", encoding="utf-8")
    with pytest.raises(SystemExit, match="a.txt has changed"):
        compare(*flags)


def test_each_seed_goes_on_from_its_own_start(tmp_path, compare, no_pool):
    variants = "--variant", "a=", "--variant", "b=--derail 0"
    compare("--start", TRAIN, "--command", TRAIN, *variants, "--seeds", 2, "--first-seed", 7)
    for name, seed in ("a", 7), ("a", 8), ("b", 7), ("b", 8):
        config = results.config(tmp_path / f"runs/compare/{name}/seed-{seed}")
        start = Path(config["init"]).parent
        assert (start.parent.name, config["seed"], results.config(start)["seed"]) == (
            "start",
            seed,
            seed,
        )
    with pytest.raises(SystemExit, match="--start gives each run its --init"):
        compare("--start", TRAIN, "--command", f"{TRAIN} --init a.pt")


def test_steps_to_a_goal_are_paired_by_seed(tmp_path, compare):
    runs = {"a/seed-0": [0.1, 0.8, 0.7, 0.9], "b/seed-0": [0.1, 0.2, 0.79], "c/seed-1": [0.9]}
    for name, scores in runs.items():
        (folder := tmp_path / name).mkdir(parents=True)
        (folder / "metrics.jsonl").write_text('{"step": 1}\n', encoding="utf-8")
        lines = [json.dumps({"step": 10 * n, "n": 9, "accuracy": a}) for n, a in enumerate(scores)]
        (folder / "evaluations.jsonl").write_text("\n".join(lines) + "\n", encoding="utf-8")
    _, _, *rows = compare("a", "b", "c", "--goal", 80).strip().splitlines()
    steps_and_gaps = [row.split(" | ")[2::4][:2] for row in rows]
    assert steps_and_gaps == [["10", ""], ["20", "+10"], ["0", ""]]
    assert [row.split()[-2] for row in rows] == ["0", "1", "0"]  # b never got there


def test_edited_code_is_noticed(tmp_path, monkeypatch, no_pool):
    script = shutil.copy(ROOT / "train_sft.py", tmp_path)
    job = jobs.Job(tmp_path / "run", [script, *TRAIN.split()[1:]])
    code = jobs._checksum_of_code()
    jobs._run(job, code, threads=1)
    assert jobs._is_finished(job, code)

    (tmp_path / "wordings.txt").write_text("new", encoding="utf-8")
    monkeypatch.setattr(jobs, "DATA", tmp_path)
    with pytest.raises(InputError, match="the project has changed"):
        jobs._is_finished(job, jobs._checksum_of_code())
    (tmp_path / "train_sft.py").write_text("# edited", encoding="utf-8")
    with pytest.raises(InputError, match="train_sft.py has changed"):
        jobs._is_finished(job, code)


def test_a_finished_run_needs_no_resume_file(tmp_path, no_pool):
    job = jobs.Job(tmp_path, TRAIN.split(), ["--count", "2", "--max-len", "60"])
    jobs._run(job, "code", threads=1)
    (tmp_path / "resume.pt").unlink()
    assert jobs._is_finished(job, "code")
    assert not jobs._is_finished(job._replace(evaluate=["--no-tools"]), "code")

    (tmp_path / "report.html").touch()
    run_main(*TRAIN.split(), "--out", tmp_path, "--overwrite")
    assert not (tmp_path / "report.html").exists() and not results.record(tmp_path)


def test_a_curve_bridges_steps_that_did_not_measure(tmp_path):
    lines = '{"step": 1}\n{"step": 2, "kl": 1}\n{"step": 3}\n{"step": 4, "kl": 3}\n'
    (tmp_path / "metrics.jsonl").write_text(lines, encoding="utf-8")
    assert results.curves(tmp_path)["kl"][1].tolist() == [1, 1, 2, 3]


def test_a_control_leaves_the_score_and_unlike_scores_are_not_compared(
    compare, no_pool, monkeypatch
):
    train, asked = jobs._call, []

    def call(job, words):
        if words[0] != "evaluate.py":
            return train(job, words)
        asked.append(job.evaluate)
        return json.dumps({"accuracy": 0.25 if "--no-tools" in words else 0.75})

    monkeypatch.setattr(jobs, "_call", call)
    flags = "--command", f"{TRAIN} --max-len 90", "--seeds", 1
    usual, control = ("--evaluate", "--count 2"), ("--evaluate", "--count 2 --no-tools")
    for evaluate, accuracy in 2 * [(usual, 75), (control, 25), ((), 75)]:
        assert f"| 1 | {accuracy}.0 |" in compare(*flags, *evaluate)
    assert len(asked) == 2 and "| 1 | 75.0 |" in compare("runs/compare")
    compare(*flags, *control, "--out", "other")
    with pytest.raises(SystemExit, match="not scored with the same --evaluate"):
        compare("runs/compare", "other")
    assert compare("runs/compare", *flags, *control, "--out", "other").count("| 1 | 25.0 |") == 2


@pytest.mark.parametrize(("start", "found"), [(3, ["3", "1"]), (0.9, ["1", "0"])])
def test_a_goal_below_the_start_is_fallen_to(tmp_path, compare, start, found):
    for name, losses in {"a": [1.05, 0.5, 0.2], "b": [start, start, start]}.items():
        (tmp_path / name).mkdir()
        lines = [json.dumps({"step": n, "loss": loss}) + "\n" for n, loss in enumerate(losses, 1)]
        (tmp_path / name / "metrics.jsonl").write_text("".join(lines), encoding="utf-8")
    header, _, *rows = compare("a", "b", "--metric", "loss", "--goal", 1).strip().splitlines()
    assert "steps to fall to 1" in header and header.endswith("seeds that never did |")
    assert [[row.split()[at] for at in (5, -2)] for row in rows] == [["2", "0"], found]
