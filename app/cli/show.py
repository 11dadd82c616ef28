"""`liquida show`: a charge's whole story on one screen."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.cli.output import Json, print_json, print_table, print_text

if TYPE_CHECKING:
    from app.ledger.search import Matches
    from app.ledger.story import Story

commands = typer.Typer()

DECISIONS = {
    "applied": "applied",
    "applied_with_credit": "applied; {credito} over, kept as credit",
    "credit": "kept as credit",
    "refunded": "refunded in full",
    "waiting": "waits to be settled",
    "elsewhere": "on charge {reference}",
    "unmatched": "held: no charge found",
    "conflict": "held: its keys name different charges",
    "near_miss": "held: it may repeat another payment",
    "future": "held: it is dated in the future",
    "voided": "voided; counts as nothing",
    "duplicate": "a repeat of another payment; counts as nothing",
}
PARTS = ("juros", "juros_inferido", "desconto", "abono", "tarifa", "valor_estornado", "held")


@commands.command()
def show(
    text: Annotated[str, typer.Argument(help="A reference, nosso número, external id, CPF or CNPJ, e-mail or name.")],
    as_json: Json = False,
) -> None:
    """Tell the whole story of a charge, or of a held payment."""
    from app.core.errors import NotFound
    from app.ledger.search import search
    from app.ledger.story import boleto_story, charge_story

    matches = search(text)
    if not matches.charges and not matches.held:
        raise NotFound(f"No charge or held payment matches {text!r}.")
    story = None
    if charge := matches.best_charge:
        story = charge_story(charge["id"])
    elif len({payment["boleto_id"] for payment in matches.held}) == 1 and not matches.charges:
        story = boleto_story(matches.held[0]["boleto_id"])

    if as_json:
        print_json({"story": story, "matches": matches})
        return
    if story:
        _print_story(story)
    if not story or len(matches.charges) + bool(matches.held) > 1:
        _print_matches(matches)


def _print_matches(matches: "Matches") -> None:
    _section("Matching charges", matches.charges, "reference", "status", "valor", "data_vencimento", "customer_name")
    _section(
        "Matching payments with no charge",
        matches.held,
        *("id", "source", "external_id", "nosso_numero", "reference", "valor", "data_pagamento"),
    )
    if matches.more:
        print("There are more than these.")
    if matches.charges:
        print("\nFor the story of one of them: liquida show REFERENCE")


def _print_story(story: "Story") -> None:
    if (charge := story.charge) and (customer := story.customer):
        balance = f", {charge['saldo']} still open" if charge["status"] == "pending" else ""
        state = charge["status"]
        if charge["agreement"]:
            state = f"replaced by {charge['agreement']}{', and settled with it' if charge['is_settled'] else ''}"
        print_text(
            f"Charge {charge['reference']}: {state}. Valor {charge['valor']}{balance}. Version {charge['version']}."
        )
        if charge["replaces"]:
            print_text(f"It replaces {', '.join(replaced['reference'] for replaced in charge['replaces'])}.")
        if charge["description"]:
            print_text(charge["description"])
        known = filter(
            None, (customer["name"], customer["email"], *(customer["other_emails"] or ()), customer["document"])
        )
        print_text(f"Customer {customer['reference']}: {', '.join(known)}")
        if invoice := story.invoice:
            print_text(f"Invoice {invoice['numero'] or '(no number yet)'}: {invoice['status']}")
    else:
        print("A payment with no charge. It settles by itself when its charge arrives.")

    _section(
        "Boletos", story.boletos, "id", "source", "external_id", "nosso_numero", "valor", "data_vencimento", "status"
    )
    said = [event for boleto in story.boletos for event in boleto["bank_events"]]
    _section("The bank says", said, "boleto_id", "day", "code", "detail", "tarifa")
    if not story.payments:
        print("\nNo channel has reported a payment.")
    payments = [
        payment
        | {
            "parts": ", ".join(f"{part} {payment[part]}" for part in PARTS if payment[part]) or None,
            "decision": DECISIONS[payment["decision"]].format_map(payment | (payment["here"] or {})),
        }
        for payment in story.payments
    ]
    columns = "id", "version", "source", "boleto_id", "method", "valor_pago", "data_pagamento", "parts", "decision"
    _section("Payments", payments, *columns)
    split = [
        part
        for payment in story.payments
        if len(payment["parts"]) + bool(payment["held"]) > 1
        for part in payment["parts"]
    ]
    _section("Split", split, "payment_id", "reference", "valor", "valor_estornado", "credito")
    refunds = [refund for payment in story.payments for refund in payment["refunds"]]
    _section("Refunds", refunds, "id", "payment_id", "day", "channel", "valor", "status")
    reports = [report for payment in story.payments for report in payment["reports"]]
    _section("Reported", reports, "created_at", "payment_id", "channel", "origin")
    _section("Ledger", story.transactions, "id", "data_transacao", "payment_id", "tipo", "valor")
    reviews = [review | {"resolution": review["resolution"] or "open"} for review in story.reviews]
    _section("Reviews", reviews, "id", "reason", "resolution", "closed_by", "detail")
    _section("Actions", story.actions, "created_at", "actor", "action", "note")
    if story.events:
        print("\nEvents")
    for event in story.events:
        _print_event(event)


def _print_event(event: dict[str, Any]) -> None:
    from app.core.settings import settings

    def at(row: dict[str, Any], column: str = "created_at") -> str:
        return f"{row[column].astimezone(settings().time_zone):%Y-%m-%d %H:%M:%S}"

    print(f"{at(event)}  {event['type']}{' (history: not sent)' if event['history'] else ''}")
    for delivery in event["deliveries"]:
        due = f", due {at(delivery, 'next_attempt_at')}" if delivery["status"] == "pending" else ""
        print_text(f"  {delivery['listener']} to {delivery['recipient']}: {delivery['status']}{due}")
        for attempt in delivery["attempts"]:
            result = " ".join(str(attempt["error"] or attempt["status_code"] or "accepted").split())
            print_text(f"    {attempt['number']}. {at(attempt)}  {result} ({attempt['duration_ms']} ms)")


def _section(title: str, rows: Sequence[dict[str, Any]], *columns: str) -> None:
    if rows:
        print(f"\n{title}")
        print_table(columns, ([row[column] for column in columns] for row in rows))
