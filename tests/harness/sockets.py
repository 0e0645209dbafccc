"""Requests as bytes, for what an HTTP client would not do."""

import socket
from urllib.parse import urlsplit

from tests.harness.api import HEADERS


def raw_request(api, method, path, *more):
    headers = {"host": "localhost", "x-api-key": api.key, **HEADERS}
    lines = [f"{name}: {value}" for name, value in headers.items()]
    return "\r\n".join([f"{method} {path} HTTP/1.1", *lines, *more, "", ""]).encode()


def connect(api, sent):
    address = urlsplit(api.url)
    connection = socket.create_connection((address.hostname, address.port), timeout=20)
    connection.sendall(sent)
    return connection


def read_all(connection):
    with connection.makefile("rb") as received:
        return received.read()
