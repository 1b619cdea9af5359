"""The report, in a real browser."""

from pathlib import Path

import numpy as np
import pytest

from tabatlas import load

HOSTILE = "</script><script>alert(1)</script>", "<img src=x onerror=alert(1)>", "<script>"


@pytest.mark.parametrize("task", ["regression", "binary", "multiclass"])
def test_the_page_is_quiet_offline_and_shows_text_as_text(browser, cli, shops, task):
    X, y = shops()
    X["shop_id"] = X.shop_id.replace(dict(zip((1001, 1003, 1006), HOSTILE, strict=True)))
    labels = np.array(HOSTILE)[np.digitize(y, [9.5, 11] if task == "multiclass" else [10])]
    X.rename(columns={"price": HOSTILE[1]}).assign(**{"<i>y": y if task == "regression" else labels}).to_csv(
        "t.csv", index=False
    )
    assert cli("fit", "t.csv", "--target", "<i>y", "--models", "lightgbm")[0] == 0

    page, noise, address = (
        browser.new_page(viewport={"width": 375, "height": 700}),
        [],
        Path("t.html").resolve().as_uri(),
    )
    for event in "console", "pageerror", "dialog":
        page.on(event, lambda what: noise.append(what))
    page.on("request", lambda request: request.url == address or noise.append(request.url))
    page.goto(address)
    assert page.inner_text("h1") == "Predicting <i>y"
    assert page.inner_text(".verdict") == load("t.atlas").verdict_[0]
    assert HOSTILE[1] in page.inner_text("#schema")
    assert page.locator(".chart canvas").count() >= (2 if task == "regression" else 3)

    page.select_option("#map-column", "shop_id")
    page.fill("#map-search", "<script>")
    expected = load("t.atlas").neighbours("shop_id", "<script>", 8)
    assert page.inner_text("#map-chosen") == "<script>"
    distances = [float(text) for text in page.locator("#map-neighbours td:nth-child(2)").all_inner_texts()]
    np.testing.assert_allclose(distances, expected.distance, atol=0.003)
    first = page.locator("#map-neighbours button").first
    name = first.inner_text()
    first.press("Enter")
    assert page.inner_text("#map-chosen") == name

    page.locator("#map").scroll_into_view_if_needed()
    x, y = page.evaluate("""() => {
        const map = facts.maps.find((each) => each.column === "shop_id"), box = document.getElementById("map");
        const point = map.vectors[map.labels.findIndex((label) => label.startsWith("<img"))].slice(0, 2);
        return echarts.getInstanceByDom(box).convertToPixel("grid", point);
    }""")
    page.hover("#map", position={"x": x, "y": y})
    page.locator("#map span").wait_for()
    assert page.locator("img, i").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert noise == []


def test_a_report_is_written_again_but_never_over_another_page(cli, shops):
    X, y = shops(80)
    X.assign(y=y).to_csv("t.csv", index=False)
    cli("fit", "t.csv", "--target", "y", "--models", "lightgbm")
    first = Path("t.html").read_text()
    assert cli("report", "t.atlas")[0] == 0
    assert Path("t.html").read_text() == first
    Path("t.html").write_text("mine")
    assert "is not a report" in cli("fit", "t.csv", "--target", "y", "--models", "lightgbm")[2]
    assert cli("report", "t.atlas")[0] == 1
    assert Path("t.html").read_text() == "mine"
