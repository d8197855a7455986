"""Runs what the README and the docs show."""

import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.main import get_command

from knndt.cli import app
from tests.shell import knndt
from tests.tables import clinic

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WITHOUT_EXAMPLES = {"architecture", "intervals", "performance", "quality"}  # methods and measurements
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def write_patients():
    visits = clinic(90, gaps=0.05).rename(columns={"target": "outcome"})
    visits.insert(0, "patient_id", [f"P{number:03}" for number in np.arange(90) // 3])
    visits.to_excel("patients.xlsx", index=False)
    visits.drop(columns="outcome").head().to_csv("new_patients.csv", index=False)
    clinic(80, seed=1).rename(columns={"target": "outcome"}).to_csv("other_hospital.csv", index=False)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page.stem not in WITHOUT_EXAMPLES], ids=lambda page: page.name
)
def test_the_examples_run(page, tmp_path, monkeypatch, small_defaults):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    write_patients()
    names, examples = {}, 0
    for language, code in blocks(page):
        assert language in ("python", "sh", "yaml", "console", "text")
        if file := re.match(r"# (\S+\.(py|yaml))\n", code):
            Path(file[1]).write_text(code)
        elif language == "python":
            exec(code, names)
            examples += 1
        elif language == "sh":
            for line in code.splitlines():
                program, *words = shlex.split(line, comments=True)
                ran = knndt(*words)
                assert (program, ran.status) == ("knndt", 0), ran.errors
                examples += 1
    assert examples


@pages
def test_every_command_and_option_shown_exists(page):
    commands = get_command(app).commands
    spans = [*re.findall(r"`(knndt [^`]* --[^`]*)`", page.read_text()), *(code for _, code in blocks(page))]
    for name, rest in re.findall(r"^knndt (\w+)([^#\n]*)", "\n".join(spans), re.MULTILINE):
        options = {
            option for param in commands[name].params for option in (*param.opts, *param.secondary_opts)
        }
        assert set(re.findall(r"(?<= )--?[a-z][a-z-]*", rest)) <= options | {"--help"}


@pages
def test_every_link_within_the_project_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


@pytest.mark.parametrize("config", sorted((ROOT / "conf").iterdir()), ids=lambda path: path.name)
def test_every_config_plans_its_studies(config, request, tmp_path):
    if config.stem in ("hepatitis", "messidor"):
        request.getfixturevalue("public_data")
    planned = knndt("run", config, "--dry-run", "--json", "--workspace", tmp_path).json()
    assert [plan["model"] for plan in planned][:2] == ["knn", "tree"]
