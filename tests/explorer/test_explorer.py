"""The explorer's server on loopback, and its page in a real browser."""

import http.client
import json
import re
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from playwright.sync_api import expect
from sklearn.linear_model import LogisticRegression

from tabatlas import AtlasRegressor, InContextClassifier
from tabatlas.explorer.chapters.inside import IRIS, ORDER
from tabatlas.explorer.server import listen, make_server

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def model(shops):
    X, y = shops(150)
    return AtlasRegressor(["in-context"]).fit(
        X.assign(colour=X.colour.replace("red", "<script>")), y.rename("<i>sales")
    )


@pytest.fixture(scope="module")
def port(model):
    with listen(0) as listener:
        server = make_server(listener, "bundled", model)
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        yield listener.getsockname()[1]
        server.should_exit = True
        thread.join()


@pytest.fixture
def visit(browser, port):
    """Opens one chapter, and checks afterwards that the page was quiet and stayed on this server."""
    page, noise = browser.new_page(viewport={"width": 390, "height": 560}, reduced_motion="reduce"), []
    address = f"http://127.0.0.1:{port}/"
    for event in "pageerror", "dialog":
        page.on(event, lambda what: noise.append(what))
    page.on("console", lambda message: "422" in message.text or noise.append(message.text))
    page.on("request", lambda request: request.url.startswith(address) or noise.append(request.url))
    yield lambda chapter: page.goto(f"{address}#{chapter}") and page
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.close()
    assert noise == []


def send(port, path, body=None, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("GET" if body is None else "POST", path, body, {"Content-Type": "application/json"} | headers)
    response = connection.getresponse()
    return response.status, response.read()


def percent(share):
    return f"{100 * share:.1f}%"


def test_dragging_and_relabelling_show_the_librarys_numbers(visit):
    page = visit("playground")
    expect(page.locator("#chance-context")).to_contain_text("%")

    def check():
        state = page.evaluate("import('/assets/playground.js').then((module) => module.state)")
        x, y = np.array(state["points"])[:, :2], np.array(state["points"])[:, 2].astype(int)
        for name, model in ("context", InContextClassifier("bundled")), ("linear", LogisticRegression(C=10)):
            expect(page.locator(f"#chance-{name}")).to_have_text(
                percent(model.fit(x, y).predict_proba([state["query"]])[0, 1])
            )
        return state

    field = page.locator(".field svg").last
    field.scroll_into_view_if_needed()
    side = field.bounding_box()["width"]

    def pixel(x, y, *_):
        return {"x": (x + 1) * side / 2, "y": (1 - y) * side / 2}

    first = check()
    field.drag_to(field, source_position=pixel(*first["query"]), target_position=pixel(-0.5, -0.6))
    np.testing.assert_allclose(check()["query"], [-0.5, -0.6], atol=0.03)
    page.select_option("#playground-tool", "relabel")
    field.click(position=pixel(*first["points"][3]))
    assert sum(old != new for old, new in zip(first["points"], check()["points"], strict=True)) == 1
    page.select_option("#playground-tool", "1")
    for key in "ArrowRight", "Enter":
        field.press(key)
    last = check()
    assert last["points"][-1] == [*last["query"], 1]


def test_the_traced_flower_is_the_librarys_prediction(visit):
    page = visit("inside")
    for rows, flower in (45, 2), (12, 7):
        page.select_option("#inside-context", str(rows))
        page.select_option("#inside-row", index=flower)
        model = InContextClassifier("bundled").fit(IRIS.data[ORDER[:rows]], IRIS.target[ORDER[:rows]])
        expected = model.predict_proba(IRIS.data[[ORDER[120 + flower]]])[0]
        expect(page.locator("#inside-views .chosen td")).to_have_text([percent(share) for share in expected])
        assert page.is_visible("#inside-caution") == (rows == 12)
    for block, words in (0, "inducing vectors of"), (1, "4 cells. Across: inducing"), (2, "CLS tokens"):
        page.select_option("#inside-block", index=block)
        expect(page.locator("#inside-axes")).to_contain_text(words)


def test_the_first_two_chapters_step_through(visit):
    page = visit("curve")
    expect(page.locator("#curve-boosted-note")).to_contain_text("after 6 trees")
    page.click("#curve-add")
    expect(page.locator("#curve-boosted-note")).to_contain_text("after 7 trees")
    page.locator("#mechanism-table").scroll_into_view_if_needed()
    expect(page.locator("#mechanism-table tbody tr")).to_have_count(3)
    for button in "row", "next", "next":
        page.click(f"#mechanism-{button}")
    assert page.inner_text("#mechanism-table tbody tr:last-child td:last-child") == "?"
    page.click("#mechanism-next")
    chance, loss = map(float, re.search(r"of ([\d.]+)%.* is ([\d.]+);", page.inner_text("#mechanism-note")).groups())
    label = page.inner_text("#mechanism-table tbody tr:last-child td:last-child")
    assert np.exp(-loss) == pytest.approx(chance / 100 if label == "1" else 1 - chance / 100, abs=0.002)


def test_shops_end_beside_their_own_kind(port):
    data = json.loads(send(port, "/api/shops", '{"seed": 0}')[1])
    vectors, clusters = np.array(data["frames"][-1]), np.array(data["clusters"])
    nearest = np.argsort(np.linalg.norm(vectors[:, None] - vectors, axis=2))[:, 1]
    assert (clusters[nearest] == clusters).mean() > 0.85
    assert data["errors"]["embedding"][-1][1] < data["errors"]["integer"][-1][1] / 2


def test_the_users_model_answers_an_edited_row(visit, model):
    page, row = visit("own"), {"shop_id": 1003, "colour": "<script>", "price": 1.5, "day": "2024-03-01"}
    for name, value in row.items():
        page.get_by_label(name).first.fill(str(value))
    page.keyboard.press("Tab")
    expect(page.locator("#own-answer")).to_have_text(f"{model.predict([row])[0]:.5g}")
    assert page.inner_text("#own-detail") == "90% interval: {:.5g} to {:.5g}".format(*model.predict_interval([row])[0])
    assert page.locator("#own-attended tbody tr").count() == 5
    page.select_option("#map-column", "colour")
    expect(page.locator("#own-maps")).to_contain_text("<script>")
    page.get_by_label("price").fill("cheap")
    page.keyboard.press("Tab")
    expect(page.locator("#own .status")).to_contain_text("'cheap' in row 1, which is not a number")
    assert page.locator("i").count() == 0


@pytest.mark.parametrize(
    ("path", "body", "headers", "status"),
    [
        ("/", None, {}, 200),
        ("/", None, {"Host": "other.example"}, 403),
        ("/api/model", "{}", {"Origin": "http://other.example"}, 403),
        ("/api/model", "{}", {"Origin": "null"}, 403),
        ("/assets/..%2Fserver.py", None, {}, 404),
        ("/assets/guide.html", None, {}, 404),
        ("/openapi.json", None, {}, 404),
        ("/api/curve", '{"seed": 0, "rows": 100000}', {}, 422),
        ("/api/curve", "not json", {}, 422),
        ("/api/query", '{"points": [[0, 0, 0], [NaN, 1, 1]], "query": [0, 0]}', {}, 422),
        ("/api/fields", '{"points": [[0, 0, 1], [1, 1, 1]]}', {}, 422),
        ("/api/fields", '{"points": [[0, 0, 0], [0, 0, 1]]}', {}, 422),
        ("/api/model/predict", '{"cells": []}', {}, 422),
        ("/api/model/predict", "", {"Content-Length": "9999999"}, 413),
    ],
)
def test_the_server_bounds_what_it_answers(port, path, body, headers, status):
    assert send(port, path, body, **headers)[0] == status


def test_a_busy_port_is_named(port, cli):
    assert cli("explore", "--port", port, "--no-browser") == (
        1,
        "",
        f"error: Port {port} is in use, or not allowed. Choose another with --port, or 0 for any.\n",
    )


def test_ctrl_c_stops_it_cleanly():
    command = [sys.executable, "-m", "tabatlas", "explore", "--port", "0", "--no-browser"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as server:
        port = int(re.search(r"127\.0\.0\.1:(\d+)", server.stderr.readline())[1])
        assert send(port, "/")[0] == 200
        server.send_signal(signal.SIGINT)
        assert (server.stderr.read(), server.wait()) == ("", 0)
