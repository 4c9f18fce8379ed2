"""The table of file formats, and saving and loading by it."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from skbn._model.networks.formats import files
from skbn._model.networks.formats.bif_reader import read_bif
from skbn._model.networks.formats.bif_writer import write_bif
from skbn._model.networks.formats.dot import write_dot
from skbn._model.networks.formats.json_format import read_json, write_json
from skbn._model.networks.regression import MixedDefinition, split_definition


class Format(NamedTuple):
    write: Callable[[Any], str]
    read: Callable[[str], MixedDefinition] | None = None
    opening: str = ""  # a pattern for the start of such a file; the first that fits is read
    takes_gaussians: bool = False


FORMATS = {
    ".json": Format(write_json, read_json, r"\s*[{\[]", takes_gaussians=True),
    ".bif": Format(write_bif, read_bif),
    ".dot": Format(write_dot, takes_gaussians=True),
}


def save(definition: MixedDefinition, path: Path) -> None:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix not in FORMATS:
        raise ValueError(
            f"path must end in one of {', '.join(FORMATS)}, then perhaps .gz; got {str(path)!r}."
        )
    if (gaussian := split_definition(definition)[1]) and not FORMATS[suffix].takes_gaussians:
        raise ValueError(
            f"A {suffix} file cannot hold the Gaussian variable {next(iter(gaussian))!r}. Save "
            "the network as .json."
        )
    files.write_text(path, FORMATS[suffix].write(definition))


def load(path: Path) -> MixedDefinition:
    try:
        text = files.read_text(path)
        fitting = (own.read for own in FORMATS.values() if own.read and re.match(own.opening, text))
        return next(fitting)(text)
    except ValueError as error:
        raise ValueError(f"Cannot load {path}. {error}") from None
