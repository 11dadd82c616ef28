"""What importing a return file did, or would do."""

from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal
from typing import final

from typing_extensions import TypedDict  # Pydantic describes only this one in OpenAPI, before Python 3.12.

from app.core.money import ZERO, brl
from app.ledger.forecast import Forecast
from app.sources.cnab.banks import bank_name
from app.sources.cnab.reports import fee_of
from app.sources.cnab.titles import Title

EXAMPLES = 100

LABELS = {
    "paid": "pago",
    "history": "histórico",
    "known": "já conhecido",
    "held": "retido",
    "review": "em revisão",
    "ignored": "sem pagamento",
}
EFFECTS = {
    "settles": "quita a cobrança",
    "short": "pago a menos: a cobrança segue em aberto",
    "overpaid": "pago a mais: a sobra fica como crédito",
    "second_payment": "a cobrança já estava paga: fica como crédito",
    "cancelled_charge": "a cobrança foi cancelada: fica como crédito",
    "unmatched": "sem cobrança: fica retido",
    "conflict": "os dados não confirmam a cobrança: fica retido",
    "near_miss": "pode repetir um pagamento que já consta: fica retido",
    "future": "com data no futuro: fica retido",
}


class Example(TypedDict):
    line: int
    nosso_numero: str | None
    reference: str | None
    payer: str | None
    valor: str | None
    difference: str | None
    """What is left owing, or kept as credit."""
    reason: str | None
    """Of a rejection or a fee."""


class Group(TypedDict):
    """The titles that had one code, one outcome and one effect."""

    outcome: str
    effect: str | None
    """What a new payment does to its charge: a key of EFFECTS."""
    label: str
    needs_attention: bool
    kind: str
    code: str
    meaning: str
    valor: str | None
    """What they say was paid; None for titles with no payment, whose amounts mean nothing."""
    tarifa: str
    lines: list[int]
    examples: list[Example]
    """The first hundred."""


@final
class FileImported(TypedDict):
    id: int | None
    """None in a dry run."""
    file: str
    source: str
    bank: str
    layout: str
    account: str | None
    company: str | None
    is_new_account: bool
    """This file makes that account the source's."""
    dry_run: bool
    already_imported: bool
    adds_fees: bool
    """It was already imported, but by a release that kept only its payments."""
    summary: str
    """A sentence in Portuguese, as are the labels, meanings and warnings."""
    titles: int
    other_lines: int
    counts: dict[str, int]
    """By outcome, with every key of LABELS. They add up to `titles`."""
    valor: str
    """Of all the payments that the file states, as with the fees."""
    tarifa: str
    groups: list[Group]
    warnings: list[str]


@dataclass(slots=True)
class _Titles:
    valor: Decimal = ZERO
    tarifa: Decimal = ZERO
    lines: list[int] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)


class Tally:
    def __init__(self) -> None:
        self._groups: dict[tuple[str, str | None, str, str, str], _Titles] = {}

    def add(self, title: Title, outcome: str, forecast: Forecast | None) -> None:
        effect, reference, payer, difference = forecast or Forecast(None)
        key = outcome, effect, title.occurrence.kind, title.code, title.occurrence.meaning
        titles = self._groups.get(key) or self._groups.setdefault(key, _Titles())
        titles.valor += title.valor_pago or ZERO
        titles.tarifa += fee_of(title)
        titles.lines.append(title.line)
        if len(titles.examples) < EXAMPLES:
            valor = title.valor_pago or title.valor
            titles.examples.append(
                Example(
                    line=title.line,
                    nosso_numero=title.nosso_numero,
                    reference=reference,
                    payer=payer,
                    valor=str(valor) if valor else None,
                    difference=str(difference) if difference else None,
                    reason=title.reason,
                )
            )

    def groups(self) -> list[Group]:
        in_order = sorted(self._groups.items(), key=lambda group: list(LABELS).index(group[0][0]))
        return [
            Group(
                outcome=outcome,
                effect=effect,
                label=_label(outcome, effect),
                needs_attention=effect not in (None, "settles") or outcome == "review" or kind.endswith("rejected"),
                kind=kind,
                code=code,
                meaning=meaning,
                valor=None if outcome == "ignored" else str(titles.valor),
                tarifa=str(titles.tarifa),
                lines=titles.lines,
                examples=titles.examples,
            )
            for (outcome, effect, kind, code, meaning), titles in in_order
        ]

    def counts(self) -> dict[str, int]:
        counts = Counter(dict.fromkeys(LABELS, 0))
        for (outcome, *_), titles in self._groups.items():
            counts[outcome] += len(titles.lines)
        return dict(counts)

    def paid(self) -> Decimal:
        return sum((titles.valor for key, titles in self._groups.items() if key[2] == "paid"), ZERO)

    def fees(self, kind: str | None = None) -> Decimal:
        return sum((titles.tarifa for key, titles in self._groups.items() if kind in (None, key[2])), ZERO)

    def warnings(self) -> list[str]:
        warnings = []
        if rejected := sum(len(titles.lines) for key, titles in self._groups.items() if key[2].endswith("rejected")):
            warnings.append(f"Rejeições do banco: {rejected}. As de boletos em aberto vão para Revisões.")
        if monthly := self.fees("monthly_fee"):
            warnings.append(
                f"{brl(monthly)} das tarifas são totais mensais, que podem repetir outras já informadas: "
                "confira no extrato."
            )
        return warnings


def sentence(imported: FileImported) -> str:
    company = f" ({imported['company']})" if imported["company"] else ""
    account = f"conta {imported['account'] or 'em branco'}{company}"
    titles = "1 título" if imported["titles"] == 1 else f"{imported['titles']} títulos"
    parts = [f"{bank_name(imported['bank'])}, CNAB {imported['layout']}, {account}, {titles}."]
    if imported["is_new_account"]:
        parts.append(f"É o primeiro arquivo da fonte {imported['source']}, que passa a ser desta conta.")
    if imported["adds_fees"]:
        parts.append("Seus pagamentos já constavam; faltavam as tarifas e as outras ocorrências.")
    elif imported["already_imported"]:
        return f"{parts[0]} Este arquivo já foi importado; nada mudou."
    return " ".join([*parts, "Simulação: nada foi gravado." if imported["dry_run"] else "Importado."])


def _label(outcome: str, effect: str | None) -> str:
    label = EFFECTS[effect] if effect else LABELS[outcome]
    return f"{label}; é de antes do início desta fonte, e ninguém é avisado" if outcome == "history" else label
