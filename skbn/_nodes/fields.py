"""The fields of a node in a JSON file."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from skbn._data.bins import Bins
from skbn._data.table import OrderedStates, States
from skbn._kernels.jit import Array


def write_states(states: States) -> dict[str, Any]:
    order = {"ordered": True} if isinstance(states, OrderedStates) else {}
    return {"states": states, **order}


def write_bins(bins: Bins | None) -> dict[str, Any]:
    if bins is None:
        return {}
    fields = {"edges": bins.edges, "quantiles": bins.quantiles, "whole": bins.whole}
    optional = {"pieces": bins.pieces, "detail": bins.detail}
    return {"bins": fields | {key: rows for key, rows in optional.items() if rows is not None}}


class Fields(NamedTuple):
    """What a file says of one variable. Each method checks the form of what it reads."""

    name: Hashable
    content: Mapping[str, Any]

    def values(self, field: str) -> tuple[Any, ...]:
        if not isinstance(listed := self.content.get(field, []), list):
            raise ValueError(f'The "{field}" of {self.name!r} must be a list.')
        return tuple(listed)

    def states(self) -> States:
        states = self.values("states")
        return OrderedStates(states) if self.content.get("ordered") is True else states

    def number(self, field: str) -> float:
        return float(self._read_matrix(field, [[self.content.get(field)]]).item())

    def numbers(self, field: str) -> Array:
        return self._read_matrix(field, self.content.get(field))

    def optional_numbers(self, field: str) -> Array | None:
        return self.numbers(field) if field in self.content else None

    def optional_vector(self, field: str) -> Array | None:
        return self.numbers(field).ravel() if field in self.content else None

    def indices(self, field: str, width: int) -> Array:
        if (rows := self.content.get(field, [])) == []:
            return np.empty((0, width), np.int64)
        return self._read_matrix(field, rows, np.int64)

    def optional_part(self, field: str) -> "Fields | None":
        if field not in self.content:
            return None
        if not isinstance(self.content[field], dict):
            raise ValueError(f'The "{field}" of {self.name!r} must be an object.')
        return Fields(self.name, self.content[field])

    def parts(self, field: str) -> list["Fields"]:
        listed = self.content.get(field)
        if not isinstance(listed, list) or not all(isinstance(part, dict) for part in listed):
            raise ValueError(f'The "{field}" of {self.name!r} must be a list of objects.')
        return [Fields(self.name, part) for part in listed]

    def bins(self) -> Bins | None:
        match self.content:
            case {"bins": {"edges": edges, "quantiles": quantiles, "whole": bool(whole)}}:
                edges = self._read_matrix("edges", [edges])[0]
                part = Fields(self.name, self.content["bins"])
                shape = part.optional_numbers("pieces"), part.optional_numbers("detail")
                return Bins(edges, self._read_matrix("quantiles", quantiles), whole, *shape)
            case {"bins": _}:
                raise ValueError(
                    f'The bins of {self.name!r} need "edges", "quantiles" and "whole".'
                )
        return None

    def _read_matrix(self, field: str, rows: Any, dtype: type = np.float64) -> Array:
        types = {int, float} if dtype is np.float64 else {int}
        # Checked before numpy sees it: one long string among the numbers would be copied per cell.
        if not isinstance(rows, list) or not all(
            isinstance(row, list) and len(row) == len(rows[0]) and set(map(type, row)) <= types
            for row in rows
        ):
            raise ValueError(
                f"The {field} of {self.name!r} must be rows of numbers, all of one length."
            )
        return np.array(rows, dtype)
