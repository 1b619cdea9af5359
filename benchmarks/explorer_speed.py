"""How quickly the explorer's playground starts and answers in Chromium, on the bundled weights."""

import re
import shutil
import subprocess
import sys
import time

import numpy as np
from harness import print_markdown
from playwright.sync_api import sync_playwright

COMMAND = [sys.executable, "-m", "tabatlas", "explore", "--port", "0", "--no-browser", "--checkpoint", "bundled"]
TIMED_PRESS = """async ([selector, x, y]) => {
    const section = document.getElementById("playground"), svg = document.querySelector(selector);
    const idle = async () => { do await new Promise((resume) => setTimeout(resume, 1)); while (section.waiting); };
    await idle();
    const box = svg.getBoundingClientRect(), start = performance.now();
    const at = { clientX: box.left + x * box.width, clientY: box.top + y * box.height, pointerId: 1 };
    for (const kind of ["pointerdown", "pointerup"]) svg.dispatchEvent(new PointerEvent(kind, at));
    await idle();
    return performance.now() - start;
}"""


def presses(page, tool, spots):
    """The median milliseconds from a press on a field until the page has drawn every answer."""
    page.select_option("#playground-tool", tool)
    return np.median([page.evaluate(TIMED_PRESS, [".field svg", x, y]) for x, y in spots])


if __name__ == "__main__":
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet).new_page()
        start = time.perf_counter()
        with subprocess.Popen(COMMAND, stderr=subprocess.PIPE, text=True) as server:
            try:
                page.goto(re.search(r"http\S+", server.stderr.readline())[0] + "#playground")
                shown = time.perf_counter() - start
                while not page.inner_text("#chance-context"):
                    page.wait_for_timeout(10)
                usable = time.perf_counter() - start
                drag = presses(page, "move", [(0.02, y) for y in np.linspace(0.02, 0.98, 21)])
                redraw = presses(page, "1", np.random.default_rng(0).random((7, 2)).tolist())
            finally:
                server.terminate()
    print_markdown(
        ["Page shown", "First probabilities", "A drag", "All four fields"],
        [[f"{shown:.1f} s", f"{usable:.1f} s", f"{drag:.0f} ms", f"{redraw:.0f} ms"]],
    )
