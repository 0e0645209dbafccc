"""A real Chromium, driven by Playwright."""

import sys
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlencode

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


# The page ignores a click on what has just moved. On this clock all has long been at rest, unless
# a test stops it, and then nothing comes to rest however slow the machine is.
_CLOCK = "let now = 0; window.tick = 1000; performance.now = () => (now += window.tick);"

_TWO_FRAMES = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


class Inspector:
    """The page in one tab, reached by the names that its user sees."""

    def __init__(self, browser):
        self.page = browser.new_page()
        self.page.set_default_timeout(15_000)
        self.page.add_init_script(_CLOCK)
        self.find = self.page.locator
        self.timeline = self.page.get_by_role("listbox", name="Timeline")

    def open(self, api, width=1440, **view):
        """Only the first time loads the page. After that, the address alone changes."""
        self.resize(width)
        self.page.goto(f"{api.url}/#{urlencode({'world': api.key, **view})}")
        self.page.evaluate("window.tick = 1000")
        self.find(f"#top option:checked[value='{api.key}']").wait_for(state="attached")

    def open_file(self, path, width=1440):
        self.resize(width)
        self.page.goto(path.as_uri())
        self.find("#top h1").wait_for(state="attached")

    def resize(self, width):
        """Returns after the page has been drawn at that width."""
        size = {"width": width, "height": 800}
        if size != self.page.viewport_size:
            self.page.set_viewport_size(size)
            self.page.evaluate(_TWO_FRAMES)

    def stop_time(self):
        self.page.evaluate("performance.now(), window.tick = 0")

    def pass_time(self):
        self.page.evaluate("window.tick = 1000, performance.now(), window.tick = 0")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def press(self, name):
        self.find("button:enabled").and_(self.button(name)).press("Enter")

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def send(self, label, text):
        self.field(label).fill(text)
        self.field(label).press("Enter")

    def row(self, text):
        return self.find(".row", has_text=text)

    def rows(self):
        return [" ".join(each.split()) for each in self.find(".row").all_inner_texts()]

    def shows(self, selector, text):
        """Waits for the text, and returns all the text of the element that has it."""
        return self.find(selector, has_text=text).first.inner_text()

    def middle_of(self, name):
        box = self.button(name).bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def view(self):
        return dict(parse_qsl(self.page.evaluate("location.hash")[1:]))

    def script_errors(self):
        """Scripts that have failed, or broken the page's policy, since the last time."""
        violations = [each.text for each in self.page.console_messages() if "Policy" in each.text]
        found = [*self.page.page_errors(), *violations]
        self.page.clear_page_errors()
        self.page.clear_console_messages()
        return found
