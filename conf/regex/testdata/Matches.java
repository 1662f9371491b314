import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.HexFormat;

/** Answers each line "PATTERN,TEXT" with the text, its matches in angle brackets. All are in hex. */
public class Matches {
  public static void main(String[] args) {
    var hex = HexFormat.of();
    new BufferedReader(new InputStreamReader(System.in)).lines().forEach(line -> {
      String[] fields = line.split(",", -1);
      String pattern = new String(hex.parseHex(fields[0]), UTF_8);
      String text = new String(hex.parseHex(fields[1]), UTF_8);
      System.out.println(hex.formatHex(text.replaceAll(pattern, "<$0>").getBytes(UTF_8)));
    });
  }
}
