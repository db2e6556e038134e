"""Opens Redis, directly or through Sentinel, and checks that it will keep what it is given."""

import re
from typing import Any
from urllib.parse import urlsplit

import redis
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry

from defectwatch.errors import DefectwatchError

_OPTIONS: dict[str, Any] = {
    "socket_connect_timeout": 2,
    "socket_timeout": 10,
    "socket_keepalive": True,
    "protocol": 2,
    # Callers retry, after finding out what became of the last attempt.
    "retry": Retry(NoBackoff(), 0),
}
_FORMS = "redis://HOST:PORT/DB, rediss://HOST:PORT/DB or redis+sentinel://HOST:PORT,.../SERVICE/DB"


def connect(url: str) -> redis.Redis:
    try:
        is_direct = "+sentinel://" not in url
        client = redis.Redis.from_url(url, **_OPTIONS) if is_direct else _through_sentinel(url)
        client.connection_pool.make_connection()  # checks the options, without connecting
    except TypeError as error:
        option = str(error).rpartition(" ")[2]
        raise DefectwatchError(f"the Redis address has an unknown option, {option}") from None
    except ValueError:
        # The library's message may quote a part of the password.
        raise DefectwatchError(f"the Redis address must look like {_FORMS}") from None
    return client


def _through_sentinel(url: str) -> redis.Redis:
    """The URL's user and password are for Redis; `?sentinel_password=` is for the sentinels."""
    parts = urlsplit(url.replace("+sentinel", "", 1))
    credentials, at, hosts = parts.netloc.rpartition("@")
    service, _, database = parts.path.strip("/").partition("/")
    if not service:
        raise ValueError
    options = parse_url(f"{parts.scheme}://{credentials}{at}/{database}?{parts.query}")
    options.pop("connection_class", None)
    tls = {key: value for key, value in options.items() if key.startswith("ssl_")}
    secure = {"ssl": True} if parts.scheme == "rediss" else {}
    login = {key: options.pop(f"sentinel_{key}", None) for key in ("username", "password")}
    addresses = [urlsplit(f"//{host}") for host in hosts.split(",")]
    sentinel = redis.Sentinel(
        [(address.hostname or "localhost", address.port or 26379) for address in addresses],
        sentinel_kwargs=_OPTIONS | {"socket_timeout": 2} | login | tls | secure,
    )
    client: redis.Redis = sentinel.master_for(service, **_OPTIONS | options | secure)
    return client


def without_secrets(url: str) -> str:
    scheme, _, rest = url.partition("://")
    # A password may stand before the host or in the query, and may itself hold "@" or "?".
    host = re.split(r"\?\w+=", rest)[0].rpartition("@")[2]
    return f"{scheme}://{host}"


def faults(info: dict[str, Any]) -> list[str]:
    """From Redis's INFO, the reasons not to trust it with any state, each with its remedy."""
    found = []
    if int(str(info["redis_version"]).split(".")[0]) < 7:
        found.append(f"Redis is version {info['redis_version']}: upgrade it to 7 or later")
    if info.get("cluster_enabled"):
        found.append("Redis is in cluster mode: use one primary, with Sentinel for failover")
    if info.get("maxmemory_policy", "").startswith("allkeys"):
        found.append(
            f"Redis has maxmemory-policy {info['maxmemory_policy']}, which can delete a line's "
            "state: set it to noeviction"
        )
    return found
