"""Retake the docs' screenshots. It needs Chromium, and `scripts/dev.py clients` to have run.

Usage: .venv/bin/python scripts/screenshot.py              writes docs/inspector.png
       .venv/bin/python scripts/screenshot.py REPORT.html  writes docs/report.png, of that report
"""

import contextlib
import importlib
import os
import shutil
import sys
from pathlib import Path
from typing import Any

import anthropic

from emulator import Emulator

ROOT = Path(__file__).resolve().parent.parent


def main() -> None:
    report = Path(sys.argv[1]).resolve() if sys.argv[1:] else None
    os.chdir(ROOT)  # The page shows the scenario's path.
    sys.path.append(".venv/clients/playwright")
    playwright = importlib.import_module("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 720})
        if report:
            page.goto(report.as_uri())
            page.get_by_role("listbox", name="Timeline").wait_for()
            page.screenshot(path="docs/report.png")
        else:
            _take_live_page(page)


def _take_live_page(page: Any) -> None:
    with Emulator("scenarios/trap_child_approval.yaml") as emulator:
        page.goto(emulator.url)
        page.get_by_label("Start a session").press("Enter")
        page.get_by_label("Message").fill("pull request 42")
        page.get_by_label("Message").press("Enter")
        page.get_by_label("Release tester").press("Enter")
        page.get_by_role("option").filter(has_text="from tester").wait_for()
        _confirm_with_the_wrong_id(emulator)
        page.get_by_role("option").filter(has_text="toolu_123").wait_for()
        page.get_by_role("option").filter(has_text="git diff").click()
        page.mouse.move(0, 0)
        page.screenshot(path="docs/inspector.png")


def _confirm_with_the_wrong_id(emulator: Emulator) -> None:
    sessions = emulator.client.beta.sessions
    with contextlib.suppress(anthropic.BadRequestError):
        sessions.events.send(
            sessions.list().data[0].id,
            events=[
                {"type": "user.tool_confirmation", "tool_use_id": "toolu_123", "result": "allow"}
            ],
        )


if __name__ == "__main__":
    main()
