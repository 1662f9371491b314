package wasm

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"millrace/interceptor/interceptortest"
	"millrace/interceptor/wasm/internal/abi"
	"millrace/testbed/rig"
)

const opConst64 = 0x42

// assemble makes a plug-in by the documented ABI alone. batch is the code of its batch function, which is function 2,
// and reply lies at address 8. Function 3 takes and returns nothing.
func assemble(batch, helper, reply []byte, more ...section) []byte {
	export := func(name string, kind, index byte) []byte { return append(sized([]byte(name)), kind, index) }
	function := func(code ...byte) []byte { return sized(slices.Concat([]byte{0}, code, []byte{opEnd})) }
	sections := append(more,
		section{typeSection, []byte{3, funcType, 1, i32, 1, i32, funcType, 1, i32, 1, 0x7E, funcType, 0, 0}},
		section{functionSection, []byte{4, 0, 1, 1, 2}},
		section{5, []byte{1, 0, 1}},
		section{exportSection, slices.Concat([]byte{4}, export("memory", 2, 0),
			export("millrace_v1_buffer", 0, 0), export("millrace_v1_start", 0, 1), export("millrace_v1_batch", 0, 2))},
		section{codeSection, slices.Concat([]byte{4}, function(opConst, 0x80, 0x08), function(opConst64, 4), function(batch...), function(helper...))},
		section{11, slices.Concat([]byte{1, 0, opConst, 8, opEnd}, sized(reply))})
	slices.SortFunc(sections, func(a, b section) int { return int(a.id) - int(b.id) })
	module := []byte(moduleHeader)
	for _, s := range sections {
		module = append(append(module, s.id), sized(s.content)...)
	}
	return module
}

// returning is code that returns the given number of bytes at address 8.
func returning(size int) []byte { return append([]byte{opConst64}, number(8<<32|uint64(size))...) }

func encodeChange(index int, op abi.Op, name, value string) []byte {
	return abi.AppendBytes(abi.AppendBytes(abi.AppendUint(abi.AppendUint(nil, index), int(op)), name), value)
}

func save(t *testing.T, module []byte) (key string) {
	return "module = " + rig.Save(t, string(module))
}

func TestHandMadePlugins(t *testing.T) {
	check := func(module []byte, timeout, want string) {
		t.Helper()
		interceptortest.New(t, "wasm", save(t, module), "timeout = "+timeout).Check("x", want)
	}
	header := encodeChange(0, abi.SetHeader, "a", "b")
	check(assemble(returning(len(header)), nil, header), "1m", "x a=b")
	check(assemble([]byte{opUnreachable}, nil, nil), "1m", "rejected wasm_trap: wasm error: unreachable")
	check(assemble([]byte{opLoop, noResult, 0x0C, 0, opEnd, opUnreachable}, nil, nil), "20ms", "rejected wasm_timeout")
	check(assemble([]byte{opCall, 3, opUnreachable}, []byte{opCall, 3}, nil), "1m", "rejected wasm_trap: stack overflow")
	// Two calls a level, to a depth that the input's size sets: endless in effect, with no loop.
	const get, add = 0x20, 0x6A
	descend := []byte{get, 0, opConst, 1, add, opCall, 2, opDrop}
	check(assemble(slices.Concat([]byte{get, 0, opConst, 0xFF, 0, 0x49, opIf, noResult}, descend, descend, []byte{opEnd}, returning(0)), nil, nil),
		"20ms", "rejected wasm_timeout")

	for _, reply := range [][]byte{header[:len(header)-1], encodeChange(1, abi.Drop, "", ""), encodeChange(0, 99, "", "")} {
		check(assemble(returning(len(header)+len(reply)), nil, slices.Concat(header, reply)), "1m", "rejected wasm_trap: its reply does not follow the ABI")
	}
	check(assemble(returning(1<<20), nil, nil), "1m", "rejected wasm_trap: its reply does not follow the ABI")
}

func TestBadModules(t *testing.T) {
	good := assemble(returning(0), nil, nil)
	for want, module := range map[string][]byte{
		"not a WebAssembly module":  []byte("\x7fELF"),
		"cut short":                 good[:len(good)-9],
		"speaks version 1":          bytes.ReplaceAll(good, []byte("_v1_"), []byte("_v2_")),
		"export millrace_v1_start":  bytes.ReplaceAll(good, []byte("_start"), []byte("_begin")),
		"-buildmode=c-shared":       bytes.ReplaceAll(good, []byte("\x06memory\x02"), []byte("\x06_start\x00")),
		"export its memory":         bytes.ReplaceAll(good, []byte("memory"), []byte("buffer")),
		`imports "f" from "env"`:    assemble(returning(0), nil, nil, section{importSection, []byte("\x01\x03env\x01f\x00\x02")}),
		"over 1048576 slots":        assemble(returning(0), nil, nil, section{tableSection, append([]byte{1, 0x70, 0}, number(1<<26)...)}),
		"grows a table":             assemble([]byte{0xFC, 15, 0}, nil, nil),
		"global that it does not":   assemble(returning(0), []byte{opConst, 0, opGlobalSet, 0}, nil),
		"beyond WebAssembly 2.0":    assemble([]byte{0x12, 2}, nil, nil),
		"did not start: wasm error": assemble(returning(0), []byte{opUnreachable}, nil, section{startSection, []byte{3}}),
	} {
		interceptortest.Refused(t, want, "wasm", save(t, module))
	}
	interceptortest.Refused(t, "no such file", "wasm", "module = "+t.TempDir()+"/absent.wasm")
	interceptortest.Refused(t, "from 64KiB", "wasm", save(t, good), "maxMemory = 0")
}

// Operands here are full of bytes that look like the loop opcode. A step put among them would spoil the module.
func TestMeteringFindsOnlyRealLoops(t *testing.T) {
	threes := func(n int) []byte { return bytes.Repeat([]byte{opLoop}, n) }
	vector := slices.Concat([]byte{0xFD, 12}, threes(16))
	pieces := [][]byte{
		{opConst, opLoop, opDrop},
		slices.Concat([]byte{0x43}, threes(4), []byte{opDrop, 0x44}, threes(8), []byte{opDrop}),
		{opConst, 0, 0x29, 3, 3, opDrop},
		{opConst, 0, opConst, 0, opConst, 0, 0xFC, 10, 0, 0},
		{opConst, 0, opConst, 0, opConst, 0, 0xFC, 11, 0},
		{0x43, 0, 0, 0, 0, 0xFC, 1, opDrop},
		{opConst, 0, opConst, 0, opConst, 0, 0x1C, 1, i32, opDrop},
		{2, noResult, 2, noResult, 2, noResult, 2, noResult, opConst, 0, 0x0E, 2, 3, 3, 3, opEnd, opEnd, opEnd, opEnd},
		slices.Concat(vector, vector, []byte{0xFD, 13}, threes(16), []byte{0xFD, 21, 3, opDrop}),
		slices.Concat([]byte{opConst, 0}, vector, []byte{0xFD, 86, 0, 3, 3, 0xFD, 0xA0, 1, opDrop}),
		{opConst, 0, 0xFD, 93, 3, 3, opDrop},
		{0xD0, 0x70, 0xD1, opDrop},
		{opCall, 3},
	}
	random := rand.New(rand.NewPCG(3, 3))
	for range 100 {
		var code []byte
		loops := 0
		for range 8 {
			if code = append(code, pieces[random.IntN(len(pieces))]...); random.IntN(3) == 0 {
				code, loops = slices.Concat([]byte{opLoop, noResult}, code, []byte{opEnd}), loops+1
			}
		}
		module := assemble(append(code, returning(0)...), nil, nil)
		metered, err := meter(module)
		if steps := bytes.Count(metered, []byte{opConst, 1, opSubtract, opGlobalSet}); err != nil || steps != 4+loops {
			t.Fatalf("%x: %d steps for 4 functions and %d loops, %v", code, steps, loops, err)
		}
		interceptortest.New(t, "wasm", save(t, module), "timeout = 1m").Check("x", "x")
	}
}

func FuzzMeter(f *testing.F) {
	f.Add(assemble([]byte{opLoop, noResult, 0x0C, 0, opEnd, opUnreachable}, nil, nil, section{startSection, []byte{3}}))
	f.Fuzz(func(t *testing.T, module []byte) {
		metered, err := meter(module)
		if err != nil {
			return
		}
		if _, err := splitSections(metered); err != nil {
			t.Errorf("the result is damaged: %v", err)
		}
	})
}

func FuzzReply(f *testing.F) {
	f.Add(slices.Concat(encodeChange(0, abi.SetJSON, "a", "1"), encodeChange(2, abi.Drop, "", "")))
	f.Fuzz(func(t *testing.T, reply []byte) {
		changes, err := decodeReply(nil, reply, 3)
		var again []byte
		for _, c := range changes {
			again = append(again, encodeChange(c.event, c.op, string(c.name), string(c.value))...)
		}
		if err == nil && !bytes.Equal(again, reply) {
			t.Errorf("%x was read as %x", reply, again)
		}
	})
}
