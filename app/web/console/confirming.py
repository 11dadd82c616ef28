"""The form of a correction, and its second look. That shows what came of doing it and rolling back, so it is true."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

from fastapi import Form, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, Field

from app.core.errors import MayRepeat
from app.core.fields import LARGEST_ID
from app.core.statuses import Method
from app.core.typed import read_day, read_money, read_money_or_zero
from app.db.rows import Row
from app.ledger.corrections.gate import Caller, Corrected, read_versions
from app.ledger.corrections.repeats import digest
from app.web.console.rendering import fragment

Text = Annotated[str, Field(max_length=1000)]
Look = Literal["always", "if_credit", "if_several", "never"]


class CorrectionForm(BaseModel):
    """Each dialog has some of these fields."""

    motivo: Annotated[str, Field(max_length=2000)]
    visto: list[Text] = Field(default_factory=list)
    """The version of each charge that the page showed, as INV-81=3."""
    versao: int | None = None
    """That of the payment."""
    valor: Text = ""
    juros: Text = ""
    dia: Text = ""
    credito: Text = ""
    forma: Method | None = None
    conta: Text = ""
    referencia: Text = ""
    origem: Text = ""
    outras: list[Text] = Field(default_factory=list)
    original: Annotated[int, Field(ge=0, le=LARGEST_ID)] = 0
    outro: bool = False
    conferido: Text = ""
    """The fingerprint of the fields that the second look was for."""

    def options(self, *names: str) -> dict[str, Any]:
        """Those that were filled in, by the names that the ledger gives them: all of them, or only these."""
        options = {
            "valor": self.valor and read_money(self.valor),
            "juros": read_money_or_zero(self.juros),
            "day": self.dia and read_day(self.dia),
            "credit_day": self.credito and read_day(self.credito),
            "method": self.forma,
            "source": self.conta,
            "reference": self.referencia.strip(),
            "origin": self.origem,
            "another": self.outro,
        }
        return {name: value for name, value in options.items() if value and (name in names or not names)}

    def fingerprint(self) -> str:
        return digest(self.model_dump(exclude={"motivo", "visto", "outro", "conferido"}))


Posted = Annotated[CorrectionForm, Form()]


def correct(
    request: Request,
    form: CorrectionForm,
    act: Callable[[Caller, CorrectionForm], Corrected],
    then: Callable[[Corrected], Response],
    look: Look = "never",
    payments: Sequence[Row] = (),
) -> Response:
    """Do it and go on, or first show what it would do, and to which payments. A like one is always asked about."""
    caller = Caller(f"console:{request.state.login}", None, form.versao, read_versions(form.visto))
    if form.conferido == form.fingerprint():
        return then(act(caller, form))

    def needs_a_look(result: Corrected) -> bool:
        if look == "if_credit":
            return any(charge["credito"] for charge in result.charges)
        return look == "always" or (look == "if_several" and len(result.charges) > 1)

    try:
        result, question = act(replace(caller, undo_if=needs_a_look), form.model_copy(update={"outro": False})), None
    except MayRepeat as like:
        preview = replace(caller, undo_if=lambda _: True)
        result, question = act(preview, form.model_copy(update={"outro": True})), str(like)
    if not result.is_preview:
        return then(result)
    values = {"question": question, "look": look, "payments": payments, "fingerprint": form.fingerprint()}
    return HTMLResponse(fragment("second_look.html", charges=result.charges, **values))
