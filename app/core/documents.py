"""CPF and CNPJ, the alphanumeric one included."""

import re
from operator import mul

from app.core.errors import InvalidInput

_PUNCTUATION = re.compile(r"[\s./-]")
_CPF = re.compile(r"[0-9]{11}")
_CNPJ = re.compile(r"[0-9A-Z]{12}[0-9]{2}")
_CPF_WEIGHTS = tuple(range(2, 12))  # From the right.
_CNPJ_WEIGHTS = (2, 3, 4, 5, 6, 7, 8, 9) * 2


def read_document(text: str) -> str:
    """The document as it is stored: in upper case, with no punctuation. Raises InvalidInput."""
    document = _PUNCTUATION.sub("", text).upper()
    if not is_document(document):
        raise InvalidInput("Não é um CPF nem um CNPJ válido: confira os dígitos.", field="document")
    return document


def is_document(document: str) -> bool:
    if _CPF.fullmatch(document):
        # One digit repeated passes the check digits, but is what people type when they have no CPF.
        return len(set(document)) > 1 and _has_its_digits(document, _CPF_WEIGHTS)
    return bool(_CNPJ.fullmatch(document)) and document[:12] != "0" * 12 and _has_its_digits(document, _CNPJ_WEIGHTS)


def _has_its_digits(document: str, weights: tuple[int, ...]) -> bool:
    """python-stdnum's check took a tenth of a sheet's whole import. A test holds this one to it."""
    values = [code - ord("0") for code in document.encode()[::-1]]
    return all(values[place] == -sum(map(mul, values[place + 1 :], weights)) % 11 % 10 for place in (0, 1))
