"""The manual's snippets run, and its links lead somewhere."""

import re
import tomllib
from pathlib import Path

import pytest
import snippets

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "weights" / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


# The gallery has its own footage, and its own tests.
@each([p for p in PAGES if p.exists() and p.parent.name != "gallery" and snippets.script_of(p)])
def test_snippets_run(page, tmp_path):
    assert snippets.run(page, tmp_path) == 0


def test_a_broken_snippet_fails_with_its_line_number(tmp_path, capfd):
    page = tmp_path / "page.md"
    page.write_text("```python\nzero = 0\n```\n\n1. Then:\n   ```python\n   1 / zero\n   ```\n")
    assert snippets.run(page, tmp_path) != 0
    assert re.search("line 7.*ZeroDivisionError", capfd.readouterr().err, re.DOTALL)


@each(PAGES)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_line_that_keeps_opencv_has_every_other_dependency_and_its_minimum():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    others = [each for each in project["dependencies"] if not each.startswith("opencv")]
    line = "pip install " + " ".join(f'"{each}"' for each in others)
    assert f"\n{line}\n" in (ROOT / "docs" / "install.md").read_text(encoding="utf-8")
