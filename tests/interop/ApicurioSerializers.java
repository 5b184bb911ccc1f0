import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.protobuf.DescriptorProtos.FileDescriptorProto;
import com.google.protobuf.DescriptorProtos.FileDescriptorSet;
import com.google.protobuf.Descriptors.FileDescriptor;
import com.google.protobuf.DynamicMessage;
import com.google.protobuf.Message;
import com.google.protobuf.util.JsonFormat;
import io.apicurio.registry.serde.avro.AvroKafkaDeserializer;
import io.apicurio.registry.serde.avro.AvroKafkaSerializer;
import io.apicurio.registry.serde.jsonschema.JsonSchemaKafkaDeserializer;
import io.apicurio.registry.serde.jsonschema.JsonSchemaKafkaSerializer;
import io.apicurio.registry.serde.protobuf.ProtobufKafkaDeserializer;
import io.apicurio.registry.serde.protobuf.ProtobufKafkaSerializer;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.Scanner;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericData;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.serialization.Deserializer;
import org.apache.kafka.common.serialization.Serializer;

/** Apicurio's serializers, 2.x or 3.x, driven as test_serializers.py describes. The argument is the API's URL. */
@SuppressWarnings({"rawtypes", "unchecked"})
public class ApicurioSerializers {
    static final ObjectMapper JSON = new ObjectMapper();

    public static void main(String[] arguments) throws Exception {
        var lines = new Scanner(System.in, StandardCharsets.UTF_8);
        while (lines.hasNextLine()) {
            System.out.println(roundTrip(arguments[0], JSON.readTree(lines.nextLine())));
        }
        // The clients' threads would keep the process alive.
        System.exit(0);
    }

    static ObjectNode roundTrip(String url, JsonNode request) throws Exception {
        String topic = request.get("topic").asText(), schema = request.get("schema").asText();
        boolean register = request.get("register").asBoolean();
        Map<String, Object> config = new HashMap<>();
        config.put("apicurio.registry.url", url);
        config.put("apicurio.registry.auto-register", register);
        config.put("apicurio.registry.headers.enabled", request.get("headers").asBoolean());
        config.put("apicurio.registry.retry-count", 0);
        request.path("config").fields().forEachRemaining(each -> config.put(each.getKey(), each.getValue().asText()));

        Serializer writer;
        Deserializer reader;
        Object value = request.get("value");
        switch (request.get("format").asText()) {
            case "AVRO" -> {
                writer = new AvroKafkaSerializer();
                reader = new AvroKafkaDeserializer();
                value = avroValue(new Schema.Parser().parse(schema), request.get("value"));
            }
            case "PROTOBUF" -> {
                writer = new ProtobufKafkaSerializer();
                reader = new ProtobufKafkaDeserializer();
                value = protobufValue(request.get("descriptors").binaryValue(), request.get("value"));
            }
            default -> {
                writer = new JsonSchemaKafkaSerializer();
                reader = new JsonSchemaKafkaDeserializer();
                // It cannot derive a schema: it registers one from the classpath, or takes the latest.
                serveAsResource("order.json", schema);
                config.put("apicurio.registry.artifact.schema.location", "order.json");
                config.put("apicurio.registry.find-latest", !register);
            }
        }
        writer.configure(config, false);
        reader.configure(config, false);

        ObjectNode reply = JSON.createObjectNode();
        var headers = new RecordHeaders();
        byte[] payload;
        try {
            payload = writer.serialize(topic, headers, value);
        } catch (RuntimeException error) {
            return reply.put("error", explained(error));
        }
        ObjectNode byName = reply.put("payload", payload).putObject("headers");
        headers.forEach(header -> byName.put(header.key(), header.value()));
        // It names the value's class, and the deserializer cannot make a DynamicMessage that way.
        headers.remove("apicurio.value.msgType");
        Object read = reader.deserialize(topic, headers, payload);
        String text = read instanceof Message message ? JsonFormat.printer().print(message) : read.toString();
        return reply.set("read", JSON.readTree(text));
    }

    static Object avroValue(Schema schema, JsonNode value) {
        if (value == null) {
            return null;
        }
        if (!value.isObject()) {
            return JSON.convertValue(value, Object.class);
        }
        var record = new GenericData.Record(schema);
        schema.getFields().forEach(field -> record.put(field.name(), avroValue(field.schema(), value.get(field.name()))));
        return record;
    }

    static Message protobufValue(byte[] descriptors, JsonNode value) throws Exception {
        Map<String, FileDescriptor> files = new HashMap<>();
        FileDescriptor last = null;
        for (FileDescriptorProto file : FileDescriptorSet.parseFrom(descriptors).getFileList()) {
            var imports = file.getDependencyList().stream().map(files::get).toArray(FileDescriptor[]::new);
            last = FileDescriptor.buildFrom(file, imports);
            files.put(file.getName(), last);
        }
        var order = DynamicMessage.newBuilder(last.findMessageTypeByName("Order"));
        JsonFormat.parser().merge(value.toString(), order);
        return order.build();
    }

    static void serveAsResource(String name, String text) {
        Thread.currentThread().setContextClassLoader(new ClassLoader() {
            @Override
            public InputStream getResourceAsStream(String wanted) {
                byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
                return wanted.equals(name) ? new ByteArrayInputStream(bytes) : super.getResourceAsStream(wanted);
            }
        });
    }

    /** 3.x keeps the server's words in properties, and 2.x in the message. */
    static String explained(Throwable error) {
        String text = error.toString();
        try {
            text += " " + error.getClass().getMethod("getDetail").invoke(error);
        } catch (ReflectiveOperationException none) {
            // Not one of 3.x's errors.
        }
        return error.getCause() == null ? text : text + "\n" + explained(error.getCause());
    }
}
