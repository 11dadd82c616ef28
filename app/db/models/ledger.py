from peewee import BigAutoField, BigIntegerField, TextField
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
