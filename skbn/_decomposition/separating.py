"""The components that follow the discriminants, and how many of them naive Bayes should get."""

import numpy as np
from scipy.linalg import null_space

from skbn._decomposition.bayes import Bayes, is_clearly_lower, measure_losses
from skbn._decomposition.conditional import ClassMoments, assume_noise, find_unmixing, unmix
from skbn._decomposition.discriminant import Discriminant
from skbn._decomposition.rotation import Rotation
from skbn._decomposition.training_rows import TrainingRows
from skbn._kernels.jit import Array

_POOL = 30  # components beyond the discriminants, among which further ones are looked for
_MOST_FURTHER, _JUDGING_ROWS = 10, 10_000  # each count is cross-validated, which is slow
_N_FOLDS, _ROUGH_STEPS, _ROUGH_TOLERANCE = 3, 20, 1e-3  # enough to rank the counts


def complete_basis(directions: Array, count: int) -> Array:
    """Return `count` orthonormal combinations of the leading components, across `directions`."""
    rank, size = len(directions), min(directions.shape[1] + count, len(directions))
    basis = null_space(directions[:size].T)[:, : size - directions.shape[1]]
    return np.pad(basis, ((0, rank - size), (0, 0)))


def unmix_discriminants_first(
    rows: TrainingRows,
    discriminant: Discriminant,
    count: int | None,
    max_iter: int,
    tol: float,
    rng: np.random.Generator,
) -> Rotation:
    """Unmix the discriminants, and apart from them the rest. `count` is chosen if it is None.

    Unmixing all together would smear what separates the classes over every component, and the
    many small errors of naive Bayes on those would swamp it.
    """
    whitening, directions = discriminant.whitening, discriminant.directions
    leading = unmix(rows, whitening, np.linalg.qr(directions)[0], max_iter, tol)
    n_leading = directions.shape[1]
    pool = complete_basis(directions, max(_POOL, (count or 0) - n_leading))
    if count is None:
        sample = rows.sample(_JUDGING_ROWS, rng)
        count = n_leading + _count_further(sample, discriminant, leading.matrix, pool)
    if count <= n_leading:
        return leading._replace(matrix=leading.matrix[:, :count])
    further = unmix(rows, whitening, pool, max_iter, tol)
    return Rotation(
        np.hstack([leading.matrix, further.matrix])[:, :count],
        max(leading.n_iter, further.n_iter),
        leading.converged and further.converged,
    )


def _count_further(
    rows: TrainingRows, discriminant: Discriminant, leading: Array, pool: Array
) -> int:
    """Return the number of further components with the least held-out log loss.

    They must beat the discriminants alone by a standard error.
    """
    if not pool.shape[1]:
        return 0
    white = discriminant.whitening.projection(rows.values())
    left_out = discriminant.hold_out(rows, leading, white)
    log_joint = Bayes.fit(left_out, rows).log_joint(left_out)

    candidates = discriminant.hold_out(rows, pool, white)
    noise = assume_noise(discriminant.whitening, pool, rows.size)
    most = min(_MOST_FURTHER, pool.shape[1])
    losses = np.zeros((1 + most, len(rows)))  # for each count, of each row
    for held_out in rows.deal(_N_FOLDS, white[:, 0]):
        fitted, tested = np.flatnonzero(held_out < rows.shares), np.flatnonzero(held_out)
        known = rows.take(fitted, (rows.shares - held_out)[fitted])
        moments = ClassMoments.measure(known, [(slice(None), candidates[fitted])], noise)
        further = candidates @ find_unmixing(moments, _ROUGH_STEPS, _ROUGH_TOLERANCE).matrix
        bayes = Bayes.fit(further[fitted], known)
        for count in range(1 + most):
            scores = log_joint[tested] + bayes.log_likelihoods(further[tested], count)
            log_loss = measure_losses(scores, rows.labels[tested])[1]
            losses[count, tested] += log_loss * (held_out / rows.shares)[tested]
    best = int(np.argmin(losses @ rows.shares))
    return best if is_clearly_lower(losses[best], losses[0], rows, errors=1) else 0
