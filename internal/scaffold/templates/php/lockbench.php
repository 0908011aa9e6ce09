<?php
// Speaks lockbench's exec: protocol for adapter.php. You need not change it.
//
// PHP makes one call at a time, and lockbench has many in flight. So this process
// hands each to an idle worker, and forks another when none is idle.

namespace Lockbench;

use Composer\InstalledVersions;

// The results name the version of each Composer package whose name matches.
const LIBRARIES = '/redi|valkey|(?<![bc])lock|mutex/i';

// stream_select cannot watch a descriptor above 1023.
const MOST_WORKERS = 1000;

final class Unsupported extends \Exception
{
}

function connect(array $target): \Redis
{
    if ($target['topology'] !== 'single' || isset($target['tls'])) {
        throw new Unsupported('this adapter connects to one node, without TLS');
    }
    preg_match('/^\[?(.*?)\]?:(\d+)$/', $target['addrs'][0], $addr);
    $redis = new \Redis();
    $redis->connect($addr[1], (int) $addr[2]);
    if (isset($target['password'])) {
        $redis->auth(isset($target['username']) ? [$target['username'], $target['password']] : $target['password']);
    }
    if ($target['db'] !== 0) {
        $redis->select($target['db']);
    }
    return $redis;
}

function versions(): array
{
    $found = ['php' => PHP_VERSION, 'phpredis' => phpversion('redis')];
    $packages = class_exists(InstalledVersions::class) ? InstalledVersions::getInstalledPackages() : [];
    foreach (preg_grep(LIBRARIES, $packages) as $name) {
        $found[$name] = InstalledVersions::getPrettyVersion($name);
    }
    return array_filter($found);
}

function failure(\Throwable $error): array
{
    $cause = $error;
    while ($cause->getPrevious()) {
        $cause = $cause->getPrevious();
    }
    // Only its text tells a connection that broke from one that was never made.
    $broke = preg_match('/read error|socket error|Connection (lost|closed)/', $cause->getMessage());
    return [
        'status' => $error instanceof Unsupported ? 'unsupported' : ($broke ? 'unknown' : 'error'),
        'message' => substr($cause::class . ': ' . $cause->getMessage(), 0, 500),
    ];
}

function send($stream, array $message): void
{
    fwrite($stream, json_encode($message, JSON_INVALID_UTF8_SUBSTITUTE) . "\n");
}

// Is a worker's whole life. The reply to an acquire, and a release, carry the lease.
function work($socket, string $class, array $target): void
{
    stream_set_timeout($socket, -1);
    while ($request = json_decode((string) fgets($socket), true)) {
        $reply = [];
        try {
            $lock ??= new $class($target);
            if ($request['op'] === 'acquire') {
                $lease = $lock->acquire($request['key'], $request['ttl_ms'], $request['wait_ms']);
                $reply = $lease ? ['held' => base64_encode(serialize($lease))] : ['status' => 'busy'];
            } elseif ($request['op'] === 'release' && $lock->release(unserialize(base64_decode($request['held']))) === false) {
                $reply = ['status' => 'not_held'];
            }
        } catch (\Throwable $error) {
            $reply = failure($error);
            $lock = null; // The next call connects again, as the next web request would.
        }
        send($socket, $reply + ($request['hello'] ?? []) + ['id' => $request['id'], 'status' => 'ok']);
    }
    exit(0);
}

// $hello adds to the reply to open.
function serve(string $class, array $hello = []): void
{
    ini_set('display_errors', 'stderr');
    // A stray echo must not pass for a reply.
    ob_start(fn (string $text) => fwrite(STDERR, $text) ? '' : '', 1);
    $workers = $idle = $waiting = $leases = $target = [];
    while (true) {
        $ready = [STDIN, ...array_diff_key($workers, $idle)];
        $none = null;
        if (!stream_select($ready, $none, $none, null)) {
            continue; // a signal
        }
        foreach ($ready as $stream) {
            $message = json_decode((string) fgets($stream), true);
            if ($message === null) {
                fwrite(STDERR, $stream === STDIN ? '' : "a worker has died\n");
                exit($stream === STDIN ? 0 : 1); // The workers end when their sockets do.
            } elseif ($stream !== STDIN) {
                $idle[(int) $stream] = $stream;
                if (isset($message['held'])) {
                    $leases[$message['id']] = $message['held'];
                }
                send(STDOUT, array_diff_key($message, ['held' => null]));
            } elseif ($message['op'] === 'ping') {
                send(STDOUT, ['id' => $message['id'], 'status' => 'ok']);
            } elseif ($message['op'] === 'acquire') {
                $waiting[] = $message;
            } elseif ($message['op'] === 'release') {
                array_unshift($waiting, $message + ['held' => $leases[$message['lease']]]);
                unset($leases[$message['lease']]);
            } elseif ($message['protocol'] === 1) {
                $target = $message['target'];
                $waiting[] = $message + ['hello' => $hello + ['protocol' => 1, 'library' => 'lockcheck', 'versions' => versions()]];
            } else {
                send(STDOUT, ['id' => $message['id']] + failure(new Unsupported('this adapter speaks protocol 1')));
            }
        }
        while ($waiting && ($idle || count($workers) < MOST_WORKERS)) {
            $worker = array_pop($idle) ?? fork($workers, $class, $target);
            $workers[(int) $worker] = $worker;
            send($worker, array_shift($waiting));
        }
    }
}

// Returns the socket of a new worker.
function fork(array $others, string $class, array $target)
{
    [$ours, $theirs] = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0) ?: throw new \RuntimeException('raise ulimit -n');
    $pid = pcntl_fork();
    if ($pid === 0) {
        array_map('fclose', [$ours, ...$others]);
        work($theirs, $class, $target);
    }
    return $pid > 0 ? $ours : throw new \RuntimeException('cannot fork a worker');
}
