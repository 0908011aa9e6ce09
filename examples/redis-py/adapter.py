#!/usr/bin/env python3
"""Puts redis-py's Lock under lockbench, as docs/reference/protocol.md describes.

    lockbench run --lock "exec:/usr/bin/python3 examples/redis-py/adapter.py"
"""

import json
import os
import socket
import ssl
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import redis
from redis.cluster import ClusterNode, RedisCluster
from redis.lock import Lock

# The first match gives the status of a reply; anything else is "error".
STATUSES = [
    (NotImplementedError, "unsupported"),
    (redis.exceptions.LockNotOwnedError, "not_held"),
    (redis.exceptions.TimeoutError, "timeout"),
]


class TimedLock(Lock):
    """A Lock that notes when its last attempt began: the lease runs from then."""

    def do_acquire(self, token):
        self.attempted = time.time()
        return super().do_acquire(token)


def split(addr):
    host, port = addr.rsplit(":", 1)
    return host.strip("[]"), int(port)


def follow_routes(target):
    """Maps the addresses that nodes announce to those that reach them, and
    refuses all others. Every client of redis-py dials through getaddrinfo."""
    routes = {split(addr): split(addr) for addr in target["addrs"]}
    routes.update({split(a): split(b) for a, b in target["routes"].items()})
    resolve = socket.getaddrinfo

    def route(host, port, *args, **kwargs):
        if (host, int(port)) not in routes:
            raise OSError(f"{host}:{port} is not a node of this deployment")
        return resolve(*routes[host, int(port)], *args, **kwargs)

    socket.getaddrinfo = route


def check_names(server_name):
    """Checks every certificate against server_name, or else the host that is
    dialled. redis-py has no option for the first, and 4.3.4's cluster client
    drops the option for the second."""
    wrap = ssl.SSLContext.wrap_socket

    def wrap_checked(context, sock, server_hostname):
        context.check_hostname = True
        return wrap(context, sock, server_hostname=server_name or server_hostname)

    ssl.SSLContext.wrap_socket = wrap_checked


def login(fields):
    return {"username": fields.get("username"), "password": fields.get("password")}


def connect(target):
    if "routes" in target:
        follow_routes(target)
    addrs = [split(addr) for addr in target["addrs"]]
    access = login(target)
    if "tls" in target:
        check_names(target["tls"].get("server_name"))
        access.update(
            ssl=True,
            ssl_ca_certs=target["tls"].get("ca_file"),
            ssl_certfile=target["tls"].get("cert_file"),
            ssl_keyfile=target["tls"].get("key_file"),
        )
    topology = target["topology"]
    if topology == "single":
        return redis.Redis(*addrs[0], db=target["db"], **access)
    if topology == "sentinel":
        theirs = {**access, **login(target.get("sentinel_login", target))}
        sentinels = redis.Sentinel(addrs, sentinel_kwargs=theirs)
        return sentinels.master_for(target["primary"], db=target["db"], **access)
    if topology == "cluster":
        return RedisCluster(startup_nodes=[ClusterNode(*a) for a in addrs], **access)
    raise NotImplementedError(f"redis-py's Lock cannot run on the {topology} topology")


class Adapter:
    """One method for each op. Each returns the fields of its reply."""

    def __init__(self):
        self.client = None
        self.leases = {}

    def open(self, request):
        if request["protocol"] != 1:
            raise NotImplementedError("this adapter speaks protocol 1")
        self.client = connect(request["target"])
        sleep = self.client.lock("unused").sleep
        return {
            "protocol": 1,
            "library": "redis-py",
            "version": redis.__version__,
            "options": {"sleep": f"{sleep}s", "python": sys.version.split()[0]},
        }

    def ping(self, request):
        return {}

    def acquire(self, request):
        ttl = request["ttl_ms"] / 1000
        # Not thread-local, because another thread may release it.
        lock = TimedLock(self.client, request["key"], timeout=ttl, thread_local=False)
        if not lock.acquire(blocking_timeout=request["wait_ms"] / 1000):
            return {"status": "busy"}
        self.leases[request["id"]] = lock
        # int() is how redis-py makes milliseconds, and it can lose one.
        return {"until_ms": lock.attempted * 1000 + int(ttl * 1000)}

    def release(self, request):
        self.leases.pop(request["lease"]).release()
        return {}


def status_of(error):
    for kind, status in STATUSES:
        if isinstance(error, kind):
            return status
    # Only its text tells a connection that broke from one that was never made.
    broke = ("Connection closed by server", "while reading", "while writing")
    return "unknown" if any(text in str(error) for text in broke) else "error"


def main():
    adapter = Adapter()
    output = threading.Lock()

    def answer(request):
        reply = {"id": request["id"], "status": "ok"}
        try:
            reply.update(getattr(adapter, request["op"])(request))
        except Exception as error:
            reply.update(status=status_of(error), message=f"{type(error).__name__}: {error}")
        with output:
            sys.stdout.write(json.dumps(reply) + "\n")
            sys.stdout.flush()

    # A waiter keeps its thread, so a small pool would leave none for the release.
    threads = ThreadPoolExecutor(max_workers=sys.maxsize)
    for line in sys.stdin.buffer:
        threads.submit(answer, json.loads(line))
    os._exit(0)  # lockbench has gone: do not wait for the waiters.


if __name__ == "__main__":
    main()
