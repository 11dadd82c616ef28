"""How each bank prints a nosso número on its boletos."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from app.sources.cnab.check_digits import banrisul_digits, modulo_10, modulo_11

Check = Callable[[str, str, Collection[str]], set[str]]
"""The check digits that suit a prefix, a number and the source's accounts. Empty where they cannot be computed."""


def _unknown(prefix: str, number: str, accounts: Collection[str]) -> set[str]:
    return set()


class Form(NamedTuple):
    prefix: str
    """A pattern for what comes before the number, such as a carteira. It may match nothing."""
    width: int
    digits: int
    """How many check digits follow the number."""
    check: Check = _unknown
    prefix_is_convenio: bool = False
    prefix_is_kept: bool = False


class Bank(NamedTuple):
    longest: int
    """Plain digits up to this many are the number itself."""
    forms: list[Form]


def _plain_11(prefix: str, number: str, accounts: Collection[str]) -> set[str]:
    return {modulo_11(number)}


def _banco_do_brasil(prefix: str, number: str, accounts: Collection[str]) -> set[str]:
    return {modulo_11(prefix + number, ten=ten) for ten in "X0"}


def _banrisul(prefix: str, number: str, accounts: Collection[str]) -> set[str]:
    return {banrisul_digits(number)}


def _bradesco(prefix: str, number: str, accounts: Collection[str]) -> set[str]:
    return {modulo_11(prefix + number, highest_weight=7, ten="P")} if prefix else set()


def _caixa(prefix: str, number: str, accounts: Collection[str]) -> set[str]:
    return {modulo_11(modality + number) for modality in ([prefix] if prefix else ["14", "24"])}


def _inter(prefix: str, number: str, accounts: Collection[str]) -> set[str]:
    return {modulo_10(prefix[:4] + prefix[-3:] + number)} if prefix else set()


def _itau(prefix: str, number: str, accounts: Collection[str]) -> set[str]:
    without_account = {modulo_10(prefix + number)}
    if prefix in ("126", "131", "145", "146", "150", "168"):
        return without_account
    parts = (account.partition("/") for account in accounts if prefix)
    known = [agency.zfill(4) + account.zfill(5) for agency, _, account in parts if account]
    digits = {modulo_10(account + prefix + number) for account in known if account.isdecimal()}
    # Escritural carteiras leave the account out too. These two are known not to be among them.
    return digits | without_account if digits and prefix not in ("109", "110") else digits


def _safra(prefix: str, number: str, accounts: Collection[str]) -> set[str]:
    return {modulo_11(number, eleven="1")}


_AS_BRADESCO = Bank(11, [Form(r"(0?(?!00)\d\d)?", 11, 1, _bradesco)])
_AS_INTER = Form(r"(\d{8})?", 10, 1, _inter)  # The agency with its own digit, then the carteira.

BANKS = {
    "001": Bank(
        10,
        [
            Form(r"[1-9]\d{6}", 10, 0, prefix_is_convenio=True),
            Form(r"(?!0{6})\d{6}", 5, 1, _banco_do_brasil, prefix_is_convenio=True),
            Form(r"(?!0{6})\d{6}", 5, 0, prefix_is_convenio=True),
            Form(r"(?!0{4})\d{4}", 7, 1, _banco_do_brasil, prefix_is_convenio=True),
            Form(r"(?!0{4})\d{4}", 7, 0, prefix_is_convenio=True),
        ],
    ),
    "004": Bank(7, [Form("", 7, 1, _plain_11)]),
    "033": Bank(12, [Form("", 12, 1, _plain_11)]),
    "041": Bank(8, [Form("", 8, 2, _banrisul)]),
    "077": Bank(11, [_AS_INTER]),  # Its API gives eleven digits, and either spelling is matched.
    "085": Bank(9, [Form(r"(?!0{8})\d{8}", 9, 0)]),
    "104": Bank(15, [Form("([12]4)?", 15, 1, _caixa), Form("[12]4", 15, 0)]),
    "133": _AS_BRADESCO,
    "136": Bank(10, [Form("", 10, 1, _plain_11)]),
    "208": _AS_BRADESCO,
    "237": _AS_BRADESCO,
    "336": Bank(10, [Form("", 10, 1)]),
    "341": Bank(8, [Form(r"([1-9]\d\d)?", 8, 1, _itau), Form(r"1\d\d", 8, 0)]),
    "422": Bank(8, [Form("", 8, 1, _safra)]),
    "707": Bank(10, [_AS_INTER]),
    # The check digits of these two need a posto or a client's code, which return files lack.
    "748": Bank(8, [Form(r"\d\d", 6, 1, prefix_is_kept=True)]),
    "756": Bank(9, [Form("", 7, 1)]),
}
