"""Hill climbing, on all pairs or on those that MMPC finds dependent."""

from typing import Any

from skbn._estimators.docs import with_shared_docs
from skbn._estimators.learner import Learner
from skbn._graphs.constraints import read_named_edges
from skbn._graphs.dag import list_edges
from skbn._graphs.reading import read_graph
from skbn._learning.plan import Plan
from skbn._parameters import with_parameters
from skbn._schema.columns import Columns
from skbn._search.hill_climbing import HillClimbing
from skbn._search.mmpc import MaxMinHillClimbing
from skbn._search.problem import Outcome
from skbn._validation import check_integer, check_number, check_reusable


@with_shared_docs
@with_parameters()
class HillClimbStructureEstimator(Learner):
    """Learn a Bayesian network by adding, deleting and reversing one edge at a time.

    The result is a graph that no single move improves, unless `max_iter` or `max_time` cut the
    search short. In ``history_``, ``mean_fitness`` is the fitness of the current graph.

    Parameters
    ----------
    tabu_length : int, default=10
        How many moves in a row may fail to find a better graph. They change different pairs of
        variables. 0 is plain hill climbing.
    n_restarts : int, default=0
        How often to delete or reverse random edges of the best graph, and climb again.
    start_dag : graph or list of (parent, child), default=None
        Where to start. Required edges are added to it.
    max_iter : int or None, default=None
        The most moves to make in all.
    {parameters}

    Attributes
    ----------
    {attributes}

    References
    ----------
    Heckerman, Geiger and Chickering (1995). Learning Bayesian networks: the combination of
    knowledge and statistical data. Machine Learning 20, 197–243.

    Examples
    --------
    >>> from skbn import HillClimbStructureEstimator, datasets
    >>> frame = datasets.load_network("asia").sample(5000, random_state=0)
    >>> learner = HillClimbStructureEstimator(required_edges=[("asia", "tub")]).fit(frame)
    >>> "asia" in learner.network_.parents["tub"]
    True
    """

    tabu_length: int = 10
    n_restarts: int = 0
    start_dag: Any = None
    max_iter: int | None = None

    def _plan(self, columns: Columns) -> Plan:
        check_integer("tabu_length", self.tabu_length, 0)
        check_integer("n_restarts", self.n_restarts, 0)
        check_integer("max_iter", self.max_iter, 1, also=[None])
        check_reusable("start_dag", self.start_dag)
        start = {} if self.start_dag is None else read_graph(self.start_dag, "start_dag")
        edges = read_named_edges("start_dag", list_edges(start), columns.names)
        search = HillClimbing(self.tabu_length, self.n_restarts, self.max_iter, edges)
        plan = self._plan_for(columns, search)
        plan.constraints.check_edges("start_dag", edges + plan.constraints.required)
        return plan


@with_shared_docs
@with_parameters(without=["max_time"])
class MMHCStructureEstimator(Learner):
    """Learn a Bayesian network by max-min hill climbing.

    Conditional G² tests (MMPC) pick the pairs that may be joined, and hill climbing chooses and
    orients edges among them.

    Parameters
    ----------
    ci_threshold : float, default=0.05
        The significance level of the tests.
    max_conditioning : int, default=3
        The most variables that one test conditions on.
    tabu_length : int, default=10
        How many moves in a row may fail to find a better graph.
    {parameters}

    Attributes
    ----------
    skeleton_ : set of frozenset
        The pairs that MMPC found dependent.
    {attributes}

    References
    ----------
    Tsamardinos, Brown and Aliferis (2006). The max-min hill-climbing Bayesian network structure
    learning algorithm. Machine Learning 65, 31–78.

    Examples
    --------
    >>> from skbn import MMHCStructureEstimator, datasets
    >>> frame = datasets.load_network("asia").sample(5000, random_state=0)
    >>> learner = MMHCStructureEstimator().fit(frame)
    >>> frozenset(["smoke", "bronc"]) in learner.skeleton_
    True
    """

    ci_threshold: float = 0.05
    max_conditioning: int = 3
    tabu_length: int = 10

    def _plan(self, columns: Columns) -> Plan:
        check_number("ci_threshold", self.ci_threshold, 0, 1)
        check_integer("max_conditioning", self.max_conditioning, 0)
        check_integer("tabu_length", self.tabu_length, 0)
        climbing = HillClimbing(self.tabu_length)
        search = MaxMinHillClimbing(self.ci_threshold, self.max_conditioning, climbing)
        return self._plan_for(columns, search)

    def _keep_details(self, outcome: Outcome) -> None:
        self.skeleton_ = set(outcome.skeleton)
