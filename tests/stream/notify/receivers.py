"""A webhook and a mail server on loopback, which can be told to misbehave."""

import asyncio
import json
import threading
import time
from contextlib import contextmanager
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from tests.servers.process import HOST, free_port


def failing(line):
    return [{"line": line, "result": "fail"}] * 10


class Webhook(ThreadingHTTPServer):
    """It answers with `status` after `delay_s`, but on paths that begin with /typo with 404, and
    for a message that holds one of the words in `refusing` with that word's status, or
    by hanging up if that is None."""

    def __init__(self):
        self.status, self.delay_s, self.refusing = 200, 0, {}
        self.attempts, self.received, self.received_s = [], [], []
        self.closing = threading.Event()
        webhook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                if self.path.startswith("/hang"):
                    webhook.closing.wait()
                    return
                refusals = (s for word, s in webhook.refusing.items() if word in message["message"])
                status = 404 if self.path.startswith("/typo") else next(refusals, webhook.status)
                if status == 200:
                    webhook.received_s.append(time.time())
                    webhook.received.append((self.path, message))
                webhook.attempts.append(message["title"])
                webhook.closing.wait(webhook.delay_s)
                if status:
                    self.send_response(status)
                    self.end_headers()

            def log_message(self, *_):
                pass

        super().__init__((HOST, 0), Handler)

    def route(self, path, more=""):
        return f'[[notify]]\nurl = "json://{HOST}:{self.server_port}{path}"\n{more}\n'

    def titles(self, path):
        return [message["title"] for at, message in self.received if at == path]


@contextmanager
def local_webhook():
    with Webhook() as webhook:
        threading.Thread(target=webhook.serve_forever, args=[0.02], daemon=True).start()
        yield webhook
        webhook.closing.set()
        webhook.shutdown()


class Mailboxes:
    """`refusing` has the server's answer to each recipient that it does not take. It confirms
    a mail `delay_s` after it has it."""

    def __init__(self):
        self.port, self.refusing, self.received, self.delay_s = free_port(), {}, [], 0

    async def handle_RCPT(self, _server, _session, envelope, address, _options):
        if address not in self.refusing:
            envelope.rcpt_tos.append(address)
        return self.refusing.get(address, "250 OK")

    async def handle_DATA(self, _server, _session, envelope):
        mail = message_from_bytes(envelope.content, policy=policy.default)
        self.received += [(recipient, mail) for recipient in envelope.rcpt_tos]
        await asyncio.sleep(self.delay_s)
        return "250 OK"

    def route(self, recipients):
        url = f"mailto://{HOST}:{self.port}?from=watch@plant.example&{recipients}"
        return f'[[notify]]\nurl = "{url}"\n'

    def subjects(self, recipient):
        return [mail["Subject"] for to, mail in self.received if to == recipient]


@contextmanager
def local_mail():
    mailboxes = Mailboxes()
    server = Controller(mailboxes, HOST, mailboxes.port)
    server.start()
    try:
        yield mailboxes
    finally:
        server.stop()
