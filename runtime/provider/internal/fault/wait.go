package fault

import (
	"regexp"
	"time"
)

// askedWait finds the wait that a complaint asks for, or returns zero. Gemini's
// sentence comes before its retryDelay, which drops the fraction of a second.
func askedWait(complaint string) time.Duration {
	const pattern = `(?:try again in |retry in |retry after |retrydelay\W+)(?:((?:[\d.]+(?:ms|s|m|h))+)|([\d.]+) second)`
	match := regexp.MustCompile(pattern).FindStringSubmatch(complaint)
	if match == nil {
		return 0
	}
	duration := match[1]
	if seconds := match[2]; seconds != "" {
		duration = seconds + "s"
	}
	wait, _ := time.ParseDuration(duration) // zero if it is malformed
	return wait
}
