// Puts your lock under lockbench. Replace the two methods marked REPLACE.
"use strict";

const { randomUUID } = require("node:crypto");
const { createClient } = require("redis");
const { serve, Unsupported } = require("./lockbench.cjs");

const UNLOCK = "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) end return 0";

// One instance of your service. Many calls are in flight at once.
class Adapter {
  // REPLACE. Takes key for ttlMs, and returns whatever release needs, or null if
  // someone else holds it. It may try once, or wait for up to waitMs.
  async acquire(key, ttlMs, waitMs) {
    const lease = { key, token: randomUUID() };
    let taken = null;
    try {
      taken = await this.withRedis((redis) => redis.set(key, lease.token, { NX: true, PX: ttlMs }));
    } finally {
      // If a reply was lost, the key may be ours all the same.
      if (!taken) await this.release(lease).catch(() => {});
    }
    return taken ? lease : null;
  }

  // REPLACE. Gives the lock up. Returns false if it was no longer ours.
  async release({ key, token }) {
    return (await this.withRedis((redis) => redis.eval(UNLOCK, { keys: [key], arguments: [token] }))) === 1;
  }

  // Give the client the options that it has in your service.
  async connect({ topology, tls, addrs, username, password, db }) {
    if (topology !== "single" || tls) throw new Unsupported("this adapter connects to one node, without TLS");
    const [, host, port] = addrs[0].match(/^\[?(.*?)\]?:(\d+)$/);
    const reconnectStrategy = () => new Error("the connection was lost");
    this.options = { socket: { host, port: Number(port), reconnectStrategy }, username, password, database: db };
    this.idle = [];
  }

  // Lends a connection. On a shared one that keeps breaking, node-redis 4.5 can
  // hand one command the reply to another.
  async withRedis(use) {
    let redis = this.idle.pop();
    while (redis && !redis.isReady) redis = this.idle.pop();
    if (!redis) {
      redis = createClient(this.options).on("error", () => {}); // The call in flight gets it too.
      await redis.connect();
    }
    return use(redis).finally(() => this.idle.push(redis));
  }

  // Says how lockbench counts an exception.
  statusOf(error) {
    return /Socket closed|ECONNRESET|EPIPE/.test(error) ? "unknown" : "error";
  }
}

serve(new Adapter());
