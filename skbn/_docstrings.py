"""Documenting, once, the parameters that several estimators share."""

import inspect
import textwrap
from collections.abc import Callable, Mapping
from typing import TypeVar

_Class = TypeVar("_Class", bound=type)


def share_docs(
    parameters: Mapping[str, tuple[str, str]], attributes: str
) -> Callable[[_Class], _Class]:
    """Return a decorator that fills in ``{parameters}`` and ``{attributes}`` in a docstring.

    `parameters` gives each name's type and description; a class gets those that it takes.
    """

    def fill(cls: _Class) -> _Class:
        described = "\n".join(
            f"{name} : {parameters[name][0]}, default={parameter.default!r}\n"
            + textwrap.fill(
                parameters[name][1], 92, initial_indent="    ", subsequent_indent="    "
            )
            for name, parameter in inspect.signature(cls).parameters.items()
            if name in parameters
        )
        text = inspect.cleandoc(cls.__doc__ or "")
        cls.__doc__ = text.replace("{parameters}", described).replace("{attributes}", attributes)
        return cls

    return fill
