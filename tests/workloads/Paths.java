import java.io.File;
import java.io.IOException;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.util.function.LongUnaryOperator;
import java.util.zip.Adler32;

/**
 * Paths SCENE...: plays those scenes in turn. Each is a method that main calls, and paths.calls lists
 * every call between the methods of this file. Once warm it creates the file "warm", and it ends at
 * the file "stop".
 */
public class Paths {
    static volatile long sink;
    public static volatile Object kept;

    public static long spin(long value, int rounds) {
        for (int i = 0; i < rounds; i++)
            value = (value ^ (value >>> 7)) * 31 + i;
        return value;
    }

    /* Short calls, so that most samples fall in prologues, epilogues and dispatch. */

    interface Shape { long area(long side); }
    static class Square implements Shape { public long area(long side) { return square(side); } }
    static class Cube implements Shape { public long area(long side) { return cube(side); } }
    static class Line implements Shape { public long area(long side) { return side; } }

    static final Shape[] shapes = {new Square(), new Cube(), new Line()};

    static long square(long side) { return side * side; }
    static long cube(long side) { return many(side, 1, 2, 3, 4, 5, 6, 7, 8) * side; }

    static long many(long a, long b, long c, long d, long e, long f, long g, long h, long i) {
        return a + b + c + d + e + f + g + h + i;
    }

    static long descend(int depth, long value) {
        return depth == 0 ? shapes[(int) (value & 0xffff) % 3].area(value) : climb(depth - 1, value) + 1;
    }

    static long climb(int depth, long value) { return descend(depth, value + 1) ^ depth; }

    static void calls() {
        for (int i = 0; i < 2000; i++)
            sink += descend(i % 7, i);
    }

    /* Into the JVM's own code, its stubs, and native methods. */

    static final byte[] bytes = new byte[4096];
    static final Adler32 checksum = new Adler32();

    static void allocate() { kept = new long[64][16]; }
    static void copy() { System.arraycopy(bytes, 0, bytes, 7, 4000); }
    static synchronized void sum() { checksum.update(bytes, 0, 1024); }
    static void measure() { sink += new File("Paths.class").length() + (long) Math.pow(sink, 0.3); }

    static void natives() {
        for (int i = 0; i < 50; i++) {
            allocate();
            copy();
            sum();
            measure();
        }
    }

    static long fail(long value) { throw new IllegalStateException(); }
    static long pass(long value) { return fail(value) + 1; }

    static void exceptions() {
        for (int i = 0; i < 100; i++)
            try {
                sink += pass(i);
            } catch (IllegalStateException expected) {
                sink += spin(i, 1000);
            }
    }

    /* Through lambdas, method handles and reflection. */

    static MethodHandle handle;
    static Method method;

    static long handled(long value) { return spin(value, 50); }
    static long reflected(long value) { return spin(value, 50); }
    static long applied(long value) { return spin(value, 50); }

    static void indirect() throws Throwable {
        LongUnaryOperator operator = Paths::applied;

        if (handle == null) {
            handle = MethodHandles.lookup().findStatic(Paths.class, "handled", MethodType.methodType(long.class, long.class));
            method = Paths.class.getDeclaredMethod("reflected", long.class);
        }
        for (long i = 0; i < 500; i++)
            sink += (long) handle.invokeExact(i) + (Long) method.invoke(null, i) + operator.applyAsLong(i);
    }

    /*
     * Classes that come and go, so that others take their addresses. Each new one also makes the JVM
     * throw away the compiled code that has only met the earlier ones.
     */

    public static class Even implements LongUnaryOperator {
        public long applyAsLong(long value) { return work(value) + 1; }
        long work(long value) { return Paths.evenWork(value); }
    }

    public static class Odds implements LongUnaryOperator {
        public long applyAsLong(long value) { return work(value) + 1; }
        long work(long value) { return Paths.oddsWork(value); }
    }

    public static long evenWork(long value) { return spin(value, 20); }
    public static long oddsWork(long value) { return spin(value, 20); }

    static class Loader extends ClassLoader {
        Object make(String name) throws Exception {
            byte[] code = Files.readAllBytes(new File(name + ".class").toPath());

            return defineClass(name, code, 0, code.length).getConstructor().newInstance();
        }
    }

    static int generation;

    static void useEven(LongUnaryOperator plugin) {
        for (int i = 0; i < 20000; i++)
            sink += plugin.applyAsLong(i);
    }

    static void useOdds(LongUnaryOperator plugin) {
        for (int i = 0; i < 20000; i++)
            sink += plugin.applyAsLong(i);
    }

    static void unloading() throws Exception {
        if (++generation % 3 == 0)
            useEven((LongUnaryOperator) new Loader().make("Paths$Even"));
        else
            useOdds((LongUnaryOperator) new Loader().make("Paths$Odds"));
        if (generation % 7 == 0)
            System.gc();
    }

    /* A frame that is deoptimised while its callee runs, and one that meets a branch never taken. */

    public static class Base {
        public long step(long value) { return value + 1; }
    }

    public static class Derived extends Base {
        public long step(long value) { return value + 2; }
    }

    public static class Optimist implements Runnable {
        Base base = new Base();

        long inner(int i) { return base.step(i) + (i % 1000 == 999 ? Paths.betray(i, this) : 0); }
        long outer(int i) { return inner(i) + (i == 150000 ? Paths.spin(i, 10) : 1); }

        public void run() {
            long total = 0;

            for (int i = 0; i < 200000; i++)
                total += outer(i);
            kept = total;
        }
    }

    public static long betray(int i, Object optimist) {
        if (i != 99999)
            return 0;
        try {
            ((Loader) optimist.getClass().getClassLoader()).make("Paths$Derived");
        } catch (Exception failure) {
            throw new AssertionError(failure);
        }
        return spin(i, 2000000);
    }

    static void deoptimising() throws Exception {
        Loader loader = new Loader();

        loader.make("Paths$Base");
        ((Runnable) loader.make("Paths$Optimist")).run();
    }

    static Object[] crowd;

    /* Loads 15,000 methods, once. */
    static void crowd() throws Exception {
        if (crowd != null)
            return;
        crowd = new Object[5000];
        for (int i = 0; i < crowd.length; i++)
            crowd[i] = new Loader().make("Paths$Even");
    }

    static void nap() throws InterruptedException { Thread.sleep(2); }
    static void waiting() throws InterruptedException { nap(); }

    public static void main(String[] scenes) throws Throwable {
        File stop = new File("stop");
        long warmAt = System.nanoTime() + 300000000;

        while (!stop.exists()) {
            for (String scene : scenes)
                switch (scene) {
                case "calls": calls(); break;
                case "natives": natives(); break;
                case "exceptions": exceptions(); break;
                case "indirect": indirect(); break;
                case "unloading": unloading(); break;
                case "deoptimising": deoptimising(); break;
                case "crowd": crowd(); break;
                case "waiting": waiting(); break;
                default: throw new IOException(scene);
                }
            if (System.nanoTime() > warmAt && new File("warm").createNewFile())
                warmAt = Long.MAX_VALUE;
        }
    }
}
