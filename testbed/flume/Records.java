import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedOutputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.avro.file.DataFileStream;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.io.EncoderFactory;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.BinaryComparable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.SequenceFile;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.compress.CompressionCodec;
import org.apache.hadoop.io.compress.CompressionCodecFactory;
import org.apache.hadoop.io.compress.SplittableCompressionCodec;
import org.apache.hadoop.mapred.FileSplit;
import org.apache.hadoop.mapred.LineRecordReader;
import org.apache.hadoop.mapred.SequenceFileRecordReader;

/**
 * Prints each record of the visible files under the given URLs, read as a MapReduce job would: split
 * by split. A line is the path, the kind of file, the key or headers, and the body in base64.
 */
public class Records {
  static final int SPLIT_SIZE = 400_000;
  static final Configuration conf = new Configuration();
  static final PrintStream out = new PrintStream(new BufferedOutputStream(System.out), false, UTF_8);

  final FileStatus file;
  final Path path;
  final FileSystem fs;
  final CompressionCodec codec;

  Records(FileSystem fs, FileStatus file, CompressionCodecFactory codecs) {
    this.fs = fs;
    this.file = file;
    path = file.getPath();
    codec = codecs.getCodec(path);
  }

  public static void main(String[] urls) throws IOException {
    var codecs = new CompressionCodecFactory(conf);
    for (String url : urls) {
      walk(new Path(url), codecs);
    }
    out.flush();
  }

  static void walk(Path dir, CompressionCodecFactory codecs) throws IOException {
    FileSystem fs = dir.getFileSystem(conf);
    FileStatus[] entries = fs.listStatus(dir, p -> !p.getName().matches("[._].*"));
    Arrays.sort(entries);
    for (FileStatus entry : entries) {
      if (entry.isDirectory()) {
        walk(entry.getPath(), codecs);
        continue;
      }
      try {
        new Records(fs, entry, codecs).read();
      } catch (IOException | RuntimeException e) {
        throw new IOException("cannot read " + entry.getPath(), e);
      }
    }
  }

  void read() throws IOException {
    if (begins(fs.open(path), "SEQ")) {
      readSequenceFile();
    } else if (begins(decompressed(), "Obj\1")) {
      readAvro();
    } else {
      readLines();
    }
  }

  static boolean begins(InputStream in, String magic) throws IOException {
    try (in) {
      return new String(in.readNBytes(magic.length()), UTF_8).equals(magic);
    }
  }

  InputStream decompressed() throws IOException {
    return codec == null ? fs.open(path) : codec.createInputStream(fs.open(path));
  }

  List<FileSplit> splits(boolean splittable) {
    var splits = new ArrayList<FileSplit>();
    long size = splittable ? SPLIT_SIZE : file.getLen();
    for (long at = 0; at < file.getLen(); at += size) {
      splits.add(new FileSplit(path, at, Math.min(size, file.getLen() - at), new String[0]));
    }
    return splits;
  }

  void readLines() throws IOException {
    for (FileSplit split : splits(codec == null || codec instanceof SplittableCompressionCodec)) {
      try (var reader = new LineRecordReader(conf, split, new byte[] {'\n'})) {
        for (var line = new Text(); reader.next(new LongWritable(), line); ) {
          print("text", "", line.copyBytes());
        }
      }
    }
  }

  void readSequenceFile() throws IOException {
    String kind;
    try (var header = new SequenceFile.Reader(conf, SequenceFile.Reader.file(path))) {
      CompressionCodec inner = header.getCompressionCodec();
      kind = header.getValueClassName() + " " + header.getCompressionType() + " " + (inner == null ? "" : inner.getClass().getName());
    }
    for (FileSplit split : splits(true)) {
      try (var reader = new SequenceFileRecordReader<LongWritable, BinaryComparable>(conf, split)) {
        var key = reader.createKey();
        for (var value = reader.createValue(); reader.next(key, value); ) {
          print(kind, key, Arrays.copyOf(value.getBytes(), value.getLength()));
        }
      }
    }
  }

  void readAvro() throws IOException {
    try (var records = new DataFileStream<GenericRecord>(decompressed(), new GenericDatumReader<>())) {
      String kind = records.getSchema() + " " + records.getMetaString("avro.codec");
      var writer = new GenericDatumWriter<GenericRecord>(records.getSchema());
      for (GenericRecord record : records) {
        if (record.hasField("headers")) {
          var headers = new TreeMap<String, Object>();
          ((Map<?, ?>) record.get("headers")).forEach((name, value) -> headers.put(name.toString(), value));
          print(kind, headers, ((ByteBuffer) record.get("body")).array());
        } else {
          var datum = new ByteArrayOutputStream();
          writer.write(record, EncoderFactory.get().directBinaryEncoder(datum, null));
          print(kind, "", datum.toByteArray());
        }
      }
    }
  }

  void print(String kind, Object key, byte[] body) {
    out.println(path.toUri().getPath() + "\t" + kind + "\t" + key + "\t" + Base64.getEncoder().encodeToString(body));
  }
}
