"""Which boleto a sheet's row or an API request speaks of. One that is another charge's is refused."""

from collections.abc import Collection

from app.core.errors import Conflict
from app.core.typed import quote
from app.ledger.matching.boletos import Boleto, BoletoIndex, differ, numbers_differ, strip_zeros


def match(
    boletos: BoletoIndex,
    draft: Boleto,
    own: list[Boleto],
    named: Collection[Boleto],
    likely: Boleto | None = None,
    giving_up: Boleto | None = None,
) -> Boleto | None:
    """None if it is new. `own` are those of its charge that it may be, and `named` those that other drafts were.

    A sheet may know more: that it is `likely` a boleto with other keys, or that the one with its number is
    `giving_up` that number.
    """
    by_id = next((b for b in boletos.with_external_id(draft.source, draft.external_id) if b.charge_id), None)
    if by_id and by_id is not likely and by_id.charge_reference != draft.charge_reference and not _abandoned(by_id):
        raise Conflict(
            f"O id externo {quote(str(draft.external_id))} já é de um boleto"
            f" da cobrança {quote(str(by_id.charge_reference))}.",
            field="external_id",
        )
    by_number = None if giving_up else number_holder(boletos, draft)
    found = by_id or likely or _among(own, draft, named) or (by_number if by_number and _abandoned(by_number) else None)
    if by_number and by_number is not found and _unpaid(draft) and (found is None or _unpaid(found)):
        raise Conflict(
            f"O nosso número {quote(str(draft.nosso_numero))} já é de um boleto em aberto"
            f" da cobrança {quote(str(by_number.charge_reference))}, na mesma fonte.",
            field="nosso_numero",
        )
    if found and found in named and _unpaid(found) and _contradicts(draft, found):
        charge = quote(str(draft.charge_reference))
        raise Conflict(f"O mesmo boleto da cobrança {charge} aparece duas vezes, com dados diferentes.")
    return found


def number_holder(boletos: BoletoIndex, draft: Boleto) -> Boleto | None:
    """A nosso número is one unpaid boleto's at a time."""
    return next((b for b in boletos.with_number(draft.source, draft.nosso_numero) if b.charge_id and _unpaid(b)), None)


def _among(own: list[Boleto], draft: Boleto, named: Collection[Boleto]) -> Boleto | None:
    """By nosso número; else one that no key tells apart from it, and that no other draft has named."""
    for boleto in own:
        id_fits = not differ(boleto.external_id, draft.external_id) or (_unpaid(boleto) and boleto not in named)
        if draft.nosso_numero and strip_zeros(boleto.nosso_numero) == strip_zeros(draft.nosso_numero) and id_fits:
            return boleto
    possible = [
        boleto
        for boleto in own
        if not (_has_keys(boleto) and _has_keys(draft))
        and (boleto not in named or (_same_terms(boleto, draft) and _has_keys(boleto) == _has_keys(draft)))
    ]
    return min(possible, key=lambda boleto: (not _same_terms(boleto, draft), _has_keys(boleto)), default=None)


def _unpaid(boleto: Boleto) -> bool:
    return boleto.status == "pendente"


def _abandoned(boleto: Boleto) -> bool:
    """Another charge may take it over."""
    return _unpaid(boleto) and boleto.charge_cancelled


def _has_keys(boleto: Boleto) -> bool:
    return bool(boleto.external_id or boleto.nosso_numero)


def _same_terms(one: Boleto, other: Boleto) -> bool:
    return (one.valor, one.data_vencimento) == (other.valor, other.data_vencimento)


def _contradicts(draft: Boleto, boleto: Boleto) -> bool:
    keys_differ = differ(draft.external_id, boleto.external_id) or numbers_differ(
        draft.nosso_numero, boleto.nosso_numero
    )
    return keys_differ or not _same_terms(draft, boleto)
