"""What a file's titles say to the ledger."""

from collections import Counter
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from hashlib import blake2b
from typing import Any

from app.core.clock import today
from app.core.money import ZERO
from app.sources.cnab.reader import ReturnFile
from app.sources.cnab.titles import Title
from app.sources.reports import BankEvent, BoletoKeys, Doubt, Paid, Report

# The day's file will state these again, with their fees.
_PROVISIONAL = ("intraday", "under_way")


def reports_of(file: ReturnFile, name: str) -> Iterator[tuple[Title, list[Report]]]:
    """Each title's first report says what it is. One that is in doubt has a second, if it states a fee."""
    ranks: Counter[str] = Counter()

    def ranked(key: str) -> str:
        """A line has the same key in whichever file it comes, and identical lines of one file are told apart."""
        ranks[key] += 1
        return f"{key}:{ranks[key]}"

    for title in file.titles():
        identity, day = title.nosso_numero or f"#{title.seu_numero or ''}", title.data_pagamento or file.date
        evidence = {"file": name, "line": title.line, "code": title.code, "text": title.text.rstrip()}
        money = f"{identity}:{day}:{title.valor_pago}"
        reports: list[Report] = []
        if title.occurrence.effect == "payment" and title.data_pagamento:
            yield title, [_paid(title, ranked(money), evidence)]
            continue
        if title.occurrence.effect != "none":
            reports.append(_doubt(title, ranked(f"code {title.code}:{money}"), evidence))
        if not reports or fee_of(title):
            terms = f"{title.tarifa or 0}:{title.valor}:{title.data_vencimento}:{title.reason or ''}"
            key = ranked(f"event {title.code}:{identity}:{day}:{blake2b(terms.encode(), digest_size=6).hexdigest()}")
            reports.append(_event(title, key, day or today(), evidence))
        yield title, reports


def fee_of(title: Title) -> Decimal:
    return ZERO if title.occurrence.kind in _PROVISIONAL else title.tarifa or ZERO


def _keys(title: Title) -> dict[str, Any]:
    return {
        "nosso_numero": title.nosso_numero,
        "reference": None if title.seu_numero_may_be_cut else title.seu_numero,
        "valor": title.valor or None,
        "data_vencimento": title.data_vencimento,
        "parcela": title.parcela,
    }


def _event(title: Title, key: str, day: date, evidence: dict[str, object]) -> BankEvent:
    return BankEvent(
        key=key,
        kind=title.occurrence.kind,
        code=title.code,
        detail=title.occurrence.meaning + (f": {title.reason}" if title.reason else ""),
        day=day,
        tarifa=fee_of(title),
        data_tarifa=title.data_tarifa or day,
        other_spelling=title.other_spelling,
        evidence=evidence,
        **_keys(title),
    )


def _paid(title: Title, key: str, evidence: dict[str, object]) -> Paid:
    assert title.valor_pago and title.data_pagamento
    return Paid(
        key=key,
        valor_pago=title.valor_pago,
        data_pagamento=title.data_pagamento,
        juros=title.juros,
        desconto=title.desconto,
        tarifa=title.tarifa or ZERO,
        data_credito=title.data_credito,
        other_spelling=title.other_spelling,
        evidence=evidence,
        **_keys(title),
    )


def _doubt(title: Title, key: str, evidence: dict[str, object]) -> Doubt:
    meaning = title.occurrence.meaning + ("" if title.data_pagamento else ", sem data")
    return Doubt(
        reason="bank_code",
        key=key,
        detail=(
            f"A linha {title.line} de {evidence['file']} traz a ocorrência {title.code} ({meaning}) "
            f"para o nosso número {title.nosso_numero or 'em branco'}. Nada foi lançado: confira no extrato."
        ),
        valor=title.valor_pago or title.valor or None,
        day=title.data_pagamento,
        about=BoletoKeys(**_keys(title) | {"reference": None}),
        reverses=title.occurrence.kind == "reversed",
        evidence=evidence,
    )
