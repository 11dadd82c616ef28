"""Finance staff make mistakes and put them right, in Chromium."""

import pytest
from playwright.sync_api import expect

from app.sources.reports import Doubt
from tests.support import column, scalar, sql
from tests.support.ledger import (
    assign,
    charge,
    day,
    entries,
    figures,
    hear,
    load,
    paid,
    refund,
    review_id,
    reviews,
    type_in,
)

pytestmark = pytest.mark.usefixtures("audited")

OUT_OF_DATE = "Os valores mudaram"


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True).last


def fill(tab, opener, **fields):
    """Open a dialog and fill it in. Of several buttons with that name, the last payment's is pressed."""
    button(tab, opener).click()
    dialog = tab.get_by_role("dialog")
    for name, value in ({"motivo": "Conferido no extrato"} | fields).items():
        field = dialog.locator(f"[name={name}]")
        field.select_option(value) if name in ("forma", "conta", "origem") else field.fill(value)
    return dialog


def send(dialog):
    dialog.locator("button.main:visible").click()


def look(tab, opener, **fields):
    """As far as the second look."""
    send(dialog := fill(tab, opener, **fields))
    expect(dialog.locator("[name=conferido]")).to_be_visible()
    return dialog


def finish(dialog):
    with dialog.page.expect_navigation():
        send(dialog)


def do(tab, opener, **fields):
    finish(fill(tab, opener, **fields))


def payment(valor, forma="pix"):
    return {"valor": valor, "dia": str(day()), "forma": forma}


def test_45000_for_450_is_warned_of_first_and_can_be_voided_afterwards(tab):
    load(1, "450.00")
    tab.goto("/cobrancas/1")

    dialog = look(tab, "Registrar pagamento", **payment("45000"))
    expect(dialog).to_contain_text("Confira se foi digitado certo")
    expect(dialog).to_contain_text("R$ 44.550,00 de crédito")
    assert entries() == []
    finish(dialog)

    dialog = fill(tab, "Anular")
    expect(dialog).to_contain_text("de R$ 45.000,00")
    finish(dialog)
    do(tab, "Registrar pagamento", **payment("450"))
    assert (charge()[0], figures("gross"), reviews()) == ("paid", ("450.00",), [])
    expect(button(tab, "É repetido")).to_have_count(0)


def test_a_double_click_neither_records_twice_nor_confirms_a_warning(tab):
    load(1, "450.00")
    tab.goto("/cobrancas/1")
    dialog = fill(tab, "Registrar pagamento", **payment("100"))
    with tab.expect_navigation():
        button(dialog, "Registrar pagamento").dblclick()

    dialog = look(tab, "Registrar pagamento", **payment("35000"))
    button(dialog, "Confirmar").hover()
    tab.mouse.down(click_count=2)
    tab.mouse.up(click_count=2)

    assert dialog.locator("form").get_attribute("aria-busy") is None
    assert entries() == [("payment", "100.00")]


def test_a_payment_of_each_method_is_typed_in_with_its_account(tab):
    methods = ["pix", "transfer", "cash", "card", "boleto"]
    load(1, "150.00")
    tab.goto("/cobrancas/1")

    for place, method in enumerate(methods, 1):
        do(tab, "Registrar pagamento", **payment(f"R$ {place}0,00", method), conta="main", credito=str(day(1)))

    assert sql("select method, source, data_credito from payments order by id") == [
        (m, "main", day(1)) for m in methods
    ]
    assert charge()[0] == "paid"


def test_a_typo_is_named_and_what_was_typed_stays(tab):
    load()
    hear(paid())
    tab.goto("/cobrancas/1")

    for fields, message in [
        ({"motivo": " "}, "Diga o motivo"),
        ({"valor": "1o"}, '"1o"'),
        ({"valor": "101"}, "restam"),
    ]:
        send(dialog := fill(tab, "Registrar estorno", **fields))
        expect(dialog.get_by_role("alert")).to_contain_text(message)
        expect(dialog.locator("[name=valor]")).to_have_value(fields.get("valor", "100,00"))
        button(dialog, "Voltar").click()
    assert len(entries()) == 1


def test_a_payment_like_the_banks_is_asked_about_then_merged_and_parted_again(tab):
    load()
    hear(paid())
    tab.goto("/cobrancas/1")

    dialog = look(tab, "Registrar pagamento", **payment("100"))
    expect(dialog).to_contain_text("Já consta um pagamento de R$ 100,00")
    finish(dialog)
    assert figures("gross") == ("200.00",)

    finish(look(tab, "É repetido", original="1"))
    assert figures("gross") == ("100.00",)
    finish(look(tab, "É outro pagamento"))
    assert figures("gross") == ("200.00",)


def test_a_wrong_number_for_the_repeated_payment_shows_whose_it_is(tab):
    load(1)
    load(2)
    hear(paid(1), paid(2))
    type_in("100.00", method="pix", another=True)
    tab.goto("/cobrancas/1")

    dialog = look(tab, "É repetido", original="2")
    expect(dialog).to_contain_text("na cobrança INV-2")


def test_a_refund_like_the_providers_is_asked_about_and_can_be_voided(tab):
    load()
    hear(paid(valor_estornado="30.00"))
    tab.goto("/cobrancas/1")

    dialog = look(tab, "Registrar estorno", valor="30")
    expect(dialog).to_contain_text("O provedor já informou")
    finish(dialog)
    assert charge() == ("pending", "60.00")
    do(tab, "Anular estorno")
    assert charge() == ("pending", "30.00")


def test_a_payment_is_split_taken_off_put_back_and_voided_on_both_charges(tab):
    load(1, "1150.00")
    load(2, "980.00")
    type_in("2130.00", method="pix")
    tab.goto("/cobrancas/1")

    finish(look(tab, "Mover ou dividir", referencia=" INV-2 "))
    assert (charge()[0], charge("INV-2")[0], reviews()) == ("paid", "paid", [])

    do(tab, "Tirar da cobrança", valor="80")
    assert charge("INV-2") == ("pending", "80.00")
    tab.get_by_role("link", name="R$ 80,00").click()
    finish(look(tab, "Atribuir a uma cobrança", referencia="INV-2"))

    dialog = look(tab, "Anular")
    expect(dialog).to_contain_text("mais de uma cobrança")
    finish(dialog)
    assert (charge(), charge("INV-2")) == (("pending", "1150.00"), ("pending", "980.00"))


@pytest.mark.parametrize("opener", ["Mover ou dividir", "Registrar estorno"])
def test_a_tab_that_shows_a_payment_where_it_no_longer_is_is_refused(tab, opener):
    for number in (1, 2, 3):
        load(number)
    hear(paid())
    other = tab.context.new_page()
    for each in (tab, other):
        each.goto("/cobrancas/1")

    finish(look(other, "Mover ou dividir", referencia="INV-2"))
    send(fill(tab, opener, **({"referencia": "INV-3"} if opener == "Mover ou dividir" else {})))

    expect(tab.get_by_role("alert")).to_contain_text(OUT_OF_DATE)
    assert column("select status from charges order by id") == ["pending", "paid", "pending"]


@pytest.mark.parametrize("changed", [1, 2])
def test_a_move_is_refused_if_another_tab_changed_either_charge_after_its_second_look(tab, changed):
    load(1)
    load(2)
    hear(paid(1, "60.00"))
    tab.goto("/cobrancas/1")
    dialog = look(tab, "Mover ou dividir", referencia="INV-2")

    other = tab.context.new_page()
    other.goto(f"/cobrancas/{changed}")
    do(other, "Registrar pagamento", **payment("10"))
    send(dialog)

    expect(tab.get_by_role("alert")).to_contain_text(OUT_OF_DATE)
    assert "transfer" not in dict(entries())


def test_an_accepted_difference_and_a_cancellation_are_taken_back(tab):
    load()
    hear(paid(1, "60.00"))
    tab.goto("/cobrancas/1")

    for opener, badge in [
        ("Aceitar a diferença", "Paga"),
        ("Desfazer a diferença aceita", "Paga em parte"),
        ("Cancelar cobrança", "Cancelada"),
        ("Reabrir cobrança", "Paga em parte"),
    ]:
        do(tab, opener)
        expect(tab.locator("h1")).to_have_text(f"INV-1 {badge}")


def test_an_agreement_replaces_several_charges_and_settles_them_when_paid(tab):
    for number in (1, 2, 3):
        load(number, customer="C-1")
    tab.goto("/cobrancas/1")

    dialog = fill(tab, "Substituir por acordo", referencia="INV-3")
    dialog.get_by_label("INV-2").check()
    send(dialog)
    expect(dialog.locator(".badge")).to_have_text(["Substituída", "Substituída", "Em aberto"])
    finish(dialog)

    hear(paid(3))
    tab.goto("/cobrancas/2")
    expect(tab.locator("h1")).to_have_text("INV-2 Quitada por acordo")


def test_a_payment_dated_in_the_future_is_given_its_true_day_on_its_own_page(tab):
    load()
    hear(paid(data_pagamento=day(9)))
    tab.goto("/pagamentos/1")

    finish(look(tab, "Atribuir a uma cobrança", referencia="INV-1", dia=str(day(-2))))
    assert (charge()[0], scalar("select data_pagamento from payments")) == ("paid", day(-2))


def near_miss():
    type_in(method="pix")
    hear(paid())


def like_refund():
    hear(paid())
    refund(1, "30.00")
    hear(paid(valor_estornado="30.00"))


def amount_changed():
    hear(paid())
    hear(paid(1, "110.00"))


def other_charge():
    hear(paid(9))
    assign(1, "INV-2")
    hear(paid(9, reference="INV-1"))


def split_refund():
    hear(paid(1, "200.00"))
    assign(1, "INV-2", "100.00")
    hear(paid(1, "200.00", valor_estornado="40.00"))


def unreadable():
    hear(Doubt(reason="unreadable", key="x", detail="Item ilegível."))


@pytest.mark.parametrize(
    ("doubt", "step", "answer", "fields", "received"),
    [
        (near_miss, fill, "É o mesmo pagamento", {}, [100, 0]),
        (near_miss, look, "É outro pagamento", {}, [200, 0]),
        (like_refund, fill, "É o mesmo estorno", {}, [70, 0]),
        (like_refund, fill, "É outro estorno", {}, [40, 0]),
        (amount_changed, fill, "Corrigir o valor", {}, [110, 0]),
        (other_charge, look, "Mover o pagamento", {}, [100, 0]),
        (split_refund, look, "Era de outra cobrança", {"origem": "INV-1"}, [60, 100]),
        (unreadable, fill, "Dispensar", {}, [0, 0]),
    ],
)
def test_a_doubt_is_answered_and_the_answer_is_taken_back(tab, doubt, step, answer, fields, received):
    load(1)
    load(2)
    doubt()
    path = f"/revisoes/{review_id(doubt.__name__)}"
    tab.goto(path)

    finish(step(tab, answer, **fields))
    sums = "select (select coalesce(sum(valor), 0) from transactions where charge_id = c.id) from charges c order by id"
    assert column(sums) == received

    tab.goto(path)
    if doubt.__name__ in ("other_charge", "split_refund"):  # A move is taken back by moving.
        expect(button(tab, "Desfazer a resposta")).to_have_count(0)
    else:
        do(tab, "Desfazer a resposta")
        expect(button(tab, answer)).to_be_visible()
