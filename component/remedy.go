package component

import (
	"errors"
	"fmt"
)

// WithRemedy adds to err what an operator should do about it.
func WithRemedy(err error, format string, args ...any) error {
	return &remedied{err, fmt.Sprintf(format, args...)}
}

// Remedy returns the advice that WithRemedy put in err, or "".
func Remedy(err error) string {
	if r, ok := errors.AsType[*remedied](err); ok {
		return r.remedy
	}
	return ""
}

type remedied struct {
	cause  error
	remedy string
}

func (r *remedied) Error() string { return r.cause.Error() + "; " + r.remedy }
func (r *remedied) Unwrap() error { return r.cause }
