"""What the body of every correction has."""

from typing import Any

from fastapi import Request
from pydantic import Field

from app.core.fields import Key
from app.core.statuses import Method
from app.ledger.corrections.gate import Caller
from app.web.api.fields import AmountOrZero, Day, Input, Note, Number

MOST_VERSIONS = 1000


class OfCharges(Input):
    charge_versions: dict[Key, Number] = Field(
        default_factory=dict,
        max_length=MOST_VERSIONS,
        description="By reference, the `version` of each charge as you saw it. If one has changed, the answer is 409.",
        examples=[{}],
    )

    def caller(self, request: Request) -> Caller:
        seen = self.model_dump(include={"payment_version", "charge_versions"})
        return Caller(request.state.actor, request.state.idempotency_key, **seen)

    def options(self) -> dict[str, Any]:
        return self.model_dump(exclude={"payment_version", "charge_versions"})


class ChargeCorrection(OfCharges):
    note: Note


class PaymentCorrection(ChargeCorrection):
    payment_version: Number | None = Field(
        None,
        description="The payment's `version` as you saw it. If it has changed, the answer is 409.",
        examples=[None],
    )


class MayBeAnother(Input):
    another: bool = Field(
        False, strict=True, description="Says that a like one, which a 409 with the field `another` named, is not this."
    )


class TypedPayment(MayBeAnother):
    method: Method | None = Field(None, description="`boleto` is this charge's own, which its bank has yet to report.")
    source: Key | None = Field(None, description="The account that it came into.", examples=[None])
    credit_day: Day | None = Field(None, examples=[None])
    juros: AmountOrZero | None = Field(None, description="How much of `valor` is juros and multa.", examples=[None])
