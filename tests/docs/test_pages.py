import re

import pytest

from tests.docs.examples import EXAMPLES, PAGES, examples_in
from tests.harness.api import ROOT


def test_every_example_is_of_a_kind_that_is_tried():
    untried = [str(example) for example in EXAMPLES if example.kind is None]
    assert untried == [], "give each a kind in tests/docs/examples.py, and a test that runs it"


@pytest.mark.parametrize(
    "markdown",
    [
        "```ts\nawait review();\n```",
        "```\nagents: {}\n```",
        "- In a list:\n\n  ```python\n  print(1)\n  ```",
        "Then run `agents-emulator check scenarios`.",
    ],
)
def test_a_new_sort_of_example_is_found_and_has_no_kind(tmp_path, markdown):
    (page := tmp_path / "page.md").write_text(markdown)
    assert [example.kind for example in examples_in(page)] == [None]


def anchor_of(heading):
    """As GitHub makes it."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md"], ids=lambda page: page.name
)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M)
            assert anchor in map(anchor_of, headings), f"{target}#{anchor}"
