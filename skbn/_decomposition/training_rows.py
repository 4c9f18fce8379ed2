"""The training rows: each distinct one once, with its weight and its class."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from skbn._decomposition.blocks import Matrix, split_rows
from skbn._decomposition.copies import count_observations, number_distinct_rows
from skbn._kernels.jit import Array

_RARE_CLASSES_SHARE = 0.2  # of a sample, which is split evenly to give each class its least share


class Column(NamedTuple):
    """The cells of one column. All the zeros of a class may be one cell."""

    values: Array
    shares: Array
    labels: Array


@dataclass(frozen=True)
class TrainingRows:
    """Equal rows are merged, so a weight of 2 is two rows, and copies are held out together."""

    table: Matrix  # as it was given: `index` picks the rows, which spares a copy
    index: Array
    shares: Array  # of the total weight
    observations: Array  # how many separate ones each row stands for
    unit_shares: (
        Array  # of one such observation in the whole table, also if these rows are a sample
    )
    labels: Array  # numbered from 0; without classes, all are 0
    n_classes: int
    places: Array  # of each row of the table among the merged ones; -1 if it has no weight

    @classmethod
    def merge(cls, table: Matrix, weights: Array, labels: Array) -> "TrainingRows":
        kept = np.flatnonzero(weights)
        groups = pd.factorize(number_distinct_rows(table, labels)[kept])[0]
        index = kept[np.unique(groups, return_index=True)[1]]
        totals = np.bincount(groups, weights[kept])
        shares, once = totals / totals.sum(), np.ones(len(index), np.int64)
        places = np.full(len(weights), -1)
        places[kept] = groups
        rows = cls(table, index, shares, once, shares, labels[index], labels.max() + 1, places)
        occurrences = np.maximum(totals, np.bincount(groups))
        observations = count_observations(occurrences, rows._log_chances())
        return replace(rows, observations=observations, unit_shares=shares / observations)

    def __len__(self) -> int:
        return len(self.index)

    @property
    def n_columns(self) -> int:
        return self.table.shape[1]

    @cached_property
    def size(self) -> float:
        """The effective number of rows, by Kish's formula. The weights' scale does not count."""
        return float(1 / (self.shares**2 / self.observations).sum())

    @cached_property
    def priors(self) -> Array:
        return np.bincount(self.labels, self.shares, self.n_classes)

    @cached_property
    def class_sizes(self) -> Array:
        """The effective number of rows in each class."""
        return self.priors / self.class_means(self.shares / self.observations)

    @property
    def importance(self) -> Array:
        """The shares, raised in a rare class so that a draw of rows does not miss it."""
        least = _RARE_CLASSES_SHARE / self.n_classes
        return self.shares * np.maximum(least / self.priors[self.labels], 1)

    @cached_property
    def _class_shares(self) -> sparse.csc_array:
        within = self.shares / self.priors[self.labels]
        starts = np.arange(len(self) + 1)
        return sparse.csc_array((within, self.labels, starts), (self.n_classes, len(self)))

    def class_means(self, values: Array, part: slice | None = None) -> Array:
        """Return each class's mean of `values`, or what the rows in `part` add to it."""
        return (self._class_shares if part is None else self._class_shares[:, part]) @ values

    def values(self, part: slice | Array = slice(None)) -> Matrix:
        return self.table[self.index[part]]

    def blocks(self, width: int) -> Iterator[tuple[slice, Matrix]]:
        """Yield the rows in blocks that stay small when each row becomes `width` numbers."""
        return ((part, self.values(part)) for part in split_rows(len(self), width))

    def columns(self) -> Iterator[Column]:
        if not sparse.issparse(self.table):
            for column in self.table.T:
                yield Column(column[self.index], self.shares, self.labels)
            return
        counts = np.bincount(self.labels, minlength=self.n_classes)
        for members, values in self._stored_cells():
            shares, labels = self.shares[members], self.labels[members]
            with_zeros = np.flatnonzero(np.bincount(labels, minlength=self.n_classes) < counts)
            zero_shares = self.priors - np.bincount(labels, shares, self.n_classes)
            yield Column(
                np.concatenate([values, np.zeros(len(with_zeros), values.dtype)]),
                np.concatenate([shares, np.maximum(zero_shares[with_zeros], 0)]),
                np.concatenate([labels, with_zeros]),
            )

    def moments(self) -> tuple[Array, Array]:
        """Return the mean and the variance of each column."""
        means, variances = np.zeros((2, self.n_columns))
        for place, (values, shares, _) in enumerate(self.columns()):
            means[place] = shares @ values
            variances[place] = shares @ (values - means[place]) ** 2
        return means, variances

    def _stored_cells(self) -> Iterator[tuple[Array, Array]]:
        """Yield the row numbers and the values that each column of a sparse table holds."""
        by_column = sparse.csc_array(self.values())
        for start, stop in zip(by_column.indptr[:-1], by_column.indptr[1:], strict=True):
            yield by_column.indices[start:stop], by_column.data[start:stop]

    def _log_chances(self) -> Iterator[Array]:
        """Yield, for each column, the log share of the value that each row has in it."""
        if sparse.issparse(self.table):
            cells: Iterator[tuple[Array | slice, Array]] = self._stored_cells()
        else:
            cells = ((slice(None), column[self.index]) for column in self.table.T)
        for members, values in cells:
            codes = np.zeros(len(self), np.intp)  # 0 stands for the value 0
            codes[members] = np.where(values == 0, 0, pd.factorize(values)[0] + 1)
            yield np.log(np.bincount(codes, self.shares).clip(1e-300))[codes]

    def take(self, members: Array, shares: Array | None = None) -> "TrainingRows":
        """Return the rows at the positions `members`, with other `shares` if given."""
        shares = self.shares[members] if shares is None else shares
        return replace(
            self,
            index=self.index[members],
            shares=shares / shares.sum(),
            observations=self.observations[members],
            unit_shares=self.unit_shares[members],
            labels=self.labels[members],
        )

    def sample(self, count: int, rng: np.random.Generator) -> "TrainingRows":
        """Return `count` rows, and one of any class they miss, with shares that stand for all.

        Heavy rows and the rows of rare classes are drawn more often, by the priority sampling of
        Duffield, Lund and Thorup (2007).
        """
        if len(self) <= count:
            return self
        importance = self.importance
        if self.n_classes == 1 and np.ptp(importance) == 0:
            return self.take(np.sort(rng.choice(len(self), count, replace=False)))
        priorities = importance / (1 - rng.random(len(self)))
        ranked = np.argpartition(priorities, -count - 1)
        threshold, drawn = ranked[-count - 1], ranked[-count:]
        shares = np.zeros(len(self))
        shares[drawn] = self.shares[drawn] / np.minimum(
            importance[drawn] / priorities[threshold], 1
        )
        for label in np.setdiff1d(np.arange(self.n_classes), self.labels[drawn]):
            shares[np.argmax(self.labels == label)] = self.priors[label]
        return self.take(np.flatnonzero(shares), shares[shares > 0])

    def deal(self, n_folds: int, order: Array) -> Iterator[Array]:
        """Yield, for each fold, the part of each row's share that it holds out.

        The observations of each class are dealt out in turn by the values of `order`, so the folds
        do not depend on how the table is sorted. A class of one observation is never held out.
        """
        sequence = np.lexsort((order, self.labels))
        ends = np.empty(len(self), np.int64)
        ends[sequence] = self.observations[sequence].cumsum()
        can_spare = np.bincount(self.labels, self.observations)[self.labels] > 1
        for fold in range(n_folds):
            dealt = (ends + fold) // n_folds - (ends - self.observations + fold) // n_folds
            yield self.shares * (can_spare * dealt / self.observations)


def weighted_quantiles(values: Array, shares: Array, levels: Array) -> Array:
    """Return the value at each level of cumulative share, or the mean of two that meet there."""
    order = np.argsort(values)
    ends = shares[order].cumsum() / shares.sum()
    below, above = (order[ends.searchsorted(levels + nudge)] for nudge in (-1e-10, 1e-10))
    return (values[below] + values[above]) / 2
