"""Which boleto a source speaks of: by external id, else nosso número, else reference. Never by amount or name."""

from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal
from typing import NamedTuple

from app.ledger.matching.boletos import Boleto, BoletoIndex, Keys, differ, numbers_differ, strip_zeros
from app.sources.reports import Paid

DAYS_APART = timedelta(days=5)
"""A bank moves a due date off a weekend or holiday, and two channels date one payment differently, within this."""

# How far a merchant may have moved the due date of an unpaid boleto.
MOST_BROUGHT_FORWARD = timedelta(weeks=5)
MOST_POSTPONED = timedelta(days=185)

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
    named = boletos.named_charges.get((source, keys.reference))
    named_id = named.id if named else None
    by_number = _by_nosso_numero(boletos, source, keys, paid_on)

    for boleto in boletos.with_external_id(source, keys.external_id):
        if boleto.charge_id is not None:
            same_number = boleto.nosso_numero and not numbers_differ(boleto.nosso_numero, keys.nosso_numero)
            elsewhere = not same_number and any(other.charge_id != boleto.charge_id for other in by_number)
            conflict = elsewhere or differ(named_id, boleto.charge_id)
            return Match(boleto, boleto.charge_id, conflict, boleto.charge_id)

    if by_number:  # Another account, or a slip of the hand, may have the same number: one more fact must agree.
        if named:
            agreeing = [boleto for boleto in by_number if boleto.charge_id == named.id]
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

    if named and (keys.valor is None or keys.valor in named.face_values):
        possible = [b for b in boletos.of_charge(named.id) if b.source == source and _compatible(b, keys)]
        best = min(possible, key=lambda b: (b.data_vencimento != keys.data_vencimento, b.id), default=None)
        return Match(best, named.id)
    return Match()


def orphan_by_external_id(boletos: BoletoIndex, source: str, keys: Keys) -> Boleto | None:
    return next((b for b in boletos.with_external_id(source, keys.external_id) if b.charge_id is None), None)


def orphans_by_nosso_numero(boletos: BoletoIndex, source: str, keys: Keys) -> list[Boleto]:
    return [
        boleto
        for boleto in boletos.with_number(source, keys.nosso_numero)
        if boleto.charge_id is None and _compatible(boleto, keys) and _same_due_date(boleto, keys)
    ]


def spellings(paid: Paid) -> list[Paid]:
    """A bank may give a nosso número with its check digit by one channel, and without it by another."""
    if len(strip_zeros(paid.other_spelling)) < FEWEST_DIGITS:
        return [paid]
    return [paid, replace(paid, nosso_numero=paid.other_spelling)]


def known_spelling(boletos: BoletoIndex, source: str, paid: Paid) -> Paid:
    """The one that has a payment, or else a boleto, so that the two channels meet."""

    def known(spelt: Paid) -> tuple[bool, bool]:
        found = boletos.with_number(source, spelt.nosso_numero)
        return any(boleto.status != "pendente" for boleto in found), bool(found)

    return max(spellings(paid), key=known) if paid.other_spelling else paid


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
            or [boleto for boleto in found if _moved(boleto, keys.data_vencimento, keys.valor)]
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


def _moved(boleto: Boleto, due: date, face_value: Decimal | None) -> bool:
    if boleto.paid_on or boleto.data_vencimento is None or differ(boleto.valor, face_value):
        return False
    return -MOST_BROUGHT_FORWARD <= due - boleto.data_vencimento <= MOST_POSTPONED
