"""Character n-gram features, which give texts that are spelled alike similar numbers.

An n-gram is a run of n characters. Each text's n-grams are counted in hashed buckets, weighted by TF-IDF, and
reduced to a few components by a truncated SVD. This is latent semantic analysis on characters.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from tabatlas import defaults

# Saved models depend on these five values.
_BUCKETS = 1 << 13
_NGRAM_LENGTHS = (3, 4)
_MAX_CHARACTERS = 2000
_HASH_MULTIPLIER = np.uint32(0x9E3779B1)
_HASH_SHIFT = 15

_BATCH_TEXTS = 20_000
"""Texts are counted this many at a time, to bound the memory."""


def fit_ngrams(texts: Sequence[str], width: int, min_texts: int = 1) -> np.ndarray:
    """Fit a float16 table with a row for each bucket: its inverse document frequency, then its components.

    There are `width` components, or fewer if there are few distinct texts. A bucket that fewer than `min_texts`
    of them fall in has a row of zeros.
    """
    from sklearn.utils.extmath import randomized_svd  # Slow to import, and not needed to predict.

    distinct = sorted({text.casefold() for text in texts})
    step = max(1, len(distinct) // defaults.NGRAM_MAX_FITTED_TEXTS)
    sample = distinct[::step]
    counts = _ngram_counts(sample)

    document_frequency = np.bincount(counts.indices, minlength=_BUCKETS)
    idf = np.log((1 + len(sample)) / (1 + document_frequency)) + 1
    # An n-gram that no fitted text has lacks components. Any weight for it would only shorten a new text's vector.
    idf[document_frequency < min_texts] = 0
    width = max(1, min(width, len(sample) // 2))
    _, _, components = randomized_svd(_tf_idf(counts, idf), width, n_iter=defaults.NGRAM_SVD_ITERATIONS, random_state=0)
    components[:, idf == 0] = 0
    return np.column_stack([idf, components.T]).astype(np.float16)


def ngram_features(texts: Sequence[str], table: np.ndarray) -> np.ndarray:
    """Return (texts, components) features. `table` is the result of `fit_ngrams`, converted to float32."""
    idf = table[:, 0]
    batches = []
    for start in range(0, len(texts), _BATCH_TEXTS):
        counts = _ngram_counts(texts[start : start + _BATCH_TEXTS])
        batches.append(_tf_idf(counts, idf) @ table)
    # Multiplying by the whole table and dropping the first column afterwards saves copying the components.
    return np.vstack(batches)[:, 1:]


def _tf_idf(counts: sparse.csr_array, idf: np.ndarray) -> sparse.csr_array:
    """Weight the counts by TF-IDF, and scale each text's row to unit length."""
    values = np.log1p(counts.data) * idf[counts.indices]
    row_of_value = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
    row_lengths = np.sqrt(np.bincount(row_of_value, values * values))
    values /= np.maximum(row_lengths, 1e-9)[row_of_value]
    return sparse.csr_array((values.astype(np.float32), counts.indices, counts.indptr), counts.shape)


def _ngram_counts(texts: Sequence[str]) -> sparse.csr_array:
    """Count each text's n-grams by bucket. Saved models depend on the hash staying as it is.

    The texts are joined, so that the n-grams of all of them are hashed at once.
    """
    padded = [f" {text[:_MAX_CHARACTERS].casefold()} " for text in texts]
    characters = np.frombuffer("".join(padded).encode("utf-32-le", "replace"), dtype="<u4")
    text_of_character = np.repeat(np.arange(len(padded)), [len(text) for text in padded])

    rows = []
    buckets = []
    hashes = np.zeros(len(characters) + 1, np.uint32)
    for length in range(1, max(_NGRAM_LENGTHS) + 1):
        # Extend every hash by one character: hashes[i] then covers `length` characters, starting at i.
        hashes = (hashes[:-1] ^ characters[length - 1 :]) * _HASH_MULTIPLIER
        hashes ^= hashes >> _HASH_SHIFT
        if length in _NGRAM_LENGTHS:
            starts_in = text_of_character[: len(hashes)]
            ends_in = text_of_character[length - 1 :]
            within_one_text = starts_in == ends_in
            rows.append(starts_in[within_one_text])
            buckets.append(hashes[within_one_text] % _BUCKETS)

    row_index = np.concatenate(rows)
    bucket_index = np.concatenate(buckets)
    return sparse.csr_array((np.ones(len(row_index)), (row_index, bucket_index)), (len(padded), _BUCKETS))
