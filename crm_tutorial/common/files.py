"""Reading text files, and writing so that no crash or wrong name loses anything."""

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

FilePath = str | os.PathLike[str]
ENOUGH_TO_TELL = 65_536  # bytes


def read_text(path: FilePath, max_bytes: int) -> str:
    """Return a file's text. Raise ValueError if it is too large, or not UTF-8."""
    path = Path(path)
    if path.stat().st_size > max_bytes:
        raise ValueError(f"{path.name} is over {max_bytes:,} bytes. Choose another.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{path.name} is not UTF-8. Save it as UTF-8.") from None


def write_whole(path: FilePath, content: str | bytes) -> None:
    """Write the whole file beside its destination, then move it into place.

    As a plain write does, it follows links, and respects and keeps permissions.
    """
    path = Path(os.path.realpath(path))
    if not path.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {path.parent}. Make it first.")
    if path.exists():
        path.open("ab").close()  # raises if it is read-only
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, "draft")
        with draft.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        os.replace(draft, path)


def refuse_other_work(path: FilePath, kind: str, is_one: Callable[[str], Any]) -> None:
    """Raise unless `path` is new, is empty, or holds an earlier file of this kind.

    `is_one` tells from the text that the file starts with.
    """
    if Path(path).exists():
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            start = file.read(ENOUGH_TO_TELL)
        if start and not is_one(start):
            raise FileExistsError(
                f"{path} holds other work: it is not {kind}. Choose another name."
            )
