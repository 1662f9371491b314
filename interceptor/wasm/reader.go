package wasm

import (
	"cmp"
	"errors"
	"fmt"
)

// reader steps through a module's bytes. After an error it gives zeros.
type reader struct {
	rest []byte
	err  error
}

func (r *reader) fail(err error) { r.rest, r.err = nil, cmp.Or(r.err, err) }

func (r *reader) take(n uint64) (taken []byte) {
	if n > uint64(len(r.rest)) {
		r.fail(errors.New("it is cut short or damaged"))
		return nil
	}
	taken, r.rest = r.rest[:n], r.rest[n:]
	return taken
}

func (r *reader) byte() byte {
	if taken := r.take(1); len(taken) > 0 {
		return taken[0]
	}
	return 0
}

// number reads LEB128. It passes over a signed one correctly too.
func (r *reader) number() (n uint64) {
	for shift := 0; ; shift += 7 {
		c := r.byte()
		if n |= uint64(c&0x7F) << shift; c < 0x80 {
			return n
		}
	}
}

func (r *reader) numbers(count uint64) {
	for ; count > 0 && r.err == nil; count-- {
		r.number()
	}
}

// instruction passes over one instruction of WebAssembly 2.0, and returns its opcode.
func (r *reader) instruction(globals uint64) byte {
	op := r.byte()
	switch {
	case op == opGlobalSet:
		if r.number() >= globals { // one of ours
			r.fail(errors.New("it sets a global that it does not have"))
		}
	case op <= 0x01, op == 0x05, op == opEnd, op == 0x0F, op == 0x1A, op == 0x1B, op == 0xD1, 0x45 <= op && op <= 0xC4:
	case op <= 0x04, op == 0x0C, op == 0x0D, op == opCall, 0x20 <= op && op <= 0x26, 0x3F <= op && op <= 0x42, op == 0xD0, op == 0xD2:
		r.number()
	case op == 0x11, 0x28 <= op && op <= 0x3E: // call_indirect, loads and stores
		r.numbers(2)
	case op == 0x0E: // br_table
		r.numbers(r.number() + 1)
	case op == 0x1C: // select with types
		r.numbers(r.number())
	case op == 0x43: // f32.const
		r.take(4)
	case op == 0x44: // f64.const
		r.take(8)
	case op == 0xFC:
		r.bulkInstruction()
	case op == 0xFD:
		r.vectorInstruction()
	default:
		r.fail(fmt.Errorf("it uses the instruction %#x, which is beyond WebAssembly 2.0", op))
	}
	return op
}

func (r *reader) bulkInstruction() {
	switch op := r.number(); op {
	case 8, 10, 12, 14: // init and copy, of memory and of a table
		r.numbers(2)
	case 9, 11, 13, 16, 17:
		r.number()
	case 15:
		r.fail(errors.New("it grows a table, which would get round the memory limit"))
	}
}

func (r *reader) vectorInstruction() {
	switch op := r.number(); {
	case op <= 11, op == 92, op == 93: // loads and stores
		r.numbers(2)
	case op <= 13: // const and shuffle
		r.take(16)
	case 21 <= op && op <= 34: // a lane
		r.take(1)
	case 84 <= op && op <= 91: // loads and stores of a lane
		r.numbers(2)
		r.take(1)
	}
}
