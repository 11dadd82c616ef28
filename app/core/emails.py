"""A payer's e-mail address: exactly one, in a form that any mail server takes."""

import re
from contextlib import suppress

from app.core.errors import InvalidInput

MAX_EMAIL_LENGTH = 254
MAX_EMAILS = 5  # Of one customer.

_WORD = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
_LABEL = r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?"
_ADDRESS = re.compile(rf"(?=[^@]{{1,64}}@){_WORD}(?:\.{_WORD})*@(?:{_LABEL}\.)+[a-z][a-z0-9-]{{0,61}}[a-z0-9]")


def read_email(text: str) -> str:
    """The address as it is stored: with its domain in lower-case ASCII. Raises InvalidInput."""
    if text.count("@") > 1:
        raise InvalidInput("Informe um único endereço de e-mail.", field="email")
    mailbox, _, domain = text.strip().partition("@")
    if not domain.isascii() and len(domain) <= MAX_EMAIL_LENGTH:
        with suppress(UnicodeError):
            domain = domain.encode("idna").decode()
    address = f"{mailbox}@{domain.lower()}"
    if len(address) > MAX_EMAIL_LENGTH or not _ADDRESS.fullmatch(address):
        raise InvalidInput("Não é um endereço de e-mail válido, como ana@example.com.", field="email")
    return address
