"""Works out, in memory, what a page of drafts changes. `app.ledger.billing.rows` reads and writes the rows."""

from collections.abc import Sequence

from app.core.errors import Conflict
from app.core.money import brl
from app.core.typed import quote
from app.ledger.billing.drafts import BoletoDraft, Change, ChargeDraft, CustomerDraft, Registered, Result
from app.ledger.billing.rows import BillingRows, ChargeRow, CustomerRow
from app.ledger.matching import drafted
from app.ledger.matching.boletos import Boleto, numbers_differ, strip_zeros

_BOLETO_FIELDS = ("charge_reference", "external_id", "nosso_numero", "valor", "data_vencimento")


class Registration:
    def __init__(self, rows: BillingRows) -> None:
        self.rows = rows
        self.named: dict[Boleto, None] = {}
        """The boletos that drafts have been found to be, or have made."""
        self._changes: list[Change] = []

    def take(self, draft: ChargeDraft) -> Registered:
        """Checks come first, so that a refused draft changes nothing."""
        boletos = [as_boleto(boleto, draft.reference) for boleto in draft.boletos]
        try:
            self.check(draft)
            stored = self._stored(draft.reference, boletos)
        except Conflict as refusal:
            return Registered("refused", str(refusal), refusal.field)
        result, changes = self.store(draft, list(zip(boletos, stored, strict=True)))
        return Registered(result, reference=draft.reference, changes=changes)

    def check(self, draft: ChargeDraft) -> None:
        charge = self.rows.charges.get(draft.reference)
        if charge is None or not charge.is_fixed:
            return
        paid = f"A cobrança {quote(charge.reference)} já recebeu pagamento ou entrou em um acordo"
        if charge.valor != draft.valor:
            raise Conflict(f"{paid}: seu valor de {brl(charge.valor)} não pode mudar.", field="valor")
        customer = self.rows.customers.get(draft.customer.reference)
        if customer is None or customer.id != charge.customer_id:
            raise Conflict(f"{paid}: seu cliente não pode mudar.", field="customer")

    def store(self, draft: ChargeDraft, boletos: Sequence[tuple[Boleto, Boleto | None]]) -> tuple[Result, list[Change]]:
        """Each drafted boleto comes with the stored one that it is, if any."""
        changes = self._changes = []
        customer = self.take_customer(draft.customer)
        charge = self.rows.charges.get(draft.reference)
        created = charge is None or any(stored is None for _, stored in boletos)
        if charge is None:
            charge = self.rows.new_charge(draft, customer)
        else:
            description = charge.description if draft.description is None else draft.description or None
            tipo = draft.tipo or charge.tipo
            self._set(charge, customer_id=customer.id, valor=draft.valor, tipo=tipo, description=description)
        for boleto, stored in boletos:
            boleto.charge_id, boleto.charge_cancelled = charge.id, charge.status == "cancelled"
            self.named[self._update_boleto(stored, boleto) if stored else self.rows.add_boleto(boleto)] = None
        return "created" if created else "updated" if changes else "unchanged", changes

    def take_customer(self, draft: CustomerDraft) -> CustomerRow:
        customer = self.rows.customers.get(draft.reference)
        if customer is None:
            return self.rows.new_customer(draft)
        email = customer.email if draft.email is None else draft.email or None
        # A corrected or erased address takes the others with it, unless they are given again.
        kept = customer.other_emails if email == customer.email else None
        others = kept if draft.other_emails is None else list(draft.other_emails) or None
        document = customer.document if draft.document is None else draft.document or None
        self._set(customer, name=draft.name, email=email, other_emails=others if email else None, document=document)
        return customer

    def _stored(self, reference: str, boletos: list[Boleto]) -> list[Boleto | None]:
        """The stored boleto that each drafted one is, if any."""
        found: list[Boleto | None] = []
        seen = set()
        of_charge = self.rows.boletos_of(self.rows.charges.get(reference))
        for boleto in boletos:
            for name, key in (("external_id", boleto.external_id), ("nosso_numero", strip_zeros(boleto.nosso_numero))):
                if key and (name, boleto.source, key) in seen:
                    raise Conflict(f"Dois boletos da cobrança {reference} têm o mesmo {name}.", field=name)
                seen.add((name, boleto.source, key))
            own = [other for other in of_charge if other.source == boleto.source and other not in found]
            found.append(drafted.match(self.rows.boletos, boleto, own, self.named))
        return found

    def _update_boleto(self, boleto: Boleto, draft: Boleto) -> Boleto:
        values: dict[str, object] = {
            "charge_id": draft.charge_id,
            "charge_reference": draft.charge_reference,
            "charge_cancelled": draft.charge_cancelled,
        }
        if boleto.status == "pendente":
            same_number = boleto.nosso_numero and not numbers_differ(boleto.nosso_numero, draft.nosso_numero)
            values["external_id"] = draft.external_id or boleto.external_id
            values["nosso_numero"] = boleto.nosso_numero if same_number else draft.nosso_numero or boleto.nosso_numero
            values["valor"], values["data_vencimento"] = draft.valor, draft.data_vencimento
        else:  # What was paid stays as it was paid; it may only gain a key.
            values["external_id"] = boleto.external_id or draft.external_id
            values["nosso_numero"] = boleto.nosso_numero or draft.nosso_numero
        if changed := {name: value for name, value in values.items() if getattr(boleto, name) != value}:
            told = [name for name in _BOLETO_FIELDS if name in changed]
            self._changes += [Change("boleto", name, getattr(boleto, name), changed[name]) for name in told]
            self.rows.change_boleto(boleto, **changed)
        return boleto

    def _set(self, row: CustomerRow | ChargeRow, **values: object) -> None:
        for name, new in values.items():
            if (old := getattr(row, name)) != new:
                self._changes.append(Change("charge" if isinstance(row, ChargeRow) else "customer", name, old, new))
                self.rows.change(row, **{name: new})


def as_boleto(draft: BoletoDraft, reference: str) -> Boleto:
    return Boleto(
        id=0,
        source=draft.source,
        external_id=draft.external_id,
        nosso_numero=draft.nosso_numero,
        valor=draft.valor,
        data_vencimento=draft.data_vencimento,
        charge_reference=reference,
    )
