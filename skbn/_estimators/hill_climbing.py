"""Hill climbing, on all pairs or on those that MMPC finds dependent."""

from typing import Any

from skbn._estimators.docs import with_shared_docs
from skbn._estimators.learner import Learner
from skbn._graphs.constraints import read_named_edges
from skbn._graphs.dag import list_edges
from skbn._graphs.reading import read_graph
from skbn._learning.plan import Plan
from skbn._schema.columns import Columns
from skbn._search.hill_climbing import HillClimbing
from skbn._search.mmpc import MaxMinHillClimbing
from skbn._search.problem import Outcome
from skbn._validation import RandomState, check_integer, check_number, check_reusable


@with_shared_docs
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

    def __init__(
        self,
        *,
        tabu_length: int = 10,
        n_restarts: int = 0,
        start_dag: Any = None,
        max_iter: int | None = None,
        criterion: str = "bdeu",
        equivalent_sample_size: float = 1.0,
        smoothing: str = "backoff",
        arc_penalty: float | str = 0.0,
        max_parents: int | str | None = "auto",
        required_edges: Any = None,
        forbidden_edges: Any = None,
        temporal_order: Any = None,
        categories: Any = "auto",
        continuous: Any = "auto",
        continuous_model: str = "bins",
        n_bins: Any = "auto",
        missing: Any = "marginalize",
        max_time: float | None = None,
        n_jobs: int | None = None,
        random_state: RandomState = None,
        verbose: bool = False,
    ) -> None:
        self.tabu_length = tabu_length
        self.n_restarts = n_restarts
        self.start_dag = start_dag
        self.max_iter = max_iter
        self.criterion = criterion
        self.equivalent_sample_size = equivalent_sample_size
        self.smoothing = smoothing
        self.arc_penalty = arc_penalty
        self.max_parents = max_parents
        self.required_edges = required_edges
        self.forbidden_edges = forbidden_edges
        self.temporal_order = temporal_order
        self.categories = categories
        self.continuous = continuous
        self.continuous_model = continuous_model
        self.n_bins = n_bins
        self.missing = missing
        self.max_time = max_time
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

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

    def __init__(
        self,
        *,
        ci_threshold: float = 0.05,
        max_conditioning: int = 3,
        tabu_length: int = 10,
        criterion: str = "bdeu",
        equivalent_sample_size: float = 1.0,
        smoothing: str = "backoff",
        arc_penalty: float | str = 0.0,
        max_parents: int | str | None = "auto",
        required_edges: Any = None,
        forbidden_edges: Any = None,
        temporal_order: Any = None,
        categories: Any = "auto",
        continuous: Any = "auto",
        continuous_model: str = "bins",
        n_bins: Any = "auto",
        missing: Any = "marginalize",
        n_jobs: int | None = None,
        random_state: RandomState = None,
        verbose: bool = False,
    ) -> None:
        self.ci_threshold = ci_threshold
        self.max_conditioning = max_conditioning
        self.tabu_length = tabu_length
        self.criterion = criterion
        self.equivalent_sample_size = equivalent_sample_size
        self.smoothing = smoothing
        self.arc_penalty = arc_penalty
        self.max_parents = max_parents
        self.required_edges = required_edges
        self.forbidden_edges = forbidden_edges
        self.temporal_order = temporal_order
        self.categories = categories
        self.continuous = continuous
        self.continuous_model = continuous_model
        self.n_bins = n_bins
        self.missing = missing
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _plan(self, columns: Columns) -> Plan:
        check_number("ci_threshold", self.ci_threshold, 0, 1)
        check_integer("max_conditioning", self.max_conditioning, 0)
        check_integer("tabu_length", self.tabu_length, 0)
        climbing = HillClimbing(self.tabu_length)
        search = MaxMinHillClimbing(self.ci_threshold, self.max_conditioning, climbing)
        return self._plan_for(columns, search)

    def _keep_details(self, outcome: Outcome) -> None:
        self.skeleton_ = set(outcome.skeleton)
