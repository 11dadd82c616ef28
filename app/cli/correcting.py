"""What the commands that correct the ledger share: their options, and how they tell the result."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.cli.output import operator, print_text
from app.core.statuses import Method

if TYPE_CHECKING:
    from app.ledger.corrections.gate import Caller, Corrected

Id = Annotated[int, typer.Argument(metavar="ID", min=1, max=2**63 - 1)]
Reference = Annotated[str, typer.Argument(metavar="REF")]
Note = Annotated[str, typer.Option(help="Why, for the audit log.")]
Valor = Annotated[str, typer.Option(help="Such as 150,25 or 150.25.")]
Day = Annotated[str | None, typer.Option(help="The day the money moved; today by default.")]
Origin = Annotated[str | None, typer.Option("--from", metavar="REF", help="The charge that the money leaves.")]
How = Annotated[
    Method | None, typer.Option(case_sensitive=False, help="boleto is this charge's own, not yet reported by its bank.")
]
Account = Annotated[str | None, typer.Option("--source", "--account", help="The source whose account it came into.")]
CreditDay = Annotated[str | None, typer.Option(help="The day the account was credited.")]
Juros = Annotated[str | None, typer.Option(help="How much of the amount is juros and multa.")]
Another = Annotated[bool, typer.Option("--another", help="A like one that is already recorded is not this one.")]
PaymentVersion = Annotated[
    int | None, typer.Option(min=1, help="Refuse if the payment has changed since this version.")
]
ChargeVersions = Annotated[
    list[str] | None, typer.Option(metavar="REF=N", help="Refuse if that charge has changed since that version.")
]


def caller(payment_version: int | None, charge_versions: list[str] | None) -> "Caller":
    from app.ledger.corrections.gate import Caller, read_versions

    return Caller(operator(), payment_version=payment_version, charge_versions=read_versions(charge_versions or []))


def read(**typed: str | None) -> dict[str, Any]:
    """Amounts and days, as they were typed."""
    from app.core.typed import read_day, read_money, read_money_or_zero

    readers = {"day": read_day, "credit_day": read_day, "valor": read_money, "juros": read_money_or_zero}
    return {name: None if text is None else readers[name](text) for name, text in typed.items()}


def print_charges(result: "Corrected") -> None:
    for charge in result.charges:
        state = "replaced" if charge["replaced_by"] else charge["status"]
        balance = f", {charge['saldo']} still open" if state == "pending" else ""
        credit = f", with {charge['credito']} of credit" if charge["credito"] else ""
        print_text(f"Charge {charge['reference']} ({charge['customer_name']}) is {state}{balance}{credit}.")
