"""Fitting the probabilities of a graph that is already known."""

from dataclasses import field, replace
from typing import Any

from skbn._estimators.docs import with_shared_docs
from skbn._estimators.learner import Learner
from skbn._graphs.constraints import Constraints
from skbn._graphs.dag import list_edges
from skbn._graphs.reading import read_graph
from skbn._learning.plan import Plan
from skbn._parameters import with_parameters
from skbn._schema.columns import Columns
from skbn._validation import (
    UnknownNameError,
    check_integer,
    check_names,
    check_reusable,
)


@with_shared_docs
@with_parameters(
    without=[
        "arc_penalty",
        "max_parents",
        "required_edges",
        "forbidden_edges",
        "temporal_order",
        "max_time",
        "n_jobs",
        "verbose",
    ]
)
class FixedStructureEstimator(Learner):
    """Fit the probability tables of a given graph, reading the table as every learner does.

    Parameters
    ----------
    dag : BayesianNetwork, pgmpy or networkx graph, or list of (parent, child)
        The graph. Columns that it does not name become isolated nodes. A column that has children
        but no values is a hidden variable, and is fitted by EM.
    {parameters}
    n_init : int, default=10
        The number of starts of EM, if there are hidden variables. The best is kept.

    Attributes
    ----------
    {attributes}

    References
    ----------
    Heckerman, Geiger and Chickering (1995). Learning Bayesian networks: the combination of
    knowledge and statistical data. Machine Learning 20, 197–243.

    Lauritzen (1995). The EM algorithm for graphical association models with missing data.
    Computational Statistics and Data Analysis 19, 191–201.

    Examples
    --------
    >>> from skbn import FixedStructureEstimator, datasets
    >>> frame, known = datasets.sample_network("asia", 1000, random_state=0)
    >>> fixed = FixedStructureEstimator(known.edges).fit(frame)
    >>> set(fixed.network_.edges) == set(known.edges)
    True
    """

    dag: Any = field(kw_only=False)
    n_init: int = 10

    def _plan(self, columns: Columns) -> Plan:
        check_reusable("dag", self.dag)
        parents = read_graph(self.dag, "dag")
        check_integer("n_init", self.n_init, 1)
        try:
            check_names("dag", parents, columns.names)
        except UnknownNameError as error:
            error.add_note("A hidden variable needs a column too, with no values in it.")
            raise
        constraints = Constraints(required=tuple(list_edges(parents)))
        constraints.check_edges("dag", constraints.required)
        # A graph that has a place for the class is complete as it is.
        augments = False if columns.target in parents else None
        plan = self._plan_for(columns, None)
        return replace(plan, constraints=constraints, augments=augments, n_starts=self.n_init)
