import java.io.InputStream;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MutableCallSite;
import java.util.concurrent.locks.LockSupport;

/**
 * Waits at the end of 1,024 different ways, each once and for as many nanoseconds as the property "nap" says. With
 * "churn", it waits in classes that it keeps loading and dropping, while another thread collects them. With
 * "deoptimize" too, it invalidates the compiled code of its callers before every fifth wait. With "share", two
 * threads take turns at a monitor.
 */
public class Restless {
    static final long NAP_NS = Long.getLong("nap", 200_000);
    static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, 1));
    public static final MethodHandle CONSTANT = SITE.dynamicInvoker();
    static volatile Object garbage;
    static boolean deoptimizes;

    static void nap() {
        LockSupport.parkNanos(NAP_NS);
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

    /* Code that has this inlined lasts only until the site gets a new target. */
    public static int one() {
        try {
            return (int) CONSTANT.invokeExact();
        } catch (Throwable e) {
            throw new IllegalStateException(e);
        }
    }

    public static void pause(int i) {
        if (deoptimizes && i % 1000 == 801)
            SITE.setTarget(MethodHandles.constant(int.class, 1));
        LockSupport.parkNanos(100_000);
    }

    /* The two are alike but for their names, so each fits the place that the other has left. */
    public static class Red implements Runnable {
        public void run() {
            for (int i = 0; i < 4000; i++)
                red(i);
        }

        static void red(int i) {
            if (i % 200 == one())
                pause(i);
        }
    }

    public static class Tan implements Runnable {
        public void run() {
            for (int i = 0; i < 4000; i++)
                tan(i);
        }

        static void tan(int i) {
            if (i % 200 == one())
                pause(i);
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

    static synchronized void hold(int i) {
        if (i % 100 == 0)
            nap();
    }

    static void share() {
        for (int i = 0; i < 100_000; i++) {
            hold(i);
            if (i % 100 == 0)
                LockSupport.parkNanos(NAP_NS / 2);
        }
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
            for (int i = 0; churns && i < (deoptimizes ? 80 : 150); i++) {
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
        final boolean shares = args.length > 0 && args[0].equals("share");
        Thread second = shares ? new Thread(Restless::share, "rival") : new Thread(Restless::collect, "collector");
        Thread worker = new Thread(shares ? Restless::share : () -> work(args.length > 0), "worker");

        System.out.println("ready " + ProcessHandle.current().pid());
        System.in.read();
        second.setDaemon(true);
        if (args.length > 0)
            second.start();
        deoptimizes = args.length > 1;
        worker.start();
        worker.join();
        System.out.println("done 1");
        System.in.readAllBytes();
    }
}
