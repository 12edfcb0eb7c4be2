"""`neuroevo COMMAND`, which is the same as `python scripts/COMMAND.py`."""

import gc
import importlib
import logging
import signal
import sys
from collections.abc import Sequence

from neuroevo.cli.help import COMMANDS, command_help, general_help
from neuroevo.core.errors import NeuroevoError, notices


class _ToStderr(logging.Handler):
    """Looks up sys.stderr for each notice, since a progress bar stands in for it while it is drawn."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr, flush=True)


def show_notices() -> None:
    notices.handlers, notices.propagate = [_ToStderr()], False


def run(arguments: Sequence[str]) -> int:
    """Returns the exit status."""
    command, *rest = arguments or ["--help"]
    if "-sc" in arguments or "--shell-completion" in arguments:
        return importlib.import_module("neuroevo.cli.completion").run(arguments)
    if command not in COMMANDS:
        asked = command in ("-h", "--help")
        print(general_help(), file=sys.stdout if asked else sys.stderr)
        return 0 if asked else 2
    if "-h" in rest or "--help" in rest:
        print(command_help(command))
        return 0
    show_notices()
    try:
        return importlib.import_module(f"neuroevo.cli.{command}").run(rest)
    except NeuroevoError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, ValueError) else 1
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        return 1
    except OSError as error:
        print(f"error: {error}; check the path, its permissions and the free space", file=sys.stderr)
        return 1
    except KeyboardInterrupt as stop:
        return 128 + getattr(stop, "signal_number", signal.SIGINT)


def main(command: str | None = None) -> None:
    # Imports make millions of objects that live to the end. Scanning them, now and at exit, is a fifth of a short job.
    gc.set_threshold(200_000)
    status = run([command, *sys.argv[1:]] if command else sys.argv[1:])
    gc.freeze()
    sys.exit(status)
