"""The Portuguese for each code that the database holds, and the colour that goes with it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from app.core.statuses import METHOD_NAMES


class Word(NamedTuple):
    text: str
    tone: str = "plain"
    meaning: str = ""


class Vocabulary(dict[str, Word]):
    def __missing__(self, code: str) -> Word:
        """A code that has no word yet is shown as it is."""
        return Word(code)


CHARGES = Vocabulary(pending=Word("Em aberto", "info"), paid=Word("Paga", "good"), cancelled=Word("Cancelada"))

BOLETOS = Vocabulary(
    pendente=Word("Pendente", "info"),
    aguardando_processamento=Word("Aguardando baixa", "info"),
    recebido=Word("Recebido", "good"),
    erro=Word("Retido", "warn"),
)

DECISIONS = Vocabulary(
    applied=Word("Baixado", "good"),
    applied_with_credit=Word("Baixado, com sobra", "warn", "Quitou o que faltava, e a sobra ficou como crédito."),
    credit=Word("Crédito", "warn", "A cobrança já estava paga ou cancelada, e o valor ficou como crédito."),
    refunded=Word("Estornado", "plain", "Foi devolvido por inteiro."),
    waiting=Word("Aguardando baixa", "info", "Já foi registrado, e está na fila para a baixa."),
    elsewhere=Word("Em outra cobrança"),
    unmatched=Word("Sem cobrança", "warn", "Está retido. A baixa acontece sozinha quando a cobrança for cadastrada."),
    conflict=Word("Retido", "warn", "Os dados do pagamento não confirmam uma única cobrança."),
    near_miss=Word("Retido", "warn", "Pode ser um pagamento que já consta. A revisão pergunta se é o mesmo."),
    future=Word("Retido", "warn", "Foi informado com uma data que ainda não chegou."),
    voided=Word("Anulado", "plain", "Foi digitado ou importado por engano, e não conta como dinheiro."),
    duplicate=Word("Repetido", "plain", "Só repete um pagamento que já consta, e não conta como dinheiro."),
)

METHODS = {method: name.capitalize() for method, name in METHOD_NAMES.items()}

REFUNDS = Vocabulary(
    standing=Word("Lançado"),
    held=Word("Em dúvida", "warn"),
    duplicate=Word("Repetido"),
    excess=Word("Além do que foi pago", "bad"),
    voided=Word("Anulado"),
)

CHANNELS = Vocabulary(
    poll=Word("consulta ao provedor"),
    webhook=Word("webhook do provedor"),
    api=Word("API do provedor"),
    file=Word("arquivo de retorno"),
    undone=Word("arquivo de retorno, depois desfeito"),
    manual=Word("registro manual"),
)


def channel_of(report: Mapping[str, str]) -> str:
    return CHANNELS[origin if (origin := report["origin"]) in ("poll", "webhook", "undone") else report["channel"]].text


ENTRIES = Vocabulary(
    payment=Word("Baixa", "good"),
    reversal=Word("Estorno", "bad"),
    transfer=Word("Transferência", "info"),
    correction=Word("Correção"),
)

EVENTS = Vocabulary(
    {
        "boleto.processado": Word("Cobrança paga", "good"),
        "boleto.parcial": Word("Pagamento parcial", "warn"),
        "boleto.estornado": Word("Estorno ou correção", "bad"),
        "revisao.aberta": Word("Revisão aberta", "warn"),
        "nfe.atualizada": Word("Nota fiscal atualizada", "info"),
    }
)

LISTENERS = Vocabulary(webhook=Word("Webhook"), email=Word("E-mail"))

DELIVERIES = Vocabulary(
    pending=Word("Pendente", "info"),
    delivered=Word("Entregue", "good"),
    failed=Word("Falhou", "bad"),
    cancelled=Word("Cancelada"),
)

ENDPOINTS = Vocabulary(
    active=Word("Ativo", "good"),
    failing=Word(
        "Falhando", "bad", "As últimas entregas falharam. Uma é tentada de tempos em tempos; as outras esperam."
    ),
    paused=Word("Pausado", "warn", "Nada é enviado. Os eventos ficam guardados e seguem quando ele for retomado."),
    disabled=Word("Desativado", "bad", "O receptor respondeu 410, pedindo que nada mais seja enviado."),
    removed=Word("Removido"),
)

STAGES = Vocabulary(
    inbox=Word("Entrada"),
    settlement=Word("Baixa"),
    webhooks=Word("Webhooks"),
    emails=Word("E-mails"),
    review=Word("Revisão"),
)

COUNTERS = Vocabulary(
    boletos_synced=Word("Boletos sincronizados", "info"),
    boletos_processed=Word("Boletos processados", "good"),
    webhooks_sent=Word("Webhooks enviados", "good"),
    emails_sent=Word("E-mails enviados", "good"),
    failed_jobs=Word("Falhas", "bad"),
)

JOBS = Vocabulary(
    fetch_boletos=Word("Consulta ao provedor"),
    read_notice=Word("Leitura de aviso"),
    run_uploads=Word("Importação de arquivos"),
    relay=Word("Varredura de entregas"),
    process_boletos=Word("Varredura de boletos"),
    process_boleto=Word("Baixa de boleto"),
    send_webhook=Word("Envio de webhook"),
    send_email=Word("Envio de e-mail"),
)

REASONS = Vocabulary(
    unmatched=Word("Pagamento sem cobrança"),
    conflict=Word("Identificadores em conflito"),
    near_miss=Word("Possível repetição"),
    future=Word("Data no futuro"),
    amount_changed=Word("Valor alterado"),
    other_charge=Word("Pode ser de outra cobrança"),
    short=Word("Pago a menos"),
    reopened=Word("Cobrança reaberta"),
    overpaid=Word("Pago a mais"),
    second_payment=Word("Pago duas vezes"),
    cancelled_charge=Word("Cobrança cancelada foi paga"),
    like_refund=Word("Possível estorno repetido"),
    split_refund=Word("Estorno de pagamento dividido"),
    chargeback_won=Word("Contestação ganha"),
    typed_and_reported=Word("Pode constar duas vezes"),
    unmatched_refund=Word("Estorno sem pagamento"),
    unreadable=Word("Item ilegível"),
    bank_code=Word("Ocorrência do banco"),
    repeated_lines=Word("Linhas repetidas"),
    rejected=Word("Rejeitado pelo banco"),
)

RESOLUTIONS = Vocabulary(
    settled=Word("Resolvida"),
    moved=Word("O pagamento foi movido"),
    assign=Word("Pagamento atribuído"),
    accept=Word("Diferença aceita"),
    refund=Word("Estorno registrado"),
    pay=Word("Pagamento registrado"),
    dismiss=Word("Dispensada"),
    undone=Word("O arquivo foi desfeito"),
)

_ANSWERS = {
    ("near_miss", "dismiss"): "É o mesmo pagamento",
    ("near_miss", "assign"): "É outro pagamento",
    ("like_refund", "dismiss"): "É o mesmo estorno",
    ("like_refund", "refund"): "É outro estorno",
    ("amount_changed", "accept"): "Valor corrigido",
    ("amount_changed", "dismiss"): "Valor mantido",
    ("split_refund", "assign"): "Era de outra cobrança",
    ("split_refund", "dismiss"): "Era desta cobrança",
}


def resolution_of(review: Mapping[str, str]) -> str:
    return _ANSWERS.get((review["reason"], review["resolution"])) or RESOLUTIONS[review["resolution"]].text


ACTIONS = Vocabulary(
    {
        "charge.cancel": Word("Cobrança cancelada"),
        "charge.accept": Word("Diferença aceita"),
        "charge.replace": Word("Cobrança substituída por acordo"),
        "charge.reopen": Word("Cobrança reaberta"),
        "payment.void": Word("Pagamento anulado"),
        "payment.merge": Word("Pagamento marcado como repetido"),
        "payment.unassign": Word("Pagamento tirado da cobrança"),
        "payment.amount": Word("Valor do pagamento corrigido"),
        "refund.void": Word("Estorno anulado"),
        "refund.same": Word("Estorno marcado como repetido"),
        "refund.another": Word("Estorno confirmado como outro"),
        "review.reopen": Word("Resposta desfeita"),
        "payment.record": Word("Pagamento registrado"),
        "payment.refund": Word("Estorno registrado"),
        "payment.assign": Word("Pagamento atribuído"),
        "payment.move": Word("Pagamento movido para outra cobrança"),
        "review.assign": Word("Revisão: pagamento atribuído"),
        "review.accept": Word("Revisão: diferença aceita"),
        "review.refund": Word("Revisão: estorno registrado"),
        "review.pay": Word("Revisão: pagamento registrado"),
        "review.dismiss": Word("Revisão dispensada"),
        "sheet.import": Word("Planilha importada"),
        "sheet.change": Word("Dados alterados por planilha"),
        "return_file.import": Word("Retorno importado"),
        "return_file.undo": Word("Retorno desfeito"),
        "payment.undo": Word("Pagamento anulado com o seu retorno"),
        "failed.retry": Word("Tarefa repetida"),
        "failed.flush": Word("Falhas encerradas"),
        "delivery.retry": Word("Entrega repetida"),
        "replay": Word("Eventos reenviados"),
        "endpoint.add": Word("Endpoint cadastrado"),
        "endpoint.pause": Word("Endpoint pausado"),
        "endpoint.resume": Word("Endpoint retomado"),
        "endpoint.disable": Word("Endpoint desativado"),
        "endpoint.remove": Word("Endpoint removido"),
        "endpoint.rotate": Word("Segredo trocado"),
        "endpoint.rekey": Word("Segredo cifrado de novo"),
        "key.added": Word("Chave de API criada"),
        "key.revoked": Word("Chave de API revogada"),
        "operator.added": Word("Operador criado"),
        "operator.removed": Word("Operador removido"),
        "operator.password_changed": Word("Senha trocada"),
        "operator.logged_in": Word("Entrada no console"),
    }
)

SUBJECTS = Vocabulary(
    charge=Word("Cobrança"),
    payment=Word("Pagamento"),
    review=Word("Revisão"),
    endpoint=Word("Endpoint"),
    delivery=Word("Entrega"),
    source=Word("Fonte"),
    failed_job=Word("Falha"),
    failed_jobs=Word("Falhas"),
    key=Word("Chave"),
    operator=Word("Operador"),
)

PAGES = {"charge": "/cobrancas", "payment": "/pagamentos", "review": "/revisoes", "endpoint": "/endpoints"}
"""The subjects of the audit log that have a page."""

INVOICES = Vocabulary(
    processando_autorizacao=Word("Em autorização", "info"),
    erro_autorizacao=Word("Erro na autorização", "bad"),
    denegado=Word("Denegada", "bad"),
    autorizado=Word("Autorizada", "good"),
    cancelado=Word("Cancelada"),
)

# The bank's last word on a boleto has its own text.
BANK_EVENT_TONES = {
    **dict.fromkeys(("rejected", "protested"), "bad"),
    **dict.fromkeys(("instruction_rejected", "written_off", "at_notary", "protest"), "warn"),
    "registered": "good",
}

RETURN_FILES = Vocabulary(
    imported=Word("Importado", "good"),
    partly_imported=Word("Pela metade", "warn", "A importação ainda não terminou. Se parou, envie o arquivo de novo."),
    undone=Word("Desfeito"),
    partly_undone=Word("Desfeito pela metade", "warn", "Ainda não foi todo desfeito. Se parou, desfaça-o de novo."),
)

UPLOADS = Vocabulary(
    waiting=Word("Na fila", "info"),
    running=Word("Em andamento", "info"),
    previewed=Word("Só a prévia", "warn"),
    done=Word("Concluído", "good"),
    refused=Word("Recusado", "bad"),
    asks=Word("Falta responder", "warn"),
)

ROW_STATUSES = {"open": "Em aberto", "paid": "Paga", "cancelled": "Cancelada"}

_CHANGED_FIELDS = {
    "name": "Nome do cliente",
    "email": "E-mail",
    "other_emails": "Outros e-mails",
    "document": "CPF ou CNPJ",
    "description": "Descrição",
    "status": "Situação",
    "charge_reference": "Cobrança do boleto",
    "external_id": "Id externo",
    "nosso_numero": "Nosso número",
    "data_vencimento": "Vencimento",
}


def upload_state(upload: Mapping[str, Any]) -> str:
    if upload["error_field"] in ("column", "source"):
        return "asks"
    return "previewed" if upload["status"] == "done" and upload["dry_run"] else str(upload["status"])


def changed_field(change: Mapping[str, str]) -> str:
    if change["field"] == "valor":
        return "Valor do boleto" if change["of"] == "boleto" else "Valor da cobrança"
    return _CHANGED_FIELDS.get(change["field"], change["field"])
