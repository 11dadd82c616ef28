import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.correcting import Note
from app.cli.output import DryRun, Json, open_input, operator, print_json, print_table, print_text

if TYPE_CHECKING:
    from app.intake.return_files import FileImported
    from app.sources.cnab.reader import ReturnFile

commands = typer.Typer()
group = typer.Typer(no_args_is_help=True, help="Read, import, list and undo CNAB 240 and 400 return files.")
commands.add_typer(group, name="cnab")

Bank = Annotated[str | None, typer.Option(metavar="CODE", help="The bank, where the file's header names another.")]
OfSource = Annotated[str | None, typer.Option(help="Only this source's.")]

PAYMENT_COLUMNS = ("line", "nosso_numero", "valor", "valor_pago", "tarifa", "data_pagamento", "data_credito")
OTHER_COLUMNS = ("line", "nosso_numero", "code", "meaning", "reason", "tarifa")
JSON_FIELDS = (*PAYMENT_COLUMNS, "code", "reason", "seu_numero", "juros", "desconto", "data_vencimento", "parcela")
HEADING = ("bank", "layout", "account", "company", "date", "sequence", "warning")
SECTIONS = {"payment": "payments", "review": "review", "none": "ignored"}
EXAMPLES_SHOWN = 10


@group.command()
def read(file: Path, bank: Bank = None, json: Json = False) -> None:
    """Show what a return file says. Needs no settings, and writes nothing."""
    from app.sources.cnab.banks import bank_name
    from app.sources.cnab.reader import read_return_file

    with open_input(file) as data:
        found = read_return_file(data, bank and bank.zfill(3), force=True)
        if json:
            _print_read_as_json(found)
            return
        account = f"conta {found.account or '-'}{f' ({found.company})' if found.company else ''}"
        print_text(f"{bank_name(found.bank)}, CNAB {found.layout}, {account}, {found.date or 'sem data'}\n")
        print_table(PAYMENT_COLUMNS, _rows(found, "payment", PAYMENT_COLUMNS), empty="Nenhum pagamento.")
        for label, effect in (("Para revisão", "review"), ("Sem pagamento", "none")):
            print(f"\n{label}:")
            print_table(OTHER_COLUMNS, _rows(found, effect, OTHER_COLUMNS), empty="Nada.")
    if found.warning:
        print(f"\n{found.warning}")


@group.command("import")
def import_(
    files: Annotated[list[Path], typer.Argument(help="Return files, or ZIP files of them.")],
    source: Annotated[str | None, typer.Option(help="Whose they are. Left out, each finds its account's.")] = None,
    bank: Bank = None,
    dry_run: DryRun = False,
    json: Json = False,
) -> None:
    """Record what return files say. A file that is refused does not stop the others."""
    from app.cli.progress import progress_bar
    from app.intake.return_files import GivenFile, import_return_files

    given = [GivenFile(file.name, partial(open_input, file)) for file in files]
    with progress_bar() as progress:
        results = import_return_files(given, source, by=operator(), bank=bank, dry_run=dry_run, progress=progress)
    for result in results:
        if "error" in result:
            typer.echo(f"{result['file']}: {result['error']}", err=True)
        elif not json:
            _print_imported(result)
    if json:
        print_json(results)
    if any("error" in result for result in results):
        raise typer.Exit(1)


@group.command("list")
def list_(
    source: OfSource = None, limit: Annotated[int, typer.Option(min=1, max=10**9)] = 100, json: Json = False
) -> None:
    """List the files that were imported, newest first."""
    from app.intake.return_files import list_files

    files = list_files(source, limit=limit)
    if json:
        print_json(files)
        return
    columns = ("id", "name", "source", "account", "file_date", "sequence", "titles", "valor", "tarifa", "status")
    print_table(
        (*columns, "by", "at"),
        ([*(file[name] for name in columns), file["imported_by"], file["created_at"]] for file in files),
        empty="No return file has been imported.",
    )


@group.command()
def undo(
    file: Annotated[str, typer.Argument(metavar="FILE_OR_ID", help="The file, its name, or its id in `cnab list`.")],
    note: Note,
    source: OfSource = None,
    json: Json = False,
) -> None:
    """Take back the payments, fees and changes that only this file reported. It can then be imported again."""
    from app.intake.return_files import find_file
    from app.ledger.corrections.files import undo_file

    if Path(file).is_file():
        with open_input(Path(file)) as data:
            found = find_file(data, source)
    else:
        found = find_file(file, source)
    undone = undo_file(operator(), found["id"], note)
    if json:
        print_json({"id": found["id"], "file": found["name"], "source": found["source"], **undone._asdict()})
    else:
        print_text(
            f"{found['name']} is undone in {found['source']}: {undone.payments} payment(s), of {undone.valor} in all,"
            f" and {undone.tarifa} of fees were taken back."
        )


def _rows(file: "ReturnFile", effect: str, columns: tuple[str, ...]) -> Iterator[list[object]]:
    for title in file.titles():
        if title.occurrence.effect == effect:
            yield [title.occurrence.meaning if name == "meaning" else getattr(title, name) for name in columns]


def _print_read_as_json(file: "ReturnFile") -> None:
    """Each list waits on disk, so that the largest file needs no more memory than a small one."""
    from app.core.jsontext import dumps

    values = attrgetter(*JSON_FIELDS)
    with ExitStack() as stack:
        lists = {effect: stack.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8")) for effect in SECTIONS}
        commas = dict.fromkeys(SECTIONS, "")
        for title in file.titles():
            kind, effect, meaning = title.occurrence
            described = dict(zip(JSON_FIELDS, values(title), strict=True), kind=kind, meaning=meaning)
            lists[effect].write(commas[effect] + dumps(described))
            commas[effect] = ","
        print(dumps({name: getattr(file, name) for name in HEADING} | {"titles": file.title_count})[:-1], end="")
        for section, listed in zip(SECTIONS.values(), lists.values(), strict=True):
            print(f',"{section}":[', end="")
            listed.seek(0)
            shutil.copyfileobj(listed, sys.stdout)
            print("]", end="")
        print("}")


def _print_imported(result: "FileImported") -> None:
    print_text(f"{result['file']}, fonte {result['source']}: {result['summary']}")
    if groups := result["groups"]:
        columns = ("label", "code", "meaning", "valor", "tarifa")
        print_table(
            ("títulos", "resultado", "código", "ocorrência", "valor", "tarifa", "linhas"),
            ((len(row["lines"]), *map(row.get, columns), _first(row["lines"])) for row in groups),
        )
    for row in groups:
        if row["needs_attention"]:
            print(f"\n{row['meaning'].capitalize()}; {row['label']}:")
            print_table(
                ("linha", "nosso número", "cobrança", "cliente", "valor", "diferença", "motivo"),
                (list(example.values()) for example in row["examples"][:EXAMPLES_SHOWN]),
            )
    for warning in result["warnings"]:
        print_text(warning)


def _first(lines: list[int]) -> str:
    return ", ".join(map(str, lines[:8])) + (", …" if len(lines) > 8 else "")
