import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** A server for the benchmarks: it answers each line with a line, after as much work as that asks for. */
public class Lines {
    public static void main(String[] arguments) throws Exception {
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in));

        for (String line; (line = requests.readLine()) != null;) {
            Map<Integer, String> byLength = IntStream.range(0, Integer.parseInt(line))
                .mapToObj(i -> String.format("%x", i * i))
                .sorted()
                .collect(Collectors.groupingBy(String::length, TreeMap::new, Collectors.joining()));

            System.out.println(byLength.toString().length());
        }
    }
}
