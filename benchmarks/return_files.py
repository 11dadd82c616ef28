"""`liquida cnab read` and `cnab import` as their user runs them: time and peak memory.

100,000 titles by default. A scale of 2 makes about the largest file that is accepted.
"""

import tempfile
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

from app.core.clock import today
from app.ledger.billing.charges import register
from app.ledger.billing.drafts import BoletoDraft, ChargeDraft, CustomerDraft
from app.sandbox.environment import configured
from app.sandbox.return_files import Title, cnab_240, cnab_400
from app.sandbox.stack import SOURCE, private_stack
from benchmarks.command import measure

TITLES = 100_000
PAGE = 2000


def run(scale: float) -> dict[str, object]:
    count = round(TITLES * scale)
    figures: dict[str, object] = {"titles, each paying a charge of its own": count}
    with tempfile.TemporaryDirectory() as folder, private_stack() as stack:
        for name, build in (("CNAB 240", cnab_240), ("CNAB 400", cnab_400)):
            file = Path(folder, "return.ret")
            file.write_bytes(build(_title(number) for number in range(1, count + 1)))
            read, seconds, megabytes = measure("cnab", "read", file)
            _expect(count, len(read["payments"]))
            figures |= {f"{name} read, s": round(seconds, 1), f"{name} read, peak MB": round(megabytes)}

            with stack.postgres.database() as url, configured(DATABASE_URL=url):
                for first in range(1, count + 1, PAGE):
                    register([_charge(number) for number in range(first, min(first + PAGE, count + 1))])
                for step, outcome in (("import", "paid"), ("again", "known")):
                    [imported], seconds, megabytes = measure("cnab", "import", file, "--source", SOURCE)
                    _expect(count, imported["counts"][outcome])
                    figures |= {f"{name} {step}, s": round(seconds, 1), f"{name} {step}, peak MB": round(megabytes)}
                undone, seconds, megabytes = measure("cnab", "undo", file, "--note", "A benchmark.")
                _expect(count, undone["payments"])
                figures |= {f"{name} undo, s": round(seconds, 1), f"{name} undo, peak MB": round(megabytes)}
    return figures


def _expect(count: int, found: int) -> None:
    if found != count:
        raise RuntimeError(f"{found} of {count} titles had the expected outcome")


def _valor(number: int) -> Decimal:
    return Decimal(5000 + number * 37 % 90_000) / 100


def _due(number: int) -> date:
    return today() + timedelta(days=number % 30)


def _title(number: int) -> Title:
    return Title(number, str(_valor(number)), today(), seu_numero=f"I-{number}", due=_due(number), credited=today())


def _charge(number: int) -> ChargeDraft:
    valor = _valor(number)
    return ChargeDraft(
        reference=f"I-{number}",
        valor=valor,
        customer=CustomerDraft(reference=f"C-{number}", name=f"Cliente {number}"),
        boletos=(BoletoDraft(source=SOURCE, valor=valor, data_vencimento=_due(number), nosso_numero=str(number)),),
    )
