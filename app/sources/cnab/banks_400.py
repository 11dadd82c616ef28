"""Each bank's CNAB 400, as its differences from the usual one."""

from dataclasses import replace

from app.sources.cnab import codes_400
from app.sources.cnab.common_codes import CRESOL_CODES, ITAU_CODES, UNICRED_CODES
from app.sources.cnab.layout import ABSENT, CNAB_400, Part, at, fields_400, number_at, number_within
from app.sources.cnab.occurrences import codes
from app.sources.cnab.reasons import BRADESCO_400_REASONS, FEBRABAN_REASONS, ITAU_REASONS, Reasons

_CREDIT_DATE_THEN_FEE = {"data_credito": at(176, 181), "tarifa": at(182, 188)}
_ANY_PART: frozenset[Part] = frozenset({"juros", "multa", "tarifa"})

LAYOUTS_400 = [
    replace(
        CNAB_400,
        bank="001",
        sequence=at(101, 107),
        account=(*CNAB_400.account, at(41, 46), at(150, 156)),
        inner_account=(*CNAB_400.inner_account, at(32, 37)),
        titles={
            "7": fields_400(number_at(71, 80), number_at(64, 80), reasons=at(87, 88), **_CREDIT_DATE_THEN_FEE),
            "1": fields_400(number_at(69, 73), number_at(63, 73), reasons=at(87, 88), **_CREDIT_DATE_THEN_FEE),
        },
        codes=codes_400.BANCO_DO_BRASIL,
    ),
    replace(
        CNAB_400,
        bank="004",
        account=(at(27, 30), at(33, 39)),
        titles={"1": fields_400(number_at(63, 69), multa=ABSENT, reasons=at(280, 394))},
        codes=codes_400.BANCO_DO_NORDESTE,
        reasons=Reasons(form="flags"),
    ),
    replace(
        CNAB_400,
        bank="033",
        sequence=ABSENT,
        account=(at(27, 30), at(31, 38), at(39, 46)),
        inner_account=(at(18, 21), at(22, 29), at(30, 37)),
        titles={"1": fields_400(number_at(63, 69), reasons=at(137, 145))},
        codes=codes_400.SANTANDER,
        reasons=Reasons(width=3),
    ),
    replace(
        CNAB_400,
        bank="041",
        sequence=at(386, 394),
        account=(at(27, 39),),
        inner_account=(at(18, 30),),
        titles={"1": fields_400(number_at(63, 70), reasons=at(383, 392))},
        codes=codes_400.BANRISUL,
        paid_omits=frozenset({"juros"}),
    ),
    replace(
        CNAB_400,
        bank="077",
        sequence=ABSENT,
        account=(),
        inner_account=(at(24, 27), at(28, 36)),
        titles={
            "1": fields_400(
                number_at(71, 80),
                number_at(71, 81),  # Its API gives the number with the check digit.
                code=at(90, 91),
                data_pagamento=at(92, 97),
                seu_numero=at(98, 107),
                data_vencimento=at(119, 124),
                valor=at(125, 137),
                paid=at(160, 172),
                data_credito=at(173, 178),
                reasons=at(241, 380),
                **dict.fromkeys(("tarifa", "juros", "multa", "desconto", "abatimento"), ABSENT),
            )
        },
        codes=codes_400.INTER,
        reasons=Reasons(form="text"),
    ),
    replace(
        CNAB_400,
        bank="104",
        sequence=at(390, 394),
        account=(at(27, 30), at(31, 37)),
        inner_account=(),
        titles={
            "1": fields_400(
                number_at(59, 73),
                number_at(57, 73),
                reasons=at(80, 82),
                data_tarifa=at(195, 200),
                data_credito=at(294, 299),
            )
        },
        codes=codes_400.CAIXA,
        reasons=Reasons(width=3),
        paid_omits=frozenset({"juros", "multa"}),
    ),
    replace(
        CNAB_400,
        bank="133",
        account=(at(27, 46),),
        inner_account=(at(25, 29), at(30, 36)),
        titles={"1": fields_400(number_at(71, 81), reasons=at(319, 328))},
        codes=CRESOL_CODES,
        reasons=FEBRABAN_REASONS,
    ),
    replace(
        CNAB_400,
        bank="136",
        also_headed="001",
        sequence=at(101, 107),
        titles={
            "1": fields_400(
                number_within(46, 62, slice(-1)),
                seu_numero=at(280, 305),
                multa=ABSENT,
                reasons=at(319, 326),
                instruction=at(327, 328),
                **_CREDIT_DATE_THEN_FEE,
            )
        },
        codes=UNICRED_CODES,
    ),
    replace(
        CNAB_400,
        bank="237",
        account=(at(27, 46),),
        inner_account=(at(25, 29), at(30, 36)),
        titles={"1": fields_400(number_at(71, 81), custas=at(189, 201), reasons=at(319, 328))},
        codes=codes_400.BRADESCO,
        reasons=BRADESCO_400_REASONS,
    ),
    replace(
        CNAB_400,
        bank="336",
        date=at(125, 130),
        sequence=ABSENT,
        account=(),
        inner_account=(at(18, 37),),
        titles={"1": fields_400(number_at(63, 73), reasons=at(378, 393))},
        codes=codes_400.C6,
        reasons=Reasons(width=4),
        paid_may_omit=_ANY_PART,
    ),
    replace(
        CNAB_400,
        bank="341",
        account=(at(27, 30), at(33, 37)),
        inner_account=(at(18, 21), at(24, 28)),
        titles={"1": fields_400(number_at(63, 70), reasons=at(378, 385))},
        codes=ITAU_CODES | codes(paid="07"),
        reasons=ITAU_REASONS,
        paid_omits=frozenset({"tarifa"}),
    ),
    replace(
        CNAB_400,
        bank="422",
        sequence=at(392, 394),
        account=(at(27, 40),),
        inner_account=(at(18, 31),),
        # A company that numbers its own boletos may use the check digit's place too.
        titles={"1": fields_400(number_at(63, 70), number_at(63, 71), reasons=at(105, 107))},
        codes=codes_400.SAFRA,
        reasons=Reasons(width=3),
        paid_may_omit=_ANY_PART,
    ),
    replace(
        CNAB_400,
        bank="707",
        account=(at(27, 46),),
        inner_account=(at(18, 37),),
        titles={"1": fields_400(number_at(63, 72), reasons=at(378, 385), data_credito=at(386, 391))},
        codes=codes_400.DAYCOVAL,
        paid_may_omit=_ANY_PART,
    ),
    replace(
        CNAB_400,
        bank="748",
        company=at(32, 45),  # Its CPF or CNPJ: the header has no name.
        date=at(95, 102),
        year_first=True,
        sequence=at(111, 117),
        account=(at(27, 31),),
        inner_account=(),
        titles={
            "1": fields_400(
                number_within(48, 62, slice(8)), custas=at(189, 201), reasons=at(319, 328), data_credito=at(329, 336)
            )
        },
        codes=codes_400.SICREDI,
    ),
    replace(
        CNAB_400,
        bank="756",
        sequence=at(101, 107),
        titles={"1": fields_400(number_at(63, 73), parcela=at(75, 76), reasons=at(81, 82), **_CREDIT_DATE_THEN_FEE)},
        codes=codes_400.SICOOB,
        paid_may_omit=frozenset({"juros", "multa"}),
    ),
]
