"""Each bank's CNAB 240, as its differences from FEBRABAN's. A code that is not listed goes to review."""

from dataclasses import replace

from app.sources.cnab.common_codes import CRESOL_CODES, FEBRABAN_CODES, ITAU_CODES, UNICRED_CODES, USUAL_CHANGES
from app.sources.cnab.layout import CNAB_240, at, fields_240, in_u, number_at, number_within
from app.sources.cnab.occurrences import codes
from app.sources.cnab.reasons import ITAU_REASONS, Reasons

_BB_NUMBER, _BB_CONVENIO = at(38, 57), at(33, 41)


def _after_convenio(record: str, header: str) -> str:
    """Banco do Brasil: 17 digits begin with a convênio of seven. Eleven and a check digit, with one of four or six."""
    field = record[_BB_NUMBER].strip()
    if len(field) > 12:
        return field[-10:]
    return field[4:11] if len(header[_BB_CONVENIO].strip().lstrip("0")) <= 4 else field[6:11]


def _with_convenio(record: str, header: str) -> str:
    field = record[_BB_NUMBER].strip()
    return field[-17:] if len(field) > 12 else field[:11]


LAYOUTS_240 = [
    replace(
        CNAB_240,
        bank="001",
        account=(*CNAB_240.account, _BB_CONVENIO),
        inner_account=(*CNAB_240.inner_account, at(34, 42)),
        titles={"T": fields_240(_after_convenio, _with_convenio)},
        codes=FEBRABAN_CODES | codes(instruction_rejected="03/60 03/63"),
    ),
    replace(
        CNAB_240,
        bank="033",
        account=(at(33, 36), at(38, 46), at(53, 61)),
        inner_account=(at(34, 42),),
        titles={
            "T": fields_240(
                number_at(41, 52),
                seu_numero=at(55, 69),
                data_vencimento=at(70, 77),
                valor=at(78, 92),
                tarifa=at(194, 208),
                reasons=at(209, 218),
            )
        },
        codes=USUAL_CHANGES
        | codes(
            paid="06 17",
            paid_elsewhere="09/92",
            under_way="93 94",
            registered="02",
            rejected="03",
            instruction_rejected="26 30 32",
            written_off="09",
            at_notary="23",
            protested="25 09/14",
            protest="19 20 24",
            valor_changed="61",
            changed="04 05 27",
            outstanding="11",
            fee="28",
            notice="29 51-53 A4",
        ),
    ),
    replace(
        CNAB_240,
        bank="041",
        titles={"T": fields_240(number_at(38, 45))},
        codes=FEBRABAN_CODES | codes(paid_elsewhere="AA 09/AA", intraday="AB"),
        paid_omits=frozenset({"juros"}),
        u_only_for=frozenset({"06", "09", "17", "23", "25", "28"}),
    ),
    replace(
        CNAB_240,
        bank="085",
        titles={"T": fields_240(number_within(38, 57, slice(-9, None)), number_within(38, 57, slice(-17, None)))},
        codes=FEBRABAN_CODES,
    ),
    replace(
        CNAB_240,
        bank="104",
        account=(at(53, 57), at(59, 64)),
        titles={
            "T": fields_240(number_at(42, 56), number_at(40, 56), seu_numero=at(59, 69), data_tarifa=in_u(158, 165))
        },
        codes=USUAL_CHANGES
        | codes(
            paid="06",
            reversed="44",
            intraday="46 47",
            registered="02",
            rejected="03",
            instruction_rejected="26 30 39-41",
            written_off="09",
            at_notary="23",
            protested="25 09/14",
            protest="19 20 24",
            valor_changed="61",
            changed="01 04 05 07 08 27 45 62",
            fee="28",
            notice="35-38 51-53",
        ),
    ),
    replace(CNAB_240, bank="133", titles={"T": fields_240(number_at(38, 56))}, codes=CRESOL_CODES),
    replace(
        CNAB_240,
        bank="136",
        account=(at(59, 72),),
        inner_account=(at(24, 37),),
        inner_account_in="title",
        titles={"T": fields_240(number_within(39, 57, slice(-1)), reasons=at(214, 221), instruction=at(222, 223))},
        codes=UNICRED_CODES,
        reasons=Reasons(),
        paid_may_omit=frozenset({"juros"}),
    ),
    replace(
        CNAB_240,
        bank="208",
        titles={"T": fields_240(number_at(38, 56))},
        codes=FEBRABAN_CODES,
    ),
    replace(CNAB_240, bank="237", titles={"T": fields_240(number_at(46, 56))}, codes=FEBRABAN_CODES),
    replace(
        CNAB_240,
        bank="341",
        titles={"T": fields_240(number_at(41, 48), seu_numero=at(59, 68), reasons=at(214, 221))},
        codes=ITAU_CODES,
        reasons=ITAU_REASONS,
        paid_omits=frozenset({"tarifa"}),
    ),
    replace(CNAB_240, bank="748", titles={"T": fields_240(number_at(38, 45))}, codes=FEBRABAN_CODES),
    replace(
        CNAB_240, bank="756", titles={"T": fields_240(number_at(38, 46), parcela=at(48, 49))}, codes=FEBRABAN_CODES
    ),
]
