from typing import Annotated

import typer

from app.cli import correcting as option
from app.cli.correcting import Id, Note, caller, print_charges, read
from app.cli.output import Json, print_json, print_table, print_text
from app.core.statuses import ReviewAction

commands = typer.Typer()
reviews = typer.Typer(no_args_is_help=True, help="The payments that need a person.")
commands.add_typer(reviews, name="review")

SAME_OR_ANOTHER = {
    "near_miss": "dismiss says that it is the same payment, and assign that it is another.",
    "like_refund": "dismiss says that it is the same refund, and refund that it is another.",
}


@reviews.command("list")
def list_(json: Json = False) -> None:
    """List the open reviews, oldest first."""
    from app.ledger.review_queue import list_open

    rows = list_open(limit=None)
    if json:
        print_json(rows)
        return
    columns = ["id", "reason", "valor", "source", "reference", "external_id", "nosso_numero", "data_pagamento"]
    print_table(columns, ([row[column] for column in columns] for row in rows), empty="No review is open.")
    if rows:
        print("\n`liquida review show ID` gives the evidence, likely charges and possible actions.")


@reviews.command()
def show(review_id: Id, json: Json = False) -> None:
    """Show a review's evidence, likely charges and possible actions."""
    from app.core import jsontext
    from app.ledger.review_queue import review_detail

    review = review_detail(review_id)
    if json:
        print_json(review)
        return
    evidence, suggestions, actions = review.pop("evidence"), review.pop("suggestions"), review.pop("actions")
    can_reopen, _ = review.pop("can_reopen"), review.pop("key")
    print_table(["review", str(review.pop("id"))], (item for item in review.items() if item[1] is not None))
    for report in evidence:
        print_text(f"\nReported by {report['origin'] or review['source']}:\n{jsontext.dumps(report['evidence'])}")
    if suggestions:
        print("\nLikely charges:")
        print_table(list(suggestions[0]), (list(suggestion.values()) for suggestion in suggestions))
    if actions:
        print(f"\nliquida review resolve {review_id} {'|'.join(actions)} --note WHY")
        if meaning := SAME_OR_ANOTHER.get(review["reason"]):
            print(f"Here {meaning}")
    elif can_reopen:
        print(f"\nTo take the answer back: liquida review reopen {review_id} --note WHY")


@reviews.command()
def resolve(
    review_id: Id,
    action: ReviewAction,
    note: Note,
    charge: Annotated[str | None, typer.Option(metavar="REF", help="For assign and pay: the charge.")] = None,
    valor: Annotated[str | None, typer.Option(help="By default the whole payment, credit or balance.")] = None,
    day: option.Day = None,
    origin: option.Origin = None,
    method: option.How = None,
    source: option.Account = None,
    credit_day: option.CreditDay = None,
    juros: option.Juros = None,
    another: option.Another = False,
    payment_version: option.PaymentVersion = None,
    charge_version: option.ChargeVersions = None,
) -> None:
    """Assign the payment to a charge, accept a difference, record a refund or a payment, or dismiss."""
    from app.ledger.corrections.reviews import resolve
    from app.ledger.review_queue import review_detail

    typed = read(valor=valor, day=day, credit_day=credit_day, juros=juros)
    who = caller(payment_version, charge_version)
    result = resolve(
        who, review_id, action, note, charge, origin=origin, method=method, source=source, another=another, **typed
    )
    review = review_detail(review_id)
    print(f"Review {review_id} " + ("is closed." if review["closed_at"] else f"stays open, for {review['valor']}."))
    print_charges(result)


@reviews.command()
def reopen(
    review_id: Id,
    note: Note,
    payment_version: option.PaymentVersion = None,
    charge_version: option.ChargeVersions = None,
) -> None:
    """Take back the answer to "the same or another?", or to a doubt."""
    from app.ledger.corrections.reviews import reopen

    result = reopen(caller(payment_version, charge_version), review_id, note)
    print(f"Review {result.review_id} asks again." if result.review_id else "It is taken back, and no doubt is left.")
    print_charges(result)
