"""Sends a message to one Apprise URL, and tells how that went."""

import logging
import re
from itertools import pairwise
from typing import Any

from defectwatch.errors import SettingsError
from state.forms.delivery import Message
from stream.notify.retries import Failure

# Apprise tells why it failed only in its log, whose lines can hold parts of a URL. Nothing but a
# status is taken from them.
logging.getLogger("apprise").propagate = False
logging.getLogger("apprise").setLevel(logging.DEBUG)

_ANSWER_S = 15.0  # Apprise's own 4 s would take a slow webhook for a dead one
_LOOKS_LIKE_MENTION = re.compile(r"@(?=everyone|here)|(?<=<)@")
_SOCKET_ERROR = "Socket Exception: "
_HTTP_STATUS = re.compile(r"error=(\d{3})\b")
_SMTP_STATUS = re.compile(r"(?:\(|was refused: )([45]\d\d),? b['\"]")
_NO_ANSWER = re.compile(r"Read timed out|did not finish within|closed: timed out\nSending email")
# The other statuses from 400 to 499 are about the message, and not the address or the moment.
_HTTP_OUTAGES = {401, 404, 405, 407, 408, 410, 425, 429}


class Sender:
    def __init__(self, url: str, number: int) -> None:
        import apprise  # which is slow, and most deployments have no route

        self._apprise: Any = apprise.Apprise(asset=apprise.AppriseAsset(app_id="defectwatch"))
        if not self._apprise.add(url):
            raise SettingsError(
                f"notify[{number}].url is not an address that Apprise knows; a plain webhook is "
                "json://HOST/PATH, or jsons:// over TLS"
            )
        self._reached: set[str] = set()
        for index, service in enumerate(self._apprise):
            self._prepare(service, index, has_own_timeout="rto=" in url)
        self.longest_s = max(sum(service.request_timeout) for service in self._apprise)

    def _prepare(self, service: Any, index: int, has_own_timeout: bool) -> None:
        if not has_own_timeout:
            service.socket_read_timeout = max(service.socket_read_timeout, _ANSWER_S)

        # Each service skips the recipients that have a message, but remembers them for one call.
        def recipient(key: object, per_message: bool = False) -> str:
            return f"{index} {service._slot(key, per_message)}"

        service.is_delivered = lambda *key, **how: recipient(*key, **how) in self._reached
        service.mark_delivered = lambda *key, **how: self._reached.add(recipient(*key, **how))

    def __call__(self, message: Message) -> Failure | None:
        said: list[str] = []

        def hear(entry: Any, _: object) -> None:
            if entry.level == "WARNING" or entry.message.startswith(_SOCKET_ERROR):
                said.append(entry.message)

        self._reached = set(message.reached)
        sent = self._apprise.notify(
            title=_inert(message.title),
            body=_inert(message.body),
            notify_type=message.kind,
            body_format="text",  # so it is escaped for services that read markup
            log_callback=hear,
            log_level=logging.DEBUG,
        )
        if sent:
            return None
        # A mail that went to some of its `to`, `cc` and `bcc` cannot go again to the rest alone.
        for before, line in pairwise(said):
            mail = re.fullmatch(r'Sending email to "(.*)" failed\.', line)
            if mail and before.startswith("SMTP recipient"):
                self._apprise[0].mark_delivered(mail[1])
        return _failure("\n".join(said))._replace(reached=frozenset(self._reached))


def _failure(said: str) -> Failure:
    """Where recipients failed in several ways, the way that is most worth another try."""
    http, smtp = (list(map(int, each.findall(said))) for each in (_HTTP_STATUS, _SMTP_STATUS))
    outages = [f"HTTP {code}" for code in http if code // 100 != 4 or code in _HTTP_OUTAGES]
    outages += [f"SMTP {code}" for code in smtp if code < 500]
    if outages:
        return Failure("outage", outages[0])
    if http or smtp:
        return Failure("refused", f"HTTP {http[0]}" if http else f"SMTP {smtp[0]}")
    if _NO_ANSWER.search(said):
        return Failure("unanswered", "no answer in time")
    if "Connection aborted" in said:  # as a webhook does whose code fails on this one message
        return Failure("outage", "it hung up")
    if "connection error" in said.lower():
        return Failure("unreachable", "no connection")
    return Failure("outage", "it did not take the message")


def _inert(text: str) -> str:
    """Some chats act on a mention even in plain text; a zero-width space stops that."""
    return _LOOKS_LIKE_MENTION.sub("@\u200b", text)
