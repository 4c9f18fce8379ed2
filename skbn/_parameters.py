"""Declaring and documenting, once, the parameters that several estimators share."""

import inspect
import textwrap
from collections.abc import Callable, Collection, Mapping
from dataclasses import field, make_dataclass
from typing import Any, TypeVar, dataclass_transform

_Class = TypeVar("_Class", bound=type[Any])


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
def with_parameters(*, without: Collection[str] = ()) -> Callable[[_Class], _Class]:
    """Give a class the `__init__` of a dataclass: its annotated attributes, and then its base's.

    A parameter that it goes `without` keeps its default. The class does not become a dataclass,
    since dask would then take two fitted estimators with equal parameters for the same.
    """

    def decorate(cls: _Class) -> _Class:
        own, inherited = inspect.get_annotations(cls), inspect.get_annotations(cls.__init__)
        added = {name: kind for name, kind in own.items() if name not in inherited}
        fields = [
            (name, kind, getattr(cls, name))
            for name, kind in (added | inherited).items()
            if name not in ("return", *without)
        ]
        cls.__init__ = make_dataclass(cls.__name__, fields, kw_only=True).__init__  # type: ignore[misc]
        return cls

    return decorate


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
