import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.Timer;
import java.util.TimerTask;
import javax.management.JMException;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import org.apache.flume.Context;
import org.apache.flume.Event;
import org.apache.flume.instrumentation.MonitorService;
import org.apache.flume.interceptor.Interceptor;

/** What the benchmark adds to Flume. */
public class Bench {
  /** Flume's best case: one streaming pass both validates a line and takes its time. */
  public static class OnePass implements Interceptor, Interceptor.Builder {
    private final JsonFactory json = new JsonFactory();

    public Event intercept(Event event) {
      String time = null;
      try (JsonParser parser = json.createParser(event.getBody())) {
        if (parser.nextToken() != JsonToken.START_OBJECT) return null;
        for (String key = parser.nextFieldName(); key != null; key = parser.nextFieldName()) {
          if (parser.nextToken().isStructStart()) parser.skipChildren();
          else if (key.equals("ts")) time = parser.getText();
        }
        if (time == null || parser.nextToken() != null) return null;
      } catch (IOException invalid) {
        return null;
      }
      event.getHeaders().put("timestamp", time);
      return event;
    }

    // A new list, because TAILDIR sleeps if its own has become short.
    public List<Event> intercept(List<Event> events) {
      List<Event> valid = new ArrayList<>(events.size());
      for (Event event : events) {
        if (intercept(event) != null) valid.add(event);
      }
      return valid;
    }

    public Interceptor build() { return this; }
    public void configure(Context context) {}
    public void initialize() {}
    public void close() {}
  }

  /** Says when a counter has reached its goal. Flume's own HTTP monitor cannot be kept to loopback. */
  public static class Finish extends TimerTask implements MonitorService {
    private Context keys;
    private long last, stalls;

    public void run() {
      MBeanServer server = ManagementFactory.getPlatformMBeanServer();
      long count = 0;
      try {
        for (ObjectName name : server.queryNames(new ObjectName(keys.getString("domain") + ":*"), null)) {
          count += (Long) server.getAttribute(name, keys.getString("counter"));
        }
      } catch (JMException e) {
        e.printStackTrace();
        Runtime.getRuntime().halt(1);
      }
      stalls = count == last ? stalls + 1 : 0;
      last = count;
      if (stalls > 1200) { // Flume runs on without a component that it cannot configure
        System.out.println("stuck for a minute at " + count + " events");
        Runtime.getRuntime().halt(1);
      }
      if (count >= keys.getLong("goal")) {
        System.out.println("all events delivered");
        cancel();
      }
    }

    public void configure(Context context) { keys = context; }
    public void start() { new Timer(true).schedule(this, 0, 50); }
    public void stop() { cancel(); }
  }
}
