package hosts

import (
	"testing"

	"millrace/internal/kafka"
)

// A producer keeps whatever Open returns, and closes it later.
func TestFailedOpenReturnsNoBoard(t *testing.T) {
	if board, err := Open([]string{"127.0.0.1:port"}, kafka.Settings{}); board != nil || err == nil {
		t.Error(board, err)
	}
}
