import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.Future;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.*;
import org.apache.kafka.common.resource.*;
import org.apache.kafka.common.serialization.*;

/**
 * Kafka's own client. Its arguments are the broker's address and a command:
 *
 * <pre>
 * settle                    waits until groups and transactions work
 * create TOPIC
 * produce TOPIC RECORD...
 * consume TOPIC             prints each committed record on a line
 * restrict USER             denies every transactional id, and the topic and the group named forbidden
 * serve                     runs commands from standard input, as Hadoop's Client.java does
 * </pre>
 *
 * A record is PARTITION,TIMESTAMP,KEY,VALUE and then ,NAME,VALUE for each header. Bytes are in Base64, and - is null.
 */
public class Client {
  private static String address;

  public static void main(String[] args) throws Exception {
    address = args[0];
    if (args[1].equals("serve")) {
      serve();
    } else {
      System.out.print(run(List.of(args).subList(1, args.length)));
    }
  }

  private static void serve() throws Exception {
    var requests = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line; (line = requests.readLine()) != null; System.out.flush()) {
      try {
        String out = run(List.of(line.split("\0")));
        System.out.print("0 " + out.length() + " 0\n" + out);
      } catch (Exception e) {
        byte[] message = e.toString().getBytes(UTF_8);
        System.out.print("1 0 " + message.length + "\n");
        System.out.write(message);
      }
    }
  }

  private static String run(List<String> words) throws Exception {
    switch (words.get(0)) {
      case "settle" -> settle();
      case "create" -> create(words.get(1));
      case "produce" -> produce(words.get(1), words.subList(2, words.size()));
      case "consume" -> {
        return consume(words.get(1));
      }
      case "restrict" -> restrict(words.get(1));
      default -> throw new IllegalArgumentException("no command named " + words.get(0));
    }
    return "";
  }

  private static Properties settings(String... pairs) {
    var settings = new Properties();
    settings.put("bootstrap.servers", address);
    settings.put("enable.metrics.push", "false");
    for (int i = 0; i < pairs.length; i += 2) {
      settings.put(pairs[i], pairs[i + 1]);
    }
    return settings;
  }

  private static void settle() throws Exception {
    try (var admin = Admin.create(settings("retry.backoff.max.ms", "100"))) {
      var transactions = admin.fenceProducers(List.of("testbed")).all();
      admin.listConsumerGroupOffsets("testbed").all().get();
      transactions.get();
    }
  }

  private static void create(String topic) throws Exception {
    try (var admin = Admin.create(settings())) {
      admin.createTopics(List.of(new NewTopic(topic, Optional.empty(), Optional.empty()))).all().get();
    }
    consume(topic); // waits for the leaders
  }

  private static void restrict(String user) throws Exception {
    var names = Map.of(ResourceType.TRANSACTIONAL_ID, "*", ResourceType.TOPIC, "forbidden", ResourceType.GROUP, "forbidden");
    var rules = new ArrayList<AclBinding>();
    names.forEach((type, name) -> {
      var resource = new ResourcePattern(type, name, PatternType.LITERAL);
      rules.add(new AclBinding(resource, new AccessControlEntry("User:*", "*", AclOperation.ALL, AclPermissionType.ALLOW)));
      rules.add(new AclBinding(resource, new AccessControlEntry("User:" + user, "*", AclOperation.ALL, AclPermissionType.DENY)));
    });
    try (var admin = Admin.create(settings())) {
      admin.createAcls(rules).all().get();
    }
  }

  private static void produce(String topic, List<String> records) throws Exception {
    try (var producer = new KafkaProducer<>(settings(), new ByteArraySerializer(), new ByteArraySerializer())) {
      var sent = new ArrayList<Future<RecordMetadata>>();
      for (String text : records) {
        String[] fields = text.split(",", -1);
        byte[] key = decode(fields[2]);
        Integer partition = key == null ? Integer.valueOf(fields[0]) : null;
        Long timestamp = fields[1].equals("0") ? null : Long.valueOf(fields[1]);
        var record = new ProducerRecord<>(topic, partition, timestamp, key, decode(fields[3]));
        for (int i = 4; i < fields.length; i += 2) {
          record.headers().add(new String(decode(fields[i]), UTF_8), decode(fields[i + 1]));
        }
        sent.add(producer.send(record));
      }
      for (var result : sent) {
        result.get();
      }
    }
  }

  private static String consume(String topic) {
    var settings = settings("isolation.level", "read_committed", "fetch.max.wait.ms", "10", "max.poll.records", "100000");
    try (var consumer = new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      var out = new StringBuilder();
      var partitions = new ArrayList<TopicPartition>();
      for (int i = 0, count = consumer.partitionsFor(topic).size(); i < count; i++) {
        partitions.add(new TopicPartition(topic, i));
      }
      var ends = consumer.endOffsets(partitions);
      long deadline = System.nanoTime() + Duration.ofMinutes(2).toNanos();
      for (var partition : partitions) {
        consumer.assign(List.of(partition));
        consumer.seekToBeginning(List.of(partition));
        while (consumer.position(partition) < ends.get(partition)) {
          if (System.nanoTime() > deadline) {
            throw new IllegalStateException("gave up waiting for the end of " + partition);
          }
          consumer.poll(Duration.ofMillis(50)).forEach(record -> print(out, record));
        }
      }
      return out.toString();
    }
  }

  private static void print(StringBuilder out, ConsumerRecord<byte[], byte[]> record) {
    out.append(record.partition() + "," + record.timestamp() + "," + encode(record.key()) + "," + encode(record.value()));
    for (var header : record.headers()) {
      out.append("," + encode(header.key().getBytes(UTF_8)) + "," + encode(header.value()));
    }
    out.append('\n');
  }

  private static String encode(byte[] bytes) {
    return bytes == null ? "-" : Base64.getEncoder().encodeToString(bytes);
  }

  private static byte[] decode(String text) {
    return text.equals("-") ? null : Base64.getDecoder().decode(text);
  }
}
