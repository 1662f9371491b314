// Package avrorpc speaks the Avro RPC protocol of Flume's avro source and sink.
//
//	frame     serial:int32 count:int32 count*(length:int32 bytes)    big-endian; the buffers are joined
//	request   [handshake] metadata:map name:string parameter         an empty name is a ping
//	response  [handshake] metadata:map failed:boolean (Status | 0 message:string)
//
// The first frame in each direction has the handshake. The server takes any
// client's protocol, since there is only one. In its handshake's metadata it says
// how large a request may be. Flume's server does not, and so a client can tell
// one that takes any number of events in a call from one that has a transactionCapacity.
//
// Deflate is one zlib stream in each direction, flushed at each write. With TLS as
// well, Flume 1.9 compresses and then encrypts, but 1.11 does the reverse. The
// server knows the order by the first byte, and the client tries both.
package avrorpc
