"""Charges and their boletos."""

from collections import defaultdict
from datetime import date, datetime
from typing import Annotated

from fastapi import Query, Request, Response
from pydantic import BaseModel, Field

from app.core.errors import Conflict, InvalidInput, NotFound
from app.core.fields import Key
from app.core.statuses import BoletoStatus, ChargeStatus, ChargeType
from app.db.connection import one_moment
from app.db.rows import Row, select_rows
from app.ledger.billing import charges
from app.ledger.billing.drafts import BoletoDraft, ChargeDraft, Registered
from app.ledger.corrections import charges as corrections
from app.ledger.details import add_agreements, add_bank_events
from app.sources.registry import choose_source
from app.web.api.corrections import ChargeCorrection, OfCharges
from app.web.api.customers import Customer, CustomerIn, check_same_reference
from app.web.api.fields import Amount, Day, Description, Input, Money, Note, OptionalKey, Reference
from app.web.api.paging import Cursor, Limit, Page, select_page
from app.web.api.routing import api_router

MAX_BATCH = 1000
MAX_BOLETOS = 20

router = api_router("Charges")


class BoletoIn(Input):
    source: OptionalKey = Field(None, description="Needed only if there are several sources.", examples=["main"])
    external_id: OptionalKey = Field(None, description="The provider's id for it.", examples=["bol_81"])
    nosso_numero: OptionalKey = Field(None, description="With no carteira or check digit.", examples=["00000081"])
    valor: Amount | None = Field(None, description="The charge's, if left out.")
    data_vencimento: Day


class Payer(CustomerIn):
    reference: Annotated[Key, Field(examples=["C-7"])]


class ChargeIn(Input):
    reference: Annotated[Key | None, Field(description="If given, the same as in the URL.", examples=[None])] = None
    valor: Amount
    customer: Payer
    boletos: list[BoletoIn] = Field(
        default_factory=list,
        max_length=MAX_BOLETOS,
        description="Alternatives, not instalments. Those not named stay as they are.",
    )
    tipo: ChargeType | None = None
    description: Description | None = Field(None, description="Left out or null, it stays; empty removes it.")

    def draft(self, reference: str, path: str = "") -> ChargeDraft:
        boletos = tuple(
            BoletoDraft(
                source=_source(boleto.source, f"{path}boletos.{place}.source"),
                valor=boleto.valor or self.valor,
                data_vencimento=boleto.data_vencimento,
                external_id=boleto.external_id,
                nosso_numero=boleto.nosso_numero,
            )
            for place, boleto in enumerate(self.boletos)
        )
        customer = self.customer.draft(self.customer.reference)
        stated = self.model_dump(include={"valor", "tipo", "description"})
        return ChargeDraft(reference=reference, customer=customer, boletos=boletos, **stated)


class NamedCharge(ChargeIn):
    reference: Annotated[Key, Field(examples=["INV-81"])]


class Batch(Input):
    charges: list[NamedCharge] = Field(max_length=MAX_BATCH)


class BatchResult(BaseModel):
    created: int
    updated: int
    unchanged: int


class Cancellation(OfCharges):
    note: Note | None = None


class Agreement(ChargeCorrection):
    references: list[Key] = Field(min_length=1, description="The charges that it replaces.")


class Replaced(BaseModel):
    reference: str
    valor_substituido: Money = Field(description="What it still owed.")


class BankStatus(BaseModel):
    kind: str = Field(examples=["registered", "rejected", "written_off", "protested", "due_changed"])
    code: str
    detail: str = Field(description="In Portuguese, with the reasons of a rejection.")
    day: date


class Boleto(BaseModel):
    id: int
    source: str
    external_id: str | None
    nosso_numero: str | None
    valor: Money | None
    data_vencimento: date | None
    status: BoletoStatus
    valor_pago: Money | None
    data_pagamento: date | None
    processed_at: datetime | None
    bank_status: BankStatus | None = Field(description="The last word of its bank's return files, short of a payment.")


class Invoice(BaseModel):
    status: str
    numero: str | None
    serie: str | None
    chave: str | None
    url: str | None
    message: str | None
    updated_at: datetime


class Charge(BaseModel):
    id: int
    reference: str
    status: ChargeStatus
    tipo: ChargeType
    description: str | None
    valor: Money
    valor_coberto: Money = Field(description="How much of `valor` its payments cover.")
    saldo: Money = Field(description="The rest.")
    version: int = Field(description="The `charge_version` of webhooks.")
    agreement: str | None = Field(description="The reference of the charge that replaced it. It is then `cancelled`.")
    replaces: list[Replaced]
    is_settled: bool = Field(description="It is paid, or the agreement that replaced it is.")
    customer: Customer
    boletos: list[Boleto]
    nfe: Invoice | None
    created_at: datetime
    updated_at: datetime


@router.get("/charges", response_model=Page[Charge])
def list_charges(
    status: ChargeStatus | None = None,
    customer: Annotated[Key | None, Query(description="A customer's reference.")] = None,
    cursor: Cursor = None,
    limit: Limit = 100,
) -> Row:
    filters = {"status = %s": status, "customer_id = (select id from customers where reference = %s)": customer}
    return _read(filters, cursor, limit)


@router.get("/charges/{reference:path}", response_model=Charge)
def get_charge(reference: Reference) -> Row:
    found: list[Row] = _read({"reference = %s": reference})["data"]
    if not found:
        raise NotFound("Não há cobrança com esta referência.", field="reference")
    return found[0]


@router.put(
    "/charges/{reference:path}",
    response_model=Charge,
    responses={201: {"model": Charge, "description": "The charge, or one of its boletos, is new."}},
)
def put_charge(reference: Reference, body: ChargeIn, response: Response) -> Row:
    """Create the charge with its customer and boletos, or bring them up to date. It is safe to send again."""
    check_same_reference(body.reference, reference)
    [outcome] = charges.register([body.draft(reference)])
    if outcome.result == "refused":
        raise _conflict(outcome)
    response.status_code = 201 if outcome.result == "created" else 200
    return get_charge(reference)


@router.post("/charges/batch")
def put_charges(body: Batch) -> BatchResult:
    """As the PUT, for up to 1,000 charges. If one is refused, none is stored."""
    drafts = [charge.draft(charge.reference, f"charges.{place}.") for place, charge in enumerate(body.charges)]
    outcomes = charges.register(drafts, all_or_nothing=True)
    for place, outcome in enumerate(outcomes):
        if outcome.result == "refused":
            raise _conflict(outcome, f"charges.{place}.")
    results = [outcome.result for outcome in outcomes]
    return BatchResult(
        created=results.count("created"), updated=results.count("updated"), unchanged=results.count("unchanged")
    )


@router.post("/charges/{reference:path}/cancel", response_model=Charge)
def cancel_charge(request: Request, reference: Reference, body: Cancellation | None = None) -> Row:
    """Money that still arrives is kept as credit, for review. This does not write off the boleto at its bank."""
    body = body or Cancellation()
    corrections.cancel(body.caller(request), reference, body.note)
    return get_charge(reference)


@router.post("/charges/{reference:path}/accept", response_model=Charge)
def accept_shortfall(request: Request, reference: Reference, body: ChargeCorrection) -> Row:
    """Waive the balance of a charge that was paid in part."""
    corrections.accept(body.caller(request), reference, body.note)
    return get_charge(reference)


@router.post("/charges/{reference:path}/replace", response_model=Charge)
def replace_charges(request: Request, reference: Reference, body: Agreement) -> Row:
    """Make this charge an agreement, which takes over what those still owe."""
    corrections.replace(body.caller(request), body.references, reference, body.note)
    return get_charge(reference)


@router.post("/charges/{reference:path}/reopen", response_model=Charge)
def reopen_charge(request: Request, reference: Reference, body: ChargeCorrection) -> Row:
    """Take back its cancellation, its replacement or its waiver. Credit that reached it meanwhile now pays it."""
    corrections.reopen(body.caller(request), reference, body.note)
    return get_charge(reference)


def _conflict(refused: Registered, path: str = "") -> Conflict:
    of_a_boleto = refused.field not in ChargeIn.model_fields
    return Conflict(refused.message, field=f"{path}{'boletos.' if of_a_boleto else ''}{refused.field}")


def _source(name: str | None, field: str) -> str:
    try:
        return choose_source(name)
    except InvalidInput as error:
        raise InvalidInput(str(error), field=field) from None


def _read(filters: Row, cursor: str | None = None, limit: int = 1) -> Row:
    with one_moment():
        page = select_page("select *, valor - valor_coberto as saldo from charges", "id", cursor, limit, filters)
        customers = _related(page["data"], "customer_id", "customers", "id")
        boletos = _related(page["data"], "id", "boletos", "charge_id")
        invoices = _related(page["data"], "reference", "invoices", "reference")
        add_agreements(page["data"])
        add_bank_events([boleto for its in boletos.values() for boleto in its])
    for charge in page["data"]:
        [charge["customer"]] = customers[charge["customer_id"]]
        charge["boletos"] = sorted(boletos[charge["id"]], key=lambda boleto: boleto["id"])
        charge["nfe"] = next(iter(invoices[charge["reference"]]), None)
    return page


def _related(rows: list[Row], key: str, table: str, column: str) -> dict[object, list[Row]]:
    related = defaultdict(list)
    for row in select_rows(f"select * from {table} where {column} = any(%(keys)s)", keys=[row[key] for row in rows]):
        related[row[column]].append(row)
    return related
