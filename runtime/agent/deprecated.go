package agent

// Run runs a turn from [Runner.Begin].
//
// Deprecated: Use [Turn.RunUntil].
func (t *Turn) Run() (Answer, error) {
	t.run()
	return t.Wait()
}

// Cancel is [Runner.CancelIn] for a session of any project.
//
// Deprecated: Use [Runner.CancelIn].
func (r *Runner) Cancel(sessionID string) (cleanedUp <-chan struct{}) {
	return r.CancelIn(r.Store.All(), sessionID)
}

// settings falls back on the fields that [Runner.Settings] replaces.
func (r *Runner) settings() (*Settings, error) {
	if r.Settings != nil {
		return r.Settings()
	}
	return &Settings{Agents: r.Agents, Shares: r.Shares, Gate: r.Gate, Secrets: r.Gate.Secrets}, nil
}
