import hashlib
import http.server
import shutil
import threading
from pathlib import Path

import numpy as np
import pytest
import torch
from huggingface_hub import constants

from tabatlas import AtlasClassifier, AtlasError, InContextClassifier, InContextRegressor, load
from tabatlas.learners.incontext import hub as hub_client
from tabatlas.learners.incontext import weights
from tabatlas.planning.planner import PlanRequest, make_plan

X, Y = np.random.default_rng(0).normal(size=(60, 3)), np.arange(60) % 2


def forget_the_hub():
    hub_client.hub_answers.cache_clear()
    weights._say_once.cache_clear()


@pytest.fixture
def hub(official, tmp_path, monkeypatch):
    """A stand-in for the hub on loopback, which serves one file at the pinned revision."""
    content = official().read_bytes()

    class Hub(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.requests.append(self.command)
            server.awake.wait()
            found = (
                server.open
                and self.path == f"/jingang/TabICL/resolve/{hub_client.REVISION}/tabicl-classifier-v2-20260212.ckpt"
            )
            self.send_response(200 if found else 403)
            for name, value in (
                ("X-Repo-Commit", hub_client.REVISION),
                ("ETag", '"abc"'),
                ("Content-Length", len(content) * found),
            ):
                self.send_header(name, value)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(content * server.open)

        def log_message(self, *_):
            """Quiet."""

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.requests, server.open, server.awake = [], True, threading.Event()
    server.awake.set()
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(weights, "_MOST_EMBEDDED_BYTES", 1000)
    forget_the_hub()
    yield server
    server.awake.set()
    server.shutdown()
    forget_the_hub()


def test_auto_downloads_once_says_so_and_records_the_hash(hub, official, notes, tmp_path):
    model = InContextClassifier(n_views=1).fit(X, Y)
    assert model.checkpoint_ == {"name": "tabicl-v2", "sha256": hashlib.sha256(official().read_bytes()).hexdigest()}
    assert notes == ["The in-context model uses the official TabICLv2 weights (BSD-3-Clause)."]
    asked = len(hub.requests)
    model.save(tmp_path / "model.atlas")
    np.testing.assert_array_equal(load(tmp_path / "model.atlas").predict_proba(X), model.predict_proba(X))
    assert "tabicl-v2 weights" in AtlasClassifier(["in-context"]).fit(X, Y).leaderboard_.note.tolist()
    assert (hub.requests.count("GET"), len(hub.requests)) == (1, asked)


@pytest.mark.parametrize("fault", ["refuses", "hangs"])
def test_auto_falls_back_to_the_bundled_weights(hub, notes, monkeypatch, fault):
    monkeypatch.setattr(hub_client, "_PROBE_SECONDS", 0.3)
    hub.open = False
    if fault == "hangs":
        hub.awake.clear()
    assert InContextClassifier(n_views=1).fit(X, Y).checkpoint_["name"] == "bundled"
    assert len(notes) == 1
    assert "uses the bundled weights" in notes[0]


def test_the_official_weights_by_name_never_fall_back(hub):
    hub.open = False
    with pytest.raises(AtlasError, match="could not be downloaded"):
        InContextClassifier("tabicl-v2").fit(X, Y)


@pytest.mark.parametrize("options", [{"time_limit": 30}, {"preset": "fast"}, {"preset": "fast", "time_limit": 900}])
def test_a_short_time_limit_or_the_fast_preset_starts_no_download(hub, options):
    board = AtlasClassifier(["in-context"], **options).fit(X, Y).leaderboard_
    assert "bundled weights, as the official ones are not available" in board.note.tolist()
    with pytest.raises(AtlasError, match="start no download"):
        AtlasClassifier(["in-context"], checkpoint="tabicl-v2", **options).fit(X, Y)
    assert not hub.requests


def test_planning_downloads_nothing_and_says_where_absent_weights_cost_a_learner(hub, shops, problem_of, monkeypatch):
    monkeypatch.setattr(hub_client, "file_name", lambda _: "tabicl-classifier-v2-20260212.ckpt")
    problem = problem_of(*shops(1600), checkpoint="auto")
    assert "in-context" in [step.learner for step in make_plan(problem, PlanRequest()).steps]
    assert "GET" not in hub.requests
    hub.open = False
    forget_the_hub()
    ((learner, reason),) = make_plan(problem, PlanRequest()).skipped
    assert (learner, reason.split(",")[0]) == ("in-context", "the official weights are not available")


def test_a_saved_model_never_runs_on_other_weights(official, tmp_path, monkeypatch):
    monkeypatch.setattr(weights, "_MOST_EMBEDDED_BYTES", 1000)
    path, saved = Path(shutil.copy(official(), tmp_path)), tmp_path / "model.atlas"
    model = InContextClassifier(path, n_views=1).fit(X, Y)
    expected = model.predict_proba(X)
    model.save(saved)
    path.unlink()
    with pytest.raises(AtlasError, match="Say where they are now"):
        load(saved)
    shutil.copy(official(seed=1), path)
    with pytest.raises(AtlasError, match="fitted with other weights"):
        load(saved)
    np.testing.assert_array_equal(load(saved, checkpoint=official()).predict_proba(X), expected)


def test_a_model_outlives_the_bundled_weights_that_it_was_fitted_with(official, tmp_path, monkeypatch):
    model = InContextClassifier("bundled", n_views=1).fit(X, Y)
    model.save(tmp_path / "model.atlas")
    monkeypatch.setattr(weights, "BUNDLED", official())
    weights.frozen_network.cache_clear()
    np.testing.assert_array_equal(load(tmp_path / "model.atlas").predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda saved: saved["state_dict"].popitem(), "missing or unexpected"),
        (lambda saved: saved["state_dict"].update(extra=torch.ones(1)), "missing or unexpected"),
        (lambda saved: saved["config"].update(col_num_inds=9), "size mismatch"),
        (lambda saved: saved["config"].update(col_affine=True), "only the TabICLv2 graph"),
        (lambda saved: saved.update(code=Path("x")), "holds more than tensors"),
    ],
)
def test_a_checkpoint_is_checked_strictly(official, tmp_path, change, message):
    change(saved := torch.load(official(), weights_only=True))
    torch.save(saved, tmp_path / "odd.ckpt")
    with pytest.raises(AtlasError, match=message):
        InContextClassifier(tmp_path / "odd.ckpt").fit(X, Y)


def test_a_checkpoint_for_the_other_task_is_refused(official):
    with pytest.raises(AtlasError, match="no head for regression"):
        InContextRegressor(official()).fit(X, Y)
