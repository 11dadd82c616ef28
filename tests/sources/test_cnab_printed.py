import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.sources.cnab import printed
from app.sources.cnab.banks import LAYOUTS, NAMES
from app.sources.cnab.printed import read_printed
from app.sources.cnab.printed_forms import BANKS

ITAU, BB = ["57/12345"], ["3458/300212/180515"]


def test_every_bank_that_is_read_has_a_printed_form():
    assert set(BANKS) == {bank for bank, _ in LAYOUTS}


@pytest.mark.parametrize(
    ("text", "bank", "accounts", "number"),
    [
        ("16224200000000003", "001", ["3325/28935/1622420"], "3"),
        ("16224200000000003", "001", [], "3"),
        ("18051500034-X", "001", BB, "34"),
        ("18051500034x", "001", BB, "34"),
        ("18051500034", "001", BB, "34"),
        ("0000011-6", "004", [], "11"),
        ("000000000011-6", "033", [], "11"),
        ("0000011-6", "033", [], "11"),
        ("0000000000116", "033", [], "11"),
        ("00009274-22", "041", [], "9274"),
        ("0000927422", "041", [], "9274"),
        ("00019/112/0000000137-2", "077", [], "137"),
        ("0001-9/112/0000000137-2", "707", [], "137"),
        ("87654321000000137", "085", [], "137"),
        ("14/000000000000019-7", "104", [], "19"),
        ("140000000000000197", "104", [], "19"),
        ("14000000000000019", "104", [], "19"),
        ("0000000011-6", "136", [], "11"),
        ("19/00000000002-8", "237", [], "2"),
        ("019 / 00000000001-P", "133", [], "1"),
        ("19000000000028", "237", [], "2"),
        ("19/00000000002", "237", [], "2"),
        ("00000000001P", "208", [], "1"),
        ("0000000137-5", "336", [], "137"),
        ("110/12345678-8", "341", ITAU, "12345678"),
        ("110123456788", "341", ITAU, "12345678"),
        ("11012345678", "341", ITAU, "12345678"),
        (" 109/4512-3 ", "341", [], "4512"),
        ("94550200-1", "422", [], "94550200"),
        ("26/200137-9", "748", [], "26200137"),
        ("262001379", "748", [], "26200137"),
        ("0000077-1", "756", [], "77"),
        ("109/00004512-3", None, [], "4512"),
        ("19/00000000001-P", None, [], "1"),
        ("26/200137-9", None, [], "26200137"),
        ("00009274-22", None, [], "9274"),
    ],
)
def test_a_printed_form_gives_the_number_that_return_files_give(text, bank, accounts, number):
    assert read_printed(text, bank, accounts) == (number, None)


@pytest.mark.parametrize(
    ("text", "bank"),
    [
        ("00004512", "341"),
        ("00000000000000004512", "341"),
        ("00000001379", "077"),
        ("110123456788", None),
        ("12345X", None),
        ("pay_080225913252", "341"),
        ("0f8e2c1a-77aa-4c5e-9d3b-1a2b3c4d5e6f", None),
        ("", "341"),
    ],
)
def test_a_plain_number_or_a_providers_id_stays_as_it_is(text, bank):
    assert read_printed(text, bank, []) == (text, None)


@pytest.mark.parametrize(
    ("text", "bank", "accounts", "doubt"),
    [
        ("110/12345678-9", "341", ITAU, printed.WRONG_DIGIT),
        ("19/00000000002-P", "237", [], printed.WRONG_DIGIT),
        ("19/00000000002-7", None, [], printed.WRONG_DIGIT),
        ("0000000000117", "033", [], printed.WRONG_DIGIT),
        ("16224200000000003", "001", BB, printed.OTHER_CONVENIO),
        ("18051500034-X", "001", [], printed.SEVERAL_READINGS),
        ("18051500034-X", None, [], printed.SEVERAL_READINGS),
        ("000004512", "341", ITAU, printed.SEVERAL_READINGS),
        ("9000000000028", "237", [], printed.TOO_LONG),
        ("2026-1", None, [], printed.UNKNOWN_FORM),
        ("123/2026", "341", [], printed.UNKNOWN_FORM),
        ("4512.0", "341", [], printed.UNKNOWN_FORM),
    ],
)
def test_a_text_that_may_be_printed_stays_as_it_is_with_a_doubt(text, bank, accounts, doubt):
    assert read_printed(text, bank, accounts) == (text, doubt)


@settings(max_examples=500, derandomize=True, database=None, deadline=None)
@given(
    st.text("00012479-/. PX²", max_size=22) | st.from_regex(r"([0-9]{2,3}/)?[0-9]{6,12}-[0-9PX]", fullmatch=True),
    st.sampled_from([None, *NAMES]),
    st.lists(st.text("0129/X²", max_size=12), max_size=2),
)
def test_any_text_gives_digits_or_comes_back_unchanged(text, bank, accounts):
    number, doubt = read_printed(text, bank, accounts)

    assert number == text or (number.isdigit() and doubt is None)
