import java.io.File;
import java.io.IOException;

/**
 * Chain NAME: spins in main, outer, middle, inner, and then in the method NAME, which
 * is alpha or beta. Once warm it creates the file NAME.warm, turns to beta at the file "turn",
 * and ends at the file "stop".
 */
public class Chain {
    static volatile long sink;
    static boolean isAlpha;

    static long alpha(long value) {
        for (int i = 0; i < 3000; i++)
            value = (value ^ (value >>> 7)) * 31 + i;
        return value;
    }

    static long beta(long value) {
        for (int i = 0; i < 3000; i++)
            value = (value ^ (value >>> 9)) * 37 + i;
        return value;
    }

    static long inner(long value) {
        return (isAlpha ? alpha(value) : beta(value)) + 1;
    }

    static long middle(long value) {
        return inner(value) + 2;
    }

    static void outer() {
        for (int i = 0; i < 100; i++)
            sink = middle(sink);
    }

    public static void main(String[] arguments) throws IOException {
        File stop = new File("stop"), turn = new File("turn");

        isAlpha = arguments[0].equals("alpha");
        for (int round = 0; !stop.exists(); round++) {
            outer();
            isAlpha &= !turn.exists();
            if (round == 500)
                new File(arguments[0] + ".warm").createNewFile();
        }
    }
}
