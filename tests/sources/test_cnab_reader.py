import io
import tracemalloc
import unicodedata
from datetime import date

import pytest

from app.core.errors import InvalidInput
from app.sandbox.return_files import Title, cnab_240, cnab_400
from app.sources.cnab import lines
from app.sources.cnab.reader import read_heading, read_return_file

TITLES = [Title(137, "150.25", due=date(2026, 10, 28)), Title(138, code="02"), Title(139, "80.00", seu_numero="INV-9")]
BOTH = pytest.mark.parametrize("build", [cnab_240, cnab_400])


def read(data, bank=None):
    return read_return_file(io.BytesIO(data), bank)


def payments(data):
    titles = read(data).titles()
    return [(title.nosso_numero, str(title.valor_pago)) for title in titles if title.occurrence.effect == "payment"]


def edited(data, number, edit):
    """`edit` takes a line and gives the lines that replace it."""
    rows = data.splitlines(keepends=True)
    rows[number - 1 : number] = edit(rows[number - 1])
    return b"".join(rows)


def trimmed(data):
    return b"\n".join(line.rstrip() for line in data.splitlines())


@BOTH
@pytest.mark.parametrize(
    "saved",
    [
        trimmed,
        lambda data: data.replace(b"\r\n", b"\r"),
        lambda data: data.replace(b"\r\n", b"\r\r\n"),
        lambda data: data.replace(b"\r\n", b"  \n"),
        lambda data: b"\r\n" + data + b"\r\n\x1a",
        lambda data: data.rstrip() + b"\x1a",
        lambda data: data.decode("latin-1").encode("utf-8-sig"),
        lambda data: data.decode("latin-1").encode("utf-16"),
        lambda data: unicodedata.normalize("NFD", data.decode("latin-1")).encode(),
    ],
)
def test_a_file_reads_alike_however_it_was_saved(build, saved):
    data = build(TITLES, header={47: "AÇÃO", 103: "É"})

    assert payments(saved(data)) == [("137", "150.25"), ("139", "80.00")]
    assert read(saved(data)).digest == read(data).digest


@BOTH
def test_a_file_cut_anywhere_before_its_trailer_is_refused(build):
    data = build(TITLES)

    for size in range(0, len(data) - len(data.splitlines()[-1]) - 1, 7):
        with pytest.raises(InvalidInput, match=r"^Linha \d+: "):
            read(data[:size])


@pytest.mark.parametrize(("build", "number"), [(cnab_400, 2), (cnab_240, 3), (cnab_240, 4)])
@pytest.mark.parametrize(
    "shift", [lambda line, at: line[:at] + b"0" + line[at:], lambda line, at: line[:at] + line[at + 1 :]]
)
def test_a_title_shifted_at_any_column_is_refused(build, number, shift):
    data = build(TITLES)

    for at in range(len(data.splitlines()[0])):
        with pytest.raises(InvalidInput, match=f"^Linha [{number - 1}{number}]: "):
            read(edited(data, number, lambda line, at=at: [shift(line, at)]))


@pytest.mark.parametrize(("number", "at"), [(3, 20), (4, 80)])
def test_a_shift_is_seen_by_its_dates_where_blanks_were_trimmed(number, at):
    data = edited(trimmed(cnab_240(TITLES)), number, lambda line: [line[:at] + b"0" + line[at:]])

    with pytest.raises(InvalidInput, match=f"Linha {number}: as colunas estão deslocadas"):
        read(data)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "vazio"),
        (b"%PDF-1.7\n\xff\x81", "Linha 1: não é o cabeçalho"),
        (cnab_400(TITLES, header={1: "01REMESSA"}), "remessa"),
        (cnab_240(TITLES, header={143: "1"}), "remessa"),
        (cnab_240([], header={143: "5"}), "pré-crítica"),
        (cnab_240(["J 00"]), "Linha 3: não é um retorno de cobrança"),
        (cnab_400(TITLES, bank="021"), r"não lê o CNAB 400 de Banestes \(021\)"),
        (cnab_240(TITLES, bank="422"), r"não lê o CNAB 240 de Safra \(422\)"),
        (cnab_240(TITLES, bank="077"), r"CNAB 240 de Inter \(077\); peça ao banco o retorno em CNAB 400"),
        (cnab_400(TITLES) * 2, "Linha 5: há linhas depois do trailer"),
        (edited(cnab_240(TITLES), 4, lambda line: []), "Linha 3: o segmento T não é seguido"),
        (edited(cnab_240(TITLES), 3, lambda line: []), "Linha 3: o segmento U não vem"),
        (cnab_400([Title(1, texts={260: "O"})]), "Linha 2: não foi possível ler o valor pago"),
        (cnab_400([Title(1, texts={65: "²"})]), "Linha 2: o nosso número está ilegível"),
        (cnab_240([Title(1, "9999999999999.00")]), "Linha 3: há um valor grande demais"),
        (cnab_240(TITLES) * 2, "Linha 10: há linhas depois do trailer"),
        (edited(cnab_400(TITLES), 3, lambda line: [b"1" * 200_000]), "Linha 3: a linha é longa demais"),
        (b"\n" * 1_000_000, "mais linhas"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(data, message):
    with pytest.raises(InvalidInput, match=message):
        read(data)


def test_a_header_that_lost_its_padding_is_known_by_the_batch_after_it():
    data = edited(trimmed(cnab_240(TITLES)), 1, lambda line: [line[:100] + line[116:]])

    assert len(payments(data)) == 2
    assert read(data).date is None


def test_a_file_past_the_size_limit_is_refused(monkeypatch):
    monkeypatch.setattr(lines, "MAX_BYTES", 1000)

    with pytest.raises(InvalidInput, match="limite"):
        read(cnab_400(TITLES))


def test_unicred_under_banco_do_brasils_code_is_read_only_when_named():
    data = cnab_400([Title(0, texts={46: "00000000000001379" + " " * 12})], bank="001")

    with pytest.raises(InvalidInput, match=r"Unicred \(136\), informe esse banco"):
        read(data)
    assert next(read(data, "136").titles()).nosso_numero == "137"


@pytest.mark.parametrize(
    ("title", "meaning"),
    [
        (Title(1, paid="0", tarifa="2.10"), "sem valor pago"),
        (Title(1, texts={254: " " * 13}), "sem valor pago"),
        (Title(1, code="  "), "desconhecido"),
        (Title(1, code="Z9"), "desconhecido"),
    ],
)
def test_a_line_that_may_be_money_is_left_to_a_person(title, meaning):
    [title] = read(cnab_400([title])).titles()

    assert title.occurrence.effect == "review"
    assert meaning in title.occurrence.meaning


@pytest.mark.parametrize(
    ("field", "seu_numero", "may_be_cut"),
    [
        ("INV-81", "INV-81", False),
        ("    INV-81", "INV-81", False),
        ("INV-810000", "INV-810000", True),
        ("0" * 10, None, False),
    ],
)
def test_a_seu_numero_that_fills_its_field_may_have_been_cut(field, seu_numero, may_be_cut):
    [title] = read(cnab_400([Title(1, seu_numero=field)])).titles()

    assert (title.seu_numero, title.seu_numero_may_be_cut) == (seu_numero, may_be_cut)


@pytest.mark.parametrize("day", ["000000", "      ", "310226"])
def test_a_payment_with_no_day_is_read_without_one(day):
    [title] = read(cnab_400([Title(1, texts={111: day})])).titles()

    assert (title.occurrence.effect, title.data_pagamento) == ("payment", None)


@pytest.mark.parametrize(
    "data",
    [
        edited(cnab_240([Title(1)]), 3, lambda line: [line.rstrip() + b"\r\n"]),
        edited(cnab_400([Title(1), "3pix.example.com"]), 3, lambda line: [line[:9] + b"qr" + line[9:]]),
        cnab_400([Title(0, texts={63: "       1"})]),
    ],
    ids=["one line trimmed", "a long QR code", "a number padded with blanks"],
)
def test_a_flaw_that_hides_nothing_refuses_nothing(data):
    assert payments(data) == [("1", "100.00")]


def test_a_title_pushed_into_another_type_is_not_skipped():
    with pytest.raises(InvalidInput, match="Linha 2: as colunas estão deslocadas"):
        read(edited(cnab_400(TITLES), 2, lambda line: [b"3" + line]))


def test_identical_lines_are_both_read_even_under_one_record_number():
    assert payments(edited(cnab_400([Title(1)]), 2, lambda line: [line, line])) == [("1", "100.00")] * 2


@pytest.mark.parametrize(
    ("build", "digest"),
    [
        (cnab_240, "c9ec6656f6c7d10d91d93c5a126e91228cd3a84a19b5ce8162e11f5763006acc"),
        (cnab_400, "273a3993ea8497b31975ee37f20e86b46dc53fca26ba276a12372e1cb37b9d5f"),
    ],
)
def test_the_digest_that_recognises_earlier_imports_does_not_change(build, digest):
    assert read(build(TITLES)).digest == digest


@pytest.mark.parametrize(("build", "other_lines"), [(cnab_240, 4), (cnab_400, 2)])
def test_the_titles_are_counted_and_can_be_read_again(build, other_lines):
    file = read(build(TITLES))

    assert (file.title_count, file.other_lines, file.company) == (3, other_lines, "EMPRESA EXEMPLO LTDA")
    assert [title.nosso_numero for title in file.titles()] == ["137", "138", "139"]
    assert [title.nosso_numero for title in file.titles()] == ["137", "138", "139"]


def test_a_file_that_is_cut_after_its_check_does_not_pass_for_whole():
    data = io.BytesIO(cnab_400(TITLES))
    file = read_return_file(data)
    data.truncate(402 * 2)

    with pytest.raises(InvalidInput, match="mudou enquanto era lido"):
        list(file.titles())


def test_memory_does_not_grow_with_the_file():
    data = edited(cnab_400(TITLES), 2, lambda line: [line] * 20_000)
    read(cnab_400(TITLES))  # What the first reading imports is not the file's.

    tracemalloc.start()
    try:
        count = sum(1 for _ in read(data).titles())
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert count == 20_002
    assert peak < len(data) / 4


def test_a_file_whose_titles_name_two_accounts_says_so():
    file = read(cnab_400([Title(1), Title(2, texts={24: "54321"}), Title(3)]))

    assert (file.account, file.mixes_accounts) == ("730/12345", True)
    assert not read(cnab_400(TITLES)).mixes_accounts


def test_the_header_alone_tells_the_bank_the_format_and_the_files_turn():
    assert read_heading(io.BytesIO(cnab_400(TITLES, sequence=7)[:500])) == ("341", "400", date(2026, 11, 2), 7)
    with pytest.raises(InvalidInput, match="Linha 1: não é o cabeçalho"):
        read_heading(io.BytesIO(b"reference,valor"))


def test_the_command_needs_no_settings(liquida, configure, tmp_path):
    configure(DATABASE_URL=None, AMQP_URL=None, SECRET_KEY=None)
    (tmp_path / "a.ret").write_bytes(cnab_400(TITLES))

    shown = liquida("cnab", "read", "a.ret", "--json").json()
    missing = liquida("cnab", "read", "b.ret")

    assert (shown["bank"], shown["layout"], len(shown["payments"]), len(shown["ignored"])) == ("341", "400", 2, 1)
    expected = {"line": 2, "nosso_numero": "137", "valor": "150.25", "valor_pago": "150.25", "tarifa": "0.00"}
    assert shown["payments"][0].items() >= (expected | {"data_pagamento": "2026-10-30", "data_credito": None}).items()
    assert (missing.returncode, missing.stdout) == (1, "")
    assert missing.stderr.startswith("Não foi possível abrir b.ret")
