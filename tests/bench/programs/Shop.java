import java.security.MessageDigest;
import java.util.concurrent.*;
import java.util.concurrent.locks.*;

/** Shop serve|handoff COUNT: a pool that answers requests, or two threads that pass a turn. Both are 16 calls deep. */
public class Shop {
    static final ReentrantLock lock = new ReentrantLock();
    static final Condition changed = lock.newCondition();
    static int turn;

    static Object nest(int depth, Callable<Object> job) throws Exception {
        return depth == 0 ? job.call() : nest(depth - 1, job);
    }

    static Object play(int side, int count) {
        lock.lock();
        for (; turn < count; turn++, changed.signal())
            while (turn % 2 != side && turn < count)
                changed.awaitUninterruptibly();
        changed.signal();
        lock.unlock();
        return null;
    }

    static Object answer() throws Exception {
        return MessageDigest.getInstance("SHA-512").digest(new byte[128 << 10]);
    }

    static Object ask(ExecutorService pool, int count) throws Exception {
        for (int i = 0; i < count; i++)
            pool.submit(() -> nest(16, Shop::answer)).get();
        return null;
    }

    public static void main(String[] args) throws Exception {
        final boolean serves = args[0].equals("serve");
        final int count = Integer.parseInt(args[1]);
        final int nClients = serves ? 2 * Runtime.getRuntime().availableProcessors() : 2;
        ExecutorService pool = Executors.newFixedThreadPool(nClients);
        ExecutorService clients = Executors.newFixedThreadPool(nClients);

        for (int i = 0; i < nClients; i++) {
            final int side = i;

            clients.submit(() -> nest(16, () -> serves ? ask(pool, count) : play(side, count)));
        }
        clients.shutdown();
        clients.awaitTermination(1, TimeUnit.HOURS);
        pool.shutdown();
    }
}
