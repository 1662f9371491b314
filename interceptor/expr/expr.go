// Package expr is the interceptor that filters and changes events by expressions
// in the configuration, written in the language of github.com/expr-lang/expr.
package expr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/expr-lang/expr/vm"

	"millrace/conf"
	"millrace/event"
	"millrace/event/jsonedit"
	"millrace/interceptor"
	"millrace/interceptor/internal/fieldname"
)

func init() {
	interceptor.Types.Register(interceptor.Spec{
		Type: "expr",
		Summary: "Keeps or drops events, and sets headers, fields and the body, by expressions over `json`, `body` and `headers`. " +
			"All see the event as it came, and a nil result changes nothing.",
		New: configure,
	})
}

// rules is one configured interceptor.
type rules struct {
	keep, body *expression
	headers    []header
	fields     []field
	deletions  []jsonedit.Edit
}

type header struct {
	name  string
	value *expression
}

type field struct {
	path  jsonedit.Path
	value *expression
}

func configure(o *conf.Options) interceptor.Interceptor {
	keep := o.String("keep", "", "An event for which this is false is filtered out.")
	headers := o.Map("headers", "The value of header NAME. For `timestamp`, milliseconds since 1970.")
	body := o.String("body", "", "A new body. `set` and `delete` then apply to it.")
	fields := o.Map("set", "The value of the JSON field NAME, such as `set.user.phone`.")
	deletions := o.List("delete", "JSON fields to remove, after `set`.")
	l := language{
		zone:    o.Zone("timeZone", "The zone of `now()`, and in which `parseTime` and `date` read a time that has no offset."),
		hashKey: o.Secret("hashKey", "The key of `hmac`. Give it as `${env:NAME}`."),
	}
	compile := func(key, text string, result reflect.Kind) *expression {
		if text == "" {
			return nil
		}
		program, err := l.compile(text, result)
		if err != nil {
			o.Errorf(key, "%v", err)
		}
		return &expression{key, program}
	}
	path := func(key, text string) jsonedit.Path {
		path, err := jsonedit.ParsePath(text)
		if err != nil {
			o.Errorf(key, "cannot use %q: %v", text, err)
		} else {
			fieldname.Check(o, key, text)
		}
		return path
	}

	r := &rules{keep: compile("keep", keep, reflect.Bool), body: compile("body", body, reflect.Interface)}
	for _, h := range headers {
		r.headers = append(r.headers, header{h.Name, compile("headers."+h.Name, h.Value, reflect.Interface)})
	}
	for _, f := range fields {
		r.fields = append(r.fields, field{path("set."+f.Name, f.Name), compile("set."+f.Name, f.Value, reflect.Interface)})
	}
	// From the highest index down, since deleting an element renumbers those after it. Of two indexes, the longer is the higher.
	slices.SortFunc(deletions, func(a, b string) int {
		return slices.CompareFunc(strings.Split(b, "."), strings.Split(a, "."), func(x, y string) int {
			return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
		})
	})
	for _, name := range deletions {
		r.deletions = append(r.deletions, jsonedit.Edit{Path: path("delete", name)})
	}
	if keep+body == "" && len(headers)+len(fields)+len(deletions) == 0 {
		o.Errorf("keep", "there is nothing to do; add keep, headers.NAME, set.FIELD, delete or body")
	}
	return r
}

// pass is the work on one batch.
type pass struct {
	scope
	machine vm.VM
	editor  jsonedit.Editor
	edits   []jsonedit.Edit
}

func (r *rules) Intercept(_ context.Context, b *event.Batch) error {
	p := &pass{scope: scope{batch: b}}
	for i := range b.Events {
		p.event = &b.Events[i]
		err := r.apply(p)
		if err == nil {
			continue
		}
		if failed, ok := errors.AsType[*failure](err); ok && !errors.Is(err, event.ErrNotJSON) && !errors.Is(err, event.ErrTooDeep) {
			b.Reject(p.event, "expr_error", failed.Error())
		} else {
			jsonedit.Reject(b, p.event, err)
		}
	}
	return nil
}

// apply works on a copy of the event, so that expressions and a reject see none of the changes.
func (r *rules) apply(p *pass) error {
	if r.keep != nil {
		if keep, err := evaluate(p, r.keep, asBool); err != nil {
			return err
		} else if !keep {
			p.batch.Drop(p.event)
			return nil
		}
	}
	draft := *p.event
	for _, h := range r.headers {
		convert := asText
		if h.name == event.TimeHeader {
			convert = asMilliseconds
		}
		if value, err := evaluate(p, h.value, convert); err != nil {
			return err
		} else if value != nil {
			p.batch.SetHeader(&draft, h.name, value)
		}
	}
	if r.body != nil {
		if body, err := evaluate(p, r.body, asText); err != nil {
			return err
		} else if body != nil {
			p.batch.SetBody(&draft, body)
		}
	}
	p.edits = p.edits[:0]
	for _, f := range r.fields {
		if value, err := evaluate(p, f.value, asJSON); err != nil {
			return err
		} else if value != nil {
			p.edits = append(p.edits, jsonedit.Edit{Path: f.path, Value: value})
		}
	}
	p.edits = append(p.edits, r.deletions...)
	if err := p.editor.Apply(p.batch, &draft, p.edits...); err != nil {
		return err
	}
	*p.event = draft
	return nil
}

// expression is a compiled value of a key.
type expression struct {
	key     string
	program *vm.Program
}

// failure is why an expression has no value for one event.
type failure struct {
	key   string
	cause error
}

func (f *failure) Error() string { return fmt.Sprintf("%s: %.300s", f.key, explain(f.cause)) }
func (f *failure) Unwrap() error { return f.cause }

func evaluate[T any](p *pass, x *expression, convert func(any) (T, error)) (result T, err error) {
	value, err := p.machine.Run(x.program, &p.scope)
	if err == nil {
		result, err = convert(value)
	}
	if err != nil {
		return result, &failure{x.key, err}
	}
	return result, nil
}
