package filelock

// F_OFD_SETLK and F_OFD_SETLKW from <sys/fcntl.h>.
const (
	tryLock  = 90
	waitLock = 91
)
