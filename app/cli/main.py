"""The entry point. Commands import what they use when they run, which keeps `--help` quick."""

import gc
import io
import logging
import sys
from importlib import import_module

import typer

# Each of these modules has a Typer named `commands`. `--help` lists them in this order.
MODULES = [
    # Trying it out
    "sandbox",
    # Setting up
    "database",
    "sources",
    "endpoints",
    "keys",
    "operators",
    # Bringing in charges and payments
    "sheets",
    "cnab",
    "jobs",
    # The money
    "show",
    "reviews",
    "charges",
    "payments",
    "audit",
    "report",
    # Keeping it running
    "status",
    "failed",
]

cli = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
for module in MODULES:
    cli.add_typer(import_module(f"app.cli.{module}").commands)


@cli.callback()
def start() -> None:
    """Liquida learns which boletos were paid, settles each payment once, and tells merchant and payer."""
    from app.core.log import configure_logging

    configure_logging(logging.WARNING)
    gc.set_threshold(
        50_000
    )  # An import makes a page of rows at a time, which the collector would walk again and again.


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Portuguese must print, and JSON stay valid, in any locale.
    try:
        cli(prog_name="liquida")
    except Exception as error:
        from app.core.errors import MayRepeat
        from app.db.errors import explain

        sys.exit(explain(error) + (" Use --another." if isinstance(error, MayRepeat) else ""))
