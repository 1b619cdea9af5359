"""The command line. Data goes to standard output, and everything else to standard error.

Commands import the library inside their bodies, so that `--help` answers at once.
"""

import gc
import os
import signal
import sys

import typer

from tabatlas.cli import demo, explore, fit, inspect, maps, models, predict, pretrain, report
from tabatlas.core.display import say
from tabatlas.core.errors import AtlasError

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    demo.demo,
    inspect.inspect,
    fit.fit,
    predict.predict,
    predict.evaluate,
    maps.embeddings,
    maps.neighbours,
    report.report,
    explore.explore,
    models.models,
    pretrain.pretrain,
):
    app.command()(command)


@app.callback(invoke_without_command=True)
def _root(context: typer.Context, version: bool = typer.Option(False, "--version", help="Print the version.")) -> None:
    """A table and a target in; a validated predictor out. Try `tabatlas demo`."""
    if version:
        from importlib.metadata import version as installed

        print(installed("tabatlas"))
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def run(arguments: list[str]) -> int:
    """Run one command and return its exit status. A mistake gets one line, never a traceback."""
    try:
        return app(arguments, prog_name="tabatlas", standalone_mode=False) or 0
    except BrokenPipeError:  # A reader such as `head` has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (AtlasError, OSError) as error:
        return _fail(str(error), 1)
    except MemoryError:
        return _fail("There is not enough memory for this table. Use fewer rows or columns.", 1)
    except (KeyboardInterrupt, typer.Abort):
        return _fail("Interrupted.", 130)
    except typer.TyperException as error:
        return _fail(f"{error.format_message()} See --help.", 2)


def _fail(message: str, status: int) -> int:
    say(f"error: {message}")
    return status


def main() -> None:
    gc.set_threshold(100_000)  # Importing torch and scikit-learn would set off hundreds of fruitless collections.
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that a plain kill clears up as Ctrl-C does.
    status = run(sys.argv[1:])
    gc.freeze()  # And collecting them at exit would take a third of a second.
    sys.exit(status)
