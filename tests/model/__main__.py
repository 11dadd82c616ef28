"""`make model`: plays many histories on a private PostgreSQL, and names each one whose ledger was untrue."""

import logging
import os
import secrets
import sys
from collections import Counter
from contextlib import ExitStack
from multiprocessing import get_context
from unittest.mock import patch

import typer

from app.core.log import configure_logging
from app.sandbox.environment import isolated
from app.sandbox.postgres import Postgres
from tests.model.history import History
from tests.support import sql
from tests.support.ledger import broken_invariants

BATCH = 50
EMPTY = """
    set session_replication_role = replica;
    truncate customers, payments, boletos, reviews, reversals, transactions, events, audit_log, money_requests cascade;
    reset session_replication_role
"""


def play(url, seeds):
    """The histories settle for themselves, so no message is sent. Each batch is audited, and then cleared away."""
    configure_logging(logging.ERROR)
    counts = Counter()
    with (
        isolated(DATABASE_URL=url, AMQP_URL="amqp://unused.invalid", SECRET_KEY=secrets.token_hex()),
        patch("app.ledger.recording.save.wake"),
    ):
        for played, seed in enumerate(seeds, 1):
            try:
                counts += History(seed).play()
            except Exception as error:
                counts["failed"] += 1
                print(f"history {seed} failed: {error!r}", flush=True)
            if played % BATCH == 0 or played == len(seeds):
                for invariant in broken_invariants():
                    counts["failed"] += 1
                    print(f"the histories up to {seed} broke: {invariant}", flush=True)
                sql(EMPTY)
    return counts


def main(histories: int = 100_000, first: int = 0, processes: int = os.cpu_count() or 1) -> None:
    with ExitStack() as stack:
        postgres = stack.enter_context(Postgres(durable=False, options={"synchronous_commit": "off"}))
        urls = [stack.enter_context(postgres.database()) for _ in range(processes)]
        shares = [range(first + n, first + histories, processes) for n in range(processes)]
        with get_context("fork").Pool(processes) as pool:
            counts = sum(pool.starmap(play, zip(urls, shares, strict=True)), Counter())
    for name, count in sorted(counts.items()):
        print(f"{name:<44}{count:>9,}")
    sys.exit(bool(counts["failed"]))


if __name__ == "__main__":
    typer.run(main)
