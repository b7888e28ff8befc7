//go:build !linux

package gate

func isLinkFree(string) bool { return false }
