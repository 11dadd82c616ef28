from peewee import BigAutoField, BigIntegerField, DateField, DecimalField, IntegerField, TextField
from playhouse.postgres_ext import DateTimeTZField

from app.db.models.base import Model


class Customer(Model):
    id = BigAutoField()
    reference = TextField()
    name = TextField()
    email = TextField(null=True)
    document = TextField(null=True)
    created_at = DateTimeTZField()
    updated_at = DateTimeTZField()

    class Meta:
        table_name = "customers"


class Charge(Model):
    id = BigAutoField()
    customer_id = BigIntegerField()
    reference = TextField()
    valor = DecimalField(14, 2)
    valor_coberto = DecimalField(14, 2)
    status = TextField()
    tipo = TextField()
    version = IntegerField()
    created_at = DateTimeTZField()
    updated_at = DateTimeTZField()

    class Meta:
        table_name = "charges"


class Boleto(Model):
    id = BigAutoField()
    source = TextField()
    external_id = TextField(null=True)
    charge_id = BigIntegerField(null=True)
    nosso_numero = TextField(null=True)
    reference = TextField(null=True)
    valor = DecimalField(14, 2, null=True)
    data_vencimento = DateField(null=True)
    data_pagamento = DateField(null=True)
    valor_pago = DecimalField(20, 2, null=True)
    status = TextField()
    waiting_since = DateTimeTZField(null=True)
    enqueued_at = DateTimeTZField(null=True)
    processed_at = DateTimeTZField(null=True)
    created_at = DateTimeTZField()
    updated_at = DateTimeTZField()

    class Meta:
        table_name = "boletos"


class Invoice(Model):
    reference = TextField(primary_key=True)
    charge_id = BigIntegerField(null=True)
    status = TextField()
    issuer = TextField(null=True)
    numero = TextField(null=True)
    serie = TextField(null=True)
    chave = TextField(null=True)
    url = TextField(null=True)
    message = TextField(null=True)
    created_at = DateTimeTZField()
    updated_at = DateTimeTZField()

    class Meta:
        table_name = "invoices"
