package stdio

// growStack gives the calling goroutine, in one step, a stack that is large
// enough for most calls. Call it with 0, which leaves the frame untouched.
//
// Go would otherwise double the stack up to four times in each call. Every time
// it copies the stack, and looks up each function on it in the program's tables.
// That adds a tenth to a short call, and to an idle server's resident memory.
//
//go:noinline
func growStack(index int) byte {
	if index == 0 {
		return 0
	}
	var frame [24 << 10]byte
	return frame[index]
}
