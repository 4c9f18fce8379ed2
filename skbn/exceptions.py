"""The warnings that skbn gives, so that each kind can be silenced or turned into an error.

>>> import warnings
>>> from skbn.exceptions import UnseenValueWarning
>>> with warnings.catch_warnings():
...     warnings.simplefilter("error", UnseenValueWarning)
"""

__all__ = [
    "ApproximationWarning",
    "EffectWarning",
    "IdentifierWarning",
    "MeasurementWarning",
    "ModelWarning",
    "PortabilityWarning",
    "SkbnWarning",
    "SpellingWarning",
    "UnseenValueWarning",
    "WeightWarning",
]


class SkbnWarning(UserWarning):
    """The base of the others."""


class ApproximationWarning(SkbnWarning):
    """An exact answer was out of reach, and the result is an estimate."""


class EffectWarning(SkbnWarning):
    """An effect rests on something that the data do not settle."""


class IdentifierWarning(SkbnWarning):
    """A column was given no edges as an identifier, but may be something else."""


class MeasurementWarning(SkbnWarning):
    """A continuous column has stray words, or evidence on one could be meant in another way."""


class ModelWarning(SkbnWarning):
    """An answer comes from the model's form or its prior, and not from the rows."""


class PortabilityWarning(SkbnWarning):
    """A file holds something that other programs may fail to read, or read in another way."""


class SpellingWarning(SkbnWarning):
    """Values or labels look like other spellings of one another, or of a missing value."""


class UnseenValueWarning(SkbnWarning):
    """New rows hold values that are not the network's states, and seem to be a mistake."""


class WeightWarning(SkbnWarning):
    """The weights are taken for survey weights, but may be the shares of a table of counts."""
