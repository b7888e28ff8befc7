package server

import (
	"sync"
	"time"

	"openprogram.internal/runtime/tool"
)

// Heartbeat is the progress message that says nothing new. Some hosts extend
// a call's time limit with each notification.
const Heartbeat = "still working"

const heartbeatInterval = 5 * time.Second

// A progress sends one request's progress notifications, if it asked for them.
// Once started, it sends a heartbeat whenever nothing else has been sent for a while.
type progress struct {
	send func(message string) // nil without a token

	mu    sync.Mutex
	timer *time.Timer
}

func newProgress(req *request) *progress {
	token := req.meta.ProgressToken
	if token == nil || string(token) == "null" {
		return &progress{}
	}
	return &progress{send: func(message string) { req.Progress(token, message) }}
}

func (p *progress) report(e tool.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.send != nil {
		p.send(e.String())
		p.scheduleHeartbeat()
	}
}

// keepAlive starts the heartbeat ahead of the first report.
func (p *progress) keepAlive() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.send != nil {
		p.scheduleHeartbeat()
	}
}

func (p *progress) scheduleHeartbeat() {
	if p.timer == nil {
		p.timer = time.AfterFunc(heartbeatInterval, func() { p.report(tool.Message(Heartbeat)) })
	} else {
		p.timer.Reset(heartbeatInterval)
	}
}

func (p *progress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.send = nil
	if p.timer != nil {
		p.timer.Stop()
	}
}
