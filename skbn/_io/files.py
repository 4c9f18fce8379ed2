"""Files, optionally gzipped: bounded reads and atomic writes."""

import errno
import gzip
import io
import json
import os
import shutil
import uuid
import zlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from skbn._kernels.jit import Array
from skbn._limits import MAX_FILE_BYTES

_TOO_LARGE = f"is larger than the limit of {MAX_FILE_BYTES >> 20} MiB"
_TOO_LARGE_TO_SAVE = (
    f"The network {_TOO_LARGE} for a file, and could not be read back. Use fewer parents or "
    "fewer states."
)
_CHUNK = 2**20  # read at a time, so that a gzip bomb is refused before it is unpacked
_LONGEST_NUMBER = 26  # characters, with its separator
_N_SAMPLED = 1000  # numbers, which tell the length of a table's text to a few percent


def read_bytes(path: Path) -> bytes:
    content = io.BytesIO()
    with path.open("rb") as raw:
        stream = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
        try:
            while chunk := stream.read(_CHUNK):
                content.write(chunk)
                if content.tell() > MAX_FILE_BYTES:
                    raise ValueError(f"The content {_TOO_LARGE}.")
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"The gzip data is truncated or damaged ({error}).") from None
    return content.getvalue()


def peek(content: bytes) -> str:
    return content[:_CHUNK].decode(json.detect_encoding(content), "replace")


def decode(content: bytes, encoding: str | None = None) -> str:
    try:
        return content.decode(encoding or json.detect_encoding(content))
    except LookupError:
        raise ValueError(f"encoding must name a text encoding; got {encoding!r}.") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"Line {line} is not {encoding or 'UTF-8'} text. Pass the file's encoding, such as "
            'load(path, encoding="latin-1").'
        ) from None


def check_room(tables: Iterable[Array]) -> None:
    """Refuse numbers that will not fit in a file, before minutes go into spelling them."""
    rng, n_bytes = np.random.default_rng(0), 0.0
    for table in tables:
        if table.size * _LONGEST_NUMBER > _CHUNK:
            sample = table.flat[rng.integers(table.size, size=_N_SAMPLED)].tolist()
            n_bytes += len(" ".join(map(repr, sample))) / _N_SAMPLED * table.size
            if n_bytes > MAX_FILE_BYTES:
                raise ValueError(_TOO_LARGE_TO_SAVE)


def check_writable(path: Path) -> None:
    if not path.resolve().parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    # Renaming over a file asks only for the folder's permission. Root has any, so read the mode.
    if path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
        raise PermissionError(errno.EACCES, "The file is read-only", str(path))


def write_text(path: Path, text: str) -> None:
    """Replace the file in one step, so that a failed write leaves the old one whole."""
    content = text.encode()
    if len(content) > MAX_FILE_BYTES:
        raise ValueError(_TOO_LARGE_TO_SAVE)
    if path.suffix.lower() == ".gz":
        content = gzip.compress(content, compresslevel=6, mtime=0)
    target = path.resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)
