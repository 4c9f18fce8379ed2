"""How many kernel components conditional ICA should start from."""

import numpy as np
from sklearn.naive_bayes import GaussianNB

from skbn._decomposition.conditional import find_unmixing, measure_classes
from skbn._decomposition.kernel import Kernel
from skbn._decomposition.whitening import whiten
from skbn._kernels.jit import Array

# More components are mostly better. But where the spectrum is flat, as with many columns and few
# rows, the later ones are noise that shrinks on new rows, and naive Bayes is misled by that.
_SIZES = 25, 50, 100
_ROWS_THAT_NEED_NO_TRIAL = 3000
_N_FOLDS, _STANDARD_ERRORS = 3, 2.0  # by which fewer components must win
_LANDMARKS, _ROUGH_STEPS, _ROUGH_TOLERANCE = 300, 20, 1e-3


def choose_size(
    X: Array, labels: Array, kernel: Kernel, solver: str, rng: np.random.Generator
) -> int:
    """Return the most, unless fewer classify held-out rows clearly better."""
    if not _N_FOLDS * _SIZES[0] <= len(X) < _ROWS_THAT_NEED_NO_TRIAL:
        return _SIZES[-1]
    shuffled = rng.permutation(len(X))
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    hits = np.zeros((len(_SIZES), len(X)))
    for fold in range(_N_FOLDS):
        held_out = by_class[fold::_N_FOLDS]
        fitted = np.setdiff1d(by_class, held_out)
        rows, known = X[fitted], labels[fitted]
        if (rows == rows[0]).all():  # the few rows that differ are all held out
            continue
        whitening = whiten(rows, kernel, solver, _LANDMARKS, rng)
        most = min(_SIZES[-1], len(whitening.variances))
        moments, projection = measure_classes(rows, known, whitening, most), whitening.leading(most)
        white, new = projection(rows), projection(X[held_out])
        for place, size in enumerate(_SIZES):
            matrix = find_unmixing(
                moments.leading(size), _ROUGH_STEPS, _ROUGH_TOLERANCE, True
            ).matrix
            bayes = GaussianNB().fit(white[:, :size] @ matrix, known)
            hits[place, held_out] = bayes.predict(new[:, :size] @ matrix) == labels[held_out]
    leads = hits - hits[-1]
    margins = leads.sum(axis=1) - _STANDARD_ERRORS * np.linalg.norm(leads, axis=1)
    return _SIZES[margins.argmax()] if margins.max() > 0 else _SIZES[-1]
