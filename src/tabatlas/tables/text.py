"""A text file, packed or not, as blocks of whole lines."""

import io
from collections.abc import Generator
from pathlib import Path

import charset_normalizer
import pyarrow as pa

from tabatlas.core import limits
from tabatlas.core.errors import TableError

BLOCK_CHARACTERS = 16_000_000


def find_encoding(path: Path) -> str:
    """Judged by the first stretch that is not plain ASCII. Looking for it also measures a packed file."""
    telling, unpacked, packed = b"", 0, path.stat().st_size
    with _open(path) as stream:
        while block := stream.read(1 << 22):
            limits.check_unpacked(unpacked := unpacked + len(block), packed)
            if not (telling or block.isascii()):
                telling = block if b"\0" in block else block + stream.readline(1 << 22)
    best = charset_normalizer.from_bytes(telling, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.1).best()
    if best is None:
        raise TableError("It is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return "utf_8_sig" if best.encoding == "utf_8" else best.encoding


def text_blocks(path: Path, encoding: str) -> Generator[str, None, None]:
    with io.TextIOWrapper(_open(path), encoding, newline="") as stream:
        try:
            while block := stream.read(BLOCK_CHARACTERS):
                if len(rest := stream.readline(limits.LINE_CHARACTERS)) == limits.LINE_CHARACTERS:
                    raise TableError(
                        f"It has a line of over {limits.LINE_CHARACTERS:,} characters, which is the limit."
                    )
                yield block + rest
        except UnicodeError as error:
            raise TableError("It starts in one text encoding and goes on in another. Save it as UTF-8.") from error


def count_lines(text: str) -> int:
    return text.count("\n") or text.count("\r")


def _open(path: Path) -> io.BufferedReader:
    return io.BufferedReader(pa.input_stream(str(path)))  # Unpacks .gz, .bz2 and .zst.
