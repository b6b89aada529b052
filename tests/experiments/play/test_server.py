import http.client
import json
import signal
import socket
import subprocess
import sys
import threading
from urllib.parse import urlsplit

import pytest

from rummy_env import DRAW_CLOSED, Record
from rummy_experiments.play.web.server import Server
from support.games import rummy
from support.sittings import served, sitting_of

DEAL = {"first": 0}
HANGS = """
import time, rummy_agents
print("loading")
class Hangs(rummy_agents.Strategy):
    def choose(self, view):
        print("thinking", flush=True)
        time.sleep(600)
"""


def ask(address, body=None, query=None, **headers):
    """The status and the text of the reply. It always connects to the table's own port."""
    parts = urlsplit(address)
    connection = http.client.HTTPConnection(parts.hostname, parts.port, timeout=30)
    body = json.dumps(body) if isinstance(body, dict) else body
    path = f"/?{parts.query if query is None else query}"
    connection.request("GET" if body is None else "POST", path, body, headers)
    reply = connection.getresponse()
    return reply.status, reply.read().decode()


@pytest.fixture(scope="module")
def table():
    sitting = sitting_of(deal=DEAL)
    with served(sitting) as address:
        yield address, sitting


def test_it_listens_only_on_the_loopback_address_and_each_token_is_new():
    one, other = Server(0), Server(0)
    assert one._listener.getsockname()[0] == "127.0.0.1"
    assert len(one._token) >= 32 and one._token != other._token


@pytest.mark.parametrize("body", [None, {"do": "insist", "version": 0}], ids=["page", "move"])
@pytest.mark.parametrize(
    "wrong",
    [
        {"query": ""},
        {"query": "token=guess"},
        {"query": "token=%FF%E2%99%A0"},
        {"Host": "rebound.invalid"},
        {"Host": "localhost.invalid:80", "Origin": "http://localhost.invalid:80"},
        {"Origin": "http://other.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
    ids=str,
)
def test_a_request_needs_the_token_and_the_tables_own_host_and_origin(table, body, wrong):
    address, sitting = table
    status, text = ask(address, body, **wrong)
    assert status in (400, 403) and len(text) < 100
    assert sitting.games[0].moves == []


@pytest.mark.parametrize(
    "body",
    [
        "",
        "[]",
        b'{"do": "\xff"}',
        {"do": "move", "action": 57},
        {"do": "set", "settings": {"limit": -1}},
        {"do": "arrange", "groups": [[0] * 5000]},
    ],
    ids=lambda body: str(body)[:30],
)
def test_a_bad_command_is_refused_and_the_table_stays_open(table, body):
    address, _ = table
    assert ask(address, body)[0] in (400, 413)
    status, text = ask(address, {"do": "look"}, Origin=address.partition("/?")[0])
    assert status == 200 and json.loads(text)["version"] == 0


def test_of_many_clicks_at_once_one_is_played():
    sitting = sitting_of(deal=DEAL, match="pool101")
    with served(sitting) as address:
        drop = {"do": "insist", "version": 0, "action": 55}
        clicks = [threading.Thread(target=ask, args=(address, drop)) for _ in range(6)]
        for step in ("start", "join"):
            for click in clicks:
                getattr(click, step)()
    assert sitting.games[0].moves == [55]


def test_a_port_in_use_and_options_without_web_are_refused():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = rummy("play", "mindist", "--web", "--port", taken.getsockname()[1])
    assert (result.exit_code, result.stdout) == (2, "") and "Cannot use port" in result.stderr
    assert "go with --web" in rummy("play", "--no-browser").stderr


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.delitem(sys.modules, "rummy_experiments.play.web.server")
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    result = rummy("play", "mindist", "--web")
    assert result.exit_code == 2 and '".[web]"' in result.stderr


@pytest.mark.slow
def test_the_address_comes_first_and_ctrl_c_saves_even_while_an_agent_hangs(tmp_path):
    (tmp_path / "bot.py").write_text(HANGS)
    words = "play bot.py:Hangs --web --no-browser --seed 1 --save game.json"
    command = [sys.executable, "-m", "rummy_experiments", *words.split()]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as child:
        try:
            address = child.stdout.readline().strip()
            assert address.startswith("http://127.0.0.1:") and "<html" in ask(address)[1]
            state = json.loads(ask(address, {"do": "insist", "version": 0})[1])
            card = state["hand"]["groups"][0]["cards"][0]
            ask(address, {"do": "insist", "version": 1, "action": card})
            parts = urlsplit(address)
            waiting = http.client.HTTPConnection(parts.netloc)
            waiting.request("POST", f"/?{parts.query}", '{"do": "advance"}')
            assert "thinking\n" in child.stdout
            child.send_signal(signal.SIGINT)
            assert child.wait(30) == 0 and "Saved" in child.stdout.read()
        finally:
            child.kill()
    assert Record.load(tmp_path / "game.json").moves == (DRAW_CLOSED, card)
