"""From a click in the workbench to the new heat map on screen, in a real Chromium.

python -m benchmarks.workbench [--rows 1000000] [--columns 100]
"""

import argparse
import shutil
import statistics
import time

import numpy as np
import pyarrow as pa
from playwright.sync_api import Page, sync_playwright

import striate
from benchmarks.timing import print_table

CLICKS = 9
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

# The clock runs from the click until the frame after the one that draws the new counts.
CLICK_TO_SCREEN = """element => new Promise(resolve => {
    const heat = element.closest(".heat");
    const start = performance.now();
    const watcher = new MutationObserver(() => {
        if (heat.getAttribute("aria-busy") === "true") return;
        watcher.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
    });
    watcher.observe(heat, { attributeFilter: ["aria-busy"] });
    element.dispatchEvent(new MouseEvent("click", { bubbles: true }));
})"""
FRAMES_WHILE_SCROLLING = """async element => {
    const times = [];
    while (element.scrollLeft + element.clientWidth < element.scrollWidth - 1 && times.length < 300) {
        element.scrollLeft += 60;
        times.push(await new Promise(requestAnimationFrame));
    }
    return times.slice(1).map((time, index) => time - times[index]);
}"""


def generated(rows: int, columns: int) -> pa.Table:
    """Continuous columns in correlated groups, each of which gets the full 12 buckets."""
    random = np.random.default_rng(0)
    factors = random.standard_normal((10, rows), np.float32)
    noisy = (factors[index % 10] + random.standard_normal(rows, np.float32) / 2 for index in range(columns))
    return pa.table({f"x{index}": values for index, values in enumerate(noisy)})


def settle(page: Page) -> float:
    """Wait for the selection and the suggestions too. Returns the seconds that took."""
    start = time.perf_counter()
    page.wait_for_selector('.app[aria-busy="false"] .heat', timeout=600_000)
    return time.perf_counter() - start


def click_times(page: Page, role: str, pause_ms: int | None) -> list[float]:
    """Each click shows counts that were not made before. Without a pause, the page is idle at each."""
    times = []
    for click in range(CLICKS):
        times.append(
            page.locator(f'.heat [role="{role}"]')
            .nth(click * (5 if role == "button" else 1) + (role == "button"))
            .evaluate(CLICK_TO_SCREEN)
        )
        settle(page) if pause_ms is None else page.wait_for_timeout(pause_ms)
    settle(page)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--columns", type=int, default=100)
    arguments = parser.parse_args()

    times: dict[str, list[float]] = {}
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET).new_page(
            viewport={"width": 1440, "height": 900}
        )
        table = striate.read_table(generated(arguments.rows, arguments.columns))
        for label, role, pause_ms in [
            ("change of focus", "button", None),
            ("toggled stripe", "switch", None),
            ("toggled stripe, 0.3 s after the last", "switch", 300),
        ]:
            with striate.explore(table, focus="x0", browser=False, wait=False) as server:
                page.goto(server.url)
                settle(page)
                times[label] = click_times(page, role, pause_ms)
        with striate.explore(generated(2000, 2000), focus="x0", browser=False, wait=False) as server:
            page.goto(server.url)
            settle(page)
            times["a frame, scrolling 2,000 columns"] = page.locator(".heat-scroll").evaluate(
                FRAMES_WHILE_SCROLLING
            )

    print(f"{arguments.rows:,} rows and {arguments.columns:,} columns\n")
    print_table(
        ["action", "median ms", "worst ms"],
        [[label, f"{statistics.median(own):.0f}", f"{max(own):.0f}"] for label, own in times.items()],
    )


if __name__ == "__main__":
    main()
