/** Keeps replacing small objects in a heap that they nearly fill. */
public class Hoarding {
    static final byte[][] sessions = new byte[250_000][];

    static void serve(long end) {
        for (int i = 0; i % 1000 != 0 || System.nanoTime() < end; i = (i + 7919) % sessions.length)
            sessions[i] = new byte[64];
    }

    public static void main(String[] args) {
        serve(System.nanoTime() + 1_000_000_000);
    }
}
