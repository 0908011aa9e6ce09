import java.io.EOFException;
import java.io.IOException;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.util.UUID;

/**
 * Puts your lock under lockbench. Replace the two methods marked REPLACE.
 *
 * <p>This is one instance of your service. Many threads call it at once, and a release may come on
 * another thread than its acquire.
 */
final class Adapter {
    private static final String UNLOCK =
        "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) end return 0";

    private final TinyRedis redis;

    /** Whatever release needs. */
    record Lease(String key, String token) {}

    /**
     * REPLACE. Takes key for ttlMs, or returns null if someone else holds it. It may try once, or
     * wait for up to waitMs.
     */
    Lease acquire(String key, long ttlMs, long waitMs) throws Exception {
        var lease = new Lease(key, UUID.randomUUID().toString());
        try {
            return redis.call("SET", key, lease.token(), "NX", "PX", Long.toString(ttlMs)) == null ? null : lease;
        } catch (IOException error) {
            try {
                release(lease); // If the reply was lost, the key may be ours all the same.
            } catch (Exception ignored) {
                // The first error says what became of the acquire.
            }
            throw error;
        }
    }

    /** REPLACE. Gives the lock up. Returns false if it was no longer ours. */
    boolean release(Lease lease) throws Exception {
        return redis.call("EVAL", UNLOCK, "1", lease.key(), lease.token()).equals("1");
    }

    /** Put your service's client, such as Jedis, Lettuce or Redisson, in the place of TinyRedis. */
    Adapter(Lockbench.Target target) {
        if (!target.topology().equals("single") || target.tls()) {
            throw new UnsupportedOperationException("this adapter connects to one node, without TLS");
        }
        redis = new TinyRedis(target);
    }

    /** Says how lockbench counts an exception. */
    static String statusOf(Throwable error) {
        if (error instanceof SocketTimeoutException) {
            return "timeout";
        }
        return error instanceof EOFException || error.getClass() == SocketException.class ? "unknown" : "error";
    }
}
