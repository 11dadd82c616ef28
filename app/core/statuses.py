"""The codes that are stored, sent and shown. A test holds the schema's checks and the console's words to these."""

from typing import Literal

ChargeStatus = Literal["pending", "paid", "cancelled"]
ChargeType = Literal["boleto", "pix", "cartao"]
BoletoStatus = Literal["pendente", "aguardando_processamento", "recebido", "erro"]

Channel = Literal["api", "file", "manual"]
Method = Literal["pix", "transfer", "cash", "card", "boleto"]
METHOD_NAMES: dict[Method, str] = {
    "pix": "Pix",
    "transfer": "transferência",
    "cash": "dinheiro",
    "card": "cartão",
    "boleto": "boleto",
}
"""As payers and finance staff read them."""

Hold = Literal["unmatched", "conflict", "near_miss", "future", "duplicate", "voided"]
"""Why a payment, or a part of it, is on no charge."""
NOT_MONEY: tuple[Hold, ...] = ("duplicate", "voided")

RefundStatus = Literal["standing", "held", "duplicate", "excess", "voided"]
"""An excess is money given back beyond all that its payment brought."""

EntryType = Literal["payment", "reversal", "transfer", "correction"]

ReviewReason = Literal[
    "unmatched",
    "conflict",
    "near_miss",
    "future",
    "amount_changed",
    "other_charge",
    "short",
    "reopened",
    "overpaid",
    "second_payment",
    "cancelled_charge",
    "like_refund",
    "split_refund",
    "chargeback_won",
    "typed_and_reported",
    "unmatched_refund",
    "unreadable",
    "bank_code",
    "repeated_lines",
    "rejected",
]
ReviewAction = Literal["assign", "accept", "refund", "pay", "dismiss"]

EventType = Literal["boleto.processado", "boleto.parcial", "boleto.estornado", "revisao.aberta", "nfe.atualizada"]
DeliveryStatus = Literal["pending", "delivered", "failed", "cancelled"]
