"""Downloads, from a server on the loopback interface."""
import http.server
import threading
import uuid

import pytest

import pdb_writer as w
import windows
from etl_writer import Etl
from support import need, report
from windows import module_of, names_by_address

KEY = windows.store_key(w.GUID, 1)
PATH = f"/app.pdb/{KEY}/app.pdb"


class Handler(http.server.BaseHTTPRequestHandler):
    """An answer is bytes, or a function of the handler."""

    def do_GET(self):
        self.server.asked.append(self.path)
        answer = self.server.answers.get(self.path, self.server.otherwise)
        answer(self) if callable(answer) else self.reply(200, answer)

    def reply(self, status, body=b"", length=None, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": length or len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def stall(self):
        self.server.finished.wait()

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    need("curl")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "*")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.asked, running.answers, running.finished = [], {}, threading.Event()
        running.otherwise = lambda handler: handler.reply(404)
        running.url = f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=[0.01]).start()
        yield running
        running.finished.set()
        running.shutdown()


def pdb_bytes(**identity):
    pdb = w.Pdb(**identity)
    pdb.publics = [w.public("work", 0)]
    return w.container(pdb.streams())


def capture_wanting(folder, pdb_path="app.pdb"):
    return windows.capture(folder / "t.etl", [0x1000], pdb=(w.GUID, 1, pdb_path))


def capture_of_many(folder, count):
    etl = Etl()
    etl.thread(0, 100, 101)
    for n in range(1, count + 1):
        etl.image(0, 100, n << 20, 0x10000, rf"C:\m{n}.dll", pdb=(w.GUID, 1, "app.pdb"))
        etl.stacked_sample(10 * n, 100, 101, [(n << 20) + 0x1000])
    return etl.write(folder / "t.etl")


def files_written(folder):
    return [str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file() and path.name != "t.etl"]


def test_a_pdb_is_downloaded_once(tmp_path, server):
    server.answers["/store" + PATH] = pdb_bytes()
    for _ in range(2):
        names = names_by_address(capture_wanting(tmp_path), "--symbol-server", server.url + "/store/")
        assert names == {0x1000: "work"}
    assert server.asked == ["/store" + PATH]
    assert files_written(tmp_path) == ["cache/profkit/symbols" + PATH]


def test_servers_are_tried_in_turn_and_redirects_followed(tmp_path, server):
    server.answers = {"/b" + PATH: lambda handler: handler.reply(302, Location="/blob"), "/blob": pdb_bytes()}
    options = ["--symbol-server", server.url + "/a", "--symbol-server", server.url + "/b"]
    assert names_by_address(capture_wanting(tmp_path), *options) == {0x1000: "work"}
    assert server.asked == ["/a" + PATH, "/b" + PATH, "/blob"]


def cut_short(handler):
    handler.reply(200, pdb_bytes()[:1000], length=len(pdb_bytes()))


@pytest.mark.parametrize("answer, cause", [
    (lambda handler: handler.reply(404), "does not have it"),
    (lambda handler: handler.reply(503), "answered with HTTP status 503"),
    (lambda handler: handler.reply(302, Location=PATH), "redirects without end"),
    (cut_short, "cut the download short"),
    (lambda handler: (cut_short(handler), handler.stall()), "does not answer"),
    (b"<html>Please sign in</html>", "sent a file that is not the one asked for"),
    (pdb_bytes(guid=uuid.UUID(int=5)), "sent a file that is not the one asked for"),
], ids=["404", "503", "loop", "cut", "stall", "page", "other build"])
def test_a_failed_download_is_explained_and_leaves_nothing(tmp_path, server, answer, cause):
    server.answers[PATH] = answer
    url = server.url.replace("//", "//user:secret@")
    env = {"PROFKIT_SERVER_TIMEOUT": "1"} if cause == "does not answer" else {}
    module = module_of(capture_wanting(tmp_path), "--symbol-server", url, env=env)
    assert module["problem"].startswith(f"app.pdb was not found: 127.0.0.1:{server.server_port} {cause}; ")
    assert not files_written(tmp_path)


def test_a_silent_server_is_waited_for_once(tmp_path, server):
    server.otherwise = Handler.stall
    info = report("info", capture_of_many(tmp_path, 20), "--symbol-server", server.url, "--jobs", 1,
                  env={"PROFKIT_SERVER_TIMEOUT": "1"})
    assert all("does not answer" in module["problem"] for module in info["modules"])
    assert len(server.asked) <= 1


@pytest.mark.threads
def test_modules_may_download_one_file_at_the_same_time(tmp_path, server):
    server.answers[PATH] = pdb_bytes()
    rows = report("top", capture_of_many(tmp_path, 8), "--symbol-server", server.url, "--jobs", 8)["rows"]
    assert [row["function"] for row in rows] == ["work"] * 8
    assert files_written(tmp_path) == ["cache/profkit/symbols" + PATH]


def test_a_damaged_file_in_the_cache_is_replaced(tmp_path, server):
    server.answers[PATH] = pdb_bytes()
    cached = tmp_path / ("cache/profkit/symbols" + PATH)
    cached.parent.mkdir(parents=True)
    cached.write_bytes(pdb_bytes()[:600])
    assert names_by_address(capture_wanting(tmp_path), "--symbol-server", server.url) == {0x1000: "work"}
    assert cached.read_bytes() == pdb_bytes()


def test_without_its_pdb_the_image_is_downloaded(tmp_path, server):
    (tmp_path / "build").mkdir()
    image = windows.build_app(tmp_path / "build")
    server.answers[f"/app.exe/{image.link_time:08X}{image.size:x}/app.exe"] = image.path.read_bytes()
    capture = windows.capture(tmp_path / "t.etl", [0x1000], **image.recorded())
    assert names_by_address(capture, "--symbol-server", server.url) == {0x1000: "leaf"}


def test_servers_in_the_environment_are_never_asked(tmp_path, server):
    env = {"_NT_SYMBOL_PATH": f"srv*{tmp_path}/store*{server.url};{server.url}", "DEBUGINFOD_URLS": server.url}
    assert names_by_address(capture_wanting(tmp_path), env=env) == {0x1000: "app.exe+0x1000"}
    assert not server.asked and not files_written(tmp_path)


@pytest.mark.parametrize("recorded, stored, asked", [
    ("../../up.pdb", "up.pdb", "up.pdb"),
    ("-o a?b#c[1-2]%2F.pdb", "-o a?b#c[1-2]%2F.pdb", "-o%20a%3Fb%23c%5B1-2%5D%252F.pdb"),
    ("C:\\..", None, None), ("line\nbreak.pdb", None, None), ("x" * 300, None, None)], ids=range(5))
def test_a_name_in_the_capture_chooses_no_other_path_or_url(tmp_path, server, recorded, stored, asked):
    server.otherwise = pdb_bytes()
    module_of(capture_wanting(tmp_path, recorded), "--symbol-server", server.url)
    assert server.asked == ([f"/{asked}/{KEY}/{asked}"] if asked else [])
    assert files_written(tmp_path) == ([f"cache/profkit/symbols/{stored}/{KEY}/{stored}"] if stored else [])


def test_a_missing_curl_and_an_unusable_cache_are_named(tmp_path, server):
    arguments = [capture_wanting(tmp_path), "--symbol-server", server.url]
    assert "cannot run curl" in module_of(*arguments, env={"PATH": str(tmp_path)})["problem"]
    assert "; set XDG_CACHE_HOME" in module_of(*arguments, env={"XDG_CACHE_HOME": str(tmp_path / "t.etl")})["problem"]
