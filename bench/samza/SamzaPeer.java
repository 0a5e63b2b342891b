import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.samza.application.LegacyTaskApplication;
import org.apache.samza.config.MapConfig;
import org.apache.samza.context.Context;
import org.apache.samza.runtime.LocalApplicationRunner;
import org.apache.samza.storage.kv.Entry;
import org.apache.samza.storage.kv.KeyValueStore;
import org.apache.samza.system.IncomingMessageEnvelope;
import org.apache.samza.system.OutgoingMessageEnvelope;
import org.apache.samza.system.SystemStream;
import org.apache.samza.task.InitableTask;
import org.apache.samza.task.MessageCollector;
import org.apache.samza.task.StreamTask;
import org.apache.samza.task.TaskCoordinator;
import org.apache.samza.task.WindowableTask;

/** The benchmark's apps on Samza's low-level API, which is at-least-once. */
public final class SamzaPeer {
    private SamzaPeer() {}

    public static void main(String[] arguments) {
        Peer.serve(SamzaPeer::start);
    }

    private static AutoCloseable start(Map<String, String> settings) {
        var app = new LegacyTaskApplication(Task.class.getName());
        var runner = new LocalApplicationRunner(app, new MapConfig(settings));
        runner.run();
        return () -> {
            runner.kill();
            runner.waitForFinish(Duration.ofMinutes(1));
        };
    }

    /**
     * Sums in memory, and stores and sends once a window, as the other engines do once a commit.
     * It commits only at the end of a window, so that a crash loses no sum.
     */
    public static final class Task implements StreamTask, InitableTask, WindowableTask {
        private static final int WINDOWS_PER_COMMIT = 10;

        private final Map<ByteBuffer, long[]> toShuffle = new HashMap<>();
        private final Map<ByteBuffer, long[]> toStore = new HashMap<>();
        private String app;
        private SystemStream output;
        private SystemStream shuffle;
        private KeyValueStore<byte[], byte[]> counts;
        private long windows;

        @Override
        @SuppressWarnings("unchecked")
        public void init(Context context) {
            Map<String, String> settings = context.getJobContext().getConfig();
            app = settings.get("app");
            output = new SystemStream("kafka", settings.get("output"));
            shuffle = new SystemStream("kafka", settings.get("shuffle"));
            if (!app.equals("copy")) {
                var store = context.getTaskContext().getStore("counts");
                counts = (KeyValueStore<byte[], byte[]>) store;
            }
        }

        @Override
        public void process(
                IncomingMessageEnvelope record, MessageCollector collector, TaskCoordinator tasks) {
            byte[] key = (byte[]) record.getKey();
            byte[] value = (byte[]) record.getMessage();
            if (app.equals("copy")) {
                collector.send(new OutgoingMessageEnvelope(output, null, key, value));
            } else if (app.equals("count")) {
                add(toStore, key, 1);
            } else if (key != null) {
                add(toStore, key, decode(value));
            } else {
                Words.split(value).forEach(word -> add(toShuffle, word, 1));
            }
        }

        @Override
        public void window(MessageCollector collector, TaskCoordinator tasks) {
            toShuffle.forEach((word, sum) -> collector.send(
                    new OutgoingMessageEnvelope(shuffle, null, word.array(), encode(sum[0]))));
            toShuffle.clear();
            if (!toStore.isEmpty()) {
                store(collector);
            }
            if (++windows % WINDOWS_PER_COMMIT == 0) {
                tasks.commit(TaskCoordinator.RequestScope.CURRENT_TASK);
            }
        }

        private void store(MessageCollector collector) {
            List<Entry<byte[], byte[]>> entries = new ArrayList<>(toStore.size());
            toStore.forEach((wrapped, sum) -> {
                byte[] key = wrapped.array();
                long count = sum[0] + decode(counts.get(key));
                entries.add(new Entry<>(key, encode(count)));
                collector.send(new OutgoingMessageEnvelope(output, null, key, Peer.decimal(count)));
            });
            counts.putAll(entries);
            toStore.clear();
        }

        private static void add(Map<ByteBuffer, long[]> sums, byte[] key, long more) {
            sums.computeIfAbsent(ByteBuffer.wrap(key), absent -> new long[1])[0] += more;
        }

        private static byte[] encode(long count) {
            return ByteBuffer.allocate(Long.BYTES).putLong(count).array();
        }

        private static long decode(byte[] count) {
            return count == null ? 0 : ByteBuffer.wrap(count).getLong();
        }
    }
}
