// Package intake is what the sources share whose events are pushed at them.
//
// Senders add events to the newest bundle of a Queue. Read hands the agent a copy
// of each bundle, and the queue keeps the original until a checkpoint has covered
// it, so that after a flow's recovery it can hand it over again. The queue is
// bounded in bytes; when it is full, senders wait, and with them their sockets.
//
// A stop has three steps:
//
//  1. Drain lets senders go on until they are quiet, then pauses them. Sockets stay
//     open, so a reload that keeps the source costs no connection and no datagram.
//  2. When Run's context ends, senders that await an answer are failed, and will
//     send again. The others' sockets are read until they are quiet, and closed.
//  3. Close stores in the ledger what those others sent and no checkpoint covered.
//     The next Open queues it first, and the checkpoint that covers it deletes it.
package intake
