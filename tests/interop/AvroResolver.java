import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.*;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.*;
import org.apache.avro.*;
import org.apache.avro.data.TimeConversions;
import org.apache.avro.generic.*;
import org.apache.avro.io.DecoderFactory;

/**
 * Each line in: the writer's schema, the reader's, and records in hex, with tabs between them. Each line out: a JSON
 * list of the stored values that were read, with null where reading failed, with or without logical types.
 */
public class AvroResolver {
    public static void main(String[] arguments) throws IOException {
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        var output = new PrintStream(System.out, true, StandardCharsets.UTF_8);
        var json = new ObjectMapper();
        for (String line; (line = input.readLine()) != null; ) {
            String[] parts = line.split("\t", -1);
            Schema writer = new Schema.Parser().parse(parts[0]), reader = new Schema.Parser().parse(parts[1]);
            var stored = new GenericDatumReader<Object>(writer, reader, new GenericData());
            var converted = new GenericDatumReader<Object>(writer, reader, converting());
            var results = new ArrayList<Object>();
            for (String hex : Arrays.copyOfRange(parts, 2, parts.length)) {
                byte[] data = HexFormat.of().parseHex(hex);
                try {
                    converted.read(null, DecoderFactory.get().binaryDecoder(data, null));
                    results.add(plain(stored.read(null, DecoderFactory.get().binaryDecoder(data, null))));
                } catch (Exception | StackOverflowError failure) {
                    results.add(null);
                }
            }
            output.println(json.writeValueAsString(results));
        }
    }

    static GenericData converting() {
        var data = new GenericData();
        List.of(
                        new Conversions.UUIDConversion(),
                        new Conversions.DecimalConversion(),
                        new Conversions.BigDecimalConversion(),
                        new TimeConversions.DateConversion(),
                        new TimeConversions.TimeMillisConversion(),
                        new TimeConversions.TimeMicrosConversion(),
                        new TimeConversions.TimestampMillisConversion(),
                        new TimeConversions.TimestampMicrosConversion(),
                        new TimeConversions.LocalTimestampMicrosConversion())
                .forEach(data::addLogicalTypeConversion);
        return data;
    }

    static Object plain(Object value) {
        var object = new LinkedHashMap<String, Object>();
        if (value instanceof GenericRecord record) {
            object.put("$", record.getSchema().getFullName());
            record.getSchema().getFields().forEach(field -> object.put(field.name(), plain(record.get(field.pos()))));
            return object;
        }
        if (value instanceof Map<?, ?> map) {
            map.forEach((key, item) -> object.put(key.toString(), plain(item)));
            return object;
        }
        if (value instanceof Collection<?> items) return items.stream().map(AvroResolver::plain).toList();
        if (value instanceof GenericFixed fixed) {
            return Map.of("$", fixed.getSchema().getFullName(), "=", plain(ByteBuffer.wrap(fixed.bytes())));
        }
        if (value instanceof GenericEnumSymbol<?> symbol) {
            return Map.of("$", symbol.getSchema().getFullName(), "=", symbol.toString());
        }
        if (value instanceof ByteBuffer bytes) return StandardCharsets.ISO_8859_1.decode(bytes.duplicate()).toString();
        return value instanceof CharSequence ? value.toString() : value;
    }
}
