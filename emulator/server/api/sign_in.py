"""Exchanging a refresh token or a workload's identity for an access token."""

from starlette.requests import Request
from starlette.responses import Response

from emulator.server.web.replies import reply

TOKEN_PATH = "/v1/oauth/token"
STAND_IN_TOKEN = "emulator-access-token"


def asks_for_token(request: Request) -> bool:
    return request.method == "POST" and request.scope["path"] == TOKEN_PATH


def grant_token() -> Response:
    """The request's body may hold a real secret, so it is neither read nor journaled.

    An SDK writes the reply into the developer's profile on disk. The reply therefore has no refresh
    token, which would replace the real one, and expires at once, so that real work signs in again.
    """
    return reply({"access_token": STAND_IN_TOKEN, "expires_in": 1, "token_type": "Bearer"})
