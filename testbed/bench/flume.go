package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"time"

	"millrace/testbed/rig"
)

// Flume runs the same keys as millrace, with its tuning after them. Both write to HDFS.
func init() {
	const needs = "TESTBED_FLUME TESTBED_HDFS"
	rows = append(rows,
		row{name: "peer/flume-hdfs", against: "main/hdfs", needs: needs, peer: true, run: toHDFS(byFlume)},
		row{name: "peer/flume-hdfs-gzip", against: "main/hdfs-gzip", needs: needs, peer: true, run: withGzipNote(toHDFS(byFlume, rig.Gzip))},
		row{name: "peer/flume-hdfs-file-channel", against: "main/hdfs-file-channel", needs: needs, peer: true, run: toHDFS(byFlume, fileChannel)},
	)
	pair := func(name string, run func(*trial, engine) usage) {
		rows = append(rows,
			row{name: "peer/" + name + "-millrace", needs: needs, run: func(t *trial) usage { return run(t, byMillrace) }},
			row{name: "peer/" + name + "-flume", against: "peer/" + name + "-millrace", needs: needs, peer: true, run: func(t *trial) usage { return run(t, byFlume) }},
		)
	}
	pair("avro", served(overAvro, "avro"))
	pair("http", served(overHTTP, "http"))
	pair("syslog", served(overTCP(syslogPrefix), "multiport_syslogtcp")) // the one of Flume's two that batches
	for _, c := range interceptions {
		if c.name == "regex_filter" || c.name == "regex_extractor" || c.name == "search_replace" {
			pair(c.name, func(t *trial, run engine) usage { return c.measure(t, inHDFS(run)) })
		}
	}
	pair("sequence", func(t *trial, run engine) usage {
		t.read(quarterShape())
		used := inHDFS(run)(t, job{config: []string{rig.MainJob, "a1.sinks.k1.hdfs.fileType = SequenceFile"}, want: t.in.days})
		t.verifyBodies(t.in.days, whole)
		return used
	})
}

// served measures a network source under the load of a client.
func served(c client, typeName string) func(*trial, engine) usage {
	return func(t *trial, run engine) usage {
		t.read(quarterShape())
		send, port := c(t.lines()), strings.TrimSpace(mustRun(ctl("flume", "port")))
		address := "127.0.0.1:" + port
		keys := sourceKeys(typeName, "bind = 127.0.0.1", "host = 127.0.0.1", "port = "+port, "ports = "+port)
		used := inHDFS(run)(t, job{config: []string{rig.MainJob, keys}, want: t.in.days, load: func(p *process) {
			p.until("a listener", func() bool {
				c, err := net.Dial("tcp", address)
				return err == nil && c.Close() == nil
			})
			must(send(address))
		}})
		t.verify()
		return used
	}
}

// onePass puts the interceptor of Bench.java in the place of etl and event_time.
var onePass = strings.NewReplacer("= clean when", "= clean", "= clean it when", "= clean it", "= etl", "= Bench$OnePass", "= event_time", "= Bench$OnePass")

// byFlume is the engine of Apache Flume. Its wall time ends at the last event, before it closes its files.
func byFlume(t *trial, j job) usage {
	config := onePass.Replace(strings.Join(j.config, "\n")) + "\n" + peerFile("flume.conf")
	domain, counter := "channel", "EventPutSuccessCount"
	if strings.Contains(config, "a1.sinks = k1") {
		domain, counter = "sink", "EventDrainSuccessCount"
		config += strings.ReplaceAll(config, "k1", "k2") + "a1.sinks = k1 k2\n"
	}
	if j.load != nil {
		config += fmt.Sprintln("a1.channels.c1.capacity =", max(t.in.lines, 200_000)) // a full channel would drop what the clients send
	}
	classes := os.Getenv("TESTBED_FLUME_CLASSPATH")
	mustRun(exec.Command("javac", "-proc:none", "-cp", classes, t.write("Bench.java", peerFile("Bench.java"))))
	p := t.start(exec.Command("java", "-Xms2g", "-Xmx2g", "-XX:+UseParallelGC", "-cp", classes+":"+t.dir,
		"-Duser.home="+t.dir, "-Dfile.encoding=UTF-8", "-Djava.net.preferIPv4Stack=true", "-Djava.library.path="+os.Getenv("TESTBED_HADOOP_NATIVE"),
		"-Dflume.monitoring.type=Bench$Finish", "-Dflume.monitoring.domain=org.apache.flume."+domain,
		"-Dflume.monitoring.counter="+counter, fmt.Sprint("-Dflume.monitoring.goal=", j.want.Total().Lines),
		"org.apache.flume.node.Application", "-n", "a1", "-f", t.write("flume.conf", config), "--no-reload-conf"))
	p.untilLogged("Starting Source")
	startUp := p.cpuSoFar()
	if j.load != nil {
		j.load(p)
	}
	p.untilLogged("all events delivered")
	wall := time.Since(p.began)
	used := p.stop()
	used.wall = wall
	return used.noting("%.1f CPU-s of it to start", startUp.Seconds())
}
