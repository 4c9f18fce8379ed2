"""What each node's box says: its name, and under evidence its posterior."""

import re
import unicodedata
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skbn._network.network import BayesianNetwork

_LINE_LENGTH, _STATE_LENGTH = 24, 23  # in narrow characters
_MOST_BARS = 8  # more would make one card tower over the picture
_UNPRINTABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_BREAK = re.compile(r"(?<=[\s_/.,;:-])(?![\s_/.,;:-])|(?<=[a-z])(?=[A-Z][a-z])")


class Card(NamedTuple):
    title: str
    role: str = "plain"  # or "observed" or "set"
    bars: tuple[tuple[str, float], ...] = ()  # each state's label and probability
    is_highlighted: bool = False


def as_text(value: Any) -> str:
    """Write control characters as escapes. No font has them, and an SVG file cannot hold them."""
    text = str(value).replace("\t", " ")
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def _measure(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def wrap(name: Any) -> str:
    """Break a long name into lines: between its words, or else anywhere."""
    lines = [""]
    for word in _BREAK.split(as_text(name)):
        for piece in [word] if _measure(word) <= _LINE_LENGTH else word:
            if _measure(lines[-1].rpartition("\n")[2] + piece.rstrip()) > _LINE_LENGTH:
                lines[-1] = lines[-1].rstrip()
                lines.append("")
            lines[-1] += piece
    return "\n".join(lines)


def shorten(text: str) -> str:
    """Drop the middle: long states often differ only at their ends."""
    if _measure(text) <= _STATE_LENGTH:
        return text
    half = (_STATE_LENGTH * len(text) // _measure(text) - 1) // 2
    return f"{text[: half + 1]}…{text[-half:]}"


def _name_number(number: float, digits: int) -> str:
    needs_no_decimals = 10 ** (digits - 1) <= abs(number) < 1e12
    return f"{number:.0f}" if needs_no_decimals else f"{number:.{digits}g}"


def _name_time(time: Any) -> str:
    return re.sub(r" 00:00:00.*|(?<=:\d\d)\.\d+", "", str(time))


def name_state(state: Any, digits: int = 4) -> str:
    if state is None:
        return "(missing)"
    if not isinstance(state, pd.Interval) or state.closed != "left":
        return as_text(" ".join(str(state).split()))
    if not pd.api.types.is_number(state.left):
        return f"{_name_time(state.left)} – {_name_time(state.right)}"
    left, right = _name_number(state.left, digits), _name_number(state.right, digits)
    if left == right and digits < 17:
        return name_state(state, digits + 1)
    if np.isinf(state.left):
        return "any" if np.isinf(state.right) else f"< {right}"
    return f"≥ {left}" if np.isinf(state.right) else f"{left} – {right}"


def _list_bars(posterior: pd.Series) -> tuple[tuple[str, float], ...]:
    """Keep the likeliest states, in their own order, and pool the rest."""
    labels, chances = list(posterior.index), posterior.to_numpy()
    n_shown = len(labels) if len(labels) <= _MOST_BARS else _MOST_BARS - 1
    shown = np.sort(np.argsort(-chances, kind="stable")[:n_shown])
    bars = [(shorten(name_state(labels[place])), float(chances[place])) for place in shown]
    if n_shown < len(labels):
        bars.append((f"({len(labels) - n_shown:,} others)", float(np.delete(chances, shown).sum())))
    return tuple(bars)


def _name_moments(mean: Any, spread: Any) -> str:
    if isinstance(spread, pd.Timedelta):
        if spread >= pd.Timedelta(days=2):
            mean, spread = mean.floor("D"), spread.round("D")
        return f"{_name_time(mean)} ± {_name_time(spread)}"
    digits = min(3 + max(int(np.log10(abs(mean) / spread + 1)), 0), 15) if spread else 4
    return f"{_name_number(mean, digits)} ± {_name_number(spread, 2)}"


def write_posterior_cards(
    network: BayesianNetwork, evidence: Any, likelihoods: Any, do: Any
) -> dict[Hashable, Card]:
    posteriors, cards = network.posteriors(evidence, likelihoods=likelihoods, do=do), {}
    observed, settings = (dict({} if values is None else values) for values in (evidence, do))
    states, weighed = network.states, dict({} if likelihoods is None else likelihoods)
    for node in network.nodes:
        if node in posteriors and node not in states:
            mean, spread, *absence = posteriors[node]
            lines = [wrap(node)] + ([] if pd.isna(mean) else [_name_moments(mean, spread)])
            bars = tuple((name_state(None), float(share)) for share in absence)
            cards[node] = Card("\n".join(lines), bars=bars)
        elif node in posteriors:
            is_restricted = node in weighed or pd.isna(observed.get(node)) is not True
            role = "observed" if is_restricted else "plain"
            cards[node] = Card(wrap(node), role, _list_bars(posteriors[node]))
        else:
            role = "set" if node in settings else "observed"
            value = (observed | settings)[node]
            value = None if pd.isna(value) is True else value
            cards[node] = Card(f"{wrap(node)}\n{wrap(f'= {name_state(value)}')}", role)
    return cards
