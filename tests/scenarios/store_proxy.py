"""store_proxy.py PORT SERVER_PORT: stands between the tools and the test's ClickHouse.

It logs each request to the file `requests`, and each answer to `answers`. It passes all on, but for
what the file `orders` says at that moment, as WHAT WHEN. WHEN is the number of a request since the
file was written, or a part of its query. WHAT is one of:

    before, within, after   kill the process in the file `victim` before, halfway through or after it
    hang                    never answer
    full                    answer as a server whose disk is full
    cut                     end the answer early
    page                    answer as a web server
"""
import http.client
import http.server
import os
import signal
import socket
import ssl
import sys
import threading
import time
import urllib.parse

port, server_port = int(sys.argv[1]), int(sys.argv[2])
counts = {}


def order_for(query):
    try:
        with open("orders") as file:
            text = file.read().strip()
    except FileNotFoundError:
        return None
    what, when = text.split(" ", 1)
    counts[text] = counts.get(text, 0) + 1
    return what if (int(when) == counts[text] if when.isdigit() else when in query) else None


def kill_victim():
    with open("victim") as file:
        os.kill(int(file.read()), signal.SIGKILL)


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self, status, body, missing_bytes=0):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body) + missing_bytes))
        self.end_headers()
        self.wfile.write(body)
        self.close_connection = missing_bytes > 0

    def pass_on(self, body, only_half):
        server = http.client.HTTPConnection(self.server.server_address[0], server_port)
        server.request("POST", self.path, body[: len(body) // 2] if only_half else body, dict(self.headers))
        if only_half:
            server.sock.shutdown(socket.SHUT_WR)
        try:
            response = server.getresponse()
            return response.status, response.read()
        except (OSError, http.client.HTTPException):
            return 502, b"no answer"
        finally:
            server.close()

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        parameters = urllib.parse.parse_qs(urllib.parse.urlsplit(self.path).query)
        query = parameters["query"][0] if "query" in parameters else body.decode()
        order = order_for(query)
        with open("requests", "a") as log:
            print(query, file=log)
        if order == "hang":
            time.sleep(600)
        elif order == "full":
            self.answer(500, b"Code: 243, e.displayText() = DB::Exception: Cannot reserve 1.00 MiB")
        elif order == "page":
            self.answer(200, b"<html>It works!</html>")
        else:
            status, answer = (0, b"") if order == "before" else self.pass_on(body, order == "within")
            with open("answers", "ab") as log:
                log.write(len(answer).to_bytes(4, "little") + answer)
            if order in ("before", "within", "after"):
                kill_victim()
                self.close_connection = True
            else:
                self.answer(status, answer, order == "cut")

    def log_message(self, *_):
        pass


for address in ("127.0.0.1", "127.0.0.2"):
    listener = http.server.ThreadingHTTPServer((address, port), Handler)
    if os.path.exists("proxy.pem"):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain("proxy.pem")
        listener.socket = context.wrap_socket(listener.socket, server_side=True)
    threading.Thread(target=listener.serve_forever).start()
open("proxy-is-up", "w").close()
threading.Event().wait()
