import gzip
import zlib

import pytest

TEXT = '{"name": "é"}'
BODY = TEXT.encode()


@pytest.mark.parametrize("path", ["/v1/environments", "/_emulator/clock/advance"])
@pytest.mark.parametrize(
    ("body", "encoding", "cause"),
    [
        (gzip.compress(BODY, mtime=0), "gzip", "is compressed with gzip"),
        (gzip.compress(BODY, mtime=0), "identity", r"starts with b'\x1f\x8b"),
        (zlib.compress(BODY), "Deflate", "is compressed with deflate"),
        (TEXT.encode("utf-8-sig"), "identity", r"starts with b'\xef\xbb\xbf"),
        (TEXT.encode("utf-16"), "identity", "send JSON in plain UTF-8"),
        (TEXT.encode("utf-16-be"), "identity", "send JSON in plain UTF-8"),
        (TEXT.encode("latin-1"), "identity", "invalid unicode code point"),
    ],
    ids=["gzip", "undeclared gzip", "deflate", "BOM", "UTF-16", "UTF-16 without BOM", "Latin-1"],
)
def test_a_body_in_another_encoding_is_refused_with_the_cause(api, path, body, encoding, cause):
    response = api.http.post(path, content=body, headers={"content-encoding": encoding})
    assert response.status_code == 400
    assert cause in response.json()["error"]["message"]


@pytest.mark.parametrize("path", ["/v1/files", "/_emulator/scenarios"])
def test_so_is_a_compressed_upload_or_scenario(api, path):
    headers = {"content-encoding": "gzip", "content-type": "multipart/form-data; boundary=b"}
    response = api.http.post(path, content=gzip.compress(b"agents: {}"), headers=headers)
    assert "the body is compressed with gzip" in response.json()["error"]["message"]


def test_a_charset_that_is_mistaken_for_a_content_encoding_does_no_harm(api):
    response = api.http.post(
        "/v1/environments", content=BODY, headers={"content-encoding": "utf-8"}
    )
    assert response.json()["name"] == "é"
