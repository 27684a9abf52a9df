/** Three tellers wait for a monitor that an auditor holds for long. With an argument, it never ends. */
public class Tills {
    static final Object ledger = new Object();
    static volatile long total;

    static void post() {
        synchronized (ledger) {
            total++;
        }
    }

    static void audit() throws InterruptedException {
        synchronized (ledger) {
            Thread.sleep(20);
        }
    }

    static void addUp() {
        for (int i = 0; i < 5_000_000; i++)
            total += i;
    }

    static class Clerk extends Thread {
        Clerk(String name) {
            super(name);
        }

        @Override
        public void run() {
            try {
                for (int turn = 0; turn < 15; turn++) {
                    if (getName().equals("auditor"))
                        audit();
                    else
                        post();
                    Thread.sleep(3);
                }
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
        }
    }

    public static void main(String[] args) throws InterruptedException {
        // A recorder needs a moment to find its way around a JVM that has just started.
        Thread.sleep(400);
        addUp();
        for (String name : new String[] {"auditor", "teller-0", "teller-1", "teller-2"})
            new Clerk(name).start();
        if (args.length > 0) {
            System.out.println("ready " + ProcessHandle.current().pid());
            while (true)
                audit();
        }
    }
}
