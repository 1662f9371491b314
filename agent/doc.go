// Package agent turns a configuration into running flows.
//
// A flow is a set of inputs and outputs that share one checkpoint: sources and
// sinks joined by memory channels, up to the ends of any durable channel. Each
// input reads batches, interceptors work on them on all cores, and one goroutine
// hands them to the outputs in order. About once a second that goroutine has
// every output make its work durable, and stores their state and the inputs'
// positions in one ledger transaction.
//
// Any failure ends the flow's run. The next run begins with recovery, which is
// the same code as a start after a crash: outputs drop what the ledger does not
// hold, and inputs go back to the positions that it does.
package agent
