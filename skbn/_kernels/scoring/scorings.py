"""What turns counts into scores. Each kind of criterion has a class, and these four functions."""

from typing import Any

from skbn._kernels.jit import by_class
from skbn._kernels.scoring import adaptive, by_formula
from skbn._kernels.scoring.adaptive import AdaptiveScoring
from skbn._kernels.scoring.by_formula import FormulaScoring

Scoring = FormulaScoring | AdaptiveScoring


def _of_each_kind(name: str, forceinline: bool = False) -> Any:
    variants = {FormulaScoring: getattr(by_formula, name), AdaptiveScoring: getattr(adaptive, name)}
    return by_class(variants, forceinline)


# Returns the score of the family whose counts are in the scratch memory.
score_counted = _of_each_kind("score_counted")
# Clears the sum of each variable that has lanes.
begin_sweep = _of_each_kind("begin_sweep")
# Adds to each sum the terms of the parts into which its variable splits a cell or configuration.
add_parts = _of_each_kind("add_parts", forceinline=True)
# Writes the score with each of those variables added to the parents.
end_sweep = _of_each_kind("end_sweep")
