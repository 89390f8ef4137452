import inspect
import os
import re
import subprocess
import sys
from operator import attrgetter
from pathlib import Path

import pytest
from drf_spectacular.generators import SchemaGenerator

import disq as package
import disq.readers
from scripts.write_reference import PAGE, SETTINGS, commands, reference
from tests.support.installation import ROOT
from tests.support.model_servers import hub_model

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def test_the_reference_is_current():
    assert PAGE.read_text() == reference(), "run scripts/write_reference.py"


def test_every_variable_that_is_read_is_in_the_reference():
    packages = ("disq", "disqsite", "annotation", "evaluation")
    source = "".join(path.read_text() for name in packages for path in (ROOT / name).rglob("*.py"))
    read = set(re.findall(r'os\.environ(?:\.get\(|\[)"([A-Z][A-Z_]+)"', source))
    assert "DISQ_HOME" in read
    assert read <= set(SETTINGS)


def test_every_link_leads_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
                assert anchor in anchors, f"{page.name}: {target}#{anchor}"


def shown(pattern):
    """What the manual's code spans and code blocks show that matches, with its page."""
    for page in PAGES:
        if page.name != "CHANGELOG.md":  # it names what is gone
            for block, span in re.findall(r"```\w*\n(.*?)```|`([^`]+)`", page.read_text(), re.S):
                code = (block or span).replace("\\\n", " ")
                yield from ((page.name, found) for found in re.findall(pattern, code, re.M))


def test_every_command_and_flag_that_the_manual_shows_exists():
    flags = {
        name: {"--help", *(flag for p in one.params for flag in p.opts + p.secondary_opts)}
        for name, one in commands()
    }
    lines = list(shown(r"(?:^|\$\()(disq [a-z][^#|;&)\n]*)"))
    assert len(lines) > 100
    for page, line in lines:
        fits = [name for name in flags if f"{line} ".startswith(f"{name} ")]
        fits = fits or [name for name in flags if name.startswith(f"{line.strip()} ")]
        assert fits, f"{page}: {line}"
        assert set(re.findall(r" (--[a-z-]+)", line)) <= flags[fits[-1]], f"{page}: {line}"


def test_every_route_that_the_manual_shows_exists():
    paths = SchemaGenerator().get_schema(public=True)["paths"]
    routes = list(shown(r"^(GET|POST|PATCH|DELETE) (?:/api/v1/)?([\w/-]+/)"))
    assert len(routes) > 20
    for page, (method, route) in routes:
        path = "/api/v1/" + re.sub(r"\b(ID|\d+)\b", "{id}", route)
        assert method.lower() in paths.get(path, ()), f"{page}: {method} {route}"


def test_every_python_name_and_argument_that_the_manual_shows_exists():
    table = (ROOT / "docs/api.md").read_text().partition("## REST")[0]
    rows = re.findall(r"^\| `(?:disq\.)?([\w.]+)(?:\((.*?)\))?` \| (.*)", table, re.M)
    assert {name for name, *_ in rows} >= set(package.__all__)
    for name, arguments, _ in rows:
        thing = attrgetter(name)(package)
        for argument in re.findall(r"\w+", re.sub(r'="?\w*"?', "", arguments)):
            assert argument in inspect.signature(thing).parameters, f"{name}({argument})"


@pytest.mark.slow
def test_the_tutorials_commands_run(disq, tmp_path):
    text = (ROOT / "docs/tutorial.md").read_text()
    for model in ("FacebookAI/roberta-base", *set(re.findall(r"HuggingFaceTB/[\w.-]+", text))):
        hub_model(model)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    # What starts the server stands in a `console` block; the screenshots' script does that part.
    script = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL))
    (notebook,) = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for command in (["bash", "-e", "-c", script], [sys.executable, "-c", notebook]):
        result = subprocess.run(
            command,
            cwd=tmp_path,
            env=disq.environment | {"PATH": path},
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stderr
        assert re.search(r"Overall\D+0\.\d{3}", result.stdout)
