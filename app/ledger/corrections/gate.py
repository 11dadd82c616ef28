"""The one way in for a correction. It is one transaction, is settled at once, and is logged with who, when and why.

It is refused if it repeats an earlier one, or if what its caller saw is out of date.
"""

import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Concatenate, ParamSpec

from app.core.clock import today
from app.core.errors import Conflict, InvalidInput, NotFound
from app.core.fields import LARGEST_ID
from app.core.typed import quote
from app.db.audit_log import note_action
from app.db.connection import transaction
from app.db.rows import Row, select_rows
from app.db.statement import Statement
from app.ledger.billing.charges import find_charge
from app.ledger.corrections import repeats
from app.ledger.matching.boletos import lock_matching
from app.ledger.recording.payments import Payment
from app.ledger.recording.placing import retry_near_misses
from app.ledger.recording.save import save_unsettled
from app.ledger.recording.working_set import WorkingSet
from app.ledger.settlement.locking import lock_charge
from app.ledger.settlement.posting import post
from app.ledger.settlement.rules import Cause
from app.ledger.settlement.settle import settle

LONGEST_NOTE = 2000
MOST_TRIES = 5
OUT_OF_DATE = "Os valores mudaram desde que você os viu. Abra-os de novo, e confira se ainda é preciso."

_PAYMENT = Statement(
    "payment_to_correct",
    """
    select version, array(select charge_id from allocations where payment_id = p.id
                          union select charge_id from boletos where id = p.boleto_id and charge_id is not null)
    from payments p where id = :id
    """,
)
_WAITING = Statement(
    "boletos_waiting_on",
    """
    select distinct (select boleto_id from payments where id = payment_id) from unnest(:charge_ids::bigint[]) c (id),
    lateral (select payment_id from allocations where charge_id = c.id and unsettled offset 0) waiting order by 1
    """,
)
_CHARGES_AFTER = """
    select c.id, c.reference, c.status, c.valor, c.valor_coberto, c.valor - c.valor_coberto as saldo, c.replaced_by,
           (select coalesce(sum(credito), 0) from allocations where charge_id = c.id) as credito,
           u.name as customer_name, u.email as customer_email, u.other_emails, version_before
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
    """If this is true of the result, it is rolled back, and was only a preview."""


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
        self.relies_on_a_view = bool(caller.payment_version or caller.charge_versions)
        """The caller decided from figures, which money that waits to be posted would change."""
        self.adds: str | None = None
        """Names the payment, refund or part that it adds, as doing the same again would add another."""
        self.payment_checked = False
        self.touched: dict[int, int] = {}
        """The charges that it changes, each with the version that it had."""

    def charge(self, reference: str, field: str = "reference") -> Row:
        self.require_settled([find_charge(reference, field)["id"]])
        return find_charge(reference)  # Again, as a worker may have settled it meanwhile.

    def payment(self, payment_id: int, field: str = "payment_id") -> Payment:
        found = _PAYMENT.row(id=payment_id) if 0 < payment_id <= LARGEST_ID else None
        if found is None:
            raise NotFound(f"Não há pagamento {payment_id}.", field=field)
        version, charge_ids = found
        if not self.payment_checked and self.caller.payment_version not in (None, version):
            raise Conflict(OUT_OF_DATE, field="payment_version")
        self.payment_checked, self.result.payment_id = True, self.result.payment_id or payment_id
        self.require_settled(charge_ids)
        self.load(charge_ids, [payment_id])
        return self.rows.payments[payment_id]

    def load(self, charge_ids: Collection[int], payment_ids: Collection[int] = ()) -> None:
        """With the payments that are held on those charges' boletos, whose fate may depend on this correction."""
        self.rows.load_boletos(charge_ids=charge_ids)
        self.rows.load_payments(payment_ids, charge_ids)

    def require_settled(self, charge_ids: Collection[int]) -> None:
        if charge_ids and (waiting := _WAITING.rows(charge_ids=list(charge_ids))):
            raise _Unsettled([boleto_id for (boleto_id,) in waiting])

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


class _Unsettled(Exception):
    def __init__(self, boleto_ids: list[int]) -> None:
        self.boleto_ids = boleto_ids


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
            call = signature.bind(caller, *args, **kwargs)
            call.apply_defaults()
            _check_note(call.arguments["note"])
            return _run(caller, _contents(name, call), lambda work: action(work, *args, **kwargs))

        return through_gate

    return decorate


def _run(caller: Caller, contents: list[str], act: Callable[[Correction], None]) -> Corrected:
    """Money that waits for a worker is settled first, and apart: a correction never waits for a boleto's lock."""
    for _ in range(MOST_TRIES):
        work = Correction(caller)
        try:
            with suppress(_Undo), transaction():
                _pass(work, contents, act)
            return work.result
        except _Unsettled as waiting:
            for boleto_id in waiting.boleto_ids:
                settle(boleto_id, wait=True)
            if work.relies_on_a_view:  # What waited may be the very money that the person means to record.
                break
    raise Conflict("Esta cobrança tinha um pagamento ou estorno a processar. Confira como ficou, e tente de novo.")


def _pass(work: Correction, contents: list[str], act: Callable[[Correction], None]) -> None:
    caller = work.caller
    lock_matching()
    if caller.idempotency_key:
        repeats.finish_key_once(caller.name, caller.idempotency_key)
    else:
        repeats.refuse_identical(contents[0])
    for reference, version in caller.charge_versions.items():
        if work.charge(reference, "charge_versions")["version"] != version:
            raise Conflict(OUT_OF_DATE, field="charge_versions")
    act(work)
    if caller.payment_version and not work.payment_checked:
        raise InvalidInput("Esta ação não é sobre um pagamento, e não usa a versão de um.", field="payment_version")
    if work.adds:
        for content in contents:
            repeats.remember(content, work.adds)
    work.result.charges = select_rows(_CHARGES_AFTER, ids=list(work.touched), versions=list(work.touched.values()))
    if caller.undo_if and caller.undo_if(work.result):
        work.result.is_preview = True
        raise _Undo


def _contents(name: str, call: inspect.BoundArguments) -> list[str]:
    """Digests of the request as it was made, and as it would be with today's date spelt out, or left out.

    Options that are not set are left out, so that adding one does not make stored requests look new.
    """
    (_, _), (_, subject), *rest = call.arguments.items()
    spellings = [dict(rest)]
    if spellings[0].get("day", False) in (None, today()):
        spellings.append(spellings[0] | {"day": None if spellings[0]["day"] else today()})
    return [
        repeats.digest([name, subject, {key: value for key, value in given.items() if value or key not in call.kwargs}])
        for given in spellings
    ]


def _check_note(note: str | None) -> None:
    if note is not None and (not note.strip() or len(note) > LONGEST_NOTE or "\x00" in note):
        raise InvalidInput(f"Diga o motivo, em até {LONGEST_NOTE} caracteres.", field="note")
