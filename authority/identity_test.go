package authority

import (
	"slices"
	"testing"
)

const (
	principal = "owner/install/00112233445566ff"
	clientID  = "0123456789abcdef"
)

// identities returns a caller, the owner at a terminal and the owner in a script.
func identities(t *testing.T) (caller, owner, script Identity) {
	t.Helper()
	valid := func(id Identity, err error) Identity {
		if err != nil {
			t.Fatal(err)
		}
		return id
	}
	return valid(Client(principal, clientID)), valid(LocalOwner(principal, true)), valid(LocalOwner(principal, false))
}

func TestTierTable(t *testing.T) {
	all := []Capability{"reply", "memory.read", "memory.source.append",
		"memory.trusted.promote", "fs.read", "fs.write", "process.exec", "network.send", "approval.request"}
	for tier, want := range map[Tier][]Capability{"paired": all[:3], "owner": all, "": nil, "Owner": nil, "admin": nil} {
		if got := tier.Capabilities(); !slices.Equal(got, want) {
			t.Errorf("tier %q holds %q, want %q", tier, got, want)
		}
		for _, c := range append(all, "", "*", "memory") {
			if got := tier.Holds(c); got != slices.Contains(want, c) {
				t.Errorf("Tier(%q).Holds(%q) = %v", tier, c, got)
			}
		}
	}
}

func TestTierTableCannotBeChanged(t *testing.T) {
	Paired.Capabilities()[0] = ProcessExec
	if Paired.Holds(ProcessExec) {
		t.Error("changing the list changed the tier")
	}
}

func TestIdentities(t *testing.T) {
	caller, owner, _ := identities(t)
	type facts struct {
		speaker          Speaker
		clientID, source string
		tier             Tier
	}
	for id, want := range map[Identity]facts{
		caller: {Speaker{"client", "mcp/" + clientID, principal}, clientID, "mcp", Paired},
		owner:  {Speaker{"owner", principal, principal}, "owner", "cli", Owner},
		{}:     {source: "mcp"},
	} {
		if got := (facts{id.Speaker(), id.ClientID(), id.Source(), id.Tier()}); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestMalformedIDsAreRefused(t *testing.T) {
	refused := func(id Identity, err error) bool { return err != nil && id == Identity{} }
	for _, bad := range []string{"", "owner", clientID[1:], clientID + "0", "0123456789ABCDEF", "01234567/9abcdef", "0123456789abcde\n"} {
		if !refused(Client(principal, bad)) {
			t.Errorf("the client id %q was accepted", bad)
		}
		for _, p := range []string{bad, "owner/install/" + bad, clientID} {
			if !refused(Client(p, clientID)) || !refused(LocalOwner(p, true)) {
				t.Errorf("the principal %q was accepted", p)
			}
		}
	}
}
