"""The banks, and the layouts that are read of each."""

from app.sources.cnab.banks_240 import LAYOUTS_240
from app.sources.cnab.banks_400 import LAYOUTS_400

# Some of these have no layout: they are here so that a refusal can name them.
NAMES = {
    "001": "Banco do Brasil",
    "004": "Banco do Nordeste",
    "021": "Banestes",
    "033": "Santander",
    "041": "Banrisul",
    "070": "BRB",
    "077": "Inter",
    "085": "Ailos",
    "104": "Caixa",
    "133": "Cresol",
    "136": "Unicred",
    "208": "BTG Pactual",
    "237": "Bradesco",
    "336": "C6 Bank",
    "341": "Itaú",
    "422": "Safra",
    "707": "Daycoval",
    "748": "Sicredi",
    "756": "Sicoob",
}

LAYOUTS = {(layout.bank, layout.format): layout for layout in (*LAYOUTS_240, *LAYOUTS_400)}


def bank_name(bank: str) -> str:
    return f"{NAMES[bank]} ({bank})" if bank in NAMES else f"banco {bank}"
