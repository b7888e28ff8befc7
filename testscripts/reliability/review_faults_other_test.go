//go:build !linux

package reliability

import (
	"os"
	"testing"
)

// Only Linux can change the limits of a process that is running.
const canLimitFiles = false

func forbidWrites(*testing.T, *os.Process) (mend func()) { return func() {} }
