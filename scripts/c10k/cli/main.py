"""The entry point: parse, run the command, and turn errors into one line and an exit status."""
import argparse
import io
import locale
import os
import re
import signal
import sys
import traceback
import warnings

from ..errors import Ambiguous, OutputError, UsageError
from ..host.process import TrialError
from ..report.screen import terminal
from ..text import printable
from .parser import make_parser


def open_streams() -> None:
    """Files are UTF-8 in any locale, but a terminal may lack µ, or the box characters."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # it was closed, and the next file would take its place
            setattr(sys, name, open(os.devnull, mode))
    is_known = os.environ.get("PYTHONIOENCODING") or locale.setlocale(locale.LC_CTYPE) == "C"
    encoding = None if is_known else locale.nl_langinfo(locale.CODESET)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="replace")


def main(argv: list[str]) -> int:
    open_streams()
    warnings.simplefilter("once", Ambiguous)
    setattr(warnings, "showwarning", lambda message, *_, **__: terminal.note(str(message)))
    is_gate = "--fail-on-regression" in argv  # where the status 1 means a regression
    try:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.default_int_handler)
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
            signal.signal(signal.SIGHUP, signal.default_int_handler)
        arguments, rest = make_parser().parse_known_args(argv, argparse.Namespace(argv=argv))
        names = getattr(arguments, "experiments", getattr(arguments, "servers", None))
        if rest and (names is None or any(word[:1] == "-" for word in rest)):
            unknown = re.split("[=:?]", rest[0])[0]  # what follows may be a secret
            raise UsageError(f"unknown argument {unknown}. See c10k {argv[0]} --help.")
        if names is not None:  # argparse takes only the first run of positional arguments
            names.extend(rest)
        return int(arguments.action(arguments))
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        status, message = 1, f"{error.filename or 'cannot go on'}: {error.strerror}."
    except OutputError as error:
        status, message = 1, str(error)
    except TrialError as error:
        terminal.servers_words(error.output)
        status, message = 1, error.reason
    except UsageError as error:
        status, message = 2, str(error)
    except Exception:
        if not is_gate:
            raise
        traceback.print_exc()
        return 2
    terminal.err.file.write(f"c10k: {printable(message)}\n")
    return 2 if is_gate else status
