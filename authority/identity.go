package authority

import (
	"errors"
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
	Display   string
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
		speaker:  Speaker{Kind: "client", ID: "mcp/" + clientID, Display: "MCP client", Principal: principal},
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
		speaker:     Speaker{Kind: "owner", ID: principal, Display: "Owner", Principal: principal},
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
