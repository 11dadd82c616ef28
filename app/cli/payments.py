from typing import Annotated

import typer

from app.cli import correcting as option
from app.cli.correcting import ChargeVersions, Id, Note, PaymentVersion, caller, print_charges, read
from app.cli.output import print_text

commands = typer.Typer()
payments = typer.Typer(no_args_is_help=True, help="Correct a payment, by the id that `show` gives.")
commands.add_typer(payments, name="payments")

Part = Annotated[str | None, typer.Option(help="How much of it; by default what is held, or else all.")]


@payments.command()
def refund(
    payment_id: Id,
    valor: option.Valor,
    note: Note,
    day: option.Day = None,
    charge: Annotated[str | None, typer.Option(metavar="REF", help="For a split payment: whose part it was.")] = None,
    another: option.Another = False,
    payment_version: PaymentVersion = None,
    charge_version: ChargeVersions = None,
) -> None:
    """Record money that was given back. Liquida itself moves none."""
    from app.ledger.corrections.refunds import refund

    who = caller(payment_version, charge_version)
    result = refund(who, payment_id, note=note, reference=charge, another=another, **read(valor=valor, day=day))
    for refund_id in result.refund_ids:
        print(f"Refund {refund_id} is recorded.")
    print_charges(result)


@payments.command()
def assign(
    payment_id: Id,
    reference: option.Reference,
    note: Note,
    valor: Part = None,
    origin: option.Origin = None,
    day: Annotated[
        str | None, typer.Option(help="For one dated in the future: its true day; today by default.")
    ] = None,
    payment_version: PaymentVersion = None,
    charge_version: ChargeVersions = None,
) -> None:
    """Put a payment, or a part of it, on a charge. A duplicate becomes a payment of its own again."""
    from app.ledger.corrections.assignments import assign

    who = caller(payment_version, charge_version)
    result = assign(who, payment_id, reference, note, origin=origin, **read(valor=valor, day=day))
    print_text(f"Payment {payment_id} is on charge {reference}.")
    print_charges(result)


@payments.command()
def unassign(
    payment_id: Id,
    note: Note,
    valor: Annotated[str | None, typer.Option(help="How much of it; by default all.")] = None,
    origin: option.Origin = None,
    payment_version: PaymentVersion = None,
    charge_version: ChargeVersions = None,
) -> None:
    """Take a payment off its charge. It is held, and goes to review."""
    from app.ledger.corrections.assignments import unassign

    result = unassign(caller(payment_version, charge_version), payment_id, note, origin=origin, **read(valor=valor))
    print(f"{'That much of payment' if valor else 'Payment'} {payment_id} is held, and in review.")
    print_charges(result)


@payments.command()
def void(
    payment_id: Id,
    note: Note,
    refund: Annotated[int | None, typer.Option(metavar="ID", help="Void only this typed refund of it.")] = None,
    payment_version: PaymentVersion = None,
    charge_version: ChargeVersions = None,
) -> None:
    """Take back a typed payment or refund, as though it had never been typed."""
    from app.ledger.corrections.payments import void
    from app.ledger.corrections.refunds import void_refund

    who = caller(payment_version, charge_version)
    if refund is None:
        result = void(who, payment_id, note)
        stands = "What was typed is voided, but its source has reported it too, and that stands."
        print(stands if result.report_stands else f"Payment {payment_id} is voided.")
    else:
        result = void_refund(who, payment_id, refund, note)
        print(f"Refund {refund} is voided.")
    print_charges(result)


@payments.command()
def merge(
    payment_id: Id,
    original_id: Annotated[int, typer.Argument(metavar="ORIGINAL_ID")],
    note: Note,
    payment_version: PaymentVersion = None,
    charge_version: ChargeVersions = None,
) -> None:
    """Say that a payment only repeats another, which a second channel told of."""
    from app.ledger.corrections.payments import merge

    result = merge(caller(payment_version, charge_version), payment_id, original_id, note)
    print(f"They are one payment, {result.payment_id}.")
    print_charges(result)
