"""An HTTP server whose answers a test writes, to stand for other products' registries and for broken ones."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Stub:
    """`answer(request)` gives a body, or (status, body), or (status, body, headers), or None to hang up.

    Pass it in, or define it in a subclass.
    """

    def __init__(self, answer=None, tls=None, port=0):
        answer = answer or self.answer
        self.requests = requests = []

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def handle_any(self):
                self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
                requests.append({"method": self.command, "path": self.path, "headers": self.headers})
                requests[-1]["peer"] = self.client_address
                reply = answer(self)
                if reply is None:
                    self.close_connection = True
                    return
                status, body, *headers = reply if isinstance(reply, tuple) else (200, reply)
                data = body if isinstance(body, bytes) else json.dumps(body).encode()
                standard = {"content-type": "application/json", "content-length": len(data)}
                self.send_response(status)
                for name, value in {**standard, **{k.lower(): v for k, v in dict(*headers).items()}}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(data)

            do_GET = do_POST = do_PUT = do_DELETE = handle_any

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
        if tls:
            self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        self.address = f"127.0.0.1:{self.server.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.address}"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()
