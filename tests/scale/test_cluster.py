"""A real Dask cluster of two worker processes, on loopback."""

import os
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, SchedulerPlugin

from tabatlas import AtlasError, AtlasRegressor, Cluster, LightGBM, TabR, predict_file
from tabatlas.tables import text

# What is tested is that the work is the same wherever it runs, so there need not be much of it.
pytestmark = pytest.mark.slow

MODELS = ["additive", LightGBM(n_estimators=60), "kernel", "in-context", TabR(steps=30)]


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def local(shops):
    return AtlasRegressor(MODELS, checkpoint="bundled").fit(*shops(150))


class Watch(SchedulerPlugin):
    """Notes which workers finish pieces of work. It kills the one that finishes the `fatal`th, while it holds more."""

    name = "watch"

    def __init__(self, pids, fatal):
        self.pids, self.fatal, self.workers = pids, fatal, []

    def transition(self, key, start, finish, *_, worker=None, **__):
        if key.startswith("_run") and (start, finish) == ("processing", "memory"):
            self.workers.append(worker)
            if len(self.workers) == self.fatal:
                os.kill(self.pids[worker], signal.SIGKILL)


@pytest.fixture(params=[0, 2], ids=["undisturbed", "a worker is killed"])
def watched(request, client):
    client.wait_for_workers(2)
    before, watch = set(client.nthreads()), Watch(client.run(os.getpid), request.param)
    client.cluster.scheduler.add_plugin(watch)
    yield client.scheduler.address
    client.cluster.scheduler.remove_plugin(watch.name)
    assert len(set(watch.workers)) >= 2
    assert (before <= set(client.nthreads())) == (not request.param)


def test_a_fit_is_the_one_of_a_single_machine(watched, local, shops):
    with Cluster(watched):
        spread = AtlasRegressor(MODELS, checkpoint="bundled").fit(*shops(150))
    pd.testing.assert_frame_equal(
        spread.leaderboard_.drop(columns="seconds"), local.leaderboard_.drop(columns="seconds")
    )
    new = shops(50, seed=1)[0]
    np.testing.assert_array_equal(spread.predict(new), local.predict(new))


def test_partitions_are_scored_as_on_a_single_machine(watched, local, shops, cli):
    local.save("model.atlas")
    Path("parts").mkdir()
    for part in range(8):
        shops(100, seed=part)[0].assign(colour="mauve").to_csv(f"parts/{part}.csv", index=False)
    here, there = (
        cli("predict", "model.atlas", "parts", "-o", "here"),
        cli("predict", "model.atlas", "parts", "-o", "there", "--cluster", watched),
    )
    assert (here[0], there[0]) == (0, 0)
    assert "100.0% of the rows (800) have a value of 'colour'" in there[2]
    assert [path.read_bytes() for path in sorted(Path("there").glob("*.csv"))] == [
        path.read_bytes() for path in sorted(Path("here").iterdir())
    ]


def test_one_file_is_scored_in_pieces_by_a_model_that_each_worker_opens_once(
    client, local, shops, tmp_path, monkeypatch
):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 1000)
    shops(300, seed=1)[0].to_csv(tmp_path / "in.csv", index=False)
    predict_file(local, tmp_path / "in.csv", tmp_path / "here.csv")
    client.wait_for_workers(2)
    with Cluster(client) as cluster:
        predict_file(local, tmp_path / "in.csv", tmp_path / "there.csv")
        uses = cluster.map(list.__iadd__, [], [[item] for item in range(12)])
    assert (tmp_path / "there.csv").read_bytes() == (tmp_path / "here.csv").read_bytes()
    assert sum(len(seen) == 1 for seen in uses) <= 2  # Only a freshly opened list has one item.


def test_a_mistake_on_a_worker_is_the_same_mistake(client, local, tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "0.csv").write_text("price,other\n1,x\n")
    with Cluster(client), pytest.raises(AtlasError, match="no column 'shop_id'"):
        predict_file(local, tmp_path / "parts", tmp_path / "out")


def test_what_is_no_address_is_refused():
    with pytest.raises(AtlasError, match="neither"), Cluster(None):
        pass
