package guest

import (
	"slices"
	"unsafe"
)

// What the agent writes to and reads from. As globals they are safe from the collector.
var input, output []byte

func address(data []byte) uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(data)))) }

//go:wasmexport millrace_v1_buffer
func exportBuffer(size uint32) uint32 {
	input = slices.Grow(input[:0], int(size))
	return uint32(address(input))
}

//go:wasmexport millrace_v1_start
func exportStart(size uint32) uint64 {
	output = start(input[:size])
	return address(output)<<32 | uint64(len(output))
}

//go:wasmexport millrace_v1_batch
func exportBatch(size uint32) uint64 {
	output = batch(output[:0], input[:size])
	return address(output)<<32 | uint64(len(output))
}
