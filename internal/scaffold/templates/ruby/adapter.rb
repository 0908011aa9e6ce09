# Puts your lock under lockbench. Replace the two methods marked REPLACE.

require "redis"
require "securerandom"
require_relative "lockbench"

# One instance of your service. Many threads call it at once.
class LockAdapter
  UNLOCK = "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) end return 0".freeze

  # REPLACE. Takes key for ttl_ms, and returns whatever release needs, or nil if
  # someone else holds it. It may try once, or wait for up to wait_ms.
  def acquire(key, ttl_ms, wait_ms)
    lease = [key, SecureRandom.hex(16)]
    taken = with_redis { |redis| redis.set(*lease, nx: true, px: ttl_ms) }
    lease if taken
  ensure
    # If a reply was lost, the key may be ours all the same.
    (release(lease) rescue nil) unless taken
  end

  # REPLACE. Gives the lock up. Returns false if it was no longer ours.
  def release(lease)
    key, token = lease
    with_redis { |redis| redis.eval(UNLOCK, keys: [key], argv: [token]) == 1 }
  end

  # Give the client the options that it has in your service.
  def initialize(target)
    if target["topology"] != "single" || target.key?("tls")
      raise Lockbench::Unsupported, "this adapter connects to one node, without TLS"
    end

    host, _, port = target["addrs"][0].rpartition(":")
    @options = {
      host: host.delete("[]"), port: port.to_i, db: target["db"],
      username: target["username"], password: target["password"]
    }.compact
    @idle = Queue.new
  end

  # Lends a connection. A shared one would make every thread wait for the slowest.
  def with_redis
    redis = @idle.pop(true) rescue Redis.new(**@options)
    yield redis
  ensure
    @idle << redis if redis
  end

  # Says how lockbench counts an exception.
  def self.status_of(error)
    case error
    when Redis::TimeoutError then "timeout"
    when Redis::ConnectionError then "unknown"
    else "error"
    end
  end
end

Lockbench.serve(LockAdapter)
