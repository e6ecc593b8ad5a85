"""The kinds of index that results.md defines: `count` indices below `extent`."""

from __future__ import annotations

import numpy as np

rng = np.random.default_rng(0)


def uniform(extent: int, *shape: int) -> np.ndarray:
    return rng.integers(0, extent, shape)


def zipf(extent: int, count: int) -> np.ndarray:
    mass = np.cumsum(np.arange(1, extent + 1) ** -1.05)
    return rng.permutation(extent)[np.searchsorted(mass, rng.random(count) * mass[-1])]


def hot(extent: int, count: int) -> np.ndarray:
    return np.where(rng.random(count) < 0.5, extent // 3, uniform(extent, count))


def banded(extent: int, count: int, band: int = 500) -> np.ndarray:
    return (np.arange(count) * extent // count + uniform(band, count)) % extent
