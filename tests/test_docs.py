"""The manual's examples run, its links lead somewhere, and its reference is complete."""

import inspect
import re
import shlex
from pathlib import Path

import pytest
from matplotlib import pyplot
from toy_runs import write_examples

import sddr_chains as sddr
from sddr_chains.cli import main, parser

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


@each_page
def test_examples_run(page, tmp_path, monkeypatch):
    write_examples(tmp_path / "chains")
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for language, code in re.findall(r"^```(\w*)\n(.*?)^```", read(page), re.M | re.S):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        elif language == "toml":  # its first line is a comment with the file's name
            Path(code.split()[1]).write_text(code, encoding="utf-8")
        elif language in ("sh", "bash"):
            for command in re.findall(r"^sddr (.*)", code.replace("\\\n", ""), re.M):
                assert main(shlex.split(command, comments=True)) == 0, command
    pyplot.close("all")


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)#?([\w-]*)\)", read(page)):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(path).lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_reference_names_every_command_and_option():
    (commands,) = (action.choices for action in parser.build()._actions if action.choices)
    for name, command in commands.items():
        for word in (f"sddr {name}", *re.findall(r"--[a-z-]+", command.format_usage())):
            assert f"`{word}" in read("docs/commands.md")


def test_the_reference_has_every_name_and_signature():
    page = read("docs/api.md")
    for name in set(sddr.__all__) - {"__version__"}:
        assert f"`{name}" in page
        if inspect.isfunction(function := getattr(sddr, name)):
            parameters = inspect.signature(function.__wrapped__).parameters.values()
            listed = re.search(rf"`{name}\((.*?)\)`", page)[1].replace("*, ", "").split(", ")
            assert listed == [p.name for p in parameters if p.kind != p.VAR_KEYWORD]


def test_ci_runs_the_readmes_commands_in_order():
    install, test = re.findall(r"^python3 .*", read("README.md"), re.M)
    assert read(".ci/run").index(install) < read(".ci/run").index(test)


def test_the_guide_for_contributors_names_real_files():
    for name in re.findall(r"`(\w+/[\w/.]*)`", read("docs/contributing.md")):
        assert (ROOT / name).exists() or (ROOT / "sddr_chains" / name).exists(), name
