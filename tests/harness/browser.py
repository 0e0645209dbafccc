"""A real Chromium, driven by Playwright."""

import sys
from contextlib import contextmanager

from tests.harness.outside import fetched, program


@contextmanager
def chromium():
    executable, library = program("chromium"), str(fetched("playwright"))
    sys.path.append(library)
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        # Without a GPU and without calls home, it starts sooner.
        yield playwright.chromium.launch(
            executable_path=executable, args=["--disable-gpu", "--disable-quic"]
        )
