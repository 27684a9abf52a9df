/** Monitors N: N teams of three workers. Each team runs the same code on a monitor of its own. */
public class Monitors {
    static void work(Object monitor) {
        for (int turn = 0; turn < 25; turn++) {
            synchronized (monitor) {
                pause(4);
            }
            pause(1);
        }
    }

    static void pause(long ms) {
        try {
            Thread.sleep(ms);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    public static void main(String[] args) {
        // A recorder needs a moment to find its way around a JVM that has just started.
        pause(400);
        for (int team = 0; team < Integer.parseInt(args[0]); team++) {
            final Object monitor = new Object();

            for (int i = 0; i < 3; i++)
                new Thread(() -> work(monitor), "team" + team + "-" + i).start();
        }
    }
}
