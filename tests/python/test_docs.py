"""Every `python` block of the manual runs, and every link leads somewhere.

A page's blocks are one program, with the page's line numbers.
"""

import importlib.util
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
FRAMEWORKS = ("torch", "jax", "tensorflow")
TAICHI = re.compile(r"\bti\.\w")  # whose fragments are shown only for comparison


def blocks_of(page: str) -> list[re.Match[str]]:
    return [block for block in BLOCK.finditer(page) if not TAICHI.search(re.sub("#.*", "", block[1]))]


def framework_of(code: str) -> str | None:
    return next((name for name in FRAMEWORKS if re.search(rf"\bimport {name}\b|\b{name}\.\w", code)), None)


def program_of(page: str, framework: str | None) -> str:
    """The blocks that need no framework, and those that need this one."""
    program = ""
    for block in blocks_of(page):
        if framework_of(block[1]) in (None, framework):
            program += "\n" * (page.count("\n", 0, block.start(1)) - program.count("\n")) + block[1]
    return program


PROGRAMS = [
    pytest.param(page, framework, id=f"{page.stem}-{framework}" if framework else page.stem)
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if page.stem != "python_cluster"  # which mpi/test_mpi.py runs on several ranks
    for framework in dict.fromkeys(framework_of(block[1]) for block in blocks_of(page.read_text()))
]


@pytest.mark.parametrize(("page", "framework"), PROGRAMS)
def test_the_blocks_of_a_page_run(page: Path, framework: str | None, tmp_path: Path) -> None:
    if framework and not importlib.util.find_spec(framework):
        pytest.skip(f"{framework} is not installed; `scripts/check_release frameworks` runs this")
    program = tmp_path / f"{page.stem}_md.py"
    program.write_text(program_of(page.read_text(), framework))
    result = subprocess.run([sys.executable, program], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def anchors_of(page: Path) -> set[str]:
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading() -> None:
    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken
