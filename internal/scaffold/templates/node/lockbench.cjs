// Speaks lockbench's exec: protocol for adapter.cjs. You need not change it.
"use strict";

const { Console } = require("node:console");
const fs = require("node:fs");
const path = require("node:path");
const readline = require("node:readline");

// The results name the version of each installed package whose name matches.
const LIBRARIES = /redi|valkey|(?<!b)lock|mutex|semaphore/i;

class Unsupported extends Error {}

function versions() {
  const found = { node: process.versions.node };
  const list = (folder) => (fs.existsSync(folder) ? fs.readdirSync(folder) : []);
  for (const folder of require.resolve.paths("redis")) {
    // The parts of node-redis itself would only crowd the list.
    const inScope = (scope) => (scope === "@redis" ? [] : list(path.join(folder, scope)).map((name) => `${scope}/${name}`));
    for (const name of list(folder).flatMap((name) => (name.startsWith("@") ? inScope(name) : name))) {
      const manifest = path.join(folder, name, "package.json");
      if (LIBRARIES.test(name) && fs.existsSync(manifest)) found[name] ??= require(manifest).version;
    }
  }
  return found;
}

function serve(lock) {
  globalThis.console = new Console(process.stderr); // A stray log must not pass for a reply.
  const leases = new Map();
  const ops = {
    async open({ protocol, target }) {
      if (protocol !== 1) throw new Unsupported("this adapter speaks protocol 1");
      await lock.connect(target);
      return { protocol: 1, library: "lockcheck", versions: versions() };
    },
    async ping() {},
    async acquire({ id, key, ttl_ms, wait_ms }) {
      const lease = await lock.acquire(key, ttl_ms, wait_ms);
      if (!lease) return { status: "busy" };
      leases.set(id, lease);
    },
    async release(request) {
      const lease = leases.get(request.lease);
      leases.delete(request.lease);
      if ((await lock.release(lease)) === false) return { status: "not_held" };
    },
  };
  const failure = (error) => ({
    status: error instanceof Unsupported ? "unsupported" : lock.statusOf(error),
    message: String(error).slice(0, 500),
  });
  readline
    .createInterface({ input: process.stdin })
    .on("line", async (line) => {
      const request = JSON.parse(line);
      const reply = await ops[request.op](request).catch(failure);
      process.stdout.write(JSON.stringify({ id: request.id, status: "ok", ...reply }) + "\n");
    })
    .on("close", () => process.exit(0));
}

module.exports = { serve, Unsupported };
