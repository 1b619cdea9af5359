"""Seeded damage to good files. Each must be read or be refused with an `AtlasError`: no other error, and no crash.

Set FUZZ_ROUNDS for a longer search.
"""

import contextlib
import gzip
import io
import json
import os
import random
import zipfile

import pytest

from tabatlas import AtlasError, AtlasRegressor, TabNet, TabR, load, read_table
from tabatlas.storage.model_file import checksums

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 60))
SPLINTERS = [
    *(bytes([byte]) for byte in b'",;\t\n\r\0 -9e.%\xff\xc3{}[]'),
    b"1e999",
    b"9" * 30,
    b"\\ud800",
    b"\xef\xbb\xbf",
    b"99/99/9999",
]
ODD_VALUES = [None, -1, 0, 7, 2**40, 1e300, "", "x", [], [0], {}, True, {"$array": "0"}, {"$blob": "blobs/0"}]


def damaged(content, rng):
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 5])):
        start = rng.randrange(len(content) + 1)
        end = start + rng.choice([0, 1, 1, 8, len(content) * (rng.random() < 0.2)])
        content[start:end] = rng.choice([*SPLINTERS, b"", rng.randbytes(1), content[max(start - 20, 0) : start]])
    return bytes(content)


def entries_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(entries):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return stream.getvalue()


def survivors(path, contents, use):
    """How many were read. On a failure, `path` holds the file that caused it."""
    count = 0
    for content in contents:
        path.write_bytes(content)
        with contextlib.suppress(AtlasError):
            use(path)
            count += 1
    return count


@pytest.mark.parametrize("suffix", ["csv", "tsv", "csv.gz", "jsonl", "parquet", "xlsx"])
def test_the_reader(suffix, shops, tmp_path):
    table, rng, stream = shops(6)[0].assign(share="12%", note='a "b", c'), random.Random(suffix), io.BytesIO()
    {
        "csv": lambda: table.to_csv(stream, index=False),
        "tsv": lambda: table.to_csv(stream, sep="\t", decimal=",", date_format="%d.%m.%Y %H:%M", encoding="utf-16"),
        "csv.gz": lambda: stream.write(gzip.compress(table.to_csv().encode(), mtime=0)),
        "jsonl": lambda: table.to_json(stream, orient="records", lines=True, date_format="iso"),
        "parquet": lambda: table.to_parquet(stream, compression=None),
        "xlsx": lambda: table.to_excel(stream),
    }[suffix]()
    good = stream.getvalue()

    def variant():
        if suffix != "xlsx" or rng.random() < 0.2:
            return damaged(good, rng)
        entries, sheet = entries_of(good), "xl/worksheets/sheet1.xml"
        return zipped(entries | {sheet: damaged(entries[sheet], rng)})

    assert (
        0 < survivors(tmp_path / f"table.{suffix}", [good, *(variant() for _ in range(ROUNDS))], read_table) <= ROUNDS
    )


def places(value):
    for key, item in value.items() if isinstance(value, dict) else list(enumerate(value))[:3]:
        yield value, key
        if isinstance(item, dict | list):
            yield from places(item)


def test_the_model_loader(shops, tmp_path):
    """Most of the files have their checksums made good, so that the damage reaches the code behind them."""
    model = AtlasRegressor(["additive", "lightgbm", "kernel", TabNet(steps=20), TabR(steps=20)]).fit(*shops(160))
    model.save(tmp_path / "model.atlas")
    good, rng = (tmp_path / "model.atlas").read_bytes(), random.Random(0)

    def variant():
        entries = entries_of(good)
        if rng.random() < 0.1:
            return damaged(good, rng)
        if rng.random() < 0.5:
            holder, key = rng.choice(list(places(document := json.loads(entries["model.json"]))))
            holder[key] = rng.choice(ODD_VALUES)
            entries["model.json"] = json.dumps(document).encode()
        else:
            name = rng.choice(sorted(entries))
            entries[name] = damaged(entries[name], rng)
        return zipped(entries | {"sha256.json": json.dumps(checksums(entries))})

    assert 0 < survivors(tmp_path / "model.atlas", [good, *(variant() for _ in range(ROUNDS))], load) <= ROUNDS
