"""The one intake. Whatever a source says, by whichever channel, is stored here, a page per transaction."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date
from typing import Literal

from app.core.clock import today
from app.core.statuses import Channel
from app.db.connection import connection, transaction
from app.ledger.matching.boletos import Keys, lock_matching
from app.ledger.matching.reported import Match, match, spellings
from app.ledger.recording import bank_events, evidence
from app.ledger.recording.evidence import Fingerprint, Heard
from app.ledger.recording.payments import Payment
from app.ledger.recording.placing import retry_waiting
from app.ledger.recording.recorder import record_payment
from app.ledger.recording.save import save
from app.ledger.recording.working_set import WorkingSet
from app.ledger.reviews import NewReview, doubt_key
from app.sources.reports import BankEvent, Doubt, Paid, Report, Reversed

Outcome = Literal["paid", "history", "known", "updated", "held", "doubt", "noted"]


def record(
    source: str,
    reports: Sequence[Report],
    *,
    channel: Channel,
    origin: str,
    start_day: date,
    at_once: bool = True,
    dry_run: bool = False,
    inspect: Callable[[WorkingSet], None] | None = None,
) -> list[Outcome]:
    """One outcome for each report. A page with nothing new in it writes and locks nothing.

    Without `at_once`, what must be settled is left for `process_boletos` to enqueue a little at a time.
    `inspect` sees what the news has changed, before it is saved.
    """
    fingerprints = [evidence.fingerprint(report) for report in reports]
    with connection():
        heard = Heard(source, channel, fingerprints)
    news = {mark: report for mark, report in zip(fingerprints, reports, strict=True) if not heard.has(mark)}
    if not news:
        return ["known"] * len(reports)

    with transaction():
        if not dry_run:
            lock_matching()
        heard = Heard(source, channel, news)
        news = {mark: report for mark, report in news.items() if not heard.has(mark)}
        rows = WorkingSet(len(news))
        named = [keys for report in news.values() for keys in _boletos_named(report)]
        rows.load_reported(source, channel, [key for key, _ in news], named)
        outcomes = _record(rows, source, channel, news, heard, start_day)
        if inspect:
            inspect(rows)
        if not dry_run:
            save(rows, at_once=at_once)
            payments = {key: rows.with_key(source, channel, key) for key, _ in news}
            ids = {key: payment.id for key, payment in payments.items() if payment}
            kept = {mark: (ids.get(mark.key), report.evidence) for mark, report in news.items()}
            evidence.keep(source, channel, origin, kept)
    return [outcomes.pop(mark, "known") for mark in fingerprints]


def _boletos_named(report: Report) -> Sequence[Keys]:
    if isinstance(report, Doubt):
        return [report.about] if report.about else []
    return [report] if isinstance(report, Reversed) else spellings(report)


def _record(
    rows: WorkingSet, source: str, channel: Channel, news: dict[Fingerprint, Report], heard: Heard, start_day: date
) -> dict[Fingerprint, Outcome]:
    outcomes: dict[Fingerprint, Outcome] = dict.fromkeys(news, "updated")
    new_payments: dict[Payment, Fingerprint] = {}
    for mark, report in news.items():
        if isinstance(report, Paid):
            history, earlier = report.data_pagamento < start_day, heard.earlier(mark)
            payment = record_payment(rows, source, channel, report, history=history, earlier=earlier)
            heard.add(mark)
            if channel == "file" and payment.boleto_id:
                rows.note_changes(report.key, rows.boleto_of(payment))
            if payment not in rows.payments_as_read:
                new_payments.setdefault(payment, mark)
        elif isinstance(report, BankEvent):
            outcomes[mark] = "noted"
            bank_events.record_event(rows, source, report, start_day)
        elif isinstance(report, Reversed):
            rows.reversals[source, report.key] = (
                report if report.day or report.maybe_old else replace(report, day=today())
            )
        else:
            outcomes[mark] = "doubt"
            rows.ask(_review_of_doubt(rows, source, report, mark.key, start_day))
    retry_waiting(rows)

    for mark, report in news.items():
        if isinstance(report, Reversed) and (source, report.key) in rows.reversals and not report.maybe_old:
            outcomes[mark] = "doubt"
            rows.ask(_review_of_reversal(rows, source, report))
    for payment, mark in new_payments.items():
        if payment.is_money:
            outcomes[mark] = "history" if payment.history else "held" if payment.hold else "paid"
    return outcomes


def _review_of_doubt(rows: WorkingSet, source: str, doubt: Doubt, key: str, start_day: date) -> NewReview:
    found = match(rows.boletos, source, doubt.about, doubt.day or start_day) if doubt.about else Match()
    payment = None
    if doubt.reverses and found.boleto:
        rows.load_every_channels()
        standing = [payment for payment in rows.of_boleto(found.boleto) if payment.charge_ids and payment.kept()]
        # Of several, the latest of that amount.
        payment = max(standing, key=lambda p: (p.valor_pago == doubt.valor, p.id), default=None)
    return NewReview(
        key=doubt_key(source, key),
        reason=doubt.reason,
        source=source,
        valor=doubt.valor,
        payment_id=payment.id if payment else None,
        charge_id=payment.charge_ids[0] if payment else found.charge_id or found.candidate_id,
        detail="".join(filter(str.isprintable, doubt.detail)),
        evidence=evidence.as_text(doubt.evidence),
        history=doubt.day is not None and doubt.day < start_day,
    )


def _review_of_reversal(rows: WorkingSet, source: str, reversal: Reversed) -> NewReview:
    found = match(rows.boletos, source, reversal, today())
    return NewReview(
        key=f"reversal:{source}:{reversal.key}",
        reason="unmatched_refund",
        source=source,
        valor=reversal.valor or (found.boleto.valor if found.boleto else None),
        charge_id=found.charge_id or found.candidate_id,
        evidence=evidence.as_text(reversal.evidence),
    )
