<?php
// Puts symfony/lock's RedisStore under lockbench, with the library's defaults.
//
//     lockbench verify --lock "exec:php examples/symfony-lock/adapter.php"
//
// In a project of your own, run "lockbench init php" and copy this class.

use Symfony\Component\Lock\Key;
use Symfony\Component\Lock\LockFactory;
use Symfony\Component\Lock\Store\RedisStore;

require __DIR__ . '/../../internal/scaffold/templates/php/lockbench.php';
require 'Symfony/Component/Lock/autoload.php'; // Debian's php-symfony-lock

final class SymfonyLock
{
    private LockFactory $factory;

    public function __construct(array $target)
    {
        $this->factory = new LockFactory(new RedisStore(Lockbench\connect($target)));
    }

    // Tries once, since a blocking acquire has no time limit. The Key holds the
    // token, and is how Symfony hands a lock to another process.
    public function acquire(string $name, int $ttlMs, int $waitMs): ?Key
    {
        $key = new Key($name);
        return $this->factory->createLockFromKey($key, $ttlMs / 1000, autoRelease: false)->acquire() ? $key : null;
    }

    // Symfony does not say whether the lock was still ours.
    public function release(Key $key): bool
    {
        $this->factory->createLockFromKey($key, autoRelease: false)->release();
        return true;
    }
}

// The library does not know its own version.
$version = (string) shell_exec('dpkg-query --show --showformat \'${Version}\' php-symfony-lock');
Lockbench\serve(SymfonyLock::class, ['library' => 'symfony/lock', 'version' => $version]);
