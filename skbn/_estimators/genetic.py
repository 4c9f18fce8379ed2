"""The genetic learners: EKGA-BN, and AESL-GA on which it builds."""

from typing import Any, Self

from skbn._estimators.docs import with_shared_docs
from skbn._estimators.learner import Learner
from skbn._learning.plan import Plan
from skbn._parameters import with_parameters
from skbn._schema.columns import Columns
from skbn._search.aesl import AdaptiveEliteSearch
from skbn._search.genetic import GeneticSearch
from skbn._validation import check_flag, check_integer, check_number, check_option

# The default's graphs are sparse: more patience, or a wider beam, hardly makes them more accurate.
_DEFAULT_PATIENCE, _OTHER_PATIENCE = 3, 6


class _GeneticLearner(Learner):
    population_size: int
    n_generations: int
    n_iter_no_change: int | str | None
    elite_threshold: float
    ci_threshold: float

    def _read_shared_settings(self) -> dict[str, Any]:
        check_integer("population_size", self.population_size, 2)
        check_integer("n_generations", self.n_generations, 1)
        check_integer("n_iter_no_change", self.n_iter_no_change, 1, also=["auto", None])
        check_number("elite_threshold", self.elite_threshold, 0, 1)
        check_number("ci_threshold", self.ci_threshold, 0, 1)
        patience = self.n_iter_no_change
        if patience == "auto":
            patience = _DEFAULT_PATIENCE if self.criterion == "auto" else _OTHER_PATIENCE
        return {
            "population_size": self.population_size,
            "n_generations": self.n_generations,
            "n_iter_no_change": patience,
            "elite_threshold": self.elite_threshold,
            "ci_threshold": self.ci_threshold,
        }


@with_shared_docs
@with_parameters()
class EKGABNStructureEstimator(_GeneticLearner):
    """Learn a Bayesian network with the knowledge-driven genetic algorithm EKGA-BN.

    By default each individual is taken to a local optimum by a search over orders of the
    variables, which is much more accurate than the published algorithm. `paper` returns that one.

    Parameters
    ----------
    population_size : int, default=10
        The survivors of each generation. Each has one child.
    n_generations : int, default=100
        The most generations to run.
    n_iter_no_change : int, "auto" or None, default="auto"
        Stop after this many generations without a better graph. None never stops early. "auto" is
        3 while `criterion` is "auto" too, and else 6.
    tournament_size : int, default=2
        The entrants of each tournament.
    elite_threshold : float, default=0.5
        The least fitness of an elite, on a scale from 0 for the worst individual to 1 for the best.
    selection : {"diversity", "tournament"}, default="diversity"
        The paper's diversity-guided selection (Algorithm 1), or plain tournaments.
    knowledge_mutation : bool, default=True
        Whether to mutate the edges that the elites disagree on (Algorithm 2).
    super_structure : {"pools", "ci"}, default="pools"
        Which pairs may be joined: those in a well-scoring parent set, or those that a marginal
        G² test finds dependent.
    ci_threshold : float, default=0.01
        The significance level of that test. Used only with ``super_structure="ci"``.
    local_search : bool, default=True
        Whether to improve each individual by local search.
    {parameters}

    Attributes
    ----------
    {attributes}

    References
    ----------
    Zhang, Fang, Sun and Chen (2020). Learning Bayesian networks structures with an effective
    knowledge-driven GA. IEEE Congress on Evolutionary Computation.

    Teyssier and Koller (2005). Ordering-based search: a simple and effective algorithm for learning
    Bayesian networks. Uncertainty in Artificial Intelligence.

    Examples
    --------
    >>> from skbn import EKGABNStructureEstimator, datasets
    >>> frame = datasets.load_network("asia").sample(5000, random_state=0)
    >>> learner = EKGABNStructureEstimator(random_state=0).fit(frame)
    >>> learner.network_.parents["dysp"]
    ('bronc', 'either')
    """

    population_size: int = 10
    n_generations: int = 100
    n_iter_no_change: int | str | None = "auto"
    tournament_size: int = 2
    elite_threshold: float = 0.5
    selection: str = "diversity"
    knowledge_mutation: bool = True
    super_structure: str = "pools"
    ci_threshold: float = 0.01
    local_search: bool = True
    criterion: str = "auto"
    arc_penalty: float | str = "auto"

    @classmethod
    def paper(cls, **overrides: Any) -> Self:
        """Return the estimator with the published settings, except for `overrides`.

        SiRG is ``paper(selection="tournament", knowledge_mutation=False)``.

        Parameters
        ----------
        **overrides : dict
            Parameters of the class that are to differ from the published settings.

        Returns
        -------
        EKGABNStructureEstimator
            An estimator that is not yet fitted.
        """
        published: dict[str, Any] = {
            "population_size": 100,
            "n_generations": 100,
            "n_iter_no_change": None,
            "tournament_size": 4,
            "elite_threshold": 0.5,
            "selection": "diversity",
            "knowledge_mutation": True,
            "super_structure": "ci",
            "ci_threshold": 0.01,
            "local_search": False,
            "criterion": "bdeu",
            "equivalent_sample_size": 1.0,
            "arc_penalty": 0.0,
            "max_parents": 4,
        }
        return cls(**published | overrides)

    def _plan(self, columns: Columns) -> Plan:
        check_integer("tournament_size", self.tournament_size, 1)
        check_option("selection", self.selection, ["diversity", "tournament"])
        check_flag("knowledge_mutation", self.knowledge_mutation)
        check_option("super_structure", self.super_structure, ["pools", "ci"])
        check_flag("local_search", self.local_search)
        search = GeneticSearch(
            **self._read_shared_settings(),
            super_structure=self.super_structure,
            local_search=self.local_search,
            selection=self.selection,
            tournament_size=self.tournament_size,
            knowledge_mutation=self.knowledge_mutation,
            quick_beam=self.criterion == "auto",
        )
        return self._plan_for(columns, search)


@with_shared_docs
@with_parameters()
class AESLGAStructureEstimator(_GeneticLearner):
    """Learn a Bayesian network with the adaptive elite-based genetic algorithm AESL-GA.

    Selection is proportional to fitness, the elite set adapts to its own diversity, and each
    variable may have one more parent than the elites together give it.

    Parameters
    ----------
    population_size : int, default=100
        The survivors of each generation. Each has one child.
    n_generations : int, default=100
        The most generations to run.
    n_iter_no_change : int or None, default=None
        Stop after this many generations without a better graph. None never stops early.
    elite_threshold : float, default=0.9
        The least fitness of an elite at the start, on a scale from 0 to 1.
    ci_threshold : float, default=0.01
        The significance level of the marginal G² test that picks the pairs to consider.
    {parameters}

    Attributes
    ----------
    {attributes}

    References
    ----------
    Contaldi, Vafaee and Nelson (2019). Bayesian network hybrid learning using an elite-guided
    genetic algorithm. Artificial Intelligence Review 52, 245–272.

    Examples
    --------
    >>> from skbn import AESLGAStructureEstimator, datasets
    >>> frame = datasets.load_network("asia").sample(5000, random_state=0)
    >>> learner = AESLGAStructureEstimator(n_generations=20, random_state=0).fit(frame)
    >>> "either" in learner.network_.markov_blanket("xray")
    True
    """

    population_size: int = 100
    n_generations: int = 100
    n_iter_no_change: int | None = None
    elite_threshold: float = 0.9
    ci_threshold: float = 0.01
    max_parents: int | str | None = 12

    def _plan(self, columns: Columns) -> Plan:
        return self._plan_for(columns, AdaptiveEliteSearch(**self._read_shared_settings()))
