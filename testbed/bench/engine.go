package main

import "millrace/testbed/workload"

// job is work that either millrace or Flume can do.
type job struct {
	config []string
	want   workload.Days  // what is to be delivered
	load   func(*process) // sends the input, if the source waits for it
}

// engine does a job and measures itself.
type engine func(*trial, job) usage

func byMillrace(t *trial, j job) usage {
	if j.load == nil {
		return t.once(j.config...)
	}
	p := t.start(t.agent(j.config))
	p.untilLogged("msg=started")
	j.load(p)
	return p.stop()
}

// inHDFS has an engine write to HDFS, and then moves what it wrote to out.
func inHDFS(run engine) engine {
	return func(t *trial, j job) usage {
		cluster := t.useHDFS()
		used := run(t, j)
		cluster.fetch()
		return used
	}
}
