"""What a sheet says once its rows agree with each other.

Where rows differ the first one stands. So the result does not depend on where a page ends, and a second run finds
nothing to change.
"""

from typing_extensions import TypedDict  # Pydantic describes only this one in OpenAPI, before Python 3.12.

from app.core.typed import quote
from app.intake.sheets.lines import BadLine, Line, LineReader
from app.intake.sheets.table import read_table
from app.ledger.billing.drafts import BoletoDraft, ChargeDraft, CustomerDraft
from app.ledger.matching.boletos import strip_zeros

MAX_ROWS_PER_CHARGE = 100


class Remark(TypedDict):
    row: int
    message: str


class Sheet:
    def __init__(self, data: bytes) -> None:
        self.charges: dict[str, list[Line]] = {}
        """The good rows, by reference."""
        self.errors: list[Remark] = []
        self.warnings: list[Remark] = []
        self._firsts: dict[str, Line | BadLine] = {}
        self._customers: dict[str, Line] = {}
        self._external_ids: dict[str, Line] = {}

        table = read_table(data)
        if unused := ", ".join(map(table.header.label_at, table.header.unused())):
            self.warnings.append(Remark(row=table.header.number, message=f"Colunas ignoradas: {unused}."))
        reader = LineReader(table)
        table.rows.reverse()
        while table.rows:  # Each is let go once read, so the sheet is never in memory twice.
            if line := reader.read(*table.rows.pop()):
                self._add(line)

    def draft(self, line: Line, source: str) -> ChargeDraft:
        customer = self._customers[line.customer_reference]
        valor = self._firsts[line.reference].valor
        assert valor is not None
        return ChargeDraft(
            reference=line.reference,
            valor=valor,
            customer=CustomerDraft(
                reference=customer.customer_reference,
                name=customer.customer_name,
                email=customer.customer_email,
                document=customer.customer_document,
            ),
            boletos=(
                BoletoDraft(
                    source=source,
                    valor=line.valor,
                    data_vencimento=line.data_vencimento,
                    external_id=line.external_id,
                    nosso_numero=line.nosso_numero,
                ),
            ),
        )

    def _add(self, line: Line | BadLine) -> None:
        # Even a bad row sets its charge's valor: a reissue with juros, further down, must not take its place.
        if line.reference:
            self._firsts.setdefault(line.reference, line)
        if isinstance(line, BadLine):
            self.errors.append(Remark(row=line.number, message=line.message))
        elif clash := self._clash(line):
            self.errors.append(Remark(row=line.number, message=clash))
        else:
            self._keep(line)

    def _clash(self, line: Line) -> str | None:
        first = self._firsts[line.reference]
        if first.valor is None:
            return f"O valor desta cobrança vem da linha {first.number}, que precisa ser corrigida."
        siblings = self.charges.get(line.reference, [])
        if siblings and siblings[0].customer_reference != line.customer_reference:
            return f"A referência {quote(line.reference)} já é de outro cliente, na linha {siblings[0].number}."
        if len(siblings) >= MAX_ROWS_PER_CHARGE:
            return f"A referência {quote(line.reference)} tem mais de {MAX_ROWS_PER_CHARGE} boletos."
        customer = self._customers.get(line.customer_reference, line)
        if _differ(customer.customer_document, line.customer_document):
            return f"O cliente {quote(line.customer_reference)} tem outro CPF ou CNPJ em uma linha anterior."
        if line.external_id and _boleto(twin := self._external_ids.get(line.external_id, line)) != _boleto(line):
            return f"O id externo {quote(line.external_id)} já está na linha {twin.number}, com outros dados."
        for twin in siblings:
            if line.nosso_numero and _number(twin) == _number(line) and _boleto(twin) != _boleto(line):
                return f"Este nosso número já está na linha {twin.number}, com outros dados."
        return None

    def _keep(self, line: Line) -> None:
        self.charges.setdefault(line.reference, []).append(line)
        if line.external_id:
            self._external_ids.setdefault(line.external_id, line)
        if (customer := self._customers.setdefault(line.customer_reference, line)) is not line:
            self._add_details(customer, line)

    def _add_details(self, customer: Line, line: Line) -> None:
        if customer.customer_name != line.customer_name or _differ(customer.customer_email, line.customer_email):
            message = f"O cliente {quote(line.customer_reference)} tem outro nome ou e-mail acima; vale o primeiro."
            self.warnings.append(Remark(row=line.number, message=message))
        self._customers[line.customer_reference] = customer._replace(
            customer_email=customer.customer_email or line.customer_email,
            customer_document=customer.customer_document or line.customer_document,
        )


def _differ(one: str | None, other: str | None) -> bool:
    return bool(one and other and one.lower() != other.lower())


def _number(line: Line) -> str | None:
    return strip_zeros(line.nosso_numero) if line.nosso_numero else None


def _boleto(line: Line) -> tuple[object, ...]:
    return line.reference, line.valor, line.data_vencimento, line.external_id, _number(line)
