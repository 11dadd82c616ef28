"""The boletos and payments that a page of reports, or one correction, may touch. It needs the matching lock.

They are read, changed in memory, and then `save` writes whatever differs from what was read.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from datetime import date
from decimal import Decimal
from operator import attrgetter

from pydantic import TypeAdapter

from app.core.statuses import Channel
from app.db.bulk import fresh_ids
from app.db.statement import Statement
from app.ledger.matching.boletos import Boleto, BoletoIndex, Keys, strip_zeros
from app.ledger.recording.payments import Facts, Merge, Part, Payment, Refund
from app.ledger.reviews import NewReview
from app.sources.reports import KEY_NAMES, BankEvent, Reversed

PAYMENT_COLUMNS = [field.name for field in fields(Payment) if field.name not in ("parts", "refunds")]
REFUND_COLUMNS = [field.name for field in fields(Refund)]

_BY_KEY = Statement(
    "payments_by_key",
    """
    select id, boleto_id from payments where api_key = any(:api_keys::text[]) and (source = :source) is true
    union select id, boleto_id from payments where file_key = any(:file_keys::text[]) and (source = :source) is true
    """,
)
_PAYMENTS = Statement(
    "related_payments",
    f"""
    select {", ".join(PAYMENT_COLUMNS)} from payments
    where id = any(:ids::bigint[] || array(
              select id from payments where boleto_id = any(:boleto_ids::bigint[])
              union all select payment_id from unnest(:charge_ids::bigint[]) charges (id),
                        lateral (select payment_id from allocations where charge_id = charges.id offset 0) theirs))
      and (id = any(:ids::bigint[])
           or case :unpaired_in when 'api' then api_key is null when 'file' then file_key is null else true end)
    order by id
    """,
)
_PARTS = Statement(
    "parts_of_payments",
    """
    select payment_id, charge_id, valor, juros, desconto, credito from allocations
    where payment_id = any(:ids::bigint[]) order by payment_id, transaction_id
    """,
)
_REFUNDS = Statement(
    "refunds_of_payments",
    f"""
    select payment_id, {", ".join(REFUND_COLUMNS)} from refunds
    where payment_id = any(:ids::bigint[]) order by id + 0
    """,
)
_HAS_TYPED_REFUND = Statement(
    "boleto_has_typed_refund",
    """
    select true from payments p, lateral (select from refunds where payment_id = p.id and channel = 'manual' limit 1) r
    where boleto_id = :boleto_id limit 1
    """,
)
_REVERSALS = Statement(
    "waiting_reversals",
    f"""
    select key, day, {", ".join(KEY_NAMES)} from (
        select * from reversals where key = any(:keys::text[])
        union select * from reversals where external_id = any(:external_ids::text[])
        union select * from reversals where reference = any(:references::text[])
        union select * from reversals
              where ltrim(nosso_numero, '0') = any(:numbers::text[]) and nosso_numero is not null
        offset 0
    ) named where source = :source
    """,
)
_MERGE, _FACTS = TypeAdapter(Merge), TypeAdapter(Facts)


CHANGEABLE = ("charge_id", "external_id", "nosso_numero", "valor", "data_vencimento", "parcela")
_changeable = attrgetter(*CHANGEABLE)


@dataclass(frozen=True, slots=True)
class BoletoChange:
    source: str
    key: str
    boleto_id: int
    field: str
    old: object
    new: object


class WorkingSet:
    def __init__(self, expected: int = 1) -> None:
        self.boletos = BoletoIndex()
        self.payments: dict[int, Payment] = {}
        self.reversals: dict[tuple[str, str], Reversed] = {}
        """By source and key: those whose payment has not been found."""
        self.reviews: dict[str, NewReview] = {}
        """By key: those to be opened."""
        self.bank_events: list[tuple[str, BankEvent, Boleto | None]] = []
        """Each with its source, and its boleto if that is known."""
        self.boleto_changes: list[BoletoChange] = []
        self._boletos_as_noted: dict[Boleto, Boleto] = {}
        self.boletos_as_read: dict[Boleto, Boleto] = {}
        self.payments_as_read: dict[Payment, Payment] = {}
        self.reversals_as_read: set[tuple[str, str]] = set()
        self._has_every_channels = False
        self._index: defaultdict[tuple[object, ...], dict[Payment, None]] = defaultdict(dict)
        self._ids: dict[str, Iterator[int]] = {table: fresh_ids(table, expected) for table in ("boletos", "payments")}
        self._ids["refunds"] = fresh_ids("refunds", 1)

    def with_key(self, source: str, channel: Channel, key: str) -> Payment | None:
        name = f"{channel}_key"
        return next((p for p in self._index.get((name, source, key), ()) if getattr(p, name) == key), None)

    def of_boleto(self, boleto: Boleto) -> list[Payment]:
        return [payment for payment in self._index.get(("boleto", boleto.id), ()) if payment.boleto_id == boleto.id]

    def on_charge(self, charge_id: int | None) -> list[Payment]:
        return [payment for payment in self._index.get(("charge", charge_id), ()) if charge_id in payment.charge_ids]

    def unpaired(self, payment: Payment, boleto: Boleto) -> list[Payment]:
        """Those of the boleto, and those that are or were on its charge, that its channel has not told of."""
        lacking = "no api_key" if payment.api_key else "no file_key"
        of_boleto = [p for p in self._index.get((lacking, "boleto", boleto.id), ()) if p.boleto_id == boleto.id]
        others = dict.fromkeys([*of_boleto, *self._index.get((lacking, "charge", boleto.charge_id), ())])
        return [other for other in others if other.is_money and not payment.told_apart(other)]

    def boleto_of(self, payment: Payment) -> Boleto:
        assert payment.boleto_id
        return self.boletos.by_id[payment.boleto_id]

    def ask(self, review: NewReview) -> None:
        self.reviews[review.key] = review

    def note_changes(self, key: str, boleto: Boleto) -> None:
        """What is new in the boleto came from the file's line with that key, and goes if that is undone."""
        before = self._boletos_as_noted.get(boleto) or self.boletos_as_read.get(boleto) or Boleto(0, "")
        if boleto.charge_id and (old := _changeable(before)) != (new := _changeable(boleto)):
            self._boletos_as_noted[boleto] = replace(boleto)
            self.boleto_changes += [
                BoletoChange(boleto.source, key, boleto.id, name, old_value, new_value)
                for name, old_value, new_value in zip(CHANGEABLE, old, new, strict=True)
                if old_value != new_value
            ]

    def index(self, payment: Payment) -> None:
        """Call this again once it has gained a key, a boleto or a charge."""
        self.payments[payment.id] = payment
        places = [("boleto", payment.boleto_id), *(("charge", charge_id) for charge_id in payment.parts if charge_id)]
        for place in places:
            self._index[place][payment] = None
        for name in ("api_key", "file_key"):
            if key := getattr(payment, name):
                self._index[name, payment.source, key][payment] = None
            else:
                for place in places:
                    self._index["no " + name, *place][payment] = None

    def add_payment(self, payment: Payment) -> None:
        """All of it is held, to begin with."""
        payment.id = next(self._ids["payments"])
        payment.set_parts({})
        self.index(payment)

    def new_boleto(self, source: str, charge_id: int | None) -> Boleto:
        return self.boletos.add(Boleto(next(self._ids["boletos"]), source, charge_id, status="erro"))

    def new_refund(self, payment: Payment, channel: Channel, valor: Decimal, day: date | None) -> Refund:
        refund = Refund(id=next(self._ids["refunds"]), channel=channel, valor=valor, day=day)
        payment.refunds.append(refund)
        return refund

    def load_reported(self, source: str, channel: Channel, payment_keys: list[str], keys: Sequence[Keys]) -> None:
        """All that those reports could be about. Payments that their channel has told apart from them are left out."""
        api_keys, file_keys = (payment_keys, []) if channel == "api" else ([], payment_keys)
        known = _BY_KEY.rows(source=source, api_keys=api_keys, file_keys=file_keys)
        self._load_matches(source, keys, api_keys, ids=[boleto_id for _, boleto_id in known])
        self.load_payments([payment_id for payment_id, _ in known], unpaired_in=channel)

    def load_every_channels(self) -> None:
        """Also the payments that `load_reported` left out."""
        if not self._has_every_channels:
            self.load_payments()

    def load_with_typed_refunds(self, boleto: Boleto) -> None:
        if not self._has_every_channels and _HAS_TYPED_REFUND.row(boleto_id=boleto.id):
            self.load_payments()

    def load_orphans(self, source: str, boleto_ids: Collection[int]) -> None:
        self._load_matches(source, (), (), ids=boleto_ids)
        self.load_payments()

    def load_boletos(self, *, ids: Iterable[int] = (), charge_ids: Iterable[int] = ()) -> None:
        self._keep_copies(self.boletos.load(ids=ids, charge_ids=charge_ids))

    def load_payments(
        self, ids: Collection[int] = (), charge_ids: Collection[int] = (), *, unpaired_in: Channel | None = None
    ) -> None:
        """Those, and the payments of those charges, and of every boleto here and its charge."""
        boletos, self._has_every_channels = self.boletos.by_id.values(), unpaired_in is None
        rows = _PAYMENTS.rows(
            ids=list(ids),
            boleto_ids=[boleto.id for boleto in boletos if boleto.status != "pendente"],
            charge_ids=[
                *charge_ids,
                *{boleto.charge_id for boleto in boletos if boleto.charge_id},
                *(charge_id for named in self.boletos.named_charges.values() for charge_id in named),
            ],
            unpaired_in=unpaired_in,
        )
        found = (Payment(**dict(zip(PAYMENT_COLUMNS, row, strict=True))) for row in rows)
        if payments := {payment.id: payment for payment in found if payment.id not in self.payments}:
            _fill_in(payments)
            for payment in payments.values():
                self.payments_as_read[payment] = payment.copy()
                self.index(payment)
            if missing := {p.boleto_id for p in payments.values() if p.boleto_id} - self.boletos.by_id.keys():
                self.load_boletos(ids=missing)
                self.load_payments(unpaired_in=unpaired_in)

    def _load_matches(self, source: str, keys: Sequence[Keys], api_keys: Sequence[str], ids: Iterable[int]) -> None:
        """An orphan or a waiting reversal will be matched again, which needs all that its own keys could mean."""
        while True:
            boletos = self.boletos.load_reported(source, keys, ids)
            self._keep_copies(boletos)
            references = [*(key.reference for key in keys), *(boleto.charge_reference for boleto in boletos)]
            reversals = self._load_reversals(source, api_keys, [*keys, *boletos], references)
            keys, api_keys, ids = [*(boleto for boleto in boletos if boleto.charge_id is None), *reversals], (), ()
            if not keys:
                return

    def _load_reversals(
        self, source: str, api_keys: Sequence[str], keys: Sequence[Keys], references: list[str | None]
    ) -> list[Reversed]:
        rows = _REVERSALS.rows(
            source=source,
            keys=list(api_keys),
            external_ids=[key.external_id for key in keys if key.external_id],
            references=list(filter(None, references)),
            numbers=[strip_zeros(key.nosso_numero) for key in keys if key.nosso_numero],
        )
        found = {
            (source, key): Reversed(key=key, day=day, **dict(zip(KEY_NAMES, stated, strict=True)))
            for key, day, *stated in rows
            if (source, key) not in self.reversals
        }
        self.reversals |= found
        self.reversals_as_read.update(found)
        return list(found.values())

    def _keep_copies(self, boletos: Iterable[Boleto]) -> None:
        self.boletos_as_read |= {boleto: replace(boleto) for boleto in boletos}


def _fill_in(payments: dict[int, Payment]) -> None:
    parts: defaultdict[int, dict[int | None, Part]] = defaultdict(dict)
    for payment_id, charge_id, valor, juros, desconto, credito in _PARTS.rows(ids=list(payments)):
        parts[payment_id][charge_id] = Part(valor=valor, juros=juros, desconto=desconto, credito=credito)
    for payment_id, *values in _REFUNDS.rows(ids=list(payments)):
        payments[payment_id].refunds.append(Refund(**dict(zip(REFUND_COLUMNS, values, strict=True))))
    for payment in payments.values():
        payment.set_parts(parts[payment.id])
        payment.before_merge = payment.before_merge and _MERGE.validate_python(payment.before_merge)
        payment.without_file = payment.without_file and _FACTS.validate_python(payment.without_file)
