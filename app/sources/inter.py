"""Banco Inter, Cobrança v3: polling by day of payment, over mutual TLS with an OAuth2 token."""

import ssl
import threading
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal
from functools import lru_cache, partial
from tempfile import NamedTemporaryFile
from time import monotonic
from typing import Annotated, Any, Literal
from urllib.parse import quote

from cryptography import x509
from pydantic import Field, ValidationError

from app.core import clock
from app.core.errors import SettingsError, TransientError
from app.core.fields import Day, Key, Money, PositiveMoney
from app.core.money import ZERO
from app.sources.client import Client, Json, Missing, Refused
from app.sources.items import Fee, Fields, as_desconto, read_items, text_at
from app.sources.paging import Pager, Slice, not_a_page
from app.sources.reports import BoletoKeys, Doubt, Paid, Report
from app.sources.session import tls_context
from app.sources.source import Inconclusive, Page, Poll, Source
from app.sources.variables import HttpsUrl, Pem, Secret, Variables

COBRANCAS = "/cobranca/v3/cobrancas"
OVERLAP = timedelta(days=7)
WINDOW_DAYS = 30  # Inter does not say how long a period may be.
PAGE_SIZE = 1000
PAUSE_SECONDS = 60  # Its limits are by the minute.
TOKEN_LIFE_USED = 0.9
MOST_OFFERS_KEPT = 50_000
SEU_NUMERO_LENGTH = 15
UNPAID = ("A_RECEBER", "ATRASADO", "PROTESTO", "EM_PROCESSAMENTO", "FALHA_EMISSAO", "CANCELADO", "EXPIRADO")


class InterVariables(Variables):
    url: HttpsUrl = "https://cdpj.partners.bancointer.com.br"
    client_id: Secret
    client_secret: Secret
    certificate: Pem
    private_key: Pem
    conta_corrente: Annotated[str, Field(pattern=r"^[0-9]+(-[0-9])?$")] | None = None


class _Token(Fields):
    access_token: Secret
    expires_in: int = 3600


class Inter(Source):
    variables_model = InterVariables
    polled = True

    def __init__(self, name: str, variables: InterVariables) -> None:
        super().__init__(name, variables)
        self._variables = variables
        tls = self._tls_context()
        self._client = Client(
            name,
            variables.url,
            credentials=f"{self.variable('CLIENT_ID')}, CLIENT_SECRET and CERTIFICATE",
            mutual_tls=True,
            tls=lambda: tls,
            pause=PAUSE_SECONDS,
        )
        self._certificate = x509.load_pem_x509_certificate(variables.certificate.get_secret_value().encode())
        self._offered = lru_cache(MOST_OFFERS_KEPT)(self._ask_offered)  # Each poll hears the same week again.
        self._token_lock = threading.Lock()
        self._token, self._token_until = "", 0.0

    def poll(self, poll: Poll) -> Iterator[Page]:
        if (expiry := self._certificate.not_valid_after_utc) < clock.now():  # It lasts a year.
            raise Refused(
                f"{self.variable('CERTIFICATE')} expired on {clock.day_of(expiry)}; get a new one from Inter."
            )
        since = clock.day_of(poll.start(OVERLAP))
        tomorrow = clock.today() + timedelta(days=1)  # Inter does not say in which zone its days are.
        answered = False
        for skipped in range(0, (tomorrow - since).days + 1, WINDOW_DAYS):
            start = since + timedelta(days=skipped)
            slice_at = partial(self._slice, start, min(start + timedelta(days=WINDOW_DAYS - 1), tomorrow))
            self._access_token()  # Apart, as a 404 here is no empty list.
            try:
                first = slice_at(0)
            except Missing:  # This may be how Inter says that the list is empty.
                continue
            answered = True
            for rows in Pager(self.name, _id_of).read(slice_at, first):
                yield from self._with_descontos(read_items(rows, _read, _id_of))
        if not answered:
            raise Inconclusive

    def _with_descontos(self, reports: Page) -> Iterator[Page]:
        """The list omits discounts, so each short payment is asked about, after the others have gone ahead."""
        yield [report for report in reports if not _shortfall(report)]
        for paid in reports:
            if isinstance(paid, Paid) and paid.valor and (shortfall := _shortfall(paid)):
                yield [replace(paid, desconto=as_desconto(shortfall, self._offered(paid.key, paid.valor)))]

    def _ask_offered(self, code: str, face: Decimal) -> Decimal:
        try:
            offers = _Offers.model_validate(self._get(f"{COBRANCAS}/{quote(code, safe='')}", {}).get("cobranca"))
        except (Missing, ValidationError):  # The payment still posts, and a person judges what it lacks.
            return ZERO
        return max((offer.valor or face * offer.taxa / 100 for offer in offers.descontos), default=ZERO)

    def _slice(self, first: date, last: date, number: int) -> Slice:
        query = {
            "dataInicial": first,
            "dataFinal": last,
            "filtrarDataPor": "PAGAMENTO",
            "ordenarPor": "CODIGO_COBRANCA",  # The default, by payer, leaves ties in any order.
            "paginacao.itensPorPagina": PAGE_SIZE,
            "paginacao.paginaAtual": number,
        }
        match self._get(COBRANCAS, query):
            case {"totalElementos": 0}:
                return Slice([], 0, more=False, following=0)
            case {"cobrancas": list(rows), "totalElementos": int(total), "ultimaPagina": bool(last_page)}:
                return Slice(rows, total, more=not last_page, following=number + 1)
        raise not_a_page(self.name)

    def _get(self, path: str, query: dict[str, Any]) -> Json:
        try:
            return self._client.get(path, query, self._headers())
        except Refused:  # A token can be withdrawn before its time.
            self._token_until = 0
            return self._client.get(path, query, self._headers())

    def _headers(self) -> dict[str, str]:
        headers = {"Authorization": f"Bearer {self._access_token()}"}
        if account := self._variables.conta_corrente:
            headers["x-conta-corrente"] = account.replace("-", "").lstrip("0")
        return headers

    def _access_token(self) -> str:
        """Kept from one poll to the next, as Inter gives only five a minute."""
        with self._token_lock:
            if monotonic() >= self._token_until:
                form = {
                    "client_id": self._variables.client_id.get_secret_value(),
                    "client_secret": self._variables.client_secret.get_secret_value(),
                    "grant_type": "client_credentials",
                    "scope": "boleto-cobranca.read",
                }
                try:
                    token = _Token.model_validate(self._client.post("/oauth/v2/token", form))
                except ValidationError:
                    raise TransientError(f"Source {self.name} was asked for a token, and sent none.") from None
                self._token = token.access_token.get_secret_value()
                self._token_until = monotonic() + token.expires_in * TOKEN_LIFE_USED
            return self._token

    def _tls_context(self) -> ssl.SSLContext:
        variables = self._variables
        context = tls_context(variables.ca_certificate)
        # OpenSSL takes a key only from a file. This one is its owner's alone, and is gone at once.
        with NamedTemporaryFile("w", encoding="utf-8") as file:
            file.write(f"{variables.certificate.get_secret_value()}\n{variables.private_key.get_secret_value()}\n")
            file.flush()
            try:
                context.load_cert_chain(file.name, password="")  # With none, OpenSSL would ask the terminal.
            except ssl.SSLError:
                raise SettingsError(
                    f"{self.variable('CERTIFICATE')} and {self.variable('PRIVATE_KEY')} must be a PEM certificate "
                    "and its own key, with no passphrase."
                ) from None
        return context


class _Cobranca(Fields):
    codigoSolicitacao: Key
    situacao: Literal["RECEBIDO"]
    dataSituacao: Day
    valorTotalRecebido: PositiveMoney
    valorNominal: Money | None = None
    dataVencimento: Day | None = None
    seuNumero: Key | None = None


class _Boleto(Fields):
    nossoNumero: Key | None = None


class _Item(Fields):
    cobranca: _Cobranca
    boleto: _Boleto = _Boleto()


class _Offer(Fields):
    valor: Fee = ZERO
    taxa: Fee = ZERO


class _Offers(Fields):
    descontos: list[_Offer] = Field(default_factory=list)


def _shortfall(report: Report) -> Decimal:
    return max(report.valor - report.valor_pago, ZERO) if isinstance(report, Paid) and report.valor else ZERO


def _id_of(item: Any) -> str | None:
    return text_at(item, "cobranca", "codigoSolicitacao")


def _read(item: Any) -> list[Report]:
    situacao = text_at(item, "cobranca", "situacao")
    if situacao in UNPAID:
        return []
    if situacao == "MARCADO_RECEBIDO":
        return [_marked_by_hand(item)]
    read = _Item.model_validate(item)
    cobranca, number = read.cobranca, read.boleto.nossoNumero
    paid = Paid(
        key=cobranca.codigoSolicitacao,
        external_id=cobranca.codigoSolicitacao,
        nosso_numero=number,
        other_spelling=(number or "")[:-1] or None,  # Its return files have the check digit apart.
        reference=cobranca.seuNumero if len(cobranca.seuNumero or "") < SEU_NUMERO_LENGTH else None,
        valor=cobranca.valorNominal,
        data_vencimento=cobranca.dataVencimento,
        valor_pago=cobranca.valorTotalRecebido,
        data_pagamento=cobranca.dataSituacao,
        evidence=item,
    )
    return [paid]


class _Marked(Fields):
    codigoSolicitacao: Key
    seuNumero: Key | None = None
    valorNominal: Money | None = None


def _marked_by_hand(item: Any) -> Doubt:
    """No money came through Inter, and it may be money that another source reports."""
    cobranca = _Marked.model_validate(item["cobranca"])
    return Doubt(
        reason="bank_code",
        key=f"marked:{cobranca.codigoSolicitacao}",
        detail=f"A cobrança {cobranca.seuNumero or cobranca.codigoSolicitacao} foi marcada à mão como recebida no "
        "Inter, sem pagamento pelo banco. Se o dinheiro entrou por outro meio, registre o pagamento.",
        valor=cobranca.valorNominal,
        about=BoletoKeys(external_id=cobranca.codigoSolicitacao),
        evidence=item,
    )
