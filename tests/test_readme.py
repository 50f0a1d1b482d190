import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text()


@pytest.fixture
def here(library, samples, tmp_path, monkeypatch):
    shutil.copytree(samples, tmp_path / "photos")
    monkeypatch.chdir(tmp_path)


def test_the_first_command_finds_the_astronaut(library, run):
    done = run(*shlex.split(re.search(r"\.venv/bin/devoid (.*)", README)[1]))
    assert "astronaut.png" in done.stdout.splitlines()[0]
    assert "camera.png" not in done.stdout


@pytest.mark.parametrize("line", re.findall(r"^devoid (\w+ \".*)", README, re.M))
def test_the_commands_run(here, run, line):
    done = run(*shlex.split(line))
    assert done.returncode == (1 if "No photo matches" in done.stderr else 0), done.stderr
    assert done.stdout or done.returncode or Path(line.split()[-1]).exists()
    assert "Traceback" not in done.stderr


def test_the_python_example_runs(here, capsys):
    exec(re.search(r"```python\n(.*?)```", README, re.S)[1], {})
    assert "chelsea.png" in capsys.readouterr().out


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert heading in {re.sub(r"[^\w-]", "", title.lower().replace(" ", "-")) for title in titles}


def test_the_command_reference_is_current():
    """In a process of its own, since click keeps the help options with which other tests called a command."""
    program = (
        "import runpy, sys; generator = runpy.run_path('docs/generate_commands.py');"
        "sys.exit(generator['PAGE'].read_text(encoding='utf-8') != generator['reference']())"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=False)
    assert done.returncode == 0, "run docs/generate_commands.py"
