package expr

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
	exprconf "github.com/expr-lang/expr/conf"
	"github.com/tidwall/gjson"

	"millrace/event"
)

// eventNames are the names by which an expression mentions the event.
var eventNames = []string{"json", "body", "headers", "isJSON"}

// rewriter turns each mention of the event into a call that reads just that
// part, so that a body is never decoded whole, and prepares the calls of helpers.
type rewriter struct {
	config  *exprconf.Config
	helpers map[string]helper
	reads   map[ast.Node]*read // by the call that stands for each
	err     error
}

// read is a mention of json or headers, with the constant keys that follow it.
type read struct {
	root     string
	keys     []string
	verbatim bool
}

// Visit implements ast.Visitor. It sees a node after its children.
func (r *rewriter) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		switch n.Value {
		case "json", "headers":
			r.replaceByRead(node, &read{root: n.Value})
		case "body":
			replaceByCall(r, node, func(s *scope) (string, error) { return string(s.batch.Body(s.event)), nil })
		case "isJSON":
			replaceByCall(r, node, func(s *scope) (bool, error) { return s.batch.CheckJSON(s.event) == nil, nil })
		}
	case *ast.MemberNode:
		outer, key := r.reads[n.Node], constantKey(n.Property)
		if outer != nil && key != "" && !n.Method && (outer.root == "json" || len(outer.keys) == 0) {
			r.replaceByRead(node, &read{root: outer.root, keys: append(slices.Clip(outer.keys), key)})
		}
	case *ast.ChainNode: // a read needs no ?. since a missing parent gives nil anyway
		if r.reads[n.Node] != nil {
			*node = n.Node
		}
	case *ast.VariableDeclaratorNode:
		if slices.Contains(eventNames, n.Name) {
			r.err = fmt.Errorf("let cannot redefine %s; choose another name", n.Name)
		}
	case *ast.BuiltinNode:
		if n.Name == "string" { // the library's would print a large number as 1e+06, and nil as <nil>
			r.replaceByHelper(node, n.Name, n.Arguments...)
		}
	case *ast.BinaryNode:
		if n.Operator == "matches" {
			r.replaceByHelper(node, n.Operator, n.Left, n.Right)
			ast.Patch(node, &ast.BinaryNode{Operator: "==", Left: *node, Right: &ast.BoolNode{Value: true}}) // nil does not match
		}
	case *ast.CallNode:
		if callee, ok := n.Callee.(*ast.IdentifierNode); ok && r.helpers[callee.Value].prepare != nil {
			if err := r.bindHelper(n, r.helpers[callee.Value]); err != nil {
				r.err = fmt.Errorf("%s: %w", callee.Value, err)
			}
		}
	}
}

func (r *rewriter) replaceByHelper(node *ast.Node, name string, arguments ...ast.Node) {
	ast.Patch(node, &ast.CallNode{Callee: &ast.IdentifierNode{Value: name}, Arguments: arguments})
	r.Visit(node)
}

func constantKey(property ast.Node) string {
	switch p := property.(type) {
	case *ast.StringNode:
		return p.Value
	case *ast.IntegerNode:
		return strconv.Itoa(p.Value)
	}
	return ""
}

func (r *rewriter) replaceByRead(node *ast.Node, what *read) {
	escaped := make([]string, len(what.keys))
	for i, key := range what.keys {
		escaped[i] = gjson.Escape(key)
	}
	path := event.NewPath(strings.Join(escaped, "."))
	replaceByCall(r, node, func(s *scope) (any, error) {
		if what.root == "json" {
			return s.field(path, what.verbatim)
		}
		return s.header(what.keys), nil
	})
	r.reads[*node] = what
}

func replaceByCall[T any](r *rewriter, node *ast.Node, get func(*scope) (T, error)) {
	callee := r.define(reflect.TypeFor[func(any) T](), func(args ...any) (any, error) { return get(args[0].(*scope)) })
	ast.Patch(node, &ast.CallNode{Callee: callee, Arguments: []ast.Node{&ast.IdentifierNode{Value: "$env"}}})
}

// define adds a function under a name that no expression can spell.
func (r *rewriter) define(signature reflect.Type, f func(...any) (any, error)) ast.Node {
	name := fmt.Sprint("function ", len(r.config.Functions))
	r.config.Functions[name] = &builtin.Function{Name: name, Func: f, Types: []reflect.Type{signature}}
	return &ast.IdentifierNode{Value: name}
}

// bindHelper leaves a call with only its first argument. The others are constants, and are checked and compiled now.
func (r *rewriter) bindHelper(call *ast.CallNode, h helper) error {
	usage := fmt.Errorf("expected the arguments (%s), all but the first written out as constants", strings.Join(append([]string{"value"}, h.constants...), ", "))
	if extra := len(call.Arguments) - 1; extra < len(h.constants)-h.optional || extra > len(h.constants) {
		return usage
	}
	constants := make([]string, len(h.constants))
	for i, argument := range call.Arguments[1:] {
		if text, isText := argument.(*ast.StringNode); isText {
			constants[i] = text.Value
		} else if constants[i] = constantKey(argument); constants[i] == "" {
			return usage
		}
	}
	use, err := h.prepare(constants)
	call.Callee, call.Arguments = r.define(reflect.TypeFor[func(any) any](), func(args ...any) (any, error) {
		text, err := asText(args[0])
		if text == nil {
			return nil, err
		}
		return use(text)
	}), call.Arguments[:1]
	r.keepVerbatim(call.Arguments[0])
	return err
}

// keepVerbatim marks the fields that become node's value with nothing computed from them, so that they keep their spelling.
func (r *rewriter) keepVerbatim(node ast.Node) {
	var inner []ast.Node
	switch n := node.(type) {
	case *ast.CallNode:
		if what := r.reads[n]; what != nil {
			what.verbatim = true
		}
	case *ast.ConditionalNode:
		inner = []ast.Node{n.Exp1, n.Exp2}
	case *ast.BinaryNode:
		if n.Operator == "??" {
			inner = []ast.Node{n.Left, n.Right}
		}
	case *ast.VariableDeclaratorNode:
		inner = []ast.Node{n.Expr}
	case *ast.ArrayNode:
		inner = n.Nodes
	case *ast.MapNode:
		inner = n.Pairs
	case *ast.PairNode:
		inner = []ast.Node{n.Value}
	}
	for _, n := range inner {
		r.keepVerbatim(n)
	}
}
