import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.StringJoiner;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Speaks lockbench's exec: protocol for Adapter.java. You need not change it. */
public final class Lockbench {
    /** The results name the version of each jar on the class path whose name matches. */
    private static final Pattern LIBRARIES = Pattern.compile("(?i)(.*(?:redi|jedis|lettuce|valkey|lock).*?)-(\\d.*)\\.jar");

    private static final Pattern TOKEN = Pattern.compile("\"(?:[^\"\\\\]++|\\\\.)*+\"|[\\[\\]{}]|[\\w.+-]+");
    private static final Pattern ESCAPE = Pattern.compile("\\\\(u....|.)");

    /** The servers. The username and the password may be null. */
    record Target(String topology, List<String> addrs, String username, String password, long db, boolean tls) {}

    private static final Map<Object, Adapter.Lease> leases = new ConcurrentHashMap<>();
    private static volatile Adapter adapter;

    public static void main(String[] args) throws IOException {
        PrintStream replies = System.out;
        System.setOut(System.err); // A stray print must not pass for a reply.
        var threads = Executors.newCachedThreadPool();
        var requests = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        for (String line; (line = requests.readLine()) != null; ) {
            var tokens = new ArrayDeque<String>();
            TOKEN.matcher(line).results().forEach(token -> tokens.add(token.group()));
            var request = (Map<?, ?>) parse(tokens);
            threads.execute(() -> replies.println("{\"id\":" + request.get("id") + "," + answer(request) + "}"));
        }
        Runtime.getRuntime().halt(0); // lockbench has gone: do not wait for the waiters.
    }

    /** Returns the fields of the reply. */
    private static String answer(Map<?, ?> request) {
        try {
            switch ((String) request.get("op")) {
                case "open":
                    open(request);
                    return status("ok") + ",\"protocol\":1,\"library\":\"lockcheck\",\"versions\":" + versions();
                case "acquire":
                    var lease = adapter.acquire((String) request.get("key"), number(request, "ttl_ms"), number(request, "wait_ms"));
                    if (lease == null) {
                        return status("busy");
                    }
                    leases.put(request.get("id"), lease);
                    return status("ok");
                case "release":
                    return status(adapter.release(leases.remove(request.get("lease"))) ? "ok" : "not_held");
                default:
                    return status("ok");
            }
        } catch (Throwable error) {
            var status = error instanceof UnsupportedOperationException ? "unsupported" : Adapter.statusOf(error);
            return status(status) + ",\"message\":" + quote(String.format("%.500s", error));
        }
    }

    private static void open(Map<?, ?> request) throws Exception {
        if (number(request, "protocol") != 1) {
            throw new UnsupportedOperationException("this adapter speaks protocol 1");
        }
        var target = (Map<?, ?>) request.get("target");
        var addrs = ((List<?>) target.get("addrs")).stream().map(String.class::cast).toList();
        adapter = new Adapter(new Target((String) target.get("topology"), addrs, (String) target.get("username"),
            (String) target.get("password"), number(target, "db"), target.containsKey("tls")));
    }

    private static String versions() {
        var found = new StringJoiner(",", "{", "}").add("\"java\":" + quote(System.getProperty("java.version")));
        for (var entry : System.getProperty("java.class.path").split(File.pathSeparator)) {
            var jar = LIBRARIES.matcher(new File(entry).getName());
            if (jar.matches()) {
                found.add(quote(jar.group(1)) + ":" + quote(jar.group(2)));
            }
        }
        return found.toString();
    }

    private static String status(String status) {
        return "\"status\":\"" + status + "\"";
    }

    private static long number(Map<?, ?> object, String name) {
        return Long.parseLong((String) object.get(name));
    }

    /** Reads one JSON value, which the JDK cannot. Numbers stay text. */
    private static Object parse(Queue<String> tokens) {
        var token = tokens.remove();
        if (token.equals("{")) {
            var object = new HashMap<Object, Object>();
            while (!tokens.element().equals("}")) {
                object.put(parse(tokens), parse(tokens));
            }
            tokens.remove();
            return object;
        }
        if (token.equals("[")) {
            var array = new ArrayList<Object>();
            while (!tokens.element().equals("]")) {
                array.add(parse(tokens));
            }
            tokens.remove();
            return array;
        }
        if (!token.startsWith("\"")) {
            return token;
        }
        return ESCAPE.matcher(token.substring(1, token.length() - 1)).replaceAll(escape -> {
            var code = escape.group(1);
            char c = code.length() > 1 ? (char) Integer.parseInt(code.substring(1), 16) : "\b\f\n\r\t\"\\/".charAt("bfnrt\"\\/".indexOf(code));
            return Matcher.quoteReplacement(String.valueOf(c));
        });
    }

    private static String quote(String text) {
        var quoted = new StringBuilder("\"");
        for (char c : text.toCharArray()) {
            quoted.append(c < ' ' || c > '~' || c == '"' || c == '\\' ? String.format("\\u%04x", (int) c) : c);
        }
        return quoted.append('"').toString();
    }
}
