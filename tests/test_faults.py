"""Interruptions, full disks, and inputs beyond the limits, met by the real command in a process of its own."""

import gzip
import os
import resource
import shutil
import signal
import subprocess
import sys
import zipfile
from contextlib import chdir
from pathlib import Path

import pytest
from openpyxl import Workbook

from tabatlas.cli import run

pytestmark = pytest.mark.slow

FIT = "fit", "in.csv", "--target", "sales", "--models", "additive", "--no-report"
WRITERS = {
    "in.atlas": FIT,
    "out.csv": ("predict", "in.atlas", "in.csv", "-o", "out.csv"),
    "out.parquet": ("predict", "in.atlas", "in.csv", "-o", "out.parquet"),
    "run/run.pt": ("pretrain", "-o", "run", "--recipe", "recipe.toml"),
}
RECIPE = """steps = 1
[network]
quantiles = 0
width = 8
column_heads = 1
row_heads = 1
context_heads = 1
context_blocks = 1
[[stages]]
until = 1.0
rows = [16, 16]
columns = [1, 1]
cells = 16
"""


def command(*arguments, prelude="", caps=()):
    def limit():
        for kind, most in caps:
            resource.setrlimit(kind, (most, most))

    code = f"{prelude}\nfrom tabatlas.cli import main; main()"
    quiet = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True, preexec_fn=limit, env=quiet
    )


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def results(shops, tmp_path_factory):
    """A folder in which every command has an earlier result to replace."""
    folder = tmp_path_factory.mktemp("results")
    with chdir(folder):
        X, y = shops(100)
        X.assign(sales=y).to_csv("in.csv", index=False)
        Path("recipe.toml").write_text(RECIPE)
        for arguments in WRITERS.values():
            assert run(list(arguments)) == 0
        Path("recipe.toml").write_text(RECIPE.replace("steps = 1", "steps = 2"))
    return folder


@pytest.fixture
def earlier(results, tmp_path, monkeypatch):
    """Moves into a copy of that folder, and returns its files."""
    monkeypatch.chdir(shutil.copytree(results, tmp_path / "copy"))
    return files()


@pytest.mark.parametrize("target", WRITERS)
def test_a_full_disk_leaves_the_earlier_file(earlier, target):
    done = command(*WRITERS[target], caps=[(resource.RLIMIT_FSIZE, 1000)])
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith("error: ")
    assert f"{target} was not written" in done.stderr
    assert "Traceback" not in done.stderr
    assert files() == earlier


@pytest.mark.parametrize(
    ("target", "sign"),
    [
        ("in.atlas", signal.SIGINT),
        ("out.csv", signal.SIGTERM),
        ("out.parquet", signal.SIGKILL),
        ("run/run.pt", signal.SIGKILL),
    ],
)
def test_a_signal_in_the_middle_of_a_write_leaves_the_earlier_file(earlier, target, sign):
    if not target.endswith(".pt"):  # A run resumes from its file. The others would write the same bytes again.
        Path(target).write_bytes(b"earlier")
    before = files()
    done = command(*WRITERS[target], prelude=f"import os; os.fsync = lambda _: os.kill(os.getpid(), {sign})")
    assert done.returncode == (-sign if sign == signal.SIGKILL else 130)
    assert "Traceback" not in done.stderr
    after = files()
    drafts = [path for path in after.keys() - before.keys() if path.name.startswith(".") and sign == signal.SIGKILL]
    assert {path: content for path, content in after.items() if path not in drafts} == before


def packed_text(path):
    with path.open("wb") as stream:
        stream.writelines([gzip.compress(b"1,2\n" * (1 << 22))] * 600)  # 10 GB.


def packed_archive(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive, archive.open("model.json", "w") as entry:
        entry.writelines([bytes(1 << 24)] * 17)


def far_cell(path):
    book = Workbook()
    book.active["A1"], book.active["XFD1048576"] = "a", 1
    book.save(path)


BEYOND = {
    "columns.csv": (lambda path: path.write_text(("x," * 300_000 + "\n") * 20), "limit is 50,000"),
    "cell.csv": (lambda path: path.write_text(f"a,b\n1,{'x' * 2_000_000}\n2,y\n"), "Line 2, column 'b', has a cell of"),
    "line.csv": (lambda path: path.write_text("x" * 40_000_000), "a line of over"),
    "quote.csv": (
        lambda path: path.write_text('a,b\n1,"' + "2,x\n" * 10_000_000),
        "line 2, column 'b', and never closes",
    ),
    "classes.csv": (
        lambda path: path.write_text("a,b\n" + "".join(f"{i},c{i % 6000}\n" for i in range(60_000))),
        "limit is 5,000",
    ),
    "packed.csv.gz": (packed_text, "unpacks to over"),
    "packed.xlsx": (packed_archive, "unpacks to over"),
    "far.xlsx": (far_cell, "XFD1048576"),
    "packed.atlas": (packed_archive, "would unpack to over"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap on memory")
@pytest.mark.parametrize("name", BEYOND)
def test_past_a_limit_the_refusal_needs_little_memory_and_time(name, tmp_path):
    make, message = BEYOND[name]
    make(path := tmp_path / name)
    arguments = ("report", path) if path.suffix == ".atlas" else ("inspect", path, "--target", "b")
    done = command(*arguments, caps=[(resource.RLIMIT_DATA, 2 << 30), (resource.RLIMIT_CPU, 30)])
    assert done.returncode == 1
    assert message in done.stderr.splitlines()[-1]
