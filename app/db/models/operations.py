from peewee import BigAutoField, BigIntegerField, DateField, IntegerField, JSONField, TextField
from playhouse.postgres_ext import DateTimeTZField

from app.db.models.base import Model


class SourceState(Model):
    name = TextField(primary_key=True)
    start_day = DateField()
    checkpoint = DateTimeTZField(null=True)
    polls = BigIntegerField()
    last_success_at = DateTimeTZField(null=True)
    last_error = TextField(null=True)
    created_at = DateTimeTZField()

    class Meta:
        table_name = "sources"


class FailedJob(Model):
    id = BigAutoField()
    queue = TextField()
    actor = TextField()
    subject = TextField()
    args = JSONField()
    error = TextField()
    attempts = IntegerField()
    message_id = TextField(null=True)
    resolution = TextField(null=True)
    closed_at = DateTimeTZField(null=True)
    created_at = DateTimeTZField()
    updated_at = DateTimeTZField()

    class Meta:
        table_name = "failed_jobs"
