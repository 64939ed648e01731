"""The `mjgd` command. Each subcommand imports the heavy libraries only when it runs."""

import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from importlib import import_module
from itertools import takewhile
from typing import TYPE_CHECKING, Any, TextIO

import click

from mjgd.cli.process import set_up_process
from mjgd.model.errors import Exit, InputError, MjgdError
from mjgd.model.format.version import FORMAT_VERSION, TOOL_VERSION

if TYPE_CHECKING:
    from mjgd.model.activity import Activity

COMMANDS = (
    *("derive", "items", "tune", "init", "build", "validate", "report", "bounds", "gate"),
    *(
        "compare",
        "plan",
        "keygen",
        "sign",
        "freeze",
        "reproduce",
        "conformance",
        "schema",
        "explain",
    ),
)
_INTERRUPTED, _TERMINATED = 130, 143
_PROGRESS_DELAY_SECONDS = 1


class _Terminated(KeyboardInterrupt):
    """SIGTERM, which CI sends to cancel a job. It cleans up as Ctrl-C does."""


@contextmanager
def _sigterm_as_interrupt() -> Iterator[None]:
    def interrupt(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)  # a second one ends it at once
        raise _Terminated

    if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        with suppress(ValueError):  # only the main thread takes signals
            signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    finally:
        if signal.getsignal(signal.SIGTERM) is interrupt:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            from mjgd.model.names import did_you_mean

            meant = "validate" if cmd_name in ("verify", "check", "lint") else cmd_name
            ctx.fail(f"No such command {cmd_name!r}. {did_you_mean(meant, COMMANDS)}".strip())
        command: click.Command = import_module(f"mjgd.cli.{cmd_name}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """Refuse a repeated option: Click keeps the last value, which could loosen a limit."""
        name, command, rest = super().resolve_command(ctx, args)
        flags = [word.partition("=")[0] for word in takewhile("--".__ne__, rest)]
        for option in command.params if command else ():
            single = not (option.multiple or getattr(option, "is_flag", True))
            if single and option.name != "output_format" and sum(map(flags.count, option.opts)) > 1:
                ctx.fail(f"{option.opts[-1]} is given more than once. Keep one.")
        return name, command, rest

    def main(self, *args: Any, **options: Any) -> Any:
        """Exit 2 if help or a usage error cannot be printed. Python's 1 would mean `invalid`."""
        _buffer_streams()
        try:
            # On Windows, Click would expand `*`, `~` and `$NAME` in every argument, values too.
            return super().main(*args, **options, windows_expand_args=False)
        except OSError:
            if os.environ.get("MJGD_TRACEBACK"):
                raise
            _discard(sys.stdout)
            _discard(sys.stderr)
            sys.exit(Exit.UNUSABLE)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with _sigterm_as_interrupt(), _progress():
                return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except (KeyboardInterrupt, click.Abort) as stop:
            click.echo("Interrupted.", err=True)
            ctx.exit(_TERMINATED if isinstance(stop, _Terminated) else _INTERRUPTED)
        except BrokenPipeError:
            # Click would exit 1 here, which means `invalid`.
            _discard(sys.stdout)
            ctx.exit(Exit.UNUSABLE)
        except Exception as error:
            if os.environ.get("MJGD_TRACEBACK"):
                raise
            try:
                sys.stdout.flush()
            except OSError:
                _discard(sys.stdout)
            ctx.exit(_print_error(error))


def _buffer_streams() -> None:
    """Undo PYTHONUNBUFFERED, under which a write that a full disk cuts short raises nothing."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        raw = getattr(stream, "buffer", None)
        if stream is getattr(sys, f"__{name}__") and isinstance(raw, io.RawIOBase):
            buffered = io.BufferedWriter(raw)
            text = io.TextIOWrapper(buffered, stream.encoding, stream.errors, line_buffering=True)
            setattr(sys, name, text)


def _discard(stream: TextIO) -> None:
    """Send a stream to the null device, or a failed flush at exit would change the exit code."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _progress() -> AbstractContextManager[None]:
    if not (sys.stderr and sys.stderr.isatty()) or os.environ.get("TERM") == "dumb":
        return nullcontext()
    from mjgd.model.activity import watched_by

    return watched_by(_status_line)


@contextmanager
def _status_line(activities: "list[Activity]") -> Iterator[None]:
    """Show what a command is doing, once it has taken a while. Quick ones never import the bar."""
    from threading import Timer

    def show() -> None:
        from mjgd.render.progress import Status

        shown.enter_context(Status(activities))

    with ExitStack() as shown:
        timer = Timer(_PROGRESS_DELAY_SECONDS, show)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()


def _print_error(error: Exception) -> int:
    from mjgd.render.blocks import Items, Verbatim
    from mjgd.render.writers.terminal import show

    if isinstance(error, OSError):
        place = str(error.filename) if error.filename else None
        error = InputError(error.strerror or str(error), place=place)
    elif isinstance(error, MemoryError):
        from mjgd.model.limits import SCALE_ADVICE

        error = InputError("there is not enough memory for this input", fix=SCALE_ADVICE.strip())
    elif not isinstance(error, MjgdError):
        error = MjgdError(
            f"a fault in mjgd itself ({type(error).__name__}: {error})",
            fix="Please report it, with the output of the same command under MJGD_TRACEBACK=1.",
        )
    # A command must stay whole to be copied, and a log wraps its own lines.
    lines = [
        line if sys.stderr.isatty() and not line.startswith("  mjgd") else Verbatim(line)
        for line in f"Error: {error}".split("\n")
    ]
    try:
        show([Items(lines)], stderr=True)
    except OSError:
        _discard(sys.stderr)
    return error.exit_code


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(TOOL_VERSION, message=f"mjgd %(version)s (format {FORMAT_VERSION})")
def main() -> None:
    """Say what a stack of AI guardrails misses, in a packet that a stranger can check.

    \b
    Example:
      mjgd derive results.csv --label label --guards a,b,c

    \b
    Exit codes: 0 valid or done, 1 invalid, 2 wrong call or unusable input,
    3 on hold, 4 a fault in mjgd, 5 a sound packet that fails gate or compare.
    """
    set_up_process()
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed by the caller, who still gets the exit code
            setattr(sys, name, io.StringIO())
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
