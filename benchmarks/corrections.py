"""A typed payment, its split, a refund and a void, by API, console and command, on a million boletos."""

import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable

from app.core.clock import today
from app.db.connection import connection, db
from app.sandbox.stack import private_stack
from benchmarks.client import Client
from benchmarks.large import fill

BOLETOS = 1_000_000
ROUNDS = 5


def run(scale: float) -> dict[str, object]:
    boletos = round(BOLETOS * scale)
    times: defaultdict[str, list[float]] = defaultdict(list)

    with private_stack() as stack, Client(stack.fleet.url) as client:
        fill(boletos)
        stack.fleet.start("web")

        def api(path: str, **body: object) -> None:
            client.call("POST", f"/api/v1{path}", json=body | {"note": "API"})

        def console(path: str, **fields: object) -> None:
            client.submit(path, fields | {"motivo": "Console"})

        def payments_of(reference: str) -> None:
            client.call("GET", f"/api/v1/payments?reference={reference}")

        steps: dict[str, Callable[[str, int], None]] = {
            "API, pay": lambda old, _: api(f"/charges/{old}/payments", valor="7.00", day=str(today()), method="pix"),
            "API, split": lambda _, paid: api(f"/payments/{paid}/assign", reference="OLD-1", valor="3.00"),
            "API, a charge's payments": lambda old, _: payments_of(old),
            "console, second look": lambda _, paid: console(f"/pagamentos/{paid}/cobranca", referencia="OLD-2"),
            "console, refund": lambda old, paid: console(f"/pagamentos/{paid}/estorno", valor="1,00", referencia=old),
            "command, void": lambda _, paid: _command("payments", "void", paid, "--note", "Command"),
        }
        for n in range(boletos // 2, boletos // 2 + ROUNDS):
            for name, step in steps.items():
                paid, started = _latest_payment(), time.perf_counter()
                step(f"OLD-{n}", paid)
                times[name].append(time.perf_counter() - started)
    return {"boletos": boletos} | {
        f"{name}, median ms": round(1000 * statistics.median(t)) for name, t in times.items()
    }


def _command(*args: object) -> None:
    subprocess.run([sys.executable, "-m", "app", *map(str, args)], check=True, capture_output=True)


def _latest_payment() -> int:
    with connection():
        return int(db.execute_sql("select max(id) from payments").fetchall()[0][0])
