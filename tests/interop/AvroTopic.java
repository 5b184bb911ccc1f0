import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.Encoder;
import org.apache.avro.io.EncoderFactory;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * Moves Avro records between a topic's first partition and lines of Avro's JSON encoding.
 *
 * <pre>
 * AvroTopic produce BROKERS REGISTRY TOPIC SCHEMA_ID
 * AvroTopic consume BROKERS REGISTRY TOPIC COUNT
 * </pre>
 */
public class AvroTopic {
  public static void main(String[] arguments) throws Exception {
    Map<String, Object> config = Map.of("bootstrap.servers", arguments[1]);
    int number = Integer.parseInt(arguments[4]);
    switch (arguments[0]) {
      case "produce" -> produce(config, arguments[2], arguments[3], number);
      case "consume" -> consume(config, arguments[2], arguments[3], number);
      default -> throw new IllegalArgumentException(arguments[0]);
    }
  }

  static void produce(Map<String, Object> config, String registry, String topic, int id) throws Exception {
    Schema schema = fetch(registry, id);
    var lines = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    try (var producer = new KafkaProducer<>(config, new ByteArraySerializer(), new ByteArraySerializer())) {
      for (String line : lines.lines().toList()) {
        Object value = new GenericDatumReader<>(schema).read(null, DecoderFactory.get().jsonDecoder(schema, line));
        var framed = new ByteArrayOutputStream();
        framed.write(ByteBuffer.allocate(5).put((byte) 0).putInt(id).array());
        write(schema, value, EncoderFactory.get().binaryEncoder(framed, null));
        producer.send(new ProducerRecord<>(topic, 0, null, framed.toByteArray())).get();
      }
    }
  }

  static void consume(Map<String, Object> config, String registry, String topic, int count) throws Exception {
    try (var consumer = new KafkaConsumer<>(config, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      var partition = new TopicPartition(topic, 0);
      consumer.assign(List.of(partition));
      consumer.seek(partition, 0);
      while (consumer.position(partition) < count) {
        var records = consumer.poll(Duration.ofSeconds(60));
        if (records.isEmpty()) {
          throw new IllegalStateException("The topic has too few records");
        }
        for (var record : records) {
          print(registry, record.value());
        }
      }
    }
  }

  static void print(String registry, byte[] framed) throws Exception {
    Schema schema = fetch(registry, ByteBuffer.wrap(framed).getInt(1));
    var decoder = DecoderFactory.get().binaryDecoder(framed, 5, framed.length - 5, null);
    Object value = new GenericDatumReader<>(schema).read(null, decoder);
    if (framed[0] != 0 || !decoder.isEnd()) {
      throw new IllegalStateException("The record has a wrong first byte, or bytes left over");
    }
    write(schema, value, EncoderFactory.get().jsonEncoder(schema, System.out));
    System.out.println();
  }

  static void write(Schema schema, Object value, Encoder encoder) throws Exception {
    new GenericDatumWriter<>(schema).write(value, encoder);
    encoder.flush();
  }

  static Schema fetch(String registry, int id) throws Exception {
    try (InputStream text = URI.create(registry + "/schemas/ids/" + id + "/schema").toURL().openStream()) {
      return new Schema.Parser().parse(text);
    }
  }
}
