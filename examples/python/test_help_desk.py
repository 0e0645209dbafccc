import socket
from threading import Thread

import pytest
import uvicorn
from fastapi.testclient import TestClient
from help_desk import app, client

pytestmark = pytest.mark.scenario("help_desk.yaml")


@pytest.fixture(scope="session")
def desk():
    with TestClient(app) as desk:
        yield desk


@pytest.fixture
def url(desk):
    """A webhook needs a port to arrive at."""
    server = uvicorn.Server(uvicorn.Config(app, lifespan="off", log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = Thread(target=server.run, args=[[listener]])
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


def open_ticket(desk):
    return desk.post("/tickets", json={"text": "The printer is stuck"}).json()


def test_only_a_signed_webhook_puts_the_ticket_in_the_inbox(desk, url, emulator):
    assert desk.post("/webhook", json={"data": {"type": "session.status_idled"}}).status_code == 400

    emulator.webhook(f"{url}/webhook", secret=client.webhook_key)
    ticket = open_ticket(desk)
    [delivery] = emulator.webhooks("session.status_idled")
    assert delivery["state"] == "delivered"
    assert ticket["id"] in desk.get("/inbox").json()

    [call] = ticket["approvals"]  # An open call would leave the session waiting for ever.
    desk.post(f"/tickets/{ticket['id']}/approvals/{call}", json={"result": "allow"})
    assert {each["state"] for each in emulator.webhooks()} == {"delivered"}


@pytest.mark.parametrize(
    ("result", "answer"),
    [("allow", "The printer works again."), ("deny", "Please restart the printer by hand.")],
)
def test_a_command_waits_for_a_decision(desk, result, answer):
    ticket = open_ticket(desk)
    [(call, command)] = ticket["approvals"].items()
    assert (command, ticket["answer"]) == ("systemctl restart printer", None)

    decided = desk.post(f"/tickets/{ticket['id']}/approvals/{call}", json={"result": result})
    assert decided.json()["answer"] == answer
