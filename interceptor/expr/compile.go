package expr

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/checker"
	"github.com/expr-lang/expr/compiler"
	exprconf "github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/optimizer"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/patcher"
	"github.com/expr-lang/expr/vm"

	"millrace/conf"
)

// language is the settings that the helpers depend on.
type language struct {
	zone    *time.Location
	hashKey string
}

// compile checks an expression whose result is of the given kind, where Interface is any.
func (l language) compile(text string, result reflect.Kind) (program *vm.Program, err error) {
	config := exprconf.CreateNew()
	config.WithEnv(&scope{})
	tree, err := parser.ParseWithConfig(text, config)
	if err != nil {
		return nil, errors.New(explain(err))
	}
	r := &rewriter{config: config, helpers: l.helpers(), reads: map[ast.Node]*read{}}
	if ast.Walk(&tree.Node, r); r.err != nil {
		return nil, r.err
	}
	ast.Walk(&tree.Node, patcher.WithTimezone{Location: l.zone}) // or date() would read UTC, whatever timeZone says
	if result == reflect.Interface {
		r.keepVerbatim(tree.Node)
	}
	got, err := checker.Check(tree, config)
	if err == nil && result == reflect.Bool && got.Kind() != result && got.Kind() != reflect.Interface {
		err = errors.New(`this is neither true nor false; write a condition, such as json.level != "debug"`)
	}
	if err == nil {
		err = optimizer.Optimize(&tree.Node, config)
	}
	if err == nil {
		program, err = compiler.Compile(tree, config)
	}
	if err != nil {
		return nil, errors.New(r.advise(explain(err)))
	}
	return program, nil
}

// explain puts one of the library's errors on one line.
func explain(err error) string {
	located, ok := errors.AsType[*file.Error](err)
	if !ok {
		return err.Error()
	}
	advice := ""
	if strings.Contains(located.Message, "<nil>") || strings.Contains(located.Message, "is nil") {
		advice = "; a missing field is nil, so give it a default, as in (json.count ?? 0)"
	}
	return fmt.Sprintf("%s (at character %d)%s", located.Message, located.From+1, advice)
}

// advise adds the likely fix to a message about an unknown name.
func (r *rewriter) advise(message string) string {
	rest, unknown := strings.CutPrefix(message, "unknown name ")
	if !unknown {
		return message
	}
	name, _, _ := strings.Cut(rest, " ")
	known := slices.Concat(eventNames, slices.Sorted(maps.Keys(r.helpers)), builtin.Names)
	if nearest := conf.Nearest(name, known); nearest != "" {
		message += "; did you mean " + nearest + "?"
	}
	return fmt.Sprintf("%s; a field is written json.%s, and text needs quotes", message, name)
}
