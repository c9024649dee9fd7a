"""Stand-ins on 127.0.0.1 for what lies around a study: Last.fm, and a proxy in front of it."""

import http.client
import json
import ssl
import subprocess
import threading
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

HANG, DRIP = "hang", "drip"


@contextmanager
def _running(handle, certificate=None):
    """Serve `handle(request, ended)`, and yield the port. `ended` is set when that is over."""
    ended = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            with suppress(OSError):  # the client has given up
                handle(self, ended)

        def do_POST(self):
            self.do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, True, do_handshake_on_connect=False)
            server.handle_error = lambda *_: None  # browsers drop connections that they do not need
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server.server_port
        finally:
            ended.set()
            server.shutdown()


@contextmanager
def lastfm_api(replies, asked):
    """Yield the address of an API that gives the replies in a list, and notes what it is asked."""

    def handle(request, ended):
        asked.append(dict(parse_qsl(urlsplit(request.path).query)))
        reply = replies.pop(0)
        if reply == HANG:
            ended.wait()
            return
        status, body = (200, "") if reply == DRIP else reply
        request.send_response(status)
        request.end_headers()
        request.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())
        while reply == DRIP and not ended.wait(0.2):
            request.wfile.write(b" ")

    with _running(handle) as port:
        yield f"http://127.0.0.1:{port}/2.0/"


def self_signed(path):
    """Write a key and a certificate for 127.0.0.1."""
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    subprocess.run(
        [*command.split(), "-keyout", path, "-out", path], check=True, capture_output=True
    )
    return path


@contextmanager
def proxy(url, *, prefix="", certificate=None, cut=lambda path: None):
    """Yield the address of a proxy. Like nginx by default, it sends on its own Host header.

    Args:
        cut: Returns the byte of a file at which its transfer stalls for good, or None.
    """
    scheme = "https" if certificate else "http"

    def handle(request, ended):
        if not request.path.startswith(f"{prefix}/"):
            request.send_error(404)
            return
        body = request.rfile.read(int(request.headers.get("Content-Length", 0)))
        headers = {key: value for key, value in request.headers.items() if key.lower() != "host"}
        headers |= {"X-Forwarded-Proto": scheme, "X-Forwarded-For": "127.0.0.1"}
        with closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)) as study:
            study.request(request.command, request.path.removeprefix(prefix), body, headers)
            reply = study.getresponse()
            content = reply.read()
        request.send_response_only(reply.status)
        for header in reply.getheaders():
            request.send_header(*header)
        request.end_headers()
        if (last := cut(request.path)) is None:
            request.wfile.write(content)
            return
        first = int(reply.getheader("Content-Range", "bytes 0-").split()[1].partition("-")[0])
        request.wfile.write(content[: max(0, last - first)])
        ended.wait()

    with _running(handle, certificate) as port:
        yield f"{scheme}://127.0.0.1:{port}{prefix}/"
