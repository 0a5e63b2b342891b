import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;

/**
 * Runs jobs one after another in one JVM, so that all but the first find it warm. A line of
 * name=value settings on stdin starts a job, and the next line stops it and gets an answer.
 */
final class Peer {
    interface Engine {
        AutoCloseable start(Map<String, String> settings) throws Exception;
    }

    private Peer() {}

    static void serve(Engine engine) {
        var commands = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        try {
            for (String line; (line = commands.readLine()) != null; ) {
                AutoCloseable job = engine.start(parse(line));
                commands.readLine();
                job.close();
                System.out.println("stopped");
            }
        } catch (Exception failure) {
            die(failure);
        }
        System.exit(0);
    }

    static void die(Throwable failure) {
        failure.printStackTrace();
        Runtime.getRuntime().halt(1);
    }

    static byte[] decimal(long count) {
        return Long.toString(count).getBytes(StandardCharsets.ISO_8859_1);
    }

    private static Map<String, String> parse(String line) {
        Map<String, String> settings = new HashMap<>();
        for (String setting : line.split("\t")) {
            String[] parts = setting.split("=", 2);
            settings.put(parts[0], parts[1]);
        }
        return settings;
    }
}
