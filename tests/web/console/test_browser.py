"""A day's work, in Chromium."""

from decimal import Decimal

from playwright.sync_api import expect

from app.broker.jobs import SEND_WEBHOOK
from app.core.clock import today
from app.core.secrets import decrypt
from app.db.failed_jobs import open_failure
from app.outbox import endpoints
from app.sandbox.return_files import Title, cnab_400
from app.web.console import operators
from tests.support import scalar, sql
from tests.support.console import LOGIN, PASSWORD
from tests.support.ledger import settle_all
from tests.support.stories import attempt_all, bill, hear, pay

SHEET = """Chave;Valor;Vencimento;Código do cliente;Nome do cliente;Situação
NF-1;10,00;10/01/2020;C-1;João Araújo;Baixado
NF-1;1.234,56;10/01/2030;C-1;João Araújo;Aberto
NF-2;muito;10/01/2030;C-2;Bia Lima;Aberto
"""
DRAWING = "document.getElementById('pipeline').toDataURL()"


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def answer(tab, button, **fields):
    """Fill in the open dialog, and send it."""
    dialog = tab.get_by_role("dialog")
    for name, value in fields.items():
        field = dialog.locator(f"[name={name}]")
        field.select_option(value) if name in ("forma", "conta") else field.fill(value)
    press(dialog, button)


def download(tab, button):
    with tab.expect_download() as started:
        press(tab, button)
    return started.value


def upload(tab, kind, files):
    tab.goto("/arquivos")
    form = tab.locator(f"#{kind}")
    chosen = [{"name": name, "mimeType": "text/plain", "buffer": content} for name, content in files.items()]
    form.locator("[type=file]").set_input_files(chosen)
    press(form, "Ver a prévia")


def test_an_operator_logs_in_to_the_page_they_asked_for_and_logs_out(tab):
    tab.context.clear_cookies()
    tab.goto("/revisoes")

    tab.get_by_label("Usuário").fill(LOGIN)
    tab.get_by_label("Senha").fill("errada")
    press(tab, "Entrar")
    expect(tab.get_by_role("alert")).to_have_text("Usuário ou senha incorretos.")
    tab.get_by_label("Senha").fill(PASSWORD)
    press(tab, "Entrar")
    expect(tab.locator("h1")).to_have_text("Revisões")

    press(tab, "Sair")
    expect(tab.locator("h1")).to_have_text("Entrar no console")


def test_the_overview_follows_the_money_and_outlives_its_web_process(tab, fleet):
    bill(1, "150.25")
    fleet.start("web")
    tab.goto(fleet.url)
    expect(tab.locator("#connection")).to_have_text("Ao vivo")
    expect(tab.locator("#verdict")).to_contain_text("Nenhum worker")
    empty = tab.evaluate(DRAWING)

    hear(1, "150.25")
    expect(tab.locator("[data-stage=settlement] b")).to_have_text("1")
    fleet.wait_for(lambda: tab.evaluate(DRAWING) != empty, "the tank to fill")

    fleet.kill("web")
    expect(tab.locator("#connection")).to_contain_text("Sem conexão")
    settle_all()
    fleet.start("web")
    expect(tab.locator("#money")).to_contain_text("R$ 150,25")
    expect(tab.locator("#feed")).to_contain_text("INV-1")

    operators.remove_operator(LOGIN, by="test")
    expect(tab.locator("h1")).to_have_text("Entrar no console")


def test_the_pipeline_moves_only_for_those_who_allow_motion(tab):
    bill(1)
    pay(1)
    changes = f"""async () => {{
        const frames = async () => {{ for (let n = 0; n < 4; n++) await new Promise(requestAnimationFrame) }};
        await frames();
        const before = {DRAWING};
        await frames();
        return before !== {DRAWING};
    }}"""
    tab.route_web_socket("**/ao-vivo", lambda _: None)  # An update would redraw it.
    tab.goto("/")

    assert not tab.evaluate(changes)
    tab.emulate_media(reduced_motion="no-preference")
    assert tab.evaluate(changes)


def test_a_charge_is_found_paid_by_hand_refunded_and_cancelled(tab):
    bill(1, "1500.00")
    tab.goto("/conta")
    tab.keyboard.press("/")
    tab.keyboard.type("529.982.247-25\n")

    press(tab, "Registrar pagamento")
    answer(tab, "Registrar pagamento", valor="1.500", dia=str(today()), forma="pix", motivo="Pix na conta")
    expect(tab.get_by_role("alert")).to_contain_text("ambíguo")
    answer(tab, "Registrar pagamento", valor="1.500,00")
    expect(tab.locator("h1")).to_have_text("INV-1 Paga")

    press(tab, "Registrar estorno")
    answer(tab, "Registrar estorno", motivo="Desistiu")
    expect(tab.locator("h1")).to_have_text("INV-1 Em aberto")

    press(tab, "Cancelar cobrança")
    answer(tab, "Cancelar a cobrança", motivo="Matrícula trancada")
    expect(tab.locator("h1")).to_have_text("INV-1 Cancelada")

    assert sql("select valor from transactions order by id") == [(Decimal(1500),), (Decimal(-1500),)]
    assert sql("select actor, note from audit_log where note is not null order by id") == [
        ("console:bia", note) for note in ("Pix na conta", "Desistiu", "Matrícula trancada")
    ]


def test_the_review_queue_is_worked_through_one_after_another(tab):
    bill(1, "250.00")
    bill(2, "800.00")
    pay(99, "250.00", data_vencimento="2090-01-10")
    pay(2, "760.00")
    tab.goto("/revisoes")

    tab.get_by_role("link", name="Pagamento sem cobrança").click()
    press(tab.get_by_role("row", name="INV-1"), "É esta")
    answer(tab, "Conferir a cobrança", motivo="Confirmado por telefone")
    expect(tab.get_by_role("dialog")).to_contain_text("Ána Conceição")
    assert scalar("select status from charges where reference = 'INV-1'") == "pending"
    press(tab, "Confirmar")
    expect(tab.locator("h1")).to_contain_text("Pago a menos")
    press(tab, "Aceitar a diferença")
    answer(tab, "Aceitar a diferença", motivo="Desconto combinado")

    expect(tab.locator("main")).to_contain_text("Nada para revisar")
    assert sql("select status from charges") == [("paid",), ("paid",)]
    assert sql("select distinct closed_by from reviews") == [("console:bia",)]


def test_an_export_is_mapped_questioned_previewed_and_imported_by_a_worker(tab, fleet):
    fleet.start("fetch")
    upload(tab, "planilha", {"janeiro.csv": SHEET.encode("cp1252")})

    expect(tab.get_by_role("row", name="Chave")).to_contain_text("NF-1")
    tab.get_by_label("O que é Chave").select_option("reference")
    press(tab, "Ver a prévia com estas colunas")
    tab.locator("#palavras").get_by_label("Baixado").select_option("paid")
    press(tab.locator("#palavras"), "Ver a prévia assim")
    tab.get_by_role("radio", name="Parcelas ou meses").check()
    expect(tab.locator("main")).not_to_contain_text("--same-reference")
    press(tab.locator("#referencias"), "Ver a prévia assim")

    expect(tab.locator("main")).to_contain_text("Em abertoR$ 1.234,56")
    with tab.expect_download() as started:
        tab.get_by_role("link", name="Baixar as linhas recusadas").click()
    assert "NF-2;muito" in started.value.path().read_text(encoding="utf-8-sig")
    assert scalar("select count(*) from charges") == 0
    press(tab, "Importar 2 linhas")
    expect(tab.locator("main")).to_contain_text("Planilha importada")
    assert sql("select name from customers") == [("João Araújo",)]

    upload(tab, "planilha", {"fevereiro.csv": SHEET.replace("1.234,56", "1.300,00").encode()})
    expect(tab.get_by_role("row", name="Valor da cobrança")).to_contain_text("R$ 1.234,56 R$ 1.300,00")


def test_return_files_are_previewed_imported_reported_and_undone(tab, fleet):
    fleet.start("fetch")
    bill(137, "150.25")
    short = cnab_400([Title(137, "150.25", day=today(), paid="100.00")], day=today())
    upload(tab, "retorno", {"errado.ret": b"isto nao e um retorno", "CN0201.RET": short})

    expect(tab.get_by_role("alert")).to_contain_text("errado.ret")
    expect(tab.get_by_role("row", name="Ána Conceição")).to_contain_text("Faltam R$ 50,25")
    assert scalar("select count(*) from payments") == 0
    tab.get_by_role("checkbox", name="730/12345").check()
    press(tab, "Importar 1 arquivo")
    expect(tab.get_by_role("link", name="Ver as revisões")).to_be_visible()

    tab.goto("/relatorio")
    assert ";1;100,00;" in download(tab, "Baixar CSV").path().read_text(encoding="utf-8-sig")

    tab.goto("/arquivos")
    tab.locator("#importados").get_by_role("link", name="CN0201.RET").click()
    expect(tab.get_by_role("row", name="Ána Conceição")).to_contain_text("R$ 100,00")
    press(tab, "Desfazer a importação")
    expect(tab.get_by_role("dialog")).to_contain_text("1 pagamento, de R$ 100,00")
    answer(tab, "Desfazer", motivo="Era de outra conta.")
    expect(tab.locator("h1")).to_contain_text("Desfeito")
    assert sql("select hold from payments") == [("voided",)]


def test_a_download_is_of_the_period_in_the_form_even_before_it_is_shown(tab):
    tab.goto("/relatorio")
    tab.locator("[name=de]").fill("2026-03-01")
    tab.locator("[name=ate]").fill("2026-03-31")

    assert download(tab, "Baixar Excel").suggested_filename == "liquida-2026-03-01-a-2026-03-31.xlsx"
    tab.locator("[name=ate]").press("Enter")
    tab.wait_for_url("**/relatorio?de=2026-03-01&ate=2026-03-31&*")


def test_an_endpoint_is_added_tested_inspected_paused_and_replayed(tab, receiver):
    tab.goto("/endpoints")
    press(tab, "Novo endpoint")
    answer(tab, "Cadastrar", url=receiver.url)
    expect(tab.get_by_role("dialog")).to_contain_text("whsec_")
    bill(1)
    pay(1)
    receiver.fail(503, times=1)
    attempt_all()
    attempt_all()
    tab.get_by_role("link", name="Já copiei").click()

    press(tab, "Testar")
    answer(tab, "Enviar teste")
    expect(tab.get_by_role("dialog")).to_contain_text("HTTP 200")
    press(tab, "Voltar")

    tab.get_by_role("link", name="boleto.processado").click()
    expect(tab.locator(".halves .badge")).to_have_text(["200", "503"])
    expect(tab.locator("pre").first).to_contain_text('"reference": "INV-1"')
    tab.get_by_role("link", name="Endpoint 1").click()

    press(tab, "Pausar")
    expect(tab.locator("h1")).to_contain_text("Pausado")
    press(tab, "Reenviar eventos")
    answer(tab, "Contar eventos", desde=str(today()))
    press(tab, "Reenviar 1 evento")
    expect(tab.get_by_role("row", name="boleto.processado")).to_contain_text("Pendente")
    press(tab, "Retomar")
    expect(tab.locator("h1")).to_contain_text("Ativo")


def test_a_delivery_is_tried_now_with_a_new_secret_and_its_endpoint_is_removed(tab, receiver, broker):
    _, old = endpoints.add(receiver.url, by="test")
    bill(1)
    pay(1)
    receiver.fail(503, times=2)
    attempt_all()
    tab.goto("/endpoints/1")

    press(tab, "Trocar segredo")
    answer(tab, "Trocar o segredo")
    new = tab.locator(".secret").inner_text()
    assert new != old
    assert new == decrypt(scalar("select secret from webhook_endpoints"))
    tab.get_by_role("link", name="Já copiei").click()

    queued = broker.depth("webhooks")
    tab.get_by_role("link", name="boleto.processado").click()
    press(tab, "Tentar agora")
    expect(tab.get_by_role("status")).to_contain_text("voltou para a fila")
    assert broker.depth("webhooks") == queued + 1
    assert scalar("select next_attempt_at <= now() from deliveries where listener = 'webhook'")

    endpoints.pause(1, by="test")
    tab.reload()
    expect(tab.get_by_role("button", name="Tentar agora")).to_have_count(0)
    tab.get_by_role("link", name="Abrir o endpoint").click()
    press(tab, "Remover")
    answer(tab, "Remover o endpoint")
    expect(tab.locator("main")).to_contain_text("Nenhum endpoint ainda")
    assert scalar("select status from deliveries where listener = 'webhook'") == "cancelled"
    assert sql("select action from audit_log where actor = 'console:bia' and subject not like 'op%%' order by id") == [
        ("endpoint.rotate",),
        ("delivery.retry",),
        ("endpoint.remove",),
    ]


def test_failed_jobs_are_retried_one_or_all(tab, broker):
    for source in ("main", "other"):
        open_failure("fetch", "fetch_boletos", [source], "HTTP 500", 3)
    tab.goto("/falhas")

    press(tab.get_by_role("row", name="other"), "Repetir")
    expect(tab.get_by_role("status")).to_contain_text("1 tarefa voltou")
    assert broker.depth("fetch") == 1
    press(tab, "Repetir todas (2)")
    expect(tab.get_by_role("status")).to_contain_text("2 tarefas voltaram")
    assert broker.depth("fetch") == 3


def test_no_page_runs_what_others_wrote_or_overflows_a_phone(tab, receiver):
    hostile = "<img id=planted src=x>" + "W" * 150
    endpoints.add(f"{receiver.url}/{'w' * 300}", by="test")
    bill(1)
    sql("update customers set name = %s, reference = %s", hostile, hostile)
    sql("update charges set reference = %s", hostile)
    pay(1, "60.00", evidence={"nome": hostile})
    pay(2, reference=hostile[1:], evidence=hostile)
    attempt_all()
    sql("update delivery_attempts set reply = %s, error = %s", hostile, hostile)
    delivery = scalar("select min(id::text) from deliveries")
    open_failure("webhooks", SEND_WEBHOOK.actor, [delivery], hostile, 3)
    quoting = ["/", "/busca", f"/busca?q=x{hostile}", "/cobrancas/1", "/boletos/2", "/revisoes", "/revisoes/1"]
    quoting += ["/revisoes/2", "/falhas", "/endpoints/1", f"/entregas/{delivery}"]
    tab.set_viewport_size({"width": 360, "height": 740})

    for path in [*quoting, "/retidos", "/endpoints", "/arquivos", "/relatorio", "/atividade", "/conta"]:
        assert tab.goto(path).status == 200, path
        assert tab.locator("#planted").count() == 0, path
        assert ("id=planted" in tab.locator("main").text_content()) == (path in quoting), path
        assert tab.evaluate("document.documentElement.scrollWidth") == 360, path
