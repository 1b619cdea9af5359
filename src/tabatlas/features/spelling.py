"""Vectors for short texts, from their character n-grams: similar spellings lie close together."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

_BUCKETS = 1 << 13
_LENGTHS = (3, 4)
_MOST_CHARACTERS = 2000
_MOST_FITTED_TEXTS = 20_000
_PIECE = 20_000


def fit_spelling(texts: Sequence[str], width: int) -> np.ndarray:
    """A (buckets, 1 + k) table: each n-gram's rarity, then its k <= `width` latent-semantic coordinates."""
    from sklearn.utils.extmath import randomized_svd  # Slow to import, and not needed to predict.

    distinct = sorted({text.casefold() for text in texts})
    counts = _ngram_counts(distinct[:: max(1, len(distinct) // _MOST_FITTED_TEXTS)])
    rarity = np.log((1 + counts.shape[0]) / (1 + np.bincount(counts.indices, minlength=_BUCKETS))) + 1
    width = max(1, min(width, counts.shape[0] // 2))
    axes = randomized_svd(_weighted(counts, rarity), width, n_iter=3, random_state=0)[2]
    return np.column_stack([rarity, axes.T]).astype(np.float16)


def spell_out(texts: Sequence[str], table: np.ndarray) -> np.ndarray:
    """(texts, k) vectors. `table` is `fit_spelling`'s, in float32."""
    pieces = [texts[start : start + _PIECE] for start in range(0, len(texts), _PIECE)]
    return np.vstack([_weighted(_ngram_counts(piece), table[:, 0]) @ table for piece in pieces])[:, 1:]


def _weighted(counts: Any, rarity: np.ndarray) -> Any:
    """TF-IDF rows of unit length."""
    values = np.log1p(counts.data) * rarity[counts.indices]
    rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
    values /= np.sqrt(np.bincount(rows, values * values))[rows]
    return sparse.csr_array((values.astype(np.float32), counts.indices, counts.indptr), counts.shape)


def _ngram_counts(texts: Sequence[str]) -> Any:
    """Hashed n-gram counts, for all the texts at once. Model files depend on this hash staying as it is."""
    padded = [f" {text[:_MOST_CHARACTERS].casefold()} " for text in texts]
    letters = np.frombuffer("".join(padded).encode("utf-32-le", "replace"), dtype="<u4")
    owners = np.repeat(np.arange(len(padded)), [len(text) for text in padded])
    hashes, rows, buckets = np.zeros(len(letters) + 1, np.uint32), [], []
    for length in range(1, max(_LENGTHS) + 1):
        hashes = (hashes[:-1] ^ letters[length - 1 :]) * np.uint32(0x9E3779B1)
        hashes ^= hashes >> 15
        if length in _LENGTHS:
            within = owners[: len(hashes)] == owners[length - 1 :]
            rows.append(owners[: len(hashes)][within])
            buckets.append(hashes[within] % _BUCKETS)
    cells = np.concatenate(rows), np.concatenate(buckets)
    return sparse.csr_array((np.ones(len(cells[0])), cells), (len(padded), _BUCKETS))
