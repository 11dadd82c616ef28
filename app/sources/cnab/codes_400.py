"""Each bank's own occurrence codes in CNAB 400. A code that is not listed goes to review."""

from app.sources.cnab.common_codes import USUAL_CHANGES
from app.sources.cnab.occurrences import codes

BANCO_DO_BRASIL = USUAL_CHANGES | codes(
    paid="05-08 15",
    reversed="44",
    cheque="46",
    registered="02",
    rejected="03",  # It also answers a rejected instruction.
    written_off="09 10",
    at_notary="23",
    protested="09/15 10/15",
    protest="19 24",
    changed="16 21 22 25 26 31-39 41 42 72",
    outstanding="11",
    fee="28 96-98",
)
BANCO_DO_NORDESTE = USUAL_CHANGES | codes(
    paid="06-08",
    registered="02",
    rejected="51",
    instruction_rejected="52-99",
    written_off="09 15",
    protested="10",
    protest="19 20",
    changed="04 18 21 22",
    outstanding="11",
)
BANRISUL = USUAL_CHANGES | codes(
    paid="06-08 15",
    paid_elsewhere="04 25",
    under_way="30 31",
    registered="02 47",
    rejected="03",
    written_off="09 10",
    at_notary="23",
    protested="40",
    protest="19-22 26",
    changed="16 18 42 68 69",
    outstanding="11",
    fee="41 43-46",
)
BRADESCO = USUAL_CHANGES | codes(
    paid="06 15 17",
    reversed="22 40",
    cheque="16",
    registered="02",
    rejected="03 24",
    instruction_rejected="27 30 32",
    written_off="09 10",
    at_notary="23",
    protested="10/14",
    protest="19 20 34 55",
    changed="18 21 33 35 68 69",
    outstanding="11",
    fee="28",
    monthly_fee="28/12",  # The fee for registering, which the 02 may have stated too.
)
C6 = USUAL_CHANGES | codes(
    paid="06-08 75",
    reversed="69",
    cheque="65",
    intraday="72 74",
    registered="02",
    rejected="03",
    instruction_rejected="15-17 90",
    written_off="09 10",
    at_notary="23",
    protested="32",
    fee="36 37 96-99",
)
CAIXA = codes(
    paid="21 22",
    reversed="33",
    intraday="35 36",
    registered="01",
    rejected="99",  # It also answers a rejected instruction.
    written_off="02 23 24",
    at_notary="26",
    protested="25",
    protest="27-29",
    due_changed="05",
    rebate="03",
    rebate_cancelled="04",
    changed="06-12 30",
    outstanding="20",
    fee="31 32 34",
)
DAYCOVAL = USUAL_CHANGES | codes(
    paid="06 08",
    paid_elsewhere="10",
    registered="01 02",
    rejected="03",
    instruction_rejected="15 16",
    written_off="09",
    at_notary="23",
    protested="43",
    fee="28",
    monthly_fee="40 96-99",
)
INTER = codes(paid="06", registered="02", rejected="03", written_off="07")
SAFRA = USUAL_CHANGES | codes(
    paid="06 07 15 41",
    registered="02",
    rejected="03",
    written_off="09 10",
    at_notary="23",
    protested="40",
    valor_changed="51",
    fee="43",
)
SANTANDER = USUAL_CHANGES | codes(
    paid="06-08 17",
    paid_elsewhere="16",
    under_way="93 94",
    registered="02",
    rejected="03",
    instruction_rejected="01",
    written_off="09 10",
    at_notary="21",
    protest="15 22 25 26",
    valor_changed="61",
    outstanding="11",
    fee="24",
)
SICOOB = codes(paid="05 06 15", registered="02", written_off="09 10", at_notary="23", due_changed="14")
SICREDI = USUAL_CHANGES | codes(
    paid="06 15 17",
    registered="02",
    rejected="03 24",
    instruction_rejected="27 30 32",
    written_off="09 10",
    at_notary="23",
    protested="10/14",
    protest="19 20 34",
    changed="33",
    fee="28",
    notice="29 35",
)
