"""How long the fit of one node may go on."""

from typing import NamedTuple

from skbn._nodes.base import Family


class Effort(NamedTuple):
    most_products: int  # since the solver takes the cube of the coefficients
    least_product_gain: float  # in nats, of each product in a pair's chosen ones
    least_detail_evidence: float  # in standard errors; several sizes of group are tried
    worth_growing: float  # the share of the residuals that a round must remove, for one more
    worth_descending: float  # the same of the loss
    most_descents: int  # each of which is followed by a new curvature
    n_revisions: int  # of the ridges, after each descent
    last_steps: int
    tolerance: float  # in nats, below which a step is not taken


# On real tables the two have about the same likelihood, and the first takes a third of the time.
# The second is worth half a percent of R², which counts in the one node that is to be predicted.
QUICK = Effort(100, 3.0, 5.0, 0.2, 0.2, 4, 1, 8, 0.7)
THOROUGH = Effort(300, -float("inf"), 3.5, 0.03, 5e-4, 8, 2, 20, 0.05)


def choose_effort(family: Family) -> Effort:
    return THOROUGH if family.is_target else QUICK
