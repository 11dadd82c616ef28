"""A sheet's row must never pass for another person's. A program may state such a change; a file has it by accident."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from app.core.errors import Conflict
from app.core.text import plain_words
from app.core.typed import quote
from app.ledger.billing.drafts import CustomerDraft, SheetRow
from app.ledger.billing.instalments import charge_name
from app.ledger.billing.rows import BillingRows, ChargeRow, CustomerRow
from app.ledger.matching.boletos import differ, strip_zeros


class WholeSheet(Protocol):
    """What a page may need to know of the rows on other pages. Those that were refused are left out."""

    def rows_of(self, reference: str) -> list[SheetRow]: ...

    def has_customer(self, reference: str) -> bool: ...


class Identities:
    def __init__(self, stored: BillingRows, sheet: WholeSheet) -> None:
        self._stored, self._sheet = stored, sheet
        self._by_document: defaultdict[str | None, list[CustomerRow]] = defaultdict(list)
        for customer in stored.customers.values():
            self._by_document[customer.document].append(customer)
        self._without_zeros = {strip_zeros(code): customer for code, customer in stored.customers.items()}
        self._charges_without_zeros = {
            strip_zeros(charge.instalment_of or reference): charge for reference, charge in stored.charges.items()
        }

    def customer_of(self, row: SheetRow, family: Sequence[ChargeRow]) -> CustomerDraft:
        """Under the code that is stored for them. `family` are the charges of the row's reference. Raises Conflict."""
        draft = row.customer
        if draft.reference == draft.document and draft.reference not in self._stored.customers:
            draft = self._under_stored_code(draft, family)
        customer = self._stored.customers.get(draft.reference)
        if customer is None:
            self._check_new_code(draft)
        elif differ(customer.document, draft.document):
            raise Conflict(
                f"O código de cliente {quote(draft.reference)} já é de {quote(customer.name)}, com outro CPF ou CNPJ. "
                "Se é outra pessoa, dê-lhe outro código."
            )
        elif customer.document != draft.document and _seems_another(customer, draft):
            raise Conflict(
                f"O código de cliente {quote(draft.reference)} já é de {quote(customer.name)}, com outro e-mail, e "
                "falta um CPF ou CNPJ que mostre ser a mesma pessoa. Se é outra, dê-lhe outro código."
            )
        charges = [charge for charge in family if charge.reference == charge_name(row)] or family
        if charges and not (customer and any(charge.customer_id == customer.id for charge in charges)):
            owner = self._stored.customers_by_id[charges[0].customer_id]
            raise Conflict(
                f"A referência {quote(row.reference)} já é de outro cliente: {quote(owner.name)}, "
                f"de código {quote(owner.reference)}. Se é outra cobrança, dê-lhe outra referência."
            )
        if customer and not family:
            self._check_new_reference(row.reference, customer)
        return draft

    def doubts_about(self, draft: CustomerDraft) -> list[str]:
        """With no document on either side, nothing but a person can tell a correction from a reused code."""
        customer = self._stored.customers.get(draft.reference)
        if customer and not customer.document and _seems_another(customer, draft):
            return [
                f"Os comprovantes de {quote(customer.name)} passam a ir para {quote(draft.name)}: confira o código."
            ]
        return []

    def _under_stored_code(self, draft: CustomerDraft, family: Sequence[ChargeRow]) -> CustomerDraft:
        """The sheet has no code for them, so their document serves, unless it shows who they already are."""
        same = self._by_document.get(draft.document, [])
        same = [customer for customer in same if any(charge.customer_id == customer.id for charge in family)] or same
        return replace(draft, reference=same[0].reference) if len(same) == 1 else draft

    def _check_new_code(self, draft: CustomerDraft) -> None:
        like = self._without_zeros.get(strip_zeros(draft.reference))
        if like and not differ(like.document, draft.document) and not self._sheet.has_customer(like.reference):
            raise Conflict(
                f"O código de cliente {quote(draft.reference)} só difere de {quote(like.reference)} nos zeros à "
                "esquerda, que as planilhas costumam tirar. Se é o mesmo cliente, escreva-o como já consta, "
                "em uma coluna de texto; se é outro, dê-lhe outro código."
            )

    def _check_new_reference(self, reference: str, customer: CustomerRow) -> None:
        like = self._charges_without_zeros.get(strip_zeros(reference))
        if like and like.customer_id == customer.id and not self._sheet.rows_of(like.instalment_of or like.reference):
            raise Conflict(
                f"A referência {quote(reference)} só difere de {quote(like.instalment_of or like.reference)} nos zeros "
                "à esquerda, que as planilhas costumam tirar. Se é a mesma cobrança, escreva-a como já consta, "
                "em uma coluna de texto; se é outra, dê-lhe outra referência."
            )


def _seems_another(customer: CustomerRow, draft: CustomerDraft) -> bool:
    """Another address, and another first name."""
    return draft.email not in (None, customer.email) and plain_words(customer.name)[:1] != plain_words(draft.name)[:1]
