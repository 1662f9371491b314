package interceptor_test

import (
	"strconv"

	"millrace/agent/agenttest"
	"millrace/conf"
	"millrace/event"
	"millrace/interceptor"
)

func init() {
	interceptor.Types.Register(interceptor.Spec{
		Type:    "share",
		Summary: "Divides a total by the number in the body.",
		New: func(o *conf.Options) interceptor.Interceptor {
			total := o.Count("total", 100, "What is divided.")
			return interceptor.Func(func(b *event.Batch, e *event.Event) {
				n, err := strconv.ParseInt(string(b.Body(e)), 10, 64)
				if err != nil {
					b.Reject(e, "not_a_number", err.Error())
					return
				}
				b.SetBody(e, strconv.AppendInt(nil, total/n, 10))
			})
		},
	})
}

// An interceptor with a bug: it panics on the event 0. That event is rejected, and the others go on.
func Example() {
	agenttest.Run(
		"a1.sources.r1.interceptors = i1",
		"a1.sources.r1.interceptors.i1.type = share",
		"a1.sources.r1.interceptors.i1.total = 60")
	// Output:
	// 60
	// 30
	// rejected 0: panic: runtime error: integer divide by zero
}
