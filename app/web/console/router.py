"""Every route of the console."""

from fastapi import APIRouter

from app.web.console.assets import serve_asset
from app.web.console.pages import (
    account,
    activity,
    charges,
    corrections,
    endpoints,
    failures,
    files,
    overview,
    report,
    reviews,
    uploads,
)
from app.web.console.routing import OpenRoute, console_router

PARTS = (overview, charges, corrections, reviews, files, uploads, report, failures, endpoints, activity, account)

_assets = console_router(OpenRoute)
_assets.get("/console/{name}")(serve_asset)

router = APIRouter()
router.include_router(_assets)
router.include_router(account.open_router)
for part in PARTS:
    router.include_router(part.router)
