import socket

import pytest

from emulator.base.input_schemas import violation


def with_field(schema, **rest):
    return {"type": "object", "properties": {"a": schema}, **rest}


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        (with_field({"type": "string"}), None),
        (with_field({"type": "integer"}), "input.a: 'x' is not of type 'integer'"),
        (with_field({}, required=["b"]), "input: 'b' is a required property"),
        (with_field({"pattern": r"^\p{Lu}"}), r"input.a: 'x' does not match '^\\p{Lu}'"),
        (
            with_field({"$ref": "#/$defs/A"}, **{"$defs": {"A": {"enum": ["y"]}}}),
            "input.a: 'x' is not one of ['y']",
        ),
    ],
)
def test_a_violation_names_the_field(schema, expected):
    assert violation(schema, {"a": "x"}) == expected


def test_a_schema_that_names_its_dialect_is_read_like_any_other():
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    schema = with_field({"pattern": r"^(?<first>\p{Lu})"}, additionalProperties={"$ref": "#"})
    assert "input.b.a: 'x' does not match" in violation(schema | dialect, {"b": {"a": "x"}})


def test_a_decimal_step_is_exact():
    schema = with_field({"multipleOf": 0.1})
    assert violation(schema, {"a": 0.3}) is None
    assert violation(schema, {"a": 0.35}) == "input.a: 0.35 is not a multiple of 0.1"


@pytest.mark.parametrize("unsound", [{"type": "strng"}, {"$ref": "#/properties/a"}, 7])
def test_a_schema_that_cannot_be_applied_blames_no_input(unsound):
    assert violation(with_field(unsound), {"a": "x"}) is None


def test_a_remote_reference_is_not_fetched():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/schema.json"
        assert violation(with_field({"$ref": url}), {"a": "x"}) is None
        with pytest.raises(BlockingIOError):
            listener.accept()
