"""Making sampled and imputed values obey the rules.

In a row that breaks a relation, each free value is given the span that the settled ones leave it.
One after the other they are moved into their spans, and each then narrows those of the rest.
"""

from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from skbn._data.table import Header
from skbn._kernels.jit import Array
from skbn._rules.grid import Grid
from skbn._rules.relations import Fixing, Formula, Relation, are_counts, list_levels
from skbn._rules.sharing import Catchments

Cells = dict[Hashable, Array]  # the codes of each category, and the numbers of all other variables
Marks = Mapping[Hashable, Array]  # bool (rows,): the free values of the variables that have any

_MOST_REDRAWS = 10  # of a row that cannot be mended, which is rare unless its evidence is at fault
_MOST_VISITS = 2  # of a relation after one change; evidence that breaks a cycle would never end
_ROWS_AT_ONCE = 2**14
_HAIR = 1e-6  # of a step, by which a value may lie outside a span that was computed


class Keeper:
    def __init__(
        self,
        header: Header,
        grids: Mapping[Hashable, Grid],
        relations: Sequence[Relation],
        order: Sequence[Hashable],
        draw_many: Callable[[np.random.Generator], Cells],
    ) -> None:
        """`order` has the parents first, and `draw_many` gives rows that show the marginals."""
        self._header, self._grids, self._relations = header, grids, relations
        self._draw_many = draw_many
        self._touching: dict[Hashable, list[Relation]] = {}
        for relation in relations:
            for member in relation.members:
                self._touching.setdefault(member, []).append(relation)
        coded = (name for name in self._touching if not header.is_numeric(name))
        self._levels = {name: list_levels(header.get_coded(name).states) for name in coded}
        # What others settle comes last. A later formula's result may be a term of an earlier one.
        ranks = {
            r.target: -header.count_states(r.target) for r in relations if isinstance(r, Fixing)
        }
        ranks |= {r.result: 1 for r in relations if isinstance(r, Formula)}
        related = (name for name in order if name in self._touching)
        self._order = sorted(related, key=lambda name: ranks.get(name, -np.inf))

    @cached_property
    def _catchments(self) -> dict[Hashable, Catchments]:
        rng = np.random.default_rng(0)
        drawn = self._draw_many(rng)
        return {
            name: Catchments.of(grid, _confine(grid.round(drawn[name]), grid, rng), rng)
            for name, grid in self._grids.items()
            if grid.shared
        }

    def complete(
        self,
        fill: Callable[[Array], Cells],
        n_rows: int,
        is_free: Marks,
        rng: np.random.Generator | None,
    ) -> Cells:
        """`fill` gives the rows of some numbers: with draws, or if `rng` is None, with guesses."""
        rows = np.arange(n_rows)
        cells = fill(rows)
        rows = self._mend(cells, is_free, rng)
        for _ in range(0 if rng is None else _MOST_REDRAWS):
            if not len(rows):
                break
            again = fill(rows)
            is_left = self._mend(again, {name: m[rows] for name, m in is_free.items()}, rng)
            for name in is_free:
                cells[name][rows] = again[name]
            rows = rows[is_left]
        return cells

    def list_numbers(self, cells: Cells) -> Cells:
        """Return the variables of the relations, as those see them."""
        levels = self._levels
        return {n: levels[n][cells[n]] if n in levels else cells[n] for n in self._touching}

    def _mend(self, cells: Cells, is_free: Marks, rng: np.random.Generator | None) -> Array:
        """Change the `cells`, and return the numbers of the rows that still break a relation."""
        for name in filter(self._grids.__contains__, is_free):
            grid, marks = self._grids[name], is_free[name]
            values = _confine(grid.round(cells[name][marks]), grid, rng)
            if grid.shared and rng is not None:
                values = self._catchments[name].gather(values, rng)
            if grid.is_closed:
                nearest = np.take(grid.shared, grid.find_nearest_shared(values))
                values = np.where(np.isnan(values), np.nan, nearest)
            cells[name][marks] = values
        left = [np.empty(0, np.int64)]
        broken = self._find_broken(numbers := self.list_numbers(cells), is_free)
        for start in range(0, len(broken), _ROWS_AT_ONCE):
            rows = broken[start : start + _ROWS_AT_ONCE]
            part = {name: column[rows] for name, column in numbers.items()}
            marks_of_part = {name: is_free[name][rows] for name in self._order if name in is_free}
            self._settle(part, marks_of_part, rng)
            for name in marks_of_part:
                is_known = ~np.isnan(part[name])
                cells[name][rows[is_known]] = self._as_cells(name, part[name][is_known])
            left.append(rows[self._find_broken(part, marks_of_part)])
        return np.concatenate(left)

    def _as_cells(self, name: Hashable, numbers: Array) -> Array:
        if name not in self._levels:
            return numbers
        rising = self._levels[name].argsort()
        return rising[self._levels[name][rising].searchsorted(numbers)]

    def _find_broken(self, numbers: Cells, is_free: Marks) -> Array:
        """What the user has given may break what it likes."""
        is_broken = np.zeros((), bool)
        for relation in self._relations:
            if marks := [is_free[member] for member in relation.members if member in is_free]:
                is_broken = is_broken | relation.mark_broken(numbers) & np.any(marks, axis=0)
        return np.flatnonzero(is_broken)

    def _settle(self, numbers: Cells, is_free: Marks, rng: np.random.Generator | None) -> None:
        spans = {name: np.array([column, column]) for name, column in numbers.items()}
        for name, marks in is_free.items():
            grid, choices = self._grids.get(name, Grid()), self._list_choices(name)
            ends = (grid.low, grid.high) if choices is None else (choices.min(), choices.max())
            spans[name][:, marks & ~np.isnan(numbers[name])] = np.array(ends)[:, None]
        self._narrow(spans, self._relations)
        for name, marks in is_free.items():
            if (choices := self._list_choices(name)) is None:
                low, high = spans[name]
                moved = _confine(numbers[name], self._grids.get(name, Grid()), rng, low, high)
            else:
                moved = self._choose(name, choices, numbers[name], spans, rng)
            spans[name][:] = numbers[name] = np.where(marks, moved, numbers[name])
            self._narrow(spans, self._touching[name])

    def _list_choices(self, name: Hashable) -> Array | None:
        """Return all the values that it can take, unless it is truly continuous."""
        if name in self._levels:
            return self._levels[name][~np.isnan(self._levels[name])]
        grid = self._grids.get(name, Grid())
        return np.array(grid.shared) if grid.is_closed and not grid.step else None

    def _narrow(self, spans: Cells, relations: Iterable[Relation]) -> None:
        """A span never becomes empty, and that of a missing value stays NaN."""
        waiting, n_visits = deque(relations), Counter[int]()
        while waiting:
            relation = waiting.popleft()
            n_visits[id(relation)] += 1
            if n_visits[id(relation)] > _MOST_VISITS:
                continue
            for name, floor, ceiling in relation.limit(spans):
                low, high = spans[name]
                is_open = low < high
                rises, falls = is_open & (floor > low), is_open & (ceiling < high)
                if rises.any() or falls.any():
                    np.minimum(floor, high, out=low, where=rises)
                    np.maximum(ceiling, low, out=high, where=falls)
                    waiting.extend(other for other in self._touching[name] if other is not relation)

    def _choose(
        self,
        name: Hashable,
        choices: Array,
        values: Array,
        spans: Cells,
        rng: np.random.Generator | None,
    ) -> Array:
        """Replace each value that is not allowed by the nearest that is, or a label by any."""
        fixings = [r for r in self._touching[name] if isinstance(r, Fixing) and r.source == name]

        def count_faults(tried: Array, rows: Array | slice) -> Array:
            limited = [(tried, name), *((r.look_up(tried), r.target) for r in fixings)]
            faults = [(v < spans[n][0, rows]) | (v > spans[n][1, rows]) for v, n in limited]
            return np.sum(faults, axis=0)

        rows = np.flatnonzero(count_faults(values, slice(None)))
        distances = np.abs(choices[:, None] - values[rows])
        is_label = name in self._levels and not are_counts(self._header.get_coded(name).states)
        if is_label and rng is not None:
            distances = rng.random(distances.shape)
        low, high = spans[name][:, rows]
        beyond = np.maximum(low - choices[:, None], choices[:, None] - high).clip(0)
        chosen = values.copy()
        ranking = np.lexsort([distances, count_faults(choices[:, None], rows), beyond], axis=0)
        chosen[rows] = choices[ranking[0]]
        return chosen


def _confine(
    values: Array,
    grid: Grid,
    rng: np.random.Generator | None,
    low: Array | None = None,
    high: Array | None = None,
) -> Array:
    """Return them within the spans, or else the grid's bounds, and on its step.

    A guess goes to the nearer end. A draw is mirrored there, or the end would become a spike.
    """
    floors = np.broadcast_to(grid.low if low is None else low, values.shape)
    ceilings = np.broadcast_to(grid.high if high is None else high, values.shape)
    rows = np.flatnonzero((values < floors) | (values > ceilings))
    step, outside, floors, ceilings = float(grid.step), values[rows], floors[rows], ceilings[rows]
    moved = outside.clip(floors, ceilings)
    if rng is not None:
        moved = 2 * moved - outside + np.sign(outside - moved) * step
        is_past = (moved < floors) | (moved > ceilings)
        widths = np.nan_to_num(ceilings - floors, posinf=0)
        anywhere = np.where(widths > 0, floors + widths * rng.random(len(rows)), moved)
        moved = np.where(is_past, anywhere, moved).clip(floors, ceilings)
    if step:
        first, last = (
            np.ceil(floors / step - _HAIR) * step,
            np.floor(ceilings / step + _HAIR) * step,
        )
        moved = grid.round(np.where(first <= last, moved.clip(first, last), moved))
    confined = values.copy()
    confined[rows] = moved
    return confined
