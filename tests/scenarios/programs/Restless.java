import java.io.InputStream;
import java.util.concurrent.locks.LockSupport;

/**
 * Waits at the end of 1,024 different ways, each once. With "churn", it waits in
 * classes that it keeps loading and dropping, while another thread collects them.
 */
public class Restless {
    static volatile Object garbage;

    static void nap() {
        LockSupport.parkNanos(200_000);
    }

    static void left(int way) {
        choose(way);
    }

    static void right(int way) {
        choose(way);
    }

    static void choose(int way) {
        if (way == 1)
            nap();
        else if (way % 2 == 0)
            left(way / 2);
        else
            right(way / 2);
    }

    /* The two are alike but for their names, so each fits the place that the other has left. */
    public static class Red implements Runnable {
        public void run() {
            for (int i = 0; i < 4000; i++)
                red(i);
        }

        static void red(int i) {
            if (i % 200 == 0)
                LockSupport.parkNanos(100_000);
        }
    }

    public static class Tan implements Runnable {
        public void run() {
            for (int i = 0; i < 4000; i++)
                tan(i);
        }

        static void tan(int i) {
            if (i % 200 == 0)
                LockSupport.parkNanos(100_000);
        }
    }

    static class Loader extends ClassLoader {
        Runnable load(String name) throws Exception {
            try (InputStream in = Restless.class.getResourceAsStream(name + ".class")) {
                byte[] bytes = in.readAllBytes();
                return (Runnable) defineClass(name, bytes, 0, bytes.length).getConstructor().newInstance();
            }
        }
    }

    static void runRed() throws Exception {
        new Loader().load("Restless$Red").run();
    }

    static void runTan() throws Exception {
        new Loader().load("Restless$Tan").run();
    }

    static void collect() {
        while (true) {
            garbage = new byte[1 << 20];
            System.gc();
            LockSupport.parkNanos(20_000_000);
        }
    }

    static void work(boolean churns) {
        try {
            for (int i = 0; churns && i < 150; i++) {
                runRed();
                runTan();
            }
            for (int way = 1024; !churns && way < 2048; way++)
                choose(way);
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
    }

    public static void main(String[] args) throws Exception {
        Thread collector = new Thread(Restless::collect, "collector");
        Thread worker = new Thread(() -> work(args.length > 0), "worker");

        System.out.println("ready " + ProcessHandle.current().pid());
        System.in.read();
        collector.setDaemon(true);
        if (args.length > 0)
            collector.start();
        worker.start();
        worker.join();
        System.out.println("done 1");
        System.in.readAllBytes();
    }
}
