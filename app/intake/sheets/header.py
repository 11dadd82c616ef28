"""Which column is which: as a person has said, or else by its title."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from app.core.text import plain_words, printable
from app.core.typed import quote
from app.intake.sheets.workbook import Cell

LABELS = {
    "reference": "Referência",
    "instalment": "Parcela",
    "valor": "Valor",
    "data_vencimento": "Vencimento",
    "description": "Descrição",
    "customer_reference": "Código do cliente",
    "customer_name": "Nome do cliente",
    "customer_document": "CPF ou CNPJ",
    "customer_email": "E-mail",
    "nosso_numero": "Nosso número",
    "external_id": "Id externo",
    "account": "Banco ou conta",
    "status": "Situação",
    "data_pagamento": "Data de pagamento",
    "valor_pago": "Valor pago",
}
REQUIRED = ("reference", "valor", "data_vencimento", "customer_name")
MAY_REPEAT = ("customer_document", "customer_email", "account")
IGNORED = "ignore"

# A field takes the column with its own name; else one with a name of its first group; else of a later one, whose
# names may well mean something else. "Documento" is the CPF only where no column is called "CPF".
NAMES = {
    "customer_name": (
        "nome do cliente, nome do pagador, nome do sacado",
        "nome, cliente, pagador, sacado, razão social, nome/razão social, name",
        "responsável financeiro, nome do responsável financeiro",
        "responsável, nome do responsável",
    ),
    "customer_document": (
        "cpf/cnpj, cnpj/cpf, cpf ou cnpj, cpf, cnpj, cpf/cnpj do cliente, cpf/cnpj do pagador, cpf/cnpj do sacado, "
        "cpf do cliente, cnpj do cliente, documento do cliente, documento do pagador",
        "cpf do responsável, cnpj do responsável, cpf/cnpj do responsável, cpf do pagador, cnpj do pagador, "
        "cpf do sacado, cnpj do sacado, cpf do responsável financeiro",
        "documento, document",
    ),
    "reference": (
        "referência, seu número, referência da cobrança, código da cobrança, id da cobrança, referência externa",
        "fatura, número da fatura, cobrança, número da cobrança, número do documento, título, número do título, "
        "pedido, número do pedido",
        "documento, duplicata, número da duplicata",
        "nf, número da nf, nota fiscal, número da nota, número da nota fiscal",
    ),
    "instalment": ("parcela, número da parcela, parc, prestação, installment",),
    "valor": (
        "valor da cobrança, valor do boleto, valor do título, valor do documento, valor da fatura, valor nominal, "
        "valor original, amount",
        "valor da parcela",
        "valor total",
    ),
    "data_vencimento": ("vencimento, due date", "vencimento da parcela, vencimento do título, vencimento do boleto"),
    "description": ("descrição, descrição da cobrança", "histórico"),
    "customer_reference": (
        "código do cliente, id do cliente, cliente id, referência do cliente, número do cliente, "
        "código do pagador, código do sacado",
        "matrícula, customer id",
        "código do responsável",
    ),
    "customer_email": (
        "e-mail do cliente, e-mail do pagador, e-mail do sacado, e-mail de cobrança",
        "e-mail, e-mails, e-mail 1, e-mail 2, e-mail 3, e-mail secundário, e-mail alternativo",
        "e-mail do responsável, e-mail do responsável financeiro",
    ),
    "external_id": ("id externo, código externo, identificador externo, id do boleto",),
    "nosso_numero": ("nosso nº", "n. número"),
    "account": ("banco, conta, fonte, source, portador, código do banco, conta bancária, conta corrente, banco/conta",),
    "status": ("situação, situação do título, situação da cobrança, situação da parcela, situação do boleto",),
    "data_pagamento": (
        "pago em, data de recebimento, data de liquidação, data de quitação",
        "data da baixa, pagamento",
    ),
    "valor_pago": ("valor recebido, valor liquidado, total pago",),
}

_ABBREVIATIONS = {
    "codigo": "cod",
    "data": "dt",
    "documento": "doc docto",
    "numero": "n no nr nro num",
    "pagamento": "pagto pgto",
    "referencia": "ref",
    "responsavel": "resp",
    "valor": "vl vlr",
    "vencimento": "venc vencto vcto",
}
_SAME_WORD = {short: word for word, shorts in _ABBREVIATIONS.items() for short in shorts.split()}
_EMPTY_WORDS = {"de", "do", "da", "r"}  # The last is what remains of "(R$)".
_LONGEST_TITLE = 100
_GUARDIAN = "responsavel"


@dataclass(frozen=True)
class Header:
    number: int
    cells: Sequence[Cell]
    said: Mapping[str, str]
    """By the `title_key` of a column: the field that a person said it is, or IGNORED."""

    @cached_property
    def titles(self) -> list[str]:
        return titles_of(self.cells)

    @cached_property
    def columns(self) -> dict[str, list[int]]:
        """The positions of each field that the sheet has."""
        columns, claims = defaultdict(list), defaultdict(list)
        for position, (title, cell) in enumerate(zip(self.titles, self.cells, strict=True)):
            if field := self.said.get(title_key(title)):
                columns[field].append(position)
                continue
            for field, rank in _MEANINGS.get(title_key(str(cell)), ()):
                claims[field].append((rank, position))
        for field in NAMES:
            taken = {position for positions in columns.values() for position in positions}
            if field not in columns and (free := [claim for claim in claims[field] if claim[1] not in taken]):
                columns[field] = self._best(field, free, columns)
        return {field: positions for field, positions in columns.items() if field != IGNORED}

    def _best(self, field: str, claims: list[tuple[int, int]], columns: Mapping[str, list[int]]) -> list[int]:
        """Beside "Parcela", "Valor da parcela" is the amount; beside "Responsável", "CPF do responsável" the CPF."""
        keys = {position: title_key(self.titles[position]) for _, position in claims}
        best = [position for rank, position in claims if rank == min(claims)[0]]
        guardians = [position for position, key in keys.items() if _GUARDIAN in key]
        if field == "customer_name":  # In a school's sheet, "Nome" may be the pupil's.
            return sorted({*best, *guardians[:1]}) if keys[best[0]] == "nome" else best
        if guardians and _GUARDIAN in title_key(self.titles[columns.get("customer_name", best)[0]]):
            return guardians
        return [position for position, key in keys.items() if "instalment" in columns and "parcela" in key] or best

    def missing(self) -> list[str]:
        is_told_apart = "customer_reference" in self.columns or "customer_document" in self.columns
        needed = REQUIRED if is_told_apart else (*REQUIRED, "customer_reference")
        return [field for field in needed if field not in self.columns]

    def problem(self) -> str | None:
        if missing := self.missing():
            names = ", ".join(f"{field} ({LABELS[field]})" for field in missing)
            names += " ou customer_document (CPF ou CNPJ)" * ("customer_reference" in missing)
            return f"Faltam colunas no cabeçalho da linha {self.number}: {names}."
        for field, (first, *others) in self.columns.items():
            if others and field not in MAY_REPEAT:
                both = f"{self.label(first)} e {self.label(others[0])}"
                return f"Linha {self.number}: as colunas {both} podem ser {field} ({LABELS[field]}), e só uma pode."
        return None

    def field_at(self, position: int) -> str:
        return next((field for field, positions in self.columns.items() if position in positions), IGNORED)

    def label(self, position: int) -> str:
        return f"{_letters(position)} ({quote(self.titles[position])[1:-1]})"

    def unknown(self) -> list[int]:
        """The columns with a title that are not read, and of which nobody has said so."""
        read = {position for positions in self.columns.values() for position in positions}
        return [
            position
            for position, (cell, title) in enumerate(zip(self.cells, self.titles, strict=True))
            if str(cell).strip() and position not in read and title_key(title) not in self.said
        ]


def titles_of(cells: Sequence[Cell]) -> list[str]:
    """A name for each column that is no other's: an empty title gives way to its letter, and a repeat gets a number."""
    titles, seen = [], Counter[str]()
    for position, cell in enumerate(cells):
        title = " ".join(printable(str(cell)[:_LONGEST_TITLE]).split()) or f"Coluna {_letters(position)}"
        seen[key := title_key(title)] += 1
        titles.append(title if seen[key] == 1 else f"{title} ({seen[key]})")
    return titles


def title_key(title: str) -> str:
    """The same whatever its case, accents, punctuation and abbreviations."""
    words = plain_words(title[: 2 * _LONGEST_TITLE])
    return "".join(_SAME_WORD.get(word, word) for word in words if word not in _EMPTY_WORDS) or title


def _letters(position: int) -> str:
    return (_letters(position // 26 - 1) if position >= 26 else "") + chr(ord("A") + position % 26)


def _meanings() -> dict[str, list[tuple[str, int]]]:
    """For each title, the fields that it may be, each with how vague a name it is for that one."""
    meanings = defaultdict(list)
    for field, groups in NAMES.items():
        for rank, names in enumerate((field, *groups)):
            for key in set(map(title_key, names.split(", "))):
                meanings[key].append((field, rank))
    return dict(meanings)


_MEANINGS = _meanings()
