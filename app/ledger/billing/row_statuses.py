"""Rows that a sheet says are paid or cancelled. A payment is history: nothing is sent, and its bank's replaces it."""

from collections import defaultdict
from collections.abc import Sequence

from app.core.clock import today
from app.core.ids import new_id
from app.core.money import ZERO
from app.ledger.billing.drafts import Change, SheetRow
from app.ledger.billing.page_rows import PageRow
from app.ledger.billing.rows import BillingRows, ChargeRow
from app.ledger.matching.boletos import Boleto
from app.ledger.matching.reported import DAYS_APART
from app.ledger.recording import evidence
from app.ledger.recording.payments import HELD, Payment
from app.ledger.recording.save import save
from app.ledger.recording.working_set import WorkingSet

CANCELLED = Change("charge", "status", "pending", "cancelled")
"""Among a row's changes, this one is left to the importer: cancelling a stored charge is a correction."""


class RowStatuses:
    def __init__(self, stored: BillingRows) -> None:
        self._stored = stored
        self._paid: list[tuple[SheetRow, ChargeRow, Boleto]] = []

    def follow(self, charge: ChargeRow, rows: Sequence[PageRow]) -> None:
        """Once the charge's rows are stored. A sheet never overrules what Liquida itself has seen or done."""
        statuses = {row.said.status for row in rows}
        if charge.status == "cancelled":
            rows[0].warnings.append("Esta cobrança foi cancelada ou substituída no Liquida, e continua assim.")
        elif "paid" in statuses:
            self._pay(charge, next(row for row in rows if row.said.status == "paid"))
        elif statuses == {"cancelled"}:
            self._cancel(charge, rows)
        elif "open" in statuses and charge.is_paid_by_sheet:
            rows[0].warnings.append("Outra planilha deu esta cobrança como paga. Se não foi, anule o pagamento dela.")

    def record_payments(self, by: str) -> None:
        """Once their charges are written, where a payment that was held may just have found one."""
        if not self._paid:
            return
        rows = WorkingSet(len(self._paid))
        rows.load_boletos(charge_ids=[charge.id for _, charge, _ in self._paid])
        rows.load_payments()
        kept: defaultdict[str, dict[evidence.Fingerprint, tuple[int | None, object]]] = defaultdict(dict)
        for row, charge, boleto in self._paid:
            if rows.on_charge(charge.id) or any(other.is_money for other in rows.of_boleto(boleto)):
                continue
            rows.add_payment(payment := _payment(row, charge, boleto))
            payment.move(HELD, charge.id)
            said = {"by": by, "note": "Paga, segundo a planilha.", "day": row.data_pagamento, "valor": row.valor_pago}
            kept[payment.source][evidence.Fingerprint(str(payment.manual_key), "typed")] = payment.id, said
        save(rows, at_once=False)
        for source, reports in kept.items():
            evidence.keep(source, "manual", by, reports)

    def _pay(self, charge: ChargeRow, row: PageRow) -> None:
        assert row.boleto
        if charge.is_fixed:
            if charge.status == "pending" and not charge.is_paid_by_sheet:
                row.warnings.append("Esta cobrança já tem um pagamento, que ainda não a quitou. Nada mais foi lançado.")
        elif row.boleto.status == "pendente" or row.boleto in self._stored.new:
            self._stored.change_boleto(row.boleto, status="recebido")
            self._paid.append((row.said, charge, row.boleto))
            if row.said.data_pagamento is None:
                row.warnings.append("Paga, mas sem data de pagamento: no relatório conta no vencimento, ou hoje.")
            if charge not in self._stored.new:
                row.note(Change("charge", "status", "pending", "paid"))
        else:
            row.warnings.append("O pagamento deste boleto está retido, ou em outra cobrança. Nada mais foi lançado.")

    def _cancel(self, charge: ChargeRow, rows: Sequence[PageRow]) -> None:
        boletos = self._stored.boletos_of(charge)
        if charge.is_fixed or not {row.boleto for row in rows}.issuperset(boletos):
            rows[0].warnings.append("Não foi cancelada: tem um pagamento, ou outro boleto que a planilha não traz.")
            return
        if charge not in self._stored.new:
            rows[0].note(CANCELLED)
        charge.status = "cancelled"
        for boleto in boletos:
            boleto.charge_cancelled = True


def _payment(row: SheetRow, charge: ChargeRow, boleto: Boleto) -> Payment:
    """The sheet says that it settled the charge, so what it brought over or under that is juros or desconto."""
    valor = row.valor_pago or row.boleto.valor
    return Payment(
        source=boleto.source,
        boleto_id=boleto.id,
        manual_key=new_id(),
        method="boleto",
        valor_pago=valor,
        juros=max(valor - charge.valor, ZERO),
        desconto=max(charge.valor - valor, ZERO),
        data_pagamento=row.data_pagamento or min(row.boleto.data_vencimento, today()),
        paid_by=row.data_pagamento + DAYS_APART if row.data_pagamento else today(),
        history=True,
    )
