"""A measurement's bins as properties of its BIF variable, which other programs pass over."""

import numpy as np

from skbn._model.tables.bins import Bins

_KEYS = "skbn_edges", "skbn_quantiles", "skbn_whole"


def write_bins(bins: Bins | None) -> list[str]:
    if bins is None:
        return []
    fields = bins.edges.tolist(), bins.quantiles.ravel().tolist(), [int(bins.whole)]
    return [
        f"  property {key} = {' '.join(map(repr, numbers))};"
        for key, numbers in zip(_KEYS, fields, strict=True)
    ]


def read_bins(properties: list[str]) -> Bins | None:
    parts = (text.partition("=") for text in properties)
    found = {key.strip(): numbers for key, _, numbers in parts if key.strip() in _KEYS}
    if not found:
        return None
    if len(found) < len(_KEYS):
        raise ValueError(f"they need the properties {', '.join(_KEYS)}")
    edges, quantiles, whole = (np.array(found[key].split(), float) for key in _KEYS)
    return Bins(edges, quantiles.reshape(-1, 3), bool(whole.any()))
