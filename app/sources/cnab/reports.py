"""What a file's titles say to the ledger."""

from collections import Counter
from collections.abc import Iterator

from app.core.money import ZERO
from app.sources.cnab.occurrences import MEANINGS
from app.sources.cnab.reader import ReturnFile
from app.sources.cnab.titles import Title
from app.sources.reports import BoletoKeys, Doubt, Paid


def reports_of(file: ReturnFile, name: str) -> Iterator[tuple[Title, Paid | Doubt]]:
    """One report for each title that is money, or may be."""
    ranks: Counter[str] = Counter()
    for title in file.titles:
        if title.occurrence.effect == "none":
            continue
        is_payment = title.occurrence.effect == "payment" and title.data_pagamento is not None
        # A payment has the same key in whichever file it comes.
        identity = title.nosso_numero or f"#{title.seu_numero or ''}"
        key = f"{identity}:{title.data_pagamento or file.date}:{title.valor_pago}"
        if not is_payment:
            key = f"code {title.code}:{key}"
        ranks[key] += 1
        evidence = {"file": name, "line": title.line, "code": title.code, "text": title.text.rstrip()}
        yield title, (_paid if is_payment else _doubt)(title, f"{key}:{ranks[key]}", evidence)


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
        nosso_numero=title.nosso_numero,
        other_spelling=title.api_number,
        reference=None if title.seu_numero_may_be_cut else title.seu_numero,
        valor=title.valor or None,
        data_vencimento=title.data_vencimento,
        evidence=evidence,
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
        about=BoletoKeys(
            nosso_numero=title.nosso_numero, valor=title.valor or None, data_vencimento=title.data_vencimento
        ),
        reverses=title.occurrence == MEANINGS["reversed"],
        evidence=evidence,
    )
