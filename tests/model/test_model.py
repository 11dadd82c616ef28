"""A short run of the model, and proof that it notices when a rule is broken. `make model` is the long run."""

import pytest

from app.ledger.corrections import repeats
from app.ledger.recording import pairing, refunds, save
from tests.model.history import History, Untrue

pytestmark = pytest.mark.usefixtures("audited")


@pytest.fixture(autouse=True)
def no_messages(monkeypatch):
    monkeypatch.setattr(save, "wake", lambda calls: None)


def play(seeds):
    for seed in seeds:
        History(seed).play()


@pytest.mark.parametrize("first", range(0, 300, 100))
def test_the_ledger_agrees_with_the_cash_or_asks(first):
    play(range(first, first + 100))


def test_the_histories_that_once_found_a_fault_agree():
    play(
        [
            421,
            854,
            902,
            1369,
            1555,
            3903,
            81528,
            82696,
            90830,
            203407,
            205531,
            206615,
            207181,
            210022,
            210544,
            210685,
            213286,
        ]
    )


def test_the_model_catches_a_typed_pix_that_swallows_the_boletos_payment(monkeypatch):
    same_payment = pairing.same_payment

    def whatever_its_method(rows, payment, boleto):
        typed = [other for other in rows.on_charge(boleto.charge_id) if other.is_typed]
        return same_payment(rows, payment, boleto) or next((o for o in typed if pairing.alike(payment, o)), None)

    monkeypatch.setattr(pairing, "same_payment", whatever_its_method)
    with pytest.raises(Untrue):
        play(range(100))


def test_the_model_catches_refunds_that_share_one_running_total(monkeypatch):
    monkeypatch.setattr(refunds, "provider_total", lambda payment: payment.valor_estornado)
    with pytest.raises(Untrue):
        play(range(100))


def test_the_model_catches_a_command_that_refunds_twice(monkeypatch):
    remember = repeats.remember

    def unless_a_refund(content, subject):
        if not subject.startswith("refund:"):
            remember(content, subject)

    monkeypatch.setattr(repeats, "remember", unless_a_refund)
    with pytest.raises(Untrue):
        play(range(100))
