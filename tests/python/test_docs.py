"""The manual's generated table is current, and its links lead somewhere."""

from __future__ import annotations

import re
import sys
from pathlib import Path

from support import ROOT, Tritonc, run

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("*/*/README.md")]


def prose(page: Path) -> str:
    return re.sub(r"(?s)```.*?```", "", page.read_text())


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_table_of_choices_is_current(tritonc: Tritonc) -> None:
    page = (ROOT / "docs/choices.md").read_text()
    Path("choices.md").write_text(page.partition("\n|")[0])
    run(sys.executable, ROOT / "tools/update_choices.py", "--tritonc", tritonc.path, "--page", "choices.md")
    assert Path("choices.md").read_text() == page, "run tools/update_choices.py"


def test_links_lead_somewhere() -> None:
    links = [
        (page, name, anchor)
        for page in PAGES
        if not page.relative_to(ROOT).parts[0].startswith((".", "build"))
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`]*`", "", prose(page)))
    ]
    assert links
    for page, name, anchor in links:
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{page}: {name}#{anchor}"
