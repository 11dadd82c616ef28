"""Which source a row's bank or account is."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from app.core.text import plain_words
from app.intake.accounts import Account, bank_in, read_accounts
from app.intake.sheets.mappings import word_key
from app.sources.cnab.printed import Printed, read_printed
from app.sources.registry import sources

SHORTEST_ACCOUNT = 4  # In digits.
SHORT_NUMBER = 8  # A nosso número of more digits may have its carteira or its check digit in it.
BANK_UNKNOWN = (
    "O banco desta fonte ainda não é conhecido. Se o nosso número traz carteira ou dígito verificador, "
    "importe a planilha de novo depois do primeiro retorno."
)


class _Guess(NamedTuple):
    text: str
    bank: str | None
    numbers: frozenset[str]


class RowSources:
    def __init__(self, default: str | None, said: Mapping[str, str]) -> None:
        self._accounts = read_accounts()
        self._default, self._said = default, said
        self._guesses: defaultdict[str, list[_Guess]] = defaultdict(list)
        self._banks: dict[str, str | None] = {}
        self._of_files_alone = {name for name, source in sources().items() if not source.polled}

    def source_of(self, text: str) -> str | None:
        """None if a person has to say. Ask once for each text, and at the end see which are `in_doubt`."""
        if not text:
            return self._default
        named = [name for name in self._accounts if word_key(name) == word_key(text)]
        if source := self._said.get(word_key(text)) or next(iter(named), None):
            return source if source in self._accounts else None
        words, bank = plain_words(text), bank_in(text)
        self._banks[text] = bank
        numbers = frozenset(n for word in words if word.isdigit() and len(n := word.lstrip("0")) >= SHORTEST_ACCOUNT)
        possible = [account for account in self._accounts.values() if not bank or account.likely_bank in (bank, None)]
        if len(by_number := [account for account in possible if _has_one_of(account, numbers)]) == 1:
            return by_number[0].source

        possible = [account for account in possible if not (numbers and account.numbers)]
        suggested = [
            account.source
            for account in possible
            if (bank and account.likely_bank == bank)
            or any({*plain_words(name)} <= {*words} for name in (account.source, sources()[account.source].kind))
        ]
        fitting = suggested or [account.source for account in possible if account.source == self._default]
        if source := fitting[0] if len(fitting) == 1 else self._default if self._default in fitting else None:
            self._guesses[source].append(_Guess(text, bank, numbers))
        return source

    def read_number(self, printed: str, source: str, text: str) -> Printed:
        """By the forms of its source's bank or, while that is not known, of the one that its row names."""
        account = self._accounts[source]
        bank = account.likely_bank or self._banks.get(text)
        if (
            not bank
            and source in self._of_files_alone
            and printed.isdigit()
            and len(printed.lstrip("0")) > SHORT_NUMBER
        ):
            return Printed(printed, BANK_UNKNOWN)
        return read_printed(printed, bank, account.numbers)

    def in_doubt(self) -> list[str]:
        """The texts that were taken for one source, though they name different banks or accounts."""
        return [
            guess.text
            for guesses in self._guesses.values()
            if len({guess.bank for guess in guesses} - {None}) > 1 or len({g.numbers for g in guesses if g.numbers}) > 1
            for guess in guesses
        ]


def _has_one_of(account: Account, numbers: frozenset[str]) -> bool:
    """An agency, which comes first, is not enough. People may write the check digit on to the number."""
    parts = {part for number in account.numbers for part in number.split("/")[1:] or [number]}
    return any(number in parts or number[:-1] in parts for number in numbers)
