from peewee import BigAutoField, BigIntegerField, BooleanField, TextField
from playhouse.postgres_ext import DateTimeTZField

from app.db.models.base import Model


class ApiKey(Model):
    id = BigAutoField()
    name = TextField()
    digest = TextField()
    read_only = BooleanField()
    last_used_at = DateTimeTZField(null=True)
    revoked_at = DateTimeTZField(null=True)
    created_at = DateTimeTZField()

    class Meta:
        table_name = "api_keys"


class Operator(Model):
    id = BigAutoField()
    login = TextField()
    password_hash = TextField()
    last_login_at = DateTimeTZField(null=True)
    created_at = DateTimeTZField()

    class Meta:
        table_name = "operators"


class OperatorSession(Model):
    digest = TextField(primary_key=True)
    operator_id = BigIntegerField()
    expires_at = DateTimeTZField()

    class Meta:
        table_name = "operator_sessions"
