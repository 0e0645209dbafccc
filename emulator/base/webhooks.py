"""Where webhooks go, and how they are signed."""

import base64
import hmac
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

DEFAULT_SECRET = "whsec_" + base64.b64encode(b"managed-agents-emulator-webhooks").decode()


@dataclass(frozen=True)
class Receiver:
    """Raises ValueError, with the reason, if the URL or the secret is unusable."""

    url: str
    secret: str = field(default=DEFAULT_SECRET, repr=False)

    def __post_init__(self) -> None:
        if not _is_plain_url(self.url):
            raise ValueError(
                "a webhook's URL must be http or https, in ASCII and without a user name, "
                "such as http://127.0.0.1:8000/hooks"
            )
        if not self._key():
            raise ValueError("a webhook's secret must be whsec_ followed by padded base64")

    def sign(self, event_id: str, timestamp: int, body: bytes) -> str:
        digest = hmac.digest(self._key(), f"{event_id}.{timestamp}.".encode() + body, "sha256")
        return f"v1,{base64.b64encode(digest).decode()}"

    def _key(self) -> bytes:
        prefix, _, encoded = self.secret.partition("_")
        try:
            return base64.b64decode(encoded, validate=True) if prefix == "whsec" else b""
        except ValueError:
            return b""


def _is_plain_url(url: str) -> bool:
    if not re.fullmatch(r"https?://[!-~]{1,2000}", url):
        return False
    try:
        parts = urlsplit(url)
        return bool(parts.hostname) and parts.port != 0 and parts.username is None
    except ValueError:
        return False
