"""The REST API. Its routes read rows, and write through the same functions as the commands."""

from app.web.api import charges, customers, endpoints, events, failed_jobs, payments, reviews, uploads

_MODULES = (charges, customers, payments, reviews, events, endpoints, failed_jobs, uploads)
ROUTERS = [*(module.router for module in _MODULES), uploads.files_router]

DESCRIPTION = """
Send `Authorization: Bearer <key>`, with a key from `liquida keys add NAME`.

Money is written as a string, such as `"150.25"`, and read from a string or a number. Days are `YYYY-MM-DD`.
A list gives `data` and a `next_cursor`, to be sent back as `cursor`. An error names the `field` that caused it.
"""
