"""The examples on the pages: each fenced block, and each whole command in the running text."""

import re
from dataclasses import dataclass

from tests.harness.api import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

# An example is of the first kind that matches its language and text. Each kind has its tests.
KINDS = {
    "test": ("python", r"^(async )?def test_"),
    "export": ("python", r"\.jsonl"),
    "actions service": ("yaml", r"^runs-on:"),
    "compose": ("yaml", r"^services:"),
    "actions pytest": ("yaml", r"^  - run: pytest "),
    "actions npm": ("yaml", r"^  - run: npm ci$"),
    "modeline": ("yaml", r"\A# yaml-language-server: .*\n\Z"),
    "scenario": ("yaml", r"^(agents|extends|environments|files|memory_stores|messages|vaults):"),
    "vitest": ("ts", r'from "managed-agents-emulator/vitest"'),
    "playwright": ("ts", r'from "@playwright/test"'),
    "testcontainers": ("ts", r'from "testcontainers"'),
    "node test": ("js", r'require\("node:test"\)'),
    "generated": ("mermaid", r"\AstateDiagram"),
    "install": ("sh", r"\Apip install "),
    "npm install": ("sh", r"\Anpm install "),
    "playwright run": ("sh", r" -- npx playwright test$"),
    "dev": ("sh", r"\Apython3 scripts/dev\.py "),
    "benchmarked": ("sh", r"\Aagents-emulator serve benchmarks/"),
    "compose job": ("sh", r"^docker compose "),
    "docker": ("sh", r"\Adocker "),
    "control": ("sh", r"\Acontrol\(\)"),
    "mistake": ("sh", r"\AMISTAKE="),
    "replay": ("sh", r"\A--emulator-replay="),
    "import": ("sh", r"\Aagents-emulator import "),
    "verify": ("sh", r"\Aagents-emulator verify "),
    "difference": ("text", r"\ANot reproduced by "),
    "audit": ("sh", r"\Aagents-emulator audit --max-findings 1 "),
    "finding": ("text", r"\AFinding \w+ "),
    "schema": ("sh", r"\Aagents-emulator schema "),
    "explore": ("sh", r"\Aagents-emulator run .* --explore "),
    "run": ("sh", r"\Aagents-emulator run "),
    "state": ("sh", r"\Aagents-emulator serve .*--state"),
    "project": ("sh", r"\Aagents-emulator serve \. "),
    "watch": ("sh", r"\Aagents-emulator serve .*--watch"),
    "serve": ("sh", r"\Aagents-emulator serve "),
    "log": ("text", r"\A\d\d:\d\d:\d\d "),
    "audit report": ("sh", r"\Aagents-emulator audit --report "),
    "pytest run": ("console", r"\A\$ pytest "),
}

_FENCE = re.compile(r"^ *(```+|~~~+)(.*)\n((?s:.*?))^ *\1$", re.M)
# Not a mere name, such as `agents-emulator check`, nor a form with a placeholder, such as `FILE`.
_COMMAND = re.compile(
    r"`((?:\w+=\w+ )*"
    r"(?:agents-emulator \w+ |docker |npm |pip |pytest |python3 |--emulator-replay=)[^`A-Z]+)`"
)


@dataclass(frozen=True)
class Example:
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    @property
    def kind(self):
        if self.page == "tutorial.md":  # Its blocks build on each other, so one test takes all.
            return "tutorial"
        for kind, (language, pattern) in KINDS.items():
            if language == self.language and re.search(pattern, self.text, re.M):
                return kind
        return None


def examples_in(page):
    text = page.read_text("utf-8")
    found = [(each, each[2], each[3]) for each in _FENCE.finditer(text)]
    found += [(each, "sh", each[1]) for each in _COMMAND.finditer(text)]
    return [
        Example(page.name, text.count("\n", 0, match.start()) + 1, language, body)
        for match, language, body in found
    ]


EXAMPLES = [example for page in PAGES for example in examples_in(page)]


def of_kind(kind):
    return [example for example in EXAMPLES if example.kind == kind]


def the(kind, on=None, containing=""):
    """The text of the one such example. A second would go untried, so it is an error."""
    found = [e for e in of_kind(kind) if on in (None, e.page) and containing in e.text]
    assert len(found) == 1, f"expected one {kind} example, and found {list(map(str, found))}"
    return found[0].text
