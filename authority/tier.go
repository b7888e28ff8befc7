// Package authority decides who may do what. It does no I/O: the gate
// gathers the facts about a call, and [Policy.Decide] is a function of them.
package authority

import "slices"

// A Capability is one kind of power that a tool needs.
type Capability string

// The capabilities. [Paired] holds the first three.
const (
	Reply              Capability = "reply"
	MemoryRead         Capability = "memory.read"
	MemorySourceAppend Capability = "memory.source.append"

	MemoryTrustedPromote Capability = "memory.trusted.promote"
	FSRead               Capability = "fs.read"
	FSWrite              Capability = "fs.write"
	ProcessExec          Capability = "process.exec"
	NetworkSend          Capability = "network.send"
	ApprovalRequest      Capability = "approval.request"
)

// A Tier is a set of capabilities, fixed in code.
type Tier string

// Every MCP caller is Paired. Only the owner's own subcommands are Owner.
const (
	Paired Tier = "paired"
	Owner  Tier = "owner"
)

// Capabilities lists what the tier holds. An unknown tier holds nothing.
func (t Tier) Capabilities() []Capability {
	switch t {
	case Paired:
		return []Capability{Reply, MemoryRead, MemorySourceAppend}
	case Owner:
		return append(Paired.Capabilities(),
			MemoryTrustedPromote, FSRead, FSWrite, ProcessExec, NetworkSend, ApprovalRequest)
	}
	return nil
}

// Holds reports whether c is among the tier's capabilities.
func (t Tier) Holds(c Capability) bool {
	return slices.Contains(t.Capabilities(), c)
}
