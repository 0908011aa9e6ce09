<?php
// Puts your lock under lockbench. Replace the two methods marked REPLACE.

require __DIR__ . '/lockbench.php';
if (is_file(__DIR__ . '/../vendor/autoload.php')) {
    require __DIR__ . '/../vendor/autoload.php';
}

// Each worker process has one, and makes one call at a time, as under PHP-FPM.
final class LockAdapter
{
    private const UNLOCK = "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) end return 0";

    private Redis $redis;

    // REPLACE. Takes $key for $ttlMs, and returns whatever release needs, or null if
    // someone else holds it. It may try once, or wait for up to $waitMs. Another
    // worker may do the release, so the result must survive serialize().
    public function acquire(string $key, int $ttlMs, int $waitMs): mixed
    {
        $lease = [$key, bin2hex(random_bytes(16))];
        try {
            return $this->redis->set($key, $lease[1], ['nx', 'px' => $ttlMs]) ? $lease : null;
        } catch (RedisException $error) {
            try {
                // If the reply was lost, the key may be ours all the same.
                (new self($this->target))->release($lease);
            } catch (Exception) {
                // The first error says what became of the acquire.
            }
            throw $error;
        }
    }

    // REPLACE. Gives the lock up. Returns false if it was no longer ours.
    public function release(mixed $lease): bool
    {
        $removed = $this->redis->eval(self::UNLOCK, $lease, 1);
        return $removed === false ? throw new RuntimeException($this->redis->getLastError()) : $removed === 1;
    }

    // Give the client the options that it has in your service.
    public function __construct(private array $target)
    {
        $this->redis = Lockbench\connect($target);
    }
}

Lockbench\serve(LockAdapter::class);
