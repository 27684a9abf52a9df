import java.util.concurrent.*;
import java.util.concurrent.locks.*;

/** Threads that wait for good, each in another way. With "deadlock", two of them wait for each other. */
public class Resting {
    interface Job {
        void run() throws Exception;
    }

    static class Ledger {}

    static final Ledger ledger = new Ledger();
    static final ReentrantLock lock = new ReentrantLock();
    static final CountDownLatch never = new CountDownLatch(1);
    static volatile boolean isWarm;
    static long total;

    static Thread start(String name, Job job) throws InterruptedException {
        Thread thread = new Thread(() -> {
            try {
                job.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        }, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void await(Thread thread) throws InterruptedException {
        while (thread.getState() == Thread.State.RUNNABLE)
            Thread.sleep(1);
    }

    static synchronized void hold() throws InterruptedException {
        synchronized (ledger) {
            lock.lock();
            never.await();
        }
    }

    static synchronized void enterClass() {}

    static void enter() {
        synchronized (ledger) {
            total++;
        }
    }

    /* The compiler inlines these into each other. Both ways are taken while it watches. */
    static void inner(int i) {
        if (i % 1000 == 0)
            LockSupport.parkNanos(isWarm ? Long.MAX_VALUE / 2 : 1);
    }

    static void middle(int i) {
        total++;
        inner(i);
    }

    static void outer(int i) {
        middle(i);
    }

    static void cross(Object monitor, Lock other, boolean monitorFirst, CyclicBarrier both) throws Exception {
        if (!monitorFirst) {
            other.lock();
            both.await();
        }
        synchronized (monitor) {
            if (monitorFirst)
                both.await();
            other.lock();
        }
    }

    public static void main(String[] args) throws Exception {
        if (args.length > 0) {
            CyclicBarrier both = new CyclicBarrier(2);
            start("teller-1", () -> cross(ledger, lock, true, both));
            start("teller-2", () -> cross(ledger, lock, false, both));
        } else {
            CountDownLatch warmed = new CountDownLatch(1);
            await(start("rest: the holder of everything", Resting::hold));
            await(start("rest: monitor", Resting::enter));
            await(start("rest: class", Resting::enterClass));
            await(start("rest: lock", lock::lock));
            await(start("rest: sleep \u20ac", () -> Thread.sleep(Long.MAX_VALUE)));
            await(start("rest: future", new CompletableFuture<Void>()::get));
            await(start("rest: reflection", () -> CountDownLatch.class.getMethod("await").invoke(never)));
            Thread compiled = start("rest: compiled", () -> {
                for (int i = 0; ; i++) {
                    if (i == 300_001) {
                        isWarm = true;
                        warmed.countDown();
                    }
                    outer(i);
                }
            });
            warmed.await();
            await(compiled);
        }
        System.out.println("ready " + ProcessHandle.current().pid());
        System.in.read();
    }
}
