package gate_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"

	"openprogram.internal/authority"
	"openprogram.internal/authority/audit"
	"openprogram.internal/runtime/gate"
	"openprogram.internal/runtime/tool"
)

// A host's call runs only if the tool is exposed, and needs no capability that
// the host lacks.
func Example() {
	stateDir, err := os.MkdirTemp("", "state")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(stateDir)

	g := &gate.Gate{
		Registry: new(gate.Registry),
		Exposed:  []string{"greet", "launch"},
		Policy:   new(authority.Policy),
		Audit:    audit.New(stateDir, 0),
		Log:      slog.Default(),
	}
	defer g.Audit.Close()

	schema := tool.NewSchema(`{"type":"object"}`)
	hello := func(context.Context, *tool.Call) (tool.Result, error) { return tool.Text("hello"), nil }
	g.Registry.Add(
		&tool.Tool{Name: "greet", Capability: authority.Reply, Schema: schema, Run: hello},
		&tool.Tool{Name: "hidden", Capability: authority.Reply, Schema: schema, Run: hello},
		&tool.Tool{Name: "launch", Capability: authority.ProcessExec, Schema: schema, Run: hello},
	)

	host, err := authority.Client("owner/install/0123456789abcdef", "fedcba9876543210")
	if err != nil {
		panic(err)
	}
	for _, name := range []string{"greet", "hidden", "launch"} {
		result, err := g.Call(context.Background(), gate.Request{Caller: tool.Caller{Identity: host}, Tool: name})
		fmt.Println(name, result.Texts(), err)
	}
	// Output:
	// greet [hello] <nil>
	// hidden [] unknown runtime tool
	// launch [] [denied] AUTHORITY_CAPABILITY_DENIED: this caller does not hold the capability process.exec
}
