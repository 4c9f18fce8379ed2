"""Text files, optionally gzipped: bounded reads and atomic writes."""

import gzip
import json
import os
import shutil
import uuid
import zlib
from pathlib import Path

from skbn._model.limits import MAX_FILE_BYTES

_TOO_LARGE = f"is larger than the limit of {MAX_FILE_BYTES >> 20} MiB"
_CHUNK = 2**20


def read_text(path: Path) -> str:
    content = bytearray()
    with path.open("rb") as raw:
        stream = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
        try:
            while chunk := stream.read(_CHUNK):
                content += chunk
                if len(content) > MAX_FILE_BYTES:
                    raise ValueError(f"The content {_TOO_LARGE}.")
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"The gzip data is truncated or damaged ({error}).") from None
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ValueError(f"Line {line} is not UTF-8 text. Save the file as UTF-8.") from None


def write_text(path: Path, text: str) -> None:
    """Replace the file in one step, so that a failed write leaves the old one whole."""
    content = text.encode()
    if len(content) > MAX_FILE_BYTES:
        raise ValueError(f"The network {_TOO_LARGE} for a file, and could not be read back.")
    if path.suffix.lower() == ".gz":
        content = gzip.compress(content, mtime=0)
    target = path.resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {path.parent} does not exist.")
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
