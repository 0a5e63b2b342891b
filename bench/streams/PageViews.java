import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Suppressed;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.kstream.Windowed;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.Record;

/** Counts the views of each page per minute of event time, and gives final results only. */
final class PageViews {
    private static final JsonFactory JSON = new JsonFactory();
    private static final byte[] EMPTY = {};

    private PageViews() {}

    static KStream<byte[], byte[]> count(KStream<byte[], byte[]> views, long graceMs) {
        return views.process(Parse::new)
                .groupByKey(Grouped.with(Serdes.ByteArray(), Serdes.ByteArray()))
                .windowedBy(TimeWindows.ofSizeAndGrace(
                        Duration.ofMinutes(1), Duration.ofMillis(graceMs)))
                .count(Materialized.with(Serdes.ByteArray(), Serdes.Long()))
                .suppress(Suppressed.untilWindowCloses(Suppressed.BufferConfig.unbounded()))
                .toStream()
                .map((window, count) -> KeyValue.pair(window.key(), write(window, count)));
    }

    /** Sets the key and the time in one pass, where a timestamp extractor would parse again. */
    private static final class Parse extends ContextualProcessor<byte[], byte[], byte[], byte[]> {
        @Override
        public void process(Record<byte[], byte[]> view) {
            byte[] page = null;
            long time = -1;
            try (JsonParser parser = JSON.createParser(view.value())) {
                parser.nextToken();
                for (String field; (field = parser.nextFieldName()) != null; ) {
                    parser.nextToken();
                    switch (field) {
                        case "page" -> page = parser.getText().getBytes(StandardCharsets.UTF_8);
                        case "time" -> time = parser.getLongValue();
                        default -> parser.skipChildren();
                    }
                }
            } catch (IOException failure) {
                throw new UncheckedIOException(failure);
            }
            context().forward(new Record<>(page, EMPTY, time));
        }
    }

    private static byte[] write(Windowed<byte[]> window, long count) {
        var bytes = new ByteArrayOutputStream(64);
        try (JsonGenerator json = JSON.createGenerator(bytes)) {
            json.writeStartObject();
            json.writeFieldName("page");
            json.writeUTF8String(window.key(), 0, window.key().length);
            json.writeNumberField("start", window.window().start());
            json.writeNumberField("count", count);
            json.writeEndObject();
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
        return bytes.toByteArray();
    }
}
