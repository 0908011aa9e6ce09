"""Puts your lock under lockbench. Replace the two methods marked REPLACE."""

import secrets
from contextlib import suppress

import redis

import lockbench

UNLOCK = "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) end return 0"


class Adapter:
    """One instance of your service. Many threads call it at once."""

    def acquire(self, key, ttl_ms, wait_ms):
        """REPLACE. Takes key for ttl_ms, and returns whatever release needs, or None
        if someone else holds it. It may try once, or wait for up to wait_ms."""
        lease, taken = (key, secrets.token_hex(16)), False
        try:
            taken = self.redis.set(key, lease[1], nx=True, px=ttl_ms)
        finally:
            if not taken:  # If a reply was lost, the key may be ours all the same.
                with suppress(redis.RedisError):
                    self.release(lease)
        return lease if taken else None

    def release(self, lease):
        """REPLACE. Gives the lock up. Returns False if it was no longer ours."""
        key, token = lease
        return self.redis.eval(UNLOCK, 1, key, token) == 1

    def __init__(self, target):
        """Connects. Give the client the options that it has in your service."""
        if target["topology"] != "single" or "tls" in target:
            raise NotImplementedError("this adapter connects to one node, without TLS")
        host, port = target["addrs"][0].rsplit(":", 1)
        self.redis = redis.Redis(
            host.strip("[]"), int(port), db=target["db"],
            username=target.get("username"), password=target.get("password"),
        )

    @staticmethod
    def status_of(error):
        """Says how lockbench counts an exception."""
        if isinstance(error, redis.TimeoutError):
            return "timeout"
        return "unknown" if isinstance(error, redis.ConnectionError) else "error"


lockbench.serve(Adapter)
