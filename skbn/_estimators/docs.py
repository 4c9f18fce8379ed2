"""The parameters and attributes that the structure learners share."""

from skbn._parameters import share_docs

_PARAMETERS = {
    "criterion": (
        '{"auto", "adaptive", "bdeu", "bic", "aic", "k2", "bds", "bge"}',
        'The score of a graph, in nats; higher is better. "adaptive" lets each family choose its '
        'prior, and finds the best graphs from few rows. "auto" searches by that, skips sets of '
        "two or more parents whose configurations outnumber the rows, and reports BDeu, or with "
        'Gaussian variables BIC. "bdeu", "k2" and "bds" score a Gaussian child by BIC. "bge" is '
        "for tables that are all Gaussian.",
    ),
    "equivalent_sample_size": (
        "float",
        "The weight of the prior in BDeu, BDs and BGe, and in the smoothed tables of ``network_``. "
        "It multiplies the strengths that the adaptive score chooses among.",
    ),
    "smoothing": (
        '{"backoff", "bdeu"}',
        'How the tables of ``network_`` are smoothed. "backoff" pulls each distribution towards '
        'that given fewer parents, as strongly as the data say. "bdeu" adds the BDeu prior.',
    ),
    "arc_penalty": (
        'float or "auto"',
        'Nats that each edge costs during the search. "auto" is max(2, ln(columns / 6)). If all '
        "columns are Gaussian it is ln(columns / 4), or for EKGA chosen by the edges' strengths.",
    ),
    "max_parents": (
        'int, "auto" or None',
        'The most parents of one variable. None means the limit, 32. "auto" is 4 for a discrete '
        "child, and that limit for a Gaussian or an additive one.",
    ),
    "required_edges": ("list of (parent, child)", "Edges that the graph must have."),
    "forbidden_edges": ("list of (parent, child)", "Edges that the graph must not have."),
    "temporal_order": (
        "list of lists of columns",
        "Tiers, earliest first: no edge points to an earlier tier. Unlisted columns are free.",
    ),
    "categories": (
        '"auto", dict or list of lists',
        'The states of some or all columns. "auto" takes those that a categorical column '
        "declares, and else those that occur.",
    ),
    "continuous": (
        '"auto", "numeric", list of columns or None',
        'The continuous columns. "auto" takes those that hold fractions, or over 10 distinct '
        "dates, durations or whole numbers, also as text. It leaves out row numbers, and the "
        'integer codes of a table that is otherwise discrete; "numeric" takes those too. Neither '
        "takes a categorical column or the class. Fractions in any other column are an error.",
    ),
    "continuous_model": (
        '{"auto", "bins", "gaussian", "additive"}',
        'What becomes of continuous columns. "additive" makes every variable a smooth regression '
        'on its parents, of any type. "gaussian" makes each a linear regression, with one for '
        'each configuration of its discrete parents. "bins" cuts them into categories, as the '
        'others do with the columns that a dict for `n_bins` names. "auto" is "bins" if no column '
        "stays continuous, if `n_bins` is a number or if a variable is hidden, and otherwise "
        '"additive".',
    ),
    "n_bins": (
        '"auto", int or dict',
        'The most bins of each variable, of about equal weight. "auto" takes 2 to 5, by the '
        "number of rows; with a class, it cuts where the classes differ. A dict gives some columns "
        "a count or a list of cuts, such as "
        '``{"age": [18, 65]}`` for three bins, and makes them continuous.',
    ),
    "missing": (
        '{"marginalize", "category", "error"} or dict',
        "Treat missing values as missing at random, as a state of their own, or as an error. A "
        "dict says so for some columns, and leaves the others missing at random.",
    ),
    "weighting": (
        '{"auto", "counts", "relative"}',
        'What `sample_weight` means. With "counts", a weight of 2 is two rows. With "relative", '
        "only the ratios matter, and the rows are worth Kish's effective sample size. "
        '"auto" takes whole numbers as counts and fractions as relative, and raises an error if '
        "large weights look like the opposite.",
    ),
    "max_time": (
        "float or None",
        "Seconds for the whole fit, after which the best graph so far is returned. With missing "
        "values or the additive model, it may use only some of the rows, with a warning. The "
        "result then depends on the machine's speed.",
    ),
    "n_jobs": ("int or None", "Threads to use; -1 means all. The result does not depend on it."),
    "random_state": (
        "int, RandomState, Generator or None",
        "Pass an int to get the same result from every fit.",
    ),
    "verbose": ("bool", "Whether to show a progress bar."),
}

_ATTRIBUTES = """\
dag_ : pgmpy.base.DAG
    The graph, with a node for each column that is not ignored. It is built on first use, since
    pgmpy is slow to import.
network_ : BayesianNetwork
    The graph with its distributions.
score_ : float
    The criterion of the graph on the training data, without the edge penalty; under
    ``criterion="auto"`` BDeu, or BIC for the Gaussian model. For the additive model it is the
    gain over the empty graph. With missing values, on one completion drawn from the network.
history_ : pandas.DataFrame
    ``best_fitness``, ``mean_fitness`` and ``elapsed`` seconds, at the start and after each
    generation or step. Fitness is the score that the search maximised, less the edge penalty.
    With missing values, of the search that found the graph.
n_iter_ : int
    The number of generations or steps, at least 1.
columns_ : pandas.DataFrame
    How each column was read: its ``kind``, its ``n_missing`` and a ``note``.
n_features_in_ : int
    The number of columns seen in `fit`.
feature_names_in_ : ndarray of str
    Their labels, if all are strings."""


with_shared_docs = share_docs(_PARAMETERS, _ATTRIBUTES)
