"""Works out, in memory, what a page of drafts changes. `charges.register` reads the rows and writes the result."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal

from app.core.errors import Conflict
from app.core.money import brl
from app.ledger.billing.drafts import BoletoDraft, ChargeDraft, CustomerDraft, Registered
from app.ledger.matching import drafted
from app.ledger.matching.boletos import Boleto, BoletoIndex, numbers_differ, strip_zeros


@dataclass(eq=False)
class CustomerRow:
    id: int
    reference: str
    name: str
    email: str | None
    document: str | None


@dataclass(eq=False)
class ChargeRow:
    id: int
    reference: str
    customer_id: int
    valor: Decimal
    tipo: str
    is_fixed: bool = False
    """It has money on it, or an agreement replaced it."""


Row = CustomerRow | ChargeRow | Boleto


class Registration:
    def __init__(
        self,
        customers: list[CustomerRow],
        charges: list[ChargeRow],
        boletos: BoletoIndex,
        next_id: Callable[[str], int],
    ) -> None:
        self._customers = {row.reference: row for row in customers}
        self._charges = {row.reference: row for row in charges}
        self._boletos, self._next_id = boletos, next_id
        self._named: set[Boleto] = set()
        self._changes = 0
        self.new: dict[Row, None] = {}
        self.changed: dict[Row, None] = {}

    def take(self, draft: ChargeDraft) -> Registered:
        """Checks come first, so that a refused draft changes nothing."""
        charge = self._charges.get(draft.reference)
        boletos = [_as_boleto(boleto, draft.reference) for boleto in draft.boletos]
        try:
            self._check_charge(charge, draft)
            stored = self._stored(charge, boletos)
        except Conflict as refusal:
            return Registered("refused", str(refusal), refusal.field)

        before, created = self._changes, charge is None or None in stored
        customer = self.take_customer(draft.customer)
        if charge is None:
            charge = ChargeRow(
                self._next_id("charges"), draft.reference, customer.id, draft.valor, draft.tipo or "boleto"
            )
            self._charges[charge.reference] = charge
            self.new[charge] = None
        else:
            self._set(charge, customer_id=customer.id, valor=draft.valor, tipo=draft.tipo or charge.tipo)
        for known, boleto in zip(stored, boletos, strict=True):
            boleto.charge_id = charge.id
            self._named.add(self._update_boleto(known, boleto) if known else self._add_boleto(boleto))
        return Registered("created" if created else "updated" if self._changes > before else "unchanged")

    def take_customer(self, draft: CustomerDraft) -> CustomerRow:
        customer = self._customers.get(draft.reference)
        if customer is None:
            customer = CustomerRow(
                self._next_id("customers"), draft.reference, draft.name, draft.email or None, draft.document or None
            )
            self._customers[customer.reference] = customer
            self.new[customer] = None
        else:
            given = {"name": draft.name, "email": draft.email, "document": draft.document}
            self._set(customer, **{name: value or None for name, value in given.items() if value is not None})
        return customer

    def _check_charge(self, charge: ChargeRow | None, draft: ChargeDraft) -> None:
        if charge is None or not charge.is_fixed:
            return
        paid = f"A cobrança {charge.reference} já recebeu pagamento ou entrou em um acordo"
        if charge.valor != draft.valor:
            raise Conflict(f"{paid}: seu valor de {brl(charge.valor)} não pode mudar.", field="valor")
        customer = self._customers.get(draft.customer.reference)
        if customer is None or customer.id != charge.customer_id:
            raise Conflict(f"{paid}: seu cliente não pode mudar.", field="customer")

    def _stored(self, charge: ChargeRow | None, boletos: list[Boleto]) -> list[Boleto | None]:
        """The stored boleto that each drafted one is, if any."""
        found: list[Boleto | None] = []
        seen = set()
        of_charge = self._boletos.of_charge(charge.id) if charge else []
        for boleto in boletos:
            for name, key in (("external_id", boleto.external_id), ("nosso_numero", strip_zeros(boleto.nosso_numero))):
                if key and (name, boleto.source, key) in seen:
                    raise Conflict(
                        f"Dois boletos da cobrança {boleto.charge_reference} têm o mesmo {name}.", field=name
                    )
                seen.add((name, boleto.source, key))
            own = [other for other in of_charge if other.source == boleto.source and other not in found]
            found.append(drafted.match(self._boletos, boleto, own, self._named))
        return found

    def _add_boleto(self, boleto: Boleto) -> Boleto:
        boleto.id = self._next_id("boletos")
        self.new[boleto] = None
        return self._boletos.add(boleto)

    def _update_boleto(self, boleto: Boleto, draft: Boleto) -> Boleto:
        if boleto.status == "pendente":
            same_number = boleto.nosso_numero and not numbers_differ(boleto.nosso_numero, draft.nosso_numero)
            changed = self._boletos.change(
                boleto,
                charge_id=draft.charge_id,
                charge_reference=draft.charge_reference,
                charge_cancelled=boleto.charge_cancelled and boleto.charge_id == draft.charge_id,
                external_id=draft.external_id or boleto.external_id,
                nosso_numero=boleto.nosso_numero if same_number else draft.nosso_numero or boleto.nosso_numero,
                valor=draft.valor,
                data_vencimento=draft.data_vencimento,
            )
        else:  # What was paid stays as it was paid; it may only gain a key.
            changed = self._boletos.change(
                boleto,
                external_id=boleto.external_id or draft.external_id,
                nosso_numero=boleto.nosso_numero or draft.nosso_numero,
            )
        if changed:
            self._note_change(boleto)
        return boleto

    def _set(self, row: CustomerRow | ChargeRow, **values: object) -> None:
        if any(getattr(row, name) != value for name, value in values.items()):
            vars(row).update(values)
            self._note_change(row)

    def _note_change(self, row: Row) -> None:
        self._changes += 1
        if row not in self.new:
            self.changed[row] = None


def _as_boleto(draft: BoletoDraft, reference: str) -> Boleto:
    return Boleto(
        id=0,
        source=draft.source,
        external_id=draft.external_id,
        nosso_numero=draft.nosso_numero,
        valor=draft.valor,
        data_vencimento=draft.data_vencimento,
        charge_reference=reference,
    )
