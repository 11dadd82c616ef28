"""An ERP's export of 120,000 rows, and a return file that pays a twelfth of them, by command, API and console.

A third of its rows are paid, and it has instalments, CPFs, printed nosso números and two addresses to a payer.
"""

import csv
import tempfile
import time
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from stdnum.br import cpf

from app.core.clock import now
from app.sandbox.return_files import Title, cnab_400
from app.sandbox.stack import SOURCE, private_stack
from app.sources.cnab.check_digits import modulo_11
from benchmarks.client import Client
from benchmarks.command import measure

PAYERS = 10_000
MONTHS, PAID = 12, 4
YESTERDAY = now().date() - timedelta(days=1)
HEADER = "Documento;Parcela;Responsável;CPF;CNPJ;E-mail;Histórico;Nosso número;Vencimento;Valor;Situação"


def run(scale: float) -> dict[str, object]:
    payers = max(1, round(PAYERS * scale))
    figures: dict[str, object] = {"rows": payers * MONTHS, "titles": payers}
    with tempfile.TemporaryDirectory() as folder:
        sheet, returns = Path(folder, "erp.csv"), Path(folder, "return.ret")
        with sheet.open("w", encoding="windows-1252", newline="") as stream:
            csv.writer(stream, delimiter=";").writerows([HEADER.split(";"), *_rows(payers)])
        returns.write_bytes(cnab_400(map(_title, range(payers)), bank="237"))
        for name, way in (("command", _by_command), ("API", _by_api), ("console", _by_console)):
            with private_stack() as stack:
                stack.fleet.start("web", "fetch")
                with Client(stack.fleet.url) as client:
                    for what, file in (("sheet", sheet), ("return file", returns)):
                        started = time.perf_counter()
                        for step in way(client, file):
                            figures[f"{name}, {what}, {step}, s"] = round(time.perf_counter() - started, 2)
                            started = time.perf_counter()
                    _expect_paid(client, payers)
                serving = [each for process in stack.fleet.processes.values() for each in process.family()]
                figures[f"{name}, largest process afterwards, MB"] = max(p.memory_info().rss for p in serving) >> 20
    return figures


def _by_command(client: Client, file: Path) -> Iterator[str]:
    command = ["import"] if file.suffix == ".csv" else ["cnab", "import"]
    for step, options in (("preview", ["--dry-run"]), ("import", [])):
        measure(*command, file, "--source", SOURCE, *options)
        yield step


def _by_api(client: Client, file: Path) -> Iterator[str]:
    for step in ("preview", "import"):
        path = f"/api/v1/{'sheets' if file.suffix == '.csv' else 'return-files'}?dry_run={step == 'preview'}"
        client.call("POST", path, files={"file": file.read_bytes()})
        yield step


def _by_console(client: Client, file: Path) -> Iterator[str]:
    form = "/arquivos/planilha" if file.suffix == ".csv" else "/arquivos/retorno"
    page = client.submit(form, {}, files={"arquivo": file.read_bytes()}).headers["Location"]
    for step in ("preview", "import"):
        if step == "import":
            client.submit(f"{page}/importacao", {"versao": 1, "conferida": SOURCE})
        while client.call("GET", f"{page}/andamento").status_code != 204:
            time.sleep(0.05)
        client.call("GET", page)
        yield step


def _expect_paid(client: Client, payers: int) -> None:
    [file] = client.call("GET", "/api/v1/return-files").json()["data"]
    if file["counts"]["paid"] != payers:
        raise RuntimeError(f"{file['counts']} of {payers} titles")


def _number(payer: int, month: int) -> str:
    return f"{payer * MONTHS + month:011}"


def _rows(payers: int) -> Iterator[list[str]]:
    """By due date, as ERPs sort them, so that one reference's rows lie far apart."""
    documents = [_cpf(payer) for payer in range(payers)]
    for month in range(1, MONTHS + 1):
        due = YESTERDAY + timedelta(days=30 * (month - PAID - 1))
        for payer, document in enumerate(documents):
            number = _number(payer, month)
            yield [
                *(f"M-{payer}", f"{month}/{MONTHS}", f"Família Conceição {payer}", document, ""),
                *(f"mae{payer}@example.com, pai{payer}@example.com", f"Mensalidade {month}"),
                f"09/{number}-{modulo_11('09' + number, highest_weight=7, ten='P')}",
                *(f"{due:%d/%m/%Y}", "1.150,00", "Pago" if month <= PAID else "Em aberto"),
            ]


def _cpf(payer: int) -> str:
    return cpf.format(next(filter(cpf.is_valid, (f"{123_000_000 + payer}{digits:02}" for digits in range(100)))))


def _title(payer: int) -> Title:
    return Title(0, "1150.00", YESTERDAY, due=YESTERDAY, texts={71: _number(payer, PAID + 1)})
