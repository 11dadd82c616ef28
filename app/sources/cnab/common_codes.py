"""The occurrence codes that several layouts share."""

from app.sources.cnab.occurrences import codes

# Most banks number these alike, whatever else they change.
USUAL_CHANGES = codes(rebate="12", rebate_cancelled="13", due_changed="14")

FEBRABAN_CODES = USUAL_CHANGES | codes(
    paid="06 17",
    reversed="44",
    cheque="45 50",
    registered="02",
    rejected="03",
    instruction_rejected="26 30",
    written_off="09 54",
    at_notary="23",
    protested="25 09/14",
    protest="19 20 24 46 47",
    valor_changed="61",
    changed="04 05 07 08 15 27 33-35 38-43 48 49 55-60",
    outstanding="11",
    fee="28",
    notice="29 36 37 51-53",
)
# Cresol's 15 frees the payer from paying, but some readers count it as paid.
CRESOL_CODES = FEBRABAN_CODES | codes(paid_elsewhere="15")

ITAU_CODES = USUAL_CHANGES | codes(
    paid="06 08",
    reversed="69",
    cheque="65 76",
    paid_elsewhere="10 59 72",
    under_way="95",
    registered="02 64 71 73",
    rejected="03 60",
    instruction_rejected="15-18 74",
    written_off="09 47",
    at_notary="23",
    protested="32",
    protest="19-21 24 63 75 77-79 94",
    changed="04 05 57",
    outstanding="11",
    fee="26-29 33-39 48 56 61 62 80-93",
    monthly_fee="30 40-46 51-55",
    notice="25",
)
# After the slash comes the instruction that the line answers.
UNICRED_CODES = codes(
    paid="01 06 09",
    cheque="07",
    registered="02/01",
    rejected="03/01",
    instruction_rejected="03",
    written_off="02/02 02/25",
    at_notary="11",
    protest="04 08 10 12",
    due_changed="02/06",
    rebate="02/04",
    rebate_cancelled="02/05",
    changed="02 13 14",
)
