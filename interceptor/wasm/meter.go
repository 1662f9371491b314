package wasm

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// Compiled code cannot be interrupted, by us or by Go's collector. wazero's cure is to
// return to Go on every turn of every loop, which makes a Go plug-in several times slower
// and misses endless recursion. So we edit the module instead: each function and loop
// counts down, and at zero visits Go and traps if the agent has raised a flag.
const (
	stopExport  = "millrace.stop"  // that flag
	startExport = "millrace.start" // the module's start function, which would otherwise run before we could reach the flag
	stepsPerGo  = 1024
)

// Section ids and opcodes, from the WebAssembly 2.0 specification.
const (
	customSection, typeSection, importSection, functionSection, tableSection = 0, 1, 2, 3, 4
	globalSection, exportSection, startSection, codeSection                  = 6, 7, 8, 10

	opUnreachable, opLoop, opIf, opEnd, opCall, opDrop = 0x00, 0x03, 0x04, 0x0B, 0x10, 0x1A
	opGlobalGet, opGlobalSet, opMemoryGrow             = 0x23, 0x24, 0x40
	opConst, opIsZero, opSubtract                      = 0x41, 0x45, 0x6B
	noResult, i32, funcType, funcKind, globalKind      = 0x40, 0x7F, 0x60, 0, 3

	moduleHeader  = "\x00asm\x01\x00\x00\x00"
	maxTableSlots = 1 << 20 // tables lie outside the memory limit
)

type section struct {
	id      byte
	content []byte
}

// meter returns the module with the countdown added. All additions go last in their sections, so no index changes.
func meter(module []byte) ([]byte, error) {
	sections, err := splitSections(module)
	if err != nil {
		return nil, err
	}
	find := func(id byte) *section {
		at := slices.IndexFunc(sections, func(s section) bool { return s.id == id })
		if at < 0 {
			if at = slices.IndexFunc(sections, func(s section) bool { return s.id > id }); at < 0 {
				at = len(sections)
			}
			sections = slices.Insert(sections, at, section{id, []byte{0}})
		}
		return &sections[at]
	}
	// add appends an entry to a section, and returns its index there.
	add := func(id byte, entry ...[]byte) uint64 {
		s := find(id)
		r := reader{rest: s.content}
		count := r.number()
		s.content = slices.Concat(number(count+1), r.rest, slices.Concat(entry...))
		return count
	}
	export := func(name string, kind byte, index []byte) {
		add(exportSection, sized([]byte(name)), []byte{kind}, index)
	}

	imported, err := countImports(find(importSection).content)
	if err := errors.Join(err, checkTables(find(tableSection).content)); err != nil {
		return nil, err
	}
	full := []byte{opConst, stepsPerGo&0x7F | 0x80, stepsPerGo >> 7}
	globals := add(globalSection, []byte{i32, 1}, full, []byte{opEnd})
	countdown, stop := number(globals), number(add(globalSection, []byte{i32, 1, opConst, 0, opEnd}))
	visit := number(imported + add(functionSection, number(add(typeSection, []byte{funcType, 0, 0}))))
	step := slices.Concat(
		[]byte{opGlobalGet}, countdown, []byte{opConst, 1, opSubtract, opGlobalSet}, countdown,
		[]byte{opGlobalGet}, countdown, []byte{opIsZero, opIf, noResult, opCall}, visit, []byte{opEnd})
	code := find(codeSection)
	if code.content, err = meterCode(code.content, step, globals); err != nil {
		return nil, err
	}
	add(codeSection, sized(slices.Concat(
		[]byte{0}, full, []byte{opGlobalSet}, countdown,
		[]byte{opConst, 0, opMemoryGrow, 0, opDrop}, // changes nothing, and is done in Go
		[]byte{opGlobalGet}, stop, []byte{opIf, noResult, opUnreachable, opEnd, opEnd})))
	export(stopExport, globalKind, stop)
	if at := slices.IndexFunc(sections, func(s section) bool { return s.id == startSection }); at >= 0 {
		export(startExport, funcKind, sections[at].content)
	}

	metered := []byte(moduleHeader)
	for _, s := range sections {
		if s.id != startSection {
			metered = append(append(metered, s.id), sized(s.content)...)
		}
	}
	return metered, nil
}

// splitSections leaves out the custom ones: debugging data would no longer fit the code.
func splitSections(module []byte) (sections []section, err error) {
	rest, ok := bytes.CutPrefix(module, []byte(moduleHeader))
	if !ok {
		return nil, errors.New("it is not a WebAssembly module")
	}
	r := reader{rest: rest}
	for len(r.rest) > 0 {
		if s := (section{r.byte(), r.take(r.number())}); s.id != customSection {
			sections = append(sections, s)
		}
	}
	return sections, r.err
}

func countImports(content []byte) (uint64, error) {
	r := reader{rest: content}
	count := r.number()
	for i := uint64(0); i < count && r.err == nil; i++ {
		if module, name := r.take(r.number()), r.take(r.number()); r.byte() != funcKind || string(module) != "wasi_snapshot_preview1" {
			r.fail(fmt.Errorf("it imports %.60q from %.60q, and a plug-in gets only the functions of WASI preview 1", name, module))
		}
		r.number()
	}
	return count, r.err
}

func checkTables(content []byte) error {
	r := reader{rest: content}
	for count, slots := r.number(), uint64(0); count > 0 && r.err == nil; count-- {
		r.byte() // the type
		hasMax := r.byte()
		if slots += min(r.number(), maxTableSlots+1); slots > maxTableSlots {
			r.fail(fmt.Errorf("its tables have over %d slots", maxTableSlots))
		}
		r.numbers(uint64(hasMax))
	}
	return r.err
}

// meterCode puts step at the head of each function and loop. The module has the given number of globals.
func meterCode(content, step []byte, globals uint64) ([]byte, error) {
	r := reader{rest: content}
	count := r.number()
	out := append(make([]byte, 0, len(content)*3/2), number(count)...)
	var metered []byte
	for ; count > 0 && r.err == nil; count-- {
		body := r.take(r.number())
		code := reader{rest: body}
		code.numbers(2 * code.number()) // the locals: a count and a type for each run
		metered = metered[:0]
		for isHead := true; code.err == nil && len(code.rest) > 0; isHead = code.instruction(globals) == opLoop {
			if isHead {
				metered, body = append(append(metered, body[:len(body)-len(code.rest)]...), step...), code.rest
			}
		}
		if code.err != nil {
			return nil, code.err
		}
		out = append(out, sized(append(metered, body...))...)
	}
	return out, r.err
}

func number(n uint64) []byte   { return binary.AppendUvarint(nil, n) }
func sized(data []byte) []byte { return append(number(uint64(len(data))), data...) }
