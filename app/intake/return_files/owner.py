"""Whose a file is. A nosso número is unique only within an account, so another's file would pay the wrong boletos."""

from collections.abc import Mapping
from typing import BinaryIO

from app.core.errors import Conflict, InvalidInput
from app.intake.accounts import Account
from app.sources.cnab.banks import LAYOUTS, bank_name
from app.sources.cnab.reader import OtherBank, ReturnFile, read_heading, read_return_file
from app.sources.registry import choose_source


def find_source(data: BinaryIO, bank: str | None, accounts: Mapping[str, Account], otherwise: str | None) -> str:
    """The one with the file's account; else the only one of its bank, if that has no account yet."""
    if len(accounts) < 2:
        return choose_source(None)
    file = _read_as_any_sources(data, bank, accounts)
    of_bank = [account for account in accounts.values() if account.likely_bank == file.bank]
    owners = [account for account in accounts.values() if account.has(file.bank, file.account)]
    owners = owners or [account for account in of_bank if not (account.numbers and file.account)]
    if len(owners) != 1 and otherwise:
        return otherwise
    if len(owners) != 1:
        raise InvalidInput(
            f"Não se sabe de qual fonte é a {_describe_account(file)}. Escolha uma: {', '.join(accounts)}.",
            field="source",
        )
    return owners[0].source


def check_owner(file: ReturnFile, source: str, accounts: Mapping[str, Account]) -> None:
    ours, setting = accounts[source], f"SOURCES__{source.upper()}__ACCOUNT"
    if not ours.has(file.bank, file.account):
        for other in accounts.values():
            if other.has(file.bank, file.account):
                raise Conflict(f"Este arquivo é da {_describe_account(file)}, que é da fonte {other.source}.")
        if ours.banks and file.bank not in ours.banks:
            raise OtherBank(file.bank, min(ours.banks))
        if ours.numbers and (file.account or file.title_count):
            raise Conflict(
                f"Este arquivo é da conta {file.account or 'em branco'}, e a fonte {source} é da conta "
                f"{' ou '.join(sorted(ours.numbers))}. Use a fonte dessa conta ou, se for a mesma, "
                f"inclua-a em {setting}."
            )
    if file.mixes_accounts and not ours.is_set:
        raise Conflict(
            "Este arquivo reúne títulos de mais de uma conta. Peça ao banco um arquivo por conta ou, "
            f"se o nosso número nunca se repete entre elas, defina {setting}={file.account}."
        )


def _describe_account(file: ReturnFile) -> str:
    company = f", em nome de {file.company}" if file.company else ""
    return f"conta {file.account or 'em branco'} de {bank_name(file.bank)}{company}"


def _read_as_any_sources(data: BinaryIO, bank: str | None, accounts: Mapping[str, Account]) -> ReturnFile:
    """A bank may head its files with another's code."""
    if bank:
        return read_return_file(data, bank)
    heading = read_heading(data)
    for account in accounts.values():
        layout = LAYOUTS.get((account.likely_bank or "", heading.layout))
        if layout and layout.also_headed == heading.bank:
            try:
                file = read_return_file(data, layout.bank)
            except InvalidInput:
                continue
            if account.has(file.bank, file.account):
                return file
    return read_return_file(data)
