"""A real browser, where there is one."""

import shutil
from contextlib import contextmanager

import pytest


@contextmanager
def chromium():
    """Yields a function from a width to a page with no history, which reaches nothing but loopback."""
    program = shutil.which("chromium") or pytest.skip("Chromium is not installed")
    playwright = pytest.importorskip("playwright.sync_api")
    closed = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with (
        playwright.sync_playwright() as driver,
        driver.chromium.launch(executable_path=program, args=closed) as browser,
    ):

        def new_page(width):
            page = browser.new_page(viewport={"width": width, "height": 900})
            page.set_default_timeout(20_000)
            return page

        yield new_page


def overlay_three_trials(frame):
    """The winner is picked from the start. Returns the numbers of the three."""
    boxes = frame.locator(".explorer tbody input:enabled:not(:checked)")
    for _ in range(2):
        boxes.first.click()
    commands = frame.locator(".explorer code").all_inner_texts()
    assert len(commands) == 3
    return [int(command.split()[5]) for command in commands]


def drawn(frame, glyph):
    """The data that Bokeh holds for each of its plots of a kind, "MultiLine" or "Scatter"."""
    return frame.locator(".explorer").first.evaluate(
        """async (root, glyph) => {
            await root.explorer.scatter.drawing;
            const plots = [root.explorer.scatter.view.model, ...root.explorer.curves.map(own => own.plot)];
            const found = plots.map(plot => plot.renderers[0]).filter(one => one.glyph.type === glyph);
            return found.map(({data_source}) => Object.fromEntries(
                Object.entries(data_source.data).map(([name, values]) => [name, Array.from(values)])));
        }""",
        glyph,
    )
