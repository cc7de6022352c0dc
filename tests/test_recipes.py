"""--config: what wins over what, and one line for each way in which a recipe can be wrong."""

import json

import train_grpo
import train_sft
from tinyreasoner import InputError
from tinyreasoner.cli.recipes import resolve

import pytest
from conftest import run_main
from test_training import stop_at

RECIPE = """
wordings = "basic"
steps = 9
[sft]
out = "first"
steps = 3
hidden_size = 8
batch_size = 2
[longer]
learning_rate = 1
"""


@pytest.fixture(autouse=True)
def recipe(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "a.toml").write_text(RECIPE, encoding="utf-8-sig")
    return path


def test_a_flag_wins_over_a_stage_and_a_stage_over_the_top_of_the_file():
    def settings(**typed):
        return resolve(train_sft.Settings, {"config": "a.toml"} | typed, "sft")

    assert (settings().steps, settings().wordings, settings(steps=5).steps) == (3, "basic", 5)
    assert settings(stage="longer") == train_sft.Settings(
        wordings="basic", steps=9, learning_rate=1
    )


@pytest.mark.parametrize("name", ["signs", "quick", "countdown", "guess"])
def test_a_shipped_recipes_grpo_starts_where_its_sft_ends(name):
    sft = resolve(train_sft.Settings, {"config": name}, "sft")
    grpo = resolve(train_grpo.Settings, {"config": name}, "grpo")
    assert grpo.init == f"{sft.out}/model.pt" and grpo.out.startswith(f"runs/{name}/")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"steps = ", "a.toml is not valid TOML"),
        (b"\xff\xfe", "a.toml is not valid TOML"),
        (b"stps = 1", "no setting called 'stps'"),
        (b"steps = '1'", "steps must be of type int"),
        (b"steps = [1]", "steps must be of type int"),
        (b"[sft.steps]", "steps must be of type int"),
        (b"steps = 0", "--steps must be at least 1"),
        (b"learning_rate = nan", "--learning-rate must be from 0"),
        (b"optimizer = 'sgd'", "--optimizer must be one of muon, adam"),
        (b"[grpo]\n[other]", r"no \[sft\]: give --stage one of grpo, other"),
        (b"[sft]\nextend = 'a.py'", "may not set extend"),
        (b"overwrite = true", "may not set overwrite"),
    ],
)
def test_a_bad_recipe_gets_its_cause(text, cause, recipe):
    recipe.write_bytes(text)
    with pytest.raises(InputError, match=cause):
        resolve(train_sft.Settings, {"config": "a.toml"}, "sft")


def test_a_missing_recipe_gets_the_names_of_the_others():
    with pytest.raises(SystemExit, match="--config sign is no file, and no recipe: try .*signs"):
        run_main("train_sft.py", "--config", "sign")
    with pytest.raises(SystemExit, match="name the recipe with --config"):
        run_main("train_sft.py", "--stage", "sft")


def test_a_run_resumes_as_it_began_after_its_recipe_has_changed(recipe, monkeypatch, capsys):
    stop_at(monkeypatch, 1, "SIGTERM")
    with pytest.raises(SystemExit):
        run_main("train_sft.py", "--config", recipe)
    recipe.write_text(RECIPE.replace("steps = 3", "steps = 5"), encoding="utf-8")
    run_main("train_sft.py", "--config", recipe, "--resume")
    said = capsys.readouterr().err
    assert "keeps its own --steps, not" in said and "saved step 3 of 3" in said


def test_a_runs_own_config_repeats_it_but_runs_no_code(recipe):
    run_main("train_sft.py", "--config", recipe)
    path = recipe.parent / "first/config.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"extend": "a.py"}), "utf-8")
    both = (resolve(train_sft.Settings, {"config": str(file)}, "sft") for file in (recipe, path))
    assert next(both) == next(both)
