//go:build !linux

package reliability

import "testing"

func smallDisk(t *testing.T) (dir string, mounted bool) {
	t.Skip("only Linux has private mounts, so only TestFaultQuota fills the disk")
	return "", false
}
