// Package abi is the encoding that the agent and the guest package share.
// docs/plugins.md specifies it.
package abi

import "encoding/binary"

// The functions that a plug-in exports. Their names carry the version.
const (
	Prefix = "millrace_v"
	Buffer = Prefix + "1_buffer"
	Start  = Prefix + "1_start"
	Batch  = Prefix + "1_batch"
)

// Op is what a plug-in wants done to an event.
type Op uint32

// Each takes a name and a value, of which some use one or none.
const (
	Drop Op = iota + 1
	Reject
	SetBody
	SetHeader
	DeleteHeader
	SetJSON
	SetText
	DeleteField
)

// AppendUint appends a little-endian u32.
func AppendUint(out []byte, n int) []byte { return binary.LittleEndian.AppendUint32(out, uint32(n)) }

// AppendBytes appends data after its length.
func AppendBytes[T string | []byte](out []byte, data T) []byte {
	return append(AppendUint(out, len(data)), data...)
}

// Reader takes values from the front of Rest. Past the end it gives zeros, and sets Short.
type Reader struct {
	Rest  []byte
	Short bool
}

// Uint undoes AppendUint.
func (r *Reader) Uint() uint32 {
	if len(r.Rest) < 4 {
		r.Rest, r.Short = nil, true
		return 0
	}
	n := binary.LittleEndian.Uint32(r.Rest)
	r.Rest = r.Rest[4:]
	return n
}

// Bytes undoes AppendBytes, without a copy.
func (r *Reader) Bytes() []byte {
	n := r.Uint()
	if uint64(n) > uint64(len(r.Rest)) {
		r.Rest, r.Short = nil, true
		return nil
	}
	data := r.Rest[:n:n]
	r.Rest = r.Rest[n:]
	return data
}
