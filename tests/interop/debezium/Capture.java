import com.fasterxml.jackson.databind.ObjectMapper;
import io.debezium.embedded.Connect;
import io.debezium.engine.DebeziumEngine;
import java.io.FileReader;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import java.util.Scanner;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.source.SourceRecord;
import org.apache.kafka.connect.storage.Converter;

/**
 * Runs a connector in Debezium's engine, from the properties file that is the argument, and converts each change as a
 * Connect worker does. It prints what a sink's converter reads. After a refusal it prints the error and waits for a
 * line, and then tries that change again with new converters, as a restarted task would.
 */
public class Capture {
    static final ObjectMapper JSON = new ObjectMapper();
    static final Scanner INPUT = new Scanner(System.in, StandardCharsets.UTF_8);
    static final Properties PROPERTIES = new Properties();
    static Converter keys, values;

    public static void main(String[] arguments) throws Exception {
        PROPERTIES.load(new FileReader(arguments[0], StandardCharsets.UTF_8));
        Properties engine = new Properties();
        PROPERTIES.forEach((name, value) -> {
            if (!name.toString().contains(".converter")) {
                engine.put(name, value);
            }
        });
        startTask();
        DebeziumEngine.create(Connect.class)
            .using(engine)
            .using((success, message, error) -> {
                System.err.println(message);
                if (error != null) {
                    error.printStackTrace();
                }
                Runtime.getRuntime().halt(1);
            })
            .notifying((events, committer) -> {
                for (var event : events) {
                    if (PROPERTIES.containsKey("restart.for.each.change")) {
                        startTask();
                    }
                    while (!deliver(event.value())) {
                        INPUT.nextLine();
                        startTask();
                    }
                    committer.markProcessed(event);
                }
                committer.markBatchFinished();
            })
            .build()
            .run();
    }

    static void startTask() {
        keys = converter("key");
        values = converter("value");
    }

    static Converter converter(String part) {
        String prefix = part + ".converter.";
        Map<String, String> config = new HashMap<>();
        for (String name : PROPERTIES.stringPropertyNames()) {
            if (name.startsWith(prefix)) {
                config.put(name.substring(prefix.length()), PROPERTIES.getProperty(name));
            }
        }
        try {
            var made = (Converter) Class.forName(PROPERTIES.getProperty(part + ".converter")).getConstructor().newInstance();
            made.configure(config, part.equals("key"));
            return made;
        } catch (ReflectiveOperationException error) {
            throw new IllegalStateException(error);
        }
    }

    static boolean deliver(SourceRecord change) {
        String topic = change.topic();
        var reply = JSON.createObjectNode().put("topic", topic);
        var headers = new RecordHeaders();
        byte[] key, value;
        try {
            key = keys.fromConnectData(topic, headers, change.keySchema(), change.key());
            value = values.fromConnectData(topic, headers, change.valueSchema(), change.value());
        } catch (RuntimeException error) {
            System.out.println(reply.put("error", explained(error)));
            return false;
        }
        reply.putPOJO("key", plain(converter("key").toConnectData(topic, headers, key).value()));
        Struct envelope = (Struct) converter("value").toConnectData(topic, headers, value).value();
        System.out.println(reply.putPOJO("after", plain(envelope.get("after"))));
        return true;
    }

    static Object plain(Object value) {
        if (!(value instanceof Struct struct)) {
            return value;
        }
        Map<String, Object> fields = new HashMap<>();
        struct.schema().fields().forEach(field -> fields.put(field.name(), plain(struct.get(field))));
        return fields;
    }

    static String explained(Throwable error) {
        return error + (error.getCause() == null ? "" : "\n" + explained(error.getCause()));
    }
}
