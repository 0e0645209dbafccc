import pytest

from emulator.base.wire import encode


@pytest.mark.parametrize(
    ("value", "encoded"),
    [
        ({"b": [1, None], "a": True}, b'{"a":true,"b":[1,null]}'),
        ("caf\u00e9\u2028", rb'"caf\u00e9\u2028"'),
        ("\ud800", rb'"\ud800"'),
        (10**30, b"1" + b"0" * 30),
    ],
    ids=["sorted and compact", "ASCII", "a lone surrogate", "a huge integer"],
)
def test_json_is_written_as_the_service_writes_it(value, encoded):
    assert encode(value) == encoded
