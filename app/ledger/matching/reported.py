"""Which boleto a source speaks of: by external id, else nosso número, else reference. Never by amount or name."""

from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal
from typing import NamedTuple, TypeVar

from app.ledger.matching.boletos import Boleto, BoletoIndex, Keys, NamedCharge, differ, numbers_differ, strip_zeros
from app.sources.reports import BankEvent, Paid

Spelt = TypeVar("Spelt", bound=Paid | BankEvent)

DAYS_APART = timedelta(days=5)
"""A bank moves a due date off a weekend or holiday, and two channels date one payment differently, within this."""

# How far a merchant may have moved the due date of an unpaid boleto.
MOST_BROUGHT_FORWARD = timedelta(weeks=5)
MOST_POSTPONED = timedelta(days=185)
CHANGED_BY_DAYS = range(-92, 367)  # Where the bank says so. Any further, and the number may be another boleto's.

FEWEST_DIGITS = 7  # With a digit more or less, a shorter number may well be another boleto's.


class Match(NamedTuple):
    boleto: Boleto | None = None
    charge_id: int | None = None
    """With no boleto: it is one of this charge's that Liquida had not been told of."""
    conflict: bool = False
    candidate_id: int | None = None
    """In a conflict: the charge that some of the keys point to."""


def match(boletos: BoletoIndex, source: str, keys: Keys, paid_on: date, principal: Decimal | None = None) -> Match:
    """Only boletos that have a charge are candidates. `principal` stands in for a face value that is not stated."""
    named = boletos.named_charges.get((source, keys.reference), {})
    by_number = _by_nosso_numero(boletos, source, keys, paid_on)

    for boleto in boletos.with_external_id(source, keys.external_id):
        if boleto.charge_id is not None:
            same_number = boleto.nosso_numero and not numbers_differ(boleto.nosso_numero, keys.nosso_numero)
            elsewhere = not same_number and any(other.charge_id != boleto.charge_id for other in by_number)
            conflict = elsewhere or (bool(named) and boleto.charge_id not in named)
            return Match(boleto, boleto.charge_id, conflict, boleto.charge_id)

    if by_number:  # Another account, or a slip of the hand, may have the same number: one more fact must agree.
        if named:
            agreeing = [boleto for boleto in by_number if boleto.charge_id in named]
        else:
            face_value = keys.valor or principal
            agreeing = [
                boleto
                for boleto in by_number
                if face_value and boleto.valor == face_value and not differ(keys.external_id, boleto.external_id)
            ]
        if len({boleto.charge_id for boleto in agreeing}) == 1:
            boleto = max(agreeing, key=lambda boleto: boleto.paid_on is not None)
            return Match(boleto, boleto.charge_id)
        return Match(conflict=True, candidate_id=by_number[0].charge_id if len(by_number) == 1 else None)

    charge = named_charge(boletos, source, keys)
    if charge and (keys.valor is None or keys.valor in charge.face_values):
        possible = [b for b in boletos.of_charge(charge.id) if b.source == source and _compatible(b, keys)]
        best = min(possible, key=lambda b: (b.data_vencimento != keys.data_vencimento, b.id), default=None)
        return Match(best, charge.id)
    return Match()


def named_charge(boletos: BoletoIndex, source: str, keys: Keys) -> NamedCharge | None:
    """Of instalments that share the reference, only the due date says which."""
    named, due = list(boletos.named_charges.get((source, keys.reference), {}).values()), keys.data_vencimento
    if any(charge.is_instalment for charge in named):
        named = [c for c in named if due and any(day and abs(day - due) <= DAYS_APART for day in c.due_dates or ())]
    return named[0] if len(named) == 1 else None


def match_change(boletos: BoletoIndex, source: str, keys: Keys) -> Boleto | None:
    """The boleto whose due date or face value the bank changed: its number, and one fact that did not change.

    Banks reuse numbers, so of all that have it, paid or held too, only the one due nearest to the stated day will do.
    """
    named, due = boletos.named_charges.get((source, keys.reference)), keys.data_vencimento

    def moved_by(boleto: Boleto) -> timedelta:
        return due - boleto.data_vencimento if due and boleto.data_vencimento else timedelta()

    possible = [boleto for boleto in boletos.with_number(source, keys.nosso_numero) if boleto.parcela == keys.parcela]
    if named:
        possible = [boleto for boleto in possible if boleto.charge_id in named]
    else:
        possible = [
            boleto
            for boleto in possible
            if (boleto.valor == keys.valor or boleto.data_vencimento == due)
            and moved_by(boleto).days in CHANGED_BY_DAYS
        ]
    nearest = min(possible, key=lambda boleto: (abs(moved_by(boleto)), boleto.status != "pendente"), default=None)
    return nearest if nearest and nearest.charge_id else None


def orphan_by_external_id(boletos: BoletoIndex, source: str, keys: Keys) -> Boleto | None:
    return next((b for b in boletos.with_external_id(source, keys.external_id) if b.charge_id is None), None)


def orphans_by_nosso_numero(boletos: BoletoIndex, source: str, keys: Keys) -> list[Boleto]:
    return [
        boleto
        for boleto in boletos.with_number(source, keys.nosso_numero)
        if boleto.charge_id is None and _compatible(boleto, keys) and _same_due_date(boleto, keys)
    ]


def spellings(report: Spelt) -> list[Spelt]:
    """A nosso número may have its check digit or its convênio by one channel, and not by another."""
    if len(strip_zeros(report.other_spelling)) < FEWEST_DIGITS:
        return [report]
    return [report, replace(report, nosso_numero=report.other_spelling)]


def known_spelling(boletos: BoletoIndex, source: str, report: Spelt) -> Spelt:
    """The one that has a payment, or else a boleto, so that the two channels meet."""

    def known(spelt: Spelt) -> tuple[bool, bool]:
        found = boletos.with_number(source, spelt.nosso_numero)
        return any(boleto.status != "pendente" for boleto in found), bool(found)

    return max(spellings(report), key=known) if boletos.with_number(source, report.other_spelling) else report


def _by_nosso_numero(boletos: BoletoIndex, source: str, keys: Keys, paid_on: date) -> list[Boleto]:
    """Banks reuse a nosso número, so the due date, or failing that the day paid, tells an old boleto from a new."""
    found = [
        boleto
        for boleto in boletos.with_number(source, keys.nosso_numero)
        if boleto.charge_id is not None and not (differ(boleto.external_id, keys.external_id) and boleto.paid_on)
    ]
    if keys.data_vencimento:
        found = (
            [boleto for boleto in found if boleto.data_vencimento == keys.data_vencimento]
            or [boleto for boleto in found if _same_due_date(boleto, keys)]
            or [boleto for boleto in found if _moved(boleto, keys.data_vencimento, keys)]
        )
    if len(found) < 2:
        return found
    return [boleto for boleto in found if not boleto.paid_on or paid_on - boleto.paid_on <= DAYS_APART] or found


def _compatible(boleto: Boleto, keys: Keys) -> bool:
    return not differ(boleto.external_id, keys.external_id) and not numbers_differ(
        boleto.nosso_numero, keys.nosso_numero
    )


def _same_due_date(boleto: Boleto, keys: Keys) -> bool:
    ours, stated = boleto.data_vencimento, keys.data_vencimento
    return ours is None or stated is None or abs(stated - ours) <= DAYS_APART


def _moved(boleto: Boleto, due: date, keys: Keys) -> bool:
    if boleto.paid_on or boleto.data_vencimento is None or differ(boleto.valor, keys.valor):
        return False
    if keys.parcela != boleto.parcela:  # Instalments may share a number, and each has its own due date.
        return False
    return -MOST_BROUGHT_FORWARD <= due - boleto.data_vencimento <= MOST_POSTPONED
