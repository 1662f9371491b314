package dropin

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"millrace/testbed/rig"
)

func TestFlumeFlags(t *testing.T) {
	h := rig.New(t).Configure(rig.MainJob, "other.sources = r1")
	check := func(line string, ok bool, wanted ...string) {
		t.Helper()
		outcome(t, h, strings.Fields(line), ok, wanted...)
	}
	for _, line := range []string{
		"agent -c . -f agent.conf -n a1 -d", "node --conf . --conf-file agent.conf --name a1 --dryrun", "agent -d -name a1 -conf-file agent.conf",
		"-Dx=y -c . agent -d --name=a1 -fagent.conf", "agent -d -na a1 --conf-f agent.conf -no-reload-conf", "check -name a1 -f agent.conf -Xmx1g",
	} {
		check(line, true, "agent a1 is OK")
	}
	const base = "agent -d -f agent.conf -n a1 "
	for flag, note := range map[string]string{
		"-Xmx1g -XX:+UseG1GC": "-X options have no effect", "-Dflume.root.logger=INFO, console": "belong to no flag", "-C a.jar": "--classpath has no effect",
		"-javaagent:x.jar=" + secret: "--javaagent has no effect", "-i 30": "--poll-interval has no effect", "-c nowhere": "cannot find", "-Dkey=" + secret: "-Dkey has no effect",
		"-Dflume.monitoring.port=1": "without -Dflume.monitoring.type=http", "-DpropertiesImplementation=my.Own": "-DpropertiesImplementation has no effect",
	} {
		check(base+flag, true, note)
	}
	for flag, remedy := range map[string]string{
		"-z 127.0.0.1:1": "pass -f FILE", "-pwd " + secret: "pass -f FILE", "-u http://me:" + secret + "@127.0.0.1:1/": "pass -f FILE", "-f second.conf": "join the files",
		"-Dflume.monitoring.type=ganglia": "--metrics-addr", "-Duser.timezone=CST": "Asia/Shanghai", "-Dflume.monitoring.type=HTTP -Dflume.monitoring.port=x": "port number",
	} {
		check(base+flag, false, remedy)
	}
	rig.Write(t, h.Dir+"/early/flume-env.sh", "export LAST=out\nexit 0\n")
	check(base+"-c early", false, "exits before its end")
	check("avro-client -H 127.0.0.1 -p 1", false, "an avro sink")
}

func TestRunsAsFlumeNG(t *testing.T) {
	h := rig.New(t).Configure(rig.MainJob, sink+"hdfs.timeZone =", sink+"hdfs.path = /${sys:top}/${env:LAST}/%Y-%m-%d", "a1.stateDir = @DIR@/state")
	rig.Write(t, h.Dir+"/flume-env.sh", "echo hello\nexport LAST=out\nJAVA_OPTS='-Xmx1g -Duser.timezone=Asia/Shanghai -Dtop=overridden'\n")
	rig.Write(t, h.Dir+"/core-site.xml", "<configuration><property><name>fs.defaultFS</name><value>file:///</value></property></configuration>")
	rig.Must(t, os.Symlink(rig.Binary(t), h.Dir+"/flume-ng"))
	h.Log("app.log", 50)
	c := exec.Command(h.Dir+"/flume-ng", "agent", "-n", "a1", "-c", h.Dir, "-f", h.Config, "-Dtop="+h.Dir[1:], "--once")
	c.Env = append(os.Environ(), "TZ=America/Chicago", "HOME="+h.Dir)
	if out, err := c.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	h.Check(h.Out)
}

func TestPropertiesNameStoresAndLogins(t *testing.T) {
	check := func(lines string, ok bool, flag, wanted string) {
		t.Helper()
		h := rig.New(t).Configure(rig.MainJob, lines)
		rig.Write(t, h.Dir+"/jaas.conf", `Client { Other required; }; KafkaClient { PlainLoginModule required username="me" password="`+secret+`"; };`)
		outcome(t, h, []string{"check", "-f", h.Config, flag}, ok, wanted)
	}
	listener := source + "type = avro\n" + source + "bind = 127.0.0.1\n" + source + "port = 0\n" + source + "ssl = true"
	check(listener, false, "-Dx", "keystore: missing")
	check(listener, true, "-Djavax.net.ssl.keyStore=server.jks", "is OK")
	check(kafkaSink+sink+"kafka.producer.security.protocol = SSL", false, "-Djavax.net.ssl.trustStore=absent.jks", "absent.jks")
	login := kafkaSink + sink + "kafka.producer.security.protocol = SASL_SSL\n" + sink + "kafka.producer.sasl.mechanism = PLAIN"
	check(login, true, "-Djava.security.auth.login.config=jaas.conf", "is OK")
	check(login, false, "-Djava.security.auth.login.config=/dev/null", "no KafkaClient")
}
