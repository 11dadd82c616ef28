"""One title, read from its record by its bank's layout."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import lru_cache

from app.core.fields import MAX_MONEY
from app.core.money import ZERO
from app.sources.cnab.amounts import add_omitted, are_plain, prove_paid, read_amounts, read_total
from app.sources.cnab.banks import LAYOUTS, bank_name
from app.sources.cnab.layout import Fields, Layout, Part
from app.sources.cnab.lines import Record, Refused
from app.sources.cnab.occurrences import MEANINGS, Occurrence

_KINDS_WITH_REASON = ("rejected", "instruction_rejected", "fee", "monthly_fee")


@dataclass(slots=True, kw_only=True)
class Title:
    """An absent value is None. So is an unreadable one, where the code moves no money."""

    line: int
    text: str
    code: str
    occurrence: Occurrence
    reason: str | None = None
    """Why it was rejected or charged a fee, in Portuguese."""
    nosso_numero: str | None = None
    other_spelling: str | None = None
    """The nosso número as the bank's API gives it, or as people copy it from the boleto."""
    parcela: int | None = None
    """Sicoob's instalment, from the second on."""
    seu_numero: str | None = None
    seu_numero_may_be_cut: bool = False
    valor: Decimal | None = None
    valor_pago: Decimal | None = None
    """Gross: what the payer paid. Where the code moves no money it is not read, nor are juros and desconto."""
    juros: Decimal = ZERO
    desconto: Decimal = ZERO
    tarifa: Decimal | None = None
    data_vencimento: date | None = None
    data_pagamento: date | None = None
    """The day of the occurrence, whatever that is."""
    data_credito: date | None = None
    data_tarifa: date | None = None


def check_title(record: Record, header: str, layout: Layout) -> None:
    """Raises Refused for a title that cannot be trusted. An ordinary one is cleared without being read in full."""
    text, fields = record.text, layout.titles[record.type]
    code = text[fields.code]
    if not (code.isascii() and code.isprintable()):
        raise Refused(record.line, "o código de ocorrência está ilegível")
    if layout.format == "240":
        _check_dates_in_place(record, fields)
    if not (are_plain(text, fields) and _is_digits(fields.nosso_numero(text, header))):
        read_title(record, header, layout)


def read_title(record: Record, header: str, layout: Layout) -> Title:
    """For a record that has passed `check_title`."""
    text, fields, year_first = record.text, layout.titles[record.type], layout.year_first
    code = text[fields.code]
    occurrence, reason = _explain(layout, code, text[fields.reasons], text[fields.instruction])
    day = read_day(text[fields.data_pagamento], year_first)
    title = Title(
        line=record.line,
        text=text,
        code=code,
        occurrence=occurrence,
        reason=reason,
        data_vencimento=read_day(text[fields.data_vencimento], year_first),
        data_pagamento=day,
        data_credito=read_day(text[fields.data_credito], year_first),
        data_tarifa=read_day(text[fields.data_tarifa], year_first) or day,
    )
    _read_keys(title, header, fields, layout)
    if occurrence.effect == "none":
        _read_valor(title, fields)
    else:
        _read_payment(title, record, fields, layout)
    if occurrence.effect != "payment":
        _read_fees(title, fields)
    return title


@lru_cache(maxsize=1024)
def _explain(layout: Layout, code: str, reasons: str, instruction: str) -> tuple[Occurrence, str | None]:
    keys = [f"{code}/{detail}" for detail in ([instruction] if instruction else layout.reasons.split(reasons))]
    occurrence = next(filter(None, map(layout.codes.get, [*keys, code])), MEANINGS["unknown"])
    return occurrence, layout.reasons.describe(code, reasons) if occurrence.kind in _KINDS_WITH_REASON else None


def _read_keys(title: Title, header: str, fields: Fields, layout: Layout) -> None:
    text = title.text
    if _is_digits(number := fields.nosso_numero(text, header).strip()):
        title.nosso_numero = number.lstrip("0") or None
    elif title.occurrence.effect != "none":
        _refuse_unless_blank(number, title.line, layout)
    if fields.other_spelling and title.nosso_numero and _is_digits(other := fields.other_spelling(text, header)):
        title.other_spelling = other
    if (parcela := text[fields.parcela]) > "01" and _is_digits(parcela):
        title.parcela = int(parcela)
    field = text[fields.seu_numero]
    if (seu_numero := field.strip()).strip("0") and field.isprintable():
        title.seu_numero, title.seu_numero_may_be_cut = seu_numero, seu_numero == field


def _refuse_unless_blank(number: str, line: int, layout: Layout) -> None:
    """Even a blank nosso número is refused where it suggests another bank's file under this bank's code."""
    for other in LAYOUTS.values():
        if (other.also_headed, other.format) == (layout.bank, layout.format):
            problem = f"o nosso número está ilegível; se o arquivo é de {bank_name(other.bank)}, informe esse banco"
            raise Refused(line, problem)
    if number:
        raise Refused(line, "o nosso número está ilegível")


def _read_valor(title: Title, fields: Fields) -> None:
    try:
        title.valor = read_total(title.text[fields.valor])
    except ValueError:
        title.valor = None


def _read_fees(title: Title, fields: Fields) -> None:
    try:
        title.tarifa = read_total(title.text[fields.tarifa], title.text[fields.custas])
    except ValueError:
        if title.occurrence.effect == "none":
            title.occurrence = Occurrence("unknown", "review", f"{title.occurrence.meaning}, com tarifa ilegível")


def _read_payment(title: Title, record: Record, fields: Fields, layout: Layout) -> None:
    valor, tarifa, juros, multa, desconto, abatimento, paid = read_amounts(record, fields)
    juros, desconto = juros or ZERO, desconto or ZERO
    title.valor, title.tarifa = valor, tarifa
    title.juros = juros + multa if multa else juros
    title.desconto = desconto + abatimento if abatimento else desconto

    if paid and (layout.paid_omits or layout.paid_may_omit):
        owed = (valor or ZERO) + title.juros - title.desconto
        parts: dict[Part, Decimal] = {"juros": juros, "multa": multa or ZERO, "tarifa": tarifa or ZERO}
        if layout.paid_omits:
            paid = add_omitted(paid, owed, parts, layout.paid_omits)
        elif proved := prove_paid(paid, owed, parts, layout.paid_may_omit):
            paid = proved
        elif title.occurrence.effect == "payment":
            title.occurrence = MEANINGS["paid_unclear"]
    elif not paid and title.occurrence.effect == "payment":
        title.occurrence = MEANINGS["no_amount"]
    title.valor_pago = paid
    if max(paid or ZERO, valor or ZERO, tarifa or ZERO, title.juros, title.desconto) > MAX_MONEY:
        raise Refused(record.line, "há um valor grande demais para ser verdadeiro")


@lru_cache(maxsize=4096)
def read_day(field: str, year_first: bool = False) -> date | None:
    """None for a date that is blank, zero or impossible."""
    if len(field) not in (6, 8) or not _is_digits(field):
        return None
    if len(field) == 6:
        day, month, year = field[:2], field[2:4], ("19" if field[4] == "9" else "20") + field[4:]
    else:
        day, month, year = (field[6:], field[4:6], field[:4]) if year_first else (field[:2], field[2:4], field[4:])
    try:
        return date(int(year), int(month), int(day)) if "1990" <= year < "2100" else None
    except ValueError:
        return None


def _check_dates_in_place(record: Record, fields: Fields) -> None:
    """CNAB 240 ends its lines with no number that would show a shift, but a date found beside its field does."""
    text = record.text
    for field in (fields.data_vencimento, fields.data_pagamento):
        if not read_day(text[field]) and text[field].strip("0 "):
            beside = (text[field.start + shift : field.stop + shift] for shift in (-3, -2, -1, 1, 2, 3))
            if any(map(read_day, beside)):
                raise Refused(record.line_of(field), "as colunas estão deslocadas: há uma data fora do seu lugar")


def _is_digits(text: str) -> bool:
    return text.isascii() and text.isdigit()
