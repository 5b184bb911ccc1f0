import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.protobuf.Type;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.pulsar.client.admin.PulsarAdmin;
import org.apache.pulsar.client.admin.PulsarAdminException;
import org.apache.pulsar.client.api.Schema;
import org.apache.pulsar.common.policies.data.SchemaCompatibilityStrategy;
import org.apache.pulsar.common.schema.KeyValueEncodingType;
import org.apache.pulsar.common.schema.SchemaInfo;
import org.apache.pulsar.common.schema.SchemaType;

/** Pulsar's admin client. Arguments: the URL and a namespace. It prints what it saw, as JSON. */
public class PulsarAdministration {
    public static class Meters {
        public enum Unit { VOLT, AMPERE }

        public static class Reading {
            public int volts;
            public String place;
            public Unit unit;
            public Instant at;
            public List<Phase> phases;
        }

        public static class Phase {
            public double angle;
        }
    }

    interface Call {
        Object run() throws Exception;
    }

    static final Map<String, Object> SEEN = new LinkedHashMap<>();

    public static void main(String[] arguments) throws Exception {
        try (PulsarAdmin admin = PulsarAdmin.builder().serviceHttpUrl(arguments[0]).build()) {
            types(admin, arguments[1]);
            evolution(admin, arguments[1] + "/orders");
            policies(admin, arguments[1]);
        }
        System.out.println(new ObjectMapper().writeValueAsString(SEEN));
    }

    static void see(String name, Call call) throws Exception {
        try {
            SEEN.put(name, call.run());
        } catch (PulsarAdminException error) {
            SEEN.put(name, error.getStatusCode() + " " + error.getMessage());
        }
    }

    static void types(PulsarAdmin admin, String namespace) throws Exception {
        Schema<?> avro = Schema.AVRO(Meters.Reading.class);
        Map<String, Schema<?>> schemas = Map.of(
            "AVRO", avro,
            "JSON", Schema.JSON(Meters.Reading.class),
            "PROTOBUF", Schema.PROTOBUF(Type.class),
            "PROTOBUF_NATIVE", Schema.PROTOBUF_NATIVE(Type.class),
            "KEY_VALUE", Schema.KeyValue(Schema.STRING, avro, KeyValueEncodingType.SEPARATED),
            "STRING", Schema.STRING,
            "INT64", Schema.INT64,
            "INSTANT", Schema.INSTANT);
        for (var entry : schemas.entrySet()) {
            String topic = namespace + "/" + entry.getKey();
            SchemaInfo sent = entry.getValue().getSchemaInfo();
            see(entry.getKey(), () -> {
                admin.schemas().createSchema(topic, sent);
                admin.schemas().createSchema(topic, sent);
                SchemaInfo got = admin.schemas().getSchemaInfo(topic);
                return Map.of(
                    "type", got.getType(),
                    "same definition", got.getSchemaDefinition().equals(sent.getSchemaDefinition()),
                    "same properties", got.getProperties().equals(sent.getProperties()),
                    "versions", admin.schemas().getAllSchemas(topic).size(),
                    "found as", admin.schemas().getVersionBySchema(topic, sent),
                    "compatible", admin.schemas().testCompatibility(topic, sent).isCompatibility());
            });
        }
    }

    static SchemaInfo order(String fields) {
        String text = "{'type': 'record', 'name': 'Order', 'fields': [" + fields + "]}";
        return SchemaInfo.builder()
            .name("orders")
            .type(SchemaType.AVRO)
            .schema(text.replace('\'', '"').getBytes())
            .properties(Map.of())
            .build();
    }

    static void evolution(PulsarAdmin admin, String topic) throws Exception {
        var schemas = admin.schemas();
        String id = "{'name': 'id', 'type': 'string'}";
        SchemaInfo first = order(id), broken = order("{'name': 'id', 'type': 'int'}");
        see("missing", () -> schemas.getSchemaInfo(topic));
        schemas.createSchema(topic, first);
        schemas.createSchema(topic, order(id + ", {'name': 'note', 'type': 'string', 'default': ''}"));
        see("latest", () -> schemas.getSchemaInfoWithVersion(topic).getVersion());
        see("first kept", () -> schemas.getSchemaInfo(topic, 0).getSchemaDefinition().equals(first.getSchemaDefinition()));
        see("broken compatible", () -> schemas.testCompatibility(topic, broken).isCompatibility());
        see("broken", () -> {
            schemas.createSchema(topic, broken);
            return "accepted";
        });

        admin.topicPolicies().setSchemaCompatibilityStrategy(topic, SchemaCompatibilityStrategy.ALWAYS_COMPATIBLE);
        schemas.createSchema(topic, broken);
        see("broken allowed", () -> schemas.getVersionBySchema(topic, broken));

        schemas.deleteSchema(topic);
        see("deleted", () -> schemas.getSchemaInfo(topic));
        schemas.createSchema(topic, first);
        see("after a delete", () -> schemas.getSchemaInfoWithVersion(topic).getVersion());
        schemas.deleteSchema(topic, true);
        schemas.createSchema(topic, first);
        see("after a forced delete", () -> schemas.getSchemaInfoWithVersion(topic).getVersion());
    }

    static void policies(PulsarAdmin admin, String namespace) throws Exception {
        String topic = namespace + "/orders";
        var namespaces = admin.namespaces();
        namespaces.setSchemaCompatibilityStrategy(namespace, SchemaCompatibilityStrategy.FORWARD);
        namespaces.setIsAllowAutoUpdateSchema(namespace, false);
        namespaces.setSchemaValidationEnforced(namespace, true);
        see("namespace's strategy", () -> namespaces.getSchemaCompatibilityStrategy(namespace));
        see("auto-update", () -> namespaces.getIsAllowAutoUpdateSchema(namespace));
        see("enforced", () -> namespaces.getSchemaValidationEnforced(namespace));
        see("policies' strategy", () -> namespaces.getPolicies(namespace).schema_compatibility_strategy);

        see("topic's strategy", () -> admin.topicPolicies().getSchemaCompatibilityStrategy(topic, false));
        admin.topicPolicies().removeSchemaCompatibilityStrategy(topic);
        see("removed strategy", () -> admin.topicPolicies().getSchemaCompatibilityStrategy(topic, false));
        see("applied strategy", () -> admin.topicPolicies().getSchemaCompatibilityStrategy(topic, true));
        admin.topics().setSchemaValidationEnforced(topic, false);
        see("topic enforced", () -> admin.topics().getSchemaValidationEnforced(topic, true));

        admin.brokers().updateDynamicConfiguration("schemaCompatibilityStrategy", "BACKWARD_TRANSITIVE");
        see("cluster's settings", () -> admin.brokers().getAllDynamicConfigurations());
    }
}
