//go:build testbed

package sql_test

import (
	"testing"

	"millrace/testbed/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
