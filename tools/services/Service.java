// Its changes are described in services.ini.
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.StringJoiner;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

public class Service {
    static final AtomicLong served = new AtomicLong();

    static void compute(double us) {
        long end = System.nanoTime() + (long) (1000 * us);
        while (System.nanoTime() < end) {}
    }

    static byte[] items() {
        StringJoiner items = new StringJoiner(",", "[", "]");
        for (int id = 0; id < 20; id++)
            items.add("{\"id\":" + id + ",\"name\":\"item " + id + "\",\"price\":" + 3 * id + "}");
        return items.toString().getBytes();
    }

    public static void main(String[] arguments) throws IOException {
        int port = Integer.parseInt(arguments[0]);
        String change = System.getenv().getOrDefault("CHANGE", "none");
        double amount = Double.parseDouble(System.getenv().getOrDefault("AMOUNT", "0"));
        System.setProperty("sun.net.httpserver.nodelay", "true");
        HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", port), 1024);
        server.setExecutor(Executors.newFixedThreadPool(4));
        server.createContext("/", exchange -> {
            if (change.equals("cpu"))
                compute(amount);
            if (change.equals("pause") && served.incrementAndGet() % 500 == 0)
                LockSupport.parkNanos(30_000_000);
            byte[] body = items();
            exchange.sendResponseHeaders(200, body.length);
            exchange.getResponseBody().write(body);
            exchange.close();
        });
        server.start();
    }
}
