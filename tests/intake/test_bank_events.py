"""Every line of a return file means something: a fee, a refusal, a change, or where a boleto stands."""

import pytest

from app.ledger.story import charge_story
from app.sandbox.return_files import Title, cnab_240
from tests.support import column, scalar, sql
from tests.support.ledger import cancel, charge, day, figures, load, reviews
from tests.support.return_files import bradesco, import_file, title
from tests.support.sheets import counts, row, run, warnings_of

pytestmark = pytest.mark.usefixtures("audited", "email_on", "broker", "cnab_source")


def owe(n=1, **options):
    load(n, external_id=None, **options)


def standing():
    status = charge_story(1).boletos[0]["bank_status"]
    return status and (status["kind"], status["detail"])


def test_every_fee_reaches_the_report_on_the_day_that_it_was_charged_and_only_once():
    owe()
    titles = [title(1, "02", -5, tarifa="1.80"), title(1, "06", -1), title(1, "28", -1, tarifa="2.50")]
    titles += [title(0, "28", -1, tarifa="0.70"), title(0, "28", -1, tarifa="0.70"), title(9, "16", -1, tarifa="0.10")]

    assert import_file(bradesco(*titles))["tarifa"] == "5.80"
    import_file(bradesco(*titles, title(2, "02")))

    assert figures("tarifa", "net", since=-5, until=-5) == ("1.80", "-1.80")
    assert figures("gross", "tarifa", "net", since=-1, until=-1) == ("100.00", "4.00", "96.00")
    assert figures("tarifa", by="credit") == ("5.80",)


def test_a_fee_that_another_file_repeats_is_counted_once_and_asked_about():
    import_file(bradesco(title(0, "28", tarifa="2.50")))
    import_file(bradesco(title(0, "28", tarifa="2.50"), sequence=2))

    assert (figures("tarifa"), reviews()) == (("2.50",), [("repeated_lines", "2.50")])


@pytest.mark.parametrize("loaded_first", [True, False])
def test_a_rejection_shows_on_its_boleto_with_its_reason_and_someone_is_told(loaded_first):
    if loaded_first:
        owe()
    imported = import_file(bradesco(title(1, "03", reason="48")))
    owe()

    assert standing() == ("rejected", "entrada rejeitada: CEP inválido (48)")
    assert sql("select reason, charge_id from reviews where closed_at is null") == [("rejected", 1)]
    assert column("select type from events where not history") == ["revisao.aberta"]
    assert "Rejeições do banco: 1" in imported["warnings"][0]


@pytest.mark.parametrize("code", ["02", "06"])
@pytest.mark.parametrize("in_order", [True, False])
def test_a_rejection_needs_nobody_once_the_boleto_is_registered_or_paid(code, in_order):
    owe()
    files = [bradesco(title(1, "03", -2)), bradesco(title(1, code), sequence=2)]

    for data in files if in_order else reversed(files):
        import_file(data)

    assert (reviews(), standing()) == ([], ("registered", "entrada confirmada") if code == "02" else None)


@pytest.mark.parametrize(("code", "kind"), [("09", "written_off"), ("23", "at_notary"), ("28", "registered")])
def test_the_last_word_is_the_latest_that_says_where_the_boleto_stands(code, kind):
    owe()
    import_file(bradesco(title(1, code), title(1, "02", -3)))

    assert (standing()[0], charge()) == (kind, ("pending", "100.00"))


@pytest.mark.parametrize("days", [-7, -60, 75, 300])
@pytest.mark.parametrize("one_file", [True, False])
def test_a_due_date_that_the_bank_changed_is_changed_and_its_payment_settles(days, one_file):
    owe()
    titles = [title(1, code, due=day(5 + days)) for code in ("14", "06")]

    for place, its in enumerate([titles] if one_file else [titles[:1], titles[1:]], 1):
        import_file(bradesco(*its, sequence=place))

    assert (charge()[0], scalar("select data_vencimento from boletos")) == ("paid", day(5 + days))


def test_an_older_change_that_is_imported_later_does_not_win():
    owe()
    import_file(bradesco(title(1, "14", due=day(60)), sequence=2))
    import_file(bradesco(title(1, "14", -9, due=day(30))))

    assert scalar("select data_vencimento from boletos") == day(60)


def test_a_change_for_another_face_value_and_due_date_is_not_this_boletos():
    owe()
    import_file(bradesco(title(1, "14", valor="70.00", due=day(60))))

    assert (scalar("select data_vencimento from boletos"), standing()) == (day(5), None)


@pytest.mark.parametrize("valor", ["80.00", "120.00"])
def test_a_face_value_that_the_bank_changed_is_what_the_charge_asks(valor):
    owe()
    data = cnab_240([Title(1, valor, day(), code, due=day(5)) for code in ("61", "06")])

    assert [group["effect"] for group in import_file(data, dry_run=True)["groups"]] == ["settles", None]
    import_file(data)

    assert (sql("select valor::text, status from charges"), reviews()) == ([(valor, "paid")], [])


def test_a_sheet_that_still_has_the_old_terms_does_not_bring_them_back():
    stale = row(1, valor="100,00", data_vencimento=str(day(5)))
    run(stale)
    import_file(cnab_240([Title(1, "80.00", day(), "61", due=day(5)), Title(1, "80.00", day(), "14", due=day(40))]))

    again = run(stale)

    assert (counts(again), charge()) == ((0, 0, 1, []), ("pending", "80.00"))
    assert "O banco alterou" in warnings_of(again)[2]
    assert counts(run(stale | {"data_vencimento": str(day(50))})) == (0, 1, 0, [])


@pytest.mark.parametrize(("loaded_due", "status"), [(5, "pending"), (35, "paid")])
def test_sicoobs_second_instalment_never_pays_the_first(loaded_due, status):
    owe(77, due=day(loaded_due))

    import_file(cnab_240([Title(77, day=day(), due=day(35), texts={48: "02"})]))

    assert (charge("INV-77")[0], len(reviews())) == (status, status == "pending")


def test_a_number_that_was_loaded_with_its_convenio_matches():
    owe(nosso_numero="12345670000000081")

    import_file(cnab_240([Title(0, day=day(), texts={38: "12345670000000081   "})], bank="001"))

    assert charge()[0] == "paid"


@pytest.mark.parametrize("page_size", [1, 1000])
def test_a_preview_says_what_each_payment_will_do_and_to_whom(monkeypatch, page_size):
    monkeypatch.setattr("app.intake.return_files.load.PAGE_SIZE", page_size)
    for n in range(1, 6):
        owe(n)
    cancel("INV-4")
    titles = [title(1), title(2, paid="60.00"), title(3), title(3, on=-1), title(4), title(5, paid="130.00")]
    data = bradesco(*titles, title(9), title(8, on=-500))

    preview = import_file(data, dry_run=True)["groups"]

    shown = {
        (group["outcome"], group["effect"]): [(each["reference"], each["difference"]) for each in group["examples"]]
        for group in preview
    }
    assert shown == {
        ("paid", "settles"): [("INV-1", None), ("INV-3", None)],
        ("paid", "short"): [("INV-2", "40.00")],
        ("paid", "second_payment"): [("INV-3", "100.00")],
        ("paid", "cancelled_charge"): [("INV-4", "100.00")],
        ("paid", "overpaid"): [("INV-5", "30.00")],
        ("held", "unmatched"): [(None, None)],
        ("history", "unmatched"): [(None, None)],
    }
    assert preview[0]["examples"][0]["payer"] == "Ana Souza"
    assert import_file(data)["groups"] == preview
    assert {reason for reason, _ in reviews()} == {effect for _, effect in shown} - {"settles"}


def test_a_payment_with_no_day_is_a_doubt():
    owe()

    import_file(bradesco(Title(0, day=None, texts={71: f"{1:011}0"})))

    assert "sem data" in scalar("select detail from reviews")


@pytest.mark.parametrize("old_due", [-300, -60])
@pytest.mark.parametrize("file_first", [True, False])
def test_an_old_boletos_change_and_payment_never_reach_the_one_that_reuses_its_number(old_due, file_first):
    data = bradesco(*(title(1, code, old_due, due=day(old_due)) for code in ("14", "06")))
    if file_first:
        import_file(data)
    else:
        run(row(9, nosso_numero="1", valor="100,00", data_vencimento=str(day(old_due - 10)), situação="Pago"))
    owe()
    import_file(data)

    assert (charge(), scalar("select count(*) from deliveries")) == (("pending", "100.00"), 0)


def test_a_rejection_with_only_a_reference_finds_its_charge_when_that_arrives():
    import_file(bradesco(title(0, "03", seu_numero="INV-1")))
    owe()

    assert standing()[0] == "rejected"
