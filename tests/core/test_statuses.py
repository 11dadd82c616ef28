"""The codes are declared once. The schema's checks and the console's words follow them."""

import re
from typing import get_args

import pytest

from app.cli import show
from app.core import statuses
from app.web.console import words
from tests.support import scalar


@pytest.mark.parametrize(
    ("codes", "constraint"),
    [
        (statuses.ChargeStatus, "charges_status_check"),
        (statuses.ChargeType, "charges_tipo_check"),
        (statuses.BoletoStatus, "boletos_status_check"),
        (statuses.Channel, "reports_channel_check"),
        (statuses.Method, "payments_method_check"),
        (statuses.Hold, "payments_hold_check"),
        (statuses.RefundStatus, "refunds_status_check"),
        (statuses.EntryType, "transactions_tipo_check"),
        (statuses.DeliveryStatus, "deliveries_status_check"),
    ],
)
def test_the_schema_allows_just_these_codes(database, codes, constraint):
    check = scalar("select pg_get_constraintdef(oid) from pg_constraint where conname = %s", constraint)
    assert set(re.findall(r"'(\w+)'", check)) == set(get_args(codes))


@pytest.mark.parametrize(
    ("codes", "vocabulary"),
    [
        (statuses.ChargeStatus, words.CHARGES),
        (statuses.BoletoStatus, words.BOLETOS),
        (statuses.Channel, words.CHANNELS),
        (statuses.Method, words.METHODS),
        (statuses.Hold, words.DECISIONS),
        (statuses.Hold, show.DECISIONS),
        (statuses.RefundStatus, words.REFUNDS),
        (statuses.EntryType, words.ENTRIES),
        (statuses.ReviewReason, words.REASONS),
        (statuses.ReviewAction, words.RESOLUTIONS),
        (statuses.EventType, words.EVENTS),
        (statuses.DeliveryStatus, words.DELIVERIES),
    ],
)
def test_every_code_has_its_words(codes, vocabulary):
    assert set(get_args(codes)) <= set(vocabulary)
