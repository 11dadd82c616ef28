"""Making one payment of two that channels told of, and parting them again."""

from dataclasses import replace
from functools import reduce

from app.ledger.recording import refunds
from app.ledger.recording.pairing import combine
from app.ledger.recording.payments import CHANNEL_KEYS, FACTS, Merge, Payment
from app.ledger.recording.working_set import WorkingSet


def pair(rows: WorkingSet, payment: Payment, heard: Payment) -> None:
    """A channel has told of the payment, for the first time or again."""
    others = [each.without_file if each.file_key else each.facts() for each in (payment, heard)]
    payment.set_facts(combine(payment.facts(), heard.facts()))
    payment.without_file = reduce(combine, filter(None, others)) if payment.file_key and any(others) else None
    rows.index(payment)


def merge(rows: WorkingSet, duplicate: Payment, original: Payment) -> None:
    """The original takes over the duplicate's identity and refunds."""
    duplicate.duplicate_of, duplicate.before_merge = original.id, Merge(original.facts(), duplicate.facts())
    its_refunds = [refund for refund in duplicate.refunds if refund.status != "voided"]
    pair(rows, original, duplicate)
    duplicate.withdraw("duplicate")
    for name in CHANNEL_KEYS:
        setattr(duplicate, name, None)
    original.refunds_as_of = original.refunds_as_of or duplicate.refunds_as_of
    if any(refund.channel == "manual" for refund in its_refunds):  # The provider's may be these.
        its_refunds = sorted(
            its_refunds + refunds.give_up_reported(original), key=lambda refund: refund.channel != "manual"
        )
    refunds.hand_over(rows, its_refunds, original)
    if any(refund.channel == "manual" for refund in its_refunds):
        refunds.ask_if_reported_on_a_like_payment(rows, original)


def separate(rows: WorkingSet, duplicate: Payment, original: Payment) -> None:
    """The duplicate is a payment again, all held. What sources have said since stays with the reported one."""
    assert duplicate.before_merge
    before, now = duplicate.before_merge, original.facts()
    if before.original.is_typed:
        originals, duplicates = before.original, replace(now, manual_key=None)
    else:
        merged = combine(before.original, before.duplicate)
        undone = {name: getattr(before.original, name) for name in FACTS if getattr(now, name) == getattr(merged, name)}
        originals, duplicates = replace(now, **undone), replace(before.duplicate, boleto_id=duplicate.boleto_id)

    reported = []
    if duplicates.api_key:
        reported = refunds.give_up_reported(original)
        duplicate.refunds_as_of, original.refunds_as_of = original.refunds_as_of, None
    original.set_facts(originals)
    original.without_file = duplicate.without_file = None
    duplicate.hold, duplicate.duplicate_of, duplicate.before_merge = "unmatched", None, None
    duplicate.set_parts({charge_id: part for charge_id, part in duplicate.parts.items() if charge_id})
    duplicate.set_facts(duplicates)
    refunds.hand_over(rows, reported, duplicate)
    rows.index(duplicate)
    rows.index(original)
