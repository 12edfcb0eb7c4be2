"""Tab completion: Hydra's scripts for the shells, with answers that know the commands and --config-dir."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stderr, suppress
from pathlib import Path

from hydra._internal.utils import get_args_parser
from hydra.plugins.completion_plugin import DefaultCompletionPlugin

from neuroevo.cli import own_code
from neuroevo.cli.composing import started_hydra, unchecked_help
from neuroevo.cli.help import COMMANDS
from neuroevo.core.errors import SettingError


def run(arguments: Sequence[str]) -> int:
    """`neuroevo -sc ...` completes a whole line. After a script's own command, the line has only its arguments."""
    command = arguments[0] if arguments[0] in COMMANDS else None
    request = [each for each in arguments if each.partition("=")[0] in ("install", "uninstall", "query")]
    if request[:1] and request[0].startswith("query="):
        print("\n".join(_matches(command, os.environ.get("COMP_LINE", ""))))
        return 0
    try:
        with started_hydra(None) as hydra:
            hydra.shell_completion("config", request)
    except ValueError:
        print("error: write -sc install=SHELL or -sc uninstall=SHELL, for bash, zsh or fish", file=sys.stderr)
        return 2
    return 0


def _matches(command: str | None, line: str) -> list[str]:
    *words, last = [*line.split(), ""] if not line or line[-1].isspace() else line.split()
    words = words[2:] if words and Path(words[0]).name.startswith("python") else words[1:]
    if words and words[0] in COMMANDS:
        command, *words = words
    if command is None:
        return [] if words else [name for name in COMMANDS if name.startswith(last)]
    if command == "evolve" and not last.startswith("-"):
        # A line that is half written may not parse. The shell then completes file names, as for the other commands.
        with (
            suppress(SettingError, argparse.ArgumentError, SystemExit),
            redirect_stderr(io.StringIO()),
            unchecked_help(),
        ):
            return _settings_matching(words, last)
    return []


def _settings_matching(words: Sequence[str], last: str) -> list[str]:
    config_dir, rest = own_code.split_config_dir(words)
    flags = get_args_parser().parse_intermixed_args(rest)
    line = " ".join([*["-m"] * flags.multirun, *flags.overrides, last])
    with started_hydra(config_dir) as hydra:
        matches = DefaultCompletionPlugin(hydra.config_loader)._query(flags.config_name or "config", line)
    return [match for match in matches if "=_" not in match and not match.startswith("presets")]  # which nobody picks
