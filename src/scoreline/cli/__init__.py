"""The command line. It parses arguments and prints; the library does the work."""

import gc
import os
import sys
from collections.abc import Sequence

from scoreline.cli.messages import say
from scoreline.cli.options import as_flags
from scoreline.cli.parser import UsageError, make_parser
from scoreline.errors import ScorelineError

# The exit statuses that a shell reports for a program that SIGINT or SIGPIPE ended.
_INTERRUPTED = 130
_PIPE_CLOSED = 141


def program() -> int:
    """The installed program: `main`, with garbage collection tuned for a short process."""
    # Garbage collections during imports and at exit only scan the libraries' objects. Skipping them
    # takes `scoreline forecast` on one season from 1.07 s of CPU to 0.83 s, half of it by `freeze`.
    gc.set_threshold(100_000)
    status = main()
    gc.freeze()
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return the exit status."""
    try:
        given = vars(make_parser().parse_args(arguments))
        # Imported late, so that --help and a mistyped option need none of the numerical libraries.
        from scoreline.cli.running import run

        run(given)
    except ScorelineError as error:
        say(" ".join(["error:", error.cause, *as_flags({} if error.draft else error.remedy)]))
        for line in error.draft.splitlines():
            say(line)
        return 2 if isinstance(error, UsageError) else 1
    except MemoryError:
        say("error: out of memory; try fewer matches, draws or runs")
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes standard output again as it exits, which would print an error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    return 0
