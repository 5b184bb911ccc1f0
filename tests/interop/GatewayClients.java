import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.*;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.serialization.*;
import org.apache.kafka.streams.*;

/** Kafka's own clients against three brokers. Takes a bootstrap address and a schema ID, and prints what they saw. */
public class GatewayClients {
  static final String TOPIC = "orders";
  static final TopicPartition PARTITION = new TopicPartition(TOPIC, 0);
  static final Duration POLL = Duration.ofMillis(100);
  static String bootstrap;
  static byte id;
  static Admin admin;

  public static void main(String[] arguments) throws Exception {
    bootstrap = arguments[0];
    id = Byte.parseByte(arguments[1]);
    admin = Admin.create(settings());
    var validated = Map.of("redpanda.value.schema.id.validation", "true");
    var orders = new NewTopic(TOPIC, Map.of(0, List.of(1, 2, 3))).configs(validated);
    admin.createTopics(List.of(orders, new NewTopic("copies", 1, (short) 3))).all().get();

    produceAndShare();
    transact();
    System.out.println("classic " + consume(TOPIC, "classic", 13));
    System.out.println("consumer " + consume(TOPIC, "consumer", 13));
    stream();
    describe();
    System.exit(0);
  }

  /** Both clients stay open while the leader moves, so they learn of the new one from a reply. */
  static void produceAndShare() throws Exception {
    var earliest = new AlterConfigOp(new ConfigEntry("share.auto.offset.reset", "earliest"), AlterConfigOp.OpType.SET);
    var group = new ConfigResource(ConfigResource.Type.GROUP, "share");
    admin.incrementalAlterConfigs(Map.of(group, List.of(earliest))).all().get();
    var shared = new TreeSet<Integer>();
    var leaders = new ArrayList<Integer>();
    try (var producer = new KafkaProducer<byte[], byte[]>(settings());
        var consumer = new KafkaShareConsumer<byte[], byte[]>(settings("group.id", "share"))) {
      consumer.subscribe(List.of(TOPIC));
      for (int round = 0; round < 3; round++) {
        leaders.add(moveLeaderTo(round + 1));
        for (int number = 4 * round; number < 4 * round + 4; number++) producer.send(good(number));
        producer.flush();
        if (round == 1) System.out.println("idempotent " + refusal(producer));
        while (shared.size() < 4 * round + 4) consumer.poll(POLL).forEach(each -> shared.add((int) each.value()[5]));
        consumer.commitSync();
      }
      System.out.println("share-members " + admin.describeShareGroups(List.of("share")).all().get().get("share").members().size());
      admin.listShareGroupOffsets(Map.of("share", new ListShareGroupOffsetsSpec())).all().get();
    }
    System.out.println("leaders " + leaders);
    System.out.println("share " + shared);
  }

  static int moveLeaderTo(int leader) throws Exception {
    var replicas = new ArrayList<>(List.of(1, 2, 3));
    Collections.rotate(replicas, 1 - leader);
    admin.alterPartitionReassignments(Map.of(PARTITION, Optional.of(new NewPartitionReassignment(replicas)))).all().get();
    while (true) {
      try {
        admin.electLeaders(ElectionType.PREFERRED, Set.of(PARTITION)).partitions().get();
        var now = admin.describeTopics(List.of(TOPIC)).allTopicNames().get().get(TOPIC).partitions().get(0).leader();
        if (now != null && now.id() == leader) return now.id();
      } catch (ExecutionException error) {
        if (!(error.getCause() instanceof org.apache.kafka.common.errors.RetriableException)) throw error;
      }
      Thread.sleep(100);
    }
  }

  static void transact() throws Exception {
    try (var producer = new KafkaProducer<byte[], byte[]>(settings("transactional.id", "t"))) {
      producer.initTransactions();
      producer.beginTransaction();
      producer.send(good(99)).get();
      System.out.println("transactional " + refusal(producer));
      producer.abortTransaction();
      producer.beginTransaction();
      producer.send(good(12));
      producer.commitTransaction();
    }
  }

  static List<Integer> consume(String topic, String protocol, int count) {
    var numbers = new ArrayList<Integer>();
    var settings = settings("group.id", topic + protocol, "group.protocol", protocol, "auto.offset.reset", "earliest");
    settings.put("isolation.level", "read_committed");
    try (var consumer = new KafkaConsumer<byte[], byte[]>(settings)) {
      consumer.subscribe(List.of(topic));
      while (numbers.size() < count) consumer.poll(POLL).forEach(each -> numbers.add((int) each.value()[5]));
      consumer.commitSync();
    }
    return numbers;
  }

  static void stream() throws Exception {
    var builder = new StreamsBuilder();
    builder.stream(TOPIC).to("copies");
    var settings = new Properties();
    settings.putAll(Map.of("bootstrap.servers", bootstrap, "application.id", "copier", "group.protocol", "streams"));
    settings.putAll(Map.of("default.key.serde", Serdes.ByteArraySerde.class, "default.value.serde", Serdes.ByteArraySerde.class));
    settings.putAll(Map.of("processing.guarantee", "exactly_once_v2", "state.dir", System.getProperty("java.io.tmpdir")));
    new KafkaStreams(builder.build(), settings).start();
    System.out.println("streams " + consume("copies", "consumer", 13));
    System.out.println("streams-members " + admin.describeStreamsGroups(List.of("copier")).all().get().get("copier").members().size());
  }

  static void describe() throws Exception {
    System.out.println("ports " + admin.describeCluster().nodes().get().stream().map(Node::port).sorted().toList());
    var broker = new ConfigResource(ConfigResource.Type.BROKER, "1");
    var options = new DescribeConfigsOptions().includeSynonyms(true);
    var configs = admin.describeConfigs(List.of(broker), options).all().get().get(broker);
    var shown = configs.entries().stream().map(each -> each.value() + " " + each.synonyms());
    System.out.println("configs-with-addresses " + shown.filter(text -> text.contains("127.0.0.1")).toList());
    System.out.println("node.id " + configs.get("node.id").value());
  }

  static String refusal(Producer<byte[], byte[]> producer) throws InterruptedException {
    try {
      producer.send(new ProducerRecord<>(TOPIC, "no schema".getBytes(StandardCharsets.UTF_8))).get();
      return "accepted";
    } catch (ExecutionException error) {
      return error.getCause().getClass().getSimpleName();
    }
  }

  static ProducerRecord<byte[], byte[]> good(int number) {
    return new ProducerRecord<>(TOPIC, new byte[] {0, 0, 0, 0, id, (byte) number});
  }

  static Map<String, Object> settings(String... pairs) {
    var settings = new HashMap<String, Object>(Map.of("bootstrap.servers", bootstrap));
    for (var part : List.of("key", "value")) {
      settings.put(part + ".serializer", ByteArraySerializer.class);
      settings.put(part + ".deserializer", ByteArrayDeserializer.class);
    }
    for (int at = 0; at < pairs.length; at += 2) settings.put(pairs[at], pairs[at + 1]);
    return settings;
  }
}
