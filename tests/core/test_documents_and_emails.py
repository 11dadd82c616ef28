import random
from string import digits

import pytest
from stdnum.br import cnpj, cpf

from app.core.documents import is_document, read_document
from app.core.emails import read_email
from app.core.errors import InvalidInput


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("123.456.789-09", "12345678909"),
        (" 11.222.333/0001-81 ", "11222333000181"),
        ("12.abc.345/01de-35", "12ABC34501DE35"),
    ],
)
def test_a_document_is_stored_in_upper_case_without_punctuation(text, stored):
    assert read_document(text) == stored


@pytest.mark.parametrize("text", ["", "191", "12345678900", "111.111.111-11", "00000000000000", "12ABC34501DE36"])
def test_a_wrong_document_is_refused(text):
    with pytest.raises(InvalidInput, match="CPF"):
        read_document(text)


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        (" Ana.Souza+boleto@Example.COM ", "Ana.Souza+boleto@example.com"),
        ("d'avila@sub.example.com", "d'avila@sub.example.com"),
        ("ana@cobrança.example", "ana@xn--cobrana-zxa.example"),
    ],
)
def test_an_address_is_stored_with_its_domain_in_lower_case_ascii(text, stored):
    assert read_email(text) == stored


@pytest.mark.parametrize(
    "text",
    [
        *("", "ana", "ana@example", "ana@example,com", "ana souza@example.com", "ana..s@example.com"),
        *("joão@example.com", "ana@example.com; bia@example.com", "ana@example.com\r\nSubject: x"),
        "a" * 65 + "@example.com",
    ],
)
def test_anything_but_one_plain_address_is_refused(text):
    with pytest.raises(InvalidInput, match="e-mail"):
        read_email(text)


@pytest.mark.parametrize(
    ("library", "alphabet", "size"), [(cpf, digits, 9), (cnpj, digits, 12), (cnpj, digits + "ABZ", 12)]
)
def test_check_digits_agree_with_python_stdnums(library, alphabet, size):
    pick = random.Random(size).choices
    for _ in range(100):
        start = "".join(pick(alphabet, k=size))
        documents = [f"{start}{end:02}" for end in range(100)]
        assert list(filter(is_document, documents)) == list(filter(library.is_valid, documents)) != []
