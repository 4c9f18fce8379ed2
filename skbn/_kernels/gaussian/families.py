"""Scoring Gaussian children on either kind of statistics."""

import numpy as np

from skbn._kernels.gaussian import correlations, strata
from skbn._kernels.gaussian.correlations import Correlations
from skbn._kernels.gaussian.strata import Strata
from skbn._kernels.jit import Array, Out, by_class, lean_kernel
from skbn._kernels.parent_sets import count_parents

Moments = Correlations | Strata

# Returns the score of a child with its parents.
score_family = by_class({Correlations: correlations.score_family, Strata: strata.score_family})
# Returns the same. It also writes the score with each parent dropped, and with each wanted variable
# added; -inf for the others, and perhaps for those that gain less than `least_gain`.
score_changes = by_class({Correlations: correlations.score_changes, Strata: strata.score_changes})


@lean_kernel
def score_families(
    data: Moments,
    children: Array,  # int64 (sets,)
    parent_sets: Array,  # int32 (sets, width): padded
    scores: Out,  # float64 (sets,)
) -> None:
    for base in range(len(children)):
        parents = parent_sets[base][: count_parents(parent_sets[base])]
        scores[base] = score_family(data, children[base], parents)


@lean_kernel
def score_additions(
    data: Moments,
    children: Array,  # int64 (sets,)
    parent_sets: Array,  # int32 (sets, width): padded
    wanted: Array,  # bool (sets, variables)
    scores: Out,  # float64 (sets, variables): -inf unless wanted
) -> None:
    for base in range(len(children)):
        parents = parent_sets[base][: count_parents(parent_sets[base])]
        score_changes(data, children[base], parents, wanted[base], -np.inf, scores[base])
        for parent in parents:
            scores[base, parent] = -np.inf
