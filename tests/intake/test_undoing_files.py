"""Undoing a return file takes back what only that file reported."""

from decimal import Decimal

import pytest

from app.core.errors import Conflict
from app.intake.return_files import list_files
from app.ledger.corrections import files
from app.monitoring.metrics import metrics
from app.monitoring.problems import problems
from app.sandbox.return_files import Title, cnab_240
from app.sources.reports import Reversed
from tests.support import column, scalar, sql
from tests.support.ledger import (
    NOTE,
    assign,
    charge,
    day,
    entries,
    events,
    figures,
    hear,
    load,
    paid,
    refund,
    resolve,
    reviews,
    settle_all,
    type_in,
)
from tests.support.return_files import bradesco, import_file, title
from tests.support.sheets import row, run

pytestmark = pytest.mark.usefixtures("audited", "email_on", "broker", "cnab_source")

NOTHING = ("0", "0.00", "0.00", "0.00")


def undo(imported):
    undone = files.undo_file("ana", imported["id"], NOTE)
    settle_all()
    return undone


def totals():
    return figures("payments", "gross", "tarifa", "refunds")


def boletos():
    return sql(
        "select charge_id, nosso_numero, valor, data_vencimento, status from boletos where charge_id > 0 order by id"
    )


@pytest.mark.parametrize("page", [2, 200])
def test_all_that_a_file_did_leaves_the_report_and_comes_back_if_it_is_imported_again(monkeypatch, page):
    monkeypatch.setattr(files, "PAGE", page)
    for n in range(1, 5):
        load(n)
    before = boletos()
    titles = [
        title(1, tarifa="1.00"),
        title(2, paid="60.00"),
        title(3, "03", tarifa="2.00"),
        title(4, "14", due=day(90)),
    ]
    data = bradesco(*titles, title(1), title(8), title(9, "16"))
    imported = import_file(data)
    after = totals(), reviews()

    assert undo(imported) == (4, Decimal(360), Decimal(3))

    assert (totals(), reviews(), boletos(), charge()) == (NOTHING, [], before, ("pending", "100.00"))
    assert (scalar("select sum(valor) from transactions"), len(entries())) == (0, 6)
    assert "boleto.estornado" in events()
    assert [(file["status"], file["undone_by"]) for file in list_files()] == [("undone", "ana")]

    assert not import_file(data)["already_imported"]
    assert (totals(), reviews()) == after


def test_its_account_is_forgotten_unless_another_file_has_it():
    first, second = (import_file(bradesco(title(n), company=999, sequence=n)) for n in (1, 2))

    undo(first)
    with pytest.raises(Conflict, match="conta"):
        import_file(bradesco(title(1)))
    undo(second)

    assert import_file(bradesco(title(1)))["is_new_account"]


def test_what_another_file_reported_too_stands_until_that_one_is_undone():
    load(1)
    load(2)
    first = import_file(bradesco(title(1, tarifa="1.00"), title(2)))
    second = import_file(bradesco(title(1, tarifa="1.00"), sequence=2))

    assert undo(first).payments == 1
    assert (totals(), charge()[0]) == (("1", "100.00", "1.00", "0.00"), "paid")
    undo(second)

    assert (totals(), reviews()) == (NOTHING, [])


@pytest.mark.parametrize("file_first", [True, False])
def test_a_payment_that_the_api_reported_too_stands_as_the_api_told_it(file_first):
    load()
    if not file_first:
        hear(paid(tarifa="0.99"))
    imported = import_file(bradesco(title(1, tarifa="2.50", credited=day(1))))
    hear(paid(tarifa="0.99"))

    assert undo(imported).payments == 0

    assert (totals(), charge()[0]) == (("1", "100.00", "0.99", "0.00"), "paid")
    assert sql("select data_credito, file_key from payments") == [(None, None)]


@pytest.mark.parametrize("method", ["boleto", "pix"])
def test_a_typed_payment_that_it_had_replaced_is_as_typed_again(method):
    load()
    type_in(on=-2, method=method)
    imported = import_file(bradesco(title(1, tarifa="2.50")))
    if method == "pix":
        resolve("dismiss")

    undo(imported)

    assert (totals(), charge()[0]) == (("1", "100.00", "0.00", "0.00"), "paid")
    assert sql("select method, data_pagamento from payments where hold is null") == [(method, day(-2))]


def test_a_payment_that_no_worker_had_posted_yet_mails_nobody():
    load()

    undo(import_file(bradesco(title(1)), settled=False))

    assert (entries(), events(), boletos()[0][-1]) == ([], [], "pendente")


def test_a_receipt_that_has_not_gone_out_is_cancelled():
    load()

    undo(import_file(bradesco(title(1))))

    assert column("select status from deliveries") == ["cancelled"]


def test_a_payment_that_was_assigned_split_and_refunded_leaves_every_charge():
    load(1)
    load(2)
    before = boletos()
    imported = import_file(bradesco(title(9, valor="250.00")))
    assign(1, "INV-1")
    assign(1, "INV-2", "100.00")
    refund(1, "50.00", reference="INV-1")

    undo(imported)

    assert (totals(), reviews(), boletos()) == (NOTHING, [], before)


def test_the_keys_and_boletos_that_a_file_taught_are_forgotten():
    load(1, nosso_numero=None)
    load(2)
    before = boletos()

    undo(import_file(bradesco(title(71, seu_numero="INV-1", due=day(7)), title(72, seu_numero="INV-2"))))

    assert boletos() == before


def test_a_face_value_that_it_changed_is_back_on_the_charge():
    load()

    undo(import_file(cnab_240([Title(1, "80.00", day(), code, due=day(5)) for code in ("61", "06")])))

    assert charge() == ("pending", "100.00")


def test_a_providers_reversal_of_its_payment_waits_again():
    load()
    data = bradesco(title(1))
    imported = import_file(data)
    hear(Reversed(key="pay_1", external_id="bol_1", day=day()))

    undo(imported)
    assert totals() == NOTHING
    import_file(data)

    assert totals() == ("1", "100.00", "0.00", "100.00")


def test_an_interrupted_undo_is_reported_and_keeps_the_file_out_until_it_is_finished(monkeypatch):
    data = bradesco(title(1), title(2), title(3))
    imported = import_file(data)
    sql("update return_files set created_at = now() - interval '1 h'")
    monkeypatch.setattr(files, "PAGE", 2)
    files._undo_page(files.Caller("ana"), imported["id"], NOTE)

    assert "cnab undo 1" in {problem.key: problem.advice for problem in problems(metrics())}["interrupted:1"]
    with pytest.raises(Conflict, match="começou a ser desfeito"):
        import_file(data)
    undo(imported)

    assert (totals(), problems(metrics())) == (NOTHING, [])
    with pytest.raises(Conflict, match="já foi desfeito"):
        undo(imported)


@pytest.mark.parametrize("named", ["1", "a.ret", "copy/b.ret"])
def test_the_commands_list_a_file_and_undo_it_by_id_name_or_contents(liquida, tmp_path, named):
    load()
    import_file(data := bradesco(title(1, tarifa="2.50")))
    (tmp_path / "copy").mkdir()
    (tmp_path / "copy/b.ret").write_bytes(data)

    [listed] = liquida("cnab", "list", "--json").json()
    done = liquida("cnab", "undo", named, "--source", "main", "--note", "Era de outra conta.")

    assert [listed[name] for name in ("name", "imported_by", "valor", "tarifa")] == ["a.ret", "test", "100.00", "2.50"]
    assert "1 payment(s), of 100.00 in all, and 2.50 of fees" in done.stdout
    assert totals() == NOTHING


@pytest.mark.parametrize("later", [("60.00", "61"), ("80.00", "06")])
@pytest.mark.parametrize("order", [1, -1])
def test_a_face_value_comes_back_in_whichever_order_its_files_are_undone(later, order):
    load()
    titles = [Title(1, valor, day(), code, due=day(5)) for valor, code in (("80.00", "61"), later)]
    imported = [import_file(cnab_240([each], sequence=n)) for n, each in enumerate(titles, 1)]

    for file in imported[::order]:
        undo(file)

    assert charge() == ("pending", "100.00")


def test_what_only_the_file_added_to_a_payment_leaves_the_charge_that_it_was_passed_on_to():
    run(row(1, valor="100,00", data_vencimento=str(day(5)), situação="Pago"))
    load(2)
    imported = import_file(bradesco(title(1, paid="150.00")))
    assign(1, "INV-2", "50.00")

    undo(imported)

    assert (charge(), charge("INV-2")) == (("paid", "0.00"), ("pending", "100.00"))


@pytest.mark.parametrize("code", ["02", "06"])
def test_a_rejection_that_it_had_answered_is_open_again(code):
    load()
    import_file(bradesco(title(1, "03", -1)))

    undo(import_file(bradesco(title(1, code), sequence=2)))

    assert reviews() == [("rejected", "None")]


def test_what_a_held_payment_taught_its_boleto_once_that_arrived_is_forgotten():
    imported = import_file(bradesco(title(71, seu_numero="INV-1", due=day(7))))
    load(nosso_numero=None)

    undo(imported)

    assert boletos() == [(1, None, Decimal(100), day(5), "pendente")]
