"""Stands in for the phone of whoever is on call: each message becomes a line of /var/log/pages."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path


class Pager(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with Path("/var/log/pages").open("a") as pages:
            print(json.dumps([message["title"], message["message"]]), file=pages)
        self.send_response(200)
        self.end_headers()


Path("/var/log/pages").touch()
HTTPServer(("127.0.0.1", 9000), Pager).serve_forever()
