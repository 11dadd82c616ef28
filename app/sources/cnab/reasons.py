"""Why a bank rejected a title or charged a fee. A reason's meaning depends on the bank and on the occurrence."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from app.core.text import printable
from app.sources.cnab.occurrences import each_code

MAX_LENGTH = 200


@dataclass(frozen=True, slots=True)
class Reasons:
    """How a layout writes its reasons."""

    names: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By occurrence code, then by reason."""
    width: int = 2
    form: Literal["codes", "flags", "text"] = "codes"

    def split(self, written: str) -> list[str]:
        if self.form == "flags":
            return [f"{place:02}" for place, flag in enumerate(written, 1) if flag not in "0 "]
        reasons = (written[start : start + self.width].strip() for start in range(0, len(written), self.width))
        return list(dict.fromkeys(reason for reason in reasons if reason.strip("0")))

    def describe(self, code: str, written: str) -> str | None:
        if self.form == "text":
            text = written
        else:
            names = self.names.get(code, {})
            text = "; ".join(
                f"{names[one]} ({one})" if one in names else f"motivo {one}" for one in self.split(written)
            )
        return " ".join(printable(text).split())[:MAX_LENGTH] or None


# Each reason, with its codes at FEBRABAN, in Bradesco's CNAB 400 and at Itaú.
_REJECTIONS = [
    ("movimento não permitido", "04 05", "03-05", "19"),
    ("agência ou conta inválida", "07", "07", "09 30"),
    ("nosso número inválido", "08", "08", "42"),
    ("nosso número duplicado", "09", "09", "15"),
    ("título já registrado", "63", "63", "14"),
    ("carteira inválida", "10", "10", "22"),
    ("vencimento inválido", "16", "16", "66"),
    ("vencimento anterior à emissão", "17", "", ""),
    ("vencimento fora do prazo permitido", "18", "18", "05"),
    ("valor inválido", "20", "20", "07 67"),
    ("espécie do título inválida", "21 22", "21 22", ""),
    ("data de emissão inválida", "24 25", "24", "64"),
    ("juros inválidos", "26 27", "", "61"),
    ("desconto inválido", "28-30", "28", "62"),
    ("abatimento inválido", "33 34", "", "60"),
    ("nome do pagador ausente ou inválido", "45", "45", "08"),
    ("CPF/CNPJ do pagador inválido", "46", "46", "37"),
    ("endereço ausente ou inválido", "47", "47", "10"),
    ("CEP inválido", "48 49 51", "48 50", "03 11 13"),
    ("UF inválida", "52", "", "04"),
    ("título não encontrado", "60", "", ""),
    ("título já pago", "A5", "", ""),
]
# At FEBRABAN and in Bradesco's CNAB 400.
_FEES = [
    ("tarifa de extrato", "01", ""),
    ("tarifa de manutenção de título vencido", "02", "02"),
    ("tarifa de sustação de protesto", "03", "03"),
    ("tarifa de protesto", "04", "04"),
    ("outras tarifas", "05 06", "05 06"),
    ("custas de cartório", "08-11", "08"),
    ("tarifa de registro", "", "12"),
    ("tarifa de registro cobrada na liquidação", "13", ""),
    ("tarifa de pagamento", "", "13 14"),
    ("tarifa de baixa", "", "15"),
    ("tarifa de alteração de vencimento", "17", "16"),
]


def _column(rows: list[tuple[str, str, str, str]] | list[tuple[str, str, str]], column: int) -> dict[str, str]:
    return {reason: row[0] for row in rows for reason in each_code(row[column])}


FEBRABAN_REASONS = Reasons(dict.fromkeys(("03", "26", "30"), _column(_REJECTIONS, 1)) | {"28": _column(_FEES, 1)})
BRADESCO_400_REASONS = Reasons(dict.fromkeys(("03", "24"), _column(_REJECTIONS, 2)) | {"28": _column(_FEES, 2)})
ITAU_REASONS = Reasons({"03": _column(_REJECTIONS, 3)})
