package authority

import (
	"errors"
	"slices"
	"strings"
)

// An Identity is who is acting. It can only be made by [Client] or
// [LocalOwner], and never changes, so work done on its behalf cannot gain
// authority. The zero Identity has no tier and is refused everything.
type Identity struct {
	speaker     Speaker
	clientID    string
	tier        Tier
	interactive bool
}

// A Speaker is how an identity is named in what it writes.
type Speaker struct {
	Kind      string
	ID        string
	Principal string // the installation's owner, on whose behalf everyone acts
}

// Client returns the identity of an authenticated MCP caller: always paired,
// and never able to answer an approval.
func Client(principal, clientID string) (Identity, error) {
	if !isPrincipal(principal) {
		return Identity{}, errMalformedPrincipal
	}
	if !isHexID(clientID) {
		return Identity{}, errors.New("malformed client id: want 16 lower-case hex digits")
	}
	return Identity{
		speaker:  Speaker{Kind: "client", ID: "mcp/" + clientID, Principal: principal},
		clientID: clientID,
		tier:     Paired,
	}, nil
}

// LocalOwner returns the identity behind the owner's own subcommands.
func LocalOwner(principal string, atTerminal bool) (Identity, error) {
	if !isPrincipal(principal) {
		return Identity{}, errMalformedPrincipal
	}
	return Identity{
		speaker:     Speaker{Kind: "owner", ID: principal, Principal: principal},
		clientID:    "owner",
		tier:        Owner,
		interactive: atTerminal,
	}, nil
}

// Speaker names the identity in sessions and notes.
func (id Identity) Speaker() Speaker { return id.speaker }

// ClientID names the identity in the audit log.
func (id Identity) ClientID() string { return id.clientID }

// Tier is empty for the zero Identity.
func (id Identity) Tier() Tier { return id.tier }

// Source is "cli" for the owner and "mcp" for everyone else.
func (id Identity) Source() string {
	if id.tier == Owner {
		return "cli"
	}
	return "mcp"
}

var errMalformedPrincipal = errors.New("malformed principal id: want owner/install/<16 hex digits>")

func isPrincipal(s string) bool {
	id, ok := strings.CutPrefix(s, "owner/install/")
	return ok && isHexID(id)
}

func isHexID(s string) bool {
	return len(s) == 16 && strings.Trim(s, "0123456789abcdef") == ""
}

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
