"""Measure how quickly the explorer's playground starts and answers in Chromium, on the bundled weights."""

import re
import shutil
import subprocess
import sys
import time

import numpy as np
from harness import print_markdown
from playwright.sync_api import sync_playwright

COMMAND = [sys.executable, "-m", "tabatlas", "explore", "--port", "0", "--no-browser", "--checkpoint", "bundled"]
QUIET_BROWSER = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
TIMED_PRESS = """async ([selector, x, y]) => {
    const section = document.getElementById("playground");
    const svg = document.querySelector(selector);
    const idle = async () => {
        do {
            await new Promise((resume) => setTimeout(resume, 1));
        } while (section.waiting);
    };
    await idle();
    const box = svg.getBoundingClientRect();
    const started = performance.now();
    const at = { clientX: box.left + x * box.width, clientY: box.top + y * box.height, pointerId: 1 };
    svg.dispatchEvent(new PointerEvent("pointerdown", at));
    svg.dispatchEvent(new PointerEvent("pointerup", at));
    await idle();
    return performance.now() - started;
}"""


def press_milliseconds(page, tool, spots):
    """Return the median time from a press on a field until the page has drawn every answer."""
    page.select_option("#playground-tool", tool)
    times = [page.evaluate(TIMED_PRESS, [".field svg", x, y]) for x, y in spots]
    return np.median(times)


def measure(page, server, started):
    """Return the line of results. The server's first message gives its address."""
    address = re.search(r"http\S+", server.stderr.readline()).group()
    page.goto(f"{address}#playground")
    shown = time.perf_counter() - started
    while not page.inner_text("#chance-context"):
        page.wait_for_timeout(10)
    usable = time.perf_counter() - started

    down_the_left_edge = [(0.02, y) for y in np.linspace(0.02, 0.98, 21)]
    drag = press_milliseconds(page, "move", down_the_left_edge)
    anywhere = np.random.default_rng(0).random((7, 2)).tolist()
    redraw = press_milliseconds(page, "1", anywhere)
    return [f"{shown:.1f} s", f"{usable:.1f} s", f"{drag:.0f} ms", f"{redraw:.0f} ms"]


def main():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET_BROWSER)
        page = browser.new_page()
        started = time.perf_counter()
        with subprocess.Popen(COMMAND, stderr=subprocess.PIPE, text=True) as server:
            try:
                line = measure(page, server, started)
            finally:
                server.terminate()
    print_markdown(["Page shown", "First probabilities", "A drag", "All four fields"], [line])


if __name__ == "__main__":
    main()
