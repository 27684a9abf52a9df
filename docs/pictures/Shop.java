import com.sun.net.httpserver.*;
import java.io.IOException;
import java.net.*;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.*;

/** The slow service of the guide: each request asks for a rate while it holds a lock. It prints its port. */
public class Shop {
    static class Rates {
        final Lock lock = new ReentrantLock();

        double lookUp() {
            lock.lock();
            try {
                return fetch();
            } finally {
                lock.unlock();
            }
        }

        /** Stands for a call to another service. */
        double fetch() {
            try {
                Thread.sleep(5);
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
            return 1.1;
        }
    }

    static final Rates rates = new Rates();

    static void price(HttpExchange exchange) throws IOException {
        exchange.getResponseHeaders().add("Price", Double.toString(100 * rates.lookUp()));
        exchange.sendResponseHeaders(204, -1);
    }

    public static void main(String[] args) throws IOException {
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);

        server.createContext("/", Shop::price);
        server.setExecutor(Executors.newFixedThreadPool(6));
        server.start();
        System.out.println(server.getAddress().getPort());
    }
}
