"""Retake docs/inspector.png. It needs Chromium, and `scripts/dev.py clients` to have run.

Usage: .venv/bin/python scripts/screenshot.py
"""

import importlib
import os
import shutil
import sys
from pathlib import Path

from emulator import Emulator

ROOT = Path(__file__).resolve().parent.parent


def main() -> None:
    os.chdir(ROOT)  # The page shows the scenario's path.
    sys.path.append(".venv/clients/playwright")
    playwright = importlib.import_module("playwright.sync_api")
    with (
        Emulator("scenarios/trap_child_approval.yaml") as emulator,
        playwright.sync_playwright() as driver,
    ):
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1360, "height": 540})
        page.goto(emulator.url)
        page.get_by_label("Agent", exact=True).select_option(label="lead")
        page.get_by_label("Start a session").click()
        page.get_by_label("Message").fill("pull request 42")
        page.get_by_label("Message").press("Enter")
        page.get_by_label("Release tester").click()
        page.get_by_role("option").filter(has_text="from tester").wait_for()
        page.mouse.move(0, 0)
        page.screenshot(path="docs/inspector.png")


if __name__ == "__main__":
    main()
