"""Return files through the real intake and settlement."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal
from io import BytesIO

import pytest

from app.core.errors import InvalidInput, SettingsError
from app.intake.return_files import import_return_file, load
from app.ledger.billing.charges import register
from app.ledger.billing.drafts import BoletoDraft, ChargeDraft, CustomerDraft
from app.ledger.recording.record import record
from app.ledger.review_queue import list_open, review_detail
from app.monitoring.metrics import metrics
from app.monitoring.problems import problems
from app.sandbox.return_files import Title, cnab_240, cnab_400
from app.sources import inter
from app.sources.reports import Paid
from tests.support import scalar, sql
from tests.support.ledger import resolve, settle_all

START = date(2026, 10, 1)
PAID_ON = date(2026, 10, 30)
NEXT_DAY = {"day": date(2026, 11, 3), "sequence": 2}


@pytest.fixture(autouse=True)
def ledger(audited, email_on, broker, configure):
    configure(SOURCES__MAIN__KIND="cnab", SOURCES__MAIN__START_DAY=START)


def bill(nosso_numero, valor="100.00", reference=None, external_id=None):
    boleto = BoletoDraft(
        source="main",
        valor=Decimal(valor),
        data_vencimento=PAID_ON,
        nosso_numero=nosso_numero and str(nosso_numero),
        external_id=external_id,
    )
    customer = CustomerDraft(reference="C-1", name="Ana Souza", email="ana@example.com")
    reference = reference or f"INV-{nosso_numero}"
    [result] = register([ChargeDraft(reference=reference, valor=Decimal(valor), customer=customer, boletos=(boleto,))])
    assert result.result == "created"


def imported(data, name="a.ret", **options):
    result = import_return_file(BytesIO(data), "main", name=name, by="test", **options)
    settle_all()
    return result


def counts(result):
    assert sum(result["counts"].values()) == result["titles"]
    return {outcome: count for outcome, count in result["counts"].items() if count}


def paid():
    return [reference for (reference,) in sql("select reference from charges where status = 'paid' order by id")]


def posted():
    return [str(valor) for (valor,) in sql("select valor from transactions order by id")]


def reviews():
    return sql("select reason, valor from reviews where closed_at is null order by id")


def written():
    tables = ("return_files", "reports", "payments", "reviews", "audit_log", "sources")
    return {table: scalar(f"select count(*) from {table}") for table in tables}


@pytest.mark.parametrize("file_first", [False, True])
def test_a_payment_heard_by_webhook_poll_and_file_posts_once(file_first):
    bill(81, external_id="bol_81")
    notice = Paid(key="pay_1", external_id="bol_81", valor_pago=Decimal(100), data_pagamento=date(2026, 10, 29))
    data = cnab_400([Title(81, paid="97.50", tarifa="2.50", credited=date(2026, 11, 3))])

    if file_first:
        imported(data)
    with ThreadPoolExecutor() as threads:
        origins = ["webhook", "webhook", "poll"]
        list(threads.map(lambda by: record("main", [notice], channel="api", origin=by, start_day=START), origins))
    settle_all()

    assert counts(imported(data)) == {"known": 1}
    assert (posted(), reviews()) == (["100.00"], [])
    assert sql("select type from events") == [("boleto.processado",)]
    assert scalar("select count(*) from deliveries where recipient = 'ana@example.com'") == 1
    assert sql("select tarifa, data_credito from payments") == [(Decimal("2.50"), date(2026, 11, 3))]


@pytest.mark.parametrize("file_first", [False, True])
@pytest.mark.parametrize("loaded", [None, "00700100001", "70010000"])
def test_inters_api_and_file_meet_although_only_one_gives_the_check_digit(loaded, file_first):
    bill(loaded, reference="INV-1")
    cobranca = {"codigoSolicitacao": "c-1", "seuNumero": "INV-1", "situacao": "RECEBIDO", "dataSituacao": "2026-10-30"}
    item = {"cobranca": cobranca | {"valorTotalRecebido": "100.00"}, "boleto": {"nossoNumero": "00700100001"}}
    data = inter_file("00700100001", "INV-1")

    if file_first:
        imported(data)
    record("main", inter._read(item), channel="api", origin="poll", start_day=START)
    imported(data)

    assert (paid(), posted(), reviews(), scalar("select count(*) from boletos")) == (["INV-1"], ["100.00"], [], 1)


def test_a_short_number_with_its_check_digit_does_not_pay_another_boleto():
    bill(1376)

    assert counts(imported(inter_file("00000001376"))) == {"held": 1}


def inter_file(number, seu_numero=""):
    texts = {71: number, 90: f"06301026{seu_numero:10}", 119: f"301026{10000:013}", 160: f"{10000:013}000000"}
    return cnab_400([Title(0, texts=texts)], bank="077")


def test_a_file_under_another_name_adds_nothing_and_the_next_days_payment_is_credit():
    bill(7, "200.00")
    data = cnab_400([Title(7, "200.00")])
    imported(data)
    before = written()

    again = imported(data, "copy.ret")
    assert (again["already_imported"], counts(again), written()) == (True, {"known": 1}, before)

    imported(cnab_400([Title(7, "200.00", day=date(2026, 11, 2))], **NEXT_DAY))
    assert posted() == ["200.00", "200.00"]
    assert scalar("select sum(credito) from allocations") == 200
    assert [valor for _, valor in reviews()] == [200]


def test_itau_states_the_amount_net_of_its_fee():
    bill(9)

    imported(cnab_400([Title(9, paid="97.50", tarifa="2.50")]))

    assert (paid(), posted(), reviews()) == (["INV-9"], ["100.00"], [])


def test_of_bradescos_02_09_and_17_only_17_pays():
    bill(11)
    titles = [Title(0, code=code, texts={71: "00000000011P"}) for code in ("02", "09", "17")]

    result = imported(cnab_400(titles, bank="237"))

    assert (paid(), posted()) == (["INV-11"], ["100.00"])
    assert [(group["outcome"], group["code"], group["meaning"], group["lines"]) for group in result["groups"]] == [
        ("paid", "17", "liquidação", [4]),
        ("ignored", "02", "entrada confirmada", [2]),
        ("ignored", "09", "baixa sem pagamento", [3]),
    ]


def test_santanders_check_digit_is_not_part_of_the_number():
    bill(137)
    bill(1376)

    imported(cnab_400([Title(1376)], bank="033"))

    assert paid() == ["INV-137"]


@pytest.mark.parametrize(("build", "qr_code"), [(cnab_400, "3pix.example.com/qr/1"), (cnab_240, "Y 0603pix")])
def test_a_qr_code_record_between_two_payments_hides_neither(build, qr_code):
    bill(1)
    bill(2)

    imported(build([Title(1), qr_code, Title(2)]))

    assert paid() == ["INV-1", "INV-2"]


def test_a_payment_is_dated_when_it_was_paid_and_a_zero_credit_date_is_unknown():
    bill(15)

    imported(cnab_400([Title(15, credited=None)], day=date(2026, 11, 3)))

    assert scalar("select data_transacao from transactions") == PAID_ON
    assert sql("select data_pagamento, data_credito from payments") == [(PAID_ON, None)]


def test_a_copy_in_another_encoding_adds_nothing():
    bill(16)
    latin_1 = cnab_400([Title(16)], header={12: "COBRANÇA"})

    assert counts(imported(latin_1)) == {"paid": 1}
    assert imported(latin_1.decode("latin-1").encode())["already_imported"]
    assert (posted(), reviews()) == (["100.00"], [])


def test_identical_lines_of_one_file_are_two_payments():
    bill(1)

    imported(cnab_400([Title(1), Title(1)]))

    assert posted() == ["100.00", "100.00"]


@pytest.mark.parametrize("difference", [{"day": date(2026, 11, 3)}, {"sequence": 2}])
def test_lines_repeated_in_another_file_post_nothing_and_open_one_review(difference):
    for number in (1, 2, 3):
        bill(number)
    imported(cnab_400([Title(1), Title(2)]))

    result = imported(cnab_400([Title(3), Title(1), Title(2, credited=date(2026, 11, 3))], **difference), "b.ret")

    assert counts(result) == {"paid": 1, "known": 2}
    assert "b.ret repete 2 pagamento(s)" in result["warnings"][0]
    assert (len(posted()), reviews()) == (3, [("repeated_lines", 200)])


def test_a_fuller_download_of_the_same_file_adds_only_what_was_missing_and_closes_the_review():
    bill(1)
    bill(2)
    whole = cnab_400([Title(1), Title(2)])
    header, first, _, trailer = whole.splitlines(keepends=True)

    assert "podem faltar pagamentos" in imported(header + first + trailer)["warnings"][0]
    imported(cnab_400([Title(3, code="02"), Title(4, code="02")], sequence=2))
    assert reviews() == [("unreadable", None)]
    assert counts(imported(whole)) == {"known": 1, "paid": 1}
    assert (paid(), reviews()) == (["INV-1", "INV-2"], [])


def test_every_line_is_accounted_for_and_a_dry_run_says_the_same_but_writes_nothing():
    for number in (1, 2, 4):
        bill(number)
    data = cnab_400([Title(1), Title(2, day=date(2026, 9, 1)), Title(3), Title(4, code="69"), Title(5, code="02"), "3"])
    before = written()

    preview = imported(data, dry_run=True)
    assert written() == before
    result = imported(data)

    assert counts(result) == {"paid": 1, "history": 1, "held": 1, "review": 1, "ignored": 1}
    assert (result["other_lines"], result["groups"]) == (3, preview["groups"])


def test_reversals_cheques_unknown_codes_and_zero_amounts_move_no_money_and_are_asked_about_once():
    bill(1)
    imported(cnab_400([Title(1)]))
    titles = [Title(1, code="69"), Title(2, code="65"), Title(3, code="99"), Title(4, paid="0")]

    assert counts(imported(cnab_400(titles, **NEXT_DAY))) == {"review": 4}
    imported(cnab_400(titles, sequence=3))

    assert (paid(), posted(), reviews()) == (["INV-1"], ["100.00"], [("bank_code", 100)] * 4)


def test_a_reversal_is_resolved_by_refunding_the_payment_that_it_names():
    bill(1)
    bill(2)
    imported(cnab_400([Title(1), Title(2)]))
    imported(cnab_400([Title(2, code="69"), Title(1, code="10")], **NEXT_DAY))
    reversal, write_off = (review_detail(review["id"]) for review in list_open())

    assert (reversal["reference"], reversal["actions"]) == ("INV-2", ["refund", "dismiss"])
    assert [report["evidence"]["code"] for report in reversal["evidence"]] == ["69", "06"]
    assert (write_off["reference"], write_off["payment_id"]) == ("INV-1", None)

    resolve("refund", reversal["id"], valor=Decimal(100), note="Cheque devolvido.")
    settle_all()

    assert (paid(), posted()) == (["INV-1"], ["100.00", "100.00", "-100.00"])


def test_a_file_of_history_announces_nothing_not_even_its_reviews():
    bill(1)
    day = date(2026, 9, 1)

    imported(cnab_400([Title(1, day=day), Title(2, day=day, code="69")], day=day))

    assert sql("select type, history from events order by type") == [
        ("boleto.processado", True),
        ("revisao.aberta", True),
    ]


def test_a_reference_matches_alone_unless_it_fills_its_field():
    bill(None, reference="INV-1")
    bill(None, reference="INV-123456")

    result = imported(cnab_400([Title(1, seu_numero="INV-1"), Title(2, seu_numero="INV-123456")]))

    assert (counts(result), paid()) == ({"paid": 1, "held": 1}, ["INV-1"])


def test_a_fault_in_the_last_page_keeps_the_first_from_being_written(monkeypatch):
    monkeypatch.setattr(load, "PAGE_SIZE", 1)
    before = written()

    with pytest.raises(InvalidInput, match="Linha 4"):
        imported(cnab_400([Title(1), Title(2), Title(3, texts={260: "?"})]))

    assert written() == before


def test_an_interrupted_import_is_reported_until_the_next_finishes_it(monkeypatch):
    bill(1)
    bill(2)
    data = cnab_400([Title(1), Title(2)])
    monkeypatch.setattr(load, "PAGE_SIZE", 1)

    def dying(source, reports, **options):
        if reports[0].nosso_numero == "2":
            raise KeyboardInterrupt
        return record(source, reports, **options)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(load, "record", dying)
        imported(data)

    assert problems(metrics()) == []
    sql("update return_files set created_at = now() - interval '16 min'")
    [problem] = problems(metrics())
    assert "Import a.ret again" in problem.advice

    assert counts(imported(data)) == {"known": 1, "paid": 1}
    assert problems(metrics()) == []
    assert (posted(), reviews()) == (["100.00", "100.00"], [])


def test_a_file_imported_twice_at_once_posts_once():
    for number in range(1, 21):
        bill(number)
    data = cnab_400(Title(number) for number in range(1, 21))

    with ThreadPoolExecutor() as threads:
        list(
            threads.map(
                lambda name: import_return_file(BytesIO(data), "main", name=name, by="test"), ["a.ret", "b.ret"]
            )
        )
    settle_all()

    assert (len(posted()), reviews()) == (20, [])


@pytest.mark.parametrize("known_by", ["its earlier files", "its settings"])
@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (cnab_400([Title(10)], bank="033"), {}, r"Santander \(033\), e não Itaú \(341\)"),
        (cnab_400([Title(10)], bank="033"), {"bank": "033"}, "outro banco"),
        (cnab_400([Title(10)], bank="033"), {"bank": "341"}, "outro banco"),
        (cnab_400([Title(1)], account=999), {}, "da conta 730/999, e a fonte main é da conta 730/12345"),
    ],
    ids=["bank", "bank named", "bank misnamed", "account"],
)
def test_a_source_refuses_a_file_of_another_bank_or_account(configure, known_by, data, options, message):
    if known_by == "its settings":
        configure(SOURCES__MAIN__BANK="341", SOURCES__MAIN__ACCOUNT="0730/12345-6")
    else:
        imported(cnab_400([Title(5, code="02")]))
    before = written()

    with pytest.raises(InvalidInput, match=message):
        imported(data, **options)

    assert written() == before
    assert counts(imported(cnab_240([Title(1, code="02")], bank="341"))) == {"ignored": 1}


def test_a_file_that_mixes_accounts_needs_the_setting(configure):
    data = cnab_400([Title(1, code="02"), Title(2, code="02", texts={24: "00999"})])

    with pytest.raises(InvalidInput, match="SOURCES__MAIN__ACCOUNT=730/12345"):
        imported(data)
    configure(SOURCES__MAIN__ACCOUNT="730/12345")

    assert counts(imported(data)) == {"ignored": 2}


def test_unicred_is_named_once_and_then_remembered():
    bill(1)
    bill(2)

    def unicred(number):
        return cnab_400([Title(0, texts={46: f"{number:016}9" + " " * 12})], bank="001", sequence=number)

    imported(unicred(1), bank="136")
    imported(unicred(2))

    assert paid() == ["INV-1", "INV-2"]


def test_a_bank_with_no_layout_is_a_wrong_setting(configure):
    configure(SOURCES__MAIN__BANK="itau")

    with pytest.raises(SettingsError, match="SOURCES__MAIN__BANK must be one of 001, "):
        imported(cnab_400([]))


def test_the_command_goes_on_past_a_refused_file_and_exits_with_failure(liquida, tmp_path):
    bill(1)
    (tmp_path / "cut.ret").write_bytes(cnab_400([Title(1)])[:600])
    (tmp_path / "good.ret").write_bytes(cnab_400([Title(1)]))

    done = liquida("cnab", "import", "cut.ret", "good.ret", "--source", "main", "--json")

    assert done.returncode == 1
    assert done.stderr.startswith("cut.ret: Linha 2: ")
    assert [result.get("counts", {}).get("paid") for result in done.json()] == [None, 1]
