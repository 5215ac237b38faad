"""Softmax regression over a message's embedding and its words.

It predicts topics, and adds up the topics of each label. "No tool" is dozens of unrelated things,
which one linear class could not hold together.
"""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import pairwise
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np
from numpy.typing import NDArray

from core.agent.router.corpus import Example
from core.search.embeddings import Vectors
from core.text.words import fold, stem

_TOKEN = re.compile(r"\d[\d.,]*|\w+|[%$€£°+*=]")
_MAX_CHARACTERS = 1000
_STEPS = 200
_STEP_SIZE = 30.0
_MOMENTUM = 0.93
_PENALTY = 5e-6


@dataclass(frozen=True)
class Classifier:
    labels: NDArray[np.str_]  # of each topic
    centre: Vectors  # the examples' mean embedding
    features: NDArray[np.uint32]  # sorted hashes, so that the file holds nobody's words
    rarity: Vectors  # of each feature
    vector_weights: Vectors
    feature_weights: Vectors

    def centred(self, vectors: Vectors) -> Vectors:
        """Unit vectors without what all texts share, so that thresholds suit any model."""
        return _unit(vectors - self.centre)

    def predict(self, text: str, vector: Vectors) -> dict[str, float]:
        """Each label's probability, highest first."""
        rows, values = _weighted(_features(text), self.features, self.rarity)
        scores = self.centred(vector) @ self.vector_weights + values @ self.feature_weights[rows]
        totals: dict[str, float] = {}
        for label, share in zip(self.labels.tolist(), _softmax(scores).tolist(), strict=True):
            totals[label] = totals.get(label, 0.0) + share
        return dict(sorted(totals.items(), key=lambda item: -item[1]))

    def knows_words(self, text: str) -> bool:
        """False for a sentence that shares next to no word with the examples."""
        hashes = [_hash(stem(word)) for word in _tokens(text) if word.isalpha()]
        known, _ = _weighted(np.array(hashes, np.uint32), self.features, self.rarity)
        return len(hashes) < 4 or len(known) > len(hashes) / 5

    def save(self, path: Path) -> None:
        """Replace `path` in one step, since a running bot may be reading it."""
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        halved = {k: v.astype(np.float16) for k, v in arrays.items() if v.dtype == np.float32}
        path.parent.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=path.parent, delete=False) as file:
            np.savez_compressed(file, **arrays | halved)
        Path(file.name).chmod(0o644)
        Path(file.name).replace(path)

    @classmethod
    def load(cls, path: Path) -> "Classifier":
        with path.open("rb") as file, np.load(file) as stored:
            arrays = {field.name: stored[field.name] for field in fields(cls)}
        widened = {k: v.astype(np.float32) for k, v in arrays.items() if v.dtype == np.float16}
        return cls(**arrays | widened)


def fit(examples: Sequence[Example], vectors: Vectors) -> Classifier:
    """Fit by full-batch gradient descent, so that the same examples give the same weights."""
    topics = sorted({(example.label, example.topic) for example in examples})
    targets = [topics.index((example.label, example.topic)) for example in examples]
    shares = np.array([[example.weight] for example in examples], np.float32)
    shares /= shares.sum()
    found = [_features(example.text) for example in examples]
    features, counts = np.unique(np.concatenate(found), return_counts=True)
    rarity = (1 + np.log(len(examples) / counts)).astype(np.float32)
    words = _SparseRows([_weighted(hashes, features, rarity) for hashes in found])
    centre = vectors.mean(axis=0)
    dense = _unit(vectors - centre)

    size = dense.shape[1]
    weights = np.zeros((size + len(features), len(topics)), np.float32)
    velocity = np.zeros_like(weights)
    for _ in range(_STEPS):
        error = _softmax(dense @ weights[:size] + words.times(weights[size:]))
        error[np.arange(len(examples)), targets] -= 1
        error *= shares
        gradient = np.vstack([dense.T @ error, words.transposed_times(error)])
        velocity = _MOMENTUM * velocity - _STEP_SIZE * (gradient + _PENALTY * weights)
        weights += velocity
    labels = np.array([label for label, _ in topics])
    return Classifier(labels, centre, features, rarity, weights[:size], weights[size:])


class _SparseRows:
    """A sparse matrix with no empty row or column."""

    def __init__(self, rows: Sequence[tuple[NDArray[np.intp], Vectors]]) -> None:
        lengths = [len(columns) for columns, _ in rows]
        self._columns = np.concatenate([columns for columns, _ in rows])
        self._values = np.concatenate([values for _, values in rows])[:, None]
        self._row_starts = np.cumsum([0, *lengths[:-1]])
        order = np.argsort(self._columns, kind="stable")
        self._rows_by_column = np.repeat(np.arange(len(rows)), lengths)[order]
        self._values_by_column = self._values[order]
        self._column_starts = np.unique(self._columns[order], return_index=True)[1]

    def times(self, matrix: Vectors) -> Vectors:
        return np.add.reduceat(matrix[self._columns] * self._values, self._row_starts)

    def transposed_times(self, matrix: Vectors) -> Vectors:
        products = matrix[self._rows_by_column] * self._values_by_column
        return np.add.reduceat(products, self._column_starts)


def _features(text: str) -> NDArray[np.uint32]:
    """Hashes of stems and of pairs of them. "^" marks the start, and serves as the intercept."""
    stems = ["^", *("0" if token[0].isdigit() else stem(token) for token in _tokens(text))]
    names = [*stems, *map(" ".join, pairwise(stems))]
    return np.unique(np.array([_hash(name) for name in names], np.uint32))


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(fold(text[:_MAX_CHARACTERS]).replace("'", ""))


def _hash(name: str) -> int:
    return zlib.crc32(name.encode())


def _weighted(
    hashes: NDArray[np.uint32], features: NDArray[np.uint32], rarity: Vectors
) -> tuple[NDArray[np.intp], Vectors]:
    positions = np.searchsorted(features, hashes).clip(max=len(features) - 1)
    known = positions[features[positions] == hashes]
    return known, _unit(rarity[known])


def _unit(vectors: Vectors) -> Vectors:
    lengths = np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return np.asarray(vectors / lengths, np.float32)


def _softmax(scores: Vectors) -> Vectors:
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=-1, keepdims=True), np.float32)
