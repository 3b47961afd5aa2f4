import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from queue import Queue
from threading import Event
from urllib.parse import urlsplit

import pytest

import striate
from striate.runtime.progress import report
from striate.workbench.server import MAX_REQUEST_BYTES
from striate.workbench.views import VIEWS

OVERVIEW = b'{"ask": "overview"}'


@pytest.fixture(scope="module")
def server(patients):
    with striate.explore(patients, browser=False, wait=False) as running:
        yield running


def send(url, path, body=None, **headers):
    connection = HTTPConnection(urlsplit(url).netloc)
    connection.request("GET" if body is None else "POST", path, body, headers)
    response = connection.getresponse()
    return response.status, response.read(), response.headers


def token(url):
    return url.partition("token=")[2]


def ask(url, body=OVERVIEW, **headers):
    return send(url, "/api", body, **{"Authorization": f"Bearer {token(url)}"} | headers)


def test_it_serves_its_page_and_answers_it(server):
    assert urlsplit(server.url).hostname == "127.0.0.1"
    status, _, headers = send(server.url, f"/?token={token(server.url)}")
    assert status == 200
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    status, body, _ = ask(server.url, Origin=f"http://{urlsplit(server.url).netloc}")
    assert (status, json.loads(body)["answer"]["rows"]) == (200, 6000)


@pytest.mark.parametrize(
    "headers",
    [
        {"Authorization": ""},
        {"Authorization": "Bearer wröng"},
        {"Host": "elsewhere.invalid"},
        {"Host": "127.0.0.1.elsewhere.invalid"},
        {"Origin": "http://elsewhere.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
    ids=str,
)
def test_other_callers_are_refused(server, headers):
    status, body, _ = ask(server.url, **headers)
    assert (status, list(json.loads(body))) == (403, ["error"])


@pytest.mark.parametrize("path", ["/", "/?token=", "/?token=wrong", "/?ticket=wrong"])
def test_the_page_needs_the_token(server, path):
    assert send(server.url, path)[0] == 403


def test_a_request_must_be_small_and_json(server):
    large = OVERVIEW.ljust(MAX_REQUEST_BYTES + 1)
    assert ask(server.url, large)[0] == 413
    assert ask(server.url, iter([large]))[0] == 413  # Sent in chunks, with no length declared.
    assert ask(server.url, b"SELECT 1")[0] == ask(server.url, b"[" * 100_000)[0] == 400


def test_the_browser_is_started_with_a_ticket_that_works_once(patients, monkeypatch):
    opened = Queue()
    monkeypatch.setattr("webbrowser.open", opened.put)
    with striate.explore(patients, wait=False) as server:
        address = opened.get(timeout=60)
        assert token(server.url) not in address
        path = f"/?{urlsplit(address).query}"
        assert send(address, path)[2]["Location"].endswith(token(server.url))
        assert send(address, path)[0] == 403


def test_closing_neither_waits_for_slow_work_nor_complains(patients, monkeypatch, caplog):
    has_begun, may_go_on, has_ended = Event(), Event(), Event()

    def slow(_):
        has_begun.set()
        may_go_on.wait()
        try:
            while True:
                report("Comparing columns")
                time.sleep(0.01)
        finally:
            has_ended.set()

    monkeypatch.setitem(VIEWS, "selection", slow)
    with ThreadPoolExecutor() as pool:
        with striate.explore(patients, browser=False, wait=False) as server:
            asked = pool.submit(ask, server.url, b'{"ask": "selection"}')
            assert has_begun.wait(60)
        assert asked.result()[0] == 503
    may_go_on.set()
    assert has_ended.wait(60)
    assert not caplog.records
    assert server.selected


def test_a_tab_that_closes_in_mid_request_is_no_error(patients, caplog):
    with striate.explore(patients, browser=False, wait=False) as server:
        address = urlsplit(server.url)
        head = (
            f"POST /api HTTP/1.1\r\nHost: {address.netloc}\r\nAuthorization: Bearer {token(server.url)}\r\n"
        )
        with socket.create_connection((address.hostname, address.port)) as connection:
            connection.sendall(f"{head}Content-Length: 100\r\n\r\n{{".encode())
            assert ask(server.url)[0] == 200
    assert not caplog.records


def test_a_port_in_use_is_named(server, patients):
    with pytest.raises(striate.StriateError, match="Cannot use port"):
        striate.explore(patients, port=urlsplit(server.url).port, browser=False, wait=False)


def test_a_table_needs_two_columns(patients):
    with pytest.raises(striate.StriateError, match="two columns"):
        striate.explore(patients, columns=["waist"], browser=False, wait=False)
