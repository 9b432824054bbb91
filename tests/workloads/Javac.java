import java.io.ByteArrayOutputStream;
import java.io.File;
import javax.tools.ToolProvider;

/**
 * Javac WARM_ROUNDS ARGUMENT...: runs javac again and again. After that many rounds it creates the
 * file "warm", and it ends at the file "stop".
 */
public class Javac {
    public static void main(String[] arguments) throws Exception {
        String[] options = java.util.Arrays.copyOfRange(arguments, 1, arguments.length);

        for (int round = 1; !new File("stop").exists(); round++) {
            ByteArrayOutputStream messages = new ByteArrayOutputStream();

            if (ToolProvider.getSystemJavaCompiler().run(null, messages, messages, options) != 0)
                throw new AssertionError(messages.toString());
            if (round == Integer.parseInt(arguments[0]))
                new File("warm").createNewFile();
        }
    }
}
