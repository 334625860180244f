"""Sends the calls of rblx-open-cloud to `playervault serve`, and nowhere else."""

from typing import Any

import rblxopencloud
from requests import PreparedRequest, Response
from requests.adapters import HTTPAdapter

ROBLOX = "https://apis.roblox.com/"


def redirect(server: str) -> None:
    class Adapter(HTTPAdapter):
        def send(self, request: PreparedRequest, *args: Any, **kwargs: Any) -> Response:
            if not request.url or not request.url.startswith(ROBLOX):
                raise ValueError(f"not an Open Cloud call: {request.url}")
            request.url = f"{server}/{request.url.removeprefix(ROBLOX)}"
            return super().send(request, *args, **kwargs)

    session = rblxopencloud.http_session
    session.trust_env = False  # No proxy.
    session.adapters.clear()
    session.mount("", Adapter())
