"""Keeping each different thing that a channel says, and knowing it when it is said again."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from app.core.statuses import Channel
from app.db.bulk import BulkInsert
from app.db.statement import Statement
from app.sources.reports import BankEvent, Doubt, Paid, Report, Reversed

REVERSED = "reversed"
LONGEST_EVIDENCE = 64_000


_HEARD = Statement(
    "reports_heard",
    "select key, digest from reports where key = any(:keys::text[]) and source = :source and channel = :channel",
)
_INSERT = BulkInsert(
    "insert_reports", "reports", "source, channel, key, digest, payment_id, origin, evidence", "on conflict do nothing"
)


class Fingerprint(NamedTuple):
    key: str
    digest: str
    """For a payment, with colons between: of all its money, of its boleto's keys, of its terms; and its `as_of`."""


class Earlier(NamedTuple):
    """How the same channel told of a payment before. Its terms are its gross, day, juros, desconto and tarifa."""

    was_reported: bool
    had_other_keys: bool
    had_other_terms: bool


class Heard:
    """What a channel has said before under some keys."""

    def __init__(self, source: str, channel: Channel, fingerprints: Iterable[Fingerprint]) -> None:
        self._digests: defaultdict[str, list[str]] = defaultdict(list)
        for key, digest in _HEARD.rows(source=source, channel=channel, keys=[key for key, _ in fingerprints]):
            self._digests[key].append(digest)

    def add(self, fingerprint: Fingerprint) -> None:
        self._digests[fingerprint.key].append(fingerprint.digest)

    def has(self, fingerprint: Fingerprint) -> bool:
        """Schema 1 stored digests of the money alone. They serve until the payment is reported in another way."""
        key, digest = fingerprint
        earlier = self._digests.get(key, ())
        return digest in earlier or (digest.partition(":")[0] in earlier and not any(":" in other for other in earlier))

    def earlier(self, fingerprint: Fingerprint) -> Earlier:
        """The upgrade gave the reports of held payments an empty digest of keys, which is like no other."""
        earlier = [digest.split(":") for digest in self._digests.get(fingerprint.key, ()) if digest != REVERSED]
        _, keys, terms, *_ = fingerprint.digest.split(":")
        earlier_keys = [parts[1] for parts in earlier if len(parts) > 1]
        return Earlier(
            was_reported=bool(earlier),
            had_other_keys=bool(earlier_keys) and keys not in earlier_keys,
            had_other_terms=bool(earlier) and not any(parts[2:3] == [terms] for parts in earlier),
        )


def key_of(report: Report) -> str:
    """As it is stored."""
    return _digest(ascii(report.key), 16) if isinstance(report, Doubt) else report.key


def fingerprint(report: Report) -> Fingerprint:
    if isinstance(report, Reversed):
        return Fingerprint(report.key, REVERSED)
    if isinstance(report, BankEvent):
        return Fingerprint(report.key, "event")
    if isinstance(report, Doubt):
        return Fingerprint(key_of(report), "doubt")
    terms = f"{report.valor_pago} {report.data_pagamento} {report.juros} {report.desconto} {report.tarifa}"
    money = f"{terms} {report.valor_estornado} {report.data_credito}{' won' if report.chargeback_won else ''}"
    parts = [_digest(money), _digest(_keys_of(report), 6), _digest(terms, 6)]
    if report.as_of:  # A dispute may be lost, won and lost again.
        parts.append(f"{report.as_of.timestamp():.0f}")
    return Fingerprint(report.key, ":".join(parts))


def keep(source: str, channel: Channel, origin: str, reports: Mapping[Fingerprint, tuple[int | None, Any]]) -> None:
    """Each report comes with the id of its payment, and its evidence."""
    shared = {"source": source, "channel": channel, "origin": origin}
    _INSERT(
        [
            shared | {"key": key, "digest": digest, "payment_id": payment_id, "evidence": as_text(evidence)}
            for (key, digest), (payment_id, evidence) in reports.items()
        ]
    )


def as_text(evidence: Any) -> str:
    # The standard library escapes what PostgreSQL would refuse, such as NUL or half a surrogate pair.
    try:
        text = json.dumps(evidence, default=str, separators=(",", ":"))
    except RecursionError:
        return '"(nested too deeply to keep)"'
    return text if len(text) <= LONGEST_EVIDENCE else json.dumps(text[:LONGEST_EVIDENCE])


def _keys_of(paid: Paid) -> str:
    return f"{paid.external_id!a} {paid.nosso_numero!a} {paid.reference!a} {paid.valor} {paid.data_vencimento}"


def _digest(text: str, size: int = 8) -> str:
    return hashlib.blake2b(text.encode(), digest_size=size).hexdigest()
