"""The one way in for a correction. It is one transaction, is settled at once, and is logged with who, when and why.

It is refused if it repeats an earlier one, or if what its caller saw is out of date.
"""

import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Any, Concatenate, ParamSpec

from app.core.errors import Conflict, InvalidInput, NotFound
from app.core.typed import quote
from app.db.audit_log import note_action
from app.db.connection import transaction
from app.db.rows import Row, select_rows
from app.db.statement import Statement
from app.ledger.billing.charges import find_charge
from app.ledger.corrections import repeats
from app.ledger.matching.boletos import lock_matching
from app.ledger.recording.payments import Payment
from app.ledger.recording.recorder import retry_near_misses
from app.ledger.recording.save import save_unsettled
from app.ledger.recording.working_set import WorkingSet
from app.ledger.settlement.locking import lock_charge
from app.ledger.settlement.posting import post
from app.ledger.settlement.rules import Cause
from app.ledger.settlement.settle import settle_locked

LONGEST_NOTE = 2000
OUT_OF_DATE = "Os valores mudaram desde que você os viu. Recarregue, e confira se ainda é preciso."

_PAYMENT = Statement(
    "payment_to_correct",
    """
    select version, array(select charge_id from allocations where payment_id = p.id
                          union select charge_id from boletos where id = p.boleto_id and charge_id is not null)
    from payments p where id = :id
    """,
)
_LOCK_WAITING = Statement(
    "lock_boletos_waiting_on",
    """
    select id from boletos where id = any(array(
        select (select boleto_id from payments where id = payment_id) from allocations
        where charge_id = any(:charge_ids::bigint[]) and unsettled))
    order by id for no key update
    """,
)
_CHARGES_AFTER = """
    select c.id, c.reference, c.status, c.valor, c.valor_coberto, c.valor - c.valor_coberto as saldo, c.replaced_by,
           (select coalesce(sum(credito), 0) from allocations where charge_id = c.id) as credito,
           u.name as customer_name, u.email as customer_email, version_before
    from unnest(%(ids)s::bigint[], %(versions)s::integer[]) with ordinality touched (id, version_before, place)
    join charges c using (id) join customers u on u.id = c.customer_id order by place
"""


@dataclass(frozen=True, slots=True)
class Caller:
    name: str
    """As the audit log gives it."""
    idempotency_key: str | None = None
    """Already reserved. With one, identical content is no repeat."""
    payment_version: int | None = None
    charge_versions: Mapping[str, int] = field(default_factory=dict)
    """By reference. Like the payment's, each is checked only if it is given."""
    undo_if: "Callable[[Corrected], bool] | None" = None
    """Shown the result before it commits. To refuse it is to have had a preview."""


@dataclass(slots=True)
class Corrected:
    payment_id: int | None = None
    refund_ids: list[int] = field(default_factory=list)
    review_id: int | None = None
    is_preview: bool = False
    report_stands: bool = False
    """What was voided had been reported by a source too."""
    charges: list[Row] = field(default_factory=list)
    """Those that changed, as they now stand."""


class Correction:
    """One correction in progress. It reads through this, so that it acts on nothing unsettled or out of date."""

    def __init__(self, caller: Caller) -> None:
        self.caller, self.rows, self.result = caller, WorkingSet(), Corrected()
        self.has_looked = bool(caller.payment_version or caller.charge_versions)
        """The caller decided from figures, which money that waits to be posted would change."""
        self.creates: str | None = None
        """What it adds, where doing the same again would add more."""
        self.payment_checked = False
        self.touched: dict[int, int] = {}
        """The charges that it changes, each with the version that it had."""

    def charge(self, reference: str) -> Row:
        self.settle_waiting([find_charge(reference)["id"]])
        return find_charge(reference)

    def payment(self, payment_id: int) -> Payment:
        found = _PAYMENT.row(id=payment_id) if 0 < payment_id < 2**63 else None
        if found is None:
            raise NotFound(f"Não há pagamento {payment_id}.", field="payment_id")
        version, charge_ids = found
        if not self.payment_checked and self.caller.payment_version not in (None, version):
            raise Conflict(OUT_OF_DATE, field="payment_version")
        self.payment_checked, self.result.payment_id = True, self.result.payment_id or payment_id
        self.settle_waiting(charge_ids)
        self.load(charge_ids, [payment_id])
        return self.rows.payments[payment_id]

    def load(self, charge_ids: Collection[int], payment_ids: Collection[int] = ()) -> None:
        """With the payments that are held on those charges' boletos, whose fate may depend on this correction."""
        self.rows.load_boletos(charge_ids=charge_ids)
        self.rows.load_payments(payment_ids, charge_ids)

    def settle_waiting(self, charge_ids: Collection[int]) -> None:
        for (boleto_id,) in _LOCK_WAITING.rows(charge_ids=list(charge_ids)) if charge_ids else ():
            if self.has_looked:  # What waits may be the very money that the person means to record.
                raise Conflict("Esta cobrança tem um pagamento ou estorno a processar. Tente de novo em instantes.")
            settle_locked(boleto_id)

    def save(self, cause: Cause | None = None, *, moved: Payment | None = None, last: int | None = None) -> None:
        """Write what changed in the working set, and settle it. `moved` went between charges, and to the `last`."""
        retry_near_misses(self.rows)
        for charge_id in sorted(save_unsettled(self.rows), key=lambda charge_id: charge_id == last):
            charge = lock_charge(charge_id)
            allocations = [replace(a, moved=bool(moved and a.payment_id == moved.id)) for a in charge.allocations]
            post(replace(charge, allocations=allocations), cause)
            self.touched.setdefault(charge_id, charge.version)

    def log(self, action: str, subject: str, note: str | None, **details: object) -> None:
        stated = {name: value for name, value in details.items() if value is not None}
        note_action(self.caller.name, action, subject, note, **stated)


def read_versions(pairs: Iterable[str]) -> dict[str, int]:
    """From texts such as INV-81=3."""
    versions = {}
    for pair in pairs:
        reference, _, version = pair.rpartition("=")
        if not (reference and version.isascii() and version.isdigit() and len(version) < 10):
            raise InvalidInput(f"{quote(pair)} não é uma cobrança com a sua versão, como INV-81=3.")
        versions[reference] = int(version)
    return versions


class _Undo(Exception):
    """Rolls the transaction back."""


P = ParamSpec("P")


def correction(
    name: str,
) -> Callable[[Callable[Concatenate[Correction, P], None]], Callable[Concatenate[Caller | Correction, P], Corrected]]:
    """Makes a use case of a function. One that is called with another's `Correction` is a part of that one."""

    def decorate(
        action: Callable[Concatenate[Correction, P], None],
    ) -> Callable[Concatenate[Caller | Correction, P], Corrected]:
        signature = inspect.signature(action)

        @wraps(action)
        def through_gate(caller: Caller | Correction, /, *args: P.args, **kwargs: P.kwargs) -> Corrected:
            if isinstance(caller, Correction):
                action(caller, *args, **kwargs)
                return caller.result
            call = signature.bind(work := Correction(caller), *args, **kwargs)
            call.apply_defaults()
            _check_note(call.arguments["note"])
            with suppress(_Undo), transaction():
                _pass(work, _content(name, call), lambda: action(work, *args, **kwargs))
            return work.result

        return through_gate

    return decorate


def _pass(work: Correction, content: str, act: Callable[[], None]) -> None:
    caller = work.caller
    lock_matching()
    if caller.idempotency_key:
        repeats.finish_key_once(caller.name, caller.idempotency_key)
    else:
        repeats.refuse_identical(content)
    for reference, version in caller.charge_versions.items():
        if work.charge(reference)["version"] != version:
            raise Conflict(OUT_OF_DATE, field="charge_versions")
    act()
    if caller.payment_version and not work.payment_checked:
        raise InvalidInput("Esta ação não é sobre um pagamento, e não usa a versão de um.", field="payment_version")
    if work.creates:
        repeats.remember(content, work.creates)
    work.result.charges = select_rows(_CHARGES_AFTER, ids=list(work.touched), versions=list(work.touched.values()))
    if caller.undo_if and caller.undo_if(work.result):
        work.result.is_preview = True
        raise _Undo


def _content(name: str, call: inspect.BoundArguments) -> str:
    """Options that are not set are left out, so that adding one does not make stored requests look new."""
    (_, _), (_, subject), *rest = call.arguments.items()
    given: dict[str, Any] = {key: value for key, value in rest if value or key not in call.kwargs}
    return repeats.digest([name, subject, given])


def _check_note(note: str | None) -> None:
    if note is not None and (not note.strip() or len(note) > LONGEST_NOTE or "\x00" in note):
        raise InvalidInput(f"Diga o motivo, em até {LONGEST_NOTE} caracteres.", field="note")
