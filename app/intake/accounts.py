"""Which bank and account each source is, as its settings and its return files say."""

from collections.abc import Iterable
from dataclasses import dataclass

from app.core.text import plain_words
from app.db.connection import connection
from app.db.rows import Row, select_rows
from app.sources.cnab.banks import NAMES
from app.sources.registry import sources

# Banco do Brasil comes last, as other banks have "Brasil" in their names too.
_BANK_WORDS = {
    word: code
    for code, name in reversed(NAMES.items())
    for word in plain_words(name)
    if word not in ("banco", "bank", "do")
} | {"bb": "001", "bnb": "004", "cef": "104"}

# A file with no titles says nothing of whose it is. Schema 1 did not count them, so one of its files that recorded
# nothing may have been empty: it counts only while the source has no other.
_OF_FILES = """
    select source, bank, account, bool_or(titles > 0 or has_lines) is true as is_sure
    from return_files f left join lateral (select true from return_file_lines where file_id = f.id limit 1)
        lines (has_lines) on titles is null
    where undone_at is null and titles is distinct from 0 group by 1, 2, 3
"""


@dataclass(frozen=True, slots=True)
class Account:
    source: str
    banks: frozenset[str]
    """None yet, or one."""
    numbers: frozenset[str]
    """As `cnab read` shows them. One account's 240 and 400 files may name it differently."""
    is_set: bool
    """Its numbers come from its settings."""
    likely_bank: str | None
    """Its bank or, while that is not known, the one that its name or kind suggests."""

    def has(self, bank: str, number: str | None) -> bool:
        return number in self.numbers and (not self.banks or bank in self.banks)


def read_accounts(previewed: Iterable[Row] = ()) -> dict[str, Account]:
    """By source. `previewed` are files that are to count as imported, as `register.facts_of` gives them."""
    with connection():
        files = [*select_rows(_OF_FILES), *(file | {"is_sure": True} for file in previewed if file["titles"])]
    accounts = {}
    for name, source in sources().items():
        its = [file for file in files if file["source"] == name]
        its = [file for file in its if file["is_sure"]] or its
        banks = {source.files.bank} if source.files.bank else {file["bank"] for file in its}
        numbers = source.files.account or {file["account"] for file in its if file["account"] and file["bank"] in banks}
        likely = min(banks, default=None) or bank_in(f"{name} {source.kind}")
        accounts[name] = Account(name, frozenset(banks), frozenset(numbers), bool(source.files.account), likely)
    return accounts


def bank_in(text: str) -> str | None:
    """The code of the bank that it names, as in "Banco Itaú S.A." or "341"."""
    words = plain_words(text)
    named = next((code for word, code in _BANK_WORDS.items() if word in words), None)
    return named or next((code for word in words[:1] if len(word) <= 3 and (code := word.zfill(3)) in NAMES), None)
