"""The parameters and attributes that the kernel estimators share."""

from skbn._parameters import share_docs

_PARAMETERS = {
    "kernel": (
        "str or callable",
        'Any kernel of `sklearn.metrics.pairwise.pairwise_kernels`, such as "rbf" or "linear".',
    ),
    "degree": ("float", 'The degree of the "poly" kernel.'),
    "coef0": ("float", 'The constant term of the "poly" and "sigmoid" kernels.'),
    "kernel_params": ("dict or None", "Keyword arguments of a callable kernel."),
    "standardize": (
        "bool",
        "Whether to scale each column to zero mean and unit variance first. Wild cells are pulled "
        "in to about five standard deviations, and a column that is seldom set gets less variance.",
    ),
    "eigen_solver": (
        '{"auto", "exact", "low_rank"}',
        '"exact" decomposes the whole kernel matrix. "low_rank" works through landmarks, in time '
        'and memory linear in the rows. "auto" is exact up to 1,500 rows.',
    ),
    "n_landmarks": (
        'int or "auto"',
        'How many rows the low-rank solver keeps. "auto" is 300, or the number of columns if that '
        "is larger, up to 1,500. A column that is seldom set counts for less than one.",
    ),
    "max_iter": ("int", "The most iterations of ICA."),
    "tol": (
        "float",
        "ICA stops when no rotation of two components has a steeper slope; conditional ICA, when a "
        "step gains fewer nats per component.",
    ),
    "random_state": (
        "int, RandomState, Generator or None",
        "Pass an int to get the same result from every fit.",
    ),
}


_ATTRIBUTES = """\
gamma_ : float
    The kernel coefficient used.
feature_weights_ : ndarray of shape (n_features,)
    What each standardised column is multiplied by. All are 1, unless `gamma` was chosen with labels
    and weighting the columns by their relevance to the class was clearly better.
n_components_ : int
    The number of components.
n_features_in_ : int
    The number of columns seen in `fit`.
feature_names_in_ : ndarray of str
    Their labels, if all are strings."""

with_shared_docs = share_docs(_PARAMETERS, _ATTRIBUTES)
