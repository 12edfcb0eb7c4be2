"""Paths as they must stand in a message, for the reader to paste them into a command."""

import os
import shlex
from pathlib import Path


def pasteable(path: str | os.PathLike[str]) -> str:
    """One word of the shell, which names `path` both as an argument and after `setting=`."""
    text = os.fspath(path)
    misread = text == "null" or text.startswith(("'", '"', "~", "-"))  # by Hydra, or as a flag
    return shlex.quote(str(Path(text).absolute()) if misread else text)
