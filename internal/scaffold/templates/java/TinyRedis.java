import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.Socket;
import java.util.concurrent.ConcurrentLinkedDeque;

/** Just enough of a Redis client for the first run to need no jar. Delete it once you use yours. */
final class TinyRedis {
    private record Connection(Socket socket, BufferedReader in) {}

    private final Lockbench.Target target;
    private final ConcurrentLinkedDeque<Connection> idle = new ConcurrentLinkedDeque<>();

    TinyRedis(Lockbench.Target target) {
        this.target = target;
    }

    /** Runs a command whose reply is a status, a number or null. */
    String call(String... command) throws IOException {
        var connection = idle.pollFirst();
        if (connection == null) {
            connection = connect();
        }
        var reply = exchange(connection, command);
        idle.addFirst(connection);
        return reply;
    }

    private Connection connect() throws IOException {
        var addr = target.addrs().get(0);
        int colon = addr.lastIndexOf(':');
        var socket = new Socket(addr.substring(0, colon), Integer.parseInt(addr.substring(colon + 1)));
        socket.setTcpNoDelay(true);
        var connection = new Connection(socket, new BufferedReader(new InputStreamReader(socket.getInputStream(), UTF_8)));
        if (target.password() != null) {
            exchange(connection, "AUTH", target.username() == null ? "default" : target.username(), target.password());
        }
        if (target.db() != 0) {
            exchange(connection, "SELECT", Long.toString(target.db()));
        }
        return connection;
    }

    private String exchange(Connection connection, String... command) throws IOException {
        var request = new StringBuilder("*" + command.length + "\r\n");
        for (var word : command) {
            request.append('$').append(word.getBytes(UTF_8).length).append("\r\n").append(word).append("\r\n");
        }
        try {
            connection.socket().getOutputStream().write(request.toString().getBytes(UTF_8));
            var line = connection.in().readLine();
            if (line == null) {
                throw new EOFException("Redis closed the connection");
            }
            if (line.startsWith("-")) {
                throw new IOException(line.substring(1));
            }
            return line.equals("$-1") ? null : line.substring(1);
        } catch (IOException error) {
            connection.socket().close();
            // After a restart of the server, the idle connections are dead too.
            for (Connection other; (other = idle.poll()) != null; ) {
                other.socket().close();
            }
            throw error;
        }
    }
}
