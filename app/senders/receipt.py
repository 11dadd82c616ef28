"""The payer's receipt. A file of the same name in EMAIL_TEMPLATES takes the place of one in `templates/`."""

from datetime import date
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any

from bs4.dammit import UnicodeDammit
from jinja2 import DictLoader, Environment, StrictUndefined, select_autoescape

from app.core.errors import TransientError, describe
from app.core.money import brl
from app.core.settings import settings
from app.core.statuses import METHOD_NAMES
from app.senders.message import Mail, one_line, split_sender

BUILT_IN = Path(__file__).with_name("templates")

SAMPLE = {
    "boleto_id": 81,
    "charge_id": 40,
    "payment_id": 52,
    "transaction_id": 77,
    "tipo": "payment",
    "source": "main",
    "external_id": "bol_81",
    "reference": "INV-81",
    "charge_status": "paid",
    "charge_version": 2,
    "valor_pago": "1234.56",
    "data_pagamento": "2027-01-06",
    "method": "boleto",
    "account": "main",
    "credito": 0,
    "pagamentos": [{"valor": "1234.56", "data_pagamento": "2027-01-06", "method": "boleto"}],
    "customer": {"id": 7, "reference": "C-7", "name": "Ana Souza", "email": "ana@example.com", "document": None},
}


def render_receipt(data: dict[str, Any]) -> Mail:
    """`data` is like SAMPLE. A broken template is transient: the receipt waits for it."""
    config = settings()
    sender = config.email_from or ""
    templates = _templates(config.email_templates)
    values = data | {"merchant": split_sender(sender)[0] if sender else ""}

    def render(name: str) -> str:
        try:
            return templates.get_template(name).render(values)
        except Exception as error:  # A user's template can raise anything.
            raise TransientError(f"The template {name} cannot be rendered. {describe(error)}") from None

    return Mail(sender, one_line(render("receipt.subject.txt")), render("receipt.txt"), render("receipt.html"))


@cache
def _templates(overrides: Path | None) -> Environment:
    files = [*BUILT_IN.iterdir(), *(overrides.iterdir() if overrides else [])]
    templates = Environment(
        loader=DictLoader({file.name: _read(file) for file in files if file.suffix in (".html", ".txt")}),
        autoescape=select_autoescape(),
        undefined=StrictUndefined,
        finalize=lambda value: "" if value is None else value,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["brl"] = lambda amount: brl(Decimal(amount))
    templates.filters["dia"] = lambda day: f"{date.fromisoformat(str(day)):%d/%m/%Y}"
    templates.filters["forma"] = lambda method: METHOD_NAMES.get(method, "")
    return templates


def _read(file: Path) -> str:
    return UnicodeDammit(file.read_bytes(), user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
