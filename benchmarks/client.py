"""A client of the web process that has a key for the API and a session in the console."""

from typing import Any

import requests

from app.web import keys
from app.web.console import browser, operators


class Client(requests.Session):
    def __init__(self, url: str) -> None:
        super().__init__()
        password = operators.new_password()
        operators.add_operator("benchmark", password, by="benchmark")
        self.url, self._session = url, operators.open_session("benchmark", password)
        self.cookies[browser.SESSION] = self._session
        self.headers["Authorization"], self.trust_env = f"Bearer {keys.add('benchmark', by='benchmark')}", False

    def call(self, method: str, path: str, **options: Any) -> requests.Response:
        response = self.request(method, self.url + path, allow_redirects=False, **options)
        response.raise_for_status()
        return response

    def submit(self, path: str, fields: dict[str, object], **options: Any) -> requests.Response:
        return self.call("POST", path, data=fields | {"csrf": browser.csrf_token(self._session)}, **options)
