"""A dry run stores no page, so each page is tried behind the earlier charges that it would have found stored."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from app.db.connection import connection
from app.db.models.ledger import Boleto, Charge
from app.ledger.billing.charges import register
from app.ledger.billing.drafts import BoletoDraft, ChargeDraft, Registered
from app.ledger.matching.boletos import strip_zeros


class Rehearsal:
    def __init__(self) -> None:
        self._drafts: list[ChargeDraft] = []
        self._by_customer: dict[str, int] = {}
        self._by_key: dict[str, tuple[int, ...]] = {}
        """Where in `_drafts` are those that took this id or number, or may have given it up."""

    def register(self, page: Sequence[ChargeDraft]) -> list[Registered]:
        earlier = self._earlier(page)
        outcomes = register([*earlier, *page], dry_run=True)[len(earlier) :]
        self._remember(page, outcomes)
        return outcomes

    def _earlier(self, page: Sequence[ChargeDraft]) -> list[ChargeDraft]:
        places = set()
        for draft in page:
            if draft.customer.reference in self._by_customer:
                places.add(self._by_customer[draft.customer.reference])
            for key in _keys(*draft.boletos):
                places.update(self._by_key.get(key, ()))
        return [self._drafts[place] for place in sorted(places)]

    def _remember(self, page: Sequence[ChargeDraft], outcomes: Sequence[Registered]) -> None:
        writes = [(d, o.result) for d, o in zip(page, outcomes, strict=True) if o.result in ("created", "updated")]
        stored = _stored_keys([draft.reference for draft, result in writes if result == "updated"])
        for draft, _ in writes:
            place = len(self._drafts)
            self._drafts.append(draft)
            self._by_customer.setdefault(draft.customer.reference, place)
            for key in {*_keys(*draft.boletos), *stored.get(draft.reference, ())}:
                self._by_key[key] = (*self._by_key.get(key, ()), place)


def _stored_keys(references: list[str]) -> dict[str, list[str]]:
    keys: dict[str, list[str]] = defaultdict(list)
    query = Boleto.select(Boleto.external_id, Boleto.nosso_numero, Charge.reference)
    with connection():
        for boleto in (
            query.join(Charge, on=Charge.id == Boleto.charge_id).where(Charge.reference.in_(references)).objects()
        ):
            keys[str(boleto.reference)] += _keys(boleto)
    return keys


def _keys(*boletos: BoletoDraft | Boleto) -> Iterator[str]:
    for boleto in boletos:
        if boleto.external_id:
            yield f"id {boleto.external_id}"
        if boleto.nosso_numero:
            yield f"number {strip_zeros(boleto.nosso_numero)}"
