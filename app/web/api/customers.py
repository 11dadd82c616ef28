"""Payers."""

from datetime import datetime
from typing import Annotated

from fastapi import Response
from pydantic import BaseModel, Field

from app.core.emails import MAX_EMAILS
from app.core.errors import InvalidInput
from app.core.fields import Key
from app.db.rows import Row
from app.ledger.billing.charges import save_customer
from app.ledger.billing.drafts import CustomerDraft
from app.web.api.fields import Document, Email, Input, Reference
from app.web.api.paging import Cursor, Limit, Page, select_one, select_page
from app.web.api.routing import api_router

router = api_router("Customers")


class CustomerIn(Input):
    reference: Annotated[Key | None, Field(description="If given, the same as in the URL.", examples=[None])] = None
    name: Annotated[Key, Field(examples=["Ana Souza"])]
    email: Email | None = Field(None, description="Left out, it stays as it is; null or empty removes it.")
    other_emails: list[Email] | None = Field(
        None,
        max_length=MAX_EMAILS - 1,
        description="They get the receipt too. Left out, they stay as they are, unless `email` changes.",
        examples=[None],
    )
    document: Document | None = Field(None, description="A CPF or CNPJ. Left out or null, as with the e-mail.")

    def draft(self, reference: str) -> CustomerDraft:
        given = {name: getattr(self, name) or "" for name in self.model_fields_set & {"email", "document"}}
        others = None if self.other_emails is None else tuple(filter(None, self.other_emails))
        return CustomerDraft(reference=reference, name=self.name, other_emails=others, **given)


class Customer(BaseModel):
    id: int
    reference: str
    name: str
    email: str | None
    other_emails: list[str] | None
    document: str | None
    created_at: datetime
    updated_at: datetime


@router.get("/customers", response_model=Page[Customer])
def list_customers(cursor: Cursor = None, limit: Limit = 100) -> Row:
    return select_page("select * from customers", "id", cursor, limit)


@router.get("/customers/{reference:path}", response_model=Customer)
def get_customer(reference: Reference) -> Row:
    return select_one("select * from customers", "reference", reference, "Não há cliente com esta referência.")


@router.put(
    "/customers/{reference:path}",
    response_model=Customer,
    responses={201: {"model": Customer, "description": "Created."}},
)
def put_customer(reference: Reference, body: CustomerIn, response: Response) -> Row:
    """Create the customer, or bring it up to date."""
    check_same_reference(body.reference, reference)
    saved = save_customer(body.draft(reference))
    response.status_code = 201 if saved.result == "created" else 200
    return get_customer(reference)


def check_same_reference(in_body: str | None, in_url: str) -> None:
    if in_body not in (None, in_url):
        raise InvalidInput("The body's reference is not the URL's.", field="reference")
