"""The customers, charges and boletos that a page of drafts may touch: read, changed in memory, and written back."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from decimal import Decimal
from typing import NamedTuple, TypeVar

from app.core.statuses import ChargeStatus
from app.db.bulk import BulkInsert, BulkUpdate, fresh_ids
from app.db.statement import Statement
from app.ledger.billing.drafts import BoletoDraft, ChargeDraft, CustomerDraft
from app.ledger.billing.invoices import attach_invoices
from app.ledger.matching.boletos import Boleto, BoletoIndex, strip_zeros
from app.ledger.recording.rematch import rematch_for


@dataclass(slots=True, eq=False)
class CustomerRow:
    id: int
    reference: str
    name: str
    email: str | None
    other_emails: list[str] | None
    document: str | None


@dataclass(slots=True, eq=False)
class ChargeRow:
    id: int
    reference: str
    customer_id: int
    valor: Decimal
    tipo: str
    description: str | None
    instalment_of: str | None = None
    instalment: int | None = None
    status: ChargeStatus = "pending"
    is_fixed: bool = False
    """It has money on it, or an agreement replaced it."""
    paid_by_sheet: Decimal | None = None
    """How much, if only a sheet says that it has."""


class Owner(NamedTuple):
    reference: str
    """Of the charge, as a sheet gives it."""
    customer: str
    document: str | None


Row = CustomerRow | ChargeRow | Boleto
R = TypeVar("R", bound=Row)

_CUSTOMERS = Statement(
    "stored_customers",
    """
    select id, reference, name, email, other_emails, document from customers where id = any(:ids::bigint[] || array(
        select id from customers where reference = any(:references::text[])
        union all select id from customers where reference like '0%' and ltrim(reference, '0') = any(:stripped::text[])
        union all select id from customers where document = any(:documents::text[])))
    """,
)
_CHARGES = Statement(
    "stored_charges",
    """
    select id, reference, customer_id, valor, tipo, description, instalment_of, instalment, status,
           has_money is true or replaced_by is not null, by_sheet
    from charges c left join lateral (
        select true, (select valor_pago from payments
                      where id = payment_id and (paid_by is not null and coalesce(api_key, file_key) is null) is true)
        from allocations where charge_id = c.id and valor > 0 limit 1) money (has_money, by_sheet) on true
    where id = any(array(
        select id from charges where reference = any(:references::text[])
        union all select id from charges where reference like '0%' and ltrim(reference, '0') = any(:stripped::text[])
        union all select id from charges where instalment_of is not null
                  and ltrim(instalment_of, '0') = any(:references::text[])))
    order by id
    """,
)
_OWNER = Statement(
    "owner_of_boleto",
    """
    select coalesce(instalment_of, c.reference), u.reference, u.document
    from charges c join customers u on u.id = c.customer_id where c.id = :charge_id
    """,
)
_CHANGED_BY_BANKS = Statement(
    "changed_by_banks", "select boleto_id, field, old from boleto_changes where boleto_id = any(:ids::bigint[])"
)
_CHARGE = "customer_id, valor, tipo, description, instalment_of, instalment"
_BOLETO = "charge_id, external_id, nosso_numero, valor, data_vencimento"
_INSERT_CUSTOMERS = BulkInsert("insert_customers", "customers", "id, reference, name, email, other_emails, document")
_INSERT_CHARGES = BulkInsert("insert_charges", "charges", f"id, reference, status, {_CHARGE}")
_INSERT_BOLETOS = BulkInsert("insert_boletos", "boletos", f"id, source, valor_pago, {_BOLETO}")
_UPDATE_CUSTOMERS = BulkUpdate("update_customers", "customers", "name, email, other_emails, document")
_UPDATE_CHARGES = BulkUpdate("update_charges", "charges", _CHARGE, "version = charges.version + 1, updated_at = now()")
_UPDATE_BOLETOS = BulkUpdate("update_boletos", "boletos", _BOLETO)
# One boleto may take the number that another gives up, or that is free again because the other was paid.
_FREE_NUMBERS = Statement(
    "free_numbers",
    """
    update boletos set nosso_numero = null,
                       valor_pago = coalesce(valor_pago, case when id = any(:paid::bigint[]) then 0 end)
    where id = any(:ids::bigint[])
    """,
)


class BillingRows:
    def __init__(
        self, references: Sequence[str], customers: Sequence[CustomerDraft], boletos: Sequence[BoletoDraft]
    ) -> None:
        """Also reads the charges' instalments, and whatever differs from a code only by its leading zeros."""
        spellings, stripped = _spellings(references)
        found = _CHARGES.rows(references=spellings, stripped=stripped) if references else []
        self.charges = {row[1]: ChargeRow(*row) for row in found}

        spellings, stripped = _spellings([customer.reference for customer in customers])
        found = _CUSTOMERS.rows(
            ids=[charge.customer_id for charge in self.charges.values()],
            references=spellings,
            stripped=stripped,
            documents=[customer.document for customer in customers if customer.document == customer.reference],
        )
        self.customers = {row[1]: CustomerRow(*row) for row in found}
        self.customers_by_id = {customer.id: customer for customer in self.customers.values()}

        self.boletos = BoletoIndex()
        stored = self.boletos.load(boletos, charge_ids=[charge.id for charge in self.charges.values()])
        self._changed_by_banks: set[tuple[object, ...]] | None = None
        self.new: dict[Row, None] = {}
        self.changed: dict[Row, None] = {}
        self._ids: dict[str, Iterator[int]] = {
            "customers": fresh_ids("customers", len({each.reference for each in customers} - self.customers.keys())),
            "charges": fresh_ids("charges", len(set(references) - self.charges.keys())),
            "boletos": fresh_ids("boletos", len(boletos) - sum(bool(boleto.charge_id) for boleto in stored)),
        }

    def boletos_of(self, charge: ChargeRow | None) -> list[Boleto]:
        return self.boletos.of_charge(charge.id) if charge else []

    def bank_changed(self, boleto: Boleto, field: str, old: object) -> bool:
        """Whether the boleto had that value until a return file gave it another."""
        if self._changed_by_banks is None:
            self._changed_by_banks = set(_CHANGED_BY_BANKS.rows(ids=list(self.boletos.by_id)))
        return (boleto.id, field, str(old)) in self._changed_by_banks

    def owner_of(self, boleto: Boleto) -> Owner | None:
        """None if its charge is not stored yet."""
        found = _OWNER.row(charge_id=boleto.charge_id)
        return Owner(*found) if found else None

    def new_customer(self, draft: CustomerDraft) -> CustomerRow:
        others = list(draft.other_emails) if draft.email and draft.other_emails else None
        customer = CustomerRow(
            next(self._ids["customers"]),
            draft.reference,
            draft.name,
            draft.email or None,
            others,
            draft.document or None,
        )
        self.customers[customer.reference] = self.customers_by_id[customer.id] = customer
        self.new[customer] = None
        return customer

    def new_charge(self, draft: ChargeDraft, customer: CustomerRow) -> ChargeRow:
        tipo, description = draft.tipo or "boleto", draft.description or None
        charge = ChargeRow(next(self._ids["charges"]), draft.reference, customer.id, draft.valor, tipo, description)
        self.charges[charge.reference], self.new[charge] = charge, None
        return charge

    def add_boleto(self, boleto: Boleto) -> Boleto:
        boleto.id, self.new[boleto] = next(self._ids["boletos"]), None
        return self.boletos.add(boleto)

    def change(self, row: CustomerRow | ChargeRow, **values: object) -> None:
        for name, value in values.items():
            setattr(row, name, value)
        if row not in self.new:
            self.changed[row] = None

    def change_boleto(self, boleto: Boleto, **values: object) -> None:
        if self.boletos.change(boleto, **values) and boleto not in self.new:
            self.changed[boleto] = None

    def write(self) -> None:
        """Stored boletos are locked before stored charges, as everywhere. What waited for these rows finds them."""
        _INSERT_CUSTOMERS(_only(self.new, CustomerRow))
        _UPDATE_CUSTOMERS(_only(self.changed, CustomerRow))
        _INSERT_CHARGES(new_charges := _only(self.new, ChargeRow))
        if changed := _only(self.changed, Boleto):
            _FREE_NUMBERS.run(ids=[b.id for b in changed], paid=[b.id for b in changed if b.status != "pendente"])
            _UPDATE_BOLETOS(changed)
        new = _only(self.new, Boleto)
        _INSERT_BOLETOS(
            [boleto if boleto.status == "pendente" else asdict(boleto) | {"valor_pago": 0} for boleto in new]
        )
        _UPDATE_CHARGES(_only(self.changed, ChargeRow))
        if new_charges:
            attach_invoices([charge.reference for charge in new_charges])
        if self.charges and (self.new or self.changed):
            shared = {charge.instalment_of for charge in self.charges.values() if charge.instalment_of}
            rematch_for([*self.charges, *shared], [*changed, *new], self.boletos)


def _spellings(codes: Sequence[str]) -> tuple[list[str], list[str]]:
    """The codes as they are and without leading zeros; and only without."""
    stripped = {strip_zeros(code) for code in codes if code[0].isdigit()}
    return list({*codes, *stripped}), list(stripped)


def _only(rows: Iterable[Row], kind: type[R]) -> list[R]:
    return [row for row in rows if isinstance(row, kind)]
