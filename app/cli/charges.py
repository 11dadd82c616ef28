from typing import Annotated

import typer

from app.cli import correcting as option
from app.cli.correcting import ChargeVersions, Note, Reference, caller, print_charges, read

commands = typer.Typer()
charges = typer.Typer(no_args_is_help=True, help="Record a payment made elsewhere, or change what a charge owes.")
commands.add_typer(charges, name="charges")


@charges.command()
def pay(
    reference: Reference,
    valor: option.Valor,
    note: Note,
    day: option.Day = None,
    method: option.How = None,
    source: option.Account = None,
    credit_day: option.CreditDay = None,
    juros: option.Juros = None,
    another: option.Another = False,
    charge_version: ChargeVersions = None,
) -> None:
    """Record a payment that no source has reported, such as a Pix or cash."""
    from app.ledger.corrections.payments import pay

    typed = read(valor=valor, day=day, credit_day=credit_day, juros=juros)
    who = caller(None, charge_version)
    result = pay(who, reference, note=note, method=method, source=source, another=another, **typed)
    print(f"Payment {result.payment_id} is recorded.")
    print_charges(result)


@charges.command()
def accept(reference: Reference, note: Note, charge_version: ChargeVersions = None) -> None:
    """Waive the balance of a charge that was paid in part."""
    from app.ledger.corrections.charges import accept

    print_charges(accept(caller(None, charge_version), reference, note))


@charges.command()
def cancel(
    reference: Reference,
    note: Annotated[str | None, typer.Option(help="Why, for the audit log.")] = None,
    charge_version: ChargeVersions = None,
) -> None:
    """Cancel an unpaid charge. Money that reaches it becomes credit, and goes to review."""
    from app.ledger.corrections.charges import cancel

    print_charges(cancel(caller(None, charge_version), reference, note))


@charges.command()
def replace(
    references: Annotated[list[str], typer.Argument(metavar="REF...")],
    by: Annotated[str, typer.Option(metavar="REF", help="The new charge, which must be registered already.")],
    note: Note,
    charge_version: ChargeVersions = None,
) -> None:
    """Replace charges by an agreement. They stop being owed, and count as settled when it is paid."""
    from app.ledger.corrections.charges import replace

    print_charges(replace(caller(None, charge_version), references, by, note))


@charges.command()
def reopen(reference: Reference, note: Note, charge_version: ChargeVersions = None) -> None:
    """Take back a cancellation, a replacement or an accepted shortfall."""
    from app.ledger.corrections.charges import reopen

    print_charges(reopen(caller(None, charge_version), reference, note))
