"""Speaks lockbench's exec: protocol for adapter.py. You need not change it."""

import json
import os
import platform
import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata

# The results name the version of each installed package whose name matches.
LIBRARIES = re.compile("redi|valkey|lock|mutex|pottery", re.IGNORECASE)


def versions():
    found = {"python": platform.python_version()}
    for package in metadata.distributions():  # in the order that import searches
        if LIBRARIES.search(name := package.metadata["Name"] or ""):
            found.setdefault(name, package.version)
    return found


def serve(lock_class):
    replies, sys.stdout = sys.stdout, sys.stderr  # A stray print must not pass for a reply.
    writing = threading.Lock()
    lock, leases = None, {}

    def perform(request):
        nonlocal lock
        if request["op"] == "open":
            if request["protocol"] != 1:
                raise NotImplementedError("this adapter speaks protocol 1")
            lock = lock_class(request["target"])
            return {"protocol": 1, "library": "lockcheck", "versions": versions()}
        if request["op"] == "acquire":
            lease = lock.acquire(request["key"], request["ttl_ms"], request["wait_ms"])
            if lease is None or lease is False:
                return {"status": "busy"}
            leases[request["id"]] = lease
        if request["op"] == "release" and lock.release(leases.pop(request["lease"])) is False:
            return {"status": "not_held"}
        return {}

    def answer(request):
        reply = {"id": request["id"], "status": "ok"}
        try:
            reply.update(perform(request))
        except Exception as error:
            status = "unsupported" if isinstance(error, NotImplementedError) else lock_class.status_of(error)
            reply.update(status=status, message=f"{type(error).__name__}: {error}"[:500])
        with writing:
            print(json.dumps(reply), file=replies, flush=True)

    # A waiter keeps its thread, so a small pool would leave none for the release.
    threads = ThreadPoolExecutor(max_workers=sys.maxsize)
    for line in sys.stdin.buffer:
        threads.submit(answer, json.loads(line))
    os._exit(0)  # lockbench has gone: do not wait for the waiters.
