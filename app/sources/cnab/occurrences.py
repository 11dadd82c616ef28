"""What an occurrence code can mean. The code decides whether a line is money; its amount never does."""

from typing import Literal, NamedTuple


class Occurrence(NamedTuple):
    kind: str
    """Its key in MEANINGS."""
    effect: Literal["payment", "review", "none"]
    meaning: str


_OCCURRENCES = [
    Occurrence("paid", "payment", "liquidação"),
    Occurrence("reversed", "review", "estorno ou cheque devolvido"),
    Occurrence("cheque", "review", "pagamento com cheque"),
    Occurrence("paid_elsewhere", "review", "baixa por pagamento anterior, por Pix ou por outro meio"),
    # Real payments, but nothing confirms that the day's file repeats them.
    Occurrence("intraday", "review", "aviso de pagamento ao longo do dia, ou o seu cancelamento"),
    Occurrence("under_way", "none", "pagamento em trânsito, ou o seu cancelamento"),
    Occurrence("registered", "none", "entrada confirmada"),
    Occurrence("rejected", "none", "entrada rejeitada"),
    Occurrence("instruction_rejected", "none", "instrução rejeitada"),
    Occurrence("written_off", "none", "baixa sem pagamento"),
    Occurrence("at_notary", "none", "enviado ao cartório"),
    Occurrence("protested", "none", "protestado"),
    Occurrence("protest", "none", "aviso de protesto ou negativação"),
    Occurrence("due_changed", "none", "vencimento alterado"),
    Occurrence("valor_changed", "none", "valor alterado"),
    Occurrence("rebate", "none", "abatimento concedido"),
    Occurrence("rebate_cancelled", "none", "abatimento cancelado"),
    Occurrence("changed", "none", "instrução ou alteração confirmada"),
    Occurrence("outstanding", "none", "título em carteira"),
    Occurrence("fee", "none", "tarifa ou custas"),
    Occurrence("monthly_fee", "none", "tarifa mensal, ou que pode repetir outra já informada"),
    Occurrence("notice", "none", "aviso sobre o pagador"),
    Occurrence("unknown", "review", "código desconhecido"),
    Occurrence("no_amount", "review", "liquidação sem valor pago"),
    Occurrence("paid_unclear", "review", "liquidação cujas somas não dizem se o valor pago inclui juros ou tarifa"),
]
MEANINGS = {occurrence.kind: occurrence for occurrence in _OCCURRENCES}


def each_code(listed: str) -> list[str]:
    """The codes of a list such as "06 12-14"."""
    found = []
    for item in listed.split():
        first, _, last = item.partition("-")
        found += [f"{number:02}" for number in range(int(first), int(last) + 1)] if last else [first]
    return found


def codes(**by_kind: str) -> dict[str, Occurrence]:
    """A bank's table, from `paid="06 17", changed="33-35"`. "09/92" is code 09 with reason 92."""
    table = {}
    for kind, listed in by_kind.items():
        for code in each_code(listed):
            assert code not in table, f"code {code} has two meanings"
            table[code] = MEANINGS[kind]
    return table
